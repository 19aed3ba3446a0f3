import { Clock } from "lucide-react";
import type { Api } from "../api/client";
import { duration } from "../ui/format";
import { Empty } from "../ui/states";
import { hasEnded, State } from "./State";

export function Stages({ run }: { run: Api["Run"] }) {
  if (!run.stages.length)
    return <Empty icon={Clock} title={hasEnded(run) ? "No stage ran" : "No stage has started yet"} />;
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: It scrolls, so the keyboard must reach it.
    <section className="scrolls" aria-label="Stages" tabIndex={0}>
      <table className="listing">
        <thead>
          <tr>
            <th>Nodes, as one query</th>
            <th>State</th>
            <th className="numbers">Rows</th>
            <th className="numbers">Time</th>
          </tr>
        </thead>
        <tbody>
          {run.stages.map((stage) => (
            <tr key={stage.name}>
              <td>
                {stage.nodes.join(" → ")}
                {Object.entries(stage.counts).map(([node, counts]) => (
                  <small key={node}>
                    {node}:{" "}
                    {Object.entries(counts)
                      .map(([what, count]) => `${count.toLocaleString("en")} ${what}`)
                      .join(", ")}
                  </small>
                ))}
              </td>
              <td>
                <State state={stage.state} />{" "}
                {stage.progress !== null && <progress aria-label="Progress" value={stage.progress} />}
              </td>
              <td className="numbers">{stage.rows?.toLocaleString("en")}</td>
              <td className="numbers">{stage.seconds > 0 && duration(stage.seconds)}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}

export function Log({ lines }: { lines: Api["LogLine"][] }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: It scrolls, so the keyboard must reach it.
    <section className="log scrolls" aria-label="Log" tabIndex={0}>
      {lines.map(({ line, time, level, message }) => (
        <div key={line} className={level}>
          <time className="muted">{new Date(time).toLocaleTimeString("en-GB")}</time>
          <span>{message}</span>
        </div>
      ))}
    </section>
  );
}
