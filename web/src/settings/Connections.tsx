import { Plug } from "lucide-react";
import { api, got } from "../api/client";
import { useConnections } from "../api/connections";
import { useSession } from "../shell/session";
import { Ago, TextField } from "../ui/controls";
import { Remove } from "../ui/Remove";
import { Part } from "./Part";

export function Connections() {
  const { workspace, me } = useSession();
  const isAdmin = me.role === "admin";
  const named = (name: string) => ({ path: { name }, query: { workspace } });
  const query = useConnections(workspace);
  const fields = (
    <>
      <TextField label="Name" name="name" required hint="What workflows call it. One of the same name is replaced." />
      <TextField
        label="URL"
        name="url"
        type="password"
        required
        hint="It is encrypted, and never shown again. For a bare secret, write secret:TEXT."
      />
    </>
  );
  return (
    <Part
      about={`How the workflows in ${workspace} reach other machines. Admins define them.`}
      query={query}
      empty={[Plug, "No connections yet"]}
      adding={
        isAdmin && {
          title: "New connection",
          fields,
          act: (field) =>
            got(api.PUT("/api/v1/connections/{name}", { params: named(field("name")), body: { url: field("url") } })),
        }
      }
      headings={["Name", "Kind", "Defined", ""]}
      row={({ name, kind, created }) => (
        <tr key={name}>
          <td>
            <b>{name}</b>
          </td>
          <td>{kind}</td>
          <td>
            <Ago time={created} />
          </td>
          <td className="actions">
            {isAdmin && (
              <Remove
                what={name}
                effect="Workflows that use it will fail."
                outdates="connections"
                act={() => got(api.DELETE("/api/v1/connections/{name}", { params: named(name) }))}
              />
            )}
          </td>
        </tr>
      )}
    />
  );
}
