"""Run an ended run again, in its own version or in the latest."""

from collections.abc import Mapping

from chainwf.core.errors import excerpt, suggest
from chainwf.runtime.journal import new_run_id
from chainwf.service import versions
from chainwf.service.accounts import parameters
from chainwf.service.accounts.access import Caller
from chainwf.service.metadata.store import Reading, Row
from chainwf.service.metadata.tables import runs, stamp
from chainwf.service.records import Outline, Run
from chainwf.service.refusals import Conflict, NotFound, Refusal
from chainwf.service.runs import queue
from chainwf.service.runs.duplicates import IS_UNDER_WAY, keyed, require_no_stream, runs_of, started_with
from chainwf.service.runs.operations import describe, lacking_params, locate, require_ours, require_params
from chainwf.service.sandbox.pool import Sandbox


def rerun(
    caller: Caller,
    sandbox: Sandbox,
    id: str,
    node: str | None,
    latest: bool | None,
    key: str | None = None,
    params: Mapping[str, object] | None = None,
) -> Run:
    """A new run that keeps an ended one's finished stages, except `node`, what has changed, and all after them.

    With `params` it keeps none, since a stage's key does not depend on their values. None stands for a default.
    """
    access, _ = locate(caller, id)
    access.require_writable()
    with access.store.reading() as reading:
        run = require_ours(reading.find(runs, id=id))
        saved = _version_for(reading, run, latest)
    if run["state"] not in queue.ENDED:
        raise Conflict(f"the run is {run['state']}", "wait for its end, or cancel it")
    if params is None and not run["has_results"]:
        raise Conflict("the run is too old: its stages are no longer kept", "rerun it with parameters, or start anew")
    # Nodes that were added to the run belong to its version.
    text = run["text"] if saved["version"] == run["version"] else None
    from chainwf.service.sandbox.tasks import authoring

    outline = sandbox.ask(access, authoring.outline, run["workflow"], text)[0] if text else saved["outline"]
    if node is not None and node not in outline["nodes"]:
        raise Refusal(f"no node {excerpt(node)}", suggest(node, outline["nodes"], "nodes"))
    usual = parameters.stored(access.store, access.workspace)
    identity: Row = {
        "earlier": id if params is None else None,
        "params": _params_for(run, outline, params or {}, usual),
    }
    facts = _carried_over(run, outline, node, key) | identity | {"text": text}
    with access.store.writing() as writing:
        if params is None:
            new = started_with(writing, saved, caller, key, earlier=id) or _same_rerun(writing, saved, run, node)
        else:
            new = started_with(writing, saved, caller, key, **identity)
        if not new:
            if run["stream"]:
                require_no_stream(writing, saved)
            new = queue.add(writing, saved, caller.name, "rerun", limited=True, **facts)
            access.note(writing, "rerun", f"{id} as {new}")
    access.store.queued.set()
    return describe(caller, new)


def _version_for(reading: Reading, run: Row, latest: bool | None) -> Row:
    """Unless told, a run that did not succeed takes the latest, in which the user may have mended it."""
    if latest or (latest is None and run["state"] != "succeeded"):
        try:
            return versions.found(reading, run["workspace"], run["workflow"])
        except NotFound:
            if latest:
                raise
    return versions.found(reading, run["workspace"], run["workflow"], run["version"])


def _params_for(run: Row, outline: Outline, changes: Mapping[str, object], usual: Mapping[str, str]) -> Row:
    """The run's own, less those that the version no longer has."""
    known = {*outline["params"], "scheduled_time"}
    params = {name: value for name, value in run["params"].items() if name in known} | dict(changes)
    given = {name: value for name, value in params.items() if value is not None}
    if lacking := lacking_params(outline, {**usual, **given}):
        raise Refusal(f"the workflow needs a value for the parameter '{lacking[0]}'", "rerun it with parameters")
    require_params(outline, params, usual)
    return given


def _carried_over(run: Row, outline: Outline, node: str | None, key: str | None) -> Row:
    """What a rerun takes from its run, less the results that its version no longer has."""
    redone = run["options"].get("redone", {}) | ({node: new_run_id()} if node else {})
    options = run["options"] | {"redone": redone, "reset": False, "force": False}
    if options.get("show"):
        options["show"] = [name for name in options["show"] if name.partition(".")[0] in outline["nodes"]]
    facts = {name: run[name] for name in ("priority", "exclusive", "stream", "trigger")}
    when = stamp() if run["stream"] else run["scheduled_time"]
    return facts | {"options": keyed(options, key), "scheduled_time": when}


def _same_rerun(reading: Reading, saved: Row, run: Row, node: str | None) -> str | None:
    before = run["options"].get("redone", {})
    query = runs_of(saved).filter_by(earlier=run["id"], version=saved["version"]).where(IS_UNDER_WAY)
    for other in reading.rows(query):
        named = [name for name, mark in other["options"]["redone"].items() if mark != before.get(name)]
        if named == ([node] if node else []):
            return str(other["id"])
    return None
