"""SQLite."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from chainwf.connectors.databases import sqlite_types as types
from chainwf.connectors.databases.column_types import TableColumn
from chainwf.connectors.databases.database import COMMITS, PATIENCE_SECONDS, Database, Reference
from chainwf.connectors.files.paths import NothingThere
from chainwf.core.errors import NodeError
from chainwf.core.plan.schema import Column, Schema

_CHILDREN = """SELECT DISTINCT s.name FROM sqlite_master AS s, pragma_foreign_key_list(s.name) AS k
    WHERE s.type = 'table' AND k."table" = ? COLLATE NOCASE"""
_ORPHANS = "SELECT count(*) FROM pragma_foreign_key_check(?) WHERE parent = ? COLLATE NOCASE"
_DELETE_TRIGGERS = """SELECT name, sql FROM sqlite_master
    WHERE type = 'trigger' AND tbl_name = ? COLLATE NOCASE AND sql LIKE '%DELETE%ON%BEGIN%'
    AND sql NOT LIKE '%INSTEAD OF%'"""


class SQLite(Database):
    """The URL is sqlite:///relative/path or sqlite:////absolute/path."""

    IS_SERVER = False
    MARK = "?"
    AS_TEXT = types.AS_TEXT
    IDENTICAL = "{0} IS {1} COLLATE BINARY AND typeof({0}) = typeof({1})"
    TABLES = (
        "SELECT name, type = 'view' FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
    )
    # A table may declare that a row which breaks a rule is dropped, or takes another's place.
    INSERT = "INSERT OR ABORT INTO {0} ({1})"

    @property
    def _path(self) -> Path:
        return Path(unquote(self.url.partition("://")[2].removeprefix("/"))).absolute()

    def connect(self, writing: bool, timezone: str) -> Any:
        with suppress(OSError):  # A file that cannot be looked at is not missing, and SQLite will report it.
            if not writing and not self._path.exists():
                raise NothingThere(f"'{self.name}' has no database file", setting="connection")
        address = f"{self._path.as_uri()}?mode={'rwc' if writing else 'ro'}"
        connection = sqlite3.connect(address, 3 * PATIENCE_SECONDS, isolation_level=None, uri=True)
        connection.execute("PRAGMA foreign_keys = OFF")
        connection.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
        return connection

    def errors(self) -> tuple[type[Exception], ...]:
        return sqlite3.Error, OverflowError

    def is_duplicate_key(self, error: Exception) -> bool:
        codes = (sqlite3.SQLITE_CONSTRAINT_UNIQUE, sqlite3.SQLITE_CONSTRAINT_PRIMARYKEY)
        return getattr(error, "sqlite_errorcode", None) in codes

    def qualified(self, table: str) -> str:
        return self.quoted(table)

    def has_table(self, connection: Any, table: str) -> bool:
        return self.exists(connection, "pragma_table_info(?)", table)

    def row_count(self, table: str) -> int:
        return super().row_count(table) if self._path.exists() else 0

    def fields(self, connection: Any, rows: str, table: str | None) -> list[TableColumn]:
        connection.execute(f"CREATE TEMP VIEW chainwf_view AS SELECT * FROM {rows}")
        declared = self.stored_fields(connection, "chainwf_view")
        connection.execute("DROP VIEW chainwf_view")
        items = ", ".join(types.KINDS.format(self.quoted(found.name)) for found in declared)
        held = connection.execute(f"SELECT {items} FROM {rows}").fetchone()
        kinds = (set(text.split(",") if text else ()) for text in held)
        return [
            TableColumn(found.name, found.declared, types.sql_type(found.declared, own))
            for found, own in zip(declared, kinds, strict=True)
        ]

    def stored_fields(self, connection: Any, table: str) -> list[TableColumn]:
        columns = self.run(connection, "SELECT name, upper(type) FROM pragma_table_info(?)", table)
        return [TableColumn(name, declared, types.sql_type(declared, {"text"})) for name, declared in columns]

    def new_field(self, column: Column, is_key: bool) -> TableColumn:
        declared = types.declaration(column)
        return TableColumn(column.name, declared, types.sql_type(declared, {"text"}))

    def bound(self, value: Any, found: TableColumn) -> object:
        return float(value) if isinstance(value, str) and found.declared.startswith("DECIMAL_TEXT") else value

    def create(self, connection: Any, table: str, schema: Schema, keys: Sequence[str]) -> None:
        target, index = self.qualified(table), self.quoted(f"{table}_chainwf_keys")
        self.run(connection, f"CREATE TABLE {target} ({', '.join(self.definition(c, False) for c in schema)})")
        if keys:
            self.run(connection, f"CREATE INDEX {index} ON {target} ({', '.join(map(self.quoted, keys))})")

    def commit_tables(self, connection: Any, table: str, creating: bool) -> list[str]:
        if creating:
            self.run(connection, f"CREATE TABLE IF NOT EXISTS {COMMITS} (token VARCHAR(64) PRIMARY KEY)")
        return [COMMITS] if self.has_table(connection, COMMITS) else []

    def references(self, connection: Any, table: str) -> list[Reference]:
        """Foreign keys are turned off, so none acts."""
        return []

    def delete_triggers(self, connection: Any, table: str) -> dict[str, str]:
        return dict(self.run(connection, _DELETE_TRIGGERS, table))

    @contextmanager
    def emptied(self, connection: Any, table: str, delete: str = "") -> Iterator[None]:
        children = [name for (name,) in self.run(connection, _CHILDREN, table).fetchall()]
        before = {child: self.run(connection, _ORPHANS, child, table).fetchone() for child in children}
        with super().emptied(connection, table, delete):
            yield
        for child in children:
            if self.run(connection, _ORPHANS, child, table).fetchone() > before[child]:
                message = f"replacing '{table}' would take away rows that '{child}' refers to"
                raise NodeError(message, "use  mode: upsert", setting="mode")

    def update(self, target: str, staged: str, names: Sequence[str], match: str) -> str:
        return super().update(f"OR ABORT {target}", staged, names, match)
