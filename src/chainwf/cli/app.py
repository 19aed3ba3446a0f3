"""The commands. Only the one that is called is imported, and its module imports little, so that `--help` is quick."""

import sys
from collections.abc import Iterable, Sequence
from importlib import import_module
from keyword import iskeyword
from typing import Annotated

import typer

from chainwf.cli.terminal import report
from chainwf.core.errors import ChainwfError, RunError
from chainwf.version import VERSION

_COMMANDS = {
    "run": "run",
    "check": "check",
    "verify": "verify",
    "explain": "explain",
    "test": "test",
    "diff": "diff",
    "lineage": "lineage",
    "push": "deployment",
    "pull": "deployment",
    "export": "exchange",
    "inspect": "inspect",
    "sql": "sql",
    "new": "templates",
    "templates": "templates",
    "demo": "templates",
    "schema": "schema",
    "spark-size": "spark_size",
    "backfill": "schedules",
    "serve": "serve",
    "worker": "serve",
    "backup": "backups",
    "restore": "backups",
    "rotate-key": "backups",
    "doctor": "doctor",
    "import": "exchange",
    "runs": "runs",
    "logs": "logs",
    "schedule": "schedules",
    "user": "administration",
    "token": "administration",
    "connection": "administration",
}
"""The module of each command, or group of commands."""


def application(names: Iterable[str] = _COMMANDS) -> typer.Typer:
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(context_settings={"help_option_names": ["-h", "--help"]})(_options)
    for name in names:
        function = name.replace("-", "_") + "_" * iskeyword(name)
        found = getattr(import_module(f"chainwf.cli.{_COMMANDS[name]}"), function)
        app.add_typer(found) if isinstance(found, typer.Typer) else app.command(name)(found)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"chainwf {VERSION}")
        raise typer.Exit


def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Check and run data analysis workflows. To see one work, try: chainwf demo"""


def dispatch(arguments: Sequence[str]) -> int:
    """Run a command, and give its exit status."""
    try:
        app = application(arguments[:1]) if arguments and arguments[0] in _COMMANDS else application()
        app(list(arguments), prog_name="chainwf")
    except SystemExit as leaving:
        return int(leaving.code or 0)
    except ChainwfError as error:
        sys.stdout.flush()
        report(error.problems)
        return 1 if isinstance(error, RunError) else 2
    return 0
