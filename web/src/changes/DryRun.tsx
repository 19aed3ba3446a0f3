import { useQuery } from "@tanstack/react-query";
import { api, got } from "../api/client";
import { useSession } from "../shell/session";
import { Dialog } from "../ui/Dialog";
import { sentence } from "../ui/format";
import { Alert, Loaded } from "../ui/states";

export function DryRun({ close, ...body }: { name: string; text: string; close: () => void }) {
  const { workspace } = useSession();
  const query = useQuery({
    queryKey: ["dry run", workspace, body],
    gcTime: 0,
    refetchOnWindowFocus: false,
    queryFn: () => got(api.POST("/api/v1/dry-run", { params: { query: { workspace } }, body })),
  });
  return (
    <Dialog title="Dry run" close={close}>
      <p className="muted">It computes everything on all rows, and writes and sends nothing.</p>
      <Loaded query={query}>
        {({ deliveries, problems }) => (
          <>
            {deliveries.map(({ node, what }) => (
              <p key={node}>
                <b>{node}</b> would {what}.
              </p>
            ))}
            {!deliveries.length && <p>It ran, and has nothing to write or send.</p>}
            {problems.map(({ node, message }) => (
              <Alert key={`${node} ${message}`} kind="warning">
                {node ? `${node}: ${message}` : sentence(message)}
              </Alert>
            ))}
          </>
        )}
      </Loaded>
    </Dialog>
  );
}
