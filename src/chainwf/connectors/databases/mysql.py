"""MySQL and MariaDB, through PyMySQL. Sessions are in UTC, and strict."""

import datetime
import hashlib
import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from decimal import Decimal
from itertools import groupby
from typing import Any

import pymysql
from pymysql.constants import CLIENT, ER, FIELD_TYPE, FLAG
from pymysql.converters import conversions, escape_string

from chainwf.connectors.databases import database
from chainwf.connectors.databases import mysql_types as types
from chainwf.connectors.databases.column_types import TableColumn, remark, remarked
from chainwf.connectors.databases.database import COMMITS, PATIENCE_SECONDS, STAGED, Database, Reference
from chainwf.connectors.urls import parse_url
from chainwf.core.errors import NodeError
from chainwf.core.plan.schema import Column, Schema

_OPTIONS = ("ssl_ca", "ssl_cert", "ssl_key", "unix_socket")
_UNWANTED_MODES = {"NO_BACKSLASH_ESCAPES", "PAD_CHAR_TO_FULL_LENGTH", "EMPTY_STRING_IS_NULL", "TRADITIONAL"}
_UNWANTED_MODES |= {"NO_ZERO_DATE", "NO_ZERO_IN_DATE"}
_WANTED_MODES = {"STRICT_ALL_TABLES", "NO_AUTO_VALUE_ON_ZERO", "NO_ENGINE_SUBSTITUTION"}
_SESSION = "SET time_zone = '+00:00', sql_mode = %s, net_write_timeout = 600, sql_auto_is_null = 0"
_DENIED = (ER.DBACCESS_DENIED_ERROR, ER.TABLEACCESS_DENIED_ERROR, ER.NO_SUCH_TABLE, ER.NO_DB_ERROR, ER.BAD_DB_ERROR)
_LOCK_SECONDS = 86_400
_BINARY, _FREE_SCALE, _VECTOR = 63, 31, 242
_SENT_AS_TEXT = {
    FIELD_TYPE.NEWDECIMAL: "decimal({digits},{scale})",
    FIELD_TYPE.DATE: "date",
    FIELD_TYPE.DATETIME: "datetime",
    FIELD_TYPE.TIMESTAMP: "timestamp",
    FIELD_TYPE.TIME: "time",
}
_SPELLINGS = {
    **_SENT_AS_TEXT,
    **dict.fromkeys((FIELD_TYPE.TINY, FIELD_TYPE.SHORT, FIELD_TYPE.INT24), "mediumint"),
    FIELD_TYPE.LONG: "int",
    FIELD_TYPE.LONGLONG: "bigint{sign}",
    FIELD_TYPE.YEAR: "year",
    FIELD_TYPE.BIT: "bit({length})",
    FIELD_TYPE.FLOAT: "float",
    FIELD_TYPE.DOUBLE: "double{fixed}",
    FIELD_TYPE.JSON: "json",
    FIELD_TYPE.NULL: "null",
    _VECTOR: "vector",
}
"""For the columns of a query, which the catalogue does not know. Those not listed hold text or bytes."""
_CONVERSIONS = {key: convert for key, convert in conversions.items() if key not in _SENT_AS_TEXT}
OF_TABLE = "table_schema = coalesce(%s, database()) AND table_name = %s"
_COLUMNS = f"""SELECT column_name, column_type, column_comment, character_set_name, is_nullable, extra
    FROM information_schema.columns WHERE {OF_TABLE} ORDER BY ordinal_position"""
_SIZE = f"SELECT data_length FROM information_schema.tables WHERE {OF_TABLE}"
_FIRST_KEY = f"""SELECT column_name FROM information_schema.statistics
    WHERE {OF_TABLE} AND index_name = 'PRIMARY' AND seq_in_index = 1"""
_REFERENCES = """SELECT k.table_schema, k.table_name, k.constraint_name, r.delete_rule, r.update_rule, k.column_name,
        k.referenced_column_name
    FROM information_schema.key_column_usage AS k LEFT JOIN information_schema.referential_constraints AS r
        ON (r.constraint_schema, r.table_name, r.constraint_name) = (k.table_schema, k.table_name, k.constraint_name)
    WHERE k.referenced_table_schema = coalesce(%s, database()) AND k.referenced_table_name = %s
        AND (k.table_schema, k.table_name) <> (k.referenced_table_schema, k.referenced_table_name)
    ORDER BY 1, 2, 3, k.ordinal_position"""
_TRIGGERS = """SELECT trigger_name, event_manipulation, action_statement FROM information_schema.triggers
    WHERE event_object_schema = coalesce(%s, database()) AND event_object_table = %s"""
_SEES_ALL = """information_schema.user_privileges
    WHERE privilege_type = 'SELECT' AND replace(grantee, '''', '') = current_user()"""


class _Connection(pymysql.connections.Connection):
    def _create_ssl_ctx(self, settings: Any) -> Any:
        """Without settings no certificate is checked, yet PyMySQL would spend 35 ms to load the system's."""
        if settings:
            return super()._create_ssl_ctx(settings)  # type: ignore[misc]
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return context


class MySQL(Database):
    QUOTE = "`"
    AS_TEXT = types.AS_TEXT
    IDENTICAL = "{0} <=> {1} AND CAST({0} AS BINARY) <=> CAST({1} AS BINARY)"
    TABLES = """SELECT if(table_schema = database() AND NOT instr(table_name, '.'), table_name,
            concat(table_schema, '.', table_name)), table_type = 'VIEW'
        FROM information_schema.tables WHERE table_schema = database()
            OR database() IS NULL
            AND table_schema NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys')"""
    UNDOES_ALL = False

    def connect(self, writing: bool, timezone: str) -> Any:
        """Only a writer may send several statements at once, and it sends none of a user's."""
        url = parse_url(self.url, self.name)
        options: dict[str, Any] = dict(url.options)
        if options.keys() - set(_OPTIONS):
            raise NodeError(f"the URL of '{self.name}' has an unknown option", f"it takes {', '.join(_OPTIONS)}")
        options |= dict.fromkeys(("ssl_verify_cert", "ssl_verify_identity"), True) if "ssl_ca" in options else {}
        connection = _Connection(
            host=url.host or None,
            port=url.port or 3306,
            user=url.user,
            password=url.password.encode(),
            database=url.database or None,
            connect_timeout=PATIENCE_SECONDS,
            conv=_CONVERSIONS,
            client_flag=CLIENT.MULTI_STATEMENTS if writing else 0,
            **options,
        )
        modes = set(self.run(connection, "SELECT @@sql_mode").fetchone()[0].split(",")) - {""}
        self.run(connection, _SESSION, ",".join(modes - _UNWANTED_MODES | _WANTED_MODES))
        if writing and _is_mariadb(connection):
            # Its cache would give 'A' the answer that a subquery gave for 'a'.
            self.run(connection, "SET optimizer_switch = 'subquery_cache=off'")
        self.run(connection, "START TRANSACTION" if writing else "START TRANSACTION READ ONLY")
        return connection

    def errors(self) -> tuple[type[Exception], ...]:
        return pymysql.Error, ValueError

    def is_duplicate_key(self, error: Exception) -> bool:
        return error.args[:1] == (ER.DUP_ENTRY,)

    def reader(self, connection: Any) -> Any:
        return connection.cursor(pymysql.cursors.SSCursor)

    def cuts(self, connection: Any, table: str) -> tuple[str, list[str]]:
        """By the first column of the primary key, if that holds whole numbers."""
        sizes, keys = (self.about(connection, query, table) for query in (_SIZE, _FIRST_KEY))
        if not (keys and (count := (sizes[0][0] or 0) // database.RANGE_BYTES) > 1):
            return "", []
        key = self.quoted(keys[0][0])
        low, high = self.run(connection, f"SELECT min({key}), max({key}) FROM {self.qualified(table)}").fetchone()
        if not isinstance(low, int):
            return "", []
        return key, list(map(str, sorted({low + (high - low) * number // count for number in range(1, count)})))

    def has_table(self, connection: Any, table: str) -> bool:
        return bool(self.about(connection, _COLUMNS, table))

    def fields(self, connection: Any, rows: str, table: str | None) -> list[TableColumn]:
        # The cursor's description tells neither bytes from text nor signed from unsigned.
        described = self.run(connection, f"SELECT * FROM {rows} LIMIT 0")._result.fields
        stored = {found.name: found for found in self.stored_fields(connection, table)} if table else {}
        return [stored.get(one.name) or _described(one) for one in described]

    def stored_fields(self, connection: Any, table: str) -> list[TableColumn]:
        """MariaDB puts the present time in place of NULL in a TIMESTAMP that may not be NULL."""
        fields = []
        for name, declared, comment, charset, nullable, _ in self.about(connection, _COLUMNS, table):
            meant, native = remarked(comment)
            takes_null = nullable == "YES" or not declared.startswith("timestamp")
            type = replace(types.sql_type(declared, meant), any_text=charset == "utf8mb4", takes_null=takes_null)
            fields.append(TableColumn(name, declared, type, native=native))
        return fields

    def new_field(self, column: Column, is_key: bool) -> TableColumn:
        declared, is_remarked = types.declaration(column, is_key)
        return TableColumn(column.name, declared, types.sql_type(declared, column.type if is_remarked else None))

    def digits(self, connection: Any, rows: str, column: str) -> tuple[int, int, int]:
        places = f"substring_index({column}, '.', -1)"
        sizes = (f"truncate(abs({column}), 0)", f"trim(TRAILING '0' FROM {places})")
        found = self.run(connection, f"SELECT {', '.join(f'max(length({size}))' for size in sizes)} FROM {rows}")
        whole, needed = (size or 0 for size in found.fetchone())
        return whole, needed, needed

    def bound(self, value: Any, found: TableColumn) -> object:
        """A decimal that is compared with text is compared as a DOUBLE."""
        return Decimal(value) if found.declared.startswith("decimal") else value

    def constant(self, value: object) -> object:
        if isinstance(value, datetime.datetime) and value.tzinfo:
            return value.astimezone(datetime.UTC)
        return value

    def definition(self, column: Column, is_key: bool) -> str:
        plain = super().definition(column, is_key)
        if comment := remark(column, types.declaration(column, is_key)[1]):
            return f"{plain} COMMENT '{self.escaped(escape_string(comment))}'"
        return plain

    def layout(self, connection: Any, schema: Schema, keys: Sequence[str]) -> str:
        """Text compares as bytes, or keys that differ in letter case or in final spaces would be one."""
        collation = "utf8mb4_nopad_bin" if _is_mariadb(connection) else "utf8mb4_0900_bin"
        parts = [self.definition(column, column.name in keys) for column in schema]
        if keys:
            parts.append(f"INDEX ({', '.join(map(self.quoted, keys[:3]))})")
        return f"({', '.join(parts)}) ENGINE InnoDB COLLATE {collation}"

    def commit_tables(self, connection: Any, table: str, creating: bool) -> list[str]:
        """The one in the URL's database, and the one beside the table."""
        names = list(dict.fromkeys([COMMITS, self.beside(table, COMMITS)]))
        probe = "INSERT INTO {0} SELECT token FROM {0} WHERE 1 = 0"
        found = [name for name in names if self.is_allowed(connection, probe.format(name))]
        if found or not creating:
            return found
        create = f"CREATE TABLE IF NOT EXISTS {names[-1]} (token VARCHAR(64) PRIMARY KEY) ENGINE InnoDB"
        return self.commit_tables(connection, table, creating=False) if self.is_allowed(connection, create) else []

    def references(self, connection: Any, table: str) -> list[Reference]:
        """A key whose rules this user cannot see counts as following."""
        found = []
        for (schema, name, _, *rules), rows in groupby(self.about(connection, _REFERENCES, table), lambda row: row[:5]):
            columns, referred = zip(*(row[5:] for row in rows), strict=True)
            deletes, updates = (rule not in ("RESTRICT", "NO ACTION") for rule in rules)
            found.append(Reference(f"{self.quoted(schema)}.{self.quoted(name)}", columns, referred, deletes, updates))
        return found

    def triggers(self, connection: Any, table: str) -> list[tuple[str, str, str]]:
        return self.about(connection, _TRIGGERS, table)

    def delete_triggers(self, connection: Any, table: str) -> dict[str, str]:
        return {name: code for name, event, code in self.triggers(connection, table) if event == "DELETE"}

    @contextmanager
    def emptied(self, connection: Any, table: str, delete: str = "") -> Iterator[None]:
        """The catalogue hides tables that a user has no right to, so no foreign key is let act on the delete.

        A first delete, which is undone, lets those keys refuse that are meant to.
        """
        delete = delete or f"DELETE FROM {self.qualified(table)}"
        references = self.references(connection, table)
        if any(not one.follows_delete for one in references) or not self.exists(connection, _SEES_ALL):
            for statement in ("SAVEPOINT chainwf", delete, "ROLLBACK TO chainwf"):
                self.run(connection, statement)
        for statement in ("SET foreign_key_checks = 0", delete, "SET foreign_key_checks = 1"):
            self.run(connection, statement)
        yield

    @contextmanager
    def staging(self, connection: Any, table: str, names: Sequence[str]) -> Iterator[str]:
        """The outer join lets the columns be NULL."""
        staged, items = self.beside(table, STAGED), ", ".join(f"t.{name}" for name in names)
        rows = f"(SELECT 1) AS one LEFT JOIN {self.qualified(table)} AS t ON 1 = 0"
        self.run(connection, f"CREATE TEMPORARY TABLE {staged} ENGINE InnoDB SELECT {items} FROM {rows} LIMIT 0")
        yield staged

    def delete(self, target: str, rows: str, keys: Sequence[str]) -> str:
        """A subquery would be run again for each row."""
        match = " AND ".join(f"{key} = s.k{place}" for place, key in enumerate(keys))
        return f"DELETE t FROM ({rows}) AS s STRAIGHT_JOIN {target} AS t ON {match}"

    def update(self, target: str, staged: str, names: Sequence[str], match: str) -> str:
        """Only the target has an index. Given stale statistics, MySQL would scan the staged rows for each of its."""
        values = ", ".join(f"t.{name} = s.{name}" for name in names)
        return f"UPDATE {staged} AS s STRAIGHT_JOIN {target} AS t ON {match} SET {values}"

    def lock(self, connection: Any, table: str) -> None:
        schema, name = _parts(table)
        digest = hashlib.sha256(f"{schema or parse_url(self.url).database}.{name}".lower().encode()).hexdigest()
        if not self.run(connection, "SELECT GET_LOCK(%s, %s)", f"chainwf {digest[:40]}", _LOCK_SECONDS).fetchone()[0]:
            raise NodeError(f"another run is still writing '{table}'", setting="table")

    def beside(self, table: str, name: str) -> str:
        schema = _parts(table)[0]
        return f"{self.quoted(schema)}.{name}" if schema else name

    def about(self, connection: Any, query: str, table: str) -> list[Any]:
        return list(self.run(connection, query, *_parts(table)))

    def is_allowed(self, connection: Any, statement: str) -> bool:
        """Runs it. False if this user lacks the right, or its table is not there."""
        try:
            self.run(connection, statement)
        except pymysql.Error as error:
            if error.args[0] in _DENIED:
                return False
            raise
        return True


def _is_mariadb(connection: Any) -> bool:
    return "MariaDB" in connection.get_server_info()


def _parts(table: str) -> tuple[str | None, str]:
    schema, dot, name = table.partition(".")
    return (schema, name) if dot else (None, table)


def _described(column: Any) -> TableColumn:
    is_unsigned, other = column.flags & FLAG.UNSIGNED, "longblob" if column.charsetnr == _BINARY else "longtext"
    declared = _SPELLINGS.get(column.type_code, other).format(
        sign=" unsigned" if is_unsigned else "",
        length=column.length,
        digits=column.length - bool(column.scale) - (not is_unsigned),
        scale=column.scale,
        fixed=f"({column.length},{column.scale})" if column.scale < _FREE_SCALE else "",
    )
    if column.flags & (FLAG.ENUM | FLAG.SET):
        declared = "enum"
    return TableColumn(column.name, declared, replace(types.sql_type(declared), any_text=False))
