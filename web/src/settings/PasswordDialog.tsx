import { api, got, queries } from "../api/client";
import { useSession } from "../shell/session";
import { TextField } from "../ui/controls";
import { Dialog } from "../ui/Dialog";
import { toast } from "../ui/toasts";

export function PasswordDialog({ close }: { close: () => void }) {
  const { me } = useSession();

  async function act(field: (name: string) => string) {
    if (field("password") !== field("again")) throw new Error("the two passwords differ");
    await got(
      api.PUT("/api/v1/users/{name}/password", {
        params: { path: { name: me.name } },
        body: { password: field("password"), current: field("current") },
      }),
    );
    toast(`From now on, sign in as ${me.name} with this password.`);
    await queries.invalidateQueries({ queryKey: ["me"] });
  }

  return (
    <Dialog title={`A password for ${me.name}`} close={close} action={{ label: "Save", act }}>
      {me.has_password && (
        <TextField label="Current password" name="current" type="password" autoComplete="current-password" required />
      )}
      <TextField
        label="New password"
        name="password"
        type="password"
        autoComplete="new-password"
        minLength={8}
        required
        hint="At least 8 characters."
      />
      <TextField label="The same again" name="again" type="password" autoComplete="new-password" required />
      <input hidden readOnly autoComplete="username" value={me.name} />
    </Dialog>
  );
}
