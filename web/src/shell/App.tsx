import { useQuery } from "@tanstack/react-query";
import { Compass } from "lucide-react";
import { lazy, Suspense, useMemo } from "react";
import { Link, Redirect, Route, Router, Switch, useLocation } from "wouter";
import { AlertsPage } from "../alerts/AlertsPage";
import { catalogueQuery } from "../api/catalogue";
import { type Api, api, got, PREFIX, Refused } from "../api/client";
import { DatasetsPage } from "../changes/DatasetsPage";
import { DashboardsPage } from "../dashboards/DashboardsPage";
import { FilesPage } from "../files/FilesPage";
import { LogPage } from "../logs/LogPage";
import { LogsPage } from "../logs/LogsPage";
import { RunPage } from "../runs/RunPage";
import { RunsPage } from "../runs/RunsPage";
import { SchedulesPage } from "../schedules/SchedulesPage";
import { PasswordDialog } from "../settings/PasswordDialog";
import { SettingsPage } from "../settings/SettingsPage";
import { Button } from "../ui/controls";
import { useDialog } from "../ui/Dialog";
import { Alert, Boundary, Empty, Loaded, Loading } from "../ui/states";
import { TemplatesPage } from "../workflows/TemplatesPage";
import { WorkflowsPage } from "../workflows/WorkflowsPage";
import { Navigation } from "./Navigation";
import { SignIn, WAYS } from "./SignIn";
import { SessionContext } from "./session";
import { restoreTheme } from "./theme";
import "./shell.css";

const EditorPage = lazy(() => import("../editor/EditorPage"));

const QueryPage = lazy(() => import("../query/QueryPage"));

const DashboardPage = lazy(() => import("../dashboards/DashboardPage"));

const SharedPage = lazy(() => import("../dashboards/SharedPage"));

restoreTheme();

async function whoAmI(): Promise<Api["User"] | null> {
  if (document.documentElement.dataset.signedIn !== "true") return null;
  return got(api.GET("/api/v1/me")).catch((error) =>
    error instanceof Refused && error.status === 401 ? null : Promise.reject(error),
  );
}

export function App() {
  const me = useQuery({ queryKey: ["me"], queryFn: whoAmI, refetchOnWindowFocus: false });
  const share = /^\/shared\/([^/]+)$/.exec(location.pathname.slice(PREFIX.length))?.[1];
  if (share && (me.data || share.startsWith("link-")))
    return (
      <Boundary>
        <Suspense fallback={<Loading />}>
          <SharedPage share={share} isSignedIn={!!me.data} />
        </Suspense>
      </Boundary>
    );
  return <Loaded query={me}>{(user) => (user ? <SignedIn me={user} /> : <SignIn />)}</Loaded>;
}

function SignedIn({ me }: { me: Api["User"] }) {
  const [path] = useLocation();
  const workspaces = useQuery({ queryKey: ["workspaces"], queryFn: () => got(api.GET("/api/v1/workspaces")) });
  useQuery(catalogueQuery);
  const workspace = /^\/w\/([^/]+)/.exec(path)?.[1];
  const writable = workspaces.data?.find(({ name }) => name === workspace)?.role === "editor";
  const session = useMemo(() => ({ me, workspace: workspace ?? "", writable }), [me, workspace, writable]);
  if (!workspaces.data) return <Loaded query={workspaces}>{() => null}</Loaded>;
  const home = (me.role === "viewer" && workspaces.data[1]?.name) || me.name;
  if (!workspace) return <Redirect to={`/w/${home}/workflows`} replace />;
  return (
    <SessionContext value={session}>
      <Router base={`/w/${workspace}`} key={workspace}>
        <div className="shell">
          <Navigation workspaces={workspaces.data} />
          <main>
            {!me.has_password && !me.is_outsider && WAYS.includes("password") && <PasswordReminder />}
            <Boundary key={path}>
              <Suspense fallback={<Loading />}>
                <Pages />
              </Suspense>
            </Boundary>
          </main>
        </div>
      </Router>
    </SessionContext>
  );
}

function PasswordReminder() {
  const [dialog, open] = useDialog();
  return (
    <div className="banner">
      <Alert kind="warning">You signed in with a one-time link. Set a password, so that you can sign in again.</Alert>
      <Button onClick={() => open((close) => <PasswordDialog close={close} />)}>Set a password</Button>
      {dialog}
    </div>
  );
}

function Pages() {
  return (
    <Switch>
      <Route path="/workflows" component={WorkflowsPage} />
      <Route path="/workflows/:name">{({ name }) => <EditorPage name={name} />}</Route>
      <Route path="/workflows/:name/dashboard">{({ name }) => <DashboardPage name={name} ofWorkflow />}</Route>
      <Route path="/templates" component={TemplatesPage} />
      <Route path="/query">{() => <QueryPage />}</Route>
      <Route path="/runs" component={RunsPage} />
      <Route path="/runs/:id">{({ id }) => <RunPage id={id} />}</Route>
      <Route path="/dashboards" component={DashboardsPage} />
      <Route path="/dashboards/:name">{({ name }) => <DashboardPage name={name} />}</Route>
      <Route path="/alerts" component={AlertsPage} />
      <Route path="/logs" component={LogsPage} />
      <Route path="/logs/:name">{({ name }) => <LogPage name={name} />}</Route>
      <Route path="/lineage" component={DatasetsPage} />
      <Route path="/files" component={FilesPage} />
      <Route path="/schedules" component={SchedulesPage} />
      <Route path="/settings/:part?">{({ part }) => <SettingsPage part={part} />}</Route>
      <Route path="/">
        <Redirect to="/workflows" replace />
      </Route>
      <Route>
        <Empty icon={Compass} title="There is no such page">
          <Link href="/workflows">Go to the workflows</Link>
        </Empty>
      </Route>
    </Switch>
  );
}
