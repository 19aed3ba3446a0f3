/** The text that is being edited, with its history. Unsaved text is kept in the browser. */
import { useEffect, useState, useSyncExternalStore } from "react";
import type { Stored } from "../api/workflows";
import { type Doc, parse } from "../document/parsing";
import { toast } from "../ui/toasts";

const GROUP_MILLISECONDS = 1000;
const MOST_UNDONE = 200;

interface State {
  doc: Doc;
  /** The last text that was YAML, which the canvas shows meanwhile. */
  sound: Doc;
  /** The version that the text started from. */
  base: Stored;
  past: string[];
  future: string[];
}

export class Draft {
  state: State;
  readonly wasRestored: boolean;
  private readonly listeners = new Set<() => void>();
  private last = { group: "", time: 0 };

  constructor(
    private readonly key: string,
    latest: Stored,
  ) {
    // The tab's own comes first, since another tab may have the same workflow open.
    const kept: { text: string; base: Stored } | null = JSON.parse(
      sessionStorage.getItem(key) ?? localStorage.getItem(key) ?? "null",
    );
    const unsaved = kept && kept.text !== latest.text ? kept : undefined;
    const doc = parse(unsaved?.text ?? latest.text);
    this.state = {
      doc,
      sound: doc,
      base: unsaved?.base ?? latest,
      past: unsaved ? [unsaved.base.text] : [],
      future: [],
    };
    this.wasRestored = !!unsaved;
  }

  edit = (change: (doc: Doc) => Doc, group = "") => {
    try {
      const { doc, past } = this.state;
      const next = change(doc);
      if (next.text === doc.text) return;
      const continues = group !== "" && group === this.last.group && Date.now() - this.last.time < GROUP_MILLISECONDS;
      this.show(next, { past: continues ? past : [...past.slice(-MOST_UNDONE), doc.text], future: [] });
      this.last = { group, time: Date.now() };
    } catch (error) {
      toast((error as Error).message, "error");
    }
  };

  type = (text: string, group = "") => this.edit(() => parse(text), group);

  undo = () => {
    const { doc, past, future } = this.state;
    const text = past.at(-1);
    if (text !== undefined) this.show(parse(text), { past: past.slice(0, -1), future: [doc.text, ...future] });
  };

  redo = () => {
    const { doc, past, future } = this.state;
    if (future[0] !== undefined) this.show(parse(future[0]), { past: [...past, doc.text], future: future.slice(1) });
  };

  rebase = (base: Stored) => this.show(this.state.doc, { base });

  subscribe = (listener: () => void) => {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  };

  private show(doc: Doc, rest: Partial<State>) {
    this.last = { group: "", time: 0 };
    this.state = { ...this.state, ...rest, doc, sound: doc.broken ? this.state.sound : doc };
    for (const listener of this.listeners) listener();
    this.keep();
  }

  private keep() {
    const { doc, base } = this.state;
    const [own, next] = [sessionStorage.getItem(this.key), JSON.stringify({ text: doc.text, base })];
    try {
      if (doc.text !== base.text) for (const storage of [sessionStorage, localStorage]) storage.setItem(this.key, next);
      else
        for (const storage of [localStorage, sessionStorage])
          if (!own || storage.getItem(this.key) === own) storage.removeItem(this.key);
    } catch {
      toast("The browser has no room to keep unsaved changes. Save them before you leave.", "error");
    }
  }
}

export function useDraft(key: string, latest: Stored) {
  const [draft] = useState(() => new Draft(key, latest));
  useEffect(() => {
    if (draft.wasRestored) toast("Your unsaved changes were restored. Undo discards them.");
  }, [draft]);
  return [draft, useSyncExternalStore(draft.subscribe, () => draft.state)] as const;
}
