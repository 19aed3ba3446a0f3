import { Handle, type Node, type NodeProps, Position, useUpdateNodeInternals } from "@xyflow/react";
import { CircleAlert, TriangleAlert } from "lucide-react";
import { memo, useEffect, useRef } from "react";
import { useCatalogue } from "../api/catalogue";
import type { Api } from "../api/client";
import { AFTER } from "../document/graph";
import { HEIGHT } from "../document/layout";
import { StateIcon } from "../runs/State";
import type { Loss } from "./counts";
import { lookOf } from "./looks";

export type Card = {
  type: string;
  caption: string;
  inputs: string[];
  ports: string[];
  givesModel: boolean;
  problem?: Pick<Api["Problem"], "severity" | "message">;
  state?: Api["Stage"]["state"];
  outcome?: string;
  loss?: Loss;
  /** Its part in the path of the column that is being traced. */
  path?: "value" | "rows" | "none";
};
export type CardNode = Node<Card, "card">;

const ROW = 18;
export const MAIN = ".";

/** The first input and the main port are at the card's head. The others have a named row each. */
const rowsOf = ({ inputs, ports }: Card) => [inputs.length > 1 ? inputs : [], ports.filter(Boolean)] as const;
export const heightOf = (card: Card) => {
  const rows = Math.max(...rowsOf(card).map((side) => side.length));
  return HEIGHT + (rows && rows * ROW + 4);
};

export const NodeCard = memo(({ id, data, isConnectable }: NodeProps<CardNode>) => {
  const { Icon, tint } = lookOf(useCatalogue().catalogue.get(data.type));
  const [inputs, ports] = rowsOf(data);
  const [update, handles] = [useUpdateNodeInternals(), JSON.stringify([data.inputs, data.ports])];
  const measured = useRef(handles);
  useEffect(() => {
    if (measured.current !== handles) update(id);
    measured.current = handles;
  }, [handles, id, update]);

  const handle = (type: "source" | "target", name: string, top: number) => (
    <Handle
      key={name}
      type={type}
      id={name}
      position={type === "source" ? Position.Right : Position.Left}
      style={{ top }}
      isConnectable={isConnectable}
    />
  );
  const rowTop = (index: number) => HEIGHT + (index + 0.5) * ROW - 3;
  return (
    <div
      className={`node ${data.problem?.severity ?? ""}`}
      data-state={data.state}
      data-path={data.path}
      title={data.problem?.message ?? data.caption}
    >
      <div className="head">
        <span className={`glyph ${tint}`}>
          <Icon />
        </span>
        <span className="names">
          <strong>{id}</strong>
          <small>{data.type}</small>
        </span>
        {data.problem && <CircleAlert className="flag" role="img" aria-label={data.problem.message} />}
      </div>
      <div className="caption">{data.caption}</div>
      <div className="ports">
        {[inputs, ports].map((names, side) => (
          <div key={side}>
            {names.map((name) => (
              <div key={name}>{name}</div>
            ))}
          </div>
        ))}
      </div>
      {data.state && (
        <span className="outcome">
          {data.loss?.isDropped && ["succeeded", "reused"].includes(data.state) ? (
            <TriangleAlert className="tinted amber" role="img" aria-label="succeeded, with rows left out" />
          ) : (
            <StateIcon state={data.state} />
          )}
          {data.outcome}
        </span>
      )}
      {data.loss && (
        <span className={`loss badge ${data.loss.isDropped ? "amber" : "grey"}`} title="See which rows">
          {data.loss.text}
        </span>
      )}
      <Handle
        type="target"
        id={AFTER}
        position={Position.Left}
        style={{ top: 8 }}
        className="after"
        title="Run after"
        isConnectable={isConnectable}
      />
      {data.inputs.map((name, index) => handle("target", name, inputs.length ? rowTop(index) : HEIGHT / 2))}
      {data.ports.includes("") && handle("source", MAIN, HEIGHT / 2)}
      {ports.map((name, index) => handle("source", name, rowTop(index)))}
    </div>
  );
});
