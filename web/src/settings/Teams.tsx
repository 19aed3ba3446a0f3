import { useQuery } from "@tanstack/react-query";
import { Trash2, UsersRound } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { api, got, PREFIX, queries } from "../api/client";
import { useSession } from "../shell/session";
import { Button, TextField } from "../ui/controls";
import { Dialog, useDialog } from "../ui/Dialog";
import { Loaded } from "../ui/states";
import { contentsInWords, useContents } from "./contents";
import { Part } from "./Part";

const MAX_NAMED = 8;

const refresh = () => queries.invalidateQueries({ queryKey: ["workspaces"] });

export function Teams() {
  const query = useQuery({ queryKey: ["workspaces", "teams"], queryFn: () => got(api.GET("/api/v1/teams")) });
  const [dialog, open] = useDialog();
  const adding = {
    title: "New team workspace",
    fields: <TextField label="Name" name="name" required hint="Up to 64 letters, digits, '_', '.', '@' and '-'." />,
    act: (field: (name: string) => string) =>
      got(api.POST("/api/v1/workspaces", { body: { name: field("name").trim() } })).then(refresh),
  };
  return (
    <>
      <Part
        about="Workspaces that are nobody's own, so that their work outlasts any one user. Admins can use them all."
        query={query}
        empty={[UsersRound, "No team has a workspace yet"]}
        adding={adding}
        headings={["Workspace", "Members", "Workflows", ""]}
        row={({ name, members, workflows }) => (
          <tr key={name}>
            <td>
              <Link href={`~${PREFIX}/w/${name}/workflows`} className="title">
                {name}
              </Link>
              <small>{name === "default" && "The command line's"}</small>
            </td>
            <td className={members.length ? "" : "muted"}>
              {members
                .slice(0, MAX_NAMED)
                .map(({ user, role }) => (role === "viewer" ? `${user} (viewer)` : user))
                .join(", ") || "Only admins"}
              {members.length > MAX_NAMED && ` and ${members.length - MAX_NAMED} more`}
            </td>
            <td>{workflows.toLocaleString("en")}</td>
            <td className="actions">
              <Link href={`~${PREFIX}/w/${name}/settings/sharing`} className="button" aria-label={`Members of ${name}`}>
                Members
              </Link>
              <Button
                icon={Trash2}
                label={`Delete ${name}`}
                disabled={name === "default"}
                onClick={() => open((close) => <DeleteWorkspaceDialog name={name} close={close} />)}
              />
            </td>
          </tr>
        )}
      />
      {dialog}
    </>
  );
}

function DeleteWorkspaceDialog({ name, close }: { name: string; close: () => void }) {
  const { workspace } = useSession();
  const contents = useContents(name);
  const [typed, setTyped] = useState("");
  const held = contents.data && contentsInWords(contents.data);

  async function act() {
    await got(api.DELETE("/api/v1/workspaces/{name}", { params: { path: { name }, query: { purge: !!held } } }));
    if (name === workspace) return location.assign(`${PREFIX}/`);
    await refresh();
  }

  const disabled = !contents.data || (!!held && typed !== name);
  return (
    <Dialog title={`Delete ${name}?`} close={close} action={{ label: "Delete", act, danger: true, disabled }}>
      <Loaded query={contents}>
        {() =>
          held ? (
            <>
              <p>It has {held}. All that is deleted for good, and its schedules and streams stop.</p>
              <TextField label={`Type ${name} to confirm`} onChange={(event) => setTyped(event.target.value)} />
            </>
          ) : (
            <p>It is empty.</p>
          )
        }
      </Loaded>
    </Dialog>
  );
}
