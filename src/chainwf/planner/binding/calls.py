"""Plan a called workflow in place, so that its nodes are checked and chained with the caller's."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import cast

from chainwf.components.base import PROBE
from chainwf.components.tables.joins import union_of
from chainwf.connectors.fixed_rows import FixedRows
from chainwf.core.errors import Absent, NodeError, WorkflowError, listing, suggest
from chainwf.core.plan.relations import Rows
from chainwf.core.plan.schema import NO_COLUMNS, Schema, folded
from chainwf.core.plan.steps import Deliver, Expand, Inline, Pass, Query, Scan, Step
from chainwf.core.workflow.document import Contents, contents, of_nodes
from chainwf.core.workflow.graph import Ref
from chainwf.planner.binding import arguments, overwrites
from chainwf.planner.binding.context import NodeContext, Unavailable
from chainwf.planner.binding.planner import Planner, Scope
from chainwf.planner.binding.state import PlanningCache, PlanningState
from chainwf.planner.ops import Op, Plan

Refs = tuple[Ref, ...]

MAX_DEPTH = 16
MAX_EXPANDED_NODES = 20_000


class CallPlanner(Planner):
    def expand(self, step: Expand | Inline, context: NodeContext) -> None:
        if isinstance(step, Inline):
            _inline(self, step, context)
            return
        document = _load(self.planning, step.workflow)
        _refuse_recursion(step.workflow, context)
        if document.header is None:
            self.problems += document.problems
            raise NodeError(f"{document.file} is not a valid workflow", setting="workflow")
        _require_room(self, _size(self.planning, step.workflow, ()))
        expansion = _Expansion(self, step, context, document)
        if step.probe:
            expansion.for_each_row()
        else:
            expansion.once()


@dataclass(frozen=True)
class _Expansion:
    planner: Planner
    call: Expand
    context: NodeContext
    document: Contents

    def once(self) -> None:
        context = self.context
        is_live = context.pins is not None and any(component.follows() for _, component in context.upstream())
        waits = (*context.base.waits, *(() if is_live else context.base.inputs))  # Nothing can wait for a stream.
        output, ends = self._add(f"{context.node}/", self.call.arguments, waits)
        context.base = replace(context.base, tolerates=ends, inputs=(output,) if output else ())
        if output:
            context.refs["output"] = output
        context.add({"": Pass(context.result("output") if output else None)}, [""])

    def for_each_row(self) -> None:
        planner, call, context = self.planner, self.call, self.context
        assert call.probe and self.document.header
        probe = Ref(context.node, PROBE)
        columns = _parameter_columns(call.varying, [*self.document.header.params, arguments.SCHEDULED_TIME], context)
        schema = self._dry_run({**call.arguments, **dict.fromkeys(columns, arguments.UNKNOWN)})
        context.add({PROBE: call.probe}, [])
        context.base = replace(context.base, waits=(probe,), inputs=())
        if context.outcome is None or context.errors:
            context.made[Ref(context.node)] = replace(context.base, schema=schema)
            return
        planner.ops[probe] = context.made.pop(probe)
        planner.paths.add([planner.ops[probe]], reads=False)
        rows = cast(Rows, context.outcome.value)
        _require_room(planner, len(rows) * _size(planner.planning, call.workflow, ()))
        outputs: dict[str, Ref] = {}
        ends: list[Ref] = []
        for number, row in enumerate(rows, 1):
            given = {**call.arguments, **{parameter: row[place] for parameter, place in columns.items()}}
            output, last = self._add(f"{context.node}[{number}]/", given, (probe,))
            outputs |= {str(output): output} if output else {}
            ends += last
        context.refs |= outputs
        context.base = replace(context.base, tolerates=(*outputs.values(), *ends), inputs=tuple(outputs.values()))
        step: Step = Pass()
        if tables := [context.table(text) for text in outputs if not context.is_absent(text)]:
            step = Query(union_of(tables, "output", context.embedded))
        elif self._output_name:
            step = Scan(FixedRows(schema or NO_COLUMNS))
        context.add({"": step}, [""])

    def _dry_run(self, given: Mapping[str, object]) -> Schema | None:
        """Check the called workflow without the values that vary, and find its columns if they need none."""
        context, planning = self.context, self.planner.planning
        if context.node not in planning.cache.dry_runs:
            cache = PlanningCache(planning.cache.files)
            apart = PlanningState(
                planning.running, planning.now, planning.host, cache=cache, rehearsal=planning.rehearsal
            )
            dry, probe = CallPlanner(apart, context.embedded, self.planner.tolerates_absence), Ref(context.node, PROBE)
            dry.ops[probe] = replace(context.base, ref=probe, inputs=(), waits=(), tolerates=())
            dry.paths.add([dry.ops[probe]], reads=False)
            before = len(context.errors)
            output, _ = replace(self, planner=dry)._add(f"{context.node}/", given, (probe,))
            errors, context.errors[before:] = context.errors[before:], []
            if not planning.running:  # A run warns of the real calls.
                dry.problems += overwrites.warnings(dry.paths.reviewed(Plan(dict(dry.ops))), is_stream=False)
            planning.cache.dry_runs[context.node] = dry.ops[output].schema if output else None, dry.problems, errors
        schema, problems, errors = planning.cache.dry_runs[context.node]
        self.planner.problems += problems
        context.errors += errors
        return schema

    def _add(self, prefix: str, given: Mapping[str, object], waits: Refs) -> tuple[Ref | None, Refs]:
        """Add the workflow's nodes. Gives its output, and the other operations that must end before it has."""
        planner, context, document = self.planner, self.context, self.document
        _require_room(planner, 0)
        first = len(planner.ops)
        replaced = {"input": context.refs[self.call.input.name]} if self.call.input else {}
        scope = Scope(document, given, context.folder, prefix, context.plan_node, waits, replaced)
        context.errors += planner.add_scope(scope)
        if missing := arguments.lacking(document, given):
            context.errors.append(NodeError(f"{document.file} needs a value for {listing(missing)}", setting="params"))
        inner = list(islice(reversed(planner.ops.values()), len(planner.ops) - first))
        output = self._output(prefix, inner)
        read = {ref.node for op in inner for ref in op.inputs if ref.node != op.ref.node} | {output and output.node}
        return output, tuple(op.ref for op in inner if op.ref != output and _is_end(op, read))

    @property
    def _output_name(self) -> str | None:
        return self.call.output or ("output" if "output" in self.document.tree["nodes"] else None)

    def _output(self, prefix: str, inner: list[Op]) -> Ref | None:
        if not self._output_name:
            return None
        wanted = Ref.parse(self._output_name)
        if (output := Ref(prefix + wanted.node, wanted.port)) in self.planner.ops and not output.internal:
            return output
        names = [str(op.ref).removeprefix(prefix) for op in inner if op.node.contents is self.document]
        hint = suggest(str(wanted), [name for name in names if "#" not in name], "results")
        self.context.errors.append(NodeError(f"{self.document.file} has no result '{wanted}'", hint, setting="output"))
        raise Unavailable


def _is_end(op: Op, read: Collection[str | None]) -> bool:
    is_unread = op.ref.node not in read and op.ref.port != "rejects"
    return is_unread or op.is_action or op.step is None or bool(op.tolerates)


def _inline(planner: Planner, script: Inline, context: NodeContext) -> None:
    outer, prefix = context.plan_node.contents, f"{context.node}/"
    document = replace(of_nodes(script.nodes, outer.folder, outer.file, context.timezone), problems=outer.problems)
    scope = Scope(document, {}, outer.folder, prefix, context.plan_node, context.base.waits, outside=dict(context.refs))
    planner.add_scope(scope)
    named = Ref.parse(script.output)
    output = context.refs["output"] = context.refs.get(script.output) or Ref(prefix + named.node, named.port)
    if output not in planner.ops:
        ports = [op.ref.port for op in planner.by_node[output.node] if op.ref.port and not op.ref.internal]
        hint = suggest(named.port, ports, "ports")
        raise NodeError(f"'{named.node}' has no port '{named.port}'", hint, setting="query", code="unknown_port")
    ends = tuple(ref for ref, op in planner.ops.items() if ref.node.startswith(prefix) and isinstance(op.step, Deliver))
    context.base = replace(context.base, tolerates=ends, inputs=(output,))
    context.add({"": Pass(context.result("output"))}, [""])


def _parameter_columns(columns: Sequence[str], parameters: list[str], context: NodeContext) -> dict[str, int]:
    """For each parameter that a column gives, the column's place."""
    spellings = {folded(name): name for name in parameters}
    matched = {spellings[folded(name)]: place for place, name in enumerate(columns) if folded(name) in spellings}
    for column in (column for column in columns if folded(column) not in spellings):
        hint = suggest(column, [name for name in parameters[:-1] if name not in matched], "other parameters")
        remark = NodeError(f"the column '{column}' is no parameter of the workflow", hint, setting="input")
        (context.warnings if matched else context.errors).append(remark)
    return matched


def _load(planning: PlanningState, path: Path) -> Contents:
    files = planning.cache.files
    if path not in files:
        try:
            workflow = planning.host.workflow(path)
        except WorkflowError as error:
            problem = error.problems[0]
            raise Absent(f"{path.name}: {problem.message}", problem.hint, setting="workflow") from None
        shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
        files[path] = contents(replace(workflow, file=str(shown)))
    return files[path]


def _refuse_recursion(path: Path, context: NodeContext) -> None:
    callers = [node.contents for node, _ in context.plan_node.with_callers()]
    files = [(caller.folder / Path(caller.file).name).resolve() for caller in reversed(callers)]
    if path.resolve() in files:
        circle = [file.name for file in files[files.index(path.resolve()) :]]
        raise NodeError(f"a workflow cannot call itself: {' -> '.join([*circle, path.name])}", setting="workflow")
    if len(files) > MAX_DEPTH:
        raise NodeError(f"calls are nested deeper than the limit of {MAX_DEPTH}", setting="workflow")


def _size(planning: PlanningState, path: Path, within: tuple[Path, ...]) -> int:
    """About how many nodes a workflow expands to, told without planning any."""
    sizes, key = planning.cache.sizes, path.resolve()
    if key not in sizes:
        if key in within or len(within) > MAX_DEPTH:
            return 0
        try:
            document = _load(planning, path)
        except NodeError:  # Planning reports it in its place.
            return 0
        nodes = document.tree["nodes"].values() if document.header else ()
        called = [node.get("workflow") for node in nodes if isinstance(node, dict)]
        inside = [_size(planning, document.folder / name, (*within, key)) for name in called if isinstance(name, str)]
        sizes[key] = len(nodes) + sum(inside)
    return sizes[key]


def _require_room(planner: Planner, nodes: int) -> None:
    if len(planner.by_node) + nodes > MAX_EXPANDED_NODES:
        raise NodeError(f"calls expand to more nodes than the limit of {MAX_EXPANDED_NODES:,}", setting="workflow")
