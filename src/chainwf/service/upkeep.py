"""Remove what is too old."""

import shutil
import time

import sqlalchemy as sa

from chainwf.core.folders import remove_abandoned
from chainwf.service import query_history
from chainwf.service.accounts.access import WorkspaceAccess, home_of
from chainwf.service.dashboards.freshness import NEWEST_FIRST
from chainwf.service.metadata.store import Store
from chainwf.service.metadata.tables import runs, stamp, tokens, workspaces

_BATCH = 500
_WORK_UNDER_WAY = ("spill", "transfers", "runs", "spools", "spark")
_rank = sa.func.row_number().over(partition_by=(runs.c.workspace, runs.c.workflow), order_by=NEWEST_FIRST)
_successes = sa.select(runs.c.id, _rank.label("rank")).filter_by(state="succeeded", has_results=True).subquery()
_IS_LAST_SUCCESS = runs.c.id.in_(sa.select(_successes.c.id).where(_successes.c.rank == 1))


def share(store: Store) -> None:
    """Exchange what has changed in any workspace with the workers on other machines."""
    assert store.shared
    for workspace in store.rows(sa.select(workspaces.c.name)):
        store.shared.sync(home_of(store, workspace["name"]))


def forget(store: Store, keep_runs: float, keep_results: float) -> None:
    """A workflow's last successful run stays, with its results, for its dashboard."""
    now = time.time()
    query_history.forget_results(store.home)
    _forget_results(store, runs.c.ended < stamp(max(0, now - min(keep_results, keep_runs))))
    older = sa.select(runs.c.id).where(runs.c.has_results == sa.false(), runs.c.ended < stamp(max(0, now - keep_runs)))
    while True:
        with store.writing() as writing:
            if writing.execute(runs.delete().where(runs.c.id.in_(older.limit(_BATCH)))) < _BATCH:
                writing.execute(tokens.delete().where(tokens.c.expires < stamp(), tokens.c.kind != "token"))
                return


def free_space(access: WorkspaceAccess) -> None:
    """Caches stay while a run may be using them."""
    access.require_writable()
    is_own = runs.c.workspace == access.workspace
    _forget_results(access.store, is_own & runs.c.ended.is_not(None))
    remove_abandoned(access.home)
    if not access.store.rows(sa.select(runs.c.id).where(is_own, runs.c.state == "running").limit(1)):
        for folder in access.home.glob("cache/*"):
            if folder.name not in _WORK_UNDER_WAY:
                shutil.rmtree(folder, ignore_errors=True)
    with access.store.writing() as writing:
        access.note(writing, "free space", access.workspace)


def _forget_results(store: Store, which: sa.ColumnElement[bool]) -> None:
    query = sa.select(runs.c.id, runs.c.workspace).where(runs.c.has_results == sa.true(), which, ~_IS_LAST_SUCCESS)
    while found := store.rows(query.limit(_BATCH)):
        for run in found:
            shutil.rmtree(home_of(store, run["workspace"]) / "runs" / run["id"], ignore_errors=True)
            if store.shared:
                store.shared.forget_run(home_of(store, run["workspace"]), run["id"])
        with store.writing() as writing:
            writing.execute(runs.update().where(runs.c.id.in_([run["id"] for run in found])).values(has_results=False))
