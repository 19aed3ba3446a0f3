import { useEffect, useEffectEvent } from "react";
import { SEARCH } from "../canvas/Palette";
import type { Actions } from "./actions";
import type { Draft } from "./draft";

export const SHORTCUTS = {
  "/": "Find a node. Enter adds it after the selected one.",
  "Tab, Enter": "Go to a node, and select it",
  "Arrow keys": "Move the selected nodes",
  "Shift + drag": "Select several nodes",
  Delete: "Remove the selected nodes and edges",
  "Ctrl + A, C, X, V, D": "Select all, copy, cut, paste, duplicate",
  "Ctrl + Z, Ctrl + Shift + Z": "Undo, redo",
  "Ctrl + S": "Save",
  "Ctrl + Enter": "Run",
};

const isTyping = () => !!document.activeElement?.closest("input, textarea, select, [contenteditable]");
const isInDialog = () => !!document.querySelector("dialog[open]");

/** Without `actions`, the canvas cannot be changed. */
export function useKeyboard(draft: Draft, actions: Actions | undefined, save: () => void, run: () => void) {
  const press = useEffectEvent((event: KeyboardEvent) => {
    const key = `${event.ctrlKey || event.metaKey ? "mod " : ""}${event.shiftKey && event.key !== "/" ? "shift " : ""}${event.key.toLowerCase()}`;
    const anywhere: Record<string, () => void> = {
      "mod s": save,
      "mod enter": run,
      "mod z": draft.undo,
      "mod shift z": draft.redo,
      "mod y": draft.redo,
    };
    const onCanvas: Record<string, () => void> | undefined = actions && {
      delete: actions.remove,
      backspace: actions.remove,
      "mod a": actions.selectAll,
      "mod d": () => actions.paste(actions.copy() ?? ""),
      "/": () => document.getElementById(SEARCH)?.focus(),
    };
    const act = anywhere[key] ?? (isTyping() ? undefined : onCanvas?.[key]);
    if (!act || isInDialog()) return;
    event.preventDefault();
    act();
  });

  const clip = useEffectEvent((event: ClipboardEvent) => {
    if (!actions || isTyping() || isInDialog()) return;
    if (event.type === "paste") return actions.paste(event.clipboardData?.getData("text/plain") ?? "");
    const text = getSelection()?.toString() ? undefined : actions.copy();
    if (!text) return;
    event.preventDefault();
    event.clipboardData?.setData("text/plain", text);
    if (event.type === "cut") actions.remove();
  });

  useEffect(() => {
    const leaving = new AbortController();
    addEventListener("keydown", (event) => press(event), leaving);
    for (const type of ["copy", "cut", "paste"] as const)
      document.addEventListener(type, (event) => clip(event), leaving);
    return () => leaving.abort();
  }, []);
}
