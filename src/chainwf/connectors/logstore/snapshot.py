"""A log as it is at one moment: its archive's files, and its buffer in one more."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from sqlglot import exp

from chainwf.connectors.files.parquet_portions import portions_of
from chainwf.connectors.files.remote import Location
from chainwf.connectors.files.spool import new_file
from chainwf.connectors.logstore.buffer import Buffer, KeptReject
from chainwf.connectors.logstore.columns import INSTANTS, OTHERS, TIME, Fields, parsed
from chainwf.connectors.logstore.search.conditions import condition_for
from chainwf.connectors.logstore.settings import ARCHIVE
from chainwf.core.errors import NodeError, excerpt, suggest
from chainwf.core.plan.relations import EmbeddedEngine, ParquetFiles, Statement
from chainwf.core.plan.schema import TEXT, Schema
from chainwf.core.plan.source import Portion, Source
from chainwf.core.remote_path import AnyPath
from chainwf.core.sql import trees

REJECTS = "rejects"

_POSTS_AT_ONCE = 200
_MAX_KEPT_BYTES = 100_000_000

Connections = Callable[[str], str]
Span = tuple[float, float]
"""In seconds since 1970."""
ALL_TIME: Span = (-math.inf, math.inf)


def location_of(buffer: Buffer, connection: Connections) -> Location:
    if name := buffer.settings().archive:
        return Location.under(name, connection(name), f"{buffer.name}-{buffer.note('id')}")
    return Location(f"of the log '{buffer.name}'", str(buffer.folder / "archive"))


def archived_files(buffer: Buffer, connection: Connections, names: Sequence[str]) -> list[AnyPath]:
    """An archive's files. The engine reads of remote ones only what it needs."""
    location = location_of(buffer, connection)
    with location.reporting():
        folder: AnyPath = location.remote if location.url else Path(location.path)
    return [folder / unquote(name) for name in names]


@dataclass(eq=False)
class LogSnapshot(Source):
    """Its rows have the stored columns, which `query` turns into the log's own."""

    fields: Fields
    timezone: str
    files: tuple[AnyPath, ...]
    stamp: str | None
    embedded: EmbeddedEngine
    scan_cost: float = 1.0
    archived_bytes: int = 0

    def schema(self) -> Schema:
        return self.fields.stored()

    def fingerprint(self) -> str | None:
        return self.stamp

    def scan(self, columns: frozenset[str] | None) -> ParquetFiles:
        return ParquetFiles(self.files, columns=tuple(self.schema().names))

    def divided_size(self) -> int | None:
        return None if self.stamp is None else self.archived_bytes + Path(str(self.files[-1])).stat().st_size

    def portions(self, columns: frozenset[str] | None, notes: dict[str, Any]) -> list[Portion]:
        """No file of the archive ever changes. The last file is the buffer."""
        keys = [*map(str, self.files[:-1]), str(self.stamp)]
        return portions_of(ParquetFiles(self.files), keys, self.embedded)

    def statement(self) -> Statement:
        return Statement(self.query(trees.table("stored"), {}), {"stored": self.scan(None)}, self.timezone)

    def searched(
        self, rows: exp.Table, declared: Mapping[str, str], search: str, embedded: EmbeddedEngine
    ) -> tuple[exp.Select, Sequence[NodeError]]:
        """The records that match, in the columns that a stream would give them; and what to warn of."""
        condition = condition_for(search, self.fields, self.statement(), embedded)
        test = condition.over_stored(self.fields, self.timezone)
        matches = trees.select("SELECT * FROM $rows WHERE $test", rows=rows, test=test)
        return self.query(matches, {**declared, OTHERS: TEXT}), [*condition.faults, *condition.doubts]

    def query(self, rows: exp.Table | exp.Select, declared: Mapping[str, str]) -> exp.Select:
        """A value that does not fit a declared type is an error."""
        items = []
        types = with_declared(self.fields.types(), declared)
        for name, (value, is_unfit) in self.fields.values(types, self.timezone).items():
            if is_unfit and name.lower() in map(str.lower, declared):
                message = f"the field '{name}' has a value of another type than 'types' says"
                value = trees.case([(is_unfit, trees.call("error", trees.literal(message)))], value)
            items.append(trees.named(value, name))
        return trees.select("SELECT $items FROM $rows", items=[*items, trees.column(TIME)], rows=rows)


def with_declared(types: Mapping[str, str], declared: Mapping[str, str]) -> dict[str, str]:
    spellings = {name.lower(): name for name in types}
    return {**types, **{spellings.get(name.lower(), name): type for name, type in declared.items()}}


class _Converted(NamedTuple):
    """A buffer's records up to `end`. `start` names all else that they follow from."""

    start: str
    end: int
    fields: Fields
    parts: list[pa.Table]


_latest: list[_Converted] = []
"""Of the last log that was looked at, so that the next search converts only the records that have come since."""


def snapshot(
    buffer: Buffer, table: str | None, connection: Connections, embedded: EmbeddedEngine, span: Span = ALL_TIME
) -> LogSnapshot:
    """Of all records, of a real-time `table`, or of the table `rejects`. It may lack records outside the `span`."""
    with buffer.transaction():
        settings, fields, files = buffer.settings(), Fields(buffer.note("fields", {})), buffer.note("files", [])
        stamp = json.dumps([buffer.note("id"), buffer.note("archive"), buffer.end(), settings.model_dump()])
        start = json.dumps([buffer.note("id"), buffer.note("archive"), fields.known, settings.model_dump()])
        known = next((one for one in _latest if one.start == start and one.end <= buffer.end()), None)
        posts, latest = ([], buffer.latest(table)) if table else (buffer.posts(ARCHIVE, known.end if known else 0), [])
        spans, end = buffer.note("spans", {}), buffer.end()
    files = [file for file in files if (own := spans.get(file[0], ALL_TIME))[0] <= span[1] and span[0] <= own[1]]
    tables = buffer.note("tables", {})
    if table == REJECTS and table not in tables:
        return _stored(_rejects(buffer, fields := Fields()), LogSnapshot(fields, settings.timezone, (), None, embedded))
    if table and table not in tables:
        raise NodeError(
            f"the log '{buffer.name}' has no real-time table {excerpt(table)}",
            suggest(table, [*tables, REJECTS], "tables"),
            setting="table",
        )
    if table:
        fields, files, times = Fields(), [], pa.array([moment for moment, _ in latest], INSTANTS)
        parts = [fields.of_records(parsed([line for _, line in latest]), pa.arange(0, len(latest)), times)]
    else:
        fields, parts = (deepcopy(known.fields), list(known.parts)) if known else (fields, [])
        for first in range(0, len(posts) or not parts, _POSTS_AT_ONCE):
            parts.append(fields.table(posts[first : first + _POSTS_AT_ONCE], settings, embedded))
        is_small = sum(part.nbytes for part in parts) <= _MAX_KEPT_BYTES and len(parts) <= _POSTS_AT_ONCE
        _latest[:] = [_Converted(start, end, deepcopy(fields), parts)] if is_small else []
    paths = archived_files(buffer, connection, [file[0] for file in sorted(files, key=lambda file: file[3])])
    found = LogSnapshot(fields, settings.timezone, tuple(paths), None if table or span != ALL_TIME else stamp, embedded)
    found.archived_bytes = sum(file[2] for file in files)
    rows = pa.concat_tables(parts, promote_options="default")
    if span != ALL_TIME:
        seconds = pc.divide(rows[TIME].cast(pa.int64()).cast(pa.float64(), safe=False), 1e6)
        rows = rows.filter(pc.and_(pc.greater(seconds, span[0] - 1), pc.less(seconds, span[1] + 1)))
    return _stored(rows, found)


def _stored(rows: pa.Table, found: LogSnapshot) -> LogSnapshot:
    with new_file(found, "buffer.parquet") as path:
        pq.write_table(rows, path, compression="lz4")
    found.files = (*found.files, path)
    return found


def _rejects(buffer: Buffer, fields: Fields) -> pa.Table:
    """A stand-in comes first and is cut off again, so that the columns are the same whatever was rejected."""
    kept = [KeptReject(0, 0, 0, "", ""), *reversed(buffer.rejects())]
    records = [{"line": one.line, "reason": one.reason, "text": one.text} for one in kept]
    times = pa.array([round(one.received * 1e6) for one in kept], INSTANTS)
    return fields.of_records(records, pa.array([one.id for one in kept]), times).slice(1)
