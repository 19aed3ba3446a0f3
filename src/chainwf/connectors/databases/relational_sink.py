"""Write a table in one transaction, which also records its token, so that a repeat does nothing."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from chainwf.connectors.databases.loading import TableSink
from chainwf.connectors.databases.relational import Database, Field
from chainwf.dialect import trees
from chainwf.errors import NodeError, suggest
from chainwf.plan.protocols import Session, Statement
from chainwf.plan.schema import Column, Schema, folded

COMMITS = "chainwf_commits"


@dataclass
class RelationalSink(TableSink):
    database: Database

    def prepare(self, session: Session, statement: Statement, schema: Schema) -> int:
        database, self._schema = self.database, schema
        with database.connected(writing=True) as connection:
            there = self._fields(connection)
        for column in (column for column in schema if there and folded(column.name) not in there and not self.grows):
            hint = suggest(column.name, [found.name for found in there.values()], "columns")
            raise NodeError(f"the table '{self.table}' has no column '{column.name}'", hint, setting="table")
        values = {column.name: database.declaration(column, column.name in self.keys)[1] for column in schema}
        faults = {
            reason: (column.name, test)
            for column in schema
            for reason, test in self._faults(column, there.get(folded(column.name)))
        }
        count = self.put_aside(self.outgoing(session, statement, values, faults))
        self._patterns = self.key_patterns() if self.mode == "upsert" else []
        return count

    def commit(self, token: str) -> None:
        database, table, mark = self.database, self.database.qualified(self.table), self.database.MARK
        with database.connected(writing=True) as connection:
            if not database.has_table(connection, COMMITS):
                database.run(connection, f"CREATE TABLE IF NOT EXISTS {COMMITS} (token VARCHAR(64) PRIMARY KEY)")
            there = self._fields(connection)
            if lacking := Schema.of(column for column in self._schema if folded(column.name) not in there):
                database.create(connection, self.table, lacking, self.keys, adding=bool(there))
            database.lock(connection, table)
            if database.run(connection, f"SELECT 1 FROM {COMMITS} WHERE token = {mark}", _digest(token)).fetchall():
                return
            database.run(connection, f"INSERT INTO {COMMITS} VALUES ({mark})", _digest(token))
            names = {
                c.name: database.quoted(there[folded(c.name)].name if folded(c.name) in there else c.name)
                for c in self._schema
            }
            if self.mode == "upsert":
                self._upsert(connection, table, names)
            else:
                if self.mode == "replace":
                    database.run(connection, f"DELETE FROM {table}")
                self._insert(connection, table, names)
            connection.commit()

    def forget(self, token: str) -> None:
        with suppress(NodeError), self.database.connected(writing=True) as connection:
            self.database.run(connection, f"DELETE FROM {COMMITS} WHERE token = {self.database.MARK}", _digest(token))
            connection.commit()

    def _fields(self, connection: Any) -> dict[str, Field]:
        if not self.database.has_table(connection, self.table):
            return {}
        fields = self.database.fields(connection, self.database.qualified(self.table), self.table, exactly=False)
        return {folded(found.name): found for found in fields}

    def _faults(self, column: Column, target: Field | None) -> list[tuple[str, exp.Expr]]:
        """Databases round what does not fit a column, without a word."""
        value, found = trees.column(column.name), []
        if column.type in ("DOUBLE", "FLOAT") and not self.database.HOLDS_NAN:
            found.append(
                (
                    f"which '{self.database.name}' cannot hold in '{column.name}'",
                    trees.expression("NOT isfinite($x)", x=value),
                )
            )
        if (
            target
            and column.family in ("numbers", "dates")
            and column.mixes_with(Column("", target.type))
            and target.type != "FLOAT"
        ):
            test = trees.expression(
                "$kept IS DISTINCT FROM $x", x=value, kept=trees.cast(value, target.type, safely=True)
            )
            if target.grain > 1:
                test = trees.expression(
                    "$test OR epoch_us($x) % $grain <> 0", test=test, x=value, grain=trees.literal(target.grain)
                )
            found.append((f"which would not stay the same in the table's '{target.name}'", test))
        return found

    def _insert(self, connection: Any, table: str, names: dict[str, str]) -> None:
        for batch in self.batches():
            rows = zip(*(column.to_pylist() for column in batch.columns), strict=True)
            self.database.insert(connection, table, ", ".join(names.values()), rows, len(names))

    def _upsert(self, connection: Any, table: str, names: dict[str, str]) -> None:
        """IS NOT DISTINCT FROM can use no hash join, so rows go by which of their keys are NULL."""
        database, listed = self.database, ", ".join(names.values())
        database.run(connection, f"CREATE TEMPORARY TABLE chainwf_rows AS SELECT {listed} FROM {table} WHERE 1 = 0")
        self._insert(connection, "chainwf_rows", names)
        others = [quoted for name, quoted in names.items() if name not in self.keys]
        for pattern in self._patterns:
            keys = list(zip(map(names.__getitem__, self.keys), pattern, strict=True))
            own = " AND ".join(f"s.{key} IS {'' if is_null else 'NOT '}NULL" for key, is_null in keys)
            match = " AND ".join(f"t.{key} IS NULL" if is_null else f"t.{key} = s.{key}" for key, is_null in keys)
            if others:
                database.run(connection, database.update(table, others, f"{match} AND {own}"))
            absent = f"NOT EXISTS (SELECT 1 FROM {table} AS t WHERE {match})"
            database.run(
                connection,
                f"INSERT INTO {table} ({listed}) SELECT {listed} FROM chainwf_rows AS s WHERE {own} AND {absent}",
            )


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
