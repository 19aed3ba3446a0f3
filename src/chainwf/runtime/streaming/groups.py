"""The operators for windows, running aggregates and a merge's live rows."""

from functools import partial

import pyarrow as pa
from sqlglot import exp

from chainwf.core.errors import NodeError
from chainwf.core.plan import shapes
from chainwf.core.plan.relations import EmbeddedEngine, Statement
from chainwf.core.plan.schema import folded
from chainwf.core.plan.streams import DUE, END, START
from chainwf.core.sql import trees
from chainwf.core.sql.syntax import finished
from chainwf.core.workflow.graph import Ref
from chainwf.planner.incremental.aggregates import INTAKE, STATE, PartialAggregate
from chainwf.planner.incremental.states import AggregateSpec, MergeSpec, StateSpec, WindowSpec
from chainwf.planner.ops import Op
from chainwf.planner.statements import nested
from chainwf.runtime.state.checkpoint import Checkpoint
from chainwf.runtime.state.frames import Frame, StagedRows, before, extremes, joined, relation
from chainwf.runtime.streaming.admission import admitted
from chainwf.runtime.streaming.context import BatchInfo, Pace
from chainwf.runtime.streaming.evaluator import Evaluator
from chainwf.runtime.streaming.watermark import NEVER, Watermark

_MAX_BUFFER_ROWS = 100_000
_MAX_CHUNKS = 100


class _Grouping:
    """New rows wait in a buffer until there are many, or their result is wanted. Then they go into the state."""

    def __init__(self, op: Op, spec: StateSpec, evaluator: Evaluator, checkpoint: Checkpoint) -> None:
        self.op, (self._input,), self._evaluator = op, spec.inputs, evaluator
        self._schema = evaluator.plan.op(self._input).full_schema
        self._buffer, self._state = (checkpoint.table(f"{op.ref} {name}") for name in ("loose", "held"))

    def _prepare(self, aggregate: PartialAggregate, leading: dict[str, exp.Query], name: str) -> None:
        """`leading` are the queries that lead from the table `name` to the intake."""
        self._name, new, evaluator = name, nested(leading, aggregate.partial), self._evaluator
        self._partials = evaluator.embedded.describe(evaluator.statement(self.op, new, {name: self._schema}))
        both = trees.expression("SELECT * FROM held UNION ALL SELECT * FROM $new", new=new).assert_is(exp.Query)
        self._merging = finished(nested({STATE: both}, aggregate.merge))

    def _is_full(self) -> bool:
        return self._buffer.count > max(_MAX_BUFFER_ROWS, self._state.count) or len(self._buffer.chunks) > _MAX_CHUNKS

    def _merge(self) -> None:
        new, old = relation(self._buffer.rows(), self._schema), relation(self._state.rows(), self._partials)
        self._state.replace(self._evaluator.local(self.op, self._merging, {self._name: new, "held": old}))
        self._buffer.drop()


class AggregateOperator(_Grouping):
    def __init__(self, op: Op, spec: AggregateSpec, evaluator: Evaluator, checkpoint: Checkpoint) -> None:
        super().__init__(op, spec, evaluator, checkpoint)
        self._prepare(spec.aggregate, {}, INTAKE)

    def take(self, batch: BatchInfo) -> bool:
        """True if its table has changed."""
        self._buffer.add(rows := self._evaluator.visible(self._input))
        if self._is_full():
            self._merge()
        return bool(rows)

    def table(self) -> Frame | None:
        if self._buffer.count or not self._state.count:
            self._merge()
        return self._state.rows()


class MergeOperator:
    def __init__(self, op: Op, spec: MergeSpec, evaluator: Evaluator, checkpoint: Checkpoint) -> None:
        self.op, (self._input,), self._evaluator = op, spec.inputs, evaluator
        self._state, notes = checkpoint.table(f"{op.ref} held"), checkpoint.notes(str(op.ref))
        query = trees.select("SELECT coalesce(epoch_us(cutoff), $never) FROM rows", never=trees.literal(NEVER))
        ((cutoff,),) = evaluator.embedded.values(Statement(query, {"rows": evaluator.tables[spec.cutoff]}))
        if cutoff < notes.get("cutoff", NEVER):
            message = "the cut-off has moved back, and the live rows before the old one are gone"
            raise NodeError(message, setting="cutoff")
        notes["cutoff"], test = cutoff, spec.test
        assert test.tree
        held = {str(ref): relation(self._state.rows(), op.full_schema) for ref in test.inputs if ref != spec.cutoff}
        self._state.replace(evaluator.local(test, test.tree, held))

    def take(self, batch: BatchInfo) -> bool:
        self._state.add(rows := self._evaluator.visible(self._input))
        if len(self._state.chunks) > _MAX_CHUNKS + self._state.count // 1_000:
            self._state.replace(self._state.rows())
        return bool(rows)

    def table(self) -> Frame | None:
        return self._state.rows()


class WindowOperator(_Grouping):
    """Its state has partial results or, for aggregates that have none, rows. Each has its window's end."""

    def __init__(self, op: Op, spec: WindowSpec, evaluator: Evaluator, checkpoint: Checkpoint) -> None:
        super().__init__(op, spec, evaluator, checkpoint)
        self.late, self._spec, self._sources, self._pace = 0, spec, evaluator.plan.sources(self._input), Pace()
        self._notes, placed, names = checkpoint.notes(str(op.ref)), spec.placed.tree, self._schema.names
        self._watermark = Watermark(self._notes, spec.timing.lateness, spec.timing.span)
        assert placed and isinstance(op.tree, exp.Select)
        used = trees.mentioned(op.tree) | trees.mentioned(placed) | {DUE}
        is_whole = shapes.has_star(op.tree) or not shapes.names_its_columns(op.tree, set(map(folded, names)))
        self._kept = [name for name in names if is_whole or folded(name) in used]
        if aggregate := spec.aggregate:
            self._prepare(aggregate, {str(spec.placed.ref): placed, INTAKE: aggregate.intake}, str(self._input))
        self._final = finished((aggregate.final if aggregate else op.tree).copy())
        if spec.timing.mending and (held := self._state.rows()):
            start = self._partials.names[0] if aggregate else START  # Partial results have it as their first key.
            mend = partial(_mended, spec.timing.mending, start, op.node.timezone)
            (held,), _ = held.each(mend) if isinstance(held, StagedRows) else mend(held, evaluator.embedded)
            self._state.replace(held)

    def take(self, batch: BatchInfo) -> bool:
        timing, watermark, notes = self._spec.timing, self._watermark, self._notes
        late = self._admit(batch)
        self.late += len(late) if late else 0
        watermark.advance(batch.behind(self._sources))
        if batch.final or batch.is_idle(self._sources, timing.idle):
            watermark.raise_to(notes.get("last due", NEVER) + round(timing.reach * 1e6))
        closed, end, until = None, notes.get("next end"), -NEVER if batch.final else watermark.value
        if end is not None and (batch.final or end <= until) and (batch.last or self._pace.has_come()):
            with self._pace.working():
                closed = self._close(until)
        elif self._is_full():
            self._flush()
        self._evaluator.known |= {self.op.ref: closed, Ref(self.op.ref.node, "late"): late}
        return False

    def _admit(self, batch: BatchInfo) -> Frame | None:
        """Gives the late rows."""
        rows, notes = admitted(self._evaluator.in_lanes(self._input), self._watermark, batch, DUE), self._notes
        if rows.last_due > notes.get("last due", NEVER):
            notes["last due"] = rows.last_due
        if rows.timely and (dues := extremes(rows.timely, DUE)):
            self._buffer.add(rows.timely.select(self._kept))
            notes["next end"] = dues[0] if notes.get("next end") is None else min(dues[0], notes["next end"])
        return joined(rows.timeless, rows.late)

    def _flush(self) -> None:
        if self._spec.aggregate:
            self._merge()
            return
        rows, placed = self._buffer.rows(), self._spec.placed
        if self._spec.timing.kind == "sessions" and (held := self._state.rows()):  # New rows may join old sessions.
            rows = joined(held.select(self._kept), rows)
            self._state.drop()
        assert placed.tree
        found = self._evaluator.local(placed, placed.tree, {str(self._input): relation(rows, self._schema)})
        found = found.select([name for name in found.column_names if name in (*self._kept, START, END)])
        self._state.add(found.combine_chunks())
        self._buffer.drop()

    def _close(self, watermark: int) -> Frame | None:
        if self._buffer.count:
            self._flush()
        held, evaluator, placed = self._state.rows(), self._evaluator, self._spec.placed
        closed, open = before(held, END, watermark + 1)
        self._notes["next end"] = ends[0] if (ends := extremes(open, END)) else None
        if not closed:
            return None
        self._state.replace(open)
        if self._spec.aggregate:
            found = evaluator.local(self.op, self._final, {STATE: relation(closed, self._partials)})
        else:
            given = {str(placed.ref): relation(closed, placed.full_schema)}
            found = evaluator.fetch(evaluator.statement(self.op, self._final, given))
        if self._spec.timing.kind == "distinct" or isinstance(found, StagedRows):
            return found
        return found.sort_by([(name, "ascending") for name in found.column_names[1::-1]])


def _mended(
    query: exp.Query, start: str, timezone: str, held: pa.Table, embedded: EmbeddedEngine
) -> tuple[list[pa.Table], None]:
    mending = Statement(query, {"held": held.rename_columns({start: START})}, timezone)
    return [embedded.fetch(mending).rename_columns({START: start})], None
