"""How Spark reads each kind of relation. What it cannot read as DuckDB does is first copied to Parquet."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from sqlglot import exp

from chainwf.core.plan.engine import Local
from chainwf.core.plan.relations import ALL_ROWS, Feed, HiveFiles, ParquetFiles, Piece, Statement, Stored
from chainwf.core.plan.schema import INSTANT, TEXT, UNTYPED, Column, Schema
from chainwf.core.remote_path import AnyPath, drafted
from chainwf.core.sql import trees
from chainwf.engines.duckdb import DuckDBEngine
from chainwf.engines.spark import hive, parquet
from chainwf.engines.spark.dialect import types
from chainwf.engines.spark.dialect.types import INTERVAL, quoted, spark_type
from chainwf.engines.spark.dialect.values import TypeResolver, filled, interval
from chainwf.engines.spark.executors import Executors
from chainwf.engines.spark.translation.scopes import Translated

if TYPE_CHECKING:
    from chainwf.core.plan.relations import Relation


_FOREIGN_TYPES = re.compile(r"\b(TIMESTAMP(TZ)?_NS|UUID|INTERVAL|U(TINYINT|SMALLINT|INTEGER|BIGINT))\b")
_IN_NANOSECONDS = re.compile(r"\bTIMESTAMP(TZ)?_NS\b")
_FOREIGN_PATHS = re.compile(r"[%:*?\[\]{}\\]|/[_.][^/]*$")
_WORDS = [f"bigint(split_part(@0, ' ', {place}))" for place in (1, 3, 5)]
_FROM_TEXT = f"if(@0 IS NULL, NULL, {interval(*_WORDS)})"
_NATIVE_SPELLINGS = {
    "TIMESTAMP_NS": "TIMESTAMP",
    "TIMESTAMPTZ_NS": INSTANT,
    "UUID": TEXT,
    "UTINYINT": "SMALLINT",
    "USMALLINT": "INTEGER",
    "UINTEGER": "BIGINT",
    "UBIGINT": "DECIMAL(20,0)",
    "HUGEINT": "BIGINT",
}


@dataclass
class Reader:
    """Makes views, which `drop_views` drops. `folder` gives a new folder that executors can reach."""

    executors: Executors
    resolver: TypeResolver
    embedded: DuckDBEngine
    folder: Callable[[], AnyPath]
    drops: list[str]

    def drop_views(self) -> None:
        for statement in self.drops:
            with suppress(Exception):
                self.executors.spark.sql(statement)

    def table(self, relation: Relation) -> Translated:
        if isinstance(relation, Schema):
            items = (f"CAST(NULL AS {spark_type(c.type)}) AS c{index}" for index, c in enumerate(relation))
            return Translated(f"SELECT {', '.join(items)} WHERE false", relation)
        if isinstance(relation, Stored):
            return self._stored(relation)
        if isinstance(relation, HiveFiles):
            return hive.table(self.executors.spark, relation, self.folder(), self.drops, self.resolver)
        if isinstance(relation, Feed):
            return self._parquet(self.decoded(relation), relation.schema)
        schema = self.embedded.describe(Statement.of(relation))
        if isinstance(relation, ParquetFiles):
            return self._files(relation, schema)
        copy_part(relation, schema, part := self.folder() / "part-0.parquet", self.embedded)
        return self._parquet([part], schema)

    def decoded(self, feed: Feed) -> list[AnyPath]:
        folder, executors = self.folder(), self.executors

        def run(pieces: Sequence[Piece]) -> list[object]:
            return executors.run([partial(_decode, piece.moved(executors.reachable), folder) for piece in pieces])

        return [folder / f"part-{name}.parquet" for name in feed.distribute(run)]

    def _stored(self, rows: Stored) -> Translated:
        return self._parquet(list(map(self.executors.reachable, rows.parts)), rows.schema)

    def _files(self, files: ParquetFiles, schema: Schema) -> Translated:
        local, depth = [path for path in files.paths if isinstance(path, Path)], len(files.partitions)
        roots = {path.parents[depth] for path in local}
        is_foreign = any(_FOREIGN_TYPES.search(column.type) for column in schema) or (depth and len(roots) > 1)
        is_near = len(local) == len(files.paths) and all(map(self.executors.can_reach, local))
        if is_near and not is_foreign and not any(_FOREIGN_PATHS.search(str(path)) for path in local):
            return self._parquet(local, schema, roots.pop() if depth else None)
        folder, tasks = self.folder(), []
        parts = [folder / f"part-{number:07}.parquet" for number in range(len(files.paths))]
        for path, part in zip(files.paths, parts, strict=True):
            task = partial(copy_part, replace(files, paths=(path,), columns=None), schema, part)
            tasks.append(task) if self.executors.can_reach(path) else task(self.embedded)
        self.executors.run(tasks)
        return self._parquet(parts, schema)

    def _parquet(self, files: Sequence[AnyPath], schema: Schema, base: Path | None = None) -> Translated:
        held = [column for column in schema if column.type != UNTYPED] or [Column("(none)", TEXT)]
        columns = ", ".join(f"{quoted(c.name)} {spark_type(stored_type(c.type))}" for c in held)
        view = f"chainwf_{os.urandom(8).hex()}"
        parquet.read(self.executors, files, columns, base).createTempView(view)
        self.drops.append(f"DROP VIEW {view}")
        values = (
            "CAST(NULL AS INT)" if c.type == UNTYPED else _converted(quoted(c.name), c.type, _FROM_TEXT) for c in schema
        )
        return Translated(f"SELECT {', '.join(f'{sql} AS c{i}' for i, sql in enumerate(values))} FROM {view}", schema)


def stored_type(type: str) -> str:
    """Parquet has no place for Spark's stand-in for an interval, so that is stored as text which DuckDB can cast."""
    return re.sub(r'"(?:[^"]|"")*"|\w+', lambda word: TEXT if word[0] == INTERVAL else word[0], type)


def storable(sql: str, type: str) -> str:
    return _converted(sql, type, "concat(@0.months, ' months ', @0.days, ' days ', @0.micros, ' microseconds')")


def _converted(sql: str, type: str, template: str) -> str:
    if stored_type(type) == type:
        return sql
    if type == INTERVAL:
        return filled(template, sql)
    if not (fields := types.fields_of(type)):
        raise types.Unsupported("a list of intervals")
    parts = (f"{types.string(f.name)}, {_converted(f'{sql}.{quoted(f.name)}', f.type, template)}" for f in fields)
    return f"if({sql} IS NULL, NULL, named_struct({', '.join(parts)}))"


def copy_part(
    rows: Relation, schema: Schema, path: AnyPath, engine: DuckDBEngine | Local, query: exp.Select = ALL_ROWS
) -> None:
    """Write the rows in types that Spark reads. Columns that they lack are left out."""
    present = rows.schema if isinstance(rows, Feed) else engine.describe(Statement.of(rows))
    held = [column for column in schema if present.find(column.name) and column.type != UNTYPED]
    items = [trees.named(_as_native(column), column.name) for column in held] or [trees.named(exp.Null(), "(none)")]
    with (
        drafted(path) as draft,
        engine.session() if isinstance(engine, DuckDBEngine) else nullcontext(engine) as session,
    ):
        session.store(
            Statement(trees.select("SELECT $items FROM $rows", items=items, rows=query), {"rows": rows}),
            Schema(),
            draft,
        )


def _as_native(column: Column) -> exp.Expr:
    value = trees.column(column.name)
    if column.type == INTERVAL:
        template = """printf('%d months %d days %d microseconds', year($x) * 12 + month($x), day($x),
            (hour($x) * 60 + minute($x)) * 60000000 + microsecond($x))"""
        return trees.expression(template, x=value)
    native = trees.cast(value, _native(column.type))
    if not _IN_NANOSECONDS.search(column.type):
        return native
    message = f"the column '{column.name}' has digits past the microsecond, which Spark cannot hold"
    message += "; to drop them, declare it under 'types'"
    template = "CASE WHEN $back IS DISTINCT FROM $x THEN error($message) ELSE $native END"
    back = trees.cast(native, column.type)
    return trees.expression(template, back=back, x=value, message=trees.literal(message), native=native)


def _native(type: str) -> str:
    return re.sub(r'"(?:[^"]|"")*"|\w+', lambda word: _NATIVE_SPELLINGS.get(word[0], word[0]), type)


def _decode(piece: Piece, folder: AnyPath, engine: DuckDBEngine) -> object:
    return piece.read(engine, lambda feed: copy_part(feed, feed.schema, folder / f"part-{piece.name}.parquet", engine))
