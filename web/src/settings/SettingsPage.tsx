import { useLocation } from "wouter";
import { WAYS } from "../shell/SignIn";
import { useSession } from "../shell/session";
import { Button, Tabs } from "../ui/controls";
import { useDialog } from "../ui/Dialog";
import { Page } from "../ui/Page";
import { Audit } from "./Audit";
import { Connections } from "./Connections";
import { Disk } from "./Disk";
import { Parameters } from "./Parameters";
import { PasswordDialog } from "./PasswordDialog";
import { Sharing } from "./Sharing";
import { Teams } from "./Teams";
import { Tokens } from "./Tokens";
import { Users } from "./Users";

const PARTS = { Connections, Parameters, Sharing, Tokens, Disk, Users, Teams, Audit };

export function SettingsPage({ part }: { part?: string }) {
  const { me } = useSession();
  const [, go] = useLocation();
  const [dialog, open] = useDialog();
  const names = (Object.keys(PARTS) as (keyof typeof PARTS)[]).slice(0, me.role === "admin" ? undefined : 5);
  const chosen = names.find((name) => name.toLowerCase() === part) ?? "Connections";
  const Part = PARTS[chosen];
  return (
    <Page
      title="Settings"
      actions={
        !me.is_outsider &&
        WAYS.includes("password") && (
          <Button onClick={() => open((close) => <PasswordDialog close={close} />)}>Change my password</Button>
        )
      }
    >
      <Tabs names={names} chosen={chosen} choose={(name) => go(`/settings/${name.toLowerCase()}`)} />
      <Part />
      {dialog}
    </Page>
  );
}
