import "@xyflow/react/dist/style.css";
import "./canvas.css";
import "./counts.css";
import {
  Background,
  Controls,
  type Edge,
  MiniMap,
  type NodeChange,
  ReactFlow,
  type ReactFlowProps,
} from "@xyflow/react";
import { type ReactNode, useMemo, useRef, useState } from "react";
import { useCatalogue } from "../api/catalogue";
import { AFTER, idOf, type Link, refOf } from "../document/graph";
import { type Positions, WIDTH } from "../document/layout";
import { useDark } from "../shell/theme";
import { type Flow, labelOf, REJECTS } from "./counts";
import { type Drawing, IN_QUERY } from "./drawing";
import { fitOf } from "./framing";
import { lookOf } from "./looks";
import { type CardNode, heightOf, MAIN, NodeCard } from "./NodeCard";
import { Stages } from "./Stages";

const TYPES = { card: NodeCard };
const SNAP: [number, number] = [10, 10];

const carriesRows = ({ source, port, input }: Link, { cards }: Drawing) =>
  input !== AFTER && !(cards.get(source)?.givesModel && !port);

interface Props extends Omit<ReactFlowProps<CardNode>, "onSelect"> {
  drawing: Drawing;
  /** The names of nodes, and the ids of edges. */
  selected: string[];
  select: (change: (selected: string[]) => string[]) => void;
  /** Without it, nothing can be changed. */
  move?: (moved: Positions) => void;
  children?: ReactNode;
}

export function Canvas({ drawing, selected, select, move, children, ...rest }: Props) {
  const { catalogue } = useCatalogue();
  const [dragged, setDragged] = useState<Positions>(new Map());
  const kept = useRef(new Map<string, { facts: string; node: CardNode }>());

  // A node that has not changed stays the same object, so that it is not drawn again.
  const nodes = useMemo(() => {
    const before = kept.current;
    kept.current = new Map();
    return [...drawing.cards].map(([id, data]) => {
      const size = { width: WIDTH, height: heightOf(data) };
      const position = dragged.get(id) ?? drawing.positions.get(id) ?? { x: 0, y: 0 };
      const made: CardNode = {
        id,
        type: "card",
        data,
        position,
        ...size,
        measured: size,
        selected: selected.includes(id),
        ariaLabel: [id, data.type, data.loss?.text].filter(Boolean).join(", "),
      };
      const [facts, old] = [JSON.stringify(made), before.get(id)];
      const node = old?.facts === facts ? old.node : made;
      kept.current.set(id, { facts, node });
      return node;
    });
  }, [drawing.cards, drawing.positions, dragged, selected]);

  const fit = useMemo(() => fitOf(drawing.positions), [drawing.positions]);
  const isEditable = !!move;
  const described = JSON.stringify(
    drawing.links.map((link) => [
      link,
      selected.includes(idOf(link)),
      drawing.cards.get(link.target)?.state === "running" ||
        [link.source, link.target].every((end) => drawing.cards.get(end)?.path === "value"),
      carriesRows(link, drawing) && drawing.flows.get(refOf(link.source, link.port)),
    ]),
  );
  const edges = useMemo(
    () =>
      (JSON.parse(described) as [Link, boolean, boolean, Flow | false | null][]).map(
        ([link, isSelected, animated, flow]): Edge => ({
          id: idOf(link),
          source: link.source,
          target: link.target,
          sourceHandle: link.port || MAIN,
          targetHandle: link.input,
          className: link.input === AFTER ? "after" : link.port === REJECTS && flow && flow.rows ? "warning" : "",
          label: flow ? labelOf(flow) : undefined,
          labelBgPadding: [4, 1],
          labelBgBorderRadius: 7,
          ariaLabel: `Edge from ${refOf(link.source, link.port)} to ${link.target}${flow ? `, ${flow.rows} rows` : ""}`,
          selectable: isEditable && link.input !== IN_QUERY,
          selected: isSelected,
          animated,
        }),
      ),
    [described, isEditable],
  );

  function changed(changes: (NodeChange<CardNode> | { type: string })[]) {
    const all = changes as NodeChange<CardNode>[];
    const picks = all.filter((change) => change.type === "select");
    if (picks.length)
      select((before) => [
        ...before.filter((id) => !picks.some((pick) => pick.id === id)),
        ...picks.filter((pick) => pick.selected).map((pick) => pick.id),
      ]);
    const moves = all.filter((change) => change.type === "position");
    const moved: Positions = new Map(moves.flatMap(({ id, position }) => (position ? [[id, position]] : [])));
    if (!moved.size) return;
    setDragged(moves[0]?.dragging ? moved : new Map());
    if (!moves[0]?.dragging) move?.(moved);
  }

  return (
    <ReactFlow<CardNode>
      nodes={nodes}
      edges={edges}
      nodeTypes={TYPES}
      onNodesChange={changed}
      onEdgesChange={changed}
      nodesDraggable={isEditable}
      nodesConnectable={isEditable}
      colorMode={useDark() ? "dark" : "light"}
      deleteKeyCode={null}
      snapToGrid
      snapGrid={SNAP}
      connectionRadius={30}
      minZoom={0.1}
      fitView={useRef(nodes.length > 0).current}
      fitViewOptions={fit}
      zoomOnDoubleClick={false}
      proOptions={{ hideAttribution: true }}
      {...rest}
    >
      <Background gap={20} size={1.2} />
      <Stages stages={drawing.stages} nodes={nodes} links={drawing.links} />
      <Controls showInteractive={false} fitViewOptions={fit} orientation="horizontal" />
      {move && nodes.length > 0 && (
        <MiniMap<CardNode>
          pannable
          zoomable
          style={{ width: 110, height: 66 }}
          nodeBorderRadius={12}
          nodeClassName={(node) => lookOf(catalogue.get(node.data.type)).tint}
        />
      )}
      {children}
    </ReactFlow>
  );
}
