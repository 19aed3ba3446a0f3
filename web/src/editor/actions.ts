/** What the canvas, the palette and the keyboard do to the draft. */
import { useReactFlow } from "@xyflow/react";
import type { Catalogue } from "../api/catalogue";
import { FIT, idOf } from "../canvas/Canvas";
import { type Drawing, heightsOf, IN_QUERY } from "../canvas/drawing";
import * as changes from "../document/changes";
import { AFTER, type Link, refOf } from "../document/graph";
import { arranged, freeSpot, HEIGHT, type Point, type Positions, pinned, STEP, WIDTH } from "../document/layout";
import { type Doc, fromJson, mapping, scalar, valueAt } from "../document/parsing";
import { set } from "../document/splicing";
import { sqlName } from "../document/sql";
import { toast } from "../ui/toasts";
import type { Draft } from "./draft";

export function useActions(
  draft: Draft,
  drawing: Drawing,
  catalogue: Catalogue,
  selected: string[],
  select: (names: string[]) => void,
) {
  const flow = useReactFlow();
  const { positions, links, nodes, cards } = drawing;
  const chosen = selected.filter((name) => nodes.has(name));

  /** Once the canvas has been touched, nodes stay where they are. */
  const edit = (change: (doc: Doc) => Doc, moved: Positions = new Map(), group = "") =>
    draft.edit((doc) => pinned(change(doc), new Map([...positions, ...moved])), group);
  const view = () => document.querySelector(".react-flow")?.getBoundingClientRect() ?? new DOMRect();
  const atScreen = ({ x, y }: Point) =>
    flow.screenToFlowPosition({ x: x - (WIDTH / 2) * flow.getZoom(), y: y - (HEIGHT / 2) * flow.getZoom() });
  const middle = () => atScreen({ x: view().x + view().width / (nodes.size ? 2 : 5), y: view().y + view().height / 3 });

  function reveal(spot: Point | undefined) {
    if (!spot) return;
    const [from, to, frame] = [
      flow.flowToScreenPosition(spot),
      flow.flowToScreenPosition({ x: spot.x + WIDTH, y: spot.y + HEIGHT }),
      view(),
    ];
    const shift = (low: number, high: number, min: number, max: number) =>
      low < min ? min + 30 - low : high > max ? max - 30 - high : 0;
    const { x, y, zoom } = flow.getViewport();
    flow.setViewport({
      x: x + shift(from.x, to.x, frame.left, frame.right),
      y: y + shift(from.y, to.y, frame.top, frame.bottom),
      zoom,
    });
  }

  function linked(doc: Doc, link: Link): Doc {
    if (link.input !== IN_QUERY) return changes.connect(doc, catalogue, link);
    const path = [
      "nodes",
      link.target,
      catalogue.get(scalar(valueAt(doc.root, ["nodes", link.target, "type"])))?.query ?? "",
    ];
    const table = refOf(sqlName(link.source), link.port);
    if (!valueAt(doc.root, path)) return set(doc, path, `SELECT * FROM ${table}`);
    toast(`To read it, name ${table} in the query.`);
    return doc;
  }

  const forModel = (source: string, port: string, inputs: string[]) =>
    inputs.find((name) => name === "model" && !port && cards.get(source)?.givesModel);

  /** The new node reads `source`, or else the selected node, unless it was dropped somewhere of its own. */
  function add(type: string, dropped?: Point, source = dropped ? undefined : chosen[0], settings: object = {}) {
    const name = changes.unusedName(type, nodes);
    const component = catalogue.get(type);
    const inputs = component?.inputs.map((one) => one.name).filter((one) => one !== AFTER) ?? [];
    const input = component?.query ? IN_QUERY : (forModel(source ?? "", "", inputs) ?? inputs[0]);
    const before = input ? positions.get(source ?? "") : undefined;
    const spot = freeSpot(
      positions,
      before ? { x: before.x + STEP.x, y: before.y } : dropped ? atScreen(dropped) : middle(),
    );
    const added = (doc: Doc) => changes.addNode(doc, name, mapping(fromJson({ type, ...settings })));
    const port = cards.get(source ?? "")?.ports[0] ?? "";
    edit(
      (doc) => (source && input ? linked(added(doc), { source, port, target: name, input }) : added(doc)),
      new Map([[name, spot]]),
    );
    select([name]);
    reveal(spot);
  }

  /** With no input named, the first that is free. */
  function connect(source: string, port: string, target: string, input?: string | null) {
    const inputs = cards.get(target)?.inputs ?? [];
    const free =
      forModel(source, port, inputs) ??
      inputs.find((name) => !nodes.get(target)?.settings.has(name)) ??
      inputs[0] ??
      AFTER;
    if (source !== target) edit((doc) => linked(doc, { source, port, target, input: input ?? free }));
  }

  function remove() {
    const cut = links.filter((link) => selected.includes(idOf(link)) && link.input !== IN_QUERY);
    if (chosen.length + cut.length)
      edit((doc) => changes.removeNodes(cut.reduce(changes.disconnect, doc), catalogue, chosen));
    select([]);
  }

  function paste(text: string) {
    const near = positions.get(chosen[0] ?? "");
    draft.edit((doc) => {
      const [next, names] = changes.pasted(
        doc,
        catalogue,
        text,
        positions,
        near ? { x: near.x, y: near.y + STEP.y } : middle(),
      );
      if (names.length) select(names);
      return next;
    });
  }

  function tidy() {
    edit((doc) => doc, arranged([...nodes.keys()], links, heightsOf(cards)));
    requestAnimationFrame(() => flow.fitView(FIT));
  }

  function rename(old: string, name: string) {
    draft.edit((doc) => changes.renameNode(doc, catalogue, old, name));
    select([name]);
  }

  function show(name: string) {
    select([name]);
    reveal(positions.get(name));
  }

  const copy = () => (chosen.length ? changes.copied(draft.state.sound, chosen, positions) : undefined);
  const move = (moved: Positions) => edit((doc) => doc, moved, `move ${[...moved.keys()]}`);
  return { add, connect, remove, copy, paste, tidy, rename, show, move, selectAll: () => select([...nodes.keys()]) };
}

export type Actions = ReturnType<typeof useActions>;
