"""What all sinks for tables share."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import pyarrow as pa
import pyarrow.parquet as pq
from sqlglot import exp

from chainwf.connectors.files.sinks import Mode, require_streamable
from chainwf.connectors.files.spool import SpoolingSink
from chainwf.core.errors import NodeError, excerpt, listing
from chainwf.core.plan.engine import Session
from chainwf.core.plan.relations import EmbeddedEngine, ParquetFiles, Statement
from chainwf.core.sql import trees


@dataclass
class TableSink(SpoolingSink):
    """If it is `endless`, of rows with the same keys the last counts. With `grows`, it adds new columns."""

    table: str
    mode: Mode
    keys: tuple[str, ...]
    embedded: EmbeddedEngine
    endless: bool = field(default=False, kw_only=True)
    grows: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        self.on_updates = "whole" if self.mode == "replace" else "changes" if self.mode == "upsert" else None
        self.is_sparing = self.mode == "replace"

    @property
    def is_portable(self) -> bool:
        return True

    def spare_unchanged(self) -> None:
        self.is_sparing = True

    def streaming(self, first: bool) -> Self:
        require_streamable(self.mode)
        if self.keys and self.mode == "replace":
            raise NodeError(
                "a stream's rows come bit by bit, so they replace none", "use  mode: upsert", setting="mode"
            )
        return replace(self, mode=self.mode if first or self.mode == "upsert" else "append", endless=True)

    def outgoing(
        self,
        session: Session,
        statement: Statement,
        values: Mapping[str, exp.Expr],
        faults: Mapping[str, tuple[str, exp.Expr]],
    ) -> Iterator[pa.Table]:
        """The rows as `values`, in their zone. `faults` has, for what the target cannot hold, a column and a test."""
        tree = statement.tree
        if self.keys and self.endless:
            tree = trees.select(_LAST_OF_EACH, rows=tree, keys=trees.columns(self.keys))
        converted = trees.select(_ITEMS, items=[trees.named(v, name) for name, v in values.items()])
        examples = [
            trees.expression("any_value([CAST($x AS VARCHAR)]) FILTER (WHERE $test)", x=trees.column(name), test=test)
            for name, test in faults.values()
        ]
        for batch in session.stream(replace(statement, tree=tree)):
            rows = Statement(converted, {"rows": pa.table(batch)}, statement.timezone)
            if faults:
                (found,) = self.embedded.values(replace(rows, tree=trees.select(_ITEMS, items=examples)))
                for (reason, (name, _)), example in zip(faults.items(), found, strict=True):
                    if isinstance(example, list):
                        shown = "NULL" if example[0] is None else excerpt(example[0])
                        raise NodeError(f"the column '{name}' has {shown}, {reason}", "cast or round it first")
            yield self.embedded.fetch(rows)

    def key_patterns(self) -> list[tuple[bool, ...]]:
        """Which keys are NULL, for each way in which that occurs. Raises if two rows have the same keys."""
        assert self._spool
        keys, file = trees.columns(self.keys), self._spool.path.with_name("keys.parquet")
        with pq.ParquetWriter(file, pa.schema(map(self.batches().schema.field, self.keys))) as out:
            for batch in self.batches():
                out.write_batch(batch.select(self.keys))
        rows = {"rows": ParquetFiles((file,))}
        texts = [trees.cast(key, "VARCHAR") for key in keys]
        repeated = trees.select(
            "SELECT $texts FROM rows GROUP BY $keys HAVING count(*) > 1 LIMIT 1", texts=texts, keys=keys
        )
        for values in self.embedded.values(Statement(repeated, rows)):
            shown = listing(
                f"{key} = {'NULL' if v is None else excerpt(str(v))}" for key, v in zip(self.keys, values, strict=True)
            )
            raise NodeError(f"several rows have {shown}", "keep one of them with a 'distinct'", setting="keys")
        nulls = [trees.expression("$x IS NULL", x=key) for key in keys]
        patterns = trees.select("SELECT DISTINCT $nulls FROM rows", nulls=nulls)
        return [tuple(map(bool, row)) for row in self.embedded.values(Statement(patterns, rows))]


_ITEMS = "SELECT $items FROM rows"
_LAST_OF_EACH = """SELECT * EXCLUDE (__chainwf_row) FROM (SELECT *, row_number() OVER () AS __chainwf_row FROM $rows)
    QUALIFY __chainwf_row = max(__chainwf_row) OVER (PARTITION BY $keys)"""
