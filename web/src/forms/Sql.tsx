import type { Completion } from "@codemirror/autocomplete";
import { useRef } from "react";
import { mapping } from "../document/parsing";
import { sqlName } from "../document/sql";
import { Code } from "../ui/Code";
import { typeName } from "../ui/DataGrid";
import { sqlEditing } from "../ui/sql";
import { type Surroundings, useForm } from "./context";

function completions({ columns, results, doc }: Surroundings, isQuery: boolean): Completion[] {
  const params = [...mapping(doc.root.get("params")).keys(), "scheduled_time"];
  return [
    ...columns.map(({ name, type }) => ({ label: name, apply: sqlName(name), detail: typeName(type), boost: 3 })),
    ...(isQuery ? results : []).map((name) => ({
      label: name,
      apply: name.split(".").map(sqlName).join("."),
      detail: "node",
      boost: 2,
    })),
    ...params.map((name) => ({ label: `$${name}`, detail: "parameter", boost: -1 })),
  ];
}

export function Sql({
  value,
  change,
  label,
  isQuery,
}: {
  value: string;
  change: (text: string) => void;
  label: string;
  isQuery: boolean;
}) {
  const form = useForm();
  const latest = useRef(form);
  latest.current = form;

  const extensions = () =>
    sqlEditing(() => completions(latest.current, isQuery), isQuery ? "SELECT … FROM a node" : "SQL");
  return (
    <div className={isQuery ? "sql query" : "sql"}>
      <Code value={value} change={change} label={label} readOnly={form.readOnly} extensions={extensions} />
    </div>
  );
}
