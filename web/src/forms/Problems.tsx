import type { Api } from "../api/client";
import { sentence } from "../ui/format";

export function Problems({ problems }: { problems: Api["Problem"][] }) {
  return problems.map(({ message, hint, severity }, index) => (
    <p key={index} className={`problem ${severity}`}>
      {sentence(message)}
      {hint && <span>{sentence(hint)}</span>}
    </p>
  ));
}
