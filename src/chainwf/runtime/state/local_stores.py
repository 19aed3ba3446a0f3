"""State on this machine's disk: a stream's in one SQLite file, and a batch run's position in a table as JSON."""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from pathlib import Path

import pyarrow as pa

from chainwf.connectors.files import atomic
from chainwf.core.errors import NodeError, Problem, RunError, invalid
from chainwf.core.folders import data_home, locked
from chainwf.planner.keys import SHORT, digest
from chainwf.runtime.state.store import PINS, RESTORED, STREAM, StateRecords, StateStore

VERSION = 2
CURSOR_VERSION = 2
CHECKPOINT_FILE = "checkpoint.db"

_SETTINGS = """PRAGMA page_size = 16384; PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF"""
_TABLES = """CREATE TABLE notes (owner TEXT, name TEXT, value TEXT NOT NULL, PRIMARY KEY (owner, name));
    CREATE TABLE chunks (id INTEGER PRIMARY KEY, owner TEXT NOT NULL, arrow BLOB NOT NULL)"""
_OWNER_IN_VERSION_1 = f"""CASE WHEN owner = 'stream' AND name IN ('id', 'began', 'workflow', 'started') THEN '{STREAM}'
    WHEN owner = 'pins' AND (value LIKE '{{%"columns": [%' OR value LIKE '{{"types": {{%') THEN '{PINS}'
    ELSE owner END"""


class CheckpointFolder(StateStore):
    """The note `RESTORED` is a file beside the database, so that a restore need not open that."""

    location: Path

    def __init__(self, folder: Path) -> None:
        self.location, self._file = folder, folder / CHECKPOINT_FILE

    @contextmanager
    def held(self, reset: bool = False, patience: float = 0) -> Iterator[None]:
        with ExitStack() as holding:
            with self._opening():
                self.location.mkdir(parents=True, exist_ok=True, mode=0o700)
                self._lock(holding, time.monotonic() + patience)
                if reset:
                    for file in self.location.glob(f"{CHECKPOINT_FILE}*"):
                        file.unlink()
                self._database = holding.enter_context(closing(sqlite3.connect(self._file, isolation_level=None)))
                version = self._version(self._database)
                self._database.executescript(_SETTINGS)
                if version < VERSION:
                    upgrade = f"UPDATE notes SET owner = {_OWNER_IN_VERSION_1}" if version else _TABLES
                    self._database.executescript(f"BEGIN; {upgrade}; PRAGMA user_version = {VERSION}; COMMIT")
            yield

    def load(self, *, rows: bool = True) -> StateRecords:
        found = StateRecords()
        if not self._file.is_file():
            return found
        with self._opening(), closing(sqlite3.connect(self._file, 30)) as database:
            database.execute("BEGIN")
            if not (version := self._version(database)):
                return found
            owners = _OWNER_IN_VERSION_1 if version == 1 else "owner"
            for owner, name, value in database.execute(f"SELECT {owners}, name, value FROM notes ORDER BY rowid"):
                found.notes[owner, name] = json.loads(value)
            chunks = f"SELECT id, owner, {'arrow' if rows else 'NULL'} FROM chunks ORDER BY id"
            for id, owner, arrow in database.execute(chunks):
                found.chunks[id] = owner, pa.ipc.open_stream(arrow).read_all() if rows else pa.table({"": pa.nulls(1)})
        if (self.location / RESTORED).exists():
            found.notes[STREAM, RESTORED] = True
        return found

    def commit(self, changes: StateRecords) -> None:
        notes = ((*key, json.dumps(value)) for key, value in changes.notes.items())
        chunks = ((id, owner, packed(rows)) for id, (owner, rows) in changes.chunks.items())
        try:
            self._database.execute("BEGIN")
            self._database.executemany("DELETE FROM notes WHERE owner = ? AND name = ?", changes.removed_notes)
            self._database.executemany("REPLACE INTO notes VALUES (?, ?, ?)", notes)
            self._database.executemany("DELETE FROM chunks WHERE id = ?", zip(changes.removed_chunks, strict=True))
            self._database.executemany("INSERT INTO chunks VALUES (?, ?, ?)", chunks)
            self._database.execute("COMMIT")
        except sqlite3.Error as error:
            raise RunError([Problem(message=f"cannot write the checkpoint {self.location}: {error}")]) from None
        if (STREAM, RESTORED) in changes.removed_notes:
            (self.location / RESTORED).unlink(missing_ok=True)

    def delivery_lock(self) -> AbstractContextManager[None]:
        (self.location / "delivering").mkdir(exist_ok=True)
        return locked(self.location / "delivering")

    def _lock(self, holding: ExitStack, deadline: float) -> None:
        while True:
            with suppress(BlockingIOError):
                return holding.enter_context(locked(self.location, wait=False))
            if time.monotonic() >= deadline:
                raise invalid(f"another run of this stream is using the checkpoint {self.location}")
            time.sleep(0.1)

    def _version(self, database: sqlite3.Connection) -> int:
        ((version,),) = database.execute("PRAGMA user_version")
        if version > VERSION:
            raise invalid(f"the checkpoint {self.location} has version {version}, which needs a newer chainwf")
        return int(version)

    @contextmanager
    def _opening(self) -> Iterator[None]:
        """A sound checkpoint must not be thrown away for a full disk."""
        try:
            yield
        except (OSError, ValueError, sqlite3.Error, pa.ArrowException) as error:
            hint = "--reset starts the stream anew"
            is_outside = isinstance(error, sqlite3.OperationalError) and error.sqlite_errorcode != sqlite3.SQLITE_ERROR
            if is_outside or getattr(error, "errno", None):
                hint = "it need not be damaged: make room or mend its permissions, and start again"
            raise invalid(f"cannot use the checkpoint {self.location}: {error}", hint) from None


class CursorFile(StateStore):
    """It holds no rows, and two notes of no owner: the `position`, and in a second file the `next` one."""

    def __init__(self, name: str) -> None:
        self.location = file = data_home() / "cursors" / f"{digest(name, SHORT)}.json"
        self._files = {"position": file, "next": file.with_suffix(".next")}

    def load(self, *, rows: bool = True) -> StateRecords:
        found = StateRecords()
        with suppress(FileNotFoundError):
            position = found.notes["", "position"] = json.loads(self._files["position"].read_bytes())
            if position["version"] > CURSOR_VERSION:
                raise NodeError(f"{self.location} has version {position['version']}, which needs a newer chainwf")
        with suppress(FileNotFoundError, ValueError):  # A run that was killed may have left it half written.
            found.notes["", "next"] = json.loads(self._files["next"].read_bytes())
        return found

    def commit(self, changes: StateRecords) -> None:
        draft = self._files["position"].with_suffix(".draft")
        draft.parent.mkdir(parents=True, exist_ok=True)
        with locked(draft.parent):
            for (_, name), position in changes.notes.items():
                draft.write_text(json.dumps(position | {"version": CURSOR_VERSION}))
                atomic.replace_file(draft, self._files[name])
            for _, name in changes.removed_notes:
                self._files[name].unlink(missing_ok=True)


def packed(rows: pa.Table) -> memoryview:
    with pa.ipc.new_stream(out := pa.BufferOutputStream(), rows.schema) as writer:
        writer.write_table(rows)
    return memoryview(out.getvalue())
