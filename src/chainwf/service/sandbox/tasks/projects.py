"""Check the workflows of a push together, as they would be once it has arrived."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from chainwf.analysis.testing.suites import SUFFIXES, suite_of
from chainwf.core.errors import Problem, WorkflowError
from chainwf.core.workflow.document import Workflow, contents
from chainwf.planner.binding.state import PlanningState
from chainwf.planner.pipeline import make_plan
from chainwf.service.records import Outline, OutlinedDataset
from chainwf.service.sandbox.process import TaskContext
from chainwf.service.sandbox.tasks import authoring, results
from chainwf.service.sandbox.tasks.runs import config_for


def checked(
    context: TaskContext, workflows: Mapping[str, str], files: Mapping[str, str]
) -> tuple[dict[str, Outline], list[Problem]]:
    """`files` are the other YAML files, by path. Data and connections may be absent; what is called may not."""
    outlines, problems = {}, list[Problem]()
    drafts = {context.files / path: text for path, text in files.items()}
    for name, text in workflows.items():
        outlines[name] = authoring.outline(context, name, text)[0]
        config = config_for(context, name, text, {}, show=None, stream=True, tolerates_absence=True)
        host = replace(config.host, saved=lambda one: workflows.get(one) or context.ask("workflow", one), drafts=drafts)
        for problem in make_plan(replace(config, host=host), PlanningState(), results.engine_for(context)).problems:
            problems.append(replace(problem, severity="error") if problem.setting == ("workflow",) else problem)
    for path in (path for path in files if path.endswith(SUFFIXES)):
        try:
            suite_of(Workflow(""), Workflow(files[path], context.files, path))
        except WorkflowError as error:
            problems += error.problems
    return outlines, [context.problem(problem) for problem in dict.fromkeys(problems)]


def datasets(context: TaskContext, texts: Sequence[str]) -> list[list[OutlinedDataset]]:
    return [authoring.datasets_in(context, contents(Workflow(text, context.files))) for text in texts]
