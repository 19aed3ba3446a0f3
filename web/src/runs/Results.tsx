import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { ChevronLeft, ChevronRight, Download, Table } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { type Api, api, got, urlOf } from "../api/client";
import { Button, Options } from "../ui/controls";
import { DataGrid, type Sorting } from "../ui/DataGrid";
import { Empty, Loaded } from "../ui/states";

const ROWS = 100;
const FORMATS = { CSV: "csv", Excel: "xlsx", Parquet: "parquet", JSON: "json" };

export const storedIn = (run: Api["Run"]) =>
  run.has_results ? run.stages.filter((stage) => stage.stored).map((stage) => stage.name) : [];

export function Results({ run, focus }: { run: Api["Run"]; focus?: string }) {
  const names = storedIn(run);
  const [wanted, setWanted] = useState(focus);
  const name = names.find((one) => one === wanted) ?? names.at(-1);
  if (!name) {
    return (
      <Empty icon={Table} title={run.has_results ? "No rows are kept" : "This run's rows are not kept"}>
        <p>
          A run keeps the rows of its last nodes, and of those with <b>persist</b>. What it wrote is under{" "}
          <Link href="/files">Files</Link>.
        </p>
      </Empty>
    );
  }
  const chooser = (
    <select aria-label="Result" value={name} onChange={(event) => setWanted(event.target.value)}>
      <Options of={names} />
    </select>
  );
  return <Result key={name} id={run.id} name={name} chooser={chooser} isLive={run.stream && run.state === "running"} />;
}

function Result({
  id,
  name,
  chooser,
  isLive,
}: {
  id: string;
  name: string;
  chooser: React.ReactNode;
  isLive: boolean;
}) {
  const [{ offset, ...sorting }, setView] = useState<Sorting & { offset: number }>({ offset: 0 });
  const params = { path: { id, name }, query: { offset, limit: ROWS, as_text: true, ...sorting } };
  const query = useQuery({
    queryKey: ["results", params],
    placeholderData: keepPreviousData,
    refetchInterval: isLive && 2000,
    staleTime: Number.POSITIVE_INFINITY,
    queryFn: () => got(api.GET("/api/v1/runs/{id}/results/{name}", { params })),
  });
  const total = query.data?.total ?? 0;
  return (
    <div className="sheet" aria-busy={query.isPlaceholderData}>
      <div className="row bar">
        {chooser}
        <Button
          icon={ChevronLeft}
          label="Previous rows"
          disabled={!offset}
          onClick={() => setView({ ...sorting, offset: offset - ROWS })}
        />
        <span className="muted">
          {[Math.min(offset + 1, total), "–", Math.min(offset + ROWS, total), " of ", total].map((part) =>
            part.toLocaleString("en"),
          )}
        </span>
        <Button
          icon={ChevronRight}
          label="Next rows"
          disabled={offset + ROWS >= total}
          onClick={() => setView({ ...sorting, offset: offset + ROWS })}
        />
        <span className="spacer" />
        <Download className="muted" />
        {Object.entries(FORMATS).map(([label, format]) => (
          <a
            key={format}
            href={urlOf(["runs", id, "results", name, "download"], { format })}
            aria-label={`Download as ${label}`}
          >
            {label}
          </a>
        ))}
      </div>
      <Loaded query={query}>
        {(page) => (
          <DataGrid
            page={page}
            label="Rows"
            offset={offset}
            sorting={sorting}
            sortBy={(next) => setView({ ...next, offset: 0 })}
          />
        )}
      </Loaded>
    </div>
  );
}
