"""Try a workflow before it is run for real: its tests, a dry run, what an edit changes, and a column's path."""

from collections.abc import Mapping
from dataclasses import replace

from chainwf.analysis.diff.changes import changes_between
from chainwf.analysis.lineage.columns import Influence, Lineage
from chainwf.analysis.testing import recordings
from chainwf.analysis.testing.runner import verdicts
from chainwf.analysis.testing.suites import SUFFIXES, suite_of
from chainwf.analysis.verifier.decider import Inputs
from chainwf.analysis.verifier.symbolic.trace import is_source
from chainwf.analysis.verifier.verification import findings_of
from chainwf.core import confinement
from chainwf.core.errors import invalid
from chainwf.core.plan.relations import Statement
from chainwf.core.workflow.document import Workflow, load
from chainwf.core.workflow.graph import Ref
from chainwf.planner.binding.state import PlanningState
from chainwf.planner.ops import Op, Plan
from chainwf.planner.passes.sampler import PreviewSampler
from chainwf.planner.pipeline import make_plan
from chainwf.runtime.batch.run import BatchRun
from chainwf.runtime.config import RunConfig
from chainwf.runtime.deliveries import deliveries_in
from chainwf.runtime.events import Event, Warned
from chainwf.service.change_records import (
    ChangedOutput,
    ColumnPath,
    DryRun,
    ForeseenDelivery,
    TestVerdict,
    TracedColumn,
)
from chainwf.service.sandbox.process import TaskContext
from chainwf.service.sandbox.tasks.previews import DraftResult
from chainwf.service.sandbox.tasks.results import engine_for
from chainwf.service.sandbox.tasks.runs import config_for

Values = Mapping[str, object]

_SOLVER_SECONDS = 20


def differences(context: TaskContext, name: str, old: str, new: str, params: Values) -> list[ChangedOutput]:
    found = changes_between(config_for(context, name, old, params), config_for(context, name, new, params))
    return [
        ChangedOutput(node=one.node, change=one.change, why=one.why, columns=one.columns, witness=one.witness)
        for one in found
    ]


def column_path(context: TaskContext, draft: DraftResult, column: str) -> ColumnPath:
    lineage = Lineage(_plan(context, config_for(context, draft.name, draft.text, draft.params, engine="duckdb")))
    place = lineage.find(f"{draft.result}.{column}")

    def traced(pairs: list[tuple[tuple[Ref, str], Influence]]) -> list[TracedColumn]:
        return [TracedColumn(result=str(ref), column=name, kind=kind) for (ref, name), kind in pairs]

    return ColumnPath(before=traced(lineage.before(*place)), after=traced(lineage.after(*place)))


def dry_run(context: TaskContext, name: str, text: str, params: Values) -> DryRun:
    events: list[Event] = []
    with BatchRun(config_for(context, name, text, params, dry_run=True), events.append) as run:
        run.execute()
        found = deliveries_in(run.plan, events)
    return DryRun(
        deliveries=[ForeseenDelivery(node=one.node, rows=one.rows, what=context.cleaned(one.what)) for one in found],
        problems=[context.problem(event.problem) for event in events if isinstance(event, Warned)],
    )


def test_verdicts(context: TaskContext, name: str, text: str) -> list[TestVerdict]:
    config, file = config_for(context, name, text, {}, engine="duckdb"), _tests_of(context, name)
    found = verdicts(suite_of(config.workflow, file), config) if file.text.strip() else ()
    return [TestVerdict(name=one.name, problems=list(map(context.problem, one.problems))) for one in found]


def with_test(context: TaskContext, draft: DraftResult, witness_of: str | None) -> tuple[str, str, str]:
    """The path of the file of tests, its text with one more, and that test's name."""
    config = config_for(context, draft.name, draft.text, draft.params, engine="duckdb")
    plan, ref = _plan(context, config), Ref.parse(draft.result)
    own = [op for op in plan.ops.values() if op.ref.node == ref.node and not op.ref.internal and op.schema]
    if not own:
        raise invalid(f"'{draft.result}' has no rows to expect")
    config, embedded = replace(config, params=draft.params), engine_for(context)
    if witness_of:
        given = _witness(config, plan, own, witness_of)
        body = recordings.recorded(config, given, [op.ref for op in own], embedded)
    else:
        inputs = [one for one in own[0].node.reads if not plan.ops[one].model] or [ref]
        sampled = replace(config, show=list(map(str, inputs)), sampler=PreviewSampler())
        with BatchRun(sampled, lambda event: None) as run:
            run.execute()
            found = {one: rows for one in inputs if (rows := run.result(one))}
            given = {one: replace(s, tree=s.tree.limit(recordings.MAX_GIVEN_ROWS)) for one, s in found.items()}
            body = recordings.recorded(config, given, [ref], embedded)
    file = _tests_of(context, draft.name)
    return file.file, *recordings.with_test(config.workflow, file, f"{draft.result} {witness_of or 'rows'}", body)


def _witness(config: RunConfig, plan: Plan, own: list[Op], property: str) -> dict[Ref, Statement]:
    inputs: Inputs = {}
    findings_of(config, budget=_SOLVER_SECONDS, inputs=inputs)
    if (rows := inputs.get((own[0].ref.node, property))) is None:
        raise invalid(f"the verifier has no witness for '{own[0].ref.node}'")
    sources = (op for op in plan.ancestors((op.ref for op in own), waits=True) if is_source(op) and not op.ref.internal)
    return {
        op.ref: Statement(rows[op.ref], {}, op.node.timezone) if op.ref in rows else Statement.of(op.full_schema)
        for op in sources
    }


def _plan(context: TaskContext, config: RunConfig) -> Plan:
    return make_plan(config, PlanningState(), engine_for(context))


def _tests_of(context: TaskContext, name: str) -> Workflow:
    confinement.require_allowed(path := context.files / f"{name}{SUFFIXES[0]}")
    return Workflow(load(path).text if path.exists() else "", context.files, path.name)
