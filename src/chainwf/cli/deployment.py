"""`chainwf push` and `chainwf pull`"""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from chainwf.cli.terminal import report, visible
from chainwf.core.errors import Problem, counted

if TYPE_CHECKING:
    from chainwf.service.project_client import ProjectFolder

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A folder of workflows.", show_default=False)]
Server = Annotated[str, typer.Option("--server", envvar="CHAINWF_URL", metavar="URL", help="The server.")]
Workspace = Annotated[str | None, typer.Option("--workspace", metavar="NAME", help="By default, the token's own.")]


def push(
    folder: Folder,
    server: Server,
    workspace: Workspace = None,
    include: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="Further files, such as small tables. Repeatable.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only check, and say what would change.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Overwrite what was edited on the server.")] = False,
) -> None:
    """Put a folder's workflows, their tests and the files that they call on a server. The token is in CHAINWF_TOKEN."""
    pushed = _opened(folder, server, workspace).push(include or (), dry_run, force)
    report([Problem(**problem) for problem in cast(list[dict[str, Any]], pushed["problems"])])
    lines = [*(f"added    {path}" for path in pushed["added"]), *(f"changed  {path}" for path in pushed["changed"])]
    print(visible("\n".join([*lines, f"{counted(len(lines), 'file')} {'would be ' if dry_run else ''}pushed"])))


def pull(
    folder: Folder,
    server: Server,
    workspace: Workspace = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite what was edited here.")] = False,
) -> None:
    """Fetch a workspace's workflows, their tests and the files that they call. The token is in CHAINWF_TOKEN."""
    written = _opened(folder, server, workspace).pull(force)
    print(visible("\n".join([*written, f"{counted(len(written), 'file')} pulled"])))


def _opened(folder: Path, server: str, workspace: str | None) -> "ProjectFolder":
    from chainwf.service.project_client import ProjectFolder, RemoteWorkspace

    return ProjectFolder(folder, RemoteWorkspace(server, os.environ.get("CHAINWF_TOKEN", "").strip(), workspace))
