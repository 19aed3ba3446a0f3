import {
  acceptCompletion,
  autocompletion,
  type Completion,
  type CompletionContext,
  closeBrackets,
  closeBracketsKeymap,
} from "@codemirror/autocomplete";
import { SQLDialect } from "@codemirror/lang-sql";
import { EditorView, keymap, placeholder } from "@codemirror/view";
import { useRef } from "react";
import { sqlName } from "../document/changes";
import { mapping } from "../document/parsing";
import { Code } from "../ui/Code";
import { typeName } from "../ui/DataGrid";
import { type Surroundings, useForm } from "./context";

const KEYWORDS =
  `select from where group by having order limit join left inner on using as and or not in is null like ilike
  between case when then else end distinct over partition filter qualify with union all asc desc interval exists`.split(
    /\s+/,
  );
const FUNCTIONS =
  `abs any_value arg_max avg cast ceil coalesce concat contains count count_if date_diff date_trunc dayofweek
  ends_with epoch floor greatest hour if lag lead least length list ln lower max median min month nullif quantile_cont rank
  regexp_extract regexp_matches regexp_replace replace round row_number split_part sqrt starts_with stddev strftime string_agg
  strptime substring sum trim try_cast upper year`.split(/\s+/);
const DIALECT = SQLDialect.define({
  keywords: KEYWORDS.join(" "),
  types: "bigint boolean date decimal double integer text timestamp",
});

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
    ...FUNCTIONS.map((label) => ({ label, detail: "function" })),
    ...KEYWORDS.map((word) => ({ label: word.toUpperCase(), boost: -2 })),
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

  function complete(context: CompletionContext) {
    const word = context.matchBefore(/[$\p{L}_][\p{L}\d_]*/u);
    const isQuoted = context.state
      .sliceDoc(0, context.pos)
      .replace(/'[^']*'|"[^"]*"/g, "")
      .match(/['"]/);
    if (isQuoted || !(word || context.explicit)) return null;
    return { from: word?.from ?? context.pos, options: completions(latest.current, isQuery) };
  }

  const extensions = () => [
    DIALECT.language,
    closeBrackets(),
    autocompletion({ override: [complete], icons: false }),
    keymap.of([{ key: "Tab", run: acceptCompletion }, ...closeBracketsKeymap]),
    placeholder(isQuery ? "SELECT … FROM a node" : "SQL"),
    EditorView.lineWrapping,
  ];
  return (
    <div className={isQuery ? "sql query" : "sql"}>
      <Code value={value} change={change} label={label} readOnly={form.readOnly} extensions={extensions} />
    </div>
  );
}
