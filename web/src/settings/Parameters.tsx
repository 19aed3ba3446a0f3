import { SlidersHorizontal } from "lucide-react";
import { api, got } from "../api/client";
import { useParameters } from "../api/parameters";
import { useSession } from "../shell/session";
import { TextField } from "../ui/controls";
import { Remove } from "../ui/Remove";
import { Part } from "./Part";

export function Parameters() {
  const { workspace, writable } = useSession();
  const named = (name: string) => ({ path: { name }, query: { workspace } });
  const query = useParameters();
  const fields = (
    <>
      <TextField label="Name" name="name" required hint="A name that is there already gets the new value." />
      <TextField
        label="Value"
        name="value"
        hint="All who see the workspace can read it, so it is no place for a secret."
      />
    </>
  );
  const act = (field: (name: string) => string) =>
    got(api.PUT("/api/v1/params/{name}", { params: named(field("name").trim()), body: { value: field("value") } }));
  return (
    <Part
      about={`Defaults for every workflow in ${workspace} that has a parameter of the name. They replace the workflow's own.`}
      query={query}
      empty={[SlidersHorizontal, "The workflows use their own defaults"]}
      adding={writable && { title: "Set a parameter", fields, act }}
      headings={["Name", "Value", ""]}
      row={([name, value]) => (
        <tr key={name}>
          <td>
            <b>{name}</b>
          </td>
          <td>{value}</td>
          <td className="actions">
            {writable && (
              <Remove
                what={`the parameter ${name}`}
                effect="Workflows go back to their own defaults."
                outdates="parameters"
                act={() => got(api.DELETE("/api/v1/params/{name}", { params: named(name) }))}
              />
            )}
          </td>
        </tr>
      )}
    />
  );
}
