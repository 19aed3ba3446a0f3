import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, got } from "../api/client";
import { fetchWorkflow } from "../api/workflows";
import { Outputs } from "../changes/Outputs";
import { useSession } from "../shell/session";
import { Ago } from "../ui/controls";
import { Dialog } from "../ui/Dialog";
import { Loaded } from "../ui/states";
import { toast } from "../ui/toasts";
import { Difference } from "./Difference";
import type { Draft } from "./draft";

export function Versions({ name, draft, close }: { name: string; draft: Draft; close: () => void }) {
  const { workspace, writable } = useSession();
  const { doc, base } = draft.state;
  const [chosen, choose] = useState(doc.text === base.text ? Math.max(1, base.version - 1) : base.version);
  const [against, setAgainst] = useState(0);
  const params = { path: { name }, query: { workspace, limit: 1000 } };
  const versions = useQuery({
    queryKey: ["workflows", workspace, name, "versions"],
    queryFn: () => got(api.GET("/api/v1/workflows/{name}/versions", { params })),
  });
  const texts = useQuery({
    queryKey: ["workflows", workspace, name, chosen, against],
    gcTime: 0,
    queryFn: () =>
      Promise.all([
        fetchWorkflow(workspace, name, chosen),
        against ? fetchWorkflow(workspace, name, against) : { text: doc.text },
      ]),
  });

  function restore() {
    draft.type(texts.data?.[0].text ?? doc.text);
    toast(`The editor has version ${chosen}. Save to make it the latest.`);
  }

  return (
    <Dialog
      title="Versions"
      wide
      close={close}
      action={writable ? { label: `Restore version ${chosen}`, act: restore, disabled: !texts.data } : undefined}
    >
      <div className="versions">
        <div className="scrolls">
          {versions.data?.map(({ version, author, created }) => (
            <button key={version} type="button" aria-pressed={version === chosen} onClick={() => choose(version)}>
              <b>Version {version}</b>
              <small>
                {author}, <Ago time={created} />
              </small>
            </button>
          ))}
        </div>
        <div className="sheet">
          <label className="row">
            From version {chosen} to
            <select value={against} onChange={(event) => setAgainst(Number(event.target.value))}>
              <option value={0}>what is in the editor</option>
              {versions.data?.map(({ version }) => (
                <option key={version} value={version}>
                  version {version}
                </option>
              ))}
            </select>
          </label>
          <Loaded query={texts}>
            {([before, after]) => (
              <>
                {writable && before.text !== after.text && (
                  <Outputs name={name} before={before.text} text={after.text} />
                )}
                <Difference before={before.text} after={after.text} />
              </>
            )}
          </Loaded>
        </div>
      </div>
    </Dialog>
  );
}
