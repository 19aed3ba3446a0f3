"""`chainwf check`"""

from typing import Annotated

import typer

from chainwf.cli.options import EngineName, File, Params, WorkspaceName, params_of
from chainwf.cli.printing import report, say, visible
from chainwf.errors import counted, listing


def check(
    file: File,
    param: Params = None,
    engine: EngineName = None,
    stream: Annotated[bool, typer.Option("--stream", hidden=True)] = False,
    workspace: WorkspaceName = "default",
) -> None:
    """Report every problem of a workflow, without running it. One that follows a source is checked as a stream."""
    from chainwf.runtime import preview
    from chainwf.runtime.request import Request
    from chainwf.service import local
    from chainwf.workflow.document import load

    plan = preview.checked(Request(load(file), params_of(param), engine=engine, host=local.host(workspace)))
    report(plan.problems)
    warnings = len(plan.problems) - len(plan.errors)
    also = f", {counted(warnings, 'warning')}" if warnings else ""
    if plan.errors:
        say(counted(len(plan.errors), "error") + also)
        raise typer.Exit(2)
    nodes = {op.site.name for op in plan.ops.values()}
    print(visible(f"{file}: ok, {counted(len(nodes), 'node')}{also}"))
    if later := dict.fromkeys(op.site.name for op in plan.ops.values() if op.gives_rows and op.schema is None):
        print(visible(f"the columns of {listing(later)} are known, and checked, only during a run"))
