"""Workspaces that are nobody's own, and their deletion."""

import os
import shutil
import time
from collections import defaultdict
from pathlib import Path

import sqlalchemy as sa

from chainwf.connectors.logstore.buffer import names_in
from chainwf.service.account_records import Team, WorkspaceContents
from chainwf.service.accounts.access import Caller, enter, home_of, require_name
from chainwf.service.metadata import tables
from chainwf.service.metadata.store import Store
from chainwf.service.metadata.tables import runs, shares, triggers, users, workflows, workspaces
from chainwf.service.records import Share
from chainwf.service.refusals import Conflict
from chainwf.service.runs import cancellation

_COMMAND_LINE_WORKSPACE = "default"
_STOPPING_SECONDS = 30
_BATCH = 500


def listed(caller: Caller) -> list[Team]:
    caller.require_admin()
    count = sa.select(sa.func.count()).where(workflows.c.workspace == workspaces.c.name).scalar_subquery()
    query = sa.select(workspaces.c.name, count.label("workflows")).order_by(workspaces.c.name)
    members = defaultdict(list)
    with caller.store.reading() as reading:
        for share in reading.rows(sa.select(shares).order_by(shares.c.user)):
            members[share["workspace"]].append(Share(user=share["user"], role=share["role"]))
        found = reading.rows(query.where(~sa.exists().where(users.c.name == workspaces.c.name)))
    return [Team(name=row["name"], members=members[row["name"]], workflows=row["workflows"]) for row in found]


def contents(caller: Caller, name: str) -> WorkspaceContents:
    caller.require_admin()
    require_name(name)
    home = enter(caller, name).home
    with caller.store.reading() as reading:

        def count(table: sa.Table) -> int:
            return int(reading.value(sa.select(sa.func.count()).where(table.c.workspace == name)))

        return WorkspaceContents(
            workflows=count(workflows),
            runs=count(runs),
            files=sum(len(names) for _, _, names in os.walk(home / "files")),
            logs=len(names_in(home / "logs")),
            dashboards=count(tables.dashboards),
            connections=count(tables.connections),
        )


def delete(caller: Caller, name: str, purge: bool) -> None:
    """One that holds anything is deleted only with `purge`. Its entries in the audit trail stay."""
    held = {kind: count for kind, count in contents(caller, name).items() if count}
    if name == _COMMAND_LINE_WORKSPACE:
        raise Conflict(f"the workspace '{name}' is the command line's, and cannot be deleted")
    if caller.store.rows(sa.select(users.c.name).filter_by(name=name)):
        raise Conflict(f"the workspace '{name}' is a user's own", "delete the user")
    if held and not purge:
        said = ", ".join(f"{kind}: {count:,}" for kind, count in held.items())
        raise Conflict(f"the workspace '{name}' is not empty ({said})", "to delete all that too, add purge=true")
    _stop_work(caller, name)
    _delete_runs(caller.store, name)
    with caller.store.writing() as writing:
        for table in reversed(tables.metadata.sorted_tables):
            if "workspace" in table.c and table is not tables.audit:
                writing.delete(table, workspace=name)
        writing.delete(workspaces, name=name)
        caller.note(writing, "delete workspace", name)
        # Before the name is free, so that a new workspace never finds the old one's files.
        doomed = _set_aside(home_of(caller.store, name))
    shutil.rmtree(doomed, ignore_errors=True)
    if caller.store.shared:
        caller.store.shared.forget_workspace(home_of(caller.store, name))


def _stop_work(caller: Caller, name: str) -> None:
    """Returns once no run can write in the workspace any more."""
    with caller.store.writing() as writing:
        writing.update(triggers, {"workspace": name}, paused=True, due=None)
    cancellation.cancel(caller.store, runs.c.workspace == name, f"{caller.name} is deleting the workspace")
    deadline = time.monotonic() + _STOPPING_SECONDS
    running = sa.select(runs.c.id).filter_by(workspace=name, state="running")
    while caller.store.rows(running.where(runs.c.lease > time.time()).limit(1)):
        if time.monotonic() > deadline:
            raise Conflict(f"a run in '{name}' has not stopped yet, so the workspace stays", "try again")
        time.sleep(0.1)


def _delete_runs(store: Store, workspace: str) -> None:
    """In batches, so that other writers need not wait long."""
    some = sa.select(runs.c.id).filter_by(workspace=workspace).limit(_BATCH)
    while True:
        with store.writing() as writing:
            if writing.execute(runs.delete().where(runs.c.id.in_(some))) < _BATCH:
                return


def _set_aside(home: Path) -> Path:
    doomed = home.with_name(f".deleted-{os.urandom(8).hex()}")
    if home.exists():
        home.rename(doomed)
    return doomed
