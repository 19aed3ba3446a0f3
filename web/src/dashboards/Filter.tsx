import { ChevronDown } from "lucide-react";
import { useId, useState } from "react";
import type { Api } from "../api/client";
import { Check } from "../ui/controls";

export interface Choice {
  values?: (string | null)[];
  low?: string;
  high?: string;
}
interface Props {
  filter: Api["Filter"];
  choice: Choice;
  choose: (choice: Choice) => void;
}

export function Filter(props: Props) {
  return props.filter.scale === "category" ? <Values {...props} /> : <Range {...props} />;
}

function Range({ filter, choice, choose }: Props) {
  const type = filter.scale === "time" ? "date" : "number";
  const end = (name: "low" | "high", label: string) => (
    <input
      type={type}
      step="any"
      aria-label={`${filter.column} ${label}`}
      placeholder={filter[name] ?? ""}
      min={filter.low ?? undefined}
      max={filter.high ?? undefined}
      value={choice[name] ?? ""}
      onChange={(event) => choose({ ...choice, [name]: event.target.value || undefined })}
    />
  );
  return (
    <span className="row range">
      <b>{filter.column}</b> {end("low", "from")} to {end("high", "to")}
    </span>
  );
}

function Values({ filter, choice, choose }: Props) {
  const [id, chosen] = [useId(), choice.values ?? []];
  const [typed, setTyped] = useState("");
  const matching = [...new Set([...filter.values, ...chosen])].filter((value) =>
    String(value).toLowerCase().includes(typed.toLowerCase()),
  );
  const offered = filter.more && typed && !matching.includes(typed) ? [...matching, typed] : matching;
  return (
    <>
      <button type="button" className="button" popoverTarget={id}>
        <b>{filter.column}</b>{" "}
        {chosen.length > 1 ? `${chosen.length} chosen` : chosen.length ? (chosen[0] ?? "NULL") : "all"} <ChevronDown />
      </button>
      <div id={id} popover="auto" className="values">
        {filter.values.length > 10 && (
          <input
            type="search"
            aria-label={`Find in ${filter.column}`}
            placeholder="Find"
            onChange={(event) => setTyped(event.target.value)}
          />
        )}
        {offered.map((value) => (
          <Check
            key={JSON.stringify(value)}
            label={value ?? <i>NULL</i>}
            checked={chosen.includes(value)}
            onChange={(event) =>
              choose({ values: event.target.checked ? [...chosen, value] : chosen.filter((other) => other !== value) })
            }
          />
        ))}
        {filter.more && <p className="hint">These are the commonest values. Type any other in full.</p>}
      </div>
    </>
  );
}
