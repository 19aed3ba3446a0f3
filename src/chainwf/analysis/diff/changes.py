"""Compare two workflows, output by output."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Literal

from sqlglot import exp

from chainwf.analysis.diff.meanings import Keys, Meanings
from chainwf.analysis.diff.prover import Prover
from chainwf.analysis.diff.real_rows import counted_apart
from chainwf.analysis.diff.witnesses import Side, WitnessSearch
from chainwf.analysis.verifier.solver import Solver
from chainwf.analysis.verifier.verification import USUAL_SECONDS
from chainwf.core.errors import WorkflowError
from chainwf.core.plan.schema import Schema
from chainwf.core.sql.functions import is_volatile
from chainwf.core.workflow.document import contents
from chainwf.core.workflow.graph import Ref
from chainwf.engines.duckdb import DuckDBEngine
from chainwf.planner.binding.state import PlanningState
from chainwf.planner.ops import Op, Plan
from chainwf.planner.pipeline import make_plan
from chainwf.runtime.batch.run import BatchRun
from chainwf.runtime.config import RunConfig

ChangeKind = Literal["same", "differs", "unknown", "added", "removed"]

_SECONDS = 20


@dataclass(frozen=True)
class OutputChange:
    """The `witness` is input on which the two differ. `before` is the node's name in the old workflow."""

    node: str
    change: ChangeKind
    why: str = ""
    columns: list[str] = field(default_factory=list)
    witness: dict[str, object] | None = None
    before: str = ""
    only_old: int | None = None
    only_new: int | None = None


def changes_between(old: RunConfig, new: RunConfig, with_data: bool = False) -> list[OutputChange]:
    with ExitStack() as stack:
        engine, now = stack.enter_context(closing(DuckDBEngine())), PlanningState().now
        old, new = (replace(config, engine="duckdb", dry_run=True) for config in (old, new))
        plans = [make_plan(config, PlanningState(now=now), engine) for config in (old, new)]
        if errors := [problem for plan in plans for problem in plan.errors]:
            raise WorkflowError(errors)
        solver = cache(lambda: stack.enter_context(closing(Solver(USUAL_SECONDS, _SECONDS))))
        is_collated = any(op.tree and op.tree.find(exp.Collate) for plan in plans for op in plan.ops.values())
        found = list(_Comparison(old, new, plans, Prover(solver, engine, is_collated), engine).changes())
    return _with_counts(found, old, new, plans) if with_data else found


def _outputs(plan: Plan) -> list[str]:
    read = {ref.node for op in plan.ops.values() for ref in op.inputs if ref.node != op.ref.node}
    read |= {ref.node for op in plan.ops.values() for ref in op.node.reads}
    ends = (op.node for op in plan.ops.values() if op.node.caller is None and op.ref.node not in read)
    wanted = {node.name for node in ends} | {r.node for r, op in plan.ops.items() if op.node.declaration.is_output}
    return [name for name in dict.fromkeys(ref.node for ref in plan.ops) if name in wanted]


def _ports(plan: Plan, node: str) -> dict[str, Op]:
    return {ref.port: op for ref, op in plan.ops.items() if ref.node == node and not ref.internal}


class _Comparison:
    def __init__(
        self, old: RunConfig, new: RunConfig, plans: Sequence[Plan], prover: Prover, engine: DuckDBEngine
    ) -> None:
        self._configs, self._prover, self._engine, keys = (old, new), prover, engine, Keys(prover)
        folders = [contents(config.workflow).folder for config in (old, new)]
        is_shared = folders[0].resolve() == folders[1].resolve()
        self._old = Meanings(plans[0], keys, folders[0], is_shared)
        for name in dict.fromkeys(name for plan in plans for name in _outputs(plan)):
            for op in _ports(plans[0], name).values():
                self._old.of(op.ref)
        keys.is_second = True
        self._new = Meanings(plans[1], keys, folders[1], is_shared)
        self._deadline = time.monotonic() + _SECONDS

    def changes(self) -> Iterator[OutputChange]:
        old, new = self._old.plan, self._new.plan
        names, gone = _outputs(new), [name for name in _outputs(old) if not _ports(new, name)]
        for name in [*names, *(one for one in _outputs(old) if one not in (*names, *gone))]:
            before = name if _ports(old, name) else next((one for one in gone if self._is_renamed(one, name)), None)
            if before is None:
                yield OutputChange(name, "added")
                continue
            gone = [one for one in gone if one != before]
            yield replace(self._compared(name, _ports(old, before), _ports(new, name)), before=before)
        yield from (OutputChange(name, "removed") for name in gone)

    def _is_renamed(self, before: str, after: str) -> bool:
        """A `write` is known by its target."""
        one, other = self._old.plan.ops.get(Ref(before)), self._new.plan.ops.get(Ref(after))
        is_output = one and other and one.node.declaration.is_output and other.node.declaration.is_output
        return bool(is_output and one and other and one.node.dataset and one.node.dataset == other.node.dataset)

    def _compared(self, name: str, old: dict[str, Op], new: dict[str, Op]) -> OutputChange:
        first, second = next(iter(old.values())), next(iter(new.values()))
        shared = [port for port in new if port in old]
        if (old.keys() ^ new.keys()) - {"rejects"}:
            return OutputChange(name, "differs", "its ports are not the same")
        for port in shared:
            if (a := old[port].schema) and (b := new[port].schema) and (columns := _columns_apart(a, b)):
                return OutputChange(
                    name, "differs", "its columns, their types or their order are not the same", columns
                )
        is_same = all(self._old.of(old[port].ref) is self._new.of(new[port].ref) for port in shared)
        found = OutputChange(name, "same") if is_same else self._searched(name, [(old[p], new[p]) for p in shared])
        has_target = any(op.node.declaration.is_output or op.node.type == "chart" for op in (first, second))
        if has_target and found.change != "differs" and self._old.settings(first) != self._new.settings(second):
            return OutputChange(name, "differs", "its own settings are not the same")
        return found

    def _searched(self, name: str, pairs: list[tuple[Op, Op]]) -> OutputChange:
        sides, above = [], list[Op]()
        for place, (meanings, config) in enumerate(zip((self._old, self._new), self._configs, strict=True)):
            results = [pair[place].ref for pair in pairs if all(op.gives_rows for op in pair)]
            ops = meanings.plan.ancestors(results, waits=True)
            sources = {op.ref: (meanings.sources[op.ref], op) for op in ops if op.ref in meanings.sources}
            sides.append(Side(config, results, {ref: one for ref, one in sources.items() if not ref.internal}))
            above += ops
        if why := _obstacle(sides, above):
            return OutputChange(name, "unknown", why)
        search = WitnessSearch(sides[0], sides[1], [op.tree for op in above if op.tree], self._engine)
        if witness := search.find(self._prover.seeds, self._deadline):
            return OutputChange(name, "differs", "its rows are not the same", witness.columns, witness.rows)
        return OutputChange(name, "unknown", "no proof was found, and no rows that show a difference")


def _obstacle(sides: list[Side], above: list[Op]) -> str | None:
    """Why rows that we make up would show nothing."""
    if code := next((op for op in above if op.node.type == "python"), None):
        return f"it follows from the code of '{code.node.name}'"
    if volatile := next((op for op in above if op.tree and is_volatile(op.tree)), None):
        return f"'{volatile.node.name}' depends on chance or on the clock"
    keys: dict[object, object] = {}
    for key, op in (source for side in sides for source in side.sources.values()):
        if op.schema is None or keys.setdefault((op.node.dataset, op.ref.port), key) is not key:
            return f"'{op.node.name}' may not read the same rows"
    return None if sides[0].results else "it has no rows to compare"


def _columns_apart(old: Schema, new: Schema) -> list[str]:
    first, second = ({column.name: column.type for column in schema} for schema in (old, new))
    changed = [name for name in {**second, **first} if first.get(name) != second.get(name)]
    return changed or [b for a, b in zip(first, second, strict=True) if a != b]


def _with_counts(found: list[OutputChange], old: RunConfig, new: RunConfig, plans: list[Plan]) -> list[OutputChange]:
    def results(plan: Plan, node: str) -> dict[str, Ref]:
        return {port: op.ref for port, op in _ports(plan, node).items() if op.gives_rows}

    pairs = [(results(plans[0], one.before or one.node), results(plans[1], one.node)) for one in found]
    with ExitStack() as stack:
        runs = []
        for place, config in enumerate((old, new)):
            shown = [str(ref) for pair in pairs for ref in pair[place].values()]
            runs.append(stack.enter_context(BatchRun(replace(config, show=shown), lambda event: None)))
            runs[-1].execute()
        return [_counted(one, runs, *pair) for one, pair in zip(found, pairs, strict=True)]


def _counted(one: OutputChange, runs: list[BatchRun], old: dict[str, Ref], new: dict[str, Ref]) -> OutputChange:
    apart = [counted_apart(runs[0], runs[1], old[port], new[port]) for port in new if port in old]
    alone = [
        sum(run.row_count(ref) for port, ref in own.items() if port not in other and run.has_rows(ref))
        for run, own, other in ((runs[0], old, new), (runs[1], new, old))
    ]
    only_old, only_new = alone[0] + sum(c.only_old for c in apart), alone[1] + sum(c.only_new for c in apart)
    columns = list(dict.fromkeys([*one.columns, *(name for counts in apart for name in counts.columns)]))
    if one.change == "unknown" and (only_old or only_new):
        one = replace(one, change="differs", why="its rows are not the same")
    return replace(one, only_old=only_old, only_new=only_new, columns=columns)
