import { useQuery } from "@tanstack/react-query";
import { lazy, Suspense, useState } from "react";
import { Link, useLocation } from "wouter";
import { api, got } from "../api/client";
import { workflowPath } from "../api/workflows";
import { Ago } from "../ui/controls";
import { Page } from "../ui/Page";
import { Loaded, Loading } from "../ui/states";
import { useRun } from "./following";
import { RunPanel } from "./RunPanel";

const RunCanvas = lazy(() => import("./RunCanvas"));

export function RunPage({ id }: { id: string }) {
  const first = useQuery({
    queryKey: ["runs", id],
    queryFn: () => got(api.GET("/api/v1/runs/{id}", { params: { path: { id } } })),
  });
  const followed = useRun(first.data?.id);
  const [selected, select] = useState<string[]>([]);
  const [, go] = useLocation();
  return (
    <Loaded query={first}>
      {(known) => {
        const run = followed.run ?? known;
        const params = Object.entries(run.params).map(([name, value]) => ` · ${name} = ${value}`);
        const about = (
          <>
            {run.version ? `Version ${run.version}, started` : "Started"} by {run.user} ({run.origin}){" "}
            <Ago time={run.created} />
            {params}
          </>
        );
        const open = run.version && (
          <Link href={workflowPath(run.workflow)} className="button">
            Open the workflow
          </Link>
        );
        return (
          <Page title={`Run of ${run.workflow}`} about={about} actions={open}>
            {run.version && (
              <section className="card run-canvas" aria-label="Canvas">
                <Suspense fallback={<Loading />}>
                  <RunCanvas run={run} selected={selected} select={select} />
                </Suspense>
              </section>
            )}
            <div className="card sheet tall">
              <RunPanel followed={{ ...followed, run }} focus={selected[0]} started={(next) => go(`/runs/${next}`)} />
            </div>
          </Page>
        );
      }}
    </Loaded>
  );
}
