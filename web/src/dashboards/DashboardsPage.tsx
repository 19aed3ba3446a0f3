import { useQuery } from "@tanstack/react-query";
import { LayoutDashboard, Pencil, Plus } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { type Api, api, got, queries } from "../api/client";
import { workflowPath } from "../api/workflows";
import { useSession } from "../shell/session";
import { Button, Check, TextField } from "../ui/controls";
import { Dialog, useDialog } from "../ui/Dialog";
import { counted } from "../ui/format";
import { Page } from "../ui/Page";
import { Remove } from "../ui/Remove";
import { Empty, Loaded } from "../ui/states";

type Dashboard = Api["Dashboard"];

export function DashboardsPage() {
  const { workspace, writable } = useSession();
  const query = { workspace };
  const all = useQuery({
    queryKey: ["dashboards", workspace],
    queryFn: () => got(api.GET("/api/v1/dashboards", { params: { query } })),
  });
  const [dialog, open] = useDialog();
  const compose = (old?: Dashboard) => open((close) => <Compose old={old} all={all.data ?? []} close={close} />);
  const add = writable && !!all.data?.length && (
    <Button icon={Plus} look="primary" onClick={() => compose()}>
      New dashboard
    </Button>
  );
  return (
    <Page
      title="Dashboards"
      about="Each workflow with charts has one. Your own can mix charts from several."
      actions={add}
    >
      <Loaded query={all}>
        {(found) =>
          found.length ? (
            <div className="tiles">
              {found.map((one) => (
                <article
                  key={`${one.of_workflow} ${one.name}`}
                  className={`card tile ${one.of_workflow ? "blue" : "violet"}`}
                >
                  <span className="glyph">
                    <LayoutDashboard />
                  </span>
                  <h2>
                    <Link
                      href={
                        one.of_workflow
                          ? `${workflowPath(one.name)}/dashboard`
                          : `/dashboards/${encodeURIComponent(one.name)}`
                      }
                      className="title"
                    >
                      {one.name}
                    </Link>
                  </h2>
                  <p className="muted">
                    {counted(one.charts.length, "chart")}:{" "}
                    {one.charts
                      .slice(0, 6)
                      .map(({ node }) => node)
                      .join(", ")}
                  </p>
                  {writable && !one.of_workflow && (
                    <div className="row">
                      <Button icon={Pencil} label={`Change ${one.name}`} onClick={() => compose(one)} />
                      <Remove
                        what={one.name}
                        effect="Its workflows and their charts stay."
                        outdates="dashboards"
                        act={() =>
                          got(api.DELETE("/api/v1/dashboards/{name}", { params: { path: { name: one.name }, query } }))
                        }
                      />
                    </div>
                  )}
                </article>
              ))}
            </div>
          ) : (
            <Empty icon={LayoutDashboard} title="No dashboards yet">
              <p>
                Add a <b>chart</b> node to a workflow, or start from a <Link href="/templates">template</Link>.
              </p>
            </Empty>
          )
        }
      </Loaded>
      {dialog}
    </Page>
  );
}

function Compose({ old, all, close }: { old?: Dashboard; all: Dashboard[]; close: () => void }) {
  const { workspace } = useSession();
  const [charts, setCharts] = useState(old?.charts ?? []);
  const offered = new Map(
    [...all.flatMap((one) => (one.of_workflow || one === old ? one.charts : []))].map((chart) => [
      `${chart.workflow} / ${chart.node}`,
      chart,
    ]),
  );

  async function act(field: (name: string) => string) {
    const name = old?.name ?? field("name").trim();
    if (!old && all.some((one) => !one.of_workflow && one.name === name))
      throw new Error("there is a dashboard of that name already");
    await got(
      api.PUT("/api/v1/dashboards/{name}", { params: { path: { name }, query: { workspace } }, body: { charts } }),
    );
    await queries.invalidateQueries({ queryKey: ["dashboards"] });
  }

  return (
    <Dialog
      title={old?.name ?? "New dashboard"}
      close={close}
      action={{ label: "Save", act, disabled: !charts.length }}
    >
      {!old && <TextField label="Name" name="name" required />}
      <p className="hint">Charts appear in the order in which you tick them.</p>
      {[...offered].map(([label, chart]) => {
        const others = charts.filter(({ workflow, node }) => workflow !== chart.workflow || node !== chart.node);
        return (
          <Check
            key={label}
            label={label}
            checked={others.length < charts.length}
            onChange={(event) => setCharts(event.target.checked ? [...others, chart] : others)}
          />
        );
      })}
    </Dialog>
  );
}
