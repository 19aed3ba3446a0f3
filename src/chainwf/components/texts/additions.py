"""The frame for components that add columns which a library computes from one column of text."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from pydantic import Field

from chainwf.components.base import Context, Transform
from chainwf.core.errors import NodeError
from chainwf.core.plan.engine import BatchFunction
from chainwf.core.plan.schema import TEXT, Column, Schema
from chainwf.core.plan.steps import BatchMap
from chainwf.core.plan.table import Table, require_family
from chainwf.core.sql import trees
from chainwf.core.workflow.settings import ColumnName

if TYPE_CHECKING:
    import pyarrow as pa
    from sqlglot import exp

Finder = Callable[["pa.Array"], Sequence["pa.Array"]]
"""Gives a column for each field, from the texts."""

TEXTS = "__chainwf_text"


class FromText(Transform):
    column: ColumnName = Field(description="The column with the text.")
    prefix: str = Field("", description="Goes before the name of each added column.")

    def text_in(self, rows: Table) -> exp.Expr:
        column = require_family(rows.column(self.column, "column"), "text", "text", "column")
        return trees.cast(trees.column(column.name), TEXT)

    def found(
        self, context: Context, fields: Schema, load: Callable[[], Finder], fingerprint: str
    ) -> tuple[Table, list[exp.Expr]]:
        """The rows with a hidden column for each field, and those columns."""
        rows = context.table(self.input)
        hidden = Schema.of(Column(f"__chainwf_field{number}", field.type) for number, field in enumerate(fields))
        texts = context.intermediate("texts", rows.with_columns({TEXTS: self.text_in(rows)}))
        step = BatchMap(
            texts, partial(_kernel, load, hidden.names), hidden, Schema.of([*rows.schema, *hidden]), fingerprint
        )
        return context.intermediate("found", step), list(trees.columns(hidden.names))

    def with_fields(self, context: Context, found: Table, fields: Mapping[str, exp.Expr]) -> exp.Select:
        rows, added = context.table(self.input), {self.prefix + name: value for name, value in fields.items()}
        for name in filter(rows.schema.find, added):
            context.warn(NodeError(f"the column '{name}' is replaced", "to keep it, set 'prefix'", setting="column"))
        return found.instead_of_added(rows, added)


def _kernel(load: Callable[[], Finder], names: list[str]) -> BatchFunction:
    import pyarrow as pa

    find = load()

    def extended(batch: pa.RecordBatch) -> pa.RecordBatch:
        kept = batch.drop_columns([TEXTS])
        return pa.record_batch([*kept.columns, *find(batch[TEXTS].cast(pa.string()))], [*kept.schema.names, *names])

    return extended


def for_each_distinct(find: Callable[[str], Sequence[object]], width: int) -> Finder:
    def finder(texts: pa.Array) -> list[pa.Array]:
        import pyarrow as pa

        coded = texts.dictionary_encode()
        found = list(map(find, coded.dictionary.to_pylist()))
        return [pa.array([one[place] for one in found]).take(coded.indices) for place in range(width)]

    return finder
