"""One log's SQLite file. What it has committed is on disk.

Records wait in queues: one for the archive, which numbers them from 0 without a gap, and one for each connection.
The note `archive` lists the files that hold all records before the queue's, so one transaction sees each record once.
Version 2 added the tables `rejects` and `arrivals`.
"""

import json
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from chainwf.connectors.files import atomic
from chainwf.connectors.files.paths import NothingThere
from chainwf.connectors.logstore.intake.body import MAX_REJECTS, Reject
from chainwf.connectors.logstore.settings import ARCHIVE, LogSettings, require_log_name
from chainwf.core import confinement
from chainwf.core.errors import NodeError, suggest
from chainwf.core.folders import locked

VERSION = 2
FILE = "buffer.db"

MAX_REJECT_BYTES = 128 * 2**20

_KEPT_KEYS = 1_000_000
_KEPT_ARRIVALS = 100_000
_TABLES = """BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS posts (queue TEXT, first INTEGER, count INTEGER, received REAL, size INTEGER,
    lines BLOB);
    CREATE UNIQUE INDEX IF NOT EXISTS posts_in_order ON posts (queue, first, count, received, size);
    CREATE TABLE IF NOT EXISTS replies (id INTEGER PRIMARY KEY, key TEXT UNIQUE, digest TEXT, reply TEXT);
    CREATE TABLE IF NOT EXISTS latest (name TEXT, key TEXT, time INTEGER, line BLOB, PRIMARY KEY (name, key))
    WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS rejects (id INTEGER PRIMARY KEY, total INTEGER, received REAL, line INTEGER,
    reason TEXT, data BLOB);
    CREATE TABLE IF NOT EXISTS arrivals (id INTEGER PRIMARY KEY, first INTEGER, received REAL);
    COMMIT"""
_LATEST = """INSERT INTO latest VALUES (?, ?, ?, ?)
    ON CONFLICT DO UPDATE SET time = excluded.time, line = excluded.line WHERE excluded.time >= time"""
_ENDED = "DELETE FROM latest WHERE name = ? AND key = ? AND time <= ? AND ? IS NULL"
_ARRIVALS = "INSERT INTO arrivals SELECT NULL, first, received FROM posts WHERE queue = ? AND first < ? ORDER BY first"


class Post(NamedTuple):
    first: int
    records: int
    received: float
    lines: bytes


class KeptReject(NamedTuple):
    id: int
    received: float
    line: int
    reason: str
    text: str


@dataclass
class Routed:
    """Records of JSON by queue; and for real-time tables, each one's table, key, time in microseconds and text.

    Without a text, it removes the key.
    """

    queues: dict[str, list[bytes]] = field(default_factory=dict)
    latest: list[tuple[str, str, int, bytes | None]] = field(default_factory=list)

    @cached_property
    def packed(self) -> list[tuple[str, int, int, bytes]]:
        """Each queue that has records, their number, their size, and their text packed."""
        texts = ((queue, len(lines), b"\n".join(lines)) for queue, lines in self.queues.items() if lines)
        return [(queue, count, len(text), pa.compress(text, "zstd", asbytes=True)) for queue, count, text in texts]


def names_in(logs: Path) -> list[str]:
    return sorted(file.parent.name for file in logs.glob(f"[!.]*/{FILE}"))


def key_of(values: Iterable[object]) -> str:
    """Text that starts with the key of any first few of its values. The number 7 and the text 7 are one key."""
    return "".join(json.dumps(v if v is None or isinstance(v, str) else json.dumps(v)) + "," for v in values)


def _inode_of(folder: Path) -> int | None:
    try:
        return (folder / FILE).stat().st_ino
    except FileNotFoundError:
        return None


class Buffer:
    """One thread uses it at a time."""

    def __init__(self, logs: Path, name: str, create: bool = False) -> None:
        require_log_name(name)
        confinement.require_home()
        self.name, self.folder = name.lower(), logs / name.lower()
        if not create and not (self.folder / FILE).exists():
            raise NothingThere(
                f"no log '{name}'",
                suggest(name, names_in(logs), "logs") or "a log begins with its first record",
                setting="log",
            )
        self.folder.mkdir(parents=True, exist_ok=True)
        self._database = sqlite3.connect(self.folder / FILE, 30, isolation_level=None, check_same_thread=False)
        ((version,),) = self._database.execute("PRAGMA user_version")
        if version > VERSION:
            raise NodeError(f"the log '{name}' has version {version}, which needs a newer chainwf")
        if not version:
            with locked(self.folder):
                self._database.executescript(
                    "PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL"
                )
                self._database.executescript(_TABLES)
                self._database.execute(
                    "INSERT OR IGNORE INTO notes VALUES ('id', ?)", (json.dumps(os.urandom(6).hex()),)
                )
                self._database.execute(f"PRAGMA user_version = {VERSION}")
                atomic.flush(logs)
        self._database.executescript(
            "PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF; PRAGMA journal_size_limit = 33554432"
        )
        if 0 < version < VERSION:
            self._database.executescript(f"{_TABLES}; PRAGMA user_version = {VERSION}")
        self._inode = _inode_of(self.folder)

    def is_deleted(self) -> bool:
        """What its file held can still be read. Another log may have its name by now."""
        return _inode_of(self.folder) != self._inode

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def transaction(self, writing: bool = False) -> Iterator[None]:
        self._database.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
        with self._database:
            yield

    def note(self, name: str, usual: Any = None) -> Any:
        found = self._database.execute("SELECT value FROM notes WHERE name = ?", (name,)).fetchall()
        return json.loads(found[0][0]) if found else usual

    def set_notes(self, notes: Mapping[str, Any]) -> None:
        self._database.executemany(
            "REPLACE INTO notes VALUES (?, ?)", [(name, json.dumps(v)) for name, v in notes.items()]
        )

    def settings(self) -> LogSettings:
        return LogSettings.model_validate(self.note("settings", {}))

    def end(self, queue: str = ARCHIVE) -> int:
        """The number that its next record will get."""
        return int(self.note(f"end {queue}", 0))

    def add(self, routed: Routed, received: float) -> None:
        for queue, count, size, packed in routed.packed:
            first = self.end(queue)
            self._database.execute(
                "INSERT INTO posts VALUES (?, ?, ?, ?, ?, ?)", (queue, first, count, received, size, packed)
            )
            self.set_notes({f"end {queue}": first + count, "bytes": self.note("bytes", 0) + size})
        for removes, changes in groupby(routed.latest, lambda change: change[3] is None):
            self._database.executemany(_ENDED if removes else _LATEST, changes)

    def posts(self, queue: str, start: int = 0, most_bytes: float = float("inf")) -> list[Post]:
        """From the one that holds the record `start`."""
        query = """SELECT first, count, received, size, lines FROM posts WHERE queue = :queue AND first + count > :start
            AND first >= coalesce((SELECT max(first) FROM posts WHERE queue = :queue AND first <= :start), 0) ORDER
            BY first"""
        found = []
        with closing(self._database.execute(query, {"queue": queue, "start": start})) as rows:
            while most_bytes > 0 and (row := rows.fetchone()):
                found.append(Post(row[0], row[1], row[2], pa.decompress(row[4], row[3], "zstd", asbytes=True)))
                most_bytes -= row[3]
        return found

    def waiting(self) -> dict[str, tuple[int, int, float]]:
        """For each queue: its records, their bytes, and the seconds that the oldest has waited."""
        rows = self._database.execute("SELECT queue, sum(count), sum(size), min(received) FROM posts GROUP BY queue")
        return {queue: (count, size, time.time() - oldest) for queue, count, size, oldest in rows}

    def first_since(self, moment: float) -> int:
        """The number of the first record for the archive that was received since then, or else of the next."""
        query = """SELECT min(first) FROM (SELECT first FROM arrivals WHERE received >= :moment
            UNION ALL SELECT first FROM posts WHERE queue = :queue AND received >= :moment)"""
        ((first,),) = self._database.execute(query, {"moment": moment, "queue": ARCHIVE})
        return self.end() if first is None else int(first)

    def remove(self, queue: str, before: int) -> None:
        if queue == ARCHIVE:
            self._database.execute(_ARRIVALS, (queue, before))
            self._database.execute(
                "DELETE FROM arrivals WHERE id <= (SELECT max(id) FROM arrivals) - ?", (_KEPT_ARRIVALS,)
            )
        sizes = self._database.execute(
            "DELETE FROM posts WHERE queue = ? AND first < ? RETURNING size", (queue, before)
        )
        self.set_notes({"bytes": self.note("bytes", 0) - sum(size for (size,) in sizes.fetchall())})

    def shrink(self) -> None:
        self._database.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(PASSIVE)")

    def add_rejects(self, rejects: Sequence[Reject], received: float) -> None:
        """The oldest make room. Each row has the `total` of all the bytes that were rejected up to it."""
        last, total = self.note("rejected", (0, 0))
        rows = []
        for line, reason, data in rejects:
            last, total = last + 1, total + len(data)
            rows.append((last, total, received, line, reason, data))
        self._database.executemany("INSERT INTO rejects VALUES (?, ?, ?, ?, ?, ?)", rows)
        self._database.execute(
            "DELETE FROM rejects WHERE id < (SELECT id FROM rejects WHERE id > ? AND total > ? ORDER BY id LIMIT 1)",
            (last - MAX_REJECTS, total - MAX_REJECT_BYTES),
        )
        self.set_notes({"rejected": (last, total)})

    def rejected(self) -> int:
        """How many rejects are kept."""
        query = "SELECT (SELECT max(id) FROM rejects) - (SELECT min(id) FROM rejects) + 1"
        return int(self._database.execute(query).fetchall()[0][0] or 0)

    def rejects(self, before: int | None = None, limit: int = -1, most_bytes: int = 2**30) -> list[KeptReject]:
        """The newest first. Bytes that are no UTF-8 are written as escapes."""
        query = """SELECT id, received, line, reason, substr(data, 1, ?) FROM rejects WHERE id < ?
            ORDER BY id DESC LIMIT ?"""
        rows = self._database.execute(query, (most_bytes, before or 2**62, limit))
        return [
            KeptReject(id, received, line, reason, (data or b"").decode(errors="backslashreplace"))
            for id, received, line, reason, data in rows
        ]

    def forget_rejects(self, before: float) -> None:
        self._database.execute("DELETE FROM rejects WHERE received < ?", (before,))

    def reply_to(self, key: str) -> tuple[str, Any] | None:
        """The digest of the post that had an idempotency key, and the reply that it got."""
        found = self._database.execute("SELECT digest, reply FROM replies WHERE key = ?", (key,)).fetchall()
        return (found[0][0], json.loads(found[0][1])) if found else None

    def remember(self, key: str, digest: str, reply: object) -> None:
        id = self._database.execute(
            "INSERT INTO replies VALUES (NULL, ?, ?, ?)", (key, digest, json.dumps(reply))
        ).lastrowid
        self._database.execute("DELETE FROM replies WHERE id <= ?", ((id or 0) - _KEPT_KEYS,))

    def latest(self, table: str, keys: Sequence[object] = (), limit: int = -1) -> list[tuple[int, bytes]]:
        """A real-time table's records, each with its time, whose first keys are these."""
        query = "SELECT time, line FROM latest WHERE name = ? AND key >= ? AND key < ? ORDER BY key LIMIT ?"
        return self._database.execute(query, (table, prefix := key_of(keys), prefix + "~", limit)).fetchall()

    def count_latest(self, table: str) -> int:
        return int(self._database.execute("SELECT count(*) FROM latest WHERE name = ?", (table,)).fetchall()[0][0])

    def forget_latest(self, table: str | None, before: int = 2**62) -> None:
        self._database.execute("DELETE FROM latest WHERE coalesce(name = ?, true) AND time < ?", (table, before))
