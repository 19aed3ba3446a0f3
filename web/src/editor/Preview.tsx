import { useQuery } from "@tanstack/react-query";
import { CircleDashed, Eye } from "lucide-react";
import { useState } from "react";
import { api, got } from "../api/client";
import type { Drawing } from "../canvas/drawing";
import { LazyCharts } from "../charts/LazyCharts";
import { ancestry, refOf } from "../document/graph";
import { type Doc, toJson } from "../document/parsing";
import { useSession } from "../shell/session";
import { Options } from "../ui/controls";
import { DataGrid } from "../ui/DataGrid";
import { counted, sentence } from "../ui/format";
import { Empty, Loaded } from "../ui/states";
import { type Check, withoutLayout } from "./checking";
import { Profile } from "./Profile";

interface Props {
  doc: Doc;
  name: string;
  drawing: Drawing;
  check?: Check;
  isCurrent: boolean;
  node?: string;
  view: "Preview" | "Profile";
}

export function Preview({ node, ...rest }: Props) {
  const { writable } = useSession();
  if (!writable) return <Empty icon={Eye} title="Previews are for editors. The results of runs are under Runs." />;
  return node ? (
    <NodePreview key={node} node={node} {...rest} />
  ) : (
    <Empty icon={Eye} title="Select a node to see its rows" />
  );
}

function NodePreview({ doc, name, drawing, check, isCurrent, node, view }: Props & { node: string }) {
  const { workspace } = useSession();
  const results = drawing.cards.get(node)?.ports.map((port) => refOf(node, port)) ?? [];
  const [wanted, setWanted] = useState("");
  const usual = (drawing.cards.get(node)?.givesModel && results[1]) || (results[0] ?? node);
  const result = results.includes(wanted) ? wanted : usual;
  const needed = ancestry(node, drawing.links);
  const obstacle = check?.obstacles.find((problem) => !problem.node || needed.has(problem.node));
  const causes = [
    doc.root.get("params"),
    doc.root.get("timezone"),
    ...[...needed].map((one) => drawing.nodes.get(one)?.settings),
  ];
  const query = useQuery({
    queryKey: ["files", workspace, "preview", result, JSON.stringify(causes.map((cause) => toJson(cause ?? "")))],
    enabled: isCurrent && !obstacle,
    placeholderData: (before) => before,
    refetchOnWindowFocus: false,
    staleTime: 10_000,
    gcTime: 30_000,
    queryFn: () =>
      got(
        api.POST("/api/v1/preview", {
          params: { query: { workspace } },
          body: { text: withoutLayout(doc), name, result },
        }),
      ),
  });
  if (obstacle) {
    return (
      <Empty
        icon={CircleDashed}
        title={
          obstacle.node === node
            ? "This node is not ready"
            : `Waiting for ${obstacle.node ?? "the workflow's settings"}`
        }
      >
        <p>{sentence(obstacle.message)}</p>
      </Empty>
    );
  }
  return (
    <Loaded query={query}>
      {(preview) => (
        <div className="sheet" aria-busy={query.isPlaceholderData}>
          <div className="row bar">
            {results.length > 1 ? (
              <select aria-label="Port" value={result} onChange={(event) => setWanted(event.target.value)}>
                <Options of={results} />
              </select>
            ) : (
              <b>{result}</b>
            )}
            <span className="muted">
              {counted(preview.total, "row")}, {counted(preview.columns.length, "column")}
              {preview.total > preview.rows.length &&
                view === "Preview" &&
                !preview.picture &&
                `; the first ${preview.rows.length} are shown`}
            </span>
            {preview.sampled.length > 0 && (
              <span className="badge amber">
                Sample: only the start of {preview.sampled.join(" and ")} was read, so counts and totals are partial
              </span>
            )}
          </div>
          {view === "Profile" ? (
            <Profile columns={preview.profile} />
          ) : preview.picture ? (
            <LazyCharts pictures={[preview.picture]} />
          ) : (
            <DataGrid page={preview} label="Preview" />
          )}
        </div>
      )}
    </Loaded>
  );
}
