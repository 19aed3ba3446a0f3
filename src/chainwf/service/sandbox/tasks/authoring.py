"""Look at a workflow or a file without changing anything."""

import datetime
import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from chainwf.analysis.charts import pages
from chainwf.analysis.charts.reduction import picture_of
from chainwf.analysis.verifier.findings import as_problem
from chainwf.analysis.verifier.verification import findings_of
from chainwf.components.tables.summaries import profile_of
from chainwf.connectors.urls import without_secrets
from chainwf.core import confinement
from chainwf.core.errors import Problem, WorkflowError, invalid
from chainwf.core.plan.datasets import DATASET_TYPES, dataset_of
from chainwf.core.plan.relations import EmbeddedEngine, Statement
from chainwf.core.workflow.document import Contents, Workflow, contents
from chainwf.core.workflow.edits import with_nodes
from chainwf.planner.binding import arguments
from chainwf.planner.binding.nodes import read_nodes
from chainwf.planner.binding.state import PlanningState
from chainwf.planner.passes.sampler import SAMPLE_ROWS, PreviewSampler
from chainwf.planner.pipeline import first_plan, make_plan, stages_of
from chainwf.runtime import inspection
from chainwf.runtime.batch.run import BatchRun
from chainwf.runtime.config import RunConfig
from chainwf.service import records
from chainwf.service.sandbox.process import TaskContext
from chainwf.service.sandbox.tasks import results
from chainwf.service.sandbox.tasks.runs import config_for
from chainwf.service.sandbox.tasks.streams import foreseen_edits

PREVIEW_ROWS = 100
_MAX_PROBLEMS = 200
_MAX_PROFILED = 100
_SOLVER_SECONDS = 20
_PARAMETER = re.compile(r"\$\{(\w+)\}|^\$(\w+)$")


def outline(context: TaskContext, name: str, text: str) -> tuple[records.Outline, list[Problem]]:
    """With the faults that show without opening anything."""
    document = contents(Workflow(text, context.files, f"{name}.yaml"))
    header, problems = document.header, list(document.problems)
    found = records.Outline(
        description="", timezone="UTC", params={}, nodes=[], charts=[], triggers=None, on_failure=None
    )
    if header:
        now, engine = datetime.datetime.now(datetime.UTC), results.engine_for(context)
        values, faults, _ = arguments.resolve(document, {}, base=context.files, now=now, embedded=engine)
        nodes = read_nodes(document, values)
        problems += faults
        problems += [document.problem(e, "nodes", node.name, node=node.name) for node in nodes for e in node.errors]
        charts = [name for name, node in header.nodes.items() if isinstance(node, dict) and node.get("type") == "chart"]
        lacking = arguments.lacking(document, {})
        is_whole = len(header.triggers) == len(document.tree.get("triggers") or ())
        is_whole &= "timezone" in header.model_fields_set or not document.tree.get("timezone")
        found = records.Outline(
            description=context.cleaned(header.description[:500]),
            timezone=header.timezone,
            params={name: name in lacking for name in map(str, (*header.params, *document.faulty))},
            nodes=[str(name) for name in header.nodes],
            charts=list(map(str, charts)),
            triggers=[trigger.model_dump(mode="json") for trigger in header.triggers] if is_whole else None,
            on_failure=context.cleaned(header.on_failure.connection) if header.on_failure else None,
        )
        if header.on_failure:
            found["failure_mail"] = {
                "to": list(header.on_failure.to),
                "subject": context.cleaned(header.on_failure.subject),
            }
    found["datasets"] = datasets_in(context, document)
    return found, _told(context, sorted(problems, key=lambda problem: problem.line or 0))


def datasets_in(context: TaskContext, document: Contents) -> list[records.OutlinedDataset]:
    """As they are written. Only a parameter that has a plain default is filled in."""
    declared, found = document.header.params if document.header else {}, []

    def filled(use: re.Match[str]) -> str:
        parameter = declared.get(use[1] or use[2])
        return (parameter and (parameter.default or parameter.sample)) or use[0]

    for node, settings in document.header.nodes.items() if document.header else ():
        if isinstance(settings, dict) and (type := str(settings.get("type"))) in DATASET_TYPES:
            texts = {name: _PARAMETER.sub(filled, text) for name, text in settings.items() if isinstance(text, str)}
            if dataset := dataset_of(texts, context.files):
                name = context.cleaned(dataset.name.removeprefix("./").rstrip("/"))[:500]
                connection = dataset.connection and context.cleaned(without_secrets(dataset.connection))
                own = {"node": context.cleaned(str(node)), "is_written": DATASET_TYPES[type]}
                found.append(
                    cast(records.OutlinedDataset, {**own, "kind": dataset.kind, "name": name, "connection": connection})
                )
    return found


def problems_to_save(context: TaskContext, name: str, text: str) -> list[Problem]:
    """What `check` finds, but a file, a connection or a right that is not there yet is only a warning."""
    config = replace(_checking(context, name, text, {}, None), tolerates_absence=True)
    problems = make_plan(config, PlanningState(), results.engine_for(context)).problems
    return _told(context, sorted(problems, key=lambda problem: problem.severity != "error"))


def callers_among(context: TaskContext, texts: Mapping[str, str], name: str) -> list[str]:
    """The workflows with a node that calls the one of this name."""
    files = (name, f"{name}.yaml")

    def calls(text: str) -> bool:
        header = contents(Workflow(text)).header
        nodes = header.nodes.values() if header else ()
        paths = [node.get("workflow") for node in nodes if isinstance(node, dict)]
        return any(os.path.normpath(path) in files for path in paths if isinstance(path, str))

    return sorted(other for other, text in texts.items() if calls(text))


def _checking(
    context: TaskContext, name: str, text: str, params: Mapping[str, object], engine: str | None
) -> RunConfig:
    return config_for(context, name, text, params, engine=engine, show=None, stream=True)


def check(
    context: TaskContext, name: str, text: str, params: Mapping[str, object], engine: str | None
) -> records.Checked:
    config, embedded = _checking(context, name, text, params, engine), results.engine_for(context)
    plan = make_plan(config, PlanningState(), embedded)
    plan.problems += foreseen_edits(context.home, contents(config.workflow).state_key or name, plan, config, embedded)
    nodes: dict[str, records.CheckedNode] = {}
    for ref, op in plan.ops.items():
        if op.node.caller is None:
            node = nodes.setdefault(ref.node, records.CheckedNode(ports={}, inputs=[]))
            node["inputs"] += [str(i) for i in op.inputs if i.node != ref.node and str(i) not in node["inputs"]]
            if not ref.internal:
                node["ports"][ref.port] = pages.described(op.schema) if op.schema else None
    stages = []
    if not plan.errors:
        chained = stages_of(plan, config, embedded)
        stages = [
            [n for n in dict.fromkeys(op.ref.node for op in s.ops) if n in nodes] for s in chained.stages.values()
        ]
    return records.Checked(problems=_told(context, plan.problems), nodes=nodes, stages=list(filter(None, stages)))


def verify(context: TaskContext, name: str, text: str, params: Mapping[str, object]) -> records.Verified:
    found = findings_of(config_for(context, name, text, params), budget=_SOLVER_SECONDS)
    problems = [as_problem(one) for one in found if one.severity != "info"]
    return records.Verified(problems=_told(context, problems), proved=sum(one.verdict == "proved" for one in found))


def preview(context: TaskContext, name: str, text: str, params: Mapping[str, object], result: str) -> records.Preview:
    sampler = PreviewSampler(reuses=True)
    config = config_for(context, name, text, params, engine="duckdb", show=[result], sampler=sampler)
    with BatchRun(config, lambda event: None) as run:
        run.execute()
        sampler.complete_sampled()
        if not (statement := run.result(run.shown[0])):
            raise invalid(f"'{result}' is skipped, so it has no rows")
        profile = _profile(run.embedded, statement)
        page = pages.start_of(run.embedded, statement, PREVIEW_ROWS, profile[0]["rows"])
        picture = next((picture_of(one, statement, run.embedded) for one in run.drawings if one.node == result), None)
    return records.Preview(
        **page, profile=profile, picture=picture, sampled=sorted(sampler.sampled), sample_rows=SAMPLE_ROWS
    )


def inspect(context: TaskContext, path: str, settings: Mapping[str, object]) -> records.Inspected:
    confinement.require_allowed(path)
    sampler, seen = PreviewSampler(), []
    found = inspection.inspect(
        path, settings, sampler, lambda engine, rows: seen.append(pages.start_of(engine, rows, PREVIEW_ROWS, 0))
    )
    page = seen[0]
    page["total"] = found.counts.read
    return records.Inspected(
        **page,
        settings=found.settings,
        counts=vars(found.counts),
        sampled=bool(sampler.sampled),
        rejects=[dict(zip(("file", "line", "text", "reason"), row, strict=True)) for row in found.rejects],
        totals=found.totals,
        problems=_told(context, [replace(p, file=None, line=None, node=None) for p in found.warnings]),
    )


def extended(context: TaskContext, order: Mapping[str, Any], nodes: Mapping[str, object]) -> str:
    """The run's text with more nodes, if they are sound. What was wrong before is no reason to refuse them."""
    text = with_nodes(Workflow(order["text"], context.files), nodes)
    params = {"scheduled_time": order["scheduled_time"], **order["params"]}
    config = config_for(context, order["workflow"], text, params, engine=order["options"].get("engine"))
    try:
        first_plan(config, PlanningState(), results.engine_for(context), {})
    except WorkflowError as error:
        raise WorkflowError(replace(problem, line=None) for problem in error.problems) from None
    return text


def _profile(embedded: EmbeddedEngine, rows: Statement) -> list[Any]:
    statement = replace(rows, tree=profile_of(rows.tree, embedded.describe(rows).columns[:_MAX_PROFILED]))
    found: list[dict[str, Any]] = embedded.fetch(statement).to_pylist()
    return [{name: _brief(value) for name, value in column.items()} for column in found]


def _brief(value: object) -> object:
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value[:200] if isinstance(value, str) else value


def _told(context: TaskContext, problems: Sequence[Problem]) -> list[Problem]:
    return [context.problem(problem) for problem in problems[:_MAX_PROBLEMS]]
