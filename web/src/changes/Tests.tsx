import "./changes.css";
import { useQuery } from "@tanstack/react-query";
import { ListChecks } from "lucide-react";
import { api, got } from "../api/client";
import { useSession } from "../shell/session";
import { sentence } from "../ui/format";
import { useSettled } from "../ui/settled";
import { Empty, Loaded } from "../ui/states";

/** They run on what is in the editor, and again after each edit. */
export function Tests({ name, text: typed }: { name: string; text: string }) {
  const { workspace, writable } = useSession();
  const text = useSettled(typed);
  const query = useQuery({
    queryKey: ["tests", workspace, name, text],
    enabled: writable,
    gcTime: 0,
    queryFn: () => got(api.POST("/api/v1/tests/run", { params: { query: { workspace } }, body: { name, text } })),
  });
  if (!writable) return <Empty icon={ListChecks} title="Tests are for editors" />;
  return (
    <Loaded query={query}>
      {(verdicts) =>
        verdicts.length ? (
          <div className="findings scrolls">
            {verdicts.map(({ name, problems }) => (
              <div key={name}>
                <span className={`badge ${problems.length ? "red" : "green"}`}>
                  {problems.length ? "Failed" : "Passed"}
                </span>{" "}
                <b>{name}</b>
                {problems.map(({ message, hint }) => (
                  <pre key={message}>{[sentence(message), hint].filter(Boolean).join("\n")}</pre>
                ))}
              </div>
            ))}
            <p className="muted">They are in the file {name}.test.yaml.</p>
          </div>
        ) : (
          <Empty icon={ListChecks} title="There are no tests yet">
            <p>Above a node's preview, choose Save as a test.</p>
          </Empty>
        )
      }
    </Loaded>
  );
}
