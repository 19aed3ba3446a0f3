"""Look at collected logs, and configure them."""

import json
import os
import shutil
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from chainwf.connectors.files.paths import NothingThere
from chainwf.connectors.logstore.buffer import Buffer, names_in
from chainwf.connectors.logstore.settings import ARCHIVE, LogSettings
from chainwf.core.errors import excerpt, suggest
from chainwf.core.folders import locked
from chainwf.service.accounts import connections
from chainwf.service.accounts.access import WorkspaceAccess
from chainwf.service.log_records import ArchivedDay, BufferQueue, LatestTable, Log, Rejected, Storage
from chainwf.service.metadata.tables import stamp
from chainwf.service.refusals import Conflict, NoRoom, NotFound, Refusal
from chainwf.service.sandbox.pool import Sandbox
from chainwf.service.sandbox.tasks import logs

MAX_LOGS = 1_000
_MAX_OPEN = 100
MAX_SHOWN_BYTES = 10_000

_open: dict[Path, tuple[threading.Lock, Buffer]] = {}
_opening = threading.Lock()


def rejects(access: WorkspaceAccess, name: str, before: int | None, limit: int) -> list[Rejected]:
    """The newest first."""
    with using(access, name) as buffer:
        found = buffer.rejects(before, limit, MAX_SHOWN_BYTES)
    return [
        Rejected(id=id, received=stamp(received), line=line, reason=reason, text=text)
        for id, received, line, reason, text in found
    ]


def listed(access: WorkspaceAccess) -> list[Log]:
    found = []
    for name in names_in(access.home / "logs"):
        with suppress(NotFound), using(access, name) as buffer, buffer.transaction():
            files, waiting = buffer.note("files", []), buffer.waiting()
            records = sum(file[1] for file in files) + waiting.get(ARCHIVE, (0,))[0]
            log = Log(
                name=name,
                records=records,
                bytes=sum(file[2] for file in files) + buffer.note("bytes", 0),
                buffered=sum(queue[0] for queue in waiting.values()),
                rejected=buffer.rejected(),
                tables=list(buffer.note("tables", {})),
                error=buffer.note("error"),
                retention=buffer.note("settings", {}).get("retention"),
            )
            found.append(log)
    return found


def storage_of(access: WorkspaceAccess, name: str) -> Storage:
    with using(access, name) as buffer, buffer.transaction():
        files, waiting, kept = buffer.note("files", []), buffer.waiting(), buffer.note("tables", {})
        tables = [LatestTable(name=table, keys=keys, rows=buffer.count_latest(table)) for table, keys in kept.items()]
    days: dict[str, ArchivedDay] = {}
    for path, records, size, *_ in sorted(files, reverse=True):
        day = Path(path).parent.name.partition("=")[2]
        total = days.setdefault(day, ArchivedDay(day=day, records=0, bytes=0))
        total["records"] += records
        total["bytes"] += size
    queues = [
        BufferQueue(to=queue if queue == ARCHIVE else json.loads(queue)[0], records=records, bytes=size)
        for queue, (records, size, _) in waiting.items()
    ]
    return Storage(days=list(days.values()), queues=queues, tables=tables)


def settings_of(access: WorkspaceAccess, name: str) -> LogSettings:
    with using(access, name) as buffer:
        return buffer.settings()


def timezone_of(access: WorkspaceAccess, name: str) -> str:
    with using(access, name, create=True) as buffer:
        return buffer.settings().timezone


def configure(access: WorkspaceAccess, sandbox: Sandbox, name: str, settings: LogSettings) -> None:
    """They apply to the records that come from now on."""
    access.require_writable()
    known, tables = {one["name"]: one["kind"] for one in connections.listed(access)}, dict[str, list[str]]()
    if settings.archive and known.get(settings.archive) not in ("s3", "hdfs"):
        raise Refusal(
            f"archive: no S3 or HDFS connection {excerpt(settings.archive)}", suggest(settings.archive, known)
        )
    for number, rule in enumerate(settings.rules, 1):
        if rule.to != ARCHIVE and rule.to not in known:
            if not rule.keys:
                raise Refusal(f"rule {number}: no connection {excerpt(rule.to)}", "a real-time table needs 'keys'")
            if tables.setdefault(rule.to, list(rule.keys)) != list(rule.keys):
                raise Refusal(f"rule {number}: another rule gives the table {excerpt(rule.to)} other keys")
        elif rule.until:
            raise Refusal(f"rule {number}: only a real-time table has a use for 'until'")
    sandbox.ask(access, logs.review, name, settings.model_dump())
    with using(access, name, create=True) as buffer, locked(buffer.folder), buffer.transaction(writing=True):
        if buffer.note("archive") and settings.archive != buffer.settings().archive:
            raise Conflict("the log has an archive already, which cannot move", "use another log")
        before = buffer.note("tables", {})
        for table in (table for table, keys in before.items() if tables.get(table, keys) != keys):
            raise Conflict(f"the real-time table {excerpt(table)} has other keys", "give the new one another name")
        buffer.set_notes({"settings": settings.model_dump(), "tables": before | tables, "tidied": 0})
    with access.store.writing() as writing:
        access.note(writing, "configure log", name)


def is_at_hand(access: WorkspaceAccess, name: str) -> bool:
    """Whether its buffer is open and free, so that a look at it will hardly wait."""
    entry = _open.get(access.home / "logs" / name.lower())
    return bool(entry and not entry[0].locked())


def latest(access: WorkspaceAccess, name: str, table: str, keys: Sequence[str], limit: int) -> bytes:
    """A JSON array of the records as they were sent."""
    with using(access, name) as buffer:
        if not (found := buffer.latest(table, keys, limit)) and table not in (tables := buffer.note("tables", {})):
            raise NotFound(f"the log has no real-time table {excerpt(table)}", suggest(table, tables, "tables"))
    return b"[%b]" % b",".join(line for _, line in found)


def delete(access: WorkspaceAccess, name: str) -> None:
    """An archive in S3 or HDFS stays there."""
    access.require_writable()
    with using(access, name) as buffer, locked(buffer.folder):
        doomed = buffer.folder.rename(buffer.folder.with_name(f".{os.urandom(8).hex()}"))
    shutil.rmtree(doomed)
    with access.store.writing() as writing:
        access.note(writing, "delete log", name)


@contextmanager
def using(access: WorkspaceAccess, name: str, create: bool = False) -> Iterator[Buffer]:
    """Buffers stay open, and posts to one take turns here, which is quicker than waiting in SQLite."""
    logs = access.home / "logs"
    try:
        with _opening:
            entry = _open.pop(folder := logs / name.lower(), None)
            if not entry or entry[1].is_deleted():
                if create and not folder.exists() and len(names_in(logs)) >= MAX_LOGS:
                    raise Refusal(f"the workspace has the most logs that it may: {MAX_LOGS:,}")
                entry = threading.Lock(), Buffer(logs, name, create)
            _open[folder] = entry
            if len(_open) > _MAX_OPEN:
                del _open[next(iter(_open))]
        with entry[0]:
            yield entry[1]
    except NothingThere as error:
        raise NotFound(error.message, error.hint) from None
    except (sqlite3.OperationalError, OSError) as error:
        raise NoRoom(
            f"the log '{name}' cannot be written: {getattr(error, 'strerror', error)}", "nothing was accepted"
        ) from None
