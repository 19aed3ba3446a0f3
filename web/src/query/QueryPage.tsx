import "./query.css";
import { history, historyKeymap } from "@codemirror/commands";
import { keymap, lineNumbers } from "@codemirror/view";
import { useQuery } from "@tanstack/react-query";
import { Brain, Database, Eye, ListTree, Play, Save, Table } from "lucide-react";
import { useRef, useState } from "react";
import { useLocation } from "wouter";
import { useCatalogue } from "../api/catalogue";
import { type Api, api, got, Refused, useAction } from "../api/client";
import { saveWorkflow, workflowPath } from "../api/workflows";
import { useSession } from "../shell/session";
import { Code } from "../ui/Code";
import { Button, Options, TextField } from "../ui/controls";
import { DataGrid } from "../ui/DataGrid";
import { Dialog, useDialog } from "../ui/Dialog";
import { counted, sentence } from "../ui/format";
import { Page } from "../ui/Page";
import { sqlEditing } from "../ui/sql";
import { Alert, Empty, Loading } from "../ui/states";

const ICONS = { view: Eye, table: Table, model: Brain };
const HINT = "SELECT * FROM pagerank(read('edges.csv')) ORDER BY rank DESC";

export default function QueryPage() {
  const { me, workspace, writable } = useSession();
  const { catalogue } = useCatalogue();
  const [, go] = useLocation();
  const [dialog, open] = useDialog();
  const key = `query ${me.name} ${workspace}`;
  const [text, setText] = useState(() => sessionStorage.getItem(key) ?? "");
  const [dialect, setDialect] = useState<Api["Script"]["dialect"]>("duckdb");
  const ask = (body: Omit<Api["Script"], "dialect">) =>
    got(api.POST("/api/v1/sql", { params: { query: { workspace } }, body: { ...body, dialect } }));
  const named = useQuery({
    queryKey: ["named", workspace],
    queryFn: () => ask({ query: "SHOW TABLES" }),
    enabled: writable,
  });
  const run = useAction(ask, "named", true);
  const entries = (named.data?.page?.rows ?? []) as [string, keyof typeof ICONS, string][];
  const canRun = writable && !!text.trim() && !run.isPending;

  const now = {
    run: () => canRun && run.mutate({ query: text }),
    names: [
      ...entries.map(([label, detail]) => ({ label, detail, boost: 2 })),
      ...[...catalogue.values()]
        .filter(({ type, section }) => type === "read" || ["Learning", "Graphs"].includes(section))
        .map(({ type }) => ({ label: type, detail: "table function", boost: 1 })),
    ],
  };
  const latest = useRef(now);
  latest.current = now;
  const extensions = () => [
    keymap.of([{ key: "Mod-Enter", run: () => latest.current.run() !== null }, ...historyKeymap]),
    history(),
    lineNumbers(),
    sqlEditing(() => latest.current.names, HINT),
  ];

  function change(next: string) {
    sessionStorage.setItem(key, next);
    setText(next);
  }

  async function save(name: string) {
    const { workflow } = await ask({ query: text, explain: true });
    await saveWorkflow(workspace, name, workflow ?? "", 0);
    go(workflowPath(name));
  }

  const saving = (close: () => void) => (
    <Dialog title="Save as a workflow" close={close} action={{ label: "Save", act: (field) => save(field("name")) }}>
      <TextField label="Name" name="name" required />
    </Dialog>
  );
  return (
    <Page
      title="Query"
      about="SQL over your files, with models and graph algorithms as table functions."
      actions={
        <>
          <select aria-label="Dialect" value={dialect} onChange={(event) => setDialect(event.target.value as "hive")}>
            <Options of={["duckdb", "hive"]} />
          </select>
          <Button icon={Save} disabled={!canRun} onClick={() => open(saving)}>
            Save as a workflow
          </Button>
          <Button icon={ListTree} disabled={!canRun} onClick={() => run.mutate({ query: text, explain: true })}>
            Explain
          </Button>
          <Button icon={Play} look="primary" disabled={!canRun} title="Ctrl+Enter" onClick={now.run}>
            Run
          </Button>
        </>
      }
    >
      {!writable && <Alert kind="info">Only those who may edit this workspace can run SQL in it.</Alert>}
      <div className="querying">
        <div className="card script">
          <Code value={text} change={change} label="SQL" readOnly={!writable} extensions={extensions} />
        </div>
        <aside className="card" aria-label="Catalogue">
          <h2>Catalogue</h2>
          {entries.map(([name, kind, query]) => (
            <Button
              key={name}
              icon={ICONS[kind]}
              look="quiet"
              title={query || kind}
              disabled={kind === "model"}
              onClick={() => run.mutate({ query: `DESCRIBE ${name}` })}
            >
              {name}
            </Button>
          ))}
          {!entries.length && <p className="muted">CREATE VIEW, TABLE or MODEL keeps a name here.</p>}
        </aside>
        <div className="card sheet">
          {run.isPending ? <Loading /> : run.error ? <Faults error={run.error} /> : <Answer answer={run.data} />}
        </div>
      </div>
      {dialog}
    </Page>
  );
}

function Faults({ error }: { error: Error }) {
  const problems =
    error instanceof Refused && error.problems.length ? error.problems : [{ message: error.message, hint: "" }];
  return problems.map(({ message, hint }) => (
    <Alert key={message}>
      {sentence(message)}
      {hint && <p className="muted">{hint}</p>}
    </Alert>
  ));
}

function Answer({ answer }: { answer?: Api["Answer"] }) {
  if (!answer)
    return (
      <Empty icon={Database} title="Write a query, and press Ctrl+Enter">
        <code>SELECT * FROM 'sales.csv'</code>
      </Empty>
    );
  const { page, plan, remarks } = answer;
  return (
    <>
      {(remarks.length || page || plan ? remarks : ["done"]).map((remark) => (
        <Alert key={remark} kind="info">
          {sentence(remark)}
        </Alert>
      ))}
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: It scrolls, so the keyboard must reach it. */}
      {plan && <pre tabIndex={0}>{plan}</pre>}
      {page && (
        <>
          <b className="row bar">
            {page.total > page.rows.length && `The first ${page.rows.length.toLocaleString("en")} of `}
            {counted(page.total, "row")}
          </b>
          <DataGrid page={page} label="The query's rows" />
        </>
      )}
    </>
  );
}
