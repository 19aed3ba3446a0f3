import { useQuery } from "@tanstack/react-query";
import { Link2, User } from "lucide-react";
import { useState } from "react";
import { api, got, PREFIX, useAction } from "../api/client";
import { Ago, Button, TextField } from "../ui/controls";
import { Dialog } from "../ui/Dialog";
import { sentence } from "../ui/format";
import { Alert, Loaded } from "../ui/states";

interface Props {
  params: { path: { name: string }; query: { workspace: string; of_workflow: boolean } };
  close: () => void;
}

const ROUTE = "/api/v1/dashboards/{name}/shares";

export function ShareDialog({ params, close }: Props) {
  const [user, setUser] = useState("");
  const shares = useQuery({ queryKey: ["dashboard shares", params], queryFn: () => got(api.GET(ROUTE, { params })) });
  const add = useAction(
    (name: string | null) => got(api.POST(ROUTE, { params, body: { user: name } })),
    "dashboard shares",
    true,
  );
  const remove = useAction(
    (id: string) => got(api.DELETE(`${ROUTE}/{id}`, { params: { ...params, path: { ...params.path, id } } })),
    "dashboard shares",
  );
  const invite = () => user.trim() && add.mutate(user.trim(), { onSuccess: () => setUser("") });
  const made = shares.data?.some(({ id }) => id === add.data?.id) ? add.data : undefined;
  return (
    <Dialog title={`Share ${params.path.name}`} close={close}>
      <p className="muted">
        They see its charts, its filters and the rows behind its charts, and nothing else of this workspace. They can
        clear any filter.
      </p>
      <div className="row sharing">
        <TextField
          label="A user's name"
          value={user}
          onChange={(event) => setUser(event.target.value)}
          onKeyDown={(event) => {
            if (event.key !== "Enter") return;
            event.preventDefault();
            invite();
          }}
        />
        <Button look="primary" disabled={!user.trim() || add.isPending} onClick={invite}>
          Add
        </Button>
        <Button icon={Link2} disabled={add.isPending} onClick={() => add.mutate(null)}>
          Make a link
        </Button>
      </div>
      {add.error && <Alert>{sentence(add.error.message)}</Alert>}
      {made && (
        <TextField
          key={made.id}
          label="Link"
          hint={
            made.user
              ? `Only ${made.user} can open it. It is also on their page Dashboards.`
              : "Anyone who has it can open it without signing in. Copy it now, since it is not shown again."
          }
          readOnly
          autoFocus
          value={`${location.origin}${PREFIX}/shared/${made.key}`}
          onFocus={(event) => event.target.select()}
        />
      )}
      <Loaded query={shares}>
        {(found) =>
          found.length ? (
            <ul className="shares" aria-label="Shared with">
              {found.map(({ id, user: name, author, created }) => (
                <li key={id} className="row">
                  {name ? <User /> : <Link2 />}
                  <span className="spacer">
                    {name ?? "Anyone with the link"}
                    <small className="muted">
                      by {author}, <Ago time={created} />
                    </small>
                  </span>
                  <Button aria-label={`Stop sharing with ${name ?? "the link"}`} onClick={() => remove.mutate(id)}>
                    Stop sharing
                  </Button>
                </li>
              ))}
            </ul>
          ) : (
            <p className="hint">Only those who may see this workspace can see it now.</p>
          )
        }
      </Loaded>
    </Dialog>
  );
}
