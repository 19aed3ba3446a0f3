"""All findings for a workflow."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

from sqlglot import exp

from chainwf.analysis.verifier import completeness, conflicts
from chainwf.analysis.verifier.assertions import assertions
from chainwf.analysis.verifier.claims import Claim, finding
from chainwf.analysis.verifier.control import Reachability
from chainwf.analysis.verifier.decider import Decider, Inputs
from chainwf.analysis.verifier.findings import Finding, Property
from chainwf.analysis.verifier.overlaps import overlaps
from chainwf.analysis.verifier.replay import Replay
from chainwf.analysis.verifier.satisfiability import Satisfiable
from chainwf.analysis.verifier.solver import Solver
from chainwf.analysis.verifier.symbolic.trace import Trace
from chainwf.components.tables.joins import Join
from chainwf.components.tables.sql import Sql
from chainwf.core.errors import WorkflowError
from chainwf.engines.duckdb import DuckDBEngine
from chainwf.planner.binding.state import PlanningState
from chainwf.planner.ops import Plan
from chainwf.planner.pipeline import make_plan
from chainwf.runtime.config import RunConfig

USUAL_SECONDS = 2.0
_REPLAY_BYTES = 10**9
_CHECKED_LATER: dict[str, Property] = {
    "route": "completeness",
    "join": "non_conflict",
    "expect": "assertion",
    "where": "satisfiable",
}


def findings_of(
    config: RunConfig, seconds: float = USUAL_SECONDS, budget: float = float("inf"), inputs: Inputs | None = None
) -> list[Finding]:
    """In the order of the nodes. Each question to the solver has `seconds`, and all together the `budget`.

    It adds to `inputs` the rows behind each witness.
    """
    with closing(Solver(seconds, budget)) as solver, closing(DuckDBEngine(memory=_REPLAY_BYTES, threads=1)) as engine:
        plan = make_plan(replace(config, engine="duckdb"), PlanningState(), engine)
        races = {fault for op in plan.ops.values() if op.step for fault in op.faults}
        if set(plan.errors) - races:
            raise WorkflowError(plan.problems)
        trace, decider = Trace(plan, engine), Decider(solver, Replay(plan, engine, max(seconds, USUAL_SECONDS)))
        decider.inputs = {} if inputs is None else inputs
        control = Reachability(trace, decider)
        found = [
            *map(decider.settle, (*claims_about_data(trace, decider), *assertions(trace, decider))),
            *Satisfiable(trace, decider).findings(),
        ]
        doubtful = control.skipped_by_parameters()
        found = [
            *(_as_unknown(one) if one.node in doubtful and one.verdict == "refuted" else one for one in found),
            *control.findings(),
            *conflicts.of_writers(plan, control),
            *_unplanned(plan),
            *_unmodelled(trace),
        ]
    places = {name: place for place, name in enumerate(dict.fromkeys(ref.node for ref in plan.ops))}
    return sorted(found, key=lambda one: places[one.node or ""])


def claims_about_data(trace: Trace, decider: Decider) -> Iterator[Claim]:
    """Those that a run does not check by itself."""
    yield from completeness.of_routes(trace)
    yield from completeness.of_joins(trace)
    yield from completeness.of_filters(trace, decider)
    yield from conflicts.of_joins(trace)
    yield from conflicts.of_keys(trace)
    yield from overlaps(trace)


def _as_unknown(found: Finding) -> Finding:
    message = f"these parameters skip the node, so verify with others; if it ran, {found.message}"
    return replace(found, verdict="unknown", severity="info", message=message, witness=None)


def _unmodelled(trace: Trace) -> Iterator[Finding]:
    for ref, queries in trace.queries.items():
        if (op := trace.plan.ops[ref]).node.declaration in (Sql, Join) and op.tree:
            written = sum(
                bool(join.args.get("on") or join.args.get("using") or join.method)
                for join in op.tree.find_all(exp.Join)
            )
            if written > len({id(junction.tree) for junction in queries.junctions}):
                yield finding(
                    op.node, "non_conflict", "unknown", "warning", "it has a join of a form that is not modelled"
                )


def _unplanned(plan: Plan) -> Iterator[Finding]:
    for node in {op.node.name: op.node for op in plan.ops.values() if op.step is None}.values():
        if property := _CHECKED_LATER.get(node.type):
            yield finding(node, property, "unknown", "warning", "its columns are known only during a run")
