"""How DuckDB reads each kind of relation."""

from __future__ import annotations

import glob
import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlglot import exp

from chainwf.core.plan.relations import Batch, Feed, ParquetFiles, Resident, Stored
from chainwf.core.plan.schema import TEXT, UNTYPED, Schema
from chainwf.core.remote_path import AnyPath
from chainwf.core.sql import trees
from chainwf.core.sql.syntax import to_sql

if TYPE_CHECKING:
    from chainwf.core.plan.relations import Relation

REMOTE = "chainwf://files/"
"""Starts the names that remote files are given."""

# Parquet would round these, or has no place for them. Their text is exact.
_STORED_AS_TEXT = re.compile(r"\b(INTERVAL|U?HUGEINT|BIGNUM|BIT|TIME WITH TIME ZONE|TIME_NS)\b")


def sql(relation: Relation, register: Callable[[object], str]) -> str:
    """A query for the relation. `register` gives a name to a remote file, or to an Arrow stream."""
    if isinstance(relation, Schema):
        return _no_rows(relation)
    if isinstance(relation, Stored):
        return _stored(relation, register)
    if isinstance(relation, ParquetFiles):
        return to_sql(_parquet(relation, register))
    if isinstance(relation, Batch):
        return f"SELECT {_typed(relation.schema, relation.table.column_names)} FROM {register(relation)}"
    if isinstance(relation, Resident):
        return f"SELECT {_typed(relation.schema, relation.schema.names)} FROM {relation.name}"
    if isinstance(relation, Feed):
        items = _typed(relation.schema, relation.arrow_schema.names)
        return f"SELECT {items} FROM {register(_Stream(relation))}"
    return f"SELECT * FROM {register(_Table(relation))}"


def storable(tree: exp.Query, schema: Schema) -> exp.Query:
    """The query, with the columns that Parquet would alter as text. Reading casts them back."""
    as_text = [
        trees.named(trees.cast(trees.column(c.name), TEXT), c.name) for c in schema if _STORED_AS_TEXT.search(c.type)
    ]
    return trees.select("SELECT $star FROM $rows", star=exp.Star(replace=as_text), rows=tree) if as_text else tree


@lru_cache(maxsize=256)
def _no_rows(schema: Schema) -> str:
    return f"SELECT {_typed(schema, [])} WHERE false"


def _typed(schema: Schema, present: list[str]) -> str:
    values = {c.name: quoted(c.name) for c in schema if c.name in present and c.type != UNTYPED}
    return ", ".join(f"CAST({values.get(c.name, 'NULL')} AS {c.type}) AS {quoted(c.name)}" for c in schema)


def quoted(name: str) -> str:
    """Quoting by hand: a tree for each column of each node would double the time of `check`."""
    return '"' + name.replace('"', '""') + '"'


def _paths(paths: Iterable[AnyPath], register: Callable[[object], str]) -> exp.Expr:
    return trees.array(trees.literal(glob.escape(str(p)) if isinstance(p, Path) else register(p)) for p in paths)


def _stored(rows: Stored, register: Callable[[object], str]) -> str:
    """Files that are listed may each lack some of the columns."""
    files, items = to_sql(_paths(rows.parts, register)), _typed(rows.schema, rows.schema.names)
    if not isinstance(rows.location, tuple):
        return f"SELECT {items} FROM read_parquet({files}, hive_partitioning = false)"
    found = f"SELECT * FROM read_parquet({files}, hive_partitioning = false, union_by_name = true)"
    nulls = ", ".join(f"NULL AS {quoted(name)}" for name in rows.schema.names)
    return f"SELECT {items} FROM ({found} UNION ALL BY NAME SELECT {nulls} WHERE false)"


def _parquet(files: ParquetFiles, register: Callable[[object], str]) -> exp.Select:
    options: dict[str, exp.Expr] = {
        "union_by_name": trees.literal(len(files.paths) > 1),
        "hive_partitioning": trees.literal(bool(files.partitions)),
    }
    if files.partitions:
        types = [exp.PropertyEQ(this=trees.literal(c.name), expression=trees.literal(c.type)) for c in files.partitions]
        options["hive_types"] = exp.Struct(expressions=types)
        options["hive_types_autocast"] = exp.false()
    named = [exp.EQ(this=exp.Var(this=name), expression=value) for name, value in options.items()]
    items = trees.columns(files.columns) if files.columns else [exp.Star()]
    template = "SELECT $items FROM read_parquet($files, $options)"
    rows = trees.select(template, items=items, files=_paths(files.paths, register), options=named)
    if files.instants:
        instant = "make_timestamptz(epoch_us($x))"
        placed = [trees.named(trees.expression(instant, x=trees.column(name)), name) for name in files.instants]
        rows = trees.select("SELECT $star FROM $rows", star=exp.Star(replace=placed), rows=rows)
    return rows if files.limit is None else rows.limit(files.limit, copy=False)


class Slot:
    """A registered name, whose table may change between statements."""

    def __init__(self, name: str, schema: Any) -> None:
        self.name, self.schema = name, schema
        self.table: Any = None

    def __arrow_c_schema__(self) -> object:
        return self.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return (self.schema.empty_table() if self.table is None else self.table).__arrow_c_stream__()


class _Table:
    """Hides a table's class from DuckDB, which would import pyarrow.dataset to filter it."""

    def __init__(self, table: Any) -> None:
        self._table = table

    def __arrow_c_schema__(self) -> object:
        return self._table.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._table.__arrow_c_stream__()


class _Stream:
    """Opens a feed anew for each scan, since a statement may read one table twice."""

    def __init__(self, feed: Feed) -> None:
        self._feed = feed

    def __arrow_c_schema__(self) -> object:
        return self._feed.arrow_schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        import pyarrow as pa

        return pa.RecordBatchReader.from_batches(self._feed.arrow_schema, self._feed.open()).__arrow_c_stream__()
