/** What can be done to the workflow as a whole. The toolbar has a button for each. */
import { DryRun } from "../changes/DryRun";
import { mapping } from "../document/parsing";
import { RunDialog } from "../runs/RunDialog";
import { ScheduleDialog } from "../schedules/ScheduleDialog";
import { useSession } from "../shell/session";
import type { useDialog } from "../ui/Dialog";
import { downloadYaml } from "../workflows/downloads";
import { ExportDialog } from "../workflows/ExportDialog";
import { DuplicateDialog, RenameDialog } from "../workflows/NameDialogs";
import type { Command } from "./commands";
import type { Draft } from "./draft";
import type { Saving } from "./saving";
import { Versions } from "./Versions";

interface Given {
  name: string;
  draft: Draft;
  saving: Saving;
  run: () => void;
  open: ReturnType<typeof useDialog>[1];
  reveal: (names: string[]) => void;
}

export function useWorkflowCommands({ name, draft, saving, run, open, reveal }: Given) {
  const { writable } = useSession();
  const { doc } = draft.state;
  const { save, start, isBusy } = saving;
  const cannotRun = !writable || isBusy || doc.broken || !mapping(doc.root.get("nodes")).size;
  const revealing = (step: () => void) => () => {
    step();
    reveal(draft.state.selected);
  };
  const scope = "anywhere";
  return {
    save: { label: "Save", keys: ["Ctrl+S"], scope, act: () => void (writable && !isBusy && save()) },
    run: { label: "Run", keys: ["Ctrl+Enter"], scope, act: run, disabled: cannotRun },
    options: {
      label: "Run with options",
      keys: ["Ctrl+Shift+Enter"],
      scope,
      act: () => open((close) => <RunDialog workflow={name} doc={doc} start={start} close={close} />),
      disabled: cannotRun,
    },
    dryRun: {
      label: "Dry run",
      act: () => open((close) => <DryRun name={name} text={doc.text} close={close} />),
      disabled: cannotRun,
    },
    undo: { label: "Undo", keys: ["Ctrl+Z"], scope, act: revealing(draft.undo) },
    redo: { label: "Redo", keys: ["Ctrl+Shift+Z", "Ctrl+Y"], scope, act: revealing(draft.redo) },
    schedule: {
      label: "Schedule",
      act: () => open((close) => <ScheduleDialog name={name} doc={doc} edit={draft.edit} save={save} close={close} />),
      disabled: cannotRun,
    },
    versions: { label: "Versions", act: () => open((close) => <Versions name={name} draft={draft} close={close} />) },
    rename: {
      label: "Rename the workflow",
      act: () => open((close) => <RenameDialog name={name} before={saving.store} close={close} opens />),
      disabled: !writable,
    },
    duplicate: {
      label: "Duplicate the workflow",
      act: () => open((close) => <DuplicateDialog name={name} text={doc.text} close={close} />),
      disabled: !writable,
    },
    export: {
      label: "Export",
      act: () => open((close) => <ExportDialog name={name} text={doc.text} close={close} />),
      disabled: !writable,
    },
    download: { label: "Download the file", act: () => downloadYaml(name, doc.text) },
  } satisfies Record<string, Command>;
}

export type WorkflowCommands = Record<keyof ReturnType<typeof useWorkflowCommands>, Command>;
