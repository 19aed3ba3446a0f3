"""Cut a plan into stages, each of which is one statement."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from chainwf.core.plan import shapes
from chainwf.core.plan.relations import EmbeddedEngine
from chainwf.core.plan.steps import Scan
from chainwf.core.workflow.graph import Ref
from chainwf.planner.ops import Op, Plan
from chainwf.planner.passes.column_pruning import Wanted, needed_columns
from chainwf.planner.passes.cuts import RULES, CutRule, CutSearch, persists
from chainwf.planner.passes.estimates import Estimator


@dataclass(frozen=True, eq=False)
class Stage:
    """`ops` end with the root. `reads` are earlier stages' results, and `reason` is why it ends here."""

    ops: tuple[Op, ...]
    reads: tuple[Ref, ...]
    stores: bool
    reason: str
    priority: int = 0

    @property
    def root(self) -> Op:
        return self.ops[-1]

    def scanned(self, port: str) -> set[str]:
        """The nodes whose sources it reads through this port."""
        return {op.ref.node for op in self.ops if isinstance(op.step, Scan) and op.ref.port == port}

    @property
    def nodes(self) -> list[str]:
        """For people: each node once, with its port if the stage ends in a named one."""
        names = dict.fromkeys(op.ref.node for op in self.ops if op.ref.node != self.root.ref.node)
        return [*names, self.root.ref.node if self.root.ref.internal else str(self.root.ref)]


@dataclass(frozen=True)
class Chained:
    """`stages` are keyed by their roots, and come after those that they depend on."""

    plan: Plan
    stages: Mapping[Ref, Stage]
    whole: Collection[Ref]
    recomputed: Mapping[Ref, str]
    """Why each reader of these computes them for itself."""

    @cached_property
    def needs(self) -> Mapping[Ref, Wanted]:
        return needed_columns(self.plan, self.whole)


@dataclass
class Chainer:
    embedded: EmbeddedEngine
    max_chain: int
    enabled: bool = True
    durable: bool = False
    """Nodes may be added later, so what cannot be computed again is stored with all its columns."""
    rules: Sequence[CutRule] = RULES

    def chain(self, plan: Plan, shown: Collection[Ref] = (), stored: Collection[Ref] = ()) -> Chained:
        """`shown` results are wanted whole; `stored` ones exist already."""
        search = CutSearch(plan, shown, stored, self.max_chain, self.enabled, Estimator(plan, self.embedded))
        cuts = search.cuts(self.rules)
        stages = {ref: _stage(plan, ref, cuts) for ref in plan.ops if ref in cuts}
        whole = [ref for ref, stage in stages.items() if ref in shown or self._keeps_all_columns(stage)]
        return Chained(plan, _prioritised(plan, stages), whole, search.recomputed)

    def _keeps_all_columns(self, stage: Stage) -> bool:
        if not stage.stores or persists(stage.root) or not (self.enabled or isinstance(stage.root.step, Scan)):
            return True
        return self.durable and not all(shapes.is_repeatable(op.tree) for op in stage.ops if op.tree)


def _stage(plan: Plan, root: Ref, cuts: Mapping[Ref, tuple[bool, str]]) -> Stage:
    members: dict[Ref, Op] = {}
    reads: dict[Ref, None] = {}

    def add(op: Op) -> None:
        for ref in op.inputs:
            if ref in cuts or plan.ops[ref].step is None:
                reads[ref] = None
            elif ref not in members:
                add(plan.ops[ref])
        members[op.ref] = op

    add(plan.ops[root])
    return Stage(tuple(members.values()), tuple(reads), *cuts[root])


def _prioritised(plan: Plan, stages: Mapping[Ref, Stage]) -> dict[Ref, Stage]:
    """A stage has the highest priority of its nodes, and of whatever waits for them."""
    inherited: dict[Ref, int] = {}
    found = {}
    for ref, op in reversed(plan.ops.items()):
        given = [_priority(member) for member in (stages[ref].ops if ref in stages else [op])]
        known = [value for value in (*given, inherited.get(ref)) if value is not None]
        if known or ref in stages:
            found[ref] = max(known, default=0)
            for dependency in op.dependencies:
                inherited[dependency] = max(found[ref], inherited.get(dependency, found[ref]))
    return {ref: replace(stage, priority=found[ref]) for ref, stage in stages.items()}


def _priority(op: Op) -> int | None:
    return next((c.priority for _, c in op.node.with_callers() if c.priority is not None), None)
