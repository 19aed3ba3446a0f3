"""Send the notices that outlive their runs: of failures, and of matches that a throttle held back."""

import logging
import time
from pathlib import Path

import sqlalchemy as sa

from chainwf.connectors.notices import throttles
from chainwf.connectors.notices.channels import Channel
from chainwf.connectors.notices.sink import post_held
from chainwf.core.errors import NodeError, Problem
from chainwf.core.plan.backoff import Busy
from chainwf.service.accounts import connections
from chainwf.service.metadata.store import Row, Store
from chainwf.service.metadata.tables import notices, runs, stamp, versions
from chainwf.service.runs import history

MAX_TRIES = 6
MAX_POSTPONED_SECONDS = 86_400

_GRACE_SECONDS = 3
"""A stream that is running gets this long to post its own held matches."""
_RETRY_SECONDS = 60
_DUE = sa.select(notices).where(notices.c.due <= sa.bindparam("now")).order_by(notices.c.due, notices.c.run).limit(20)

_log = logging.getLogger(__name__)


def send_failures(store: Store) -> None:
    for notice in store.quick(_DUE, now=time.time()):
        with store.writing() as writing:
            again = time.time() + 20 * 3 ** notice["tries"]
            is_ours = writing.update(notices, notice, tries=notice["tries"] + 1, due=again)
            run = writing.find(runs, id=notice["run"])
        if is_ours and run:
            _send_failure(store, notice, run)


def send_held(store: Store) -> None:
    """For batch runs and stopped streams, which are not there when their throttle ends."""
    for home in (store.home / "workspaces").glob("*"):
        for folder in throttles.folders_in(home):
            try:
                if _is_overdue(throttles.read(folder)):
                    _send_held(store, home.name, folder)
            except NodeError as error:
                _log.warning("a notice of the workspace '%s' waits: %s", home.name, error.message)


def _send_failure(store: Store, notice: Row, run: Row) -> None:
    name, problems = notice["connection"], [Problem(**problem) for problem in run["problems"]]
    key = {"workspace": run["workspace"], "name": run["workflow"], "version": run["version"]}
    saved = store.rows(sa.select(versions.c.outline).filter_by(**key))
    mail = saved[0]["outline"].get("failure_mail", {}) if saved else {}
    try:
        channel = Channel(name, connections.required_url(store, run["workspace"], name), mail.get("to", ()))
        channel.send_failure(run["workflow"], run["id"], problems, mail.get("subject", ""))
    except NodeError as error:
        if isinstance(error, Busy) and error.seconds and run["ended"] > stamp(time.time() - MAX_POSTPONED_SECONDS):
            _postpone(store, notice, run["workspace"], time.time() + error.seconds)
            return
        with store.writing() as writing:
            history.log(writing, run["id"], "warning", f"the notice of the failure was not sent: {error.message}")
        if notice["tries"] + 1 < MAX_TRIES:
            return
    with store.writing() as writing:
        writing.delete(notices, run=run["id"])


def _postpone(store: Store, notice: Row, workspace: str, until: float) -> None:
    """The webhook's other notices wait too. It costs no try, or a burst of failures would use them up."""
    ours = sa.exists().where(runs.c.id == notices.c.run, runs.c.workspace == workspace)
    others = notices.update().where(notices.c.connection == notice["connection"], notices.c.due < until, ours)
    with store.writing() as writing:
        writing.update(notices, {"run": notice["run"]}, tries=notice["tries"], due=until)
        writing.execute(others.values(due=until))


def _is_overdue(throttle: throttles.Throttle) -> bool:
    due = throttle.next_due()
    return due is not None and due + _GRACE_SECONDS < time.time()


def _send_held(store: Store, workspace: str, folder: Path) -> None:
    with throttles.opened(folder) as throttle:
        if not (throttle.sender and _is_overdue(throttle)):
            return
        try:
            post_held(throttle, connections.required_url(store, workspace, throttle.sender.connection))
        except NodeError as error:
            asked = error.seconds if isinstance(error, Busy) else None
            throttle.paused_until = time.time() + (asked or _RETRY_SECONDS)
            raise
