"""All that a stream must not lose, in one SQLite file. Changes are made in memory, and a commit stores them at once."""

import json
import sqlite3
import time
from collections.abc import Iterator, MutableMapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from chainwf.errors import Problem, RunError, invalid
from chainwf.folders import locked

VERSION = 1
FILE = "checkpoint.db"

_ROWS_IN_A_CHUNK = 200_000
_SETTINGS = """PRAGMA page_size = 16384; PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF"""
_TABLES = f"""BEGIN;
    CREATE TABLE notes (owner TEXT, name TEXT, value TEXT NOT NULL, PRIMARY KEY (owner, name));
    CREATE TABLE chunks (id INTEGER PRIMARY KEY, owner TEXT NOT NULL, arrow BLOB NOT NULL);
    PRAGMA user_version = {VERSION}; COMMIT"""


class Notes(MutableMapping[str, Any]):
    def __init__(self) -> None:
        self.values_: dict[str, Any] = {}
        self.changed: set[str] = set()

    def __getitem__(self, name: str) -> Any:
        return self.values_[name]

    def __setitem__(self, name: str, value: Any) -> None:
        self.values_[name] = value
        self.changed.add(name)

    def __delitem__(self, name: str) -> None:
        del self.values_[name]
        self.changed.add(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self.values_)

    def __len__(self) -> int:
        return len(self.values_)


class Pile:
    """Rows, in the chunks in which they were added. The first of those have the `ids` under which they are stored."""

    def __init__(self) -> None:
        self.chunks: list[pa.Table] = []
        self.ids: list[int] = []
        self.dropped: list[int] = []
        self.count = 0

    def rows(self, chunks: int | None = None) -> pa.Table | None:
        return pa.concat_tables(some, promote_options="permissive") if (some := self.chunks[:chunks]) else None

    def add(self, rows: pa.Table | None) -> None:
        for start in range(0, len(rows), _ROWS_IN_A_CHUNK) if rows is not None else ():
            assert rows is not None
            self.chunks.append(rows.slice(start, _ROWS_IN_A_CHUNK))
            self.count += len(self.chunks[-1])

    def drop(self, chunks: int | None = None) -> None:
        self.count -= sum(map(len, self.chunks[:chunks]))
        self.dropped += self.ids[:chunks]
        del self.chunks[:chunks], self.ids[:chunks]

    def replace(self, rows: pa.Table | None) -> None:
        self.drop()
        self.add(None if rows is None else rows.combine_chunks())


class Checkpoint(ExitStack):
    """One process has it at a time. Another waits for it up to `patience` seconds."""

    def __init__(self, folder: Path, reset: bool = False, patience: float = 0) -> None:
        super().__init__()
        self.folder = folder
        self._notes: dict[str, Notes] = {}
        self._piles: dict[str, Pile] = {}
        with ExitStack() as undoing:
            try:
                folder.mkdir(parents=True, exist_ok=True, mode=0o700)
                self._lock(undoing, patience)
                for file in folder.glob(f"{FILE}*") if reset else ():
                    file.unlink()
                self._database = sqlite3.connect(folder / FILE, isolation_level=None)
                undoing.callback(self._database.close)
                self._load()
            except (OSError, ValueError, sqlite3.Error, pa.ArrowException) as error:
                raise invalid(
                    f"cannot use the checkpoint {folder}: {error}", "--reset starts the stream anew"
                ) from None
            self.push(undoing.pop_all())

    def notes(self, owner: str) -> Notes:
        return self._notes.setdefault(owner, Notes())

    def pile(self, owner: str) -> Pile:
        return self._piles.setdefault(owner, Pile())

    def commit(self) -> None:
        notes = [(owner, notes) for owner, notes in self._notes.items() if notes.changed]
        piles = [
            (owner, pile) for owner, pile in self._piles.items() if pile.dropped or len(pile.ids) < len(pile.chunks)
        ]
        if not (notes or piles):
            return
        with self._transaction() as database:
            for owner, own in notes:
                for name in own.changed:
                    if name in own:
                        database.execute("REPLACE INTO notes VALUES (?, ?, ?)", (owner, name, json.dumps(own[name])))
                    else:
                        database.execute("DELETE FROM notes WHERE owner = ? AND name = ?", (owner, name))
                own.changed.clear()
            for owner, pile in piles:
                database.executemany("DELETE FROM chunks WHERE id = ?", [(id,) for id in pile.dropped])
                pile.dropped.clear()
                for chunk in pile.chunks[len(pile.ids) :]:
                    added = database.execute("INSERT INTO chunks VALUES (NULL, ?, ?)", (owner, _packed(chunk)))
                    pile.ids.append(added.lastrowid or 0)

    def _lock(self, undoing: ExitStack, patience: float) -> None:
        deadline = time.monotonic() + patience
        while True:
            try:
                return undoing.enter_context(locked(self.folder, wait=False))
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    raise invalid(f"another run of this stream is using the checkpoint {self.folder}") from None
                time.sleep(0.1)

    def _load(self) -> None:
        database = self._database
        ((version,),) = database.execute("PRAGMA user_version")
        if version > VERSION:
            raise invalid(f"the checkpoint {self.folder} has version {version}, which needs a newer chainwf")
        database.executescript(_SETTINGS)
        if not version:
            database.executescript(_TABLES)
        for owner, name, value in database.execute("SELECT * FROM notes ORDER BY rowid"):
            self.notes(owner).values_[name] = json.loads(value)
        for id, owner, arrow in database.execute("SELECT * FROM chunks ORDER BY id"):
            self.pile(owner).add(pa.ipc.open_stream(arrow).read_all())
            self.pile(owner).ids.append(id)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            self._database.execute("BEGIN")
            yield self._database
            self._database.execute("COMMIT")
        except sqlite3.Error as error:
            raise RunError([Problem(message=f"cannot write the checkpoint {self.folder}: {error}")]) from None


def _packed(rows: pa.Table) -> memoryview:
    with pa.ipc.new_stream(out := pa.BufferOutputStream(), rows.schema) as writer:
        writer.write_table(rows)
    return memoryview(out.getvalue())
