import { yaml } from "@codemirror/lang-yaml";
import { type Diagnostic, setDiagnostics } from "@codemirror/lint";
import { searchKeymap } from "@codemirror/search";
import { EditorView, highlightActiveLine, keymap, lineNumbers } from "@codemirror/view";
import { useEffect, useEffectEvent, useRef } from "react";
import { isMap } from "yaml";
import { type Doc, keyOf, startOf } from "../document/parsing";
import type { Placed } from "../forms/context";
import { Code } from "../ui/Code";

interface Props {
  doc: Doc;
  change: (text: string) => void;
  readOnly: boolean;
  problems?: Placed[];
  /** The node to scroll to. */
  node?: string;
}

const extensions = () => [yaml(), lineNumbers(), highlightActiveLine(), keymap.of(searchKeymap)];
const lineOf = (editor: EditorView, number: number) => editor.state.doc.line(Math.min(number, editor.state.doc.lines));

export function Yaml({ doc, change, readOnly, problems, node }: Props) {
  const view = useRef<EditorView>(null);

  useEffect(() => {
    const editor = view.current;
    const marks = (editor ? (problems ?? []) : []).flatMap(
      ({ line, message, hint, severity = "error" }): Diagnostic[] => {
        const at = editor && line ? lineOf(editor, line) : undefined;
        return at
          ? [{ from: at.to - at.text.trimStart().length, to: at.to, severity, message: [message, hint].join("\n") }]
          : [];
      },
    );
    editor?.dispatch(setDiagnostics(editor.state, marks));
  }, [problems]);

  const scrollTo = useEffectEvent((name: string) => {
    const nodes = isMap(doc.tree) ? doc.tree.get("nodes") : undefined;
    const pair = isMap(nodes) && nodes.items.find((item) => keyOf(item) === name);
    if (!pair || !view.current || view.current.hasFocus) return;
    const anchor = lineOf(view.current, doc.lineAt(startOf(pair))).from;
    view.current.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y: "center" }) });
  });
  useEffect(() => {
    if (node) scrollTo(node);
  }, [node]);

  return (
    <div className="yaml">
      <Code
        value={doc.text}
        change={change}
        label="The workflow as YAML"
        readOnly={readOnly}
        extensions={extensions}
        view={view}
      />
    </div>
  );
}
