"""A stream's rows, in memory or in the staging area. What operators do with rows works on both."""

from __future__ import annotations

import os
import weakref
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from chainwf.core.plan.engine import Engine, Local, Result
from chainwf.core.plan.relations import Batch, EmbeddedEngine, Relation, Statement, Stored, read_part
from chainwf.core.plan.schema import Schema
from chainwf.core.plan.streams import AT, DUE, END
from chainwf.core.remote_path import RemotePath, discard
from chainwf.engines.duckdb import DuckDBEngine

_TIMES = (AT, DUE, END)


@dataclass(frozen=True)
class StagedPart:
    """A Parquet file that fits in an executor's memory. `times` has each time column's least, greatest and NULLs."""

    path: RemotePath
    rows: int
    times: Mapping[str, Sequence[Any]]

    @classmethod
    def at(cls, path: RemotePath) -> StagedPart:
        import pyarrow.parquet as pq

        with path.open() as stream:
            footer = pq.read_metadata(stream)
        times, groups = {}, [footer.row_group(number) for number in range(footer.num_row_groups)]
        for place in (place for place in range(footer.num_columns) if footer.schema.column(place).path in _TIMES):
            found = [group.column(place).statistics for group in groups if group.num_rows]
            ends = [end for one in found if one.has_min_max for end in (one.min, one.max)]
            nulls = sum(one.null_count for one in found)
            times[footer.schema.column(place).path] = min(ends, default=None), max(ends, default=None), nulls
        return cls(path, footer.num_rows, times)


@dataclass(frozen=True)
class StagedRows:
    """Its files may have further columns. It has the methods of Arrow's tables that cost no work."""

    parts: tuple[StagedPart, ...]
    column_names: list[str]
    shelf: Shelf

    def __len__(self) -> int:
        return sum(part.rows for part in self.parts)

    def select(self, names: Sequence[str]) -> StagedRows:
        return replace(self, column_names=list(names))

    def drop_columns(self, name: str) -> StagedRows:
        return self.select([other for other in self.column_names if other != name])

    def combine_chunks(self) -> StagedRows:
        return self

    def only(self, parts: Sequence[StagedPart]) -> StagedRows | None:
        return replace(self, parts=tuple(parts)) if parts else None

    def each(self, work: PartWork[Result]) -> tuple[list[StagedRows | None], list[Result]]:
        """Have executors make some tables of each part. Gives the first of all, the second..., and the remarks."""
        folder = self.shelf.folder
        tasks = [partial(_on_part, work, part.path, self.column_names, folder) for part in self.parts]
        with self.shelf.engine.session() as session:
            results = session.perform(tasks)
        columns = zip(*(made for made, _ in results), strict=True)
        return [self.shelf.gathered(list(filter(None, made))) for made in columns], [remark for _, remark in results]


Frame: TypeAlias = pa.Table | StagedRows
PartWork = Callable[[pa.Table, EmbeddedEngine], tuple[Sequence[pa.Table | None], Result]]
Written = tuple[StagedPart, list[str]]


class Shelf:
    """The folder of a stream's rows. A file is `swept` once nothing in this process refers to it."""

    engine: Engine
    embedded: DuckDBEngine

    def __init__(self, folder: RemotePath) -> None:
        self.folder = folder
        self._tracked = weakref.WeakValueDictionary[str, RemotePath]()
        self._unused: deque[RemotePath] = deque()

    def new_path(self) -> RemotePath:
        return self.folder / os.urandom(10).hex()

    def known(self, path: RemotePath, rows: int, times: Mapping[str, Sequence[Any]]) -> StagedPart:
        """Several tables may have one file, and must then have one object for it."""
        if (tracked := self._tracked.get(path.path)) is None:
            tracked = self._tracked[path.path] = path
            weakref.finalize(path, self._unused.append, replace(path)).atexit = False
        return StagedPart(tracked, rows, times)

    def adopt(self, parts: Sequence[StagedPart], names: Sequence[str]) -> StagedRows:
        own = [self.known(part.path, part.rows, part.times) for part in parts]
        return StagedRows(tuple(part for part in own if part.rows), list(names), self)

    def gathered(self, written: Sequence[Written]) -> StagedRows | None:
        names = dict.fromkeys(name for _, own in written for name in own)
        return self.adopt([part for part, _ in written], list(names)) if written else None

    def put(self, rows: Frame) -> StagedRows:
        if isinstance(rows, StagedRows):
            return rows
        return self.adopt([write_part(rows, self.folder, self.embedded)[0]], rows.column_names)

    def computed(self, statement: Statement) -> tuple[StagedRows, Schema]:
        with self.engine.session() as session:
            stored = session.store(statement, Schema(), self.new_path())
        parts = [StagedPart.at(path) for path in stored.parts if isinstance(path, RemotePath)]
        return self.adopt(parts, stored.schema.names), stored.schema

    def sweep(self) -> None:
        """A statement's result is a folder, which goes with the last of its files."""
        while self._unused:
            path = self._unused.popleft()
            is_needed = path.parent == self.folder or any(own.startswith(path.parent.path) for own in self._tracked)
            discard(path if is_needed else path.parent)


def write_part(rows: pa.Table, folder: RemotePath, embedded: DuckDBEngine | Local) -> Written:
    """In the types that Spark reads."""
    from chainwf.engines.spark.relations import copy_part

    path = folder / f"{os.urandom(10).hex()}.parquet"
    copy_part(rows, embedded.describe(Statement.of(rows)), path, embedded)
    return StagedPart.at(path), rows.column_names


def _on_part(
    work: PartWork[Result], path: RemotePath, names: list[str], folder: RemotePath, local: Local
) -> tuple[list[Written | None], Result]:
    made, remark = work(_columns_of(path, names), local)
    return [write_part(rows, folder, local) if rows else None for rows in made], remark


def _columns_of(path: RemotePath, names: Sequence[str]) -> pa.Table:
    rows = read_part(path)
    return pa.table({name: rows[name] if name in rows.column_names else pa.nulls(len(rows)) for name in names})


def relation(rows: Frame | None, schema: Schema) -> Relation:
    if isinstance(rows, StagedRows):
        return Stored(tuple(part.path for part in rows.parts), schema, len(rows)) if rows else schema
    return schema if rows is None else Batch(rows, schema)


def in_memory(rows: Frame) -> pa.Table:
    if not isinstance(rows, StagedRows):
        return rows
    parts = [_columns_of(part.path, rows.column_names) for part in rows.parts]
    return joined(*parts) or pa.table({name: pa.nulls(0) for name in rows.column_names})


def joined(*frames: Frame | None) -> Frame | None:
    some = [rows for rows in frames if rows]
    tables, staged = [r for r in some if isinstance(r, pa.Table)], [r for r in some if isinstance(r, StagedRows)]
    table = pa.concat_tables(tables, promote_options="permissive") if tables else None
    if not staged:
        return table
    staged += [staged[0].shelf.put(table)] if table else []
    names = dict.fromkeys(name for rows in staged for name in rows.column_names)
    return StagedRows(tuple(part for rows in staged for part in rows.parts), list(names), staged[0].shelf)


def split(rows: pa.Table, mask: pa.Array) -> tuple[pa.Table | None, pa.Table | None]:
    """The rows where it is true, and the others."""
    count = pc.sum(mask).as_py()
    if not count or count == len(rows):
        return (rows, None) if count else (None, rows)
    return rows.filter(mask), rows.filter(pc.invert(mask))


def before(rows: Frame | None, column: str, time: int) -> tuple[Frame | None, Frame | None]:
    """The rows that are earlier or have no time, and the others."""
    if not isinstance(rows, StagedRows):
        return split(rows, pc.less(rows[column], time).fill_null(True)) if rows else (None, None)
    early, late, mixed = list[StagedPart](), list[StagedPart](), list[StagedPart]()
    for part in rows.parts:
        least, greatest, nulls = part.times[column]
        (early if greatest is None or greatest < time else late if least >= time and not nulls else mixed).append(part)
    halves = some.each(partial(_before, column, time))[0] if (some := rows.only(mixed)) else [None, None]
    return joined(rows.only(early), halves[0]), joined(rows.only(late), halves[1])


def _before(column: str, time: int, rows: pa.Table, _: EmbeddedEngine) -> tuple[Sequence[pa.Table | None], None]:
    return before(rows, column, time), None


def around(rows: Frame, column: str, first: int, last: int) -> Frame | None:
    """At least the rows from the one time to the other."""
    if not isinstance(rows, StagedRows):
        return rows.filter(pc.and_(pc.greater_equal(rows[column], first), pc.less_equal(rows[column], last)))
    spans = ((part, part.times[column]) for part in rows.parts)
    return rows.only([part for part, span in spans if span[0] is not None and span[0] <= last and span[1] >= first])


def extremes(rows: Frame | None, column: str) -> tuple[int, int] | None:
    """The least time and the greatest, if there is any."""
    if isinstance(rows, StagedRows):
        ends = [end for part in rows.parts for end in part.times[column][:2] if end is not None]
    else:
        ends = [end for end in pc.min_max(rows[column]).as_py().values() if end is not None] if rows else []
    return (min(ends), max(ends)) if ends else None
