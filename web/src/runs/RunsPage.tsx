import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { History } from "lucide-react";
import { Link, useSearchParams } from "wouter";
import { api, got } from "../api/client";
import { useSession } from "../shell/session";
import { Ago, Button, Options } from "../ui/controls";
import { duration } from "../ui/format";
import { Listing, PAGE, Page, usePages } from "../ui/Page";
import { Empty, Loaded } from "../ui/states";
import { RUN_STATES, State, secondsOf } from "./State";

export function RunsPage() {
  const { workspace } = useSession();
  const [search, setSearch] = useSearchParams();
  const [workflow, state] = [
    search.get("workflow") ?? undefined,
    RUN_STATES.find((one) => one === search.get("state")),
  ];
  const { start, pager } = usePages<string>(String(search));
  const query = { workspace, workflow, state, before: start, limit: PAGE };
  const runs = useQuery({
    queryKey: ["runs", query],
    refetchInterval: 2000,
    placeholderData: keepPreviousData,
    queryFn: () => got(api.GET("/api/v1/runs", { params: { query } })),
  });
  const actions = (
    <>
      {workflow && <Button onClick={() => setSearch({})}>All workflows</Button>}
      <select
        aria-label="State"
        value={state ?? ""}
        onChange={(event) => setSearch({ ...(workflow && { workflow }), state: event.target.value })}
      >
        <option value="">Any state</option>
        <Options of={RUN_STATES} />
      </select>
    </>
  );
  return (
    <Page title={workflow ? `Runs of ${workflow}` : "Runs"} about="The newest first." actions={actions}>
      <Loaded query={runs}>
        {(found) => (
          <>
            {found.length ? (
              <Listing headings={["Workflow", "State", "Started by", "When", "Took"]}>
                {found.map((run) => (
                  <tr key={run.id}>
                    <td>
                      <Link href={`/runs/${run.id}`} className="title">
                        {run.workflow}
                      </Link>
                      {run.version && <span className="muted"> · version {run.version}</span>}
                      {run.stream && <span className="muted"> · stream</span>}
                    </td>
                    <td>
                      <State state={run.state} />
                    </td>
                    <td>{run.origin === "api" ? run.user : run.origin}</td>
                    <td>
                      <Ago time={run.created} />
                    </td>
                    <td>{run.started && duration(secondsOf(run))}</td>
                  </tr>
                ))}
              </Listing>
            ) : (
              <Empty icon={History} title={state ? `No run is ${state}` : "No runs yet"}>
                <p>
                  Open a <Link href="/workflows">workflow</Link>, and press Run.
                </p>
              </Empty>
            )}
            {pager(found.map(({ id }) => id))}
          </>
        )}
      </Loaded>
    </Page>
  );
}
