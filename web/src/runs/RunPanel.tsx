import "./runs.css";
import { Ban, ExternalLink, Pause, Play, RotateCcw } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { type Api, api, got, urlOf, useAction } from "../api/client";
import { FilteredCharts } from "../dashboards/FilteredCharts";
import { useSession } from "../shell/session";
import { Button, Tabs } from "../ui/controls";
import { duration, sentence } from "../ui/format";
import { Alert, Loading } from "../ui/states";
import type { Followed } from "./following";
import { Log, Stages } from "./Progress";
import { Rates } from "./Rates";
import { Results, storedIn } from "./Results";
import { hasEnded, State, secondsOf } from "./State";

interface Props {
  followed: Followed;
  /** The selected node. */
  focus?: string;
  started: (id: string) => void;
  compact?: boolean;
}
type View = "Charts" | "Rows" | "Stages" | "Log";

export function RunPanel({ followed: { run, log, isLost }, focus, started, compact }: Props) {
  const [wanted, setWanted] = useState<View>();
  const lost = isLost && (
    <Alert kind="warning">The connection to the server is lost. The run goes on without it.</Alert>
  );
  if (!run) return lost || <Loading />;
  const stored = storedIn(run);
  const hasCharts = run.charts.some((name) => stored.includes(name));
  const views: View[] = [...(hasCharts ? (["Charts"] as const) : []), "Rows", "Stages", "Log"];
  const isAboutRows = !hasCharts || (stored.includes(focus ?? "") && !run.charts.includes(focus ?? ""));
  const view =
    wanted ??
    ((run.state !== "succeeded" && !run.stream) || !stored.length ? "Stages" : isAboutRows ? "Rows" : "Charts");
  return (
    <div className={`sheet run ${compact ? "compact" : ""}`}>
      <Tabs names={views} chosen={view} choose={setWanted}>
        {run.started && hasEnded(run) && <span className="muted">{duration(secondsOf(run))}</span>}
        {run.wanted && <span className="muted">being {run.wanted}…</span>}
        <State state={run.state} />
        <Steering run={run} focus={focus} started={started} />
        {hasCharts && <a href={urlOf(["runs", run.id, "report"])}>Report</a>}
        {compact && (
          <Link href={`/runs/${run.id}`} className="button quiet square" aria-label="Open the run" title="Open the run">
            <ExternalLink />
          </Link>
        )}
      </Tabs>
      {lost}
      {run.rates && <Rates key={run.id} rates={run.rates} isRunning={run.state === "running"} />}
      {run.problems.slice(0, 3).map(({ node, message, hint, severity }) => (
        <Alert key={`${node} ${message}`} kind={severity}>
          {node && <b>{node}: </b>}
          {sentence(message)} {hint && `(${hint})`}
        </Alert>
      ))}
      {run.problems.length > 3 && <p className="hint">The log has {run.problems.length - 3} more.</p>}
      {view === "Charts" && (
        <FilteredCharts
          isLive={run.stream && run.state === "running"}
          identity={["charts", run.id, stored.length]}
          ask={(filters) =>
            got(api.GET("/api/v1/runs/{id}/charts", { params: { path: { id: run.id }, query: { filters } } }))
          }
        />
      )}
      {view === "Rows" && <Results key={focus} run={run} focus={focus} />}
      {view === "Stages" && <Stages run={run} />}
      {view === "Log" && <Log lines={log} />}
    </div>
  );
}

function Steering({ run, focus, started }: Omit<Props, "followed"> & { run: Api["Run"] }) {
  const params = { path: { id: run.id } };
  const steer = useAction((action: "pause" | "resume" | "cancel") =>
    got(api.POST(`/api/v1/runs/{id}/${action}`, { params })),
  );
  const rerun = useAction((node?: string) =>
    got(api.POST("/api/v1/runs/{id}/rerun", { params, body: { node } })).then(({ id }) => started(id)),
  );
  if (!useSession().writable || !run.has_results) return null;
  if (hasEnded(run)) {
    const node = !run.stream && focus && Object.hasOwn(run.nodes, focus) ? focus : undefined;
    if (!node && run.state === "succeeded") return null;
    return (
      <Button
        icon={RotateCcw}
        look="quiet"
        title="Finished stages before it are kept"
        onClick={() => rerun.mutate(node)}
      >
        {node ? `Rerun from ${node}` : run.stream ? "Start again" : "Retry"}
      </Button>
    );
  }
  const isPaused = run.state === "paused";
  return (
    <>
      <Button icon={isPaused ? Play : Pause} onClick={() => steer.mutate(isPaused ? "resume" : "pause")}>
        {isPaused ? "Resume" : "Pause"}
      </Button>
      <Button icon={Ban} onClick={() => steer.mutate("cancel")}>
        {run.stream ? "Stop" : "Cancel"}
      </Button>
    </>
  );
}
