"""`chainwf check`"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from chainwf.cli.options import EngineName, File, Params, Remote, Staging, WorkspaceName, params_of
from chainwf.cli.terminal import report, say, visible
from chainwf.core.errors import counted, listing


def check(
    file: File,
    param: Params = None,
    engine: EngineName = None,
    remote: Remote = None,
    staging: Staging = None,
    stream: Annotated[bool, typer.Option("--stream", hidden=True)] = False,
    workspace: WorkspaceName = "default",
    checkpoint: Annotated[
        Path | None, typer.Option(metavar="DIR", file_okay=False, help="A stream's, to say what would start anew.")
    ] = None,
) -> None:
    """Report every problem of a workflow, without running it. One that follows a source is checked as a stream."""
    from chainwf.core.workflow.document import load
    from chainwf.runtime.check import checked
    from chainwf.runtime.config import RunConfig
    from chainwf.service import local

    config = RunConfig(
        load(file), params_of(param), engine=engine, remote=remote, staging=staging, host=local.host(workspace)
    )
    plan = checked(config)
    if any(op.node.component and op.node.component.follows() for op in plan.ops.values()):
        from chainwf.cli.stream import foreseen_edits

        plan.problems += foreseen_edits(config, plan, checkpoint)
    if config.capabilities.is_distributed and not plan.errors:
        from chainwf.runtime.cluster_check import cluster_problems

        found = cluster_problems(config, plan)
        plan.problems += found if remote else [replace(problem, severity="warning") for problem in found]
    report(plan.problems)
    warnings = len(plan.problems) - len(plan.errors)
    also = f", {counted(warnings, 'warning')}" if warnings else ""
    if plan.errors:
        say(counted(len(plan.errors), "error") + also)
        raise typer.Exit(2)
    nodes = {op.node.name for op in plan.ops.values()}
    print(visible(f"{file}: ok, {counted(len(nodes), 'node')}{also}"))
    if later := dict.fromkeys(op.node.name for op in plan.ops.values() if op.gives_rows and op.schema is None):
        print(visible(f"the columns of {listing(later)} are known, and checked, only during a run"))
