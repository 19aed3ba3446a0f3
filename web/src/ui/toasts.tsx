import { X } from "lucide-react";
import { useSyncExternalStore } from "react";

interface Toast {
  text: string;
  kind: "info" | "error";
}

let shown: Toast[] = [];
const listeners = new Set<() => void>();

function show(next: Toast[]) {
  shown = next;
  for (const listener of listeners) listener();
}

const dismiss = (gone: Toast) => show(shown.filter((other) => other !== gone));

export function toast(text: string, kind: Toast["kind"] = "info") {
  const added = { text, kind };
  show([...shown.filter((other) => other.text !== text).slice(-2), added]);
  setTimeout(() => dismiss(added), kind === "error" ? 12_000 : 4_000);
}

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function Toasts() {
  return (
    <div className="toasts" role="status">
      {useSyncExternalStore(subscribe, () => shown).map((one) => (
        <div key={one.text} className={`toast ${one.kind}`}>
          <span>{one.text}</span>
          <button type="button" aria-label="Dismiss" onClick={() => dismiss(one)}>
            <X />
          </button>
        </div>
      ))}
    </div>
  );
}
