import "./changes.css";
import { ListChecks } from "lucide-react";
import { type Api, api, got, useAction } from "../api/client";
import { useSession } from "../shell/session";
import { Button } from "../ui/controls";
import { sentence } from "../ui/format";
import { toast } from "../ui/toasts";

export function SaveTest(body: Api["ToRecord"]) {
  const { workspace } = useSession();
  const save = useAction(async () => {
    const saved = await got(api.POST("/api/v1/tests", { params: { query: { workspace } }, body }));
    toast(`The test ${saved.name} is saved in ${saved.file}.`);
  }, "tests");
  const label = body.witness_of ? "Save this case as a test" : "Save as a test";
  return <Button icon={ListChecks} label={label} disabled={save.isPending} onClick={() => save.mutate()} />;
}

type Found = Pick<Api["Problem"], "node" | "code" | "hint">;
const WITNESSED = ["completeness", "non_conflict", "disjoint", "assertion"] as const;

/** The rows with which the verifier has shown something of a node. */
export function Witnesses(props: {
  name: string;
  text: string;
  node: string;
  check: Record<"problems" | "advice", Found[]>;
}) {
  const { name, text, node, check } = props;
  const own = [...check.problems, ...check.advice].filter((one) => one.node === node && one.hint);
  return WITNESSED.map((property) => {
    const hint = own.findLast(({ code }) => code === property)?.hint;
    return (
      hint && (
        <div key={property} className="row findings">
          <small className="muted">
            {sentence(hint.replace(/^such as/, "the verifier found"))}{" "}
            <SaveTest name={name} text={text} result={node} witness_of={property} />
          </small>
        </div>
      )
    );
  });
}
