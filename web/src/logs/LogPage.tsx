import "./logs.css";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Bell, SearchX } from "lucide-react";
import { useState } from "react";
import { api, got } from "../api/client";
import { useSession } from "../shell/session";
import { Button, Check, Options } from "../ui/controls";
import { DataGrid, typeName } from "../ui/DataGrid";
import { useDialog } from "../ui/Dialog";
import { counted } from "../ui/format";
import { Page } from "../ui/Page";
import { Empty, Loaded } from "../ui/states";
import { AlertDialog } from "./AlertDialog";
import { Histogram } from "./Histogram";

const RANGES: Record<string, number> = {
  "All time": 0,
  "Last 15 minutes": 900,
  "Last hour": 3600,
  "Last day": 86400,
  "Last week": 604800,
};
const CHOSEN = "Between…";
const local = (time: number) => new Date(time - new Date(time).getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
const instant = (time: string | number) => (time ? new Date(time).toISOString() : undefined);
const quoted = (text: string) => `"${text.replaceAll('"', '""')}"`;
const termFor = (field: string, value: string) =>
  `${/^\w[\w.]*$/.test(field) ? field : quoted(field)}:${quoted(value)}`;

export function LogPage({ name }: { name: string }) {
  const { workspace, writable } = useSession();
  const [dialog, open] = useDialog();
  const [[typed, text], setText] = useState<[string, string]>(["", ""]);
  const [range, setRange] = useState("All time");
  const [[from, to], setEnds] = useState<[string, string]>(["", ""]);
  const [isLive, setLive] = useState(false);
  const query = useQuery({
    queryKey: ["logs", workspace, name, text, range, from, to],
    placeholderData: keepPreviousData,
    refetchInterval: isLive && 1500,
    queryFn: () => {
      const seconds = RANGES[range] ?? 0;
      const ends =
        range === CHOSEN
          ? { from: instant(from), to: instant(to) }
          : { from: instant(seconds && Date.now() - 1000 * seconds) };
      return got(
        api.POST("/api/v1/logs/{name}/search", {
          params: { path: { name }, query: { workspace } },
          body: { text, ...ends },
        }),
      );
    },
  });
  const search = (next: string) => setText([next, next]);
  const condition = query.data?.condition ?? "";

  function zoom(first: number, last: number) {
    setRange(CHOSEN);
    setEnds([local(first), local(last)]);
  }

  const alerting = (
    <Button
      icon={Bell}
      disabled={!writable || !query.isSuccess || query.isPlaceholderData || typed !== text}
      onClick={() => open((close) => <AlertDialog log={name} condition={condition} close={close} />)}
    >
      Alert on this search
    </Button>
  );
  return (
    <Page title={name} actions={alerting}>
      <div className="row searching">
        <input
          type="search"
          aria-label="Search"
          placeholder={'error  "a phrase"  status:500  bytes>1000  -host:web*'}
          value={typed}
          onChange={({ target: { value } }) => setText([value, value && text])}
          onKeyDown={({ key }) => key === "Enter" && search(typed)}
        />
        <select aria-label="Time range" value={range} onChange={(event) => setRange(event.target.value)}>
          <Options of={[...Object.keys(RANGES), CHOSEN]} />
        </select>
        {range === CHOSEN && (
          <>
            <input
              type="datetime-local"
              step={1}
              aria-label="From"
              value={from}
              onChange={(event) => setEnds([event.target.value, to])}
            />
            <input
              type="datetime-local"
              step={1}
              aria-label="To"
              value={to}
              onChange={(event) => setEnds([from, event.target.value])}
            />
          </>
        )}
        <Check label="Live tail" checked={isLive} onChange={(event) => setLive(event.target.checked)} />
      </div>
      <Loaded query={query}>
        {(found) =>
          found.page.total ? (
            <div className="found" aria-busy={query.isPlaceholderData}>
              <aside className="card" aria-label="Fields">
                {found.fields.map((field) => (
                  <details key={field.name}>
                    <summary>
                      {field.name} <small>{typeName(field.type)}</small>
                    </summary>
                    {(field.values as [string, number][]).map(([value, share]) => (
                      <button
                        key={value}
                        type="button"
                        title="Search for it"
                        onClick={() => search(`${text} ${termFor(field.name, value)}`.trim())}
                      >
                        <span>{value}</span> <small>{Math.round(100 * share)}%</small>
                      </button>
                    ))}
                  </details>
                ))}
              </aside>
              <div className="card sheet">
                <Histogram bars={found.bars as [number, number][]} seconds={found.bar_seconds} zoom={zoom} />
                <b className="row bar">
                  {found.page.total > found.page.rows.length && `The newest ${found.page.rows.length} of `}
                  {counted(found.page.total, "record")}
                </b>
                <DataGrid page={found.page} label="Records" />
              </div>
            </div>
          ) : (
            <Empty icon={SearchX} title="No record matches" />
          )
        }
      </Loaded>
      {dialog}
    </Page>
  );
}
