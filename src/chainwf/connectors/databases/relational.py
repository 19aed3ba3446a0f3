"""What chainwf asks of a SQL database, and reading a table or a query from one."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import pyarrow as pa
from sqlglot import exp

from chainwf.connectors.databases.extracting import BATCH_ROWS, Extract, Wanted, arrow_schema
from chainwf.connectors.files.locate import NothingThere
from chainwf.dialect import trees
from chainwf.dialect.syntax import parse_type, to_sql
from chainwf.errors import NodeError, excerpt
from chainwf.plan.protocols import Calculator, Statement
from chainwf.plan.schema import TEXT, Column, Schema
from chainwf.plan.table import require_distinct
from chainwf.workflow.settings import Invalid

PATIENCE_SECONDS = 10
REMARK = "chainwf: "
"""Starts the comment on a column whose own type does not say what it holds."""


@dataclass(frozen=True)
class Field:
    """A column, with the type that it is read as. If it comes as another, that is `sent`; `sql` selects it so.

    Times are kept to `grain` microseconds.
    """

    name: str
    type: str
    sent: str | None = None
    sql: str = "{}"
    grain: int = 1


def as_remarked(found: Field, comment: str | None) -> Field:
    if not (comment or "").startswith(REMARK):
        return found
    try:
        type = to_sql(parse_type((comment or "").removeprefix(REMARK)))
    except Invalid:
        return found
    return Field(found.name, type, found.sent or found.type, found.sql, found.grain)


@dataclass(frozen=True)
class Database:
    """Statements are written with `MARK` for each value. The URL is a secret."""

    name: str
    url: str = field(repr=False)

    QUOTE: ClassVar[str] = '"'
    MARK: ClassVar[str] = "%s"
    HOLDS_NAN: ClassVar[bool] = False

    def connect(self, writing: bool) -> Any:
        """Inside a transaction."""
        raise NotImplementedError

    def errors(self) -> tuple[type[Exception], ...]:
        raise NotImplementedError

    def fields(self, connection: Any, rows: str, table: str | None, exactly: bool = True) -> list[Field]:
        """Of `rows`, which can stand after FROM. Unless they are wanted `exactly`, no row is looked at."""
        raise NotImplementedError

    def has_table(self, connection: Any, table: str) -> bool:
        raise NotImplementedError

    def declaration(self, column: Column, is_key: bool) -> tuple[str, exp.Expr, bool]:
        """The type for a new column, its values as they are sent, and whether its type needs a remark."""
        raise NotImplementedError

    def create(self, connection: Any, table: str, schema: Schema, keys: Sequence[str], adding: bool) -> None:
        """Make a table, or with `adding` just these columns."""
        columns = [f"{self.quoted(column.name)} {self.definition(column, column.name in keys)}" for column in schema]
        for column in columns if adding else ():
            self.run(connection, f"ALTER TABLE {self.qualified(table)} ADD COLUMN {column}")
        if not adding:
            self.run(connection, f"CREATE TABLE {self.qualified(table)} ({', '.join(columns)})")
        if keys and not adding:
            index = self.quoted(f"{table.rpartition('.')[2][:40]}_chainwf_keys")
            self.run(
                connection, f"CREATE INDEX {index} ON {self.qualified(table)} ({', '.join(map(self.quoted, keys))})"
            )

    def definition(self, column: Column, is_key: bool) -> str:
        return self.declaration(column, is_key)[0]

    def insert(self, connection: Any, table: str, names: str, rows: Iterable[tuple[object, ...]], width: int) -> None:
        connection.cursor().executemany(
            f"INSERT INTO {table} ({names}) VALUES ({', '.join([self.MARK] * width)})", list(rows)
        )

    def update(self, table: str, names: Sequence[str], match: str) -> str:
        """Sets the table `t` from the table `s`."""
        return (
            f"UPDATE {table} AS t SET {', '.join(f'{n} = s.{n}' for n in names)} FROM chainwf_rows AS s WHERE {match}"
        )

    def lock(self, connection: Any, table: str) -> None:
        """Keep other writers out until the commit, if the transaction does not."""

    def reader(self, connection: Any) -> Any:
        """A cursor that fetches rows as they are asked for."""
        return connection.cursor()

    def escaped(self, sql: str) -> str:
        return sql.replace("%", "%%") if self.MARK == "%s" else sql

    def quoted(self, name: str) -> str:
        return self.escaped(self.QUOTE + name.replace(self.QUOTE, self.QUOTE * 2) + self.QUOTE)

    def qualified(self, table: str) -> str:
        return ".".join(map(self.quoted, table.split(".", 1)))

    def run(self, connection: Any, sql: str, *values: object) -> Any:
        (cursor := connection.cursor()).execute(sql, values)
        return cursor

    @contextmanager
    def connected(self, writing: bool = False) -> Iterator[Any]:
        try:
            with closing(self.connect(writing)) as connection:
                yield connection
        except self.errors() as error:
            cause = " ".join(str(error.args[-1] if error.args else error).split("\n")[:2])
            raise NodeError(f"'{self.name}': {' '.join(cause.split())[:400]}", setting="connection") from None


class Selection(Extract):
    """A table, or a query in the database's own dialect. It cannot change anything."""

    def __init__(
        self, database: Database, table: str | None, query: str | None, calculator: Calculator, timezone: str
    ) -> None:
        self._database, self._calculator, self._timezone = database, calculator, timezone
        self._rows = (
            database.qualified(table) if table else f"({database.escaped(str(query).strip().rstrip(';'))}\n) AS q"
        )
        with database.connected() as connection:
            if table and not database.has_table(connection, table):
                raise NothingThere(f"'{database.name}' has no table {excerpt(table)}", setting="table")
            self._fields = {
                found.name: found for found in self._distinct(database.fields(connection, self._rows, table))
            }

    def schema(self) -> Schema:
        return self._schema

    def batches(self, wanted: Wanted) -> Iterator[pa.Table]:
        database, fields = self._database, [self._fields[name] for name in wanted.names]
        tests = [
            (t.column, t.operator, t.values)
            for t in wanted.tests
            if not self._fields[t.column].sent and self._fields[t.column].sql == "{}"
        ]
        if wanted.span:
            column, low, high = wanted.span
            tests += [(column, "<=", (high,)), *([] if low is None else [(column, ">=", (low,))])]
        marks = (f"({', '.join([database.MARK] * len(values))})" if values else "" for _, _, values in tests)
        where = " AND ".join(
            f"{database.quoted(name)} {operator} {mark}" for (name, operator, _), mark in zip(tests, marks, strict=True)
        )
        items = ", ".join(found.sql.format(database.quoted(found.name)) for found in fields)
        sql = (
            f"SELECT {items} FROM {self._rows}"
            + f" WHERE {where}" * bool(where)
            + f" LIMIT {wanted.limit}" * bool(wanted.limit)
        )
        types = arrow_schema(Schema.of(Column(f.name, f.sent or f.type) for f in fields), self._calculator)
        with database.connected() as connection:
            (cursor := database.reader(connection)).execute(sql, [value for _, _, values in tests for value in values])
            while rows := cursor.fetchmany(BATCH_ROWS):
                table = pa.table(list(map(_array, zip(*rows, strict=True), types)), schema=types)
                yield self._converted(table, fields) if any(found.sent for found in fields) else table

    def greatest(self, column: str, after: Any, most: int | None) -> Any:
        database, name = self._database, self._database.quoted(column)
        where = f"{name} IS NOT NULL" if after is None else f"{name} > {database.MARK}"
        first = f"SELECT {name} FROM {self._rows} WHERE {where}" + f" ORDER BY {name} LIMIT {most}" * bool(most)
        with database.connected() as connection:
            ((value,),) = database.run(
                connection, f"SELECT max({name}) FROM ({first}) AS c", *[after] * (after is not None)
            ).fetchall()
        return value if value is None or isinstance(value, int | float) else str(value)

    @cached_property
    def _schema(self) -> Schema:
        named = Schema.of(Column(found.name, found.type) for found in self._fields.values())
        return self._calculator.describe(Statement.of(named))

    def _distinct(self, fields: list[Field]) -> list[Field]:
        require_distinct((found.name for found in fields), "query")
        return fields

    def _converted(self, table: pa.Table, fields: Sequence[Field]) -> pa.Table:
        items = []
        for found, column in zip(fields, map(self._schema.find, table.column_names), strict=True):
            value: exp.Expr = trees.column(found.name)
            if column and column.family == "nested values" and found.sent == TEXT:
                value = trees.cast(value, "JSON")
            value = trees.expression("$x AT TIME ZONE 'UTC'", x=value) if found.sent == "TIMESTAMP" else value
            items.append(trees.named(trees.cast(value, found.type), found.name))
        return self._calculator.fetch(
            Statement(trees.select("SELECT $items FROM rows", items=items), {"rows": table}, self._timezone)
        )


def _array(values: Sequence[object], column: pa.Field) -> pa.Array:
    try:
        return pa.array(values, column.type)
    except (pa.ArrowException, OverflowError, TypeError) as error:
        hint = "read it with a 'query' that casts the column to text"
        raise NodeError(f"the column '{column.name}' has a value that is no {column.type}: {error}", hint) from None


def as_json(column: Column) -> exp.Expr:
    return trees.cast(trees.call("to_json", trees.column(column.name)), TEXT)
