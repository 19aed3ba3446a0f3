import "./dashboards.css";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { ChartColumn, RefreshCw } from "lucide-react";
import { type ComponentProps, useState } from "react";
import type { Api } from "../api/client";
import { LazyCharts } from "../charts/LazyCharts";
import { Button } from "../ui/controls";
import { Empty, Loaded } from "../ui/states";
import { type Choice, Filter } from "./Filter";

interface Props extends Pick<ComponentProps<typeof LazyCharts>, "sourceOf"> {
  identity: unknown[];
  ask: (filters: string) => Promise<Api["Board"]>;
  /** Whether later runs change it. */
  isLive?: boolean;
}

const INTERVALS = new Map([
  [0, "Do not refresh"],
  [10, "Every 10 seconds"],
  [60, "Every minute"],
  [600, "Every 10 minutes"],
]);

export function FilteredCharts({ identity, ask, isLive, sourceOf }: Props) {
  const [choices, setChoices] = useState<Record<string, Choice>>({});
  const [interval, setInterval] = useState<number>();
  const made = Object.entries(choices).filter(([, { values, low, high }]) => values?.length || low || high);
  const query = useQuery({
    queryKey: [...identity, made],
    placeholderData: keepPreviousData,
    refetchOnWindowFocus: !!isLive,
    refetchInterval: ({ state }) => !!isLive && (interval ?? state.data?.refresh ?? 0) * 1000,
    queryFn: () => ask(JSON.stringify(Object.fromEntries(made))),
  });
  const [filters, seconds] = [query.data?.filters ?? [], interval ?? query.data?.refresh ?? 0];
  return (
    <div className="sheet" aria-busy={query.isPlaceholderData}>
      {(filters.length > 0 || made.length > 0 || isLive) && (
        <div className="row filters">
          {filters.map((filter) => (
            <Filter
              key={filter.column}
              filter={filter}
              choice={choices[filter.column] ?? {}}
              choose={(choice) => setChoices({ ...choices, [filter.column]: choice })}
            />
          ))}
          {made.length > 0 && (
            <Button look="quiet" onClick={() => setChoices({})}>
              Clear the filters
            </Button>
          )}
          <span className="spacer" />
          {isLive && (
            <>
              <select
                aria-label="Refresh"
                value={seconds}
                onChange={(event) => setInterval(Number(event.target.value))}
              >
                {[...new Map([[seconds, `Every ${seconds} seconds`], ...INTERVALS])].map(([value, label]) => (
                  <option key={value} value={value}>
                    {label}
                  </option>
                ))}
              </select>
              <Button
                icon={RefreshCw}
                label="Refresh now"
                disabled={query.isFetching}
                onClick={() => query.refetch()}
              />
            </>
          )}
        </div>
      )}
      <Loaded query={query}>
        {({ pictures }) =>
          pictures.length ? (
            <LazyCharts pictures={pictures} sourceOf={sourceOf} />
          ) : (
            <Empty icon={ChartColumn} title="No charts yet">
              <p>They appear once a run with chart nodes has succeeded.</p>
            </Empty>
          )
        }
      </Loaded>
    </div>
  );
}
