"""Make a plan: bind a workflow's nodes, and then apply each pass in turn."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from chainwf.core.errors import NodeError, Problem, WorkflowError
from chainwf.core.plan.relations import EmbeddedEngine
from chainwf.core.plan.source import Source
from chainwf.core.plan.steps import Scan
from chainwf.core.workflow.document import contents
from chainwf.planner.binding import overwrites
from chainwf.planner.binding.arguments import lacking
from chainwf.planner.binding.calls import CallPlanner
from chainwf.planner.binding.planner import Scope
from chainwf.planner.binding.state import PlanningState
from chainwf.planner.engine_support import check_engine
from chainwf.planner.ops import Plan
from chainwf.planner.options import PlanOptions
from chainwf.planner.passes.chainer import Chained, Chainer
from chainwf.planner.passes.dry_run import without_deliveries
from chainwf.planner.results import shown_results, unknown_results
from chainwf.planner.success_mail import check_mail

_RECURSION_LIMIT = 10_000  # sqlglot takes some 25 frames for each level of brackets.
_OF_COLUMNS = ("unknown_column", "unfit_column", "too_few_columns")


def merge_problems(plan: Plan, options: PlanOptions, embedded: EmbeddedEngine) -> Plan:
    """A file that is called many times has the same problems each time, and a slip in YAML also spoils its SQL."""
    slips = {(p.file, p.line) for p in contents(options.workflow).problems if p.severity == "error"}
    distinct: dict[object, Problem] = {}
    for problem in plan.problems:
        if problem.code != "invalid_sql" or (problem.file, problem.line) not in slips:
            node = (problem.node or "").rpartition("/")[2]
            distinct.setdefault((problem.file, problem.line, node, problem.message), problem)
    return replace(plan, problems=list(distinct.values()))


def check_overwrites(plan: Plan, options: PlanOptions, embedded: EmbeddedEngine) -> Plan:
    return replace(
        plan, problems=plan.problems + ([] if options.rehearsal else overwrites.warnings(plan, options.stream))
    )


def sort_problems(plan: Plan, options: PlanOptions, embedded: EmbeddedEngine) -> Plan:
    main = contents(options.workflow).file
    return replace(plan, problems=sorted(plan.problems, key=lambda p: (p.file != main, p.file, p.line or 0)))


def check_stream(plan: Plan, options: PlanOptions, embedded: EmbeddedEngine) -> Plan:
    components = (op.node.component for op in plan.ops.values() if op.node.component)
    if options.stream and not options.part and any(component.follows() for component in components):
        from chainwf.planner.incremental.planner import stream_plan

        plan.problems += stream_plan(plan, embedded).problems
    return plan


def check_upkeep(plan: Plan, options: PlanOptions, embedded: EmbeddedEngine) -> Plan:
    if options.defaults.incremental == "required" and not plan.errors:
        from chainwf.planner.incremental.upkeep import rereadings, with_upkeep

        plan.problems += dict.fromkeys(rereadings(with_upkeep(plan, embedded, options.capabilities)))
    return plan


def prune(plan: Plan, options: PlanOptions, embedded: EmbeddedEngine) -> Plan:
    if options.part:
        return options.part(plan)
    return options.sampler.cut(plan, shown_results(plan, options), embedded) if options.sampler else plan


def dry(plan: Plan, options: PlanOptions, embedded: EmbeddedEngine) -> Plan:
    return without_deliveries(plan) if options.dry_run else plan


PASSES = (
    merge_problems,
    check_overwrites,
    check_mail,
    check_engine,
    check_upkeep,
    sort_problems,
    check_stream,
    prune,
    dry,
)


def make_plan(
    options: PlanOptions, planning: PlanningState, embedded: EmbeddedEngine, inputs: Mapping[str, Source] | None = None
) -> Plan:
    """The plan, with all its problems. `inputs` take the place of nodes."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
    planning.host, planning.rehearsal = options.host, options.rehearsal
    if options.stream and planning.pins is None:
        planning.pins = {}
    scope = Scope(contents(options.workflow), options.params, Path.cwd(), replaced=inputs or {})
    plan = CallPlanner(planning, embedded, options.tolerates_absence).bind(scope)
    for apply in PASSES:
        plan = apply(plan, options, embedded)
    return plan


def first_plan(
    options: PlanOptions, planning: PlanningState, embedded: EmbeddedEngine, inputs: Mapping[str, Source] | None = None
) -> Plan:
    """A plan without errors, or WorkflowError with all of them."""
    plan, document = make_plan(options, planning, embedded, inputs), contents(options.workflow)
    missing = []
    if planning.running:
        is_wanting = not options.rehearsal or any(op.step is None and not op.node.component for op in plan.ops.values())
        for name in lacking(document, options.params) if is_wanting else ():
            message, hint = f"the parameter '{name}' needs a value", f"give it with  -p {name}=VALUE"
            missing.append(document.problem(NodeError(message, hint, code="missing_parameter"), "params", name))
        if plan.errors and not missing and _settle(plan):
            plan = make_plan(options, planning, embedded, inputs)
    problems = [*missing, *plan.problems, *(unknown_results(plan, options) if document.header else ())]
    if any(problem.severity == "error" for problem in problems):
        raise WorkflowError(problems)
    return plan


def as_run(plan: Plan, options: PlanOptions, embedded: EmbeddedEngine) -> Plan:
    """The plan with the further operations that an incremental run has."""
    if not options.is_incremental:
        return plan
    from chainwf.planner.incremental.upkeep import with_upkeep

    return with_upkeep(plan, embedded, options.capabilities)


def stages_of(plan: Plan, options: PlanOptions, embedded: EmbeddedEngine) -> Chained:
    """The stages that a run of the plan would start with."""
    chainer = Chainer(embedded, options.max_chain, options.chain)
    return chainer.chain(as_run(plan, options, embedded), shown_results(plan, options))


def _settle(plan: Plan) -> bool:
    """A column that a query lacks, or that has no type, may just be absent from the sample."""
    doubts = [op for op in plan.ops.values() if any(fault.code in _OF_COLUMNS for fault in op.faults)]
    above = plan.ancestors(ref for op in doubts for ref in op.inputs)
    changes = [op.step.source.settle() for op in above if isinstance(op.step, Scan)]
    return any(changes)
