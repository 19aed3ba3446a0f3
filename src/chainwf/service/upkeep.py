"""Send the notices of failed runs, and remove what is too old."""

import shutil
import time

import sqlalchemy as sa

from chainwf.connectors import webhook
from chainwf.errors import NodeError, Problem
from chainwf.metadata.store import Row, Store
from chainwf.metadata.tables import notices, runs, stamp, tokens
from chainwf.service import connections, history
from chainwf.service.access import home_of

MOST_TRIES = 6
_BATCH = 500
_DUE = sa.select(notices).where(notices.c.due <= sa.bindparam("now")).order_by(notices.c.due).limit(20)
_later = runs.alias("later")
_IS_LAST_SUCCESS = (runs.c.state == "succeeded") & ~sa.exists().where(
    _later.c.state == "succeeded",
    _later.c.workspace == runs.c.workspace,
    _later.c.workflow == runs.c.workflow,
    _later.c.id > runs.c.id,
    _later.c.has_results,
    (_later.c.origin != "backfill") | (runs.c.origin == "backfill"),
)


def send_notices(store: Store) -> None:
    for notice in store.quick(_DUE, now=time.time()):
        with store.writing() as writing:
            again = time.time() + 20 * 3 ** notice["tries"]
            is_ours = writing.update(notices, notice, tries=notice["tries"] + 1, due=again)
            run = writing.find(runs, id=notice["run"])
        if is_ours and run:
            _send(store, notice, run)


def _send(store: Store, notice: Row, run: Row) -> None:
    name, fault = notice["connection"], None
    try:
        if not (url := connections.url_of(store, run["workspace"], name)):
            raise NodeError(f"no connection '{name}'")
        webhook.post_failure(name, url, run["workflow"], run["id"], [Problem(**p) for p in run["problems"]])
    except NodeError as error:
        fault = error.message
    with store.writing() as writing:
        if fault:
            history.log(writing, run["id"], "warning", f"the notice of the failure was not sent: {fault}")
        if not fault or notice["tries"] + 1 == MOST_TRIES:
            writing.delete(notices, run=run["id"])


def forget(store: Store, keep_runs: float, keep_results: float) -> None:
    """A workflow's last successful run stays, with its results, for its dashboard."""
    now = time.time()
    old = runs.c.ended < stamp(max(0, now - min(keep_results, keep_runs)))
    query = sa.select(runs.c.id, runs.c.workspace).where(runs.c.has_results == sa.true(), old, ~_IS_LAST_SUCCESS)
    while found := store.rows(query.limit(_BATCH)):
        for run in found:
            shutil.rmtree(home_of(store, run["workspace"]) / "runs" / run["id"], ignore_errors=True)
        with store.writing() as writing:
            writing.execute(runs.update().where(runs.c.id.in_([run["id"] for run in found])).values(has_results=False))
    older = sa.select(runs.c.id).where(runs.c.has_results == sa.false(), runs.c.ended < stamp(max(0, now - keep_runs)))
    while True:
        with store.writing() as writing:
            if writing.execute(runs.delete().where(runs.c.id.in_(older.limit(_BATCH)))) < _BATCH:
                writing.execute(tokens.delete().where(tokens.c.expires < stamp(), tokens.c.kind != "token"))
                return
