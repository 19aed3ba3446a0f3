"""Run a stream's stages over one batch, each when its result is first asked for."""

from collections.abc import Collection, Mapping
from contextlib import closing
from dataclasses import replace
from functools import cache

import pyarrow as pa
from sqlglot import exp

from chainwf.core.plan.relations import Partitioning, Relation, Statement, Stored
from chainwf.core.plan.schema import INTEGER, Column, Schema
from chainwf.core.plan.steps import BatchMap, Pass
from chainwf.core.plan.streams import ARRIVAL, LANE_ROWS, numbered
from chainwf.core.sql import trees
from chainwf.core.sql.syntax import finished
from chainwf.core.workflow.graph import Ref
from chainwf.planner.incremental.changes import change_plan, numbered_results
from chainwf.planner.incremental.planner import StreamPlan
from chainwf.planner.incremental.states import EdgeKind
from chainwf.planner.ops import Op
from chainwf.runtime.stages import StageQuery, blaming
from chainwf.runtime.state.checkpoint import StateTable
from chainwf.runtime.state.frames import Frame, StagedRows, in_memory, relation
from chainwf.runtime.streaming.context import StreamContext
from chainwf.runtime.streaming.row_functions import RowFunction

SMALL_ROWS = 100_000
"""With a staging area, more rows than this are not held in memory."""
_LANE = "__chainwf_lane"
_WITH_LANE = trees.select(f"SELECT *, {ARRIVAL} // {LANE_ROWS} AS {_LANE} FROM rows")


class Evaluator:
    """`known` holds this batch's rows, to which sources and operators add theirs. `tables` stay from batch to batch.

    Only `wanted` results can be asked for.
    """

    def __init__(self, plan: StreamPlan, wanted: Collection[Ref], context: StreamContext) -> None:
        self.plan, self.embedded, self._run, self._shelf = plan, context.run.embedded, context.run, context.shelf
        self.tables: dict[Ref, Relation] = {}
        self._wanted = {*wanted, *(op.inputs[0] for op in plan.ops.values() if isinstance(op.step, BatchMap))}
        self._numbered = numbered_results(plan)
        self._stages_for, self._function = cache(self._new_stages), cache(self._new_function)
        self.begin(frozenset())

    def begin(self, first: frozenset[str]) -> None:
        """A new batch. For the nodes in `first` it is their first."""
        self.known: dict[Ref, Frame | None] = {}
        self._first = first & self.plan.seeded
        self._stages = self._stages_for(self._first)

    def arrive(self, ref: Ref, rows: Frame | None) -> None:
        if rows and (ref in self._numbered) != (ARRIVAL in rows.column_names):
            rows = numbered(rows) if ref in self._numbered else rows.drop_columns(ARRIVAL)
        self.known[ref] = rows

    def rows(self, ref: Ref) -> Frame | None:
        """None if the batch brings none."""
        if ref not in self.known and (query := self._stages[ref]):
            if isinstance(query.stage.root.step, BatchMap):
                self.arrive(ref, self._mapped(self.plan.op(ref)))
            else:
                self.known[ref] = self._computed(query)
        return self.known.get(ref)

    def visible(self, ref: Ref) -> Frame | None:
        rows = self.rows(ref)
        return rows.drop_columns(ARRIVAL) if rows is not None and ARRIVAL in rows.column_names else rows

    def in_lanes(self, ref: Ref) -> Frame | None:
        """If they are staged and numbered, no lane is in two parts."""
        if not (isinstance(rows := self.rows(ref), StagedRows) and ARRIVAL in rows.column_names and self._shelf):
            return rows
        given = {"rows": relation(rows, Schema.of([*self.plan.op(ref).full_schema, Column(ARRIVAL, INTEGER)]))}
        statement = Statement(_WITH_LANE, given, partitions={"": Partitioning(keys=(_LANE,))})
        return self._shelf.computed(statement)[0].drop_columns(_LANE)

    def spill(self, table: StateTable) -> None:
        """Move what has grown large to the staging area."""
        near = [chunk for chunk in table.chunks if not isinstance(chunk, StagedRows)]
        if self._shelf and sum(map(len, near)) > SMALL_ROWS and (rows := table.rows()):
            table.replace(self._shelf.put(rows))

    def statement(self, op: Op, tree: exp.Query, given: Mapping[str, Relation]) -> Statement:
        """A query of an operation, which may also read its tables."""
        tables = {str(ref): self.tables[ref] for ref in op.inputs if ref in self.tables}
        return Statement(tree, tables | dict(given), op.node.timezone)

    def local(self, op: Op, tree: exp.Query, given: Mapping[str, Relation]) -> Frame:
        """The rows of such a query."""
        return self.nearby(self.statement(op, tree, given), given)

    def nearby(self, statement: Statement, changing: Mapping[str, Relation] | None = None) -> Frame:
        """From the embedded engine, unless some of the rows that change are staged."""
        is_staged = any(isinstance(rows, Stored) for rows in (changing or statement.tables).values())
        return self.fetch(statement) if is_staged and self._shelf else self.embedded.fetch(statement)

    def fetch(self, statement: Statement) -> Frame:
        """On the run's engine."""
        if self._shelf:
            rows, schema = self._shelf.computed(statement)
            is_small = len(rows) <= SMALL_ROWS
            return self.embedded.fetch(Statement.of(relation(rows, schema), statement.timezone)) if is_small else rows
        if not self._run.is_distributed:
            return self.embedded.fetch(statement)
        with self._run.engine.session() as session, closing(session.stream(statement)) as batches:
            return pa.Table.from_batches(list(batches))

    def _new_stages(self, first: frozenset[str]) -> dict[Ref, StageQuery | None]:
        """None for a result that is given."""
        chained = self._run.chainer.chain(change_plan(self.plan, self._wanted, first), self._wanted)
        queries = {ref: StageQuery(stage, chained, self.embedded) for ref, stage in chained.stages.items()}
        for query in queries.values():
            finished(query.tree)
        return {ref: None for ref, op in chained.plan.ops.items() if op.step is None} | queries

    def _computed(self, query: StageQuery) -> Frame | None:
        stage, ops = query.stage, query.chained.plan.ops
        changes = {ref: self.rows(ref) for ref in stage.reads if ref not in self.tables}
        if all(isinstance(op.step, Pass) for op in stage.ops):
            return changes[stage.reads[0]]
        has_rows = any(changes.values()) or any(op.ref.node in self._first for op in stage.ops)
        if self.plan.kind(stage.root.ref) == EdgeKind.APPENDS and not has_rows:
            return None
        inputs = {ref: relation(rows, ops[ref].full_schema) for ref, rows in changes.items()}
        return query.run(self.tables | inputs, self.fetch, self.fetch)

    def _new_function(self, op: Op) -> RowFunction:
        assert isinstance(op.step, BatchMap) and op.tree and op.schema
        source, statement = self.plan.op(op.inputs[0]), self.statement(op, op.tree, {})
        return RowFunction(op.step, statement, str(source.ref), source.full_schema, op.schema, bool(op.order))

    def _mapped(self, op: Op) -> Frame | None:
        rows = None
        if (source := op.inputs[0]) not in self.tables and not (rows := self.in_lanes(source)):
            return None
        with blaming(op):
            if isinstance(rows, StagedRows) and not op.order:
                return rows.each(replace(self._function(op)))[0][0]
            return self._function(op)(rows and in_memory(rows), self.embedded)[0][0]
