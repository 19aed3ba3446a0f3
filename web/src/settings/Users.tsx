import { useQuery } from "@tanstack/react-query";
import { Trash2, UserRound } from "lucide-react";
import { type Api, api, got, PREFIX, queries, useAction } from "../api/client";
import { useSession } from "../shell/session";
import { Button, Check, SelectField, TextField } from "../ui/controls";
import { Dialog, useDialog } from "../ui/Dialog";
import { Part, Secret } from "./Part";
import { DeleteUserDialog, DisableDialog } from "./UserDialogs";

type User = Api["User"];

const ROLES = ["editor", "viewer", "admin"];
const FLAGS = {
  python: "May run Python nodes, which have the server's own rights",
  spark: "May use Spark, which has the server's own rights",
} as const;
const flags = Object.keys(FLAGS) as (keyof typeof FLAGS)[];

export function Users() {
  const query = useQuery({ queryKey: ["users"], queryFn: () => got(api.GET("/api/v1/users")) });
  const { me } = useSession();
  const [dialog, open] = useDialog();
  const enable = useAction(
    (name: string) => got(api.PATCH("/api/v1/users/{name}", { params: { path: { name } }, body: { disabled: false } })),
    "users",
  );
  const toggle = ({ name, disabled }: User) =>
    disabled ? enable.mutate(name) : open((close) => <DisableDialog name={name} close={close} />);
  const link = useAction(async (name: string) => {
    const { path } = await got(api.POST("/api/v1/users/{name}/link", { params: { path: { name } } }));
    const about = `It signs ${name} in once, within a day, to choose a new password.`;
    open((close) => (
      <Secret title="Sign-in link" about={about} value={location.origin + PREFIX + path} close={close} />
    ));
  }, "workspaces");
  const fields = (
    <>
      <TextField label="Name" name="name" required />
      <SelectField label="Role" name="role" options={ROLES} />
    </>
  );
  const act = (field: (name: string) => string) =>
    got(api.POST("/api/v1/users", { body: { name: field("name"), role: field("role") as User["role"] } })).then(
      ({ name }) => link.mutate(name),
    );
  return (
    <>
      <Part
        about="Each user has a workspace of their own name."
        query={query}
        empty={[UserRound, "No users"]}
        adding={{ title: "New user", fields, act }}
        headings={["Name", "Role", "Runs", "Flags", ""]}
        row={(user) => (
          <tr key={user.name}>
            <td>
              <b>{user.name}</b>
              <small>{!user.has_password && "No password yet"}</small>
            </td>
            <td>{user.role}</td>
            <td>
              {user.most_running} at once, {user.most_queued.toLocaleString("en")} waiting
            </td>
            <td>
              {user.disabled && <span className="badge red">disabled</span>}
              {flags.map(
                (flag) =>
                  user[flag] && (
                    <span key={flag} className="badge amber">
                      {flag}
                    </span>
                  ),
              )}
            </td>
            <td className="actions">
              <Button look="quiet" disabled={user.disabled} onClick={() => link.mutate(user.name)}>
                Sign-in link
              </Button>
              <Button
                look="quiet"
                aria-label={`${user.disabled ? "Enable" : "Disable"} ${user.name}`}
                disabled={user.name === me.name}
                onClick={() => toggle(user)}
              >
                {user.disabled ? "Enable" : "Disable"}
              </Button>
              <Button
                aria-label={`Change ${user.name}`}
                onClick={() => open((close) => <Change user={user} close={close} />)}
              >
                Change
              </Button>
              <Button
                icon={Trash2}
                label={`Delete ${user.name}`}
                disabled={user.name === me.name}
                onClick={() => open((close) => <DeleteUserDialog name={user.name} close={close} />)}
              />
            </td>
          </tr>
        )}
      />
      {dialog}
    </>
  );
}

function Change({ user, close }: { user: User; close: () => void }) {
  async function act(field: (name: string) => string) {
    const limits = {
      most_running: Number(field("running")),
      most_queued: Number(field("queued")),
      memory: Math.round(Number(field("memory")) * 1e9) || null,
    };
    const body = {
      role: field("role") as User["role"],
      ...limits,
      ...Object.fromEntries(flags.map((flag) => [flag, !!field(flag)])),
    };
    await got(api.PATCH("/api/v1/users/{name}", { params: { path: { name: user.name } }, body }));
    await queries.invalidateQueries();
  }
  return (
    <Dialog title={user.name} close={close} action={{ label: "Save", act }}>
      <SelectField label="Role" name="role" options={ROLES} defaultValue={user.role} />
      <TextField label="Runs at once" name="running" type="number" min={0} required defaultValue={user.most_running} />
      <TextField label="Runs waiting" name="queued" type="number" min={0} required defaultValue={user.most_queued} />
      <TextField
        label="Memory for each run, in GB"
        name="memory"
        type="number"
        min={0.3}
        step="any"
        placeholder="the server's limit"
        defaultValue={user.memory ? user.memory / 1e9 : ""}
      />
      {flags.map((flag) => (
        <Check key={flag} name={flag} label={FLAGS[flag]} defaultChecked={user[flag]} />
      ))}
    </Dialog>
  );
}
