import "./changes.css";
import { Waypoints } from "lucide-react";
import type { Api } from "../api/client";
import { refOf } from "../document/graph";
import { Button } from "../ui/controls";
import { Empty, Loaded } from "../ui/states";
import type { Tracing } from "./tracing";

interface Props {
  tracing: Tracing;
  check?: Pick<Api["Checked"], "nodes">;
  node?: string;
}

/** The selected node's columns. The one that is chosen has its path lit on the canvas. */
export function Lineage({ tracing: { chosen, choose, query }, check, node = "" }: Props) {
  const ports = Object.entries(check?.nodes[node]?.ports ?? {}).filter(([port]) => port !== "rejects");
  const columns = ports.flatMap(([port, own]) => (own ?? []).map(({ name }) => ({ port, column: name })));
  if (!columns.length) return <Empty icon={Waypoints} title="Select a node to trace its columns" />;
  return (
    <div className="findings scrolls">
      <div className="row">
        {columns.map(({ port, column }) => {
          const result = refOf(node, port);
          const isChosen = chosen?.result === result && chosen.column === column;
          return (
            <Button
              key={`${port} ${column}`}
              look={isChosen ? "primary" : undefined}
              aria-pressed={isChosen}
              onClick={() => choose(isChosen ? undefined : { result, column })}
            >
              {port ? `${port}.${column}` : column}
            </Button>
          );
        })}
      </div>
      {chosen ? (
        <Loaded query={query}>
          {({ before, after }) => (
            <>
              <Named title="Made of" names={named(before, "value")} />
              <Named title="Rows decided by" names={named(before, "rows")} />
              <Named title="Used in" names={named(after, "value")} />
              <Named title="Decides the rows of" names={after.filter(isOfRows).map(({ result }) => result)} />
            </>
          )}
        </Loaded>
      ) : (
        <p className="muted">Choose a column to see where it comes from, and where it goes.</p>
      )}
    </div>
  );
}

const isOfRows = ({ kind }: Api["TracedColumn"]) => kind === "rows";
const named = (columns: Api["TracedColumn"][], wanted: string) =>
  columns.filter(({ kind }) => kind === wanted).map(({ result, column }) => `${result}.${column}`);

function Named({ title, names }: { title: string; names: string[] }) {
  if (!names.length) return null;
  return (
    <p>
      <b>{title}:</b> {[...new Set(names)].join(", ")}
    </p>
  );
}
