"""Follow a log by its records' numbers: in the buffer, or in the archive if they have moved on."""

import json
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
from sqlglot import exp

from chainwf.connectors.files.paths import NothingThere
from chainwf.connectors.logstore.buffer import Buffer
from chainwf.connectors.logstore.columns import OTHERS, SERIAL, TIME, Fields, Values
from chainwf.connectors.logstore.search.conditions import condition_for
from chainwf.connectors.logstore.search.grammar import parse_search
from chainwf.connectors.logstore.settings import ARCHIVE
from chainwf.connectors.logstore.snapshot import Connections, archived_files, with_declared
from chainwf.core.errors import NodeError, counted
from chainwf.core.plan.relations import Batch, EmbeddedEngine, ParquetFiles, Statement
from chainwf.core.plan.schema import INSTANT, TEXT, Column, Schema
from chainwf.core.plan.streams import Arrival, Followed, Following
from chainwf.core.sql import trees

_USUAL_BYTES = 128
_UNFIT = "__chainwf_unfit"


@dataclass(frozen=True)
class _Wanted:
    logs: Path
    name: str
    types: dict[str, str]
    search: str | None


def follow_log(
    logs: Path,
    name: str,
    declared: Mapping[str, str],
    pins: Mapping[str, Any],
    connection: Connections,
    embedded: EmbeddedEngine,
    search: str | None = None,
) -> Followed | None:
    """None while the log has no records. A `search` need not wait for any, since `_others` takes what comes."""
    if search is not None:
        parse_search(search)
        declared = {**declared, OTHERS: TEXT}
    if not pins:
        try:
            with closing(Buffer(logs, name)) as buffer, buffer.transaction():
                fields = Fields(buffer.note("fields", {}))
                fields.table(buffer.posts(ARCHIVE, 0, 2**24), buffer.settings(), embedded)
        except NothingThere:
            fields = Fields()
        if not (types := with_declared(fields.types(), declared)):
            return None
        pins = {"types": types}
    schema = Schema.of([*(Column(*pair) for pair in pins["types"].items()), Column(TIME, INSTANT)])
    wanted = _Wanted(logs, name, pins["types"], search)
    return Followed(schema, dict(pins), partial(LogFollower, wanted, connection, embedded))


class LogFollower:
    """If its log is deleted, it goes on with the next one of that name."""

    unit = "records"

    def __init__(self, wanted: _Wanted, connection: Connections, embedded: EmbeddedEngine, how: Following) -> None:
        self._wanted, self._connection, self._embedded, self._how = wanted, connection, embedded, how
        self._is_understood = False
        self._attach(Buffer(wanted.logs, wanted.name, create=True))

    def poll(self, most_bytes: int) -> Arrival | None:
        is_deleted = self._buffer.is_deleted()
        try:
            if arrival := self._next(most_bytes):
                return arrival
        except NodeError:
            archived = self._buffer.note("archive", {"end": 0})["end"]
            if not self._buffer.is_deleted() or self._how.notes["next"] >= archived:
                raise
            lost, self._how.notes["next"] = archived - self._how.notes["next"], archived
            self._how.warn(f"the log '{self._buffer.name}' was deleted with {counted(lost, 'record')} unread")
            return None
        if is_deleted:
            with suppress(NothingThere):
                old, new = self._buffer, Buffer(self._wanted.logs, self._wanted.name)
                self._attach(new)
                old.close()
        return None

    def _attach(self, buffer: Buffer) -> None:
        how, id = self._how, buffer.note("id")
        self._buffer, self._end = buffer, buffer.end()
        if how.notes.setdefault("log", id) != id:
            how.warn(f"the log '{buffer.name}' was deleted and made again; the new one is read from its start")
            how.notes.update(log=id, next=0)
        if "next" not in how.notes:
            how.notes["next"] = buffer.first_since(how.asked or time.time()) if how.from_end else 0

    def _next(self, most_bytes: int) -> Arrival | None:
        buffer, start = self._buffer, self._how.notes["next"]
        with buffer.transaction():
            if start >= (end := buffer.end()):
                return None
            self._end, settings, fields = end, buffer.settings(), Fields(buffer.note("fields", {}))
            archived = buffer.note("archive", {"end": 0})["end"]
            files = buffer.note("files") if start < archived else []
            posts = buffer.posts(ARCHIVE, start, most_bytes) if start >= archived else []
        if posts:
            rows = fields.table(posts, settings, self._embedded, start)
            stop = start + len(rows)
        else:
            stop = min(
                archived,
                max(start, min((low for *_, low, high in files if high >= start), default=archived))
                + most_bytes // _USUAL_BYTES,
            )
            rows = self._archived(
                [name for name, *_, low, high in files if high >= start and low < stop], start, stop, fields
            )
            if len(rows) < stop - start and start:
                self._how.gap(
                    f"the retention removed {counted(stop - start - len(rows), 'record')} before they were read"
                )
        self._how.notes["next"] = stop
        if self._wanted.search is not None:
            return self._matches(self._wanted.search, rows, fields, settings.timezone)
        for name in fields.types().keys() - self._wanted.types.keys():
            self._how.warn(
                f"the field '{name}' is left out, since it was not there when the stream began; "
                "to match on new fields too, give this node a 'search'"
            )
        return self._typed(rows, fields, settings.timezone)

    def _matches(self, search: str, rows: pa.Table, fields: Fields, timezone: str) -> Arrival:
        """The search sees every field. What has no column, or does not fit its own, is JSON in `_others`."""
        stored, types = {"rows": Batch(rows, fields.stored())}, self._wanted.types
        own, pinned = fields.values(fields.types(), timezone), fields.values(types, timezone)
        items = [*(trees.named(value, name) for name, (value, _) in own.items()), trees.column(TIME)]
        whole = Statement(trees.select("SELECT $items FROM rows", items=items), stored, timezone)
        condition = condition_for(search, fields, whole, self._embedded)
        if condition.faults and not self._is_understood:
            self._how.warn(f"a term of the search matches nothing so far: {condition.faults[0].message}")
        if condition.doubts and not self._is_understood:
            self._how.warn(f"in the search, {condition.doubts[0].message}")
        self._is_understood = self._is_understood or not condition.faults
        columns = {name: value for name, (value, _) in pinned.items()}
        columns[next(name for name in types if name.lower() == OTHERS)] = _others(fields, own, pinned)
        query = trees.select(
            "SELECT $items FROM rows WHERE $test",
            items=[*(trees.named(value, name) for name, value in columns.items()), trees.column(TIME)],
            test=condition.over_stored(fields, timezone),
        )
        return Arrival("", self._embedded.fetch(Statement(query, stored, timezone)))

    def lagging(self) -> list[str]:
        return [""] if self.lag() else []

    def lag(self) -> int:
        return int(max(0, self._end - self._how.notes["next"]))

    def close(self) -> None:
        self._buffer.close()

    def _archived(self, names: list[str], start: int, stop: int, fields: Fields) -> pa.Table:
        empty = fields.arrow_schema().empty_table()
        if not names:
            return empty
        ends = {"start": trees.literal(start), "stop": trees.literal(stop)}
        query = trees.select(
            f"SELECT * FROM rows WHERE {SERIAL} >= $start AND {SERIAL} < $stop ORDER BY {SERIAL}", **ends
        )
        rows = self._embedded.fetch(
            Statement(query, {"rows": ParquetFiles(tuple(archived_files(self._buffer, self._connection, names)))})
        )
        return pa.concat_tables(
            [empty, rows.select([name for name in empty.column_names if name in rows.column_names])],
            promote_options="default",
        )

    def _typed(self, rows: pa.Table, fields: Fields, timezone: str) -> Arrival:
        values = fields.values(self._wanted.types, timezone)
        unfit = trees.case([(test, trees.literal(name)) for name, (_, test) in values.items() if test])
        items = [
            *(trees.named(value, name) for name, (value, _) in values.items()),
            trees.column(TIME),
            trees.named(trees.cast(unfit, "VARCHAR"), _UNFIT),
        ]
        typed = self._embedded.fetch(Statement(trees.select("SELECT $items FROM rows", items=items), {"rows": rows}))
        is_bad, rejects = typed[_UNFIT].is_valid(), []
        for row, name in zip(rows.filter(is_bad).to_pylist(), typed[_UNFIT].drop_null().to_pylist(), strict=True):
            text = json.dumps(
                {key: v for key, v in row.items() if v is not None and key not in (SERIAL, TIME)}, ensure_ascii=False
            )
            rejects.append(
                (f"logs.{self._buffer.name}", row[SERIAL], text, f"the field '{name}' is no {self._wanted.types[name]}")
            )
        return Arrival("", typed.filter(typed[_UNFIT].is_null()).drop_columns(_UNFIT), rejects)


def _others(fields: Fields, own: Values, pinned: Values) -> exp.Expr:
    """A JSON object of each record's values that the pinned columns leave out, or NULL."""
    members, nested = [], fields.nested()
    for name, (value, _) in own.items():
        template = "coalesce(TRY_CAST($x AS JSON), to_json($x))" if name in nested else "to_json($x)"
        member = trees.expression(
            "$key || CAST($json AS TEXT)",
            key=trees.literal(json.dumps(name, ensure_ascii=False) + ":"),
            json=trees.expression(template, x=value),
        )
        if name not in pinned or name.lower() == OTHERS:
            members.append(member)
        elif is_unfit := pinned[name][1]:
            members.append(trees.case([(is_unfit, member)]))
    template = "'{' || nullif(concat_ws(',', $members), '') || '}'"
    return trees.expression(template, members=members or [trees.cast(exp.Null(), TEXT)])
