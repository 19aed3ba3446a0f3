"""PostgreSQL, through psycopg."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import psycopg
import pyarrow as pa
import pyarrow.csv
from psycopg import sql as composing

from chainwf.connectors.databases import database
from chainwf.connectors.databases import postgresql_types as types
from chainwf.connectors.databases.column_types import TableColumn, read_as, remark, remarked
from chainwf.connectors.databases.database import COMMITS, PATIENCE_SECONDS, STAGED, Database, Reference
from chainwf.connectors.urls import parse_url
from chainwf.core.errors import NodeError, excerpt
from chainwf.core.plan.schema import Column, Schema

_MAX_NAME_BYTES = 63
_SESSION = """SELECT set_config('TimeZone', %s, false), set_config('DateStyle', 'ISO', false),
    set_config('IntervalStyle', 'postgres', false), set_config('extra_float_digits', '3', false)"""
_ATTRIBUTES = """SELECT attname, atttypid, atttypmod, col_description(attrelid, attnum), attidentity = 'a'
    FROM pg_attribute WHERE attrelid = {0} AND attnum > 0 AND NOT attisdropped ORDER BY attnum"""
_COLUMNS = _ATTRIBUTES.format("to_regclass(%s)")
_BASE_TYPES = """WITH RECURSIVE layers(place, id, modifier, way) AS (
        SELECT place, id, modifier, '' FROM unnest(%s::oid[], %s::int[]) WITH ORDINALITY AS u(id, modifier, place)
        UNION ALL SELECT place, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END,
            CASE typtype WHEN 'd' THEN typtypmod ELSE modifier END, way || CASE typtype WHEN 'd' THEN 'd' ELSE 'a' END
        FROM layers JOIN pg_type ON pg_type.oid = id WHERE typtype = 'd' OR typinput = 'array_in'::regproc)
    SELECT DISTINCT ON (place) CASE WHEN typnamespace = 'pg_catalog'::regnamespace THEN typname::text ELSE '' END,
        format_type(id, nullif(modifier, -1)), way, typrelid
    FROM layers JOIN pg_type ON pg_type.oid = id ORDER BY place, length(way) DESC"""
_HOME = """SELECT coalesce((SELECT relnamespace FROM pg_class WHERE oid = to_regclass(%s)),
    (SELECT oid FROM pg_namespace WHERE nspname = coalesce(%s, current_schema())))"""
_COMMIT_TABLES = """SELECT oid::regclass::text FROM pg_class
    WHERE relname = ANY(%s) AND (relnamespace = %s OR pg_table_is_visible(oid)) AND has_table_privilege(oid, 'SELECT')
    AND has_table_privilege(oid, 'INSERT') ORDER BY oid"""
_PARTS = """WITH RECURSIVE links(whole, part) AS (
        SELECT inhparent, inhrelid FROM pg_inherits UNION ALL
        SELECT ev_class, refobjid FROM pg_rewrite JOIN pg_depend ON objid = pg_rewrite.oid
        WHERE classid = 'pg_rewrite'::regclass AND refclassid = 'pg_class'::regclass),
    parts(id) AS (SELECT to_regclass(%s)::oid UNION SELECT part FROM parts JOIN links ON whole = id)"""
"""The table with its partitions, or the tables behind a view."""
_NAMES_OF = """ARRAY(SELECT attname::text FROM unnest({0}key) WITH ORDINALITY AS u(number, place)
    JOIN pg_attribute ON attrelid = {0}relid AND attnum = number ORDER BY place)"""
_REFERENCES = f"""{_PARTS} SELECT conrelid::regclass::text, {_NAMES_OF.format("con")}, {_NAMES_OF.format("conf")},
        confdeltype IN ('c', 'n', 'd'), confupdtype IN ('c', 'n', 'd')
    FROM pg_constraint WHERE contype = 'f' AND confrelid IN (TABLE parts) AND conrelid NOT IN (TABLE parts)"""
_DELETE_TRIGGERS = f"""{_PARTS} SELECT tgname::text, prosrc FROM pg_trigger JOIN pg_proc ON pg_proc.oid = tgfoid
        WHERE tgrelid IN (TABLE parts) AND tgtype & 72 = 8 AND NOT tgisinternal AND tgenabled <> 'D'
    UNION ALL SELECT rulename::text, pg_get_ruledef(oid) FROM pg_rewrite
        WHERE ev_class IN (TABLE parts) AND ev_type = '4' AND NOT is_instead"""
_HEIRS = """SELECT inhrelid::regclass::text FROM pg_inherits JOIN pg_class ON oid = inhrelid
    WHERE inhparent = to_regclass(%s) AND NOT relispartition"""
_SIZE = f"""{_PARTS} SELECT relkind::text, (SELECT max(pg_relation_size(id)) FROM parts),
    current_setting('block_size')::int FROM pg_class WHERE oid = (SELECT id FROM parts LIMIT 1)"""
_MONEY = "SELECT scale(0::money::numeric), 1.5::money::text"
_CSV = pyarrow.csv.WriteOptions(include_header=False, quoting_style="all_valid")


class PostgreSQL(Database):
    AS_TEXT = types.AS_TEXT
    IDENTICAL = 'CAST({0} AS text) COLLATE "C" IS NOT DISTINCT FROM CAST({1} AS text)'
    TABLES = """SELECT CASE WHEN pg_table_is_visible(c.oid) AND strpos(relname, '.') = 0 THEN '' ELSE nspname || '.' END
            || relname, relkind IN ('v', 'm')
        FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = relnamespace
        WHERE relkind IN ('r', 'p', 'f', 'v', 'm') AND NOT relispartition AND nspname !~ '^(pg_|information_schema$)'
            AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')"""
    INSERT = "INSERT INTO {0} ({1}) OVERRIDING SYSTEM VALUE"

    def connect(self, writing: bool, timezone: str) -> Any:
        settings: dict[str, Any] = {"connect_timeout": PATIENCE_SECONDS, "client_encoding": "utf8"}
        try:
            url = replace(parse_url(self.url, self.name), scheme="postgresql")
            settings |= psycopg.conninfo.conninfo_to_dict(url.encoded())
        except psycopg.Error:  # Its message would show the password.
            raise NodeError(f"the URL of '{self.name}' is not postgresql://USER:PASSWORD@HOST/DATABASE") from None
        connection = psycopg.connect(**settings)
        connection.read_only = not writing
        # A writer must see what the one before it committed while it waited for the lock.
        connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
        connection.execute(_SESSION, (timezone,))
        return connection

    def errors(self) -> tuple[type[Exception], ...]:
        return (psycopg.Error,)

    def is_duplicate_key(self, error: Exception) -> bool:
        return isinstance(error, psycopg.errors.UniqueViolation)

    def reader(self, connection: Any) -> Any:
        return connection.cursor("chainwf")

    def qualified(self, table: str) -> str:
        for name in table.split(".", 1):
            _require_short(name)
        return super().qualified(table)

    def has_table(self, connection: Any, table: str) -> bool:
        return bool(self._about(connection, "SELECT to_regclass(%s)", table)[0][0])

    def fields(self, connection: Any, rows: str, table: str | None) -> list[TableColumn]:
        if table:
            return self.stored_fields(connection, table)
        with self.reader(connection) as cursor:  # A named cursor takes only one statement.
            cursor.execute(f"SELECT * FROM {rows} LIMIT 0", ())
            columns = [
                (one.name, one.type_code, cursor.pgresult.fmod(place), None, False)
                for place, one in enumerate(cursor.description)
            ]
        return self._fields(connection, columns)

    def stored_fields(self, connection: Any, table: str) -> list[TableColumn]:
        return self._fields(connection, self._about(connection, _COLUMNS, table))

    def new_field(self, column: Column, is_key: bool) -> TableColumn:
        _require_short(column.name)
        declared = types.declaration(column)[0]
        name, given = re.split(r"\W", declared)[0], types.modifiers(declared)
        type = types.array_type(name, given, True) if declared.endswith("[]") else types.sql_type(name, given)
        return TableColumn(column.name, declared, type)

    def digits(self, connection: Any, rows: str, column: str) -> tuple[int, int, int]:
        sizes = f"max(length(trunc(abs({column}))::text)), max(scale({column})), max(min_scale({column}))"
        whole, shown, needed = (size or 0 for size in self.run(connection, f"SELECT {sizes} FROM {rows}").fetchone())
        return whole, shown, needed

    def cuts(self, connection: Any, table: str) -> tuple[str, list[str]]:
        """By the rows' places on disk, so no key is needed. Before version 14 each range would scan them all."""
        ((kind, size, page),) = self._about(connection, _SIZE, table)
        if kind not in "rmp" or connection.info.server_version < 140_000:
            return "", []
        step = max(1, database.RANGE_BYTES // page)
        return "ctid", [f"'({block},0)'::tid" for block in range(step, size // page, step)]

    def share_snapshot(self, connection: Any) -> str:
        return str(self.run(connection, "SELECT pg_export_snapshot()").fetchone()[0])

    def adopt_snapshot(self, connection: Any, snapshot: str) -> None:
        connection.commit()
        connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        connection.execute(composing.SQL("SET TRANSACTION SNAPSHOT {}").format(snapshot))

    def position(self, order: str) -> str:
        return self.AS_TEXT.format(order)

    def bound(self, value: Any, found: TableColumn) -> object:
        """The server gives text the type of the column, so 0.1 is the same `real` again."""
        return str(value)

    def create(self, connection: Any, table: str, schema: Schema, keys: Sequence[str]) -> None:
        target = self.qualified(table)
        self.run(connection, f"CREATE TABLE {target} ({', '.join(self.definition(c, False) for c in schema)})")
        if keys:
            self.run(connection, f"CREATE INDEX ON {target} ({', '.join(map(self.quoted, keys))})")
        for column in schema:
            self._remark(connection, target, column)

    def add_column(self, connection: Any, table: str, column: Column) -> None:
        super().add_column(connection, table, column)
        self._remark(connection, self.qualified(table), column)

    def commit_tables(self, connection: Any, table: str, creating: bool) -> list[str]:
        """A new one goes beside the table. If another role has taken the name there, this role gets its own."""
        schema = table.partition(".")[0] if "." in table else None
        ((home,),) = self._about(connection, _HOME, table, schema)
        names = [COMMITS, f"{COMMITS}_{hashlib.sha256(connection.info.user.encode()).hexdigest()[:8]}"]
        found = [self.escaped(name) for (name,) in self.run(connection, _COMMIT_TABLES, names, home)]
        if found or not creating:
            return found
        self.lock(connection, COMMITS)
        allowed = "SELECT nspname FROM pg_namespace WHERE oid = %s AND has_schema_privilege(oid, 'CREATE')"
        for (schema,) in self.run(connection, allowed, home).fetchall():
            for name in names:
                target = f"{self.quoted(schema)}.{name}"
                self.run(connection, f"CREATE TABLE IF NOT EXISTS {target} (token VARCHAR(64) PRIMARY KEY)")
                if found := self.commit_tables(connection, table, creating=False):
                    return found
        return []

    def references(self, connection: Any, table: str) -> list[Reference]:
        return [Reference(self.escaped(name), *rest) for name, *rest in self._about(connection, _REFERENCES, table)]

    def is_referred_to(self, connection: Any, table: str, rows: str) -> bool:
        """It keeps others from referring to more rows, and fails if a policy would hide those that do."""
        self.run(connection, f"LOCK TABLE {self.qualified(table)} IN EXCLUSIVE MODE")
        self.run(connection, "SET LOCAL row_security = off")
        found = self.exists(connection, rows)
        self.run(connection, "SET LOCAL row_security = on")
        return found

    def delete_triggers(self, connection: Any, table: str) -> dict[str, str]:
        return dict(self._about(connection, _DELETE_TRIGGERS, table))

    @contextmanager
    def emptied(self, connection: Any, table: str, delete: str = "") -> Iterator[None]:
        for (heir,) in self._about(connection, _HEIRS, table):
            if self.exists(connection, self.escaped(heir)):
                message = f"replacing '{table}' would empty {heir}, which inherits from it"
                raise NodeError(message, "use  mode: upsert", setting="mode")
        with super().emptied(connection, table, delete):
            yield

    @contextmanager
    def staging(self, connection: Any, table: str, names: Sequence[str]) -> Iterator[str]:
        """A role that may make no temporary table gets one that lasts only as long as the transaction."""
        if self.exists(connection, "(SELECT) AS one WHERE has_database_privilege(current_database(), 'TEMP')"):
            kind, staged = "TEMPORARY", f"pg_temp.{STAGED}"
        else:
            name = re.sub(r"[^.]*$", f"{STAGED}_{connection.info.backend_pid}", table, count=1)
            kind, staged = "UNLOGGED", self.qualified(name)
        rows = f"SELECT {', '.join(names)} FROM {self.qualified(table)}"
        self.run(connection, f"CREATE {kind} TABLE {staged} AS {rows} WITH NO DATA")
        yield staged
        self.run(connection, f"DROP TABLE {staged}")

    def lock(self, connection: Any, table: str) -> None:
        self.run(connection, "SELECT pg_advisory_xact_lock(hashtext(%s))", table.rpartition(".")[2])

    def insert(self, connection: Any, target: str, names: Sequence[str], batches: Iterable[pa.RecordBatch]) -> None:
        with connection.cursor().copy(f"COPY {target} ({', '.join(names)}) FROM STDIN (FORMAT csv)" % ()) as copy:
            for batch in batches:
                pyarrow.csv.write_csv(batch, lines := pa.BufferOutputStream(), _CSV)
                copy.write(lines.getvalue().to_pybytes())

    def _about(self, connection: Any, query: str, table: str, *values: object) -> list[Any]:
        return list(self.run(connection, query, self.qualified(table) % (), *values))

    def _fields(self, connection: Any, columns: list[Any]) -> list[TableColumn]:
        bases = self.run(connection, _BASE_TYPES, [c[1] for c in columns], [c[2] for c in columns]).fetchall()
        money = self.run(connection, _MONEY).fetchone() if any(base == "money" for base, *_ in bases) else ()
        fields = []
        for (name, _, _, comment, is_numbered), (base, declared, way, relation) in zip(columns, bases, strict=True):
            given = types.modifiers(declared, *money)
            if relation:
                inner = self._fields(connection, self.run(connection, _ATTRIBUTES.format("%s"), relation).fetchall())
                type = types.composite_type([found.type for found in inner], is_array="a" in way)
                declared += "[]" if "a" in way else ""
            elif "a" in way:
                declared, type = f"{declared}[]", types.array_type(base, given, is_plain=way.lstrip("d") == "a")
            else:
                type = types.sql_type(base, given)
            type = replace(type, any_text=connection.info.parameter_status("server_encoding") == "UTF8")
            meant, native = remarked(comment)
            fields.append(TableColumn(name, declared, read_as(type, meant), is_numbered, native))
        return fields

    def _remark(self, connection: Any, target: str, column: Column) -> None:
        if comment := remark(column, types.declaration(column)[1]):
            text = self.escaped(composing.quote(comment, connection))
            self.run(connection, f"COMMENT ON COLUMN {target}.{self.quoted(column.name)} IS {text}")


def _require_short(name: str) -> None:
    if len(name.encode()) > _MAX_NAME_BYTES:
        raise NodeError(f"PostgreSQL would cut the name {excerpt(name)} to {_MAX_NAME_BYTES} bytes")
