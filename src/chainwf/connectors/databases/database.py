"""What chainwf asks of a SQL database."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from typing import Any, ClassVar

import pyarrow as pa

from chainwf.connectors.databases.column_types import TableColumn
from chainwf.connectors.urls import parse_url
from chainwf.core.errors import NodeError
from chainwf.core.plan.schema import Column, Schema

PATIENCE_SECONDS = 10
RANGE_BYTES = 128 * 2**20
STAGED = "chainwf_rows"
COMMITS = "chainwf_commits"


@dataclass(frozen=True)
class Reference:
    """A foreign key of another `table`, whose name is quoted. It `follows` a change if its rows then change too."""

    table: str
    columns: Sequence[str]
    referred: Sequence[str]
    follows_delete: bool
    follows_update: bool


class DuplicateKey(NodeError):
    """The database refused a row, since a unique index has its key already."""


@dataclass(frozen=True)
class Database:
    """Statements are written with `MARK` for each value. The URL is a secret.

    A method's `table` is the name as the user wrote it, and its `target` is quoted.
    """

    name: str
    url: str = field(repr=False)

    QUOTE: ClassVar[str] = '"'
    MARK: ClassVar[str] = "%s"
    AS_TEXT: ClassVar[str]
    """Selects any value as text."""
    IDENTICAL: ClassVar[str]
    """Tests two values of one type. Unlike `=`, it takes NULL for NULL, and tells 'a' from 'A' and 1.0 from 1.00."""
    TABLES: ClassVar[str]
    """Selects what this user may read: each name as a `read` takes it, and whether it is a view."""
    INSERT: ClassVar[str] = "INSERT INTO {0} ({1})"
    UNDOES_ALL: ClassVar[bool] = True
    """Whether a transaction can undo whatever a write does."""
    IS_SERVER: ClassVar[bool] = True

    def connect(self, writing: bool, timezone: str) -> Any:
        """Inside a transaction."""
        raise NotImplementedError

    def errors(self) -> tuple[type[Exception], ...]:
        raise NotImplementedError

    def is_duplicate_key(self, error: Exception) -> bool:
        raise NotImplementedError

    def has_table(self, connection: Any, table: str) -> bool:
        raise NotImplementedError

    def fields(self, connection: Any, rows: str, table: str | None) -> list[TableColumn]:
        """To read `rows`, which can stand after FROM."""
        raise NotImplementedError

    def stored_fields(self, connection: Any, table: str) -> list[TableColumn]:
        """To write a table, which may not be there. No row is looked at."""
        raise NotImplementedError

    def new_field(self, column: Column, is_key: bool) -> TableColumn:
        raise NotImplementedError

    def digits(self, connection: Any, rows: str, column: str) -> tuple[int, int, int]:
        """The most that a decimal's values have before the point, after it, and after it without final zeros."""
        raise NotImplementedError

    def cuts(self, connection: Any, table: str) -> tuple[str, list[str]]:
        """A value that orders a table's rows, and constants that cut them into ranges of about `RANGE_BYTES`."""
        return "", []

    def share_snapshot(self, connection: Any) -> str | None:
        """A name under which others can see what this connection does, while it is open."""
        return None

    def adopt_snapshot(self, connection: Any, snapshot: str) -> None:
        raise NotImplementedError

    def position(self, order: str) -> str:
        """Selects a cursor's value so that `bound` can make the same value of it."""
        return order

    def bound(self, value: Any, found: TableColumn) -> object:
        return value

    def constant(self, value: object) -> object:
        """A value of a pushed test, as the driver must get it."""
        return value

    def create(self, connection: Any, table: str, schema: Schema, keys: Sequence[str]) -> None:
        raise NotImplementedError

    def add_column(self, connection: Any, table: str, column: Column) -> None:
        self.run(connection, f"ALTER TABLE {self.qualified(table)} ADD COLUMN {self.definition(column, False)}")

    def definition(self, column: Column, is_key: bool) -> str:
        return f"{self.quoted(column.name)} {self.new_field(column, is_key).declared}"

    def commit_tables(self, connection: Any, table: str, creating: bool) -> list[str]:
        """The tables of tokens that this user can read and write. With `creating`, one is made if need be."""
        raise NotImplementedError

    def references(self, connection: Any, table: str) -> list[Reference]:
        raise NotImplementedError

    def is_referred_to(self, connection: Any, table: str, rows: str) -> bool:
        """Whether there are such `rows` of another table."""
        return self.exists(connection, rows)

    def delete_triggers(self, connection: Any, table: str) -> dict[str, str]:
        """The code of each, by its name."""
        raise NotImplementedError

    @contextmanager
    def emptied(self, connection: Any, table: str, delete: str = "") -> Iterator[None]:
        """While the rows that replace its own are written. `delete` is a statement that spares some."""
        self.run(connection, delete or f"DELETE FROM {self.qualified(table)}")
        yield

    def delete(self, target: str, rows: str, keys: Sequence[str]) -> str:
        """Deletes the rows of `t` whose `keys` are those of one of the `rows`, which has them as k0, k1 and so on."""
        return f"DELETE FROM {target} AS t WHERE ({', '.join(keys)}) IN ({rows})"

    @contextmanager
    def staging(self, connection: Any, table: str, names: Sequence[str]) -> Iterator[str]:
        """An empty table, with these of its columns but none of its rules."""
        items, target = ", ".join(f"t.{name}" for name in names), self.qualified(table)
        self.run(connection, f"CREATE TEMPORARY TABLE {STAGED} AS SELECT {items} FROM {target} AS t WHERE 1 = 0")
        yield STAGED

    def insert(self, connection: Any, target: str, names: Sequence[str], batches: Iterable[pa.RecordBatch]) -> None:
        sql = f"{self.INSERT.format(target, ', '.join(names))} VALUES ({', '.join([self.MARK] * len(names))})"
        for batch in batches:
            connection.cursor().executemany(sql, list(zip(*(c.to_pylist() for c in batch.columns), strict=True)))

    def update(self, target: str, staged: str, names: Sequence[str], match: str) -> str:
        """Sets the table `t` from the table `s`."""
        return f"UPDATE {target} AS t SET {', '.join(f'{n} = s.{n}' for n in names)} FROM {staged} AS s WHERE {match}"

    def lock(self, connection: Any, table: str) -> None:
        """Keep chainwf's other writers out until the connection's work is over, if the transaction does not."""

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

    def exists(self, connection: Any, rows: str, *values: object) -> bool:
        return bool(self.run(connection, f"SELECT 1 FROM {rows} LIMIT 1", *values).fetchall())

    def row_count(self, table: str) -> int:
        with self.connected() as connection:
            if not self.has_table(connection, table):
                return 0
            return int(self.run(connection, f"SELECT count(*) FROM {self.qualified(table)}").fetchone()[0])

    @contextmanager
    def connected(self, writing: bool = False, timezone: str = "UTC") -> Iterator[Any]:
        url, is_connected = parse_url(self.url, self.name), False
        try:
            with closing(self.connect(writing, timezone)) as connection:
                is_connected = True
                yield connection
        except self.errors() as error:
            cause = " ".join(str(error.args[-1] if error.args else error).split("\n")[:2])
            # Once it has signed in, a password that is also a word must not garble the database's messages.
            cause = cause if is_connected else url.redacted(cause)
            fault = DuplicateKey if self.is_duplicate_key(error) else NodeError
            message = f"'{self.name}': {' '.join(cause.split())[:400] or 'the connection is lost'}"
            raise fault(message, None if is_connected else url.hint, setting="connection") from None
