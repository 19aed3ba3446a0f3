import { Combobox } from "../ui/Combobox";
import { Options } from "../ui/controls";
import { useChoices } from "./choices";
import { Sql } from "./Sql";
import { isSql, type Schema } from "./schema";

interface Props {
  shape: Schema;
  value: string;
  change: (text: string) => void;
  label: string;
  id?: string;
}

/** The control for one scalar. */
export function Single({ shape, value, change, label, id }: Props) {
  const choices = useChoices(shape.format, value);
  const fallback = ["string", "number", "boolean"].includes(typeof shape.default) ? String(shape.default) : "";
  const named = { id, "aria-label": label };
  if (isSql(shape)) return <Sql value={value} change={change} label={label} isQuery={shape.format === "query"} />;
  const options =
    shape.type === "boolean"
      ? ["true", "false"]
      : shape.format === "node"
        ? choices?.map((one) => one.value)
        : shape.enum?.map(String);
  if (options) {
    return (
      <select {...named} value={value || fallback} onChange={(event) => change(event.target.value)}>
        {!fallback && <option value="" />}
        <Options of={value && !options.includes(value) ? [...options, value] : options} />
      </select>
    );
  }
  if (choices) return <Combobox {...named} value={value} choices={choices} change={change} placeholder={fallback} />;
  if (value.includes("\n"))
    return <textarea {...named} rows={4} value={value} onChange={(event) => change(event.target.value)} />;
  return (
    <input
      {...named}
      autoComplete="off"
      spellCheck={false}
      placeholder={fallback}
      value={value}
      onChange={(event) => change(event.target.value)}
    />
  );
}
