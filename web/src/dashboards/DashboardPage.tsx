import { Link } from "wouter";
import { type Api, api, got } from "../api/client";
import { workflowPath } from "../api/workflows";
import { useSession } from "../shell/session";
import { Ago } from "../ui/controls";
import { Page } from "../ui/Page";
import { FilteredCharts } from "./FilteredCharts";

/** Of one run's charts, the first names the run. */
function sourceOf({ source }: Api["Picture"], before: Api["Picture"][]) {
  return (
    source &&
    !before.some((other) => other.source?.run === source.run) && (
      <Link href={`/runs/${source.run}`}>
        {source.workflow}, <Ago time={source.ended} />
      </Link>
    )
  );
}

export function DashboardPage({ name, ofWorkflow }: { name: string; ofWorkflow?: boolean }) {
  const { workspace } = useSession();
  const route = ofWorkflow ? "/api/v1/workflows/{name}/dashboard" : "/api/v1/dashboards/{name}";
  const ask = (filters: string) => got(api.GET(route, { params: { path: { name }, query: { workspace, filters } } }));
  const open = ofWorkflow && (
    <Link href={workflowPath(name)} className="button">
      Open the workflow
    </Link>
  );
  return (
    <Page
      title={name}
      about={ofWorkflow ? "From its latest successful run." : "From each workflow's latest successful run."}
      actions={open}
    >
      <FilteredCharts identity={["dashboards", workspace, route, name]} ask={ask} sourceOf={sourceOf} isLive />
    </Page>
  );
}
