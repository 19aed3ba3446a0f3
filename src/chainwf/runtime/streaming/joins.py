"""A join of two streams. Each side keeps its rows for as long as the other may bring a match."""

from chainwf.core.plan.streams import AT
from chainwf.core.sql.syntax import finished
from chainwf.core.workflow.graph import Ref
from chainwf.planner.incremental.states import JoinSpec
from chainwf.planner.ops import Op
from chainwf.runtime.state.checkpoint import Checkpoint
from chainwf.runtime.state.frames import Frame, around, before, extremes, joined, relation
from chainwf.runtime.streaming.admission import admitted
from chainwf.runtime.streaming.context import BatchInfo, Pace
from chainwf.runtime.streaming.evaluator import Evaluator
from chainwf.runtime.streaming.watermark import NEVER, Watermark

_MAX_CHUNKS = 50


class JoinOperator:
    def __init__(self, op: Op, spec: JoinSpec, evaluator: Evaluator, checkpoint: Checkpoint) -> None:
        self.op, self.late, self._spec, self._evaluator, self._pace = op, 0, spec, evaluator, Pace()
        self._sources = [evaluator.plan.sources(ref) for ref in spec.inputs]
        owners, width = [f"{op.ref} left", f"{op.ref} right"], spec.bound.high - spec.bound.low
        self._held = [checkpoint.table(owner) for owner in owners]
        self._watermarks = [Watermark(checkpoint.notes(owner), spec.timing.lateness, width) for owner in owners]
        self._reach = round(spec.bound.high * 1e6), -round(spec.bound.low * 1e6)
        """For each side, how much later than one of its rows a match may be."""
        self._swept, self._settled = [0, 0], NEVER
        assert op.tree
        self._tree = finished(op.tree.copy())

    def take(self, batch: BatchInfo) -> bool:
        (left, late_left), (right, late_right) = (self._admit(side, batch) for side in (0, 1))
        if batch.final or batch.is_idle({*self._sources[0], *self._sources[1]}, self._spec.timing.idle):
            for side, watermark in enumerate(self._watermarks):
                watermark.raise_to(self._watermarks[1 - side].progress + self._reach[1 - side] + 1)
        is_inner, found = self._spec.kept is None, None
        if is_inner and right:
            found = self._matches(1, right)
        self._held[1].add(right)
        if is_inner and left:
            found = joined(found, self._matches(0, left))
        self._held[0].add(left)
        if self._spec.kept is not None:
            found = self._settle(self._spec.kept, batch)
        for side in {0, 1} - {self._spec.kept}:
            self._sweep(side)
        late = self._late(late_left, late_right)
        self._evaluator.known |= {self.op.ref: found, Ref(self.op.ref.node, "late"): late}
        return False

    def _admit(self, side: int, batch: BatchInfo) -> tuple[Frame | None, Frame | None]:
        """The side's timely rows, and its late ones. A row without a time matches nothing, and is not late."""
        rows = admitted(self._evaluator.in_lanes(self._spec.inputs[side]), self._watermarks[side], batch)
        self.late += len(rows.late or ())
        self._watermarks[side].advance(batch.behind(self._sources[side]))
        return joined(rows.timely, rows.timeless if side == self._spec.kept else None), rows.late

    def _matches(self, side: int, rows: Frame) -> Frame | None:
        if (other := self._held[1 - side].rows()) and (ends := extremes(rows, AT)):
            other = around(other, AT, ends[0] - self._reach[1 - side], ends[1] + self._reach[side])
        if not other and self._spec.kept is None:
            return None
        given = zip(self._spec.inputs, (other, rows) if side else (rows, other), strict=True)
        tables = {str(ref): relation(rows, self._evaluator.plan.op(ref).full_schema) for ref, rows in given}
        return self._evaluator.fetch(self._evaluator.statement(self.op, self._tree, tables))

    def _settle(self, side: int, batch: BatchInfo) -> Frame | None:
        """Join the rows for which all matches have come."""
        limit = -NEVER if batch.final else self._watermarks[1 - side].value - self._reach[side]
        is_new = limit > self._settled or batch.source is not None or self._held[side].count != self._swept[side]
        if not (is_new and (batch.last or self._pace.has_come()) and (held := self._held[side].rows())):
            return None
        with self._pace.working():
            settled, waiting = before(held, AT, limit)
            if settled or len(self._held[side].chunks) > _MAX_CHUNKS:
                self._held[side].replace(waiting)
            self._settled, self._swept[side] = limit, self._held[side].count
            return settled and self._matches(side, settled)

    def _sweep(self, side: int) -> None:
        """Rows that are kept too long do no harm, so this waits until there are many."""
        table, earliest = self._held[side], self._watermarks[1 - side].value
        if table.count > 2 * self._swept[side] or len(table.chunks) > _MAX_CHUNKS + table.count // 10_000:
            if self._spec.kept is not None and (waiting := extremes(self._held[1 - side].rows(), AT)):
                earliest = min(earliest, waiting[0])
            table.replace(before(table.rows(), AT, earliest - self._reach[side])[1])
            self._swept[side] = table.count

    def _late(self, left: Frame | None, right: Frame | None) -> Frame | None:
        ops = self._evaluator.plan.plan.ops
        port = ops.get(Ref(self.op.ref.node, "late"))
        if not (port and port.tree and (left or right)):
            return None
        found = []
        for side, rows in enumerate((left, right)):
            query = port.tree.args["expression" if side else "this"].copy()
            query.set("where", None)
            given = {str(port.inputs[side]): relation(rows, ops[port.inputs[side]].full_schema)}
            found.append(self._evaluator.local(port, query, given))
        return joined(*found)
