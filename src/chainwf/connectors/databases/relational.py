"""Read a table or a query from a SQL database."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from itertools import pairwise
from typing import Any

import pyarrow as pa
from sqlglot import exp

from chainwf.connectors.databases import encoders
from chainwf.connectors.databases.column_types import MAX_DIGITS, MAX_IDLE_SCALE, SqlType, TableColumn
from chainwf.connectors.databases.cursor_spans import Spans
from chainwf.connectors.databases.database import Database
from chainwf.connectors.databases.extracts import BATCH_ROWS, Extract, UnreadableRows, Wanted, arrow_schema
from chainwf.connectors.files.paths import NothingThere
from chainwf.core.errors import NodeError, excerpt
from chainwf.core.plan.relations import EmbeddedEngine, Statement
from chainwf.core.plan.schema import TEXT, Column, Schema
from chainwf.core.plan.source import Comparison
from chainwf.core.plan.table import require_distinct
from chainwf.core.sql import trees


class Selection(Extract):
    """A table, or a query in the database's own dialect. It cannot change anything."""

    def __init__(
        self, database: Database, table: str | None, query: str | None, embedded: EmbeddedEngine, timezone: str
    ) -> None:
        self._database, self._embedded, self._timezone = database, embedded, timezone
        self._rows = (
            database.qualified(table) if table else f"({database.escaped(str(query).strip().rstrip(';'))}\n) AS q"
        )
        self._roomier: dict[str, str] = {}
        self._table, self._range = table, list[str]()
        self._snapshot: str | None = None
        with database.connected(timezone=timezone) as connection:
            if table and not database.has_table(connection, table):
                raise NothingThere(f"'{database.name}' has no table {excerpt(table)}", setting="table")
            fields = database.fields(connection, self._rows, table)
            require_distinct((found.name for found in fields), "query")
            self._take([self._measured(connection, found) if found.type.is_open else found for found in fields])

    @property
    def is_portable(self) -> bool:
        return self._database.IS_SERVER

    def schema(self) -> Schema:
        return self._schema

    def retyped(self, types: Mapping[str, str]) -> Extract:
        other = copy(self)
        other._roomier = {name: type for name, type in self._roomier.items() if name not in types}
        other._take([self._retyped(found, types.get(found.name)) for found in self._fields.values()])
        return other

    def roomier_types(self) -> dict[str, str]:
        return self._roomier

    @contextmanager
    def ranges(self, wanted: Wanted) -> Iterator[Sequence[Extract]]:
        """A query is one range, since it may give other rows each time."""
        with self._database.connected() as connection:
            order, cuts = self._database.cuts(connection, self._table) if self._table and not wanted.limit else ("", [])
            snapshot, found = self._database.share_snapshot(connection) if cuts else None, []
            for low, high in pairwise([None, *cuts, None]):
                found.append(one := copy(self))
                one._range = [f"{order} {test} {cut}" for test, cut in ((">=", low), ("<", high)) if cut]
                one._snapshot = snapshot
            yield found

    def batches(self, wanted: Wanted) -> Iterator[pa.Table]:
        database, fields = self._database, [self._fields[name] for name in wanted.names]
        items: list[tuple[str, list[object]]] = [(f.type.select.format(database.quoted(f.name)), []) for f in fields]
        tests = [*filter(None, map(self._pushed, wanted.tests)), *((test, list[object]()) for test in self._range)]
        columns = [Column(found.name, found.type.sent or found.type.type) for found in fields]
        if wanted.span:
            spans = Spans(database, self._rows, self._fields[wanted.span[0]])
            ends = spans.ends(*wanted.span[1:])
            items += ends.values()
            columns += [Column(name, "BIGINT") for name in ends]
            tests += spans.between(*wanted.span[1:])
        sql = f"SELECT {', '.join(item for item, _ in items)} FROM {self._rows}"
        if tests:
            sql += f" WHERE {' AND '.join(test for test, _ in tests)}"
        if wanted.limit:
            sql += f" LIMIT {wanted.limit}"
        types = arrow_schema(Schema.of(columns), self._embedded)
        with database.connected(timezone=self._timezone) as connection:
            if self._snapshot:
                database.adopt_snapshot(connection, self._snapshot)
            (cursor := database.reader(connection)).execute(sql, [v for _, values in (*items, *tests) for v in values])
            while rows := cursor.fetchmany(BATCH_ROWS):
                yield self._decoded(pa.table(list(map(_array, zip(*rows, strict=True), types)), schema=types), fields)

    def greatest(self, column: str, after: Any, most: int | None) -> Any:
        with self._database.connected(timezone=self._timezone) as connection:
            return Spans(self._database, self._rows, self._fields[column]).greatest(connection, after, most)

    def _take(self, fields: Sequence[TableColumn]) -> None:
        self._fields = {found.name: found for found in fields}
        named = Schema.of(Column(found.name, found.type.type) for found in fields)
        spelt = self._embedded.describe(Statement.of(named))
        self._schema = Schema.of(
            replace(column, native=found.native) for column, found in zip(spelt, fields, strict=True)
        )

    def _measured(self, connection: Any, found: TableColumn) -> TableColumn:
        """Values that fit no type are refused when they are read, so the other columns can still be used."""
        whole, shown, needed = self._database.digits(connection, self._rows, self._database.quoted(found.name))
        room = max(MAX_DIGITS - whole, 0)
        scale = shown if shown <= room else min(needed, room)
        self._roomier[found.name] = f"DECIMAL({MAX_DIGITS},{max(scale, min(MAX_IDLE_SCALE, room))})"
        return replace(found, type=replace(found.type, type=f"DECIMAL({MAX_DIGITS},{scale})"))

    def _retyped(self, found: TableColumn, type: str | None) -> TableColumn:
        own, column = found.type, self._schema.find(found.name)
        if type is None or (column and column.type == type):
            return found
        if type == "BLOB":
            own = replace(own, select="{0}", sent=None)
        elif type == TEXT or not own.sent:
            own = replace(own, select=self._database.AS_TEXT, sent=TEXT, decode="$x")
        is_as_exact = type.startswith("DECIMAL") and own.type.startswith("DECIMAL")
        return replace(found, type=replace(own, type=type, compared=own.compared if is_as_exact else None))

    def _pushed(self, test: Comparison) -> tuple[str, list[object]] | None:
        database, type = self._database, self._fields[test.column].type
        name = database.quoted(test.column)
        if not test.values:
            return (f"{name} {test.operator}", []) if type.nulls_agree else None
        if not type.compared or not (type.any_text or all(str(value).isascii() for value in test.values)):
            return None
        marks = ", ".join([database.MARK] * len(test.values))
        return f"{type.compared.format(name)} {test.operator} ({marks})", list(map(database.constant, test.values))

    def _decoded(self, table: pa.Table, fields: Sequence[TableColumn]) -> pa.Table:
        for place, found in enumerate(fields):
            if not found.type.sent:
                continue
            tree = trees.select("SELECT $value FROM rows", value=_value(found.type, trees.column(found.name)))
            try:
                column = self._embedded.fetch(Statement(tree, {"rows": table.select([place])}, self._timezone))[0]
            except NodeError as error:
                raise _unreadable(found.name, found.type.type, error.message) from None
            table = table.set_column(place, found.name, column)
        return table


def _value(type: SqlType, x: exp.Expr) -> exp.Expr:
    """A cast would round a number, so its digits are counted first."""
    value, column = trees.expression(type.decode, x=x), Column("", type.type)
    if column.family == "nested values" and type.sent == TEXT:
        value = trees.cast(value, "JSON")
    scale = encoders.scale_of(type.type) if column.family == "numbers" else None
    if scale is not None and type.sent == TEXT:
        rounded = encoders.has_more_places(value, scale)
        value = encoders.sql(
            "CASE WHEN $rounded THEN error($x || ' would be rounded') ELSE $x END", x=value, rounded=rounded
        )
    return trees.cast(value, type.type)


def _array(values: Sequence[object], column: pa.Field) -> pa.Array:
    try:
        # Asked for whole numbers, Arrow would cut the fraction off a float.
        return pa.array(values).cast(column.type) if column.type == pa.int64() else pa.array(values, column.type)
    except (pa.ArrowException, OverflowError, TypeError) as error:
        raise _unreadable(column.name, str(column.type), str(error)) from None


def _unreadable(name: str, type: str, cause: str) -> UnreadableRows:
    hint = "read it with a 'query' that casts the column to text"
    if type.startswith("DECIMAL"):
        hint = "under 'types', make it  text, or  double  if it may be rounded"
    return UnreadableRows(f"the column '{name}' has a value that is no {type}: {cause[:300]}", hint)
