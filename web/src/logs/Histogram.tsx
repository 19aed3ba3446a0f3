import { counted } from "../ui/format";

interface Props {
  bars: [start: number, count: number][];
  seconds: number;
  zoom: (from: number, to: number) => void;
}

const when = (time: number) => new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "medium" });

export function Histogram({ bars, seconds, zoom }: Props) {
  const width = seconds * 1000;
  const [first = 0, last = 0] = [bars[0]?.[0], bars.at(-1)?.[0]];
  const [most, counts] = [Math.max(...bars.map(([, count]) => count)), new Map(bars)];
  const starts = Array.from({ length: (last - first) / width + 1 }, (_, place) => first + place * width);
  return (
    <figure className="histogram" aria-label="Records over time">
      <div>
        {starts.map((start) => {
          const label = `${when(start)}: ${counted(counts.get(start) ?? 0, "record")}`;
          return (
            <button
              key={start}
              type="button"
              tabIndex={-1}
              title={label}
              aria-label={label}
              onClick={() => zoom(start, start + width)}
            >
              <i style={{ height: counts.has(start) ? `max(2px, ${(100 * (counts.get(start) ?? 0)) / most}%)` : 0 }} />
            </button>
          );
        })}
      </div>
      <figcaption className="muted">
        <span>{when(first)}</span>
        <span>{when(last + width)}</span>
      </figcaption>
    </figure>
  );
}
