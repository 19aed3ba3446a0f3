"""`chainwf sql`"""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from chainwf.cli.options import EngineName, Format, Memory, Params, Remote, Staging, WorkspaceName, memory_of, params_of
from chainwf.cli.run import carry_out
from chainwf.cli.terminal import say, visible
from chainwf.core.errors import invalid


def sql(
    query: Annotated[
        str, typer.Argument(metavar="QUERY", help="Statements, set apart by ';'. '-' reads them from the input.")
    ],
    table: Annotated[
        list[str] | None, typer.Option("-t", "--table", metavar="NAME=PATH", help="A file as a table. Repeatable.")
    ] = None,
    param: Params = None,
    format: Format = "table",
    dialect: Annotated[Literal["duckdb", "hive"], typer.Option(help="The dialect that it is written in.")] = "duckdb",
    save_workflow: Annotated[
        Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Also write the query as a new workflow file.")
    ] = None,
    engine: EngineName = None,
    remote: Remote = None,
    staging: Staging = None,
    memory: Memory = None,
    workspace: WorkspaceName = "default",
) -> None:
    """Run SQL over files, with the learning and graph components as table functions."""
    from chainwf.core.workflow.document import Workflow
    from chainwf.core.workflow.tree import Scalar
    from chainwf.runtime.config import RunConfig
    from chainwf.runtime.scripts.compiler import Compiled
    from chainwf.runtime.scripts.runner import prepared
    from chainwf.service import local

    text, catalogue = sys.stdin.read() if query == "-" else query, local.catalogue(workspace)
    params = {name: Scalar(value).value if value else "" for name, value in params_of(param).items()}
    script = Compiled(text, dialect, params_of(table, "-t"), params, catalogue, Path.cwd())
    limit, host = memory_of(memory), local.host(workspace)
    options = RunConfig(Workflow(""), memory=limit, engine=engine, remote=remote, staging=staging, host=host)
    with prepared(script, options, catalogue) as steps:
        if save_workflow:
            _save(script.saved(save_workflow.absolute().parent), save_workflow)
        if steps.plan and format == "table":
            print(visible(steps.plan))
            return
        for config in steps.requests:
            carry_out(config, format, brief=True)
    for remark in script.remarks:
        say(remark)


def _save(text: str, file: Path) -> None:
    try:
        with file.open("x", encoding="utf-8") as stream:
            stream.write(text)
    except OSError as error:
        raise invalid(f"cannot write {file}: {error.strerror}") from None
