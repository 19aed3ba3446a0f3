"""Write a SQL table. Values that it would change are refused before anything is sent."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from chainwf.connectors.databases.column_types import TableColumn
from chainwf.connectors.databases.commit_log import CommitLog
from chainwf.connectors.databases.database import Database, DuplicateKey
from chainwf.connectors.databases.table_sink import TableSink
from chainwf.connectors.databases.table_write import TableWrite
from chainwf.core.errors import NodeError, excerpt, suggest
from chainwf.core.plan.engine import Session
from chainwf.core.plan.relations import Statement
from chainwf.core.plan.schema import TEXT, UNTYPED, Column, Schema, folded
from chainwf.core.sql import trees

_COLLATION_HINT = "a unique index may take other letter case, accents or final spaces for the same key"


@dataclass
class RelationalSink(TableSink):
    database: Database

    @property
    def is_portable(self) -> bool:
        return self.database.IS_SERVER

    def prepare(self, session: Session, statement: Statement, schema: Schema) -> int:
        self._schema, self._timezone = schema, statement.timezone
        with self.database.connected(writing=True) as connection:
            there = {folded(found.name): found for found in self.database.stored_fields(connection, self.table)}
        self._fields = [self._field(column, there) for column in schema]
        self._were_absent = {folded(name) for name in schema.names} - there.keys()
        values, faults = {}, {}
        for column, found in zip(schema, self._fields, strict=True):
            values[column.name], test = _encoded(column, found)
            reason = f"which would not stay the same in the table's '{found.name}', of type {excerpt(found.declared)}"
            if test:
                faults[reason] = (column.name, test)
        count = self.put_aside(self.outgoing(session, statement, values, faults))
        self._patterns = self.key_patterns() if self.keys else []
        return count

    def commit(self, token: str) -> None:
        write = None
        try:
            with self.database.connected(writing=True, timezone=self._timezone) as connection:
                write = self._write(connection, token)
                if not write.is_committed():
                    self._require_as_checked(connection)
                    write.run()
        except NodeError as error:
            if write and write.is_committing and self._has_arrived(token, error):
                return
            if isinstance(error, DuplicateKey) and self.keys:
                raise NodeError(error.message, _COLLATION_HINT, setting="keys") from None
            raise

    def forget(self, token: str) -> None:
        with suppress(NodeError), self.database.connected(writing=True) as connection:
            CommitLog(self.database, connection, self.table, token).forget()

    def row_count(self) -> int:
        return self.database.row_count(self.table)

    def _field(self, column: Column, there: dict[str, TableColumn]) -> TableColumn:
        if found := there.get(folded(column.name)):
            return found
        if there and not self.grows:
            hint = suggest(column.name, [found.name for found in there.values()], "columns")
            raise NodeError(f"the table '{self.table}' has no column '{column.name}'", hint, setting="table")
        return self.database.new_field(column, column.name in self.keys)

    def _require_as_checked(self, connection: Any) -> None:
        """The values of a column that was to be made were checked only against the type that it was to get."""
        if not self._were_absent:
            return
        there = {folded(found.name): found for found in self.database.stored_fields(connection, self.table)}
        for column, planned in zip(self._schema, self._fields, strict=True):
            if folded(column.name) in self._were_absent and (found := there.get(folded(column.name))):
                value, test = _encoded(column, planned)
                if _encoded(column, found) not in ((value, test), (value, None)):
                    message = f"another writer has just given '{self.table}' the column '{found.name}'"
                    raise NodeError(f"{message}, of type {excerpt(found.declared)}", "run it again", setting="table")

    def _write(self, connection: Any, token: str) -> TableWrite[Any]:
        self.database.lock(connection, self.table)
        kind: type[TableWrite[Any]] = TableWrite
        if not self.database.UNDOES_ALL:
            from chainwf.connectors.databases.mysql_write import MySQLWrite as kind
        return kind(
            database=self.database,
            connection=connection,
            log=CommitLog(self.database, connection, self.table, token),
            table=self.table,
            mode=self.mode,
            schema=self._schema,
            fields=self._fields,
            keys=self.keys,
            patterns=self._patterns,
            batches=self.batches,
            is_sparing=self.is_sparing,
        )

    def _has_arrived(self, token: str, failure: NodeError) -> bool:
        """The connection may have been lost between a commit and its answer."""
        try:
            with self.database.connected(writing=True) as connection:
                return self._write(connection, token).is_committed()
        except NodeError:
            hint = f"this was at the commit, so the rows may have been written to '{self.table}'"
            raise NodeError(failure.message, hint, setting="connection") from None


def _encoded(column: Column, found: TableColumn) -> tuple[exp.Expr, exp.Expr | None]:
    """The values as they are sent, and the test for those that would change."""
    x = trees.column(column.name)
    encoded = found.type.encode(TEXT, trees.cast(x, TEXT)) if _is_text(column) else found.type.encode(column.type, x)
    if found.type.takes_null and not encoded.may_change:
        return encoded.value, None
    test = "$x IS NOT NULL AND $changes" if found.type.takes_null else "$x IS NULL OR $changes"
    return encoded.value, trees.expression(test, x=x, changes=encoded.changes)


def _is_text(column: Column) -> bool:
    return column.type == UNTYPED or (column.type.startswith("ENUM") and column.family == "text")
