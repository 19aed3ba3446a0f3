import { useQuery } from "@tanstack/react-query";
import type { ComponentProps } from "react";
import { useCatalogue } from "../api/catalogue";
import { type Api, api, got } from "../api/client";
import { Canvas } from "../canvas/Canvas";
import { useDrawing } from "../canvas/drawing";
import { type Doc, parse } from "../document/parsing";
import { Loaded } from "../ui/states";

type Props = { run: Api["Run"] } & Pick<ComponentProps<typeof Canvas>, "selected" | "select">;

export default function RunCanvas(props: Props) {
  const params = { path: { id: props.run.id } };
  const doc = useQuery({
    queryKey: ["run text", params],
    structuralSharing: false,
    queryFn: async () => parse(await got(api.GET("/api/v1/runs/{id}/workflow", { params, parseAs: "text" }))),
  });
  return <Loaded query={doc}>{(parsed) => <Drawn doc={parsed} {...props} />}</Loaded>;
}

function Drawn({ doc, run, ...rest }: Props & { doc: Doc }) {
  const drawing = useDrawing(doc, useCatalogue().catalogue, undefined, run);
  return <Canvas drawing={drawing} zoomOnScroll={false} preventScrolling={false} {...rest} />;
}
