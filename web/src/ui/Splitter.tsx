import { useState } from "react";

/** The size of a panel at the right or the bottom, which is remembered, and the bar that changes it. */
export function useSplitter(name: string, axis: "x" | "y", initial: number) {
  const [size, setSize] = useState(() => Number(localStorage.getItem(`size ${name}`)) || initial);
  const room = axis === "x" ? innerWidth : innerHeight;

  function resize(wanted: number) {
    const next = Math.round(Math.max(axis === "x" ? 260 : 42, Math.min(wanted, room * 0.75)));
    setSize(next);
    localStorage.setItem(`size ${name}`, String(next));
  }

  const bar = (
    <hr
      className={`splitter ${axis}`}
      tabIndex={0}
      aria-label={`Resize the ${name}`}
      aria-orientation={axis === "x" ? "vertical" : "horizontal"}
      aria-valuenow={Math.round((size / room) * 100)}
      onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
      onPointerMove={(event) =>
        event.currentTarget.hasPointerCapture(event.pointerId) &&
        resize(room - (axis === "x" ? event.clientX : event.clientY))
      }
      onKeyDown={(event) =>
        resize(size + ({ ArrowLeft: 30, ArrowUp: 30, ArrowRight: -30, ArrowDown: -30 }[event.key] ?? 0))
      }
    />
  );
  return [size, bar] as const;
}
