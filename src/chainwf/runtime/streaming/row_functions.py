"""Apply a node's Python function to a batch, here or on executors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import pyarrow as pa

from chainwf.core.errors import NodeError, listing
from chainwf.core.plan.relations import Batch, EmbeddedEngine, Statement
from chainwf.core.plan.schema import ORDER, Schema, folded
from chainwf.core.plan.steps import BatchMap
from chainwf.core.plan.streams import ARRIVAL, numbered
from chainwf.engines.duckdb.batch_map import checked
from chainwf.runtime.state.frames import joined
from chainwf.runtime.streaming.admission import lanes_in


@dataclass
class RowFunction:
    """`statement` gives the function's input from the table `source`, which has the columns `given`."""

    step: BatchMap
    statement: Statement
    source: str
    given: Schema
    schema: Schema
    is_ordered: bool
    _function: Callable[[pa.RecordBatch], pa.Table] | None = field(default=None, init=False)

    def __call__(self, rows: pa.Table | None, embedded: EmbeddedEngine) -> tuple[Sequence[pa.Table | None], None]:
        """Without `rows`, the statement has its source already. Numbered rows stay in their lanes."""
        if rows is None or ARRIVAL not in rows.column_names:
            return [self._applied(rows, embedded)], None
        lanes = ((lane, self._applied(own, embedded)) for lane, own in lanes_in(rows))
        return [joined(*(numbered(made, lane) for lane, made in lanes if made))], None

    def _applied(self, rows: pa.Table | None, embedded: EmbeddedEngine) -> pa.Table | None:
        given = {} if rows is None else {self.source: Batch(rows, self.given)}
        if not (rows := embedded.fetch(replace(self.statement, tables={**self.statement.tables, **given}))):
            return None
        self._function = self._function or checked(self.step.load, self.step.types, embedded, self.statement.timezone)
        rows = pa.concat_tables(map(self._function, rows.combine_chunks().to_batches()), promote_options="permissive")
        if sorted(map(folded, rows.column_names)) != sorted(map(folded, self.schema.names)):
            hint = "in a stream it must keep its input's columns, and add just those under 'types'"
            raise NodeError(f"the function gave the columns {listing(rows.column_names)}", hint, setting="function")
        rows = rows.rename_columns([column.name for column in filter(None, map(self.schema.find, rows.column_names))])
        if self.is_ordered:
            rows = rows.append_column(ORDER, pa.StructArray.from_arrays([pa.arange(0, len(rows))], ["k0"]))
        return rows
