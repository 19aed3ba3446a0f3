import "./changes.css";
import { useQuery } from "@tanstack/react-query";
import { type Api, api, got } from "../api/client";
import { useSession } from "../shell/session";
import { sentence } from "../ui/format";

const LOOKS: Record<Api["ChangedOutput"]["change"], [string, string]> = {
  same: ["green", "Proved the same"],
  differs: ["amber", "Differs"],
  unknown: ["grey", "Unknown"],
  added: ["blue", "Added"],
  removed: ["red", "Removed"],
};

/** What an edit does to each output. */
export function Outputs(body: Api["ToCompare"]) {
  const { workspace } = useSession();
  const { data, error } = useQuery({
    queryKey: ["files", workspace, "diff", body],
    gcTime: 0,
    queryFn: () => got(api.POST("/api/v1/diff", { params: { query: { workspace } }, body })),
  });
  return (
    <section className="findings" aria-label="Outputs">
      {!data && (
        <p className="muted">
          {error ? "The outputs cannot be compared, since a version has errors." : "Comparing the outputs…"}
        </p>
      )}
      {data?.map(({ node, change, why, columns, witness }) => (
        <div key={node}>
          <span className={`badge ${LOOKS[change][0]}`}>{LOOKS[change][1]}</span> <b>{node}</b>{" "}
          <span className="muted">{[sentence(why), columns.join(", ")].filter(Boolean).join(": ")}</span>
          {witness && <pre>Such as for the input {JSON.stringify(witness)}</pre>}
        </div>
      ))}
    </section>
  );
}
