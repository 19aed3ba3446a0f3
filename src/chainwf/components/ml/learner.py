"""What the learning components share: their features, and the ports that tell what they found."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pydantic import Field

from chainwf.algorithms.models.inputs import USABLE
from chainwf.components.base import Component
from chainwf.components.fields import Input
from chainwf.core.errors import NodeError, listing
from chainwf.core.plan.procedure_context import ProcedureContext
from chainwf.core.plan.relations import Stored
from chainwf.core.plan.schema import BOOLEAN, INTEGER, NUMBER, TEXT, Column, Schema
from chainwf.core.plan.source import Source
from chainwf.core.plan.steps import DeferredScan
from chainwf.core.plan.table import Table, raise_all
from chainwf.core.workflow.settings import ColumnName, Many

if TYPE_CHECKING:
    import pyarrow as pa

MODEL = Schema((Column("model", TEXT),))
SCORES = {
    "classification": ("accuracy", "precision", "recall", "f1", "auc"),
    "regression": ("rmse", "mae", "r2"),
    "clustering": ("inertia",),
}
_MAX_FEATURES = 2_000
_SMALL_ROWS = 50_000


class Learner(Component):
    input: Input = Field(description="The rows to learn from.")
    features: Many[ColumnName] = Field((), description="By default, all numbers, text and booleans that are not ids.")

    def candidates(self, rows: Table, target: Column | None = None) -> tuple[list[Column], list[str]]:
        """With a note on the columns that are left out for their types."""
        columns = rows.columns(self.features, "features")
        if target in columns:
            raise NodeError(f"'{target.name}' is the target, so it cannot be a feature", setting="features")
        faults = [c for c in columns if c.family not in (*USABLE, "nothing")]
        raise_all([NodeError(f"'{c.name}' holds {c.family}, which are no feature", setting="features") for c in faults])
        others = columns or [c for c in rows.schema if c != target]
        usable = [c for c in others if c.family in USABLE and (columns or c.family != "dates")]
        if not usable:
            message = f"'{rows.label}' has no column of numbers, text or booleans to learn from"
            raise NodeError(message, setting="input", code="too_few_columns")
        if len(usable) > _MAX_FEATURES:
            raise NodeError(f"there are more features than the limit of {_MAX_FEATURES:,}", setting="features")
        idle = [f"'{c.name}' ({c.family.replace('nothing', 'no values')})" for c in others if c not in usable]
        return usable, [f"left out {listing(idle)}"] if idle else []


def fingerprint_of(component: Component, *more: object) -> str:
    own = {
        name: value for name, value in component if name not in Component.model_fields and (name, value) != ("tune", {})
    }
    return hashlib.sha256(ascii((type(component).__name__, own, more)).encode()).hexdigest()


def nearby(work: Callable[[ProcedureContext, Stored], Stored]) -> Callable[[ProcedureContext, Stored], Stored]:
    """A small table is worked on by one executor, since each pass over it would cost a job of its own."""
    return lambda context, rows: (
        context.alone(lambda own: work(own, rows)) if rows.rows <= _SMALL_ROWS else work(context, rows)
    )


def one_cell(context: ProcedureContext, name: str, text: str) -> Stored:
    import pyarrow as pa

    return context.keep(pa.table({name: [text]}))


def schema_of(**types: str) -> Schema:
    return Schema.of(Column(name, type) for name, type in types.items())


def table_of(schema: Schema, rows: Iterable[Iterable[object]]) -> pa.Table:
    import pyarrow as pa

    types = {TEXT: pa.string(), INTEGER: pa.int64(), NUMBER: pa.float64(), BOOLEAN: pa.bool_()}
    records = [dict(zip(schema.names, row, strict=True)) for row in rows]
    return pa.Table.from_pylist(records, pa.schema([(column.name, types[column.type]) for column in schema]))


def finding(schema: Schema, rows: Callable[[Any], Iterable[Iterable[object]]]) -> DeferredScan:
    return DeferredScan(schema, lambda found: Derived(schema, lambda: rows(found)))


@dataclass
class Derived(Source):
    """Rows that are worked out only if they are read. The step that they wait for gives them their key."""

    columns: Schema
    rows: Callable[[], Iterable[Iterable[object]]]
    scan_cost = 0.1

    def schema(self) -> Schema:
        return self.columns

    def fingerprint(self) -> str:
        return "derived"

    def scan(self, columns: frozenset[str] | None) -> pa.Table:
        return self._table

    @cached_property
    def _table(self) -> pa.Table:
        return table_of(self.columns, self.rows())
