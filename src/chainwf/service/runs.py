"""Start runs, look at them, and steer them."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any, Literal, cast

import sqlalchemy as sa

from chainwf.errors import excerpt, suggest
from chainwf.metadata.store import Query, Row, Writing
from chainwf.metadata.tables import logs, runs, stages, stamp
from chainwf.runtime.journal import new_run_id
from chainwf.service import history, queue, workflows
from chainwf.service.access import Caller, Place, enter
from chainwf.service.records import LogLine, Outline, Run, RunState, RunSummary, Stage, StageState
from chainwf.service.refusals import Conflict, NotFound, Refusal
from chainwf.service.sandbox import Sandbox
from chainwf.workflow import ticks

_ID = re.compile("[0-9a-f]{1,40}")
_SUMMARY = sa.select(*(runs.c[name] for name in RunSummary.__annotations__))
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
    place: Place,
    name: str,
    version: int | None,
    params: Mapping[str, object],
    priority: int,
    options: Row,
    stream: bool = False,
) -> Run:
    place.require_writable()
    with place.store.writing() as writing:
        saved = workflows.found(writing, place.workspace, name, version)
        _require_params(saved["outline"], params)
        if stream:
            _require_no_stream(writing, saved)
        facts = {"params": params, "priority": priority, "options": options, "stream": stream}
        id = queue.add(writing, saved, place.caller.name, "api", True, **facts)
        place.note(writing, "start run", f"{name}, {id}")
    queued = describe(place.caller, id)
    place.store.queued.set()
    return queued


def backfill(place: Place, name: str, first: str, last: str) -> list[str]:
    """One run for each past tick, behind all other work. They run in order unless the trigger allows overlap."""
    place.require_writable()
    with place.store.reading() as reading:
        saved = workflows.found(reading, place.workspace, name)
    times = ticks.past(saved["outline"]["triggers"] or (), saved["outline"]["timezone"], first, last)
    with place.store.writing() as writing:
        queue.require_room(writing, place.caller.name, len(times))
        ids = []
        for tick, trigger in times:
            facts = {
                "scheduled_time": stamp(tick),
                "params": trigger["params"],
                "exclusive": trigger["overlap"] != "allow",
            }
            ids.append(queue.add(writing, saved, place.caller.name, "backfill", False, priority=-1, **facts))
        place.note(writing, "backfill", f"{name}, {len(ids)} runs")
    place.store.queued.set()
    return ids


def listed(
    place: Place, workflow: str | None, state: RunState | None, before: str | None, limit: int
) -> list[RunSummary]:
    """The newest first."""
    wanted = {"workspace": place.workspace, "workflow": workflow, "state": state}
    wanted = {name: value for name, value in wanted.items() if value}
    return cast(list[RunSummary], place.store.quick(_listing(*wanted), **wanted, before=before or "g", limit=limit))


@cache
def _listing(*columns: str) -> Query:
    query = _SUMMARY.filter_by(**{column: sa.bindparam(column) for column in columns})
    return query.where(runs.c.id < sa.bindparam("before")).order_by(runs.c.id.desc()).limit(sa.bindparam("limit"))


def locate(caller: Caller, id: str) -> tuple[Place, Row]:
    for run in caller.store.quick(_RUN, id=id) if _ID.fullmatch(id) else ():
        try:
            return enter(caller, run["workspace"]), run
        except NotFound:
            break
    raise NotFound(f"no run {excerpt(id)}")


def describe(caller: Caller, id: str) -> Run:
    _, run = locate(caller, id)
    run["stages"] = caller.store.quick(_STAGES, id=id)
    by_weight = sorted(run["stages"], key=lambda stage: _TELLING.index(stage["state"]))
    run["nodes"] = {node.partition(".")[0]: stage["state"] for stage in by_weight for node in stage["nodes"]}
    if run["problems"]:
        blamed = {problem["node"] for problem in run["problems"] if problem["node"] and problem["severity"] == "error"}
        run["nodes"] = {node: "stopped" if state == "failed" else state for node, state in run["nodes"].items()}
        run["nodes"] |= dict.fromkeys(blamed, "failed")
    return cast(Run, run)


def log_of(caller: Caller, id: str, after: int, limit: int) -> list[LogLine]:
    locate(caller, id)
    return cast(list[LogLine], caller.store.quick(_LOG, id=id, after=after, limit=limit))


def text_of(caller: Caller, id: str) -> str:
    locate(caller, id)
    with caller.store.reading() as reading:
        return queue.text_of(reading, _ours(reading.find(runs, id=id)))


def with_results(caller: Caller, id: str) -> Place:
    place, run = locate(caller, id)
    if not run["has_results"]:
        cause = "ran on the command line" if run["origin"] == queue.COMMAND else "is too old"
        raise NotFound(f"the run {cause}, so its results are not kept")
    return place


def steer(caller: Caller, id: str, action: Literal["pause", "resume", "cancel"]) -> Run:
    """A running run is only asked to stop, which its worker does within a second."""
    place, _ = locate(caller, id)
    place.require_writable()
    wanted = {"pause": "paused", "resume": None, "cancel": "cancelled"}[action]
    with place.store.writing() as writing:
        run = _ours(writing.find(runs, id=id))
        if run["state"] in queue.ENDED and run["state"] != wanted:
            raise Conflict(f"cannot {action} a run that has ended: it is {run['state']}", "rerun it")
        if run["wanted"] == "cancelled" != wanted:
            raise Conflict(f"cannot {action} a run that is being cancelled")
        if run["state"] == "running":
            writing.update(runs, {"id": id}, wanted=wanted)
        elif run["state"] != wanted and (wanted or run["state"] == "paused"):
            queue.settle(writing, run, wanted or "queued")
        place.note(writing, f"{action} run", id)
    place.store.queued.set()
    return describe(caller, id)


def rerun(caller: Caller, sandbox: Sandbox, id: str, node: str | None, latest: bool) -> Run:
    """A new run that keeps an ended one's finished stages, except `node`, what has changed, and all after them."""
    place, _ = locate(caller, id)
    place.require_writable()
    with place.store.reading() as reading:
        run = _ours(reading.find(runs, id=id))
        saved = workflows.found(reading, place.workspace, run["workflow"], None if latest else run["version"])
    if run["state"] not in queue.ENDED:
        raise Conflict(f"the run is {run['state']}", "wait for its end, or cancel it")
    if not run["has_results"]:
        raise Conflict("the run is too old: its stages are no longer kept", "start a new run")
    text = None if latest else run["text"]
    names = (sandbox.ask(place, "looking.outline", run["workflow"], text)[0] if text else saved["outline"])["nodes"]
    if node is not None and node not in names:
        raise Refusal(f"no node {excerpt(node)}", suggest(node, names, "nodes"))
    redone = run["options"].get("redone", {}) | ({node: new_run_id()} if node else {})
    facts: dict[str, Any] = {name: run[name] for name in ("params", "priority", "scheduled_time", "stream")}
    facts |= {"options": run["options"] | {"redone": redone, "reset": False}, "text": text, "earlier": id}
    with place.store.writing() as writing:
        if run["stream"]:
            _require_no_stream(writing, saved)
        new = queue.add(writing, saved, caller.name, "rerun", **facts)
        place.note(writing, "rerun", f"{id} as {new}")
    place.store.queued.set()
    return describe(caller, new)


def add_nodes(caller: Caller, sandbox: Sandbox, id: str, nodes: Mapping[str, object]) -> Run:
    """They run when a paused run is resumed, or when a running one has done what it had."""
    place, _ = locate(caller, id)
    place.require_writable()
    with place.store.reading() as reading:
        run = _open(reading.find(runs, id=id))
        order = run | {"text": queue.text_of(reading, run)}
    text = sandbox.ask(place, "looking.extended", order, nodes)
    with place.store.writing() as writing:
        _extend(writing, run, text)
        history.log(writing, id, "info", f"{caller.name} added {', '.join(nodes)}")
        place.note(writing, "add nodes", id)
    return describe(caller, id)


def _require_no_stream(writing: Writing, saved: Row) -> None:
    same = sa.select(runs.c.id).filter_by(workspace=saved["workspace"], workflow=saved["name"], stream=True)
    if other := writing.value(same.where(runs.c.state.in_(queue.OPEN))):
        raise Conflict(f"'{saved['name']}' is streaming already, as the run {other}", "cancel that first")


def _extend(writing: Writing, run: Row, text: str) -> None:
    if _open(writing.find(runs, id=run["id"]))["revision"] != run["revision"]:
        raise Conflict("other nodes were added in the meantime", "try again")
    writing.update(runs, {"id": run["id"]}, text=text, revision=run["revision"] + 1)


def _ours(run: Row | None) -> Row:
    if run is None or run["origin"] == queue.COMMAND:
        raise Conflict("the run belongs to a 'chainwf run' command, not to a worker", "Ctrl-C stops that")
    return run


def _open(found: Row | None) -> Row:
    if (run := _ours(found))["state"] in queue.ENDED:
        raise Conflict(f"the run has ended: it is {run['state']}", "save the nodes, and rerun with the latest version")
    if run["stream"]:
        raise Conflict("a stream's nodes cannot change while it runs")
    return run


def _require_params(outline: Outline, given: Mapping[str, object]) -> None:
    declared = outline["params"]
    for name in given.keys() - declared.keys() - {"scheduled_time"} if outline["nodes"] else ():
        raise Refusal(f"no parameter {excerpt(name)}", suggest(name, declared, "parameters"))
    for name in (name for name, is_required in declared.items() if is_required and name not in given):
        raise Refusal(f"the parameter '{name}' needs a value")
