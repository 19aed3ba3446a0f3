"""Walk a workflow's nodes in order, making a plan and finding every problem on the way."""

from __future__ import annotations

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast

from chainwf.components.base import Component
from chainwf.connectors.files.paths import NothingThere
from chainwf.connectors.fixed_rows import FixedRows
from chainwf.core.errors import NodeError, Problem, suggest
from chainwf.core.plan.engine import Foreseen
from chainwf.core.plan.relations import EmbeddedEngine
from chainwf.core.plan.schema import REJECTS
from chainwf.core.plan.source import Source
from chainwf.core.plan.steps import Expand, Inline, Pass, Query, Scan, Step, Steps
from chainwf.core.sql.syntax import finished
from chainwf.core.workflow.document import Contents
from chainwf.core.workflow.graph import Ref
from chainwf.planner.binding import arguments
from chainwf.planner.binding.context import NodeContext, Unavailable
from chainwf.planner.binding.nodes import Node, read_nodes
from chainwf.planner.binding.paths import Paths
from chainwf.planner.binding.recent_nodes import Recent
from chainwf.planner.binding.rehearsal import require_local
from chainwf.planner.binding.state import PlanningState, ReadScope
from chainwf.planner.ops import Op, Plan, PlanNode

_MAX_ATTEMPTS = 20
_QUERIES = Recent[Op]()
_OF_A_QUERY = ("ref", "step", "tree", "schema", "order", "stored_schema", "inputs")
_NO_FILE = Contents("", Path(), None, None)


@dataclass(frozen=True)
class Scope:
    """One use of a workflow file. All its nodes wait for `waits`; `replaced` ones give those rows instead."""

    document: Contents
    given: Mapping[str, object]
    base: Path
    prefix: str = ""
    caller: PlanNode | None = None
    waits: tuple[Ref, ...] = ()
    replaced: Mapping[str, Ref | Source] = field(default_factory=dict)
    outside: Mapping[str, Ref] = field(default_factory=dict)
    """The caller's inputs, for nodes that stand in its place."""

    def inside(self, ref: Ref) -> Ref:
        return Ref(self.prefix + ref.node, ref.port)


class Planner:
    """Binds nodes one by one. A subclass expands those that stand for other nodes."""

    def __init__(self, planning: PlanningState, embedded: EmbeddedEngine, tolerates_absence: bool) -> None:
        self.planning = planning
        self.tolerates_absence = tolerates_absence
        self.embedded = embedded
        self.ops: dict[Ref, Op] = {}
        self.problems: list[Problem] = []
        self.paths = Paths()
        self.by_node: dict[str, list[Op]] = {}

    def bind(self, scope: Scope) -> Plan:
        problems = [error.problem(file=scope.document.file) for error in self.add_scope(scope)]
        return self.paths.reviewed(Plan(self.ops, [*problems, *self.problems]))

    def add_scope(self, scope: Scope) -> list[NodeError]:
        """Add a workflow's nodes, and give what is wrong with how it was called."""
        document = scope.document
        self.problems += document.problems
        if document.header is None:
            return []
        nodes, _, problems, misuses = self._read(scope)
        self.problems += problems
        faults = [p for p in (*document.problems, *problems) if p.severity == "error"]
        faults += map(scope.caller.problem, misuses) if scope.caller else []
        rehearsal = self.planning.rehearsal
        for node in rehearsal.needed(nodes) if rehearsal and not scope.prefix else nodes:
            self._add_node(node, scope, tuple(faults))
        names = [node.name for node in nodes]
        absent = [name for name in scope.replaced if name not in names]
        return [*misuses, *(NodeError(f"no node '{n}' to give rows to", suggest(n, names, "nodes")) for n in absent)]

    def expand(self, step: Expand | Inline, context: NodeContext) -> None:
        raise NotImplementedError

    def _read(self, scope: Scope) -> ReadScope:
        scopes = self.planning.cache.scopes
        if scope.prefix not in scopes:
            outer = scope.caller and scopes.get(scope.caller.name.removesuffix(scope.caller.local))
            now = (outer and outer.scheduled_time) or self.planning.now
            values, problems, misuses = arguments.resolve(
                scope.document, scope.given, base=scope.base, now=now, embedded=self.embedded
            )
            time = cast(datetime.datetime | None, values[arguments.SCHEDULED_TIME].value)
            scopes[scope.prefix] = ReadScope(read_nodes(scope.document, values, scope.outside), time, problems, misuses)
        return scopes[scope.prefix]

    def _awaited(self, ref: Ref) -> list[Ref]:
        """What waiting for a port, or for a node that has only named ports, comes to."""
        if ref in self.ops:
            return [ref]
        ops = self.by_node.get(ref.node, [])
        return [op.ref for op in ops if op.is_action] or [op.ref for op in ops if not op.ref.internal]

    def _add_node(self, node: Node, scope: Scope, faults_of_file: tuple[Problem, ...]) -> None:
        context = self._context(node, scope)
        replacements, ports = self._replacements(node, scope), node.ports
        try:
            if replacements:
                ports = [port for port in ports if port in (*replacements, "rejects")]
                _add_replacements(replacements, ports, self._ports_read(node, scope), context)
            elif self.planning.rehearsal and node.declaration.is_output and node.refs:
                context.add({"": Pass(context.result(next(iter(node.refs))))}, ports)
            elif node.component:
                if self.planning.rehearsal:
                    require_local(node, context.node)
                self._add_known_steps(node, context)
        except Unavailable:
            pass
        except NodeError as error:
            context.errors.append(error)
        made = context.operations(
            node.ports if context.errors else ports, self._report(node, context) or faults_of_file
        )
        self.ops |= {op.ref: op for op in made}
        self.by_node[context.node] = made
        self.paths.add(made, reads=not replacements, writes=not self.planning.rehearsal)

    def _replacements(self, node: Node, scope: Scope) -> Mapping[str, Ref | Source]:
        """By port."""
        if replacement := scope.replaced.get(node.name):
            return {"": replacement}
        return self.planning.rehearsal.ports_of(scope.prefix + node.name) if self.planning.rehearsal else {}

    def _ports_read(self, node: Node, scope: Scope) -> set[str]:
        nodes, rehearsal = self._read(scope).nodes, self.planning.rehearsal
        if rehearsal and not scope.prefix:
            nodes = [one for one in rehearsal.needed(nodes) if not rehearsal.ports_of(one.name)]
        return {ref.port for one in nodes for ref in one.refs.values() if ref.node == node.name}

    def _report(self, node: Node, context: NodeContext) -> tuple[Problem, ...]:
        """Note a node's problems, and give the errors among them."""
        if self.tolerates_absence:
            context.forgive_absence()
        faults = tuple(map(context.plan_node.problem, (*node.errors, *context.errors)))
        self.problems += faults
        for remark in (*node.warnings, *context.warnings):
            if not (self.planning.running and isinstance(remark, Foreseen)):
                self.problems.append(context.plan_node.problem(remark, "warning"))
        return faults

    def _context(self, node: Node, scope: Scope) -> NodeContext:
        document, name = scope.document, scope.prefix + node.name
        assert document.header
        refs = {text: scope.outside.get(text) or scope.inside(ref) for text, ref in node.refs.items()}
        inputs = tuple(ref for ref in refs.values() if ref in self.ops)
        if replacement := self._replacements(node, scope):
            refs, inputs = {}, tuple(rows for rows in replacement.values() if isinstance(rows, Ref))
        zone, caller = document.header.timezone, scope.caller
        plan_node = PlanNode(
            name, node.name, node.type, node.declaration, node.component, document, zone, caller, inputs
        )
        after = [part for ref in node.after for part in self._awaited(scope.inside(ref))]
        base = Op(Ref(name), plan_node, inputs=inputs, waits=(*scope.waits, *after))
        if node.tolerant:
            base = replace(base, waits=scope.waits, tolerates=(*inputs, *after), needs_one=True)
        if node.component and node.component.path_read() and not replacement:
            base = replace(base, provisional=name not in self.planning.reached and self.paths.follows_effects(base))
        return NodeContext(base, refs, self.ops, self.planning, self.embedded)

    def _add_known_steps(self, node: Node, context: NodeContext) -> None:
        assert node.component
        inputs = [(text, self.ops.get(ref)) for text, ref in context.refs.items()]
        given = tuple((text, op and _as_input(op)) for text, op in inputs)
        key = node.key and (node.key, context.node, context.timezone, given)
        if (known := _QUERIES.get(key)) and all(op and op.gives_rows for _, op in inputs):
            context.made[known.ref] = replace(context.base, **{name: getattr(known, name) for name in _OF_A_QUERY})
            return
        self._add_steps(node.component, node.ports, context)
        made = list(context.made.values())
        is_plain = len(made) == 1 and isinstance(made[0].step, Query) and not (context.errors or context.warnings)
        if key and is_plain and not (node.errors or context.outcome) and made[0].tree:
            finished(made[0].tree)
            _QUERIES.put(key, replace(made[0], node=replace(made[0].node, contents=_NO_FILE, caller=None)))

    def _add_steps(self, component: Component, ports: list[str], context: NodeContext) -> None:
        if context.base.provisional and self.paths.follows_writer(context.base):
            return
        steps = self._steps(component, context)
        if isinstance(steps, Expand | Inline):
            self.expand(steps, context)
        elif steps is not None:
            try:
                context.add(steps, ports)
            except ExceptionGroup as group:
                context.errors += [error for error in group.exceptions if isinstance(error, NodeError)]

    def _steps(self, component: Component, context: NodeContext) -> Steps | Expand | Inline | None:
        for _ in range(_MAX_ATTEMPTS):
            try:
                return component.steps(context)
            except NothingThere as error:
                if not context.base.waits or context.node in self.planning.reached:
                    raise
                context.warn(Foreseen(f"{error.message} yet", error.hint, setting=error.setting))
                return None
            except NodeError as error:
                errors = [error]
            except ExceptionGroup as group:
                errors = [error for error in group.exceptions if isinstance(error, NodeError)]
            except (Unavailable, MemoryError):
                raise
            except Exception as error:
                if type(component).__module__.startswith("chainwf."):
                    raise
                errors = [NodeError(f"its plug-in failed: {type(error).__name__}: {error}")]
            context.errors += errors
            if not all([context.assume(error) for error in errors]):  # noqa: C419 (all must be assumed)
                break
        return None


def _as_input(op: Op) -> object:
    return op.ref, op.schema, op.stored_schema, op.order, not op.model, tuple(c.levels for c in op.schema or ())


def _add_replacements(
    given: Mapping[str, Ref | Source], ports: list[str], read: set[str], context: NodeContext
) -> None:
    if (read | set(given)) - set(ports):
        hint = "in a test, give rows for each port that is read, as NODE.PORT"
        raise NodeError("rows cannot take the place of a node that has named ports", hint)
    steps: dict[str, Step] = {"rejects": Scan(FixedRows(REJECTS))}
    for port, rows in given.items():
        if isinstance(rows, Ref):
            context.refs["input"] = rows
        steps[port] = Pass(context.result("input")) if isinstance(rows, Ref) else Scan(rows)
    context.add(steps, ports)
