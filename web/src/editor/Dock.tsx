import { Maximize2, Minimize2, Play } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import type { Drawing } from "../canvas/drawing";
import { Lineage } from "../changes/Lineage";
import { Tests } from "../changes/Tests";
import type { Tracing } from "../changes/tracing";
import type { Doc } from "../document/parsing";
import type { Placed } from "../forms/context";
import { RunPanel } from "../runs/RunPanel";
import { Ago, Button, Tabs } from "../ui/controls";
import { useSplitter } from "../ui/Splitter";
import { Empty, Loading } from "../ui/states";
import type { Actions } from "./actions";
import { type useCheck, withoutLayout } from "./checking";
import type { Counting } from "./counting";
import { LeftOut } from "./LeftOut";
import type { LatestRun } from "./latestRun";
import { Preview } from "./Preview";
import { ProblemList } from "./ProblemList";

export const DOCKS = ["Preview", "Profile", "Left out", "Lineage", "Problems", "Tests", "Results"] as const;
export type DockTab = (typeof DOCKS)[number];

interface Props {
  name: string;
  doc: Doc;
  drawing: Drawing;
  node?: string;
  checking: ReturnType<typeof useCheck>;
  latest: LatestRun;
  counting: Counting;
  tracing: Tracing;
  store: () => Promise<number | undefined>;
  actions?: Actions;
  tab: DockTab;
  choose: (tab: DockTab) => void;
  show: (problem: Placed) => void;
}

/** The panel under the canvas. */
export function Dock({ checking, counting, tracing, latest, store, tab, choose, show, ...shared }: Props) {
  const { check, isCurrent, failure } = checking;
  const { name, doc, node } = shared;
  const [height, bar] = useSplitter("bottom panel", "y", innerHeight * 0.38);
  const [isLarge, setLarge] = useState(false);
  return (
    <>
      {bar}
      <section
        className={isLarge ? "dock large" : "dock"}
        aria-label="Data"
        style={{ height }}
        data-checked={isCurrent}
      >
        <Tabs names={DOCKS} chosen={tab} choose={choose} counts={{ Problems: check?.problems.length }}>
          {failure && <span className="problem error">Not checked: {failure.message}</span>}
          <Link href={`/runs?workflow=${encodeURIComponent(name)}`}>Earlier runs</Link>
          <Button
            icon={isLarge ? Minimize2 : Maximize2}
            label={isLarge ? "Show the canvas again" : "Enlarge this panel"}
            onClick={() => setLarge(!isLarge)}
          />
        </Tabs>
        {(tab === "Preview" || tab === "Profile") && (
          <Preview {...shared} check={check} isCurrent={isCurrent} view={tab} />
        )}
        {tab === "Left out" && (
          <LeftOut
            key={node}
            node={shared.drawing.nodes.get(node ?? "")}
            counting={counting}
            actions={shared.actions}
          />
        )}
        {tab === "Lineage" && <Lineage tracing={tracing} check={check} node={node} />}
        {tab === "Tests" && <Tests name={name} text={withoutLayout(doc)} />}
        {tab === "Problems" && <ProblemList check={check} open={show} />}
        {tab === "Results" && <Results latest={latest} doc={doc} node={node} store={store} />}
      </section>
    </>
  );
}

function Results({ latest, doc, node, store }: Pick<Props, "latest" | "doc" | "node" | "store">) {
  if (latest.isLoading) return <Loading />;
  if (!latest.id) return <Empty icon={Play} title="Run the workflow to see its results here" />;
  const { run } = latest.followed;
  return (
    <>
      {run && latest.text !== undefined && latest.text !== withoutLayout(doc) && (
        <p className="outdated">
          This is a run of version {run.version}, from <Ago time={run.created} />. The canvas has changed since.
        </p>
      )}
      <RunPanel key={latest.id} followed={latest.followed} focus={node} started={latest.follow} store={store} compact />
    </>
  );
}
