import { useQuery } from "@tanstack/react-query";
import { Lock } from "lucide-react";
import { type Api, api, got } from "../api/client";
import { useSession } from "../shell/session";
import { SelectField, TextField } from "../ui/controls";
import { Remove } from "../ui/Remove";
import { Part } from "./Part";

export function Sharing() {
  const { workspace, me, writable } = useSession();
  const mayShare = writable && (me.role === "admin" || me.name === workspace);
  const named = (user: string) => ({ path: { user }, query: { workspace } });
  const query = useQuery({
    queryKey: ["shares", workspace],
    queryFn: () => got(api.GET("/api/v1/shares", { params: { query: { workspace } } })),
  });
  const fields = (
    <>
      <TextField label="User" name="user" required />
      <SelectField
        label="Role"
        name="role"
        options={["viewer", "editor"]}
        hint="A viewer can read all its workflows, results and files."
      />
    </>
  );
  const act = (field: (name: string) => string) =>
    got(
      api.PUT("/api/v1/shares/{user}", {
        params: named(field("user")),
        body: { role: field("role") as Api["Share"]["role"] },
      }),
    );
  return (
    <Part
      about={`Who may use the workspace ${workspace}, besides its owner and admins.`}
      query={query}
      empty={[Lock, "It is not shared"]}
      adding={mayShare && { title: "Share with a user", fields, act }}
      headings={["User", "Role", ""]}
      row={({ user, role }) => (
        <tr key={user}>
          <td>
            <b>{user}</b>
          </td>
          <td>{role}</td>
          <td className="actions">
            {mayShare && (
              <Remove
                what={`the share with ${user}`}
                effect="They lose access at once."
                outdates="shares"
                act={() => got(api.DELETE("/api/v1/shares/{user}", { params: named(user) }))}
              />
            )}
          </td>
        </tr>
      )}
    />
  );
}
