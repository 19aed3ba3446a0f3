import { ViewportPortal } from "@xyflow/react";
import type { Link } from "../document/graph";
import { HEIGHT, WIDTH } from "../document/layout";
import type { CardNode } from "./NodeCard";

const MARGIN = 9;

/** One outline round the nodes of each stage. It hugs them and their edges, so that it covers no other node. */
export function Stages({ stages, nodes, links }: { stages: string[][]; nodes: CardNode[]; links: Link[] }) {
  const byName = new Map(nodes.map((node) => [node.id, node]));

  function shape(names: Set<string>): string {
    const boxes = [...names]
      .flatMap((name) => byName.get(name) ?? [])
      .map(({ position: { x, y }, height }) => `M${x + 8} ${y + 8}h${WIDTH - 16}v${(height ?? 0) - 16}h${16 - WIDTH}z`);
    const bridges = links.flatMap(({ source, target }) => {
      const [from, to] = [byName.get(source)?.position, byName.get(target)?.position];
      if (!(from && to && names.has(source) && names.has(target))) return [];
      const [start, left, right] = [from.x + WIDTH, from.y + HEIGHT / 2, to.y + HEIGHT / 2];
      const middle = (start + to.x) / 2;
      return `M${start - 8} ${left}H${start}C${middle} ${left} ${middle} ${right} ${to.x} ${right}h8h-8C${middle} ${right} ${middle} ${left} ${start} ${left}`;
    });
    return [...boxes, ...bridges].join("");
  }

  return (
    <ViewportPortal>
      <svg className="stages" aria-hidden="true">
        {stages
          .map((names) => new Set(names))
          .filter((names) => names.size > 1)
          .map((names, index) => {
            const d = shape(names);
            return (
              <g key={index}>
                <path d={d} className="rim" strokeWidth={2 * (MARGIN + 9)} />
                <path d={d} strokeWidth={2 * (MARGIN + 8)} />
              </g>
            );
          })}
      </svg>
    </ViewportPortal>
  );
}
