import { defaultKeymap } from "@codemirror/commands";
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { Annotation, EditorState, type Extension } from "@codemirror/state";
import { EditorView, keymap, tooltips } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { type RefObject, useEffectEvent, useLayoutEffect, useRef } from "react";

const colours = HighlightStyle.define([
  { tag: [tags.keyword, tags.typeName], color: "var(--code-keyword)" },
  { tag: tags.definition(tags.propertyName), color: "var(--code-key)" },
  { tag: tags.string, color: "var(--code-string)" },
  { tag: [tags.number, tags.bool, tags.null], color: "var(--code-number)" },
  { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
]);
const FROM_OUTSIDE = Annotation.define<boolean>();

interface Props {
  value: string;
  change: (text: string) => void;
  label: string;
  readOnly?: boolean;
  /** Read once. */
  extensions: () => Extension;
  view?: RefObject<EditorView | null>;
}

/** It keeps no history: undo belongs to the whole document. */
export function Code({ value, change, label, readOnly = false, extensions, view }: Props) {
  const [parent, own] = [useRef<HTMLDivElement>(null), useRef<EditorView>(null)];
  const shown = view ?? own;
  const text = value.replaceAll("\r\n", "\n");
  const changed = useEffectEvent((next: string) =>
    change(value.includes("\r\n") ? next.replaceAll("\n", "\r\n") : next),
  );
  const start = useEffectEvent(() => ({ doc: text, extensions: extensions() }));

  useLayoutEffect(() => {
    const { doc, extensions: given } = start();
    const listener = EditorView.updateListener.of(({ docChanged, transactions, state }) => {
      if (docChanged && !transactions.some((step) => step.annotation(FROM_OUTSIDE))) changed(state.doc.toString());
    });
    const made = new EditorView({
      doc,
      parent: parent.current ?? undefined,
      extensions: [
        given,
        listener,
        keymap.of(defaultKeymap.filter(({ key }) => key !== "Mod-Enter")),
        syntaxHighlighting(colours),
        tooltips({ position: "fixed" }),
        EditorState.readOnly.of(readOnly),
        EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
      ],
    });
    shown.current = made;
    return () => made.destroy();
  }, [parent, shown, label, readOnly]);

  useLayoutEffect(() => {
    const old = shown.current?.state.doc.toString() ?? text;
    if (old === text) return;
    let [from, tail] = [0, 0];
    const most = Math.min(old.length, text.length);
    while (from < most && old[from] === text[from]) from++;
    while (from + tail < most && old.at(-1 - tail) === text.at(-1 - tail)) tail++;
    const changes = { from, to: old.length - tail, insert: text.slice(from, text.length - tail) };
    shown.current?.dispatch({ changes, annotations: FROM_OUTSIDE.of(true) });
  });

  return <div className="code" ref={parent} />;
}
