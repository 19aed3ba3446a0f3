"""The triggers of saved workflows."""

import glob
import hashlib
import itertools
import json
import os
import stat
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import cast

import sqlalchemy as sa

from chainwf.errors import excerpt, listing
from chainwf.metadata.store import Row, Writing
from chainwf.metadata.tables import arrivals, triggers
from chainwf.service.access import Place
from chainwf.service.records import Outline, Schedule
from chainwf.service.refusals import NotFound, Refusal
from chainwf.workflow import ticks
from chainwf.workflow.graph import in_order

MOST_WATCHED = 100_000
_KINDS = ("cron", "every", "after", "files")
_SHOWN_TIMES = 3


def replace(
    writing: Writing, workspace: str, workflow: str, outline: Outline, present: Mapping[str, Collection[str]]
) -> None:
    """A trigger that fires at the same times as before keeps its state. Files that are `present` have not arrived."""
    if outline["triggers"] is None:
        return
    owner, zone = {"workspace": workspace, "workflow": workflow}, outline["timezone"]
    before = set(writing.values(sa.select(triggers.c.id).filter_by(**owner)))
    now: list[str] = []
    for settings in outline["triggers"]:
        kind = next(kind for kind in _KINDS if settings[kind] is not None)
        stem = _digest(json.dumps([workspace, workflow, kind, settings[kind]]))
        id = f"{stem}{sum(other.startswith(stem) for other in now)}"
        now.append(id)
        old = writing.find(triggers, id=id)
        timing = _timing(kind, settings, zone) if not old or (old["timezone"] != zone and not old["paused"]) else {}
        writing.put(triggers, {"id": id}, **owner, **timing, kind=kind, settings=settings, timezone=zone, error=None)
        if not old and kind == "files":
            note_arrivals(writing, id, present[settings["files"]])
    writing.execute(triggers.delete().where(triggers.c.id.in_(before - set(now))))
    if any(settings["after"] for settings in outline["triggers"]):
        _refuse_cycles(writing, workspace)


def files_present(place: Place, outline: Outline) -> dict[str, Collection[str]]:
    patterns = {settings["files"] for settings in outline["triggers"] or () if settings["files"]}
    return {pattern: watched(place.home / "files", pattern) for pattern in patterns}


def watched(folder: Path, pattern: str) -> dict[str, tuple[str, float]]:
    """By a digest of its name, size and date, each matching file's path, and when it last changed."""
    if pattern.startswith(("/", "~")) or ".." in pattern.split("/") or "\0" in pattern:
        raise Refusal(f"the trigger's files {excerpt(pattern)} lead outside the workspace")
    found = {}
    for name in glob.iglob(pattern, root_dir=folder, recursive=True):
        with suppress(OSError):
            status = (folder / name).stat()
            if stat.S_ISREG(status.st_mode) and (folder / name).resolve().is_relative_to(folder):
                found[_digest(f"{name} {status.st_size} {status.st_mtime_ns}")] = name, status.st_ctime
        if len(found) > MOST_WATCHED:
            raise Refusal(f"{excerpt(pattern)} matches more than the limit of {MOST_WATCHED:,} files")
    return found


def note_arrivals(writing: Writing, trigger: str, files: Collection[str]) -> None:
    if files:
        writing.connection.execute(arrivals.insert(), [{"trigger": trigger, "file": file} for file in files])


def listed(place: Place, workflow: str | None, limit: int) -> list[Schedule]:
    query = sa.select(triggers).filter_by(workspace=place.workspace, **({"workflow": workflow} if workflow else {}))
    return list(map(_public, place.store.rows(query.order_by(triggers.c.workflow, triggers.c.id).limit(limit))))


def pause(place: Place, id: str, paused: bool) -> Schedule:
    """Times that pass during a pause are not made up for. Files that arrive are."""
    place.require_writable()
    with place.store.writing() as writing:
        if not (row := writing.find(triggers, id=id, workspace=place.workspace) if id.isalnum() else None):
            raise NotFound("no such schedule")
        if paused != row["paused"]:
            timing = {"due": None} if paused else _timing(row["kind"], row["settings"], row["timezone"])
            writing.update(triggers, {"id": id}, paused=paused, **timing)
            place.note(writing, "pause schedule" if paused else "resume schedule", row["workflow"])
    return _public(row | {"paused": paused})


def _timing(kind: str, settings: ticks.Settings, zone: str) -> Row:
    first = next(ticks.after(settings, zone, time.time()), None)
    return {"next_time": first, "due": time.time() if kind == "files" else first}


def _public(row: Row) -> Schedule:
    coming = () if row["paused"] or row["error"] else ticks.after(row["settings"], row["timezone"], time.time())
    row = row | {"next_times": [ticks.shown(tick, row["timezone"]) for tick in itertools.islice(coming, _SHOWN_TIMES)]}
    return cast(Schedule, {name: row[name] for name in Schedule.__annotations__})


def _refuse_cycles(writing: Writing, workspace: str) -> None:
    follows: dict[str, list[str]] = {}
    for row in writing.rows(sa.select(triggers).filter_by(workspace=workspace, kind="after")):
        follows.setdefault(row["workflow"], []).extend(row["settings"]["after"]["workflows"])
    for cycle in in_order(follows)[1]:
        raise Refusal(f"the triggers form a cycle, which would run for ever: {listing(dict.fromkeys(cycle))}")


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:24]
