import "./files.css";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { useLocation } from "wouter";
import { useCatalogue } from "../api/catalogue";
import { api, got } from "../api/client";
import { saveWorkflow, workflowPath } from "../api/workflows";
import { unusedName } from "../document/changes";
import { fromJson, mapping, parse, toJson } from "../document/parsing";
import { inline } from "../document/rendering";
import { set } from "../document/splicing";
import { Form } from "../forms/Form";
import { COMMON } from "../forms/schema";
import { useSession } from "../shell/session";
import { DataGrid } from "../ui/DataGrid";
import { Dialog } from "../ui/Dialog";
import { counted, sentence } from "../ui/format";
import { Alert, Loaded } from "../ui/states";
import { inspect } from "./inspecting";

const OMITTED = [...COMMON, "path", "if_missing", "on_bad_rows"];

/** How a file is read. The form holds only corrections; what was detected shows in its place. */
export default function InspectDialog({ path, close }: { path: string; close: () => void }) {
  const { workspace } = useSession();
  const [, go] = useLocation();
  const schema = useCatalogue().catalogue.get("read")?.schema ?? {};
  const [doc, setDoc] = useState(() => parse(""));
  const given = toJson(doc.root);
  const query = useQuery({
    queryKey: ["files", workspace, "inspect", path, given],
    placeholderData: keepPreviousData,
    refetchOnWindowFocus: false,
    queryFn: () => inspect(workspace, path, given),
  });
  const detected = query.data?.settings ?? {};
  const first = ["format", ...Object.keys(detected), "delimiter", "header", "encoding", "types"].filter(
    (name) => !OMITTED.includes(name),
  );
  const names = [...new Set([...first, ...Object.keys(schema.properties ?? {})])].sort(
    (a, b) => Number(first.includes(b)) - Number(first.includes(a)) || Number(a === "types") - Number(b === "types"),
  );
  const properties = Object.fromEntries(
    names.map((name) => {
      const found =
        detected[name] === undefined || name === "types"
          ? {}
          : { description: `Detected: \`${inline(fromJson(detected[name]), "flow")}\`` };
      return [name, { ...schema.properties?.[name], ...found }];
    }),
  );

  async function act() {
    const stem =
      path
        .replace(/.*\//, "")
        .replace(/\..*/, "")
        .replace(/[^\p{L}\d]+/gu, "-")
        .replace(/^-|-$/g, "")
        .slice(0, 80) || "data";
    const taken = await got(
      api.GET("/api/v1/workflows", { params: { query: { workspace, containing: stem, limit: 1000 } } }),
    );
    const name = unusedName(stem, new Set(taken.map((one) => one.name)));
    const rejects = query.data?.counts.rejected ? { on_bad_rows: "reject" } : {};
    const node = new Map([
      ...mapping(fromJson({ type: "read", path: detected.path, format: detected.format, ...rejects })),
      ...doc.root,
    ]);
    await saveWorkflow(workspace, name, set(parse("version: 1\n"), ["nodes", "data"], node).text, 0);
    go(workflowPath(name));
  }

  return (
    <Dialog
      title={path}
      wide
      close={close}
      action={{ label: "Start a workflow with it", act, disabled: !query.isSuccess || query.isPlaceholderData }}
    >
      <div className="inspection">
        <div className="scrolls">
          <Form
            doc={doc}
            edit={(change) => setDoc(change(doc))}
            readOnly={false}
            base={[]}
            schema={{ ...schema, properties, required: [] }}
            columns={query.data?.columns ?? []}
            results={[]}
            problems={[]}
            shown={new Set(first).size}
            omit={OMITTED}
          />
        </div>
        <Loaded query={query}>
          {(found) => (
            <div className="sheet" aria-busy={query.isPlaceholderData}>
              <div className="row bar">
                <b>
                  {counted(found.total, "row")}, {counted(found.columns.length, "column")}
                </b>
                {!!found.counts.rejected && (
                  <span className="badge red">
                    {counted(found.counts.rejected, "bad row")}, which the workflow will set aside
                  </span>
                )}
                {!!found.counts.skipped && (
                  <span className="badge grey">{counted(found.counts.skipped, "line")} skipped</span>
                )}
                {found.sampled && <span className="badge amber">Sample: only the start of the file was read</span>}
              </div>
              {[
                ...found.problems.map(({ message, hint }) => `${sentence(message)}${hint ? ` (${hint})` : ""}`),
                ...found.rejects.map(({ line, reason }) => `Line ${line}: ${reason}`),
                ...found.totals.map((row) => `This looks like a total, which a sum would count twice: ${row}`),
              ]
                .slice(0, 5)
                .map((text) => (
                  <Alert key={text} kind="warning">
                    {text}
                  </Alert>
                ))}
              <DataGrid page={found} label="The file's first rows" />
            </div>
          )}
        </Loaded>
      </div>
    </Dialog>
  );
}
