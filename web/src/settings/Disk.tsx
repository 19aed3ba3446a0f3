import { useQuery } from "@tanstack/react-query";
import { api, got, useAction } from "../api/client";
import { useSession } from "../shell/session";
import { Button, TextField } from "../ui/controls";
import { bytes } from "../ui/format";
import { Alert, Loaded } from "../ui/states";

const KINDS = [
  ["files", "Files", "Uploads, and what workflows have written."],
  ["results", "Results", "The rows that runs keep."],
  ["logs", "Logs", "Collected records."],
  ["state", "State", "Checkpoints, incremental state and caches."],
] as const;

export function Disk() {
  const { workspace, writable, me } = useSession();
  const params = { query: { workspace } };
  const query = useQuery({ queryKey: ["disk", workspace], queryFn: () => got(api.GET("/api/v1/disk", { params })) });
  const free = useAction(() => got(api.POST("/api/v1/disk/free", { params })), "disk");
  const limit = useAction(
    (size: string) => got(api.PUT("/api/v1/disk/quota", { params, body: { size: size.trim() || null } })),
    "disk",
  );
  return (
    <Loaded query={query}>
      {(use) => {
        const total = KINDS.reduce((sum, [kind]) => sum + use[kind], 0);
        return (
          <div className="disk">
            <p>
              {workspace} takes <b>{bytes(total)}</b>
              {use.quota === null ? ", and has no quota." : ` of its quota of ${bytes(use.quota)}.`}
            </p>
            {use.quota !== null && <meter aria-label="Share of the quota" value={total} max={use.quota} />}
            {use.quota !== null && total >= use.quota && (
              <Alert>It is full, so it takes no uploads, records or runs.</Alert>
            )}
            <dl>
              {KINDS.map(([kind, title, about]) => (
                <div key={kind}>
                  <dt>{title}</dt>
                  <dd>{bytes(use[kind])}</dd>
                  <dd className="hint">{about}</dd>
                </div>
              ))}
            </dl>
            {writable && (
              <p>
                <Button onClick={() => free.mutate()} disabled={free.isPending}>
                  Free space
                </Button>{" "}
                <span className="hint">Removes caches, and the rows of all runs but each workflow's last success.</span>
              </p>
            )}
            {me.role === "admin" && (
              <form
                onSubmit={(event) => {
                  event.preventDefault();
                  limit.mutate(String(new FormData(event.currentTarget).get("size")));
                }}
              >
                <TextField
                  label="Quota"
                  name="size"
                  placeholder="20GB"
                  hint="Leave it empty for the server's usual one."
                />
                <Button type="submit">Set the quota</Button>
              </form>
            )}
          </div>
        );
      }}
    </Loaded>
  );
}
