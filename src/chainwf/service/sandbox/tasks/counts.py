"""Count the rows that pass along a workflow's edges, and find those that its nodes leave out. Nothing is written."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from sqlglot import exp
from typing_extensions import TypedDict

from chainwf.analysis.charts import pages
from chainwf.analysis.charts.pictures import Page
from chainwf.components.tables.joins import Join
from chainwf.components.tables.python import Python
from chainwf.core.errors import NodeError, RunError, WorkflowError
from chainwf.core.plan.relations import EmbeddedEngine, Statement
from chainwf.core.sql import trees
from chainwf.core.workflow.graph import Ref
from chainwf.planner.binding.state import PlanningState
from chainwf.planner.ops import Op, Plan
from chainwf.planner.passes.sampler import PreviewSampler
from chainwf.planner.pipeline import make_plan
from chainwf.runtime.batch.run import BatchRun
from chainwf.service.sandbox.process import TaskContext
from chainwf.service.sandbox.tasks import results
from chainwf.service.sandbox.tasks.runs import config_for

SHOWN_ROWS = 100
_REJECTS = "rejects"


class NodeCounts(TypedDict):
    """`rows` is by port. It is `sampled` if only the start of some source before it was read.

    The pages have the first rows that it rejected, and for a join those of each side that found no match.
    """

    rows: dict[str, int]
    sampled: bool
    rejected: Page | None
    unmatched_left: Page | None
    unmatched_right: Page | None


def count(
    context: TaskContext, name: str, text: str, params: Mapping[str, object], node: str | None, whole: bool
) -> dict[str, NodeCounts]:
    """For `node` and those before it, or for all. A node that cannot be computed is left out."""
    config = config_for(context, name, text, params, engine="duckdb")
    wanted = _countable(make_plan(config, PlanningState(), results.engine_for(context)), node)
    sampler = PreviewSampler(reuses=not whole, reads_all=whole, cache="counts")
    planning = PlanningState(running=True)
    counting = BatchRun(replace(config, show=list(map(str, wanted)), sampler=sampler), lambda event: None, planning)
    with suppress(WorkflowError), counting as run:
        with suppress(RunError):
            run.execute()
        sampler.complete_sampled()
        done = [ref for ref in wanted if run.has_rows(ref)]
        plan = make_plan(config, planning, run.embedded)  # With the columns that only the run could tell.
        nodes = dict.fromkeys(ref.node for ref in done)
        return {one: _counts(run, plan, [ref for ref in done if ref.node == one], sampler) for one in nodes}
    return {}


def _countable(plan: Plan, node: str | None) -> list[Ref]:
    """Code of the user's own may have effects, so it is not run just to count."""
    faulty = {problem.node for problem in plan.errors}
    barred: set[Ref] = set()
    for ref, op in plan.ops.items():
        if ref.node in faulty or isinstance(op.node.component, Python) or barred.intersection(op.dependencies):
            barred.add(ref)
    reached = plan.ancestors((ref for ref in plan.ops if node in (None, ref.node)), waits=True)
    nodes = {op.ref.node for op in reached if op.node.caller is None}
    read = {ref for op in plan.ops.values() for ref in (*op.inputs, *op.node.reads) if ref.node != op.ref.node}
    return [
        ref
        for ref, op in plan.ops.items()
        if ref.node in nodes and ref not in barred and op.gives_rows and not ref.internal
        if ref in read or not ref.port or _has_rejects(op)
    ]


def _has_rejects(op: Op) -> bool:
    component = op.node.component
    return op.ref.port == _REJECTS and component is not None and component.bad_row_policy() == "reject"


def _counts(run: BatchRun, plan: Plan, refs: list[Ref], sampler: PreviewSampler) -> NodeCounts:
    found = NodeCounts(
        rows={ref.port: run.row_count(ref) for ref in refs},
        sampled=any(op.node.name in sampler.sampled for op in plan.ancestors(refs)),
        rejected=None,
        unmatched_left=None,
        unmatched_right=None,
    )
    for op in (plan.ops[ref] for ref in refs):
        if _has_rejects(op) and (rows := run.result(op.ref)):
            found["rejected"] = pages.start_of(run.embedded, rows, SHOWN_ROWS, run.row_count(op.ref))
        if isinstance(op.node.component, Join) and not op.ref.port:
            with suppress(NodeError):  # The condition may fail on rows that the join itself never compares.
                found["unmatched_left"], found["unmatched_right"] = _unmatched(run, plan, op)
    return found


def _unmatched(run: BatchRun, plan: Plan, op: Op) -> tuple[Page | None, Page | None]:
    """By the very condition that the join has."""
    joins = [join for join in op.tree.find_all(exp.Join) if join.this.alias == "r"] if op.tree else []
    if not joins or not (condition := joins[0].args.get("on")):
        return None, None
    select = joins[0].parent
    assert isinstance(select, exp.Select)
    left, right = select.args["from_"].this, joins[0].this
    tables = {str(ref): stored for ref in op.inputs if (stored := run.stored(ref))}

    def without_match(side: exp.Expr, other: exp.Expr) -> Page:
        anti = exp.Join(this=other.copy(), kind="ANTI", on=condition.copy())
        names = _visible(plan, op, side)
        tree = exp.Select(expressions=names, from_=exp.From(this=side.copy()), joins=[anti])
        return _page(run.embedded, Statement(tree, tables, op.node.timezone))

    return without_match(left, right), without_match(right, left)


def _visible(plan: Plan, op: Op, side: exp.Expr) -> list[exp.Expr]:
    """Rows that are in order have a hidden column too."""
    names = {table.name for table in side.find_all(exp.Table)}
    schema = next(plan.ops[ref].schema for ref in op.inputs if str(ref) in names)
    return [trees.column(column.name, side.alias) for column in schema or ()]


def _page(embedded: EmbeddedEngine, rows: Statement) -> Page:
    ((total,),) = embedded.values(replace(rows, tree=trees.select("SELECT count(*) FROM $rows", rows=rows.tree)))
    assert isinstance(total, int)
    return pages.start_of(embedded, rows, SHOWN_ROWS, total)
