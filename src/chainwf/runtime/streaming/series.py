"""The operator that judges the rows of series by their history."""

from chainwf.core.plan.streams import AT, START
from chainwf.planner.incremental.states import SeriesSpec
from chainwf.planner.ops import Op
from chainwf.runtime.state.checkpoint import Checkpoint
from chainwf.runtime.state.frames import before, in_memory, joined
from chainwf.runtime.streaming.admission import admitted
from chainwf.runtime.streaming.context import BatchInfo
from chainwf.runtime.streaming.evaluator import Evaluator
from chainwf.runtime.streaming.watermark import NEVER, Watermark

_MAX_CHUNKS = 100


class SeriesOperator:
    """A row waits until the watermark has reached its step. A late one is judged too, but could not bear on others."""

    def __init__(self, op: Op, spec: SeriesSpec, evaluator: Evaluator, checkpoint: Checkpoint) -> None:
        assert spec.timing.judge
        self.op, (self._input,), self._evaluator, self._judge = op, spec.inputs, evaluator, spec.timing.judge
        self._waiting, self._history = (checkpoint.table(f"{op.ref} {name}") for name in ("loose", "held"))
        self._watermark = Watermark(checkpoint.notes(str(op.ref)), spec.timing.lateness, spec.timing.span)
        self._sources = evaluator.plan.sources(self._input)

    def take(self, batch: BatchInfo) -> bool:
        new = admitted(self._evaluator.in_lanes(self._input), self._watermark, batch)
        self._watermark.advance(batch.behind(self._sources))
        self._waiting.add(joined(new.timely, new.late))
        due, waiting = before(self._waiting.rows(), START, -NEVER if batch.final else self._watermark.value + 1)
        if due:
            self._waiting.replace(waiting)
        self._evaluator.known[self.op.ref] = None
        if rows := joined(new.timeless, due):
            history = (held := self._history.rows()) and in_memory(held)
            judged, gained = self._judge(in_memory(rows), history)
            self._evaluator.known[self.op.ref] = judged.sort_by(AT).select(self.op.full_schema.names)
            self._history.add(gained)
            if len(self._history.chunks) > _MAX_CHUNKS:
                self._history.replace(self._judge.needed(in_memory(self._history.rows())))
        return False
