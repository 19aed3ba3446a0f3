/** The path of one column through the workflow. */
import { useQuery } from "@tanstack/react-query";
import { useMemo, useState } from "react";
import { api, got } from "../api/client";
import type { Drawing } from "../canvas/drawing";
import type { Card } from "../canvas/NodeCard";
import { splitRef } from "../document/graph";
import { useSession } from "../shell/session";

export const nodeOf = (result: string) => splitRef(result)[0].replace(/[/[].*/, "");

/** A column counts as chosen only while its `node` is. */
export function useTracing(name: string, text: string, node?: string) {
  const { workspace } = useSession();
  const [wanted, choose] = useState<{ result: string; column: string }>();
  const chosen = wanted && nodeOf(wanted.result) === node ? wanted : undefined;
  const query = useQuery({
    queryKey: ["files", workspace, "lineage", name, text, chosen],
    enabled: !!chosen,
    gcTime: 0,
    queryFn: () =>
      got(
        api.POST("/api/v1/lineage", {
          params: { query: { workspace } },
          body: { name, text, result: "", column: "", ...chosen },
        }),
      ),
  });
  return { chosen, choose, query };
}

export type Tracing = ReturnType<typeof useTracing>;

export function useLit(drawing: Drawing, { chosen, query: { data } }: Tracing): Drawing {
  const cards = useMemo(() => {
    if (!chosen || !data) return drawing.cards;
    const kinds = new Map<string, Card["path"]>([[nodeOf(chosen.result), "value"]]);
    for (const { result, kind } of [...data.before, ...data.after])
      if (kinds.get(nodeOf(result)) !== "value") kinds.set(nodeOf(result), kind);
    return new Map([...drawing.cards].map(([name, card]) => [name, { ...card, path: kinds.get(name) ?? "none" }]));
  }, [drawing.cards, chosen, data]);
  return { ...drawing, cards };
}
