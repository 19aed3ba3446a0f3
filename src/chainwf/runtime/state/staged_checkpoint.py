"""A stream's state in the staging area, from where any machine can go on with it.

One file of JSON has the notes and lists the chunks, so replacing it is the commit.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import PurePosixPath
from typing import Any

import pyarrow as pa

from chainwf.connectors.files.leases import KeptLease
from chainwf.connectors.files.remote import Location
from chainwf.core.errors import NodeError, Problem, RunError, invalid
from chainwf.core.remote_path import RemotePath, discard, remove
from chainwf.runtime.state.frames import Frame, Shelf, StagedRows
from chainwf.runtime.state.local_stores import CheckpointFolder, packed
from chainwf.runtime.state.store import StateRecords, StateStore

VERSION = 1
INDEX = "checkpoint.json"


class StagedCheckpoint(StateStore):
    """A new one takes over what the `earlier` checkpoint on this machine holds."""

    shelf: Shelf

    def __init__(self, area: Location, name: str, earlier: CheckpointFolder) -> None:
        self._area, self._earlier = area, earlier
        self.location = f"{area.label.rstrip('/')}/streams/{name}"
        with self._opening():
            self._folder = area.remote / "streams" / name
        self.shelf = Shelf(self._folder / "rows")
        self._notes: dict[tuple[str, str], Any] = {}
        self._chunks: dict[int, dict[str, Any]] = {}
        self._in_use: dict[int, Frame] = {}
        """Keeps the files of what is committed from being swept."""
        self._lease: KeptLease | None = None

    @contextmanager
    def held(self, reset: bool = False, patience: float = 0) -> Iterator[None]:
        self._lease = lease = KeptLease(self._folder)
        with self._opening():
            if not lease.wait(patience):
                raise invalid(f"another run of this stream is using the checkpoint {self.location}")
        try:
            with self._opening():
                if reset or not (self._folder / INDEX).exists():
                    self.commit(StateRecords() if reset else self._earlier.load())
            yield
            with suppress(OSError):
                lease.renew()
                self._remove_strays()
        finally:
            lease.release()

    def load(self, *, rows: bool = True) -> StateRecords:
        found = StateRecords()
        with self._opening():
            if not (self._folder / INDEX).exists():
                return self._earlier.load(rows=rows)
            index = json.loads((self._folder / INDEX).read_bytes())
            if index["version"] > VERSION:
                raise invalid(
                    f"the checkpoint {self.location} has version {index['version']}, which needs a newer chainwf"
                )
            found.notes = {(owner, name): value for owner, name, value in index["notes"]}
            for chunk in index["chunks"]:
                found.chunks[chunk["id"]] = chunk["owner"], self._read(chunk) if rows else pa.table({"": pa.nulls(1)})
            if rows:
                self._notes, self._chunks = dict(found.notes), {chunk["id"]: chunk for chunk in index["chunks"]}
                self._in_use = {id: chunk for id, (_, chunk) in found.chunks.items()}
                self._remove_strays()
        return found

    def commit(self, changes: StateRecords) -> None:
        assert self._lease
        try:
            with self._area.reporting():
                added = {
                    id: {"id": id, "owner": owner, **self._write(rows)} for id, (owner, rows) in changes.chunks.items()
                }
                removed = [self._chunks.pop(id) for id in changes.removed_chunks]
                self._chunks |= added
                self._notes = {key: value for key, value in self._notes.items() if key not in changes.removed_notes}
                self._notes |= changes.notes
                notes = [[*key, value] for key, value in self._notes.items()]
                index = {"version": VERSION, "notes": notes, "chunks": list(self._chunks.values())}
                self._lease.renew()
                (self._folder / INDEX).write_bytes(json.dumps(index).encode())
        except NodeError as error:
            raise RunError([Problem(message=f"cannot write the checkpoint in {error.message}")]) from None
        self._in_use |= {id: rows for id, (_, rows) in changes.chunks.items()}
        for chunk in removed:
            del self._in_use[chunk["id"]]
            if "arrow" in chunk:
                discard(self.shelf.folder / chunk["arrow"])
        self.shelf.sweep()

    def _write(self, rows: Frame) -> dict[str, Any]:
        if isinstance(rows, StagedRows):
            return {"columns": rows.column_names, "parts": [[self._name(p.path), p.rows, p.times] for p in rows.parts]}
        (path := self.shelf.new_path()).write_bytes(bytes(packed(rows)))
        return {"arrow": path.name}

    def _read(self, chunk: dict[str, Any]) -> Frame:
        folder = self.shelf.folder
        if "arrow" in chunk:
            return pa.ipc.open_stream((folder / chunk["arrow"]).read_bytes()).read_all()
        parts = [self.shelf.known(folder / name, rows, times) for name, rows, times in chunk["parts"]]
        return StagedRows(tuple(parts), chunk["columns"], self.shelf)

    def _name(self, path: RemotePath) -> str:
        return str(PurePosixPath(path.path).relative_to(self.shelf.folder.path))

    def _remove_strays(self) -> None:
        """What a batch that was never committed has left."""
        names = [
            name
            for c in self._chunks.values()
            for name in ([c["arrow"]] if "arrow" in c else [p[0] for p in c["parts"]])
        ]
        wanted = {name.partition("/")[0] for name in names}
        for path in self.shelf.folder.iterdir():
            if path.name not in wanted:
                remove(path)

    @contextmanager
    def _opening(self) -> Iterator[None]:
        try:
            with self._area.reporting():
                yield
        except NodeError as error:
            raise invalid(f"cannot use the checkpoint in {error.message}", error.hint) from None
