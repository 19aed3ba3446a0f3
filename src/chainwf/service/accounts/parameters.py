"""A workspace's own defaults for parameters. They come before a workflow's, and after those that a run is given."""

import sqlalchemy as sa

from chainwf.core.errors import excerpt
from chainwf.service.accounts.access import WorkspaceAccess
from chainwf.service.metadata.store import Reading, Store
from chainwf.service.metadata.tables import parameters
from chainwf.service.refusals import NotFound, Refusal

MAX_PARAMETERS = 1_000


def of(reading: Reading, workspace: str) -> dict[str, str]:
    rows = reading.rows(sa.select(parameters).filter_by(workspace=workspace).order_by(parameters.c.name))
    return {row["name"]: row["value"] for row in rows}


def stored(store: Store, workspace: str) -> dict[str, str]:
    with store.reading() as reading:
        return of(reading, workspace)


def define(access: WorkspaceAccess, name: str, value: str) -> None:
    access.require_writable()
    if not (name.isascii() and name.isidentifier()) or len(name) > 200 or name == "scheduled_time":
        raise Refusal(f"{excerpt(name)} cannot name a parameter", "use letters, digits and '_'")
    with access.store.writing() as writing:
        if len({name, *of(writing, access.workspace)}) > MAX_PARAMETERS:
            raise Refusal(f"the workspace has the most parameters that it may: {MAX_PARAMETERS:,}")
        writing.put(parameters, {"workspace": access.workspace, "name": name}, value=value)
        access.note(writing, "set parameter", name)


def remove(access: WorkspaceAccess, name: str) -> None:
    access.require_writable()
    with access.store.writing() as writing:
        if not writing.delete(parameters, workspace=access.workspace, name=name):
            raise NotFound(f"no parameter {excerpt(name)}")
        access.note(writing, "remove parameter", name)
