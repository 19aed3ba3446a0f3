"""Delta tables, here or in an object store."""

import copy
import hashlib
import operator
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import reduce
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from deltalake import CommitProperties, DeltaTable, write_deltalake
from deltalake.exceptions import DeltaError
from sqlglot import exp

from chainwf.connectors.databases.extracts import BATCH_ROWS, Extract, Wanted, arrow_schema
from chainwf.connectors.databases.table_sink import TableSink
from chainwf.connectors.files.paths import NothingThere
from chainwf.connectors.files.remote import Location
from chainwf.connectors.nested_values import Path, converted, to_microseconds, with_instants_as, within_usual_years
from chainwf.core.errors import NodeError
from chainwf.core.plan.engine import Session
from chainwf.core.plan.relations import EmbeddedEngine, Statement
from chainwf.core.plan.schema import INSTANT, TEXT, UNTYPED, Column, Schema
from chainwf.core.plan.source import Comparison
from chainwf.core.sql import trees

_OPERATORS: dict[str, Any] = {
    "=": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_REMEMBERED_TOKENS = 50
_TOKEN = "chainwf.token"
_BEGUN = "_chainwf_begun"
"""An empty file, there until the first write has ended. It tells what a crash left from someone else's files."""


@contextmanager
def reporting(location: Location) -> Iterator[None]:
    try:
        yield
    except (DeltaError, OSError, ValueError, pa.ArrowException) as error:
        raise location.failure(f"the Delta table {location.label}", error) from None
    except Exception as error:
        if type(error) is not Exception:  # The library raises its other faults as just that.
            raise
        raise location.failure(f"the Delta table {location.label}", error) from None


def opened(location: Location) -> DeltaTable | None:
    uri, options = location.for_delta()
    return DeltaTable(uri, storage_options=options) if DeltaTable.is_deltatable(uri, options) else None


class DeltaSnapshot(Extract):
    """With a `timezone`, its clock times are read as the instants that they are there."""

    def __init__(self, location: Location, embedded: EmbeddedEngine, timezone: str | None = None) -> None:
        with reporting(location):
            if not (table := opened(location)):
                raise NothingThere(f"{location.label} is no Delta table", setting="path")
            self._location, self._rows = location, table.to_pyarrow_dataset()
            self._id = table.metadata().id
            self._version = f"{self._id} {table.version()}"
        self._embedded, self._timezone = embedded, timezone
        self._zoned = {
            f.name: value
            for f in self._rows.schema
            if timezone and not isinstance(value := converted(trees.column(f.name), f.type, (), _zoned), exp.Column)
        }
        self._schema = embedded.describe(self._as_read(self._rows.schema.empty_table()))

    @property
    def is_portable(self) -> bool:
        return self._location.url is not None

    def ranges(self, wanted: Wanted) -> AbstractContextManager[Sequence[Extract]]:
        return nullcontext([self] if wanted.limit else list(self.files().values()) or [self])

    def schema(self) -> Schema:
        return self._schema

    def fingerprint(self) -> str:
        return f"{self._version} {self._timezone}" if self._zoned else self._version

    def files(self) -> dict[str, Extract]:
        found: dict[str, Extract] = {}
        for file in self._rows.get_fragments():
            found[f"{self._id} {file.path} {self._timezone}"] = one = copy.copy(self)
            one._rows = type(self._rows)([file], self._rows.schema, self._rows.format, self._rows.filesystem)
        return found

    def greatest(self, column: str, after: Any, most: int | None) -> Any:
        raise NodeError("a Delta table has no cursor", setting="cursor")

    def batches(self, wanted: Wanted) -> Iterator[pa.Table]:
        # Arrow and SQL order NaN differently.
        tests = [
            _test(test)
            for test in wanted.tests
            if test.column not in self._zoned and not any(isinstance(value, float) for value in test.values)
        ]
        with reporting(self._location):
            rows = self._rows.scanner(list(wanted.names), reduce(operator.and_, tests) if tests else None, BATCH_ROWS)
            for table in [rows.head(wanted.limit)] if wanted.limit else map(pa.table, rows.to_batches()):
                yield self._embedded.fetch(self._as_read(table)) if self._zoned else table

    def _as_read(self, rows: pa.Table) -> Statement:
        items = [trees.named(self._zoned.get(name) or trees.column(name), name) for name in rows.column_names]
        return Statement(trees.select("SELECT $items FROM rows", items=items), {"rows": rows}, self._timezone or "UTC")


def _zoned(value: exp.Expr, type: pa.DataType, path: Path) -> exp.Expr:
    return trees.cast(value, INSTANT) if pa.types.is_timestamp(type) and not type.tz else value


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

    @property
    def is_portable(self) -> bool:
        return self.location.url is not None

    def prepare(self, session: Session, statement: Statement, schema: Schema) -> int:
        with reporting(self.location):
            table = opened(self.location) or self._require_empty_folder()
        there = DeltaSnapshot(self.location, self.embedded).schema() if table and self.mode != "replace" else Schema()
        values, faults = {}, {}
        for column, field in zip(schema, arrow_schema(schema, self.embedded), strict=True):
            value, old = trees.column(column.name), there.find(column.name)
            stored = converted(value, field.type, (column.name,), _storable)
            if column.name in self.partition_by and column.family == "dates":
                stored = within_usual_years(value, (column.name,), stored)
            if old and not old.mixes_with(column) and not (old.type == TEXT and column.type in ("TIME", "INTERVAL")):
                message = f"the table's column '{old.name}' is {old.type}, not {column.type}"
                raise NodeError(message, "cast it first", setting="path")
            if not old:
                values[column.name] = trees.cast(value, TEXT) if column.type == UNTYPED else stored
                continue
            values[old.name] = trees.cast(value if column.type == UNTYPED else stored, old.type)
            if test := _change(column, old):
                faults[f"which would not stay the same in the table's '{old.name}'"] = column.name, test
        tables = self.outgoing(session, statement, values, faults)
        # Delta takes no other zone's name on an instant.
        count = self.put_aside(with_instants_as(rows, pa.timestamp("us", "UTC")) for rows in tables)
        if self.keys:
            self.key_patterns()
        return count

    def commit(self, token: str) -> None:
        digest = hashlib.sha256(token.encode()).hexdigest()
        with reporting(self.location):
            table = opened(self.location) or self._create(digest)
            if not any(entry.get(_TOKEN) == digest for entry in table.history(_REMEMBERED_TOKENS)):
                self._write(table, digest)

    def _require_empty_folder(self) -> DeltaTable | None:
        """Raises if the folder has someone else's files. Gives the table if another run has just made it."""
        names = {info.base_name for info in self.location.listed()}
        if not (table := opened(self.location)) and names and _BEGUN not in names:
            raise NodeError(
                f"{self.location.label} holds files, and is no Delta table", "write to a new folder", setting="path"
            )
        return table

    def _create(self, digest: str) -> DeltaTable:
        """Gives the table, made by this write or by a rival's. The library's own retry would add to a rival's rows."""
        (uri, options), (system, root) = self.location.for_delta(), self.location.store
        if system.type_name != "s3":
            system.create_dir(root)
        system.open_output_stream(f"{root}/{_BEGUN}").close()
        once = CommitProperties(custom_metadata={_TOKEN: digest}, max_commit_retries=0)
        parts = list(self.partition_by) or None
        try:
            write_deltalake(uri, self.batches(), partition_by=parts, storage_options=options, commit_properties=once)
        except DeltaError:
            if not opened(self.location):
                raise
        with suppress(OSError):
            system.delete_file(f"{root}/{_BEGUN}")
        return DeltaTable(uri, storage_options=options)

    def _write(self, table: DeltaTable, digest: str) -> None:
        marked: dict[str, Any] = {"commit_properties": CommitProperties(custom_metadata={_TOKEN: digest})}
        if self.mode == "upsert" or (self.keys and self._is_replaceable_by_keys(table)):
            same = " AND ".join(f"(t.{key} IS NOT DISTINCT FROM s.{key})" for key in map(_quoted, self.keys))
            merging = table.merge(self.batches(), same, "s", "t", merge_schema=True, **marked)
            merging = merging.when_matched_update_all(self._difference(table)).when_not_matched_insert_all()
            (merging.when_not_matched_by_source_delete() if self.mode == "replace" else merging).execute()
            return
        marked |= {"predicate": self._partitions()} if self.mode == "replace_partitions" else {}
        marked["schema_mode"] = "overwrite" if self.mode == "replace" else "merge"
        marked["mode"] = "append" if self.mode == "append" else "overwrite"
        uri, options = self.location.for_delta()
        write_deltalake(
            uri, self.batches(), partition_by=list(self.partition_by) or None, storage_options=options, **marked
        )

    def _difference(self, table: DeltaTable) -> str | None:
        """The test for a row that needs its update. None if all are to get one."""
        ours, theirs = self.batches().schema, table.to_pyarrow_dataset().schema
        if not self.is_sparing or any(pa.types.is_nested(f.type) or f.name not in theirs.names for f in ours):
            return None
        return " OR ".join(f"(t.{name} IS DISTINCT FROM s.{name})" for name in map(_quoted, ours.names))

    def _is_replaceable_by_keys(self, table: DeltaTable) -> bool:
        """Whether a merge would leave the same table as writing it anew."""
        rows = table.to_pyarrow_dataset()
        layouts = [self.embedded.describe(Statement.of(one.schema.empty_table())) for one in (rows, self.batches())]
        if layouts[0] != layouts[1] or table.metadata().partition_columns != list(self.partition_by):
            return False
        keys = rows.to_table(list(self.keys))
        return not any(map(pa.types.is_nested, keys.schema.types)) and len(
            keys.group_by(self.keys).aggregate([])
        ) == len(keys)

    def row_count(self) -> int:
        with reporting(self.location):
            table = opened(self.location)
            return int(table.to_pyarrow_dataset().count_rows()) if table else 0

    def _partitions(self) -> str:
        found = {
            row
            for batch in self.batches()
            for row in zip(*(batch[n].cast(pa.string()).to_pylist() for n in self.partition_by), strict=True)
        }

        def equal(name: str, value: str | None) -> str:
            if value is None:
                return f"{_quoted(name)} IS NULL"
            return f"{_quoted(name)} = '{value.replace(chr(39), chr(39) * 2)}'"

        return " OR ".join(f"({' AND '.join(map(equal, self.partition_by, row))})" for row in found) or "false"


def _storable(value: exp.Expr, type: pa.DataType, path: Path) -> exp.Expr:
    """Delta's numbers are signed, its times are in microseconds, and it has no time of day or interval."""
    if pa.types.is_date(type):  # The library would write others, and then fail to read the table.
        return within_usual_years(value, path)
    if pa.types.is_timestamp(type):
        return to_microseconds(value, type, path)
    if pa.types.is_unsigned_integer(type):
        return trees.cast(value, "DECIMAL(20,0)" if type == pa.uint64() else "BIGINT")
    is_odd = pa.types.is_time(type) or pa.types.is_interval(type) or pa.types.is_dictionary(type)
    return trees.cast(value, TEXT) if is_odd or isinstance(type, pa.BaseExtensionType) else value


def _change(new: Column, old: Column) -> exp.Expr | None:
    """Tests whether a value would change in the table's type. A column without a zone holds an instant's clock time."""
    if new.type == old.type or (new.type, old.type) == (INSTANT, "TIMESTAMP"):
        return None
    kept = trees.cast(value := trees.column(new.name), old.type, safely=True)
    if new.family == "nested values":
        kept = trees.cast(kept, new.type, safely=True)
    elif new.family not in ("numbers", "dates"):
        return None
    return trees.expression("$kept IS DISTINCT FROM $x", x=value, kept=kept)


def _quoted(name: str) -> str:
    return f"`{name.replace('`', '``')}`"
