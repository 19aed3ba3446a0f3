"""Run a function over a stored result, a part on each executor."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from sqlglot import exp

from chainwf.core.errors import NodeError, listing
from chainwf.core.plan import precision
from chainwf.core.plan.engine import BatchFunction
from chainwf.core.plan.relations import Statement, Stored
from chainwf.core.plan.schema import ORDER, Schema
from chainwf.core.plan.table import require_one_family
from chainwf.core.remote_path import AnyPath
from chainwf.core.sql import trees
from chainwf.engines.duckdb import DuckDBEngine
from chainwf.engines.spark.executors import Executors
from chainwf.engines.spark.relations import copy_part

_ROWS_A_PART = 2**40


def mapped(
    executors: Executors,
    rows: Stored,
    load: Callable[[], BatchFunction],
    types: Schema,
    ordered: bool,
    path: AnyPath,
    timezone: str,
    embedded: DuckDBEngine,
) -> Stored:
    parts = [replace(rows, location=part) for part in rows.parts]
    work = [
        partial(_map_part, part, load, types, ordered, timezone, not number and not rows.rows)
        for number, part in enumerate(parts)
    ]
    results = [(number, result) for number, result in enumerate(executors.run(work)) if result]
    schema = _united([result.schema for _, result in results], embedded)
    path.mkdir()
    executors.run([partial(_settle, result, schema, number, path) for number, result in results])
    return Stored(path, schema, sum(result.rows for _, result in results))


def _map_part(
    part: Stored,
    load: Callable[[], BatchFunction],
    types: Schema,
    ordered: bool,
    timezone: str,
    even_if_empty: bool,
    engine: DuckDBEngine,
) -> Stored | None:
    statement = Statement.of(part, timezone)
    if not even_if_empty and not engine.values(replace(statement, tree=trees.select("SELECT 1 FROM rows LIMIT 1"))):
        return None
    with engine.session() as session:
        return session.map(statement, load, types, ordered, part.parts[0].with_name(f"_{os.urandom(8).hex()}.parquet"))


def _united(schemas: list[Schema], embedded: DuckDBEngine) -> Schema:
    distinct = list(dict.fromkeys(schemas))
    if other := next((schema for schema in distinct if schema.names != distinct[0].names), None):
        first, then = (listing(name for name in schema.names if name != ORDER) for schema in (distinct[0], other))
        raise NodeError(f"the function gave the columns {first}, then {then}", setting="function")
    for columns in zip(*distinct, strict=True):
        require_one_family([(f"'{column.name}' in one batch", column) for column in columns], "function")
    tables = {f"t{index}": schema for index, schema in enumerate(distinct)}
    union = trees.union_all([trees.select("SELECT * FROM $rows", rows=trees.table(name)) for name in tables])
    return embedded.describe(Statement(union, tables))


def _settle(result: Stored, schema: Schema, number: int, folder: AnyPath, engine: DuckDBEngine) -> None:
    """Give a part the types of all, and its rows their places among all."""
    values = {
        own.name: precision.exact(trees.column(own.name), own.type, common.type, f"'{own.name}' in one batch")
        for own, common in zip(result.schema, schema, strict=True)
    }
    if schema.find(ORDER):
        values[ORDER] = _placed(number)
    query = trees.select("SELECT $items FROM rows", items=list(map(trees.named, values.values(), values)))
    copy_part(result, schema, folder / f"part-{number:07}.parquet", engine, query)


def _placed(number: int) -> exp.Expr:
    place = trees.expression(
        "struct_extract($order, 'k0') + $start", order=trees.column(ORDER), start=trees.literal(number * _ROWS_A_PART)
    )
    return trees.struct({"k0": place})
