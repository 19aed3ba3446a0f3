"""Which results of a plan the user sees."""

from chainwf.core.errors import Problem, suggest
from chainwf.core.plan.chart_spec import ChartSpec
from chainwf.core.workflow.document import contents
from chainwf.core.workflow.graph import Ref
from chainwf.planner.ops import Op, Plan
from chainwf.planner.options import PlanOptions


def shown_results(plan: Plan, options: PlanOptions) -> list[Ref]:
    named = [Ref.parse(name) for name in options.show or ()]
    header = contents(options.workflow).header
    if options.charts or (header and header.on_success and header.on_success.report and not options.sampler):
        named += [Ref(chart.node) for chart in drawings_in(plan)]
    if options.show is not None and not options.is_durable:
        return list(dict.fromkeys(named))
    read = {ref for op in plan.ops.values() for ref in op.inputs}
    own = [op for op in plan.ops.values() if op.node.caller is None and not op.ref.internal and op.gives_rows]
    return list(dict.fromkeys([*named, *(op.ref for op in own if op.ref not in read and not _is_idle(op))]))


def drawings_in(plan: Plan) -> list[ChartSpec]:
    """The charts, in the order of the file. Those of called workflows are not drawn."""
    nodes = {op.node.name: op.node for op in plan.ops.values() if op.node.caller is None}
    if not nodes:
        return []
    in_file = (nodes[name] for name in next(iter(nodes.values())).contents.tree["nodes"] if name in nodes)
    return [drawing for node in in_file if node.component and (drawing := node.component.drawing(node.name))]


def unknown_results(plan: Plan, options: PlanOptions) -> list[Problem]:
    known = [str(ref) for ref, op in plan.ops.items() if not ref.internal and op.gives_rows]
    problems = []
    for name in (name for name in options.show or () if name not in known):
        ports = [other for other in known if other.startswith(f"{name}.")]
        hint = f"name a port: {', '.join(ports)}" if ports else suggest(name, known, "results")
        problems.append(Problem(message=f"no result '{name}' to show", hint=hint, file=options.workflow.file))
    return problems


def _is_idle(op: Op) -> bool:
    """Whether it only repeats what was written or warned of, or is a port for rejects that cannot have any."""
    component = op.node.component
    if op.ref.port == "rejects" and component and component.bad_row_policy() == "fail":
        return True
    return op.node.declaration.is_output or (op.node.type, op.ref.port) == ("predict", "drift")
