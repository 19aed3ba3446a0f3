import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, got, PREFIX, queries } from "../api/client";
import { useSession } from "../shell/session";
import { Check, TextField } from "../ui/controls";
import { Dialog } from "../ui/Dialog";
import { Loaded } from "../ui/states";
import { contentsInWords, inWords, useContents } from "./contents";

interface Props {
  name: string;
  close: () => void;
}

/** What stops with a user. */
function Effects({ name }: { name: string }) {
  const activity = useQuery({
    queryKey: ["user activity", name],
    gcTime: 0,
    queryFn: () => got(api.GET("/api/v1/users/{name}/activity", { params: { path: { name } } })),
  });
  return (
    <Loaded query={activity}>
      {({ tokens, schedules, runs, streams }) => (
        <ul style={{ margin: 0, paddingLeft: 18 }}>
          <li>They are signed out at once.</li>
          {tokens > 0 && <li>Their {inWords({ token: tokens })} will be refused.</li>}
          {runs + streams > 0 && (
            <li>Their {inWords({ "unfinished run": runs, stream: streams })} will be cancelled.</li>
          )}
          {schedules > 0 && (
            <li>
              {inWords({ schedule: schedules })} will stop, until an editor presses <b>Take over</b> under Schedules.
            </li>
          )}
        </ul>
      )}
    </Loaded>
  );
}

export function DisableDialog({ name, close }: Props) {
  async function act() {
    await got(api.PATCH("/api/v1/users/{name}", { params: { path: { name } }, body: { disabled: true } }));
    await queries.invalidateQueries({ queryKey: ["users"] });
  }
  return (
    <Dialog title={`Disable ${name}?`} close={close} action={{ label: "Disable", act, danger: true }}>
      <Effects name={name} />
      <p className="hint">Nothing is deleted. If you enable them again, their tokens and schedules work again.</p>
    </Dialog>
  );
}

export function DeleteUserDialog({ name, close }: Props) {
  const { workspace } = useSession();
  const contents = useContents(name);
  const [purge, setPurge] = useState(false);
  const [typed, setTyped] = useState("");

  async function act() {
    await got(api.DELETE("/api/v1/users/{name}", { params: { path: { name }, query: { purge } } }));
    if (name === workspace) return location.assign(`${PREFIX}/`);
    await Promise.all(["users", "workspaces"].map((key) => queries.invalidateQueries({ queryKey: [key] })));
  }

  const disabled = !contents.data || (purge && typed !== name);
  return (
    <Dialog title={`Delete ${name}?`} close={close} action={{ label: "Delete", act, danger: true, disabled }}>
      <Effects name={name} />
      <Loaded query={contents}>
        {(found) =>
          contentsInWords(found) ? (
            <>
              <p>
                Their workspace has {contentsInWords(found)}.{" "}
                {purge ? "All that is deleted for good." : "It stays, as a team's workspace."}
              </p>
              <Check label="Delete their workspace too" onChange={(event) => setPurge(event.target.checked)} />
            </>
          ) : (
            <p>Their workspace is empty, and goes with them.</p>
          )
        }
      </Loaded>
      {purge && <TextField label={`Type ${name} to confirm`} onChange={(event) => setTyped(event.target.value)} />}
    </Dialog>
  );
}
