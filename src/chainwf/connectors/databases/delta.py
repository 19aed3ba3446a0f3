"""Delta tables, here or in an object store."""

import hashlib
import operator
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from deltalake import CommitProperties, DeltaTable, write_deltalake
from deltalake.exceptions import DeltaError

from chainwf.connectors.databases.extracting import BATCH_ROWS, Extract, Wanted
from chainwf.connectors.databases.loading import TableSink
from chainwf.connectors.files.locate import NothingThere
from chainwf.connectors.files.remote import Location
from chainwf.dialect import trees
from chainwf.errors import NodeError
from chainwf.plan.protocols import Calculator, Comparison, Session, Statement
from chainwf.plan.schema import TEXT, UNTYPED, Schema

_OPERATORS: dict[str, Any] = {
    "=": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_REMEMBERED_TOKENS = 50
_TOKEN = "chainwf.token"


@contextmanager
def reporting(location: Location) -> Iterator[None]:
    try:
        yield
    except (DeltaError, OSError, ValueError, pa.ArrowException) as error:
        raise NodeError(f"the Delta table {location.label}: {str(error)[:400]}", setting="path") from None


def opened(location: Location) -> DeltaTable | None:
    uri, options = location.for_delta()
    return DeltaTable(uri, storage_options=options) if DeltaTable.is_deltatable(uri, options) else None


class Snapshot(Extract):
    def __init__(self, location: Location, calculator: Calculator) -> None:
        with reporting(location):
            if not (table := opened(location)):
                raise NothingThere(f"{location.label} is no Delta table", setting="path")
            self._location, self._rows = location, table.to_pyarrow_dataset()
            self._version = f"{table.metadata().id} {table.version()}"
        self._schema = calculator.describe(Statement.of(self._rows.schema.empty_table()))

    def schema(self) -> Schema:
        return self._schema

    def fingerprint(self) -> str:
        return self._version

    def greatest(self, column: str, after: Any, most: int | None) -> Any:
        raise NodeError("a Delta table has no cursor", setting="cursor")

    def batches(self, wanted: Wanted) -> Iterator[pa.Table]:
        # Arrow and SQL order NaN differently.
        tests = [_test(test) for test in wanted.tests if not any(isinstance(value, float) for value in test.values)]
        with reporting(self._location):
            rows = self._rows.scanner(list(wanted.names), reduce(operator.and_, tests) if tests else None, BATCH_ROWS)
            yield from [rows.head(wanted.limit)] if wanted.limit else map(pa.table, rows.to_batches())


def _test(test: Comparison) -> pc.Expression:
    column = pc.field(test.column)
    if not test.values:
        return column.is_null() if test.operator == "IS NULL" else column.is_valid()
    return column.isin(test.values) if test.operator == "IN" else _OPERATORS[test.operator](column, test.values[0])


@dataclass
class DeltaSink(TableSink):
    location: Location
    partition_by: tuple[str, ...]

    patience = 2.0
    is_remote = False

    def prepare(self, session: Session, statement: Statement, schema: Schema) -> int:
        with reporting(self.location):
            table = opened(self.location)
            if not table and self.location.holds_files():
                raise NodeError(
                    f"{self.location.label} holds files, and is no Delta table", "write to a new folder", setting="path"
                )
        there = Snapshot(self.location, self.calculator).schema() if table and self.mode != "replace" else Schema()
        values, faults = {}, {}
        for column in schema:
            value, old = trees.column(column.name), there.find(column.name)
            if old and not old.mixes_with(column):
                raise NodeError(
                    f"the table's column '{old.name}' is {old.type}, not {column.type}", "cast it first", setting="path"
                )
            is_odd = column.type == UNTYPED or column.family == "text" or column.type in ("TIME", "INTERVAL")
            type = (
                old.type
                if old
                else TEXT
                if is_odd
                else "DECIMAL(20,0)"
                if column.type == "UBIGINT"
                else "BIGINT"
                if column.type[0] == "U"
                else column.type
            )
            values[old.name if old else column.name] = trees.cast(value, type)
            if old and old.type != column.type and column.family in ("numbers", "dates"):
                test = trees.expression("$kept IS DISTINCT FROM $x", x=value, kept=trees.cast(value, type, safely=True))
                faults[f"which would not stay the same in the table's '{old.name}'"] = column.name, test
        count = self.put_aside(self.outgoing(session, statement, values, faults))
        if self.mode == "upsert":
            self.key_patterns()
        return count

    def commit(self, token: str) -> None:
        digest, (uri, options) = hashlib.sha256(token.encode()).hexdigest(), self.location.for_delta()
        marked: dict[str, Any] = {"commit_properties": CommitProperties(custom_metadata={_TOKEN: digest})}
        with reporting(self.location):
            table = opened(self.location)
            if table and any(entry.get(_TOKEN) == digest for entry in table.history(_REMEMBERED_TOKENS)):
                return
            if table and self.mode == "upsert":
                same = " AND ".join(f"(t.{key} IS NOT DISTINCT FROM s.{key})" for key in map(_quoted, self.keys))
                merging = table.merge(self.batches(), same, "s", "t", merge_schema=True, **marked)
                merging.when_matched_update_all().when_not_matched_insert_all().execute()
                return
            is_partial = bool(table) and self.mode == "replace_partitions"
            marked |= {"predicate": self._partitions()} if is_partial else {}
            marked["schema_mode"] = "overwrite" if self.mode == "replace" else "merge"
            marked["mode"] = "overwrite" if is_partial or self.mode == "replace" else "append"
            write_deltalake(
                uri, self.batches(), partition_by=list(self.partition_by) or None, storage_options=options, **marked
            )

    def _partitions(self) -> str:
        found = {
            row
            for batch in self.batches()
            for row in zip(*(batch[n].cast(pa.string()).to_pylist() for n in self.partition_by), strict=True)
        }

        def equal(name: str, value: str | None) -> str:
            return (
                f"{_quoted(name)} IS NULL"
                if value is None
                else f"{_quoted(name)} = '{value.replace(chr(39), chr(39) * 2)}'"
            )

        return " OR ".join(f"({' AND '.join(map(equal, self.partition_by, row))})" for row in found) or "false"


def _quoted(name: str) -> str:
    return f"`{name.replace('`', '``')}`"
