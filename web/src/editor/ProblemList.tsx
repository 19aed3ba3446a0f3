import { CircleAlert, CircleCheck } from "lucide-react";
import type { Placed } from "../forms/context";
import { counted, sentence } from "../ui/format";
import { Empty } from "../ui/states";

interface Props {
  problems: Placed[];
  proved?: number;
  open: (problem: Placed) => void;
}

export function ProblemList({ problems, proved, open }: Props) {
  if (!problems.length)
    return <Empty icon={CircleCheck} title={proved ? `No problems, and ${counted(proved, "proof")}` : "No problems"} />;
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
