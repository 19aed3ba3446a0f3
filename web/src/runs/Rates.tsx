import { useState } from "react";
import type { Api } from "../api/client";
import { duration } from "../ui/format";

const KEPT = 120;
const whole = (value: number) => Math.round(value).toLocaleString("en");

/** A stream's figures, each with a line of how it has gone while the page was open. */
export function Rates({ rates, isRunning }: { rates: Api["Rates"]; isRunning: boolean }) {
  const [past, setPast] = useState([rates]);
  if (past.at(-1)?.time !== rates.time) setPast([...past.slice(-KEPT), rates]);
  const lag = Object.entries(rates.lag).map(([unit, count]) => `${whole(count)} ${unit}`);
  const latency = past.findLast((one) => one.latency !== null)?.latency;
  const figures: [string, string, (one: Api["Rates"]) => number][] = [
    ["Rows a second", isRunning ? whole(rates.rows_per_second) : "–", (one) => one.rows_per_second],
    ["Latency", latency && isRunning ? duration(latency) : "–", (one) => one.latency ?? 0],
    ["Lag", lag.join(", "), (one) => Object.values(one.lag).reduce((a, b) => a + b, 0)],
    ["Read", whole(rates.read), (one) => one.read],
    ["Late", whole(rates.late), (one) => one.late],
    ["Rejected", whole(rates.rejected), (one) => one.rejected],
  ];
  return (
    <dl className="rates" aria-label="The stream's figures">
      {figures.map(([name, text, of]) => {
        const most = Math.max(...past.map(of)) || 1;
        const points = past.map(
          (one, place) => `${(100 * place) / (past.length - 1 || 1)},${19 - (18 * of(one)) / most}`,
        );
        return (
          <div key={name}>
            <dt>{name}</dt>
            <dd>
              {text}
              <svg viewBox="0 0 100 20" preserveAspectRatio="none" aria-hidden="true">
                <polyline points={points.join(" ")} />
              </svg>
            </dd>
          </div>
        );
      })}
    </dl>
  );
}
