import {
  CalendarClock,
  Copy,
  Download,
  FileOutput,
  FlaskConical,
  History,
  Keyboard,
  Pencil,
  Play,
  Redo2,
  SlidersHorizontal,
  Undo2,
} from "lucide-react";
import { Link } from "wouter";
import { list as listOf } from "../document/parsing";
import { onFirstClick } from "../runs/once";
import { PausedBadge } from "../schedules/PausedBadge";
import { useSession } from "../shell/session";
import { Button } from "../ui/controls";
import type { Command } from "./commands";
import type { Draft } from "./draft";
import type { Saving } from "./saving";
import type { WorkflowCommands } from "./workflowCommands";

interface Props {
  name: string;
  draft: Draft;
  saving: Saving;
  commands: WorkflowCommands;
  /** Opens the list of all commands. */
  list: () => void;
}

const does = ({ act, disabled }: Command) => ({ onClick: act, disabled });
const labelled = (command: Command) => ({ ...does(command), label: command.label });

export function Toolbar({ name, draft, saving: { isBusy, newer, catchUp }, commands, list }: Props) {
  const { writable } = useSession();
  const { doc, base, past, future } = draft.state;
  const isChanged = doc.text !== base.text;
  return (
    <header className="toolbar">
      <Link href="/workflows" className="muted">
        Workflows
      </Link>
      <span className="muted">/</span>
      <h1>{name}</h1>
      {writable && <Button icon={Pencil} {...labelled(commands.rename)} />}
      <span className={`badge ${isChanged ? "amber" : "grey"}`}>
        {!writable ? "View only" : isChanged ? "Unsaved changes" : `Version ${base.version}`}
      </span>
      {newer && (
        <button type="button" className="badge blue" onClick={catchUp}>
          {newer.version ? "A newer version is saved" : "Deleted or renamed"}
        </button>
      )}
      {listOf(doc.root.get("triggers")).length > 0 && <PausedBadge workflow={name} version={base.version} />}
      <span className="spacer" />
      <Button icon={Undo2} {...labelled(commands.undo)} disabled={!past.length} />
      <Button icon={Redo2} {...labelled(commands.redo)} disabled={!future.length} />
      <Button icon={History} {...labelled(commands.versions)} />
      {writable && <Button icon={Copy} {...labelled(commands.duplicate)} />}
      {writable && <Button icon={FileOutput} {...labelled(commands.export)} />}
      {writable && <Button icon={FlaskConical} {...labelled(commands.dryRun)} />}
      <Button icon={Download} {...labelled(commands.download)} />
      <Button icon={Keyboard} label="Keyboard shortcuts" title="Commands and keys (Ctrl+K)" onClick={list} />
      {writable && (
        <>
          <Button icon={CalendarClock} {...does(commands.schedule)}>
            {listOf(doc.root.get("triggers")).length ? "Scheduled" : "Schedule"}
          </Button>
          <Button disabled={!isChanged || isBusy} onClick={commands.save.act}>
            Save
          </Button>
          <span className="joined">
            <Button icon={Play} look="primary" {...does(commands.run)} onClick={onFirstClick(commands.run.act)}>
              Run
            </Button>
            <Button icon={SlidersHorizontal} look="primary" {...labelled(commands.options)} />
          </span>
        </>
      )}
    </header>
  );
}
