"""Run a workflow once, and give its results."""

from chainwf.connectors.fixed_rows import rows_in_memory
from chainwf.core.plan.relations import Statement, Stored
from chainwf.core.plan.source import Source
from chainwf.core.plan.steps import Scan
from chainwf.core.workflow.graph import Ref
from chainwf.planner.binding.state import PlanningState
from chainwf.planner.ops import Plan
from chainwf.planner.pipeline import first_plan
from chainwf.planner.statements import in_order
from chainwf.runtime.batch.replanner import Replanner
from chainwf.runtime.batch.scheduler import StageScheduler
from chainwf.runtime.config import RunConfig
from chainwf.runtime.events import Listener
from chainwf.runtime.run import BaseRun


class BatchRun(BaseRun):
    """A caller that has made the first `plan` already gives it, with the `planning` that it came from."""

    def __init__(
        self, config: RunConfig, listener: Listener, planning: PlanningState | None = None, plan: Plan | None = None
    ) -> None:
        super().__init__(config, listener)
        self._planning, self._first_plan = planning or PlanningState(running=True), plan

    def execute(self) -> None:
        """Run every stage that can run. If any node failed, raises RunError at the end."""
        StageScheduler(self, self._replanner).execute()

    @property
    def plan(self) -> Plan:
        """The latest."""
        return self._replanner.chained.plan

    def result(self, ref: Ref) -> Statement | None:
        """The query for a shown result, in its order. A skipped one has no rows, and perhaps no columns."""
        op = self._replanner.chained.plan.ops[ref]
        return None if op.schema is None else in_order(op, self.stored(ref) or op.full_schema)

    def source(self, node: str) -> Source:
        step = self._replanner.chained.plan.ops[Ref(node)].step
        assert isinstance(step, Scan)
        return step.source

    def has_rows(self, ref: Ref) -> bool:
        return ref in self._replanner.results

    def stored(self, ref: Ref) -> Stored | None:
        return self._replanner.stored(ref)

    def row_count(self, ref: Ref) -> int:
        return self._replanner.results[ref].rows

    def was_skipped(self, ref: Ref) -> bool:
        return self._replanner.readiness.states.get(ref) == "skipped"

    def _prepare(self) -> None:
        inputs = {name: rows_in_memory(name, rows, self.embedded) for name, rows in self.config.inputs.items()}
        plan = self._first_plan or first_plan(self.config, self._planning, self.embedded, inputs)
        self._open(plan)
        self._replanner = Replanner(self, plan, self._planning, inputs)
