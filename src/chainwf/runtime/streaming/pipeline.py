"""One plan of a stream, ready to take batches. A refresh makes a new one, which goes on with the same checkpoint."""

import json
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace

import pyarrow as pa

from chainwf.core.errors import NodeError, excerpt
from chainwf.core.plan.relations import Relation, Statement, Stored
from chainwf.core.plan.schema import REJECTS
from chainwf.core.plan.steps import Deliver, Probe
from chainwf.core.plan.streams import Arrival
from chainwf.core.workflow.graph import Ref
from chainwf.planner.incremental.planner import StreamPlan
from chainwf.planner.incremental.states import AggregateSpec, EdgeKind, JoinSpec, MergeSpec, SeriesSpec, WindowSpec
from chainwf.planner.ops import Op
from chainwf.runtime.stages import StageFailure, blaming
from chainwf.runtime.state.frames import Frame, in_memory, joined, relation
from chainwf.runtime.streaming.context import BatchInfo, Pace, StreamContext
from chainwf.runtime.streaming.evaluator import Evaluator
from chainwf.runtime.streaming.groups import AggregateOperator, MergeOperator, WindowOperator
from chainwf.runtime.streaming.joins import JoinOperator
from chainwf.runtime.streaming.outputs import Output
from chainwf.runtime.streaming.series import SeriesOperator

MAX_FAULTY_ROWS = 100
_TABLE_SECONDS = 0.2
_QUIET_SECONDS = 600
_GROWING = ("loose", "held", "left", "right", "told")
_OPERATORS: dict[
    type, Callable[..., WindowOperator | JoinOperator | AggregateOperator | MergeOperator | SeriesOperator]
] = {
    SeriesSpec: SeriesOperator,
    WindowSpec: WindowOperator,
    JoinSpec: JoinOperator,
    AggregateSpec: AggregateOperator,
    MergeSpec: MergeOperator,
}


class Pipeline(ExitStack):
    """`tables` are the batch part's results. The context's `watch` is given the rows of the `watched` results."""

    def __init__(
        self, plan: StreamPlan, tables: Mapping[Ref, Stored], watched: Collection[Ref], context: StreamContext
    ) -> None:
        super().__init__()
        self.plan, self._context, self._run = plan, context, context.run
        self.watched = [ref for ref in watched if ref in plan.ops]
        self._probes = [op for op in plan.ops.values() if isinstance(op.step, Probe) and not _rejects_bad_rows(op)]
        self._pace, self._is_outdated, self._unwatched = Pace(_TABLE_SECONDS), True, list[tuple[Op, Relation, bool]]()
        self._remarks: dict[Ref, Sequence[str]] = {}
        self._quiet_until: dict[Ref, float] = {}
        with ExitStack() as undoing:
            undoing.push(self)
            self._prepare(tables)
            undoing.pop_all()

    def resume(self) -> None:
        """Nothing is committed or delivered until every output is known to be fit to go on."""
        self._each_output(Output.check)
        self._each_output(Output.settle)

    def take(self, arrival: Arrival, batch: BatchInfo) -> Arrival:
        """Compute a batch, commit it, and deliver what is due. Gives it back, with any failed rows as rejects."""
        if batch.source and arrival.rejects and not _rejects_bad_rows(source := self.plan.ops[Ref(batch.source)]):
            file, line, text, reason = arrival.rejects[0]
            raise StageFailure(source, NodeError(f"{file}, line {line}: {reason}", excerpt(text, 160)))
        try:
            self._start(arrival, batch)
        except StageFailure as failure:
            self._start(arrival := self._without_faults(arrival, batch, failure), batch)
        for operator in self.operators:
            with blaming(operator.op):
                self._is_outdated |= operator.take(batch)
        self._hand_over(EdgeKind.APPENDS)
        if self._is_outdated and (batch.last or self._pace.has_come()):
            self._update_tables()
        self._deliver(batch)
        while batch.last and not all(output.is_done for output in self.outputs):
            self._deliver(batch)
        while self._unwatched:
            self._context.watch(*self._unwatched.pop(0))
        if batch.last:
            self._tell_remarks()
        return arrival

    @property
    def is_blocked(self) -> bool:
        """Whether so many rows wait for an output that no more should be read."""
        return any(output.is_full for output in self.outputs)

    def _prepare(self, tables: Mapping[Ref, Stored]) -> None:
        plan, deliveries = self.plan, [op for op in self.plan.ops.values() if isinstance(op.step, Deliver)]
        fixed = [op for op in plan.ops.values() if plan.kind(op.ref) == EdgeKind.TABLE and op not in deliveries]
        stateful = [ref for spec in plan.states.values() for ref in spec.inputs]
        wanted = [*stateful, *(op.inputs[0] for op in deliveries), *self.watched]
        self._direct = list(filter(plan.stateless().__contains__, wanted))
        self._evaluator = Evaluator(plan, [*wanted, *(op.ref for op in (*self._probes, *fixed))], self._context)
        self._load(tables, fixed)
        self.operators = []
        for ref, spec in plan.states.items():
            with blaming(op := plan.ops[ref]):
                self.operators.append(_OPERATORS[type(spec)](op, spec, self._evaluator, self._context.checkpoint))
        session = self.enter_context(self._run.embedded.session())
        self.outputs = [Output(op, self._evaluator, session, self._context) for op in deliveries]
        for output in self.outputs:
            self.callback(output.close)

    def _load(self, tables: Mapping[Ref, Stored], fixed: list[Op]) -> None:
        """Take the batch part's results, and compute the `fixed` operations, which follow from those alone."""
        plan, evaluator = self.plan, self._evaluator
        for op in {plan.op(ref) for own in plan.ops.values() for ref in own.inputs if ref not in plan.ops}:
            self._keep(op, Statement.of(tables.get(op.ref, op.full_schema)))
        for op in fixed:
            with blaming(op):
                if isinstance(op.step, Probe):
                    self._judge(op)
                elif op.is_action:
                    self._keep(op, Statement.of(relation(evaluator.rows(op.ref), op.full_schema)))
                elif op.tree:
                    self._keep(op, evaluator.statement(op, op.tree, {}))

    def _keep(self, op: Op, statement: Statement) -> None:
        run, tables = self._run, self._evaluator.tables
        if not run.is_distributed:
            tables[op.ref] = resident = run.embedded.keep(statement, op.full_schema)
            self.callback(run.embedded.release, resident)
        else:
            with run.engine.session() as session:
                tables[op.ref] = stored = session.store(statement, op.full_schema, run.new_stage_file())
            self.callback(stored.remove)

    def _start(self, arrival: Arrival, batch: BatchInfo) -> None:
        """All that the batch's rows alone decide. It changes no state, so it can be tried again."""
        self._evaluator.begin(batch.first)
        if batch.source:
            self._evaluator.arrive(Ref(batch.source), arrival.rows)
        if batch.source and arrival.rejects:
            columns = list(map(list, zip(*arrival.rejects, strict=True)))
            self._evaluator.arrive(Ref(batch.source, "rejects"), pa.table(columns, REJECTS.names))
        for ref in self._direct:
            self._evaluator.rows(ref)

    def _without_faults(self, arrival: Arrival, batch: BatchInfo, failure: StageFailure) -> Arrival:
        """Find the rows on which a node fails, by halving."""
        is_local = not self._run.is_distributed
        if not (batch.source and arrival.rows and is_local and _rejects_bad_rows(self.plan.ops[Ref(batch.source)])):
            raise failure
        good, rejects, suspects = [], list(arrival.rejects), [arrival.rows]
        while suspects:
            try:
                self._start(Arrival(arrival.partition, rows := suspects.pop()), batch)
                good.append(rows)
            except StageFailure as fault:
                if len(rows) > 1:
                    suspects += [rows.slice(len(rows) // 2), rows.slice(0, len(rows) // 2)]
                    continue
                text, (problem,) = json.dumps(rows.to_pylist()[0], default=str, ensure_ascii=False), fault.problems
                rejects.append((batch.source, None, text, f"in '{problem.node}': {problem.message}"))
                if len(rejects) - len(arrival.rejects) > MAX_FAULTY_ROWS:
                    raise failure from None
        return replace(arrival, rows=joined(*good), rejects=rejects)

    def _update_tables(self) -> None:
        with self._pace.working():
            for operator in self.operators:
                if isinstance(operator, AggregateOperator | MergeOperator):
                    with blaming(operator.op):
                        self._evaluator.known[operator.op.ref] = operator.table()
            self._hand_over(EdgeKind.UPDATES)
        self._is_outdated = False

    def _hand_over(self, kind: EdgeKind) -> None:
        is_whole = kind != EdgeKind.APPENDS
        for op in self._probes:
            if self.plan.kind(op.ref) == kind:
                self._judge(op)
        for output in self.outputs:
            if output.is_table == is_whole:
                with blaming(output.op):
                    output.take(self._rows(output.op.inputs[0]))
        for ref in self.watched:
            if (self.plan.kind(ref) != EdgeKind.APPENDS) == is_whole and ((rows := self._rows(ref)) or is_whole):
                self._unwatched.append((op := self.plan.ops[ref], relation(rows, op.full_schema), is_whole))

    def _deliver(self, batch: BatchInfo) -> None:
        self._each_output(lambda output: output.seal(batch))
        for table in self._context.checkpoint.tables(_GROWING):
            self._evaluator.spill(table)
        self._context.checkpoint.commit()
        self._each_output(lambda output: output.deliver(batch))

    def _each_output(self, act: Callable[[Output], None]) -> None:
        for output in self.outputs:
            with blaming(output.op):
                act(output)

    def _rows(self, ref: Ref) -> Frame | None:
        if table := self._evaluator.tables.get(ref):
            return self._run.embedded.fetch(Statement.of(table))
        return self._evaluator.visible(ref)

    def _judge(self, op: Op) -> None:
        assert op.judge
        if (found := self._evaluator.rows(op.ref)) is not None:
            with blaming(op):
                outcome = op.judge(list(zip(*(column.to_pylist() for column in in_memory(found).columns), strict=True)))
            if self.plan.kind(op.ref) != EdgeKind.APPENDS:
                self._remarks[op.ref] = outcome.remarks
            elif outcome.remarks and time.monotonic() > self._quiet_until.get(
                op.ref, 0
            ):  # They are of this batch alone.
                self._quiet_until[op.ref] = time.monotonic() + _QUIET_SECONDS
                for remark in outcome.remarks:
                    self._context.warn(op, remark)

    def _tell_remarks(self) -> None:
        """Only the latest, since their figures change with every batch."""
        for ref, remarks in self._remarks.items():
            for remark in remarks:
                self._context.warn(self.plan.ops[ref], remark)


def _rejects_bad_rows(op: Op) -> bool:
    return bool(op.node.component and op.node.component.bad_row_policy(in_stream=True) == "reject")
