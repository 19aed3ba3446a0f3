"""All that a run must not lose: positions, state tables and pending outputs. It changes in memory until a commit."""

import itertools
from collections import UserDict, defaultdict
from collections.abc import Callable, Collection, Mapping
from typing import Any

from chainwf.runtime.state.frames import Frame, StagedRows, joined
from chainwf.runtime.state.store import PINS, StateRecords, StateStore

_ROWS_IN_A_CHUNK = 200_000
_PARTS = ("loose", "held", "left", "right", "waiting", "told", "latest")


class TrackedNotes(UserDict[str, Any]):
    def __init__(self) -> None:
        super().__init__()
        self.changed: set[str] = set()

    def __setitem__(self, name: str, value: Any) -> None:
        self.data[name] = value
        self.changed.add(name)

    def __delitem__(self, name: str) -> None:
        del self.data[name]
        self.changed.add(name)


class StateTable:
    """Rows, in the chunks in which they were added. The first of those have the `ids` under which they are stored."""

    def __init__(self) -> None:
        self.chunks: list[Frame] = []
        self.ids: list[int] = []
        self.dropped: list[int] = []
        self.count = 0

    def rows(self, chunks: int | None = None) -> Frame | None:
        return joined(*self.chunks[:chunks])

    def add(self, rows: Frame | None) -> None:
        if isinstance(rows, StagedRows):
            self.chunks += [rows] if rows else []
        elif rows is not None:
            self.chunks += [rows.slice(start, _ROWS_IN_A_CHUNK) for start in range(0, len(rows), _ROWS_IN_A_CHUNK)]
        self.count += len(rows or ())

    def convert(self, change: Callable[[Frame], Frame]) -> None:
        """Put the same rows in each chunk's place."""
        chunks = list(map(change, self.chunks))
        self.drop()
        self.chunks, self.count = chunks, sum(map(len, chunks))

    def drop(self, chunks: int | None = None) -> None:
        self.count -= sum(map(len, self.chunks[:chunks]))
        self.dropped += self.ids[:chunks]
        del self.chunks[:chunks], self.ids[:chunks]

    def replace(self, rows: Frame | None) -> None:
        self.drop()
        self.add(None if rows is None else rows.combine_chunks())


class Checkpoint:
    """An owner is a node or one of its ports, perhaps followed by a space and one of its parts.

    Without `rows` it is only for a look, and its tables only tell whether they are empty.
    """

    def __init__(self, store: StateStore, *, rows: bool = True) -> None:
        self.store, stored = store, store.load(rows=rows)
        self._notes: dict[str, TrackedNotes] = defaultdict(TrackedNotes)
        self._tables: dict[str, StateTable] = defaultdict(StateTable)
        self._ids = itertools.count(max(stored.chunks, default=0) + 1)
        for (owner, name), value in stored.notes.items():
            self._notes[owner].data[name] = value
        for id, (owner, chunk) in stored.chunks.items():
            self._tables[owner].add(chunk)
            self._tables[owner].ids.append(id)

    def notes(self, owner: str) -> TrackedNotes:
        return self._notes[owner]

    def table(self, owner: str) -> StateTable:
        return self._tables[owner]

    def tables(self, parts: Collection[str] = _PARTS) -> list[StateTable]:
        return [own for owner, own in self._tables.items() if owner.rpartition(" ")[2] in parts]

    def notes_of(self, node: str) -> list[TrackedNotes]:
        return [notes for owner, notes in self._notes.items() if _owns(node, owner)]

    def notes_named(self, name: str) -> list[TrackedNotes]:
        return [notes for notes in self._notes.values() if name in notes]

    def tables_of(self, node: str, parts: Collection[str]) -> list[StateTable]:
        return [own for owner, own in self._tables.items() if _owns(node, owner) and owner.rpartition(" ")[2] in parts]

    def discard(self, node: str, parts: Collection[str] = _PARTS, *, notes: bool = True) -> None:
        for table in self.tables_of(node, parts):
            table.drop()
        if notes:
            for own in self.notes_of(node):
                own.clear()

    def rename(self, names: Mapping[str, str], removed: Collection[str]) -> None:
        """Give each node's notes and rows to its new name. Two may swap theirs."""
        names, pins = {old: new for old, new in names.items() if old != new}, self.notes(PINS)
        notes: dict[str, dict[str, Any]] = {PINS: {new: pins[old] for old, new in names.items() if old in pins}}
        tables: dict[str, list[Frame]] = {}
        for old, new in names.items():
            notes |= {new + owner[len(old) :]: dict(own) for owner, own in self._notes.items() if _owns(old, owner)}
            tables |= {new + o[len(old) :]: list(own.chunks) for o, own in self._tables.items() if _owns(old, o)}
        for node in (*names, *removed):
            self.discard(node)
            pins.pop(node, None)
        for owner, values in notes.items():
            self.notes(owner).update(values)
        for owner, chunks in tables.items():
            for chunk in chunks:
                self.table(owner).add(chunk)

    def commit(self) -> None:
        changes = StateRecords()
        for owner, notes in self._notes.items():
            while notes.changed:
                if (name := notes.changed.pop()) in notes:
                    changes.notes[owner, name] = notes[name]
                else:
                    changes.removed_notes.append((owner, name))
        for owner, table in self._tables.items():
            changes.removed_chunks += table.dropped
            table.dropped.clear()
            for chunk in table.chunks[len(table.ids) :]:
                table.ids.append(next(self._ids))
                changes.chunks[table.ids[-1]] = owner, chunk
        if any(vars(changes).values()):
            self.store.commit(changes)


def _owns(node: str, owner: str) -> bool:
    return owner == node or owner.startswith(f"{node}.") or owner in (f"{node} {part}" for part in _PARTS)
