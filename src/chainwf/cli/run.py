"""`chainwf run`"""

import sys
from contextlib import closing, redirect_stdout
from typing import Annotated, Literal

import typer

from chainwf.cli.options import EngineName, File, NoChain, Params, params_of
from chainwf.cli.printing import say
from chainwf.errors import NodeError, Problem, RunError, invalid


def run(
    file: File,
    param: Params = None,
    show: Annotated[list[str] | None, typer.Option(metavar="NODE", help="Also print a node, or node.port.")] = None,
    format: Annotated[
        Literal["table", "csv", "json"], typer.Option(help="How --show prints; csv and json print every row.")
    ] = "table",
    engine: EngineName = None,
    remote: Annotated[str | None, typer.Option(metavar="sc://HOST:PORT", help="A Spark Connect server.")] = None,
    no_chain: NoChain = False,
    reuse: Annotated[bool, typer.Option("--reuse", help="Skip the stages in which nothing has changed.")] = False,
    memory: Annotated[str | None, typer.Option(metavar="SIZE", help="Spill to disk above this, such as 2GB.")] = None,
    jobs: Annotated[int | None, typer.Option(min=1, metavar="N", help="The most stages that run at once.")] = None,
) -> None:
    """Check a workflow, then run it."""
    from chainwf.cli import showing
    from chainwf.cli.progress import Display
    from chainwf.runtime.batch import Run
    from chainwf.runtime.request import Request
    from chainwf.workflow.document import load
    from chainwf.workflow.settings import byte_count

    if format != "table" and len(show or ()) != 1:
        raise invalid(f"--format {format} prints one result", "name it with --show NODE")
    try:
        limit = None if memory is None else byte_count(memory)
    except ValueError as error:
        raise invalid(f"--memory: {error}") from None
    request = Request(load(file), params_of(param), show or (), {}, not no_chain, reuse, limit, jobs, engine, remote)
    display = Display()
    with Run(request, display) as running:
        try:
            with redirect_stdout(sys.stderr), closing(display):  # A user's Python may print.
                running.execute()
        except RunError:
            display.summarise(failed=True)
            raise
        for ref in running.shown:
            if running.was_skipped(ref):
                say(f"'{ref}' was skipped, so it has no rows")
            if len(running.shown) > 1:
                print(f"{ref}:")
            try:
                with running.embedded.session() as session:
                    showing.show(session, running.result(ref), format, running.folder)
            except NodeError as error:
                raise RunError([Problem(message=f"cannot show '{ref}': {error.message}", hint=error.hint)]) from None
        sys.stdout.flush()
        display.summarise(failed=False)
