import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Waypoints } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { type Api, api, got } from "../api/client";
import { useSession } from "../shell/session";
import { Listing, Page } from "../ui/Page";
import { SearchBox } from "../ui/SearchBox";
import { useSettled } from "../ui/settled";
import { Empty, Loaded } from "../ui/states";

const LIMIT = 200;

export function DatasetsPage() {
  const { workspace } = useSession();
  const [typed, setTyped] = useState("");
  const containing = useSettled(typed);
  const query = useQuery({
    queryKey: ["workflows", workspace, "datasets", containing],
    placeholderData: keepPreviousData,
    queryFn: () => got(api.GET("/api/v1/datasets", { params: { query: { workspace, containing, limit: LIMIT } } })),
  });
  return (
    <Page
      title="Lineage"
      about="Which workflows write and read each file, table, topic and log."
      actions={<SearchBox label="Find data or a workflow" change={setTyped} />}
    >
      <Loaded query={query}>
        {(datasets) =>
          datasets.length ? (
            <Listing headings={["Written by", "Data", "Read by"]}>
              {datasets.map(({ kind, name, connection, writers, readers }) => (
                <tr key={`${connection} ${kind} ${name}`}>
                  <Uses of={writers} />
                  <td>
                    <b>{name}</b> <small className="muted">{connection ? `${kind} at ${connection}` : kind}</small>
                  </td>
                  <Uses of={readers} />
                </tr>
              ))}
            </Listing>
          ) : (
            <Empty
              icon={Waypoints}
              title={containing ? "Nothing matches" : "No workflow reads or writes anything yet"}
            />
          )
        }
      </Loaded>
      {query.data?.length === LIMIT && <p className="muted">These are the first {LIMIT}. Search to find others.</p>}
    </Page>
  );
}

function Uses({ of }: { of: Api["DatasetUse"][] }) {
  return (
    <td>
      {of.map(({ workflow, node }) => (
        <div key={`${workflow} ${node}`}>
          <Link href={`/workflows/${encodeURIComponent(workflow)}`}>{workflow}</Link>{" "}
          <small className="muted">{node}</small>
        </div>
      ))}
    </td>
  );
}
