"""`chainwf run`"""

import sys
from contextlib import closing, redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from chainwf.cli.options import (
    EngineName,
    File,
    Format,
    Memory,
    NoChain,
    Params,
    Remote,
    Staging,
    WorkspaceName,
    memory_of,
    params_of,
)
from chainwf.cli.terminal import say, visible
from chainwf.core.errors import NodeError, Problem, RunError, invalid

if TYPE_CHECKING:
    from chainwf.runtime.config import RunConfig
    from chainwf.runtime.events import Event, Listener


def run(
    file: File,
    param: Params = None,
    show: Annotated[list[str] | None, typer.Option(metavar="NODE", help="Also print a node, or node.port.")] = None,
    format: Format = "table",
    engine: EngineName = None,
    remote: Remote = None,
    staging: Staging = None,
    no_chain: NoChain = False,
    incremental: Annotated[
        bool | None,
        typer.Option(
            "--incremental/--no-incremental", "--reuse", help="Read only what has changed since the last run."
        ),
    ] = None,
    full_refresh: Annotated[
        bool, typer.Option("--full-refresh", help="Compute everything, and start the kept state anew.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Compute everything, and say what would be written and sent.")
    ] = False,
    memory: Memory = None,
    jobs: Annotated[int | None, typer.Option(min=1, metavar="N", help="The most stages that run at once.")] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="OUT.html", dir_okay=False, help="Write the charts as one file.")
    ] = None,
    audit: Annotated[
        bool, typer.Option("--audit", help="Count the rows that joins and routes lose or repeat.")
    ] = False,
    stream: Annotated[bool, typer.Option("--stream", help="Run it live: each read with 'follow' is a stream.")] = False,
    checkpoint: Annotated[
        Path | None, typer.Option(metavar="DIR", file_okay=False, help="Where a stream keeps its place.")
    ] = None,
    until_idle: Annotated[bool, typer.Option("--until-idle", help="End once caught up, leaving windows open.")] = False,
    final: Annotated[bool, typer.Option("--final", help="End once caught up, and close all windows.")] = False,
    reset: Annotated[bool, typer.Option("--reset", help="Discard the checkpoint, and start the stream anew.")] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Go on from the checkpoint, although rows may be missed or repeated.")
    ] = False,
    workspace: WorkspaceName = "default",
) -> None:
    """Check a workflow, then run it."""
    from chainwf.core.workflow.document import load
    from chainwf.runtime.config import RunConfig
    from chainwf.service import local

    if format != "table" and len(show or ()) != 1:
        raise invalid(f"--format {format} prints one result", "name it with --show NODE")
    if not stream and (checkpoint or until_idle or final or reset or force):
        raise invalid("--checkpoint, --until-idle, --final, --reset and --force need --stream")
    limit, host = memory_of(memory), local.host(workspace)
    config = RunConfig(
        load(file),
        params_of(param),
        show=show or (),
        chain=not no_chain,
        incremental=incremental,
        full_refresh=full_refresh,
        memory=limit,
        jobs=jobs,
        engine=engine,
        remote=remote,
        staging=staging,
        host=host,
        charts=bool(report),
        dry_run=dry_run,
    )
    if dry_run and (stream or report):
        raise invalid("--dry-run writes nothing, so it takes neither --stream nor --report")
    if audit:
        from chainwf.analysis.verifier.audit import audited

        if stream:
            raise invalid("--audit is for batch runs")
        config = replace(config, part=audited)
    if dry_run:
        carry_out(config, format)
        return
    with local.journalled(config, workspace) as journal:
        if not stream:
            carry_out(config, format, journal, report=report)
            return
        from chainwf.cli.stream import follow, store_of
        from chainwf.runtime.streaming.stream import StreamOptions

        how = StreamOptions(store_of(config, checkpoint), until_idle, final, reset, force=force)
        follow(config, how, format, journal, report)


def carry_out(
    config: "RunConfig",
    format: Literal["table", "csv", "json"],
    *listeners: "Listener",
    report: Path | None = None,
    brief: bool = False,
) -> None:
    """Run with a display of progress, then print the results. A `brief` summary has only the stages' notes."""
    from chainwf.cli import output
    from chainwf.cli.progress import Display
    from chainwf.core.workflow.document import contents
    from chainwf.core.workflow.graph import Ref
    from chainwf.runtime.batch.run import BatchRun
    from chainwf.runtime.deliveries import deliveries_in
    from chainwf.service import local

    display = Display()

    def tell(event: "Event") -> None:
        display(event)
        for listener in listeners:
            listener(event)

    with BatchRun(config, tell) as running:
        try:
            with redirect_stdout(sys.stderr), closing(display):  # A user's Python may print.
                local.execute(running)
        except RunError:
            display.tell_notes() if brief else display.summarise(failed=True)
            raise
        if report:
            from chainwf.cli.report import write_report

            rows = {d.node: running.result(Ref(d.node)) for d in running.drawings if running.has_rows(Ref(d.node))}
            write_report(running.drawings, rows, running.embedded, contents(config.workflow), report)
        shown = list(dict.fromkeys(map(Ref.parse, config.show or ())))
        for ref in shown:
            if running.was_skipped(ref):
                say(f"'{ref}' was skipped, so it has no rows")
            if len(shown) > 1:
                print(f"{ref}:")
            try:
                with running.embedded.session() as session:
                    output.show(session, running.result(ref), format, running.folder)
            except NodeError as error:
                raise RunError([Problem(message=f"cannot show '{ref}': {error.message}", hint=error.hint)]) from None
        sys.stdout.flush()
        display.tell_notes() if brief else display.summarise(failed=False)
        if config.dry_run:
            lines = [f"{one.node}: would {one.what}" for one in deliveries_in(running.plan, display.ended)]
            text = visible("\n".join([*lines, "dry run: nothing was written or sent"]))
            print(text, file=sys.stderr if shown else sys.stdout)
