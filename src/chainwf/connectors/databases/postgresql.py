"""PostgreSQL, through psycopg."""

from collections.abc import Iterable, Sequence
from typing import Any

import psycopg
from psycopg import sql as composing
from sqlglot import exp

from chainwf.connectors.databases.relational import PATIENCE_SECONDS, REMARK, Database, Field, as_json, as_remarked
from chainwf.dialect import trees
from chainwf.errors import NodeError, excerpt
from chainwf.plan.schema import INSTANT, TEXT, Column, Schema

_TYPES = {
    "bool": "BOOLEAN",
    "int2": "SMALLINT",
    "int4": "INTEGER",
    "int8": "BIGINT",
    "float4": "FLOAT",
    "float8": "DOUBLE",
    "text": TEXT,
    "date": "DATE",
    "time": "TIME",
    "timestamp": "TIMESTAMP",
    "timestamptz": INSTANT,
    "bytea": "BLOB",
}
_NAMES = {type: name for name, type in _TYPES.items()}
_MOST_NAME_BYTES = 63
_COMMENTS = "SELECT attname, col_description(attrelid, attnum) FROM pg_attribute WHERE attrelid = to_regclass(%s)"


class PostgreSQL(Database):
    HOLDS_NAN = True

    def connect(self, writing: bool) -> Any:
        settings: dict[str, Any] = {"connect_timeout": PATIENCE_SECONDS, "client_encoding": "utf8"}
        try:
            settings |= psycopg.conninfo.conninfo_to_dict(f"postgresql://{self.url.partition('://')[2]}")
        except psycopg.Error:  # Its message would show the password.
            raise NodeError(f"the URL of '{self.name}' is not postgresql://USER:PASSWORD@HOST/DATABASE") from None
        connection = psycopg.connect(**settings)
        connection.read_only = not writing
        connection.execute("SET TIME ZONE 'UTC'; SET DateStyle = 'ISO'")
        return connection

    def errors(self) -> tuple[type[Exception], ...]:
        return (psycopg.Error,)

    def reader(self, connection: Any) -> Any:
        return connection.cursor("chainwf")

    def has_table(self, connection: Any, table: str) -> bool:
        return bool(self.run(connection, "SELECT to_regclass(%s)", self.qualified(table) % ()).fetchone()[0])

    def fields(self, connection: Any, rows: str, table: str | None, exactly: bool = True) -> list[Field]:
        with self.reader(connection) as cursor:  # A named cursor takes only one statement.
            described = cursor.execute(f"SELECT * FROM {rows} LIMIT 0", ()).description
        comments = dict(self.run(connection, _COMMENTS, self.qualified(table) % ()).fetchall()) if table else {}
        return [as_remarked(self._field(connection, rows, one, exactly), comments.get(one.name)) for one in described]

    def _field(self, connection: Any, rows: str, column: psycopg.Column, exactly: bool) -> Field:
        info, name = psycopg.postgres.types.get(column.type_code), column.name
        kind, is_list = (info.name.replace("varchar", "text"), info.oid != column.type_code) if info else ("", False)
        if kind in _TYPES:
            grain = 10 ** (6 - column.precision) if kind.startswith("timestamp") and column.precision is not None else 1
            return Field(name, _TYPES[kind] + "[]" * is_list, grain=grain)
        if kind == "numeric" and not is_list:
            digits, scale = column.precision, column.scale or 0
            if digits is None and exactly:
                sizes = "SELECT max(length(trunc(abs({0}))::text)), max(scale({0})) FROM ".format(self.quoted(name))
                whole, scale = (size or 0 for size in self.run(connection, sizes + rows).fetchone())
                digits = 38 if whole + scale <= 38 else None
            if digits and 0 <= scale <= digits <= 38:
                return Field(name, f"DECIMAL({digits},{scale})")
        return Field(name, TEXT, sql="CAST({} AS text)")

    def declaration(self, column: Column, is_key: bool) -> tuple[str, exp.Expr, bool]:
        value, item = trees.column(column.name), column.type.removesuffix("[]")
        if len(column.name.encode()) > _MOST_NAME_BYTES:
            raise NodeError(f"PostgreSQL would cut the name {excerpt(column.name)} to {_MOST_NAME_BYTES} bytes")
        if item in _NAMES:
            return _NAMES[item] + "[]" * (item != column.type), value, False
        if column.family == "numbers":
            return "numeric(38,0)" if column.is_whole else column.type, value, False
        if column.family == "nested values":
            return "jsonb", as_json(column), True
        return (
            {"UUID": "uuid", "JSON": "jsonb", "INTERVAL": "interval"}.get(column.type, "text"),
            trees.cast(value, TEXT),
            False,
        )

    def create(self, connection: Any, table: str, schema: Schema, keys: Sequence[str], adding: bool) -> None:
        super().create(connection, table, schema, keys, adding)
        for column in (column for column in schema if self.declaration(column, False)[2]):
            remark = self.escaped(composing.quote(REMARK + column.type, connection))
            self.run(connection, f"COMMENT ON COLUMN {self.qualified(table)}.{self.quoted(column.name)} IS {remark}")

    def lock(self, connection: Any, table: str) -> None:
        self.run(connection, "SELECT pg_advisory_xact_lock(hashtext(%s))", table)

    def insert(self, connection: Any, table: str, names: str, rows: Iterable[tuple[object, ...]], width: int) -> None:
        with connection.cursor().copy(f"COPY {table} ({names}) FROM STDIN" % ()) as copy:
            for row in rows:
                copy.write_row(row)
