"""The queue of runs. A worker holds a run by a lease; each claim raises the fence, which voids earlier claims."""

import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from datetime import datetime

import sqlalchemy as sa

from chainwf.core.errors import Problem
from chainwf.runtime.journal import new_run_id
from chainwf.service.accounts import authors
from chainwf.service.metadata.store import Reading, Row, Store, Writing
from chainwf.service.metadata.tables import notices, runs, stamp, triggers, users, versions
from chainwf.service.refusals import Conflict, TooMany
from chainwf.service.runs import history
from chainwf.service.versions import found

ENDED = ("succeeded", "failed", "cancelled")
OPEN = ("queued", "running", "paused", "interrupted")
COMMAND = "command"
"""The origin of a run that `chainwf run` carried out itself."""
MAX_INTERRUPTIONS = 100
MAX_CRASHES = 5

_OURS = runs.c.origin != COMMAND
_RUNNING = (runs.c.state == "running") & _OURS
_EXPIRED = sa.select(runs).where(_RUNNING, runs.c.lease < sa.bindparam("now"))
_other = runs.alias("other")
_HELD_BACK = runs.c.exclusive & sa.exists().where(
    _other.c.state.in_(OPEN),
    _other.c.workspace == runs.c.workspace,
    _other.c.workflow == runs.c.workflow,
    _other.c.origin != COMMAND,
    ~_other.c.stream,
    (_other.c.id < runs.c.id) | (_other.c.state == "running"),
)
_AT_THEIR_LIMIT = (
    sa.select(runs.c.user)
    .join(users, users.c.name == runs.c.user)
    .where(_RUNNING)
    .group_by(runs.c.user, users.c.most_running)
    .having(sa.func.count() >= users.c.most_running)
    .correlate(None)
)
_NEXT = (
    sa.select(runs)
    .where(runs.c.state.in_(("queued", "interrupted")), _OURS, runs.c.user.not_in(_AT_THEIR_LIMIT), ~_HELD_BACK)
    .order_by(runs.c.priority.desc(), runs.c.id)
)
_NEXT_STREAM = _NEXT.where(runs.c.stream)
_CAN_BE_AWAY = ~runs.c.stream & runs.c.options["needs_home"].as_string().is_(None)

_log = logging.getLogger(__name__)


class Lost(Exception):
    """The run is no longer this worker's."""


def add(writing: Writing, version: Row, user: str, origin: str, limited: bool = True, **facts: object) -> str:
    """Queue a version of a workflow, and give the run's id."""
    if limited:
        _require_room(writing, user)
    id, now = new_run_id(), stamp()
    facts = {"scheduled_time": now, "workspace": version["workspace"], "workflow": version["name"], **facts}
    writing.insert(
        runs, id=id, version=version["version"], user=user, origin=origin, state="queued", created=now, **facts
    )
    _log.info("run queued", extra={"facts": {"run_id": id}})
    return id


def allowance(reading: Reading, user: str) -> tuple[int | None, int]:
    """How many runs a user may have waiting, and how many they have."""
    most = reading.value(sa.select(users.c.most_queued).filter_by(name=user))
    return most, reading.value(sa.select(sa.func.count()).select_from(runs).filter_by(state="queued", user=user))


def _require_room(reading: Reading, user: str) -> None:
    most, waiting = allowance(reading, user)
    if most is not None and waiting >= most:
        raise TooMany(f"{user} may have {most:,} runs waiting, and has {waiting:,}", "an admin can raise the limit")


def fire(
    writing: Writing, trigger: Row, origin: str, when: float, params: Mapping[str, str], limited: bool = True
) -> None:
    """Queue a run for a trigger, as whoever saved the workflow last."""
    settings, owner = trigger["settings"], {"workspace": trigger["workspace"], "workflow": trigger["workflow"]}
    version = found(writing, trigger["workspace"], trigger["workflow"])
    authors.require_active(writing, version["author"])
    open_runs = sa.select(runs.c.id).filter_by(**owner).where(runs.c.state.in_(OPEN), _OURS, ~runs.c.stream)
    if settings["overlap"] == "skip" and (other := writing.value(open_runs)):
        history.log(writing, other, "warning", f"the run for {stamp(when)} was skipped, since this one had not ended")
        return
    facts = {"params": settings["params"] | params, "exclusive": settings["overlap"] == "queue"}
    add(
        writing, version, version["author"], origin, limited, scheduled_time=stamp(when), trigger=trigger["id"], **facts
    )


def claim(store: Store, lease: float, only_streams: bool = False) -> Row | None:
    """The next run that may start, with its text."""
    query = _NEXT_STREAM if only_streams else _NEXT
    if store.shared and not store.shared.is_home:
        query = query.where(_CAN_BE_AWAY)
    with store.reading() as reading:
        if not reading.row(query):
            return None
    with store.writing() as writing:
        if not (run := writing.row(query)):
            return None
        taken = {"fence": run["fence"] + 1, "lease": time.time() + lease, "started": run["started"] or stamp()}
        writing.update(runs, {"id": run["id"]}, state="running", **taken)
        history.log(writing, run["id"], "info", "run taken up again" if run["started"] else "run started")
        return run | taken | {"text": text_of(writing, run)}


def text_of(reading: Reading, run: Row) -> str:
    return str(run["text"] or found(reading, run["workspace"], run["workflow"], run["version"])["text"])


@contextmanager
def holding(store: Store, run: Row, lease: float) -> Iterator[tuple[Writing, Row]]:
    """A transaction in which the claim is still good, and is renewed. Gives the run as it is now."""
    with store.writing() as writing:
        key = {"id": run["id"], "fence": run["fence"], "state": "running"}
        if not (current := writing.find(runs, **key)):
            raise Lost
        writing.update(runs, key, lease=time.time() + lease)
        yield writing, current


def census(store: Store) -> dict[str, int]:
    rows = store.rows(sa.select(runs.c.state, sa.func.count().label("count")).group_by(runs.c.state))
    return dict.fromkeys((*OPEN, *ENDED), 0) | {row["state"]: row["count"] for row in rows}


def expire(store: Store) -> None:
    """Take runs back from workers that have gone quiet."""
    if store.quick(_EXPIRED, now=time.time()):
        with store.writing() as writing:
            for run in writing.rows(_EXPIRED, now=time.time()):
                interrupt(writing, run, "its worker stopped answering", MAX_INTERRUPTIONS)


def interrupt(writing: Writing, run: Row, cause: str, most: int) -> None:
    history.log(writing, run["id"], "warning", cause)
    writing.update(runs, {"id": run["id"]}, interruptions=run["interruptions"] + 1)
    if run["wanted"] or run["interruptions"] < most:
        settle(writing, run, run["wanted"] or "interrupted")
    else:
        settle(writing, run, "failed", [Problem(message=f"the run was interrupted too often; last, {cause}")])


def settle(writing: Writing, run: Row, state: str, problems: Sequence[Problem] = ()) -> None:
    """Put a run in a state in which no worker has it. What follows from its end is queued in the same step."""
    facts = {"ended": stamp() if state in ENDED else None, "problems": list(map(asdict, problems))}
    writing.update(runs, {"id": run["id"]}, state=state, wanted=None, lease=None, **facts)
    history.conclude(writing, run["id"], state, problems)
    _log.info("run %s", state, extra={"facts": {"run_id": run["id"]}})
    if state == "failed":
        key = {"workspace": run["workspace"], "name": run["workflow"], "version": run["version"]}
        if connection := writing.value(sa.select(versions.c.outline).filter_by(**key))["on_failure"]:
            writing.put(notices, {"run": run["id"]}, connection=connection, due=time.time())
    if state in ("succeeded", "failed"):
        _start_followers(writing, run, state)


def _start_followers(writing: Writing, run: Row, state: str) -> None:
    for trigger in writing.rows(sa.select(triggers).filter_by(workspace=run["workspace"], kind="after", paused=False)):
        awaited = trigger["settings"]["after"]
        if run["workflow"] not in awaited["workflows"]:
            continue
        succeeded = set(trigger["succeeded"]) - {run["workflow"]} | (
            {run["workflow"]} if state == "succeeded" else set()
        )
        if state == awaited["state"] and (state == "failed" or succeeded >= set(awaited["workflows"])):
            _follow(writing, trigger, datetime.fromisoformat(run["scheduled_time"]).timestamp())
            succeeded = set()
        writing.update(triggers, {"id": trigger["id"]}, succeeded=sorted(succeeded))


def _follow(writing: Writing, trigger: Row, when: float) -> None:
    """A follower that may not run must not keep the run before it from ending."""
    try:
        fire(writing, trigger, "after", when, {}, limited=False)
    except Conflict as refusal:
        writing.update(triggers, {"id": trigger["id"]}, error=str(refusal))
