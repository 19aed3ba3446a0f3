import { CircleAlert, CircleCheck } from "lucide-react";
import type { Placed } from "../forms/context";
import { sentence } from "../ui/format";
import { Empty } from "../ui/states";

export function ProblemList({ problems, open }: { problems: Placed[]; open: (problem: Placed) => void }) {
  if (!problems.length) return <Empty icon={CircleCheck} title="No problems" />;
  return (
    <div className="problems scrolls">
      {problems.map((problem, index) => (
        <button key={index} type="button" className={problem.severity} onClick={() => open(problem)}>
          <CircleAlert />
          <b>{problem.node}</b>
          <span>
            {sentence(problem.message)}
            {problem.hint && <span className="muted">. {sentence(problem.hint)}</span>}
          </span>
          <small className="muted">{problem.line && `line ${problem.line}`}</small>
        </button>
      ))}
    </div>
  );
}
