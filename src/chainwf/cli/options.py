"""The arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from chainwf.core.errors import excerpt, invalid

File = Annotated[Path, typer.Argument(metavar="FILE", help="The workflow file.", show_default=False)]
Params = Annotated[
    list[str] | None, typer.Option("-p", "--param", metavar="NAME=VALUE", help="A parameter's value. Repeatable.")
]
NoChain = Annotated[bool, typer.Option("--no-chain", help="Store every node's result before the next runs.")]
EngineName = Annotated[
    Literal["duckdb", "spark"] | None, typer.Option("--engine", help="By default, the workflow's, or duckdb.")
]
Remote = Annotated[str | None, typer.Option("--remote", metavar="sc://HOST:PORT", help="A Spark Connect server.")]
Staging = Annotated[
    str | None,
    typer.Option(
        "--staging", metavar="URL", help="A folder in S3 or HDFS, or its connection, that all machines share."
    ),
]
Memory = Annotated[
    str | None, typer.Option("--memory", metavar="SIZE", help="The most that the process takes, such as 2GB.")
]
Format = Annotated[
    Literal["table", "csv", "json"], typer.Option("--format", help="How rows are printed; csv and json print all.")
]
TableOrJson = Annotated[Literal["table", "json"], typer.Option("--format", help="How findings are printed.")]
WorkspaceName = Annotated[
    str, typer.Option("--workspace", metavar="NAME", help="The workspace whose history and connections it uses.")
]


def group(name: str, help: str) -> typer.Typer:
    return typer.Typer(name=name, help=help, no_args_is_help=True, rich_markup_mode=None)


def size_of(text: str, flag: str, least: int = 0) -> int:
    from chainwf.core.workflow.settings import byte_count

    try:
        size = byte_count(text)
    except ValueError as error:
        raise invalid(f"{flag}: {error}") from None
    if size < least:
        raise invalid(f"{flag} is at least {least // 10**6}MB")
    return size


def memory_of(text: str | None) -> int | None:
    return None if text is None else size_of(text, "--memory")


def duration_of(text: str, flag: str) -> float:
    from chainwf.core.workflow.settings import seconds

    try:
        return seconds(text)
    except ValueError as error:
        raise invalid(f"{flag}: {error}") from None


def params_of(given: list[str] | None, flag: str = "-p") -> dict[str, str]:
    params: dict[str, str] = {}
    for pair in given or ():
        name, equals, value = pair.partition("=")
        if not equals:
            raise invalid(f"{flag} takes NAME=VALUE, not {excerpt(pair)}")
        if name in params:
            raise invalid(f"{flag} gives '{name}' twice")
        params[name] = value
    return params
