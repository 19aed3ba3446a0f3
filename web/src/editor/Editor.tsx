import { useReactFlow } from "@xyflow/react";
import { useCallback, useRef, useState } from "react";
import { useCatalogue } from "../api/catalogue";
import { useCounted, useDrawing } from "../canvas/drawing";
import { useView } from "../canvas/framing";
import { Palette, SEARCH } from "../canvas/Palette";
import { Witnesses } from "../changes/SaveTest";
import { useLit, useTracing } from "../changes/tracing";
import { needsValues, RunDialog } from "../runs/RunDialog";
import { useSession } from "../shell/session";
import { Tabs } from "../ui/controls";
import { useDialog } from "../ui/Dialog";
import { useSplitter } from "../ui/Splitter";
import { Advice } from "./Advice";
import { actionsOn } from "./actions";
import { Board } from "./Board";
import { CommandList } from "./CommandList";
import { ConnectDialog } from "./ConnectDialog";
import { CountsNote } from "./CountsNote";
import { useCheck, withoutLayout } from "./checking";
import { type Command, nodeCommands, viewCommands } from "./commands";
import { useCounts } from "./counting";
import { DOCKS, Dock, type DockTab } from "./Dock";
import { FileReading } from "./FileReading";
import { Inspector } from "./Inspector";
import { useKeyboard } from "./keyboard";
import { useLatestRun } from "./latestRun";
import { type Opened, useDraft, useRemembered } from "./opening";
import { Placeholder } from "./Placeholder";
import { Stray } from "./Stray";
import { useSaving } from "./saving";
import { Toolbar } from "./Toolbar";
import { useWorkflowCommands, type WorkflowCommands } from "./workflowCommands";
import { Yaml } from "./Yaml";

const SIDES = ["Settings", "YAML"] as const;

export function Editor({ name, opened }: { name: string; opened: Opened }) {
  const { writable } = useSession();
  const { catalogue } = useCatalogue();
  const [draft, { doc, sound, selected }] = useDraft(opened, catalogue);
  const latest = useLatestRun(name);
  const [side, setSide] = useState<(typeof SIDES)[number]>(doc.broken ? "YAML" : "Settings");
  const [dock, setDock] = useRemembered<DockTab>(`dock ${opened.key}`, latest.isNamed ? "Results" : "Preview");
  const [width, sideBar] = useSplitter("side panel", "x", Math.max(330, innerWidth * 0.22));
  const [dialog, open] = useDialog();

  const checking = useCheck(doc, name);
  const { check, isCurrent } = checking;
  const shownRun = latest.text === withoutLayout(doc) ? latest.followed.run : undefined;
  const drawn = useDrawing(sound, catalogue, doc.broken ? undefined : check, shownRun);
  const node = selected.length === 1 ? drawn.nodes.get(selected[0] ?? "") : undefined;
  const counting = useCounts({
    doc: sound,
    name,
    drawing: drawn,
    node: isCurrent && dock !== "Results" ? node?.name : undefined,
    run: shownRun,
    showsRun: dock === "Results",
  });
  const tracing = useTracing(name, withoutLayout(sound), dock === "Lineage" ? node?.name : undefined);
  const drawing = useLit(useCounted(drawn, counting.counts), tracing);
  const view = useView(drawing, selected);
  const possible = actionsOn(draft, drawing, catalogue, view);
  const actions = writable && !doc.broken ? possible : undefined;

  function follow(id: string) {
    latest.follow(id);
    setDock("Results");
  }
  const saving = useSaving(name, draft, open, follow);
  function run() {
    if (isCurrent && check?.obstacles.length) setDock("Problems");
    else if (needsValues(doc))
      open((close) => <RunDialog workflow={name} doc={doc} start={saving.start} close={close} />);
    else saving.start({});
  }

  const whole: WorkflowCommands = useWorkflowCommands({ name, draft, saving, run, open, reveal: view.reveal });
  const list = () => open((close) => <CommandList commands={commands} close={close} />);
  const openers = {
    form: () => setSide("Settings"),
    search: () => document.getElementById(SEARCH)?.focus(),
    connect: (source: string) =>
      open((close) => <ConnectDialog source={source} drawing={drawing} connect={possible.connect} close={close} />),
  };
  const { zoomIn, zoomOut } = useReactFlow();
  const commands: Command[] = [
    ...(actions ? nodeCommands(draft, drawing, actions, openers) : []),
    ...Object.values(whole).filter((command) => !command.disabled),
    ...(writable ? [{ label: "Count all rows", act: counting.countAll }] : []),
    ...SIDES.map((tab) => ({ label: `Show the tab ${tab}`, act: () => setSide(tab) })),
    ...DOCKS.map((tab) => ({ label: `Show the tab ${tab}`, act: () => setDock(tab) })),
    ...viewCommands(draft, drawing, possible.show, { zoomIn, zoomOut, fit: view.fit }),
  ];
  useKeyboard(draft, [...commands, { label: "Commands", keys: ["Ctrl+K"], scope: "anywhere", act: list }], actions);

  const current = useRef(actions);
  current.current = actions;
  const add = useCallback((type: string, settings?: object) => {
    current.current?.add(type, undefined, undefined, settings);
    setSide("Settings");
  }, []);

  return (
    <div className="editor">
      <Toolbar name={name} draft={draft} saving={saving} commands={whole} list={list} />
      {opened.stray && <Stray name={name} storageKey={opened.key} stray={opened.stray} />}
      <div className="body">
        {writable && <Palette add={add} />}
        <div className="middle">
          <section className="board" aria-label="Canvas" tabIndex={-1}>
            <Board
              drawing={drawing}
              selected={selected}
              select={draft.select}
              actions={actions}
              isBroken={doc.broken}
              showLeftOut={() => setDock("Left out")}
            >
              {writable && (
                <CountsNote drawing={drawing} counting={counting} hasRun={shownRun?.state === "succeeded"} />
              )}
            </Board>
          </section>
          <Dock
            name={name}
            doc={doc}
            drawing={drawing}
            node={node?.name}
            checking={checking}
            counting={counting}
            tracing={tracing}
            latest={{ ...latest, follow }}
            store={saving.store}
            actions={actions}
            tab={dock}
            choose={setDock}
            show={(problem) => (problem.node && !doc.broken ? possible.show(problem.node) : setSide("YAML"))}
          />
        </div>
        {sideBar}
        <aside className="side" aria-label="Details" style={{ width: side === "YAML" ? Math.max(width, 440) : width }}>
          <Tabs names={SIDES} chosen={side} choose={setSide} />
          {side === "YAML" ? (
            <Yaml
              doc={doc}
              change={(text) => draft.type(text, "typing")}
              readOnly={!writable}
              problems={check?.problems}
              node={node?.name}
            />
          ) : (
            <>
              <Inspector doc={sound} {...{ name, draft, drawing, check, isCurrent, node, actions }} />
              {node?.type === "read" && actions && <FileReading key={node.name} node={node} draft={draft} />}
              {node?.type === "placeholder" && actions && <Placeholder name={node.name} edit={draft.edit} />}
              {node && actions && <Advice node={node} advice={check?.advice ?? []} edit={draft.edit} />}
              {node && actions && check && <Witnesses name={name} text={doc.text} node={node.name} check={check} />}
            </>
          )}
        </aside>
      </div>
      {dialog}
    </div>
  );
}
