"""Start runs, look at them, and steer them."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from typing import Literal, cast

import sqlalchemy as sa

from chainwf.core.errors import excerpt, suggest
from chainwf.service import versions
from chainwf.service.accounts import parameters
from chainwf.service.accounts.access import Caller, WorkspaceAccess, enter
from chainwf.service.metadata.store import Query, Row, Writing
from chainwf.service.metadata.tables import logs, runs, stages
from chainwf.service.records import LogLine, Outline, Run, RunState, RunSummary, Stage, StageState
from chainwf.service.refusals import Conflict, NotFound, Refusal
from chainwf.service.runs import history, queue
from chainwf.service.runs.duplicates import keyed, require_no_stream, started_with
from chainwf.service.sandbox.pool import Sandbox

SUMMARY = sa.select(*(runs.c[name] for name in RunSummary.__annotations__))
NEWEST_FIRST = runs.c.scheduled_time.desc(), runs.c.id.desc()

_ID = re.compile("[0-9a-f]{1,40}")
_RUN = sa.select(*(runs.c[name] for name in Run.__annotations__ if name in runs.c)).filter_by(id=sa.bindparam("id"))
_STAGES = (
    sa.select(*(stages.c[name] for name in Stage.__annotations__))
    .filter_by(run=sa.bindparam("id"))
    .order_by(stages.c.changed, stages.c.name)
)
_LOG = (
    sa.select(*(logs.c[name] for name in LogLine.__annotations__))
    .where(logs.c.run == sa.bindparam("id"), logs.c.line > sa.bindparam("after"))
    .order_by(logs.c.line)
    .limit(sa.bindparam("limit"))
)
_TELLING: tuple[StageState, ...] = ("not run", "skipped", "reused", "succeeded", "stopped", "failed", "running")


def submit(
    access: WorkspaceAccess,
    name: str,
    version: int | None,
    params: Mapping[str, object],
    priority: int,
    options: Row,
    stream: bool = False,
    key: str | None = None,
) -> Run:
    """A repeated `key` gives the run that it started."""
    access.require_writable()
    with access.store.writing() as writing:
        saved = versions.found(writing, access.workspace, name, version)
        if not (id := started_with(writing, saved, access.caller, key, params=params, earlier=None, stream=stream)):
            require_params(saved["outline"], params, parameters.of(writing, access.workspace))
            if stream:
                require_no_stream(writing, saved)
            facts = {"params": params, "priority": priority, "options": keyed(options, key), "stream": stream}
            id = queue.add(writing, saved, access.caller.name, "api", True, **facts)
            access.note(writing, "start run", f"{name}, {id}")
    queued = describe(access.caller, id)
    access.store.queued.set()
    return queued


def listed(
    access: WorkspaceAccess, workflow: str | None, state: RunState | None, before: str | None, limit: int
) -> list[RunSummary]:
    """The newest first."""
    wanted = {"workspace": access.workspace, "workflow": workflow, "state": state}
    wanted = {name: value for name, value in wanted.items() if value}
    return cast(list[RunSummary], access.store.quick(_listing(*wanted), **wanted, before=before or "g", limit=limit))


@cache
def _listing(*columns: str) -> Query:
    query = SUMMARY.filter_by(**{column: sa.bindparam(column) for column in columns})
    return query.where(runs.c.id < sa.bindparam("before")).order_by(runs.c.id.desc()).limit(sa.bindparam("limit"))


def locate(caller: Caller, id: str) -> tuple[WorkspaceAccess, Row]:
    if _ID.fullmatch(id) and (found := caller.store.quick(_RUN, id=id)):
        with suppress(NotFound):
            return enter(caller, found[0]["workspace"]), found[0]
    raise NotFound(f"no run {excerpt(id)}")


def describe(caller: Caller, id: str) -> Run:
    _, run = locate(caller, id)
    run["stages"] = caller.store.quick(_STAGES, id=id)
    run["nodes"] = states_of_nodes(run["stages"], run["problems"], lambda name: name.partition(".")[0])
    return cast(Run, run)


def states_of_nodes(run_stages: list[Row], problems: list[Row], node_of: Callable[[str], str]) -> dict[str, StageState]:
    """Where the run's errors name nodes, only those have failed, and the rest of their stages has stopped."""
    by_weight = sorted(run_stages, key=lambda stage: _TELLING.index(stage["state"]))
    states: dict[str, StageState] = {node_of(name): stage["state"] for stage in by_weight for name in stage["nodes"]}
    if problems:
        states = {node: "stopped" if state == "failed" else state for node, state in states.items()}
        for problem in problems:
            if problem["node"] and problem["severity"] == "error":
                states[node_of(problem["node"])] = "failed"
    return states


def log_of(caller: Caller, id: str, after: int, limit: int) -> list[LogLine]:
    locate(caller, id)
    return cast(list[LogLine], caller.store.quick(_LOG, id=id, after=after, limit=limit))


def text_of(caller: Caller, id: str) -> str:
    locate(caller, id)
    with caller.store.reading() as reading:
        return queue.text_of(reading, require_ours(reading.find(runs, id=id)))


def with_results(caller: Caller, id: str) -> WorkspaceAccess:
    access, run = locate(caller, id)
    if not run["has_results"]:
        cause = "ran on the command line" if run["origin"] == queue.COMMAND else "is too old"
        raise NotFound(f"the run {cause}, so its results are not kept")
    return access


def steer(caller: Caller, id: str, action: Literal["pause", "resume", "cancel"]) -> Run:
    """A running run is only asked to stop, which its worker does within a second."""
    access, _ = locate(caller, id)
    access.require_writable()
    wanted = {"pause": "paused", "resume": None, "cancel": "cancelled"}[action]
    with access.store.writing() as writing:
        run = require_ours(writing.find(runs, id=id))
        if run["state"] in queue.ENDED and run["state"] != wanted:
            raise Conflict(f"cannot {action} a run that has ended: it is {run['state']}", "rerun it")
        if run["wanted"] == "cancelled" != wanted:
            raise Conflict(f"cannot {action} a run that is being cancelled")
        if run["state"] == "running":
            writing.update(runs, {"id": id}, wanted=wanted)
        elif run["state"] != wanted and (wanted or run["state"] == "paused"):
            queue.settle(writing, run, wanted or "queued")
        access.note(writing, f"{action} run", id)
    access.store.queued.set()
    return describe(caller, id)


def add_nodes(caller: Caller, sandbox: Sandbox, id: str, nodes: Mapping[str, object]) -> Run:
    """They run when a paused run is resumed, or when a running one has done what it had."""
    access, _ = locate(caller, id)
    access.require_writable()
    with access.store.reading() as reading:
        run = _open(reading.find(runs, id=id))
        order = run | {"text": queue.text_of(reading, run)}
    from chainwf.service.sandbox.tasks import authoring

    text = sandbox.ask(access, authoring.extended, order, nodes)
    with access.store.writing() as writing:
        _extend(writing, run, text)
        history.log(writing, id, "info", f"{caller.name} added {', '.join(nodes)}")
        access.note(writing, "add nodes", id)
    return describe(caller, id)


def _extend(writing: Writing, run: Row, text: str) -> None:
    if _open(writing.find(runs, id=run["id"]))["revision"] != run["revision"]:
        raise Conflict("other nodes were added in the meantime", "try again")
    writing.update(runs, {"id": run["id"]}, text=text, revision=run["revision"] + 1)


def require_ours(run: Row | None) -> Row:
    if run is None or run["origin"] == queue.COMMAND:
        raise Conflict("the run belongs to a 'chainwf run' command, not to a worker", "Ctrl-C stops that")
    return run


def _open(found: Row | None) -> Row:
    if (run := require_ours(found))["state"] in queue.ENDED:
        raise Conflict(f"the run has ended: it is {run['state']}", "save the nodes, and rerun with the latest version")
    if run["stream"]:
        raise Conflict("a stream's nodes cannot change while it runs")
    return run


def lacking_params(outline: Outline, given: Mapping[str, object]) -> list[str]:
    return [name for name, is_required in outline["params"].items() if is_required and name not in given]


def require_params(outline: Outline, given: Mapping[str, object], usual: Mapping[str, str]) -> None:
    """`usual` are the workspace's defaults."""
    declared = outline["params"]
    unknown = given.keys() - declared.keys() - {"scheduled_time"}
    if unknown and outline["nodes"]:
        raise Refusal(f"no parameter {excerpt(min(unknown))}", suggest(min(unknown), declared, "parameters"))
    if lacking := lacking_params(outline, {**usual, **given}):
        raise Refusal(f"the parameter '{lacking[0]}' needs a value")
