import {
  Bell,
  CalendarClock,
  Database,
  Folder,
  History,
  LayoutDashboard,
  LogOut,
  Menu,
  Moon,
  ScrollText,
  Settings,
  Shapes,
  Sun,
  Waypoints,
  Workflow,
  X,
} from "lucide-react";
import { useState } from "react";
import { Link, useLocation } from "wouter";
import { type Api, api, got, PREFIX, useAction } from "../api/client";
import { Button, SelectField } from "../ui/controls";
import logo from "./logo.svg";
import { useSession } from "./session";
import { switchTheme, useDark } from "./theme";

const PAGES = {
  Workflows: Workflow,
  Templates: Shapes,
  Query: Database,
  Logs: ScrollText,
  Alerts: Bell,
  Runs: History,
  Dashboards: LayoutDashboard,
  Schedules: CalendarClock,
  Files: Folder,
  Lineage: Waypoints,
  Settings,
};

export function Navigation({ workspaces }: { workspaces: Api["Workspace"][] }) {
  const { me, workspace } = useSession();
  const [path, go] = useLocation();
  const isDark = useDark();
  // On a phone the pages are behind a button.
  const [isOpen, setOpen] = useState(false);
  const signOut = useAction(() => got(api.POST("/api/v1/sign-out")).then(() => location.assign(`${PREFIX}/`)));
  const section = path.endsWith("/dashboard") && path.split("/").length > 3 ? "dashboards" : path.split("/")[1];
  return (
    <nav
      className={/^\/workflows\/[^/]+$/.test(path) ? "narrow" : ""}
      aria-label="Pages"
      data-open={isOpen}
      onKeyDown={(event) => event.key === "Escape" && setOpen(false)}
    >
      <div className="brand">
        <img src={logo} alt="" />
        <span>chainwf</span>
        <small className="muted">{workspace}</small>
        <Button icon={isOpen ? X : Menu} label="Menu" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)} />
      </div>
      {workspaces.length > 1 && (
        <SelectField
          label="Workspace"
          options={workspaces.map(({ name }) => name)}
          value={workspace}
          onChange={(event) => go(`~${PREFIX}/w/${event.target.value}/${section}`)}
        />
      )}
      {Object.entries(PAGES).map(([name, Icon]) => (
        <Link
          key={name}
          href={`/${name.toLowerCase()}`}
          aria-label={name}
          title={name}
          aria-current={section === name.toLowerCase() ? "page" : undefined}
          onClick={() => setOpen(false)}
        >
          <Icon />
          <span>{name}</span>
        </Link>
      ))}
      <footer>
        <span className="who">
          <strong>{me.name}</strong>
          <small>{me.role}</small>
        </span>
        <Button icon={isDark ? Sun : Moon} label={isDark ? "Light theme" : "Dark theme"} onClick={switchTheme} />
        <Button icon={LogOut} label="Sign out" onClick={() => signOut.mutate()} />
      </footer>
    </nav>
  );
}
