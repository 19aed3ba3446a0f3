"""Give each operation that depends on a stream its kind, and a form that takes a batch at a time."""

from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count

from sqlglot import exp

from chainwf.core.errors import NodeError, Problem
from chainwf.core.plan import shapes
from chainwf.core.plan.relations import EmbeddedEngine, Statement
from chainwf.core.plan.schema import INSTANT, NUMBER, Schema, folded
from chainwf.core.plan.steps import BatchMap, Deliver, Probe, Procedure, Query, Scan
from chainwf.core.plan.streams import AT, USUAL_JOIN_LATENESS, Timing
from chainwf.core.sql import functions, trees
from chainwf.core.workflow.graph import Ref
from chainwf.planner.incremental import linearity
from chainwf.planner.incremental.aggregates import INTAKE, STATE, PartialAggregate, partial_aggregate_of
from chainwf.planner.incremental.bounds import bound_of, is_inner
from chainwf.planner.incremental.linearity import AFTER_GROUPING, cannot_stream, reads, sources_of
from chainwf.planner.incremental.states import (
    AggregateSpec,
    EdgeKind,
    JoinSpec,
    MergeSpec,
    SeriesSpec,
    StateSpec,
    WindowSpec,
)
from chainwf.planner.ops import Op, Plan

_WINDOWS = ("windows", "sessions", "distinct")


@dataclass
class StreamPlan:
    """`ops` belong to the nodes that depend on a stream. An operation with a state gets its rows from that."""

    plan: Plan
    ops: dict[Ref, Op] = field(default_factory=dict)
    kinds: dict[Ref, EdgeKind] = field(default_factory=dict)
    states: dict[Ref, StateSpec] = field(default_factory=dict)
    seeded: set[str] = field(default_factory=set)
    """The nodes whose first batch also has the rows of a union's tables."""
    problems: list[Problem] = field(default_factory=list)

    def op(self, ref: Ref) -> Op:
        return self.ops.get(ref) or self.plan.ops[ref]

    def kind(self, ref: Ref) -> EdgeKind:
        return self.kinds.get(ref, EdgeKind.TABLE)

    def sources(self, ref: Ref) -> set[str]:
        return {other.node for other in Plan(self.ops).upstream([ref])}.intersection(followed_nodes(self.plan))

    def stateless(self, passes: Callable[[Op], bool] = lambda op: True) -> dict[Ref, Op]:
        """The operations that a source's rows reach with no state between, nor any operation that fails the test."""
        found: dict[Ref, Op] = {}
        for ref, op in self.ops.items():
            is_reached = all(other in found or self.kind(other) == EdgeKind.TABLE for other in op.inputs)
            if is_reached and self.kind(ref) == EdgeKind.APPENDS and ref not in self.states and passes(op):
                found[ref] = op
        return found


def followed_nodes(plan: Plan) -> list[str]:
    nodes = (op.node for op in plan.ops.values())
    return list(dict.fromkeys(node.name for node in nodes if node.component and node.component.follows()))


def dependants(plan: Plan, nodes: Collection[str]) -> set[str]:
    """These nodes, and all that come after them."""
    found, size = set(nodes), -1
    while size < (size := len(found)):
        found.update(ref.node for ref, op in plan.ops.items() if any(other.node in found for other in op.dependencies))
    return found


def stream_plan(plan: Plan, embedded: EmbeddedEngine) -> StreamPlan:
    planner, live, refused = _Planner(plan, embedded), dependants(plan, followed_nodes(plan)), set[str]()
    for op in (op for ref, op in plan.ops.items() if ref.node in live):
        if op.faults or refused & {op.ref.node, *(ref.node for ref in op.dependencies)}:
            refused.add(op.ref.node)
            continue
        try:
            planner.add(op)
        except NodeError as error:
            refused.add(op.ref.node)
            planner.result.problems.append(op.node.problem(error))
    return planner.result


class _Planner:
    def __init__(self, plan: Plan, embedded: EmbeddedEngine) -> None:
        self.result, self._embedded = StreamPlan(plan), embedded
        self._numbers: dict[str, count[int]] = defaultdict(count)
        nodes = {op.node for op in plan.ops.values()}
        self._refreshed = dependants(plan, [s.name for s in nodes if s.component and s.component.refreshes()])

    def add(self, op: Op) -> None:
        for ref in (*op.waits, *op.tolerates):
            if ref.node != op.ref.node and ref not in op.inputs and self.result.kind(ref) != EdgeKind.TABLE:
                raise cannot_stream(f"it waits for '{ref.node}', which never ends")
        kinds = {self.result.kind(ref) for ref in op.inputs}
        if isinstance(op.step, Scan | None):
            self._put(op, EdgeKind.APPENDS if op.node.component and op.node.component.follows() else _joint(kinds))
            return
        if isinstance(op.step, Procedure) and op.step.timing and op.tree and kinds == {EdgeKind.APPENDS}:
            spec = SeriesSpec((self._part(op, op.tree, op.intake),), op.step.timing)
            self._put(replace(op, tree=None, inputs=spec.inputs), EdgeKind.APPENDS, spec)
            return
        _require_streamable(op, kinds)
        if isinstance(op.step, Deliver):
            self._deliver(op, op.step, _joint(kinds))
        elif isinstance(op.step, Query) and EdgeKind.APPENDS in kinds:
            self._over_new_rows(op, self._timing(op))
        else:
            self._put(op, _joint(kinds))

    def _timing(self, op: Op) -> Timing | None:
        """Its node's. A query that sorts a stream has none, and must be a grouping."""
        if op.order and not any(self.result.op(ref).order for ref in op.inputs):
            assert op.tree
            if not (op.tree.find(exp.Group) or (isinstance(op.tree, exp.Select) and shapes.collapses(op.tree))):
                raise cannot_stream("a stream has no last row, so it cannot be sorted", AFTER_GROUPING)
            return None
        main = self.result.plan.ops.get(Ref(op.ref.node))
        return main.step.timing if main and isinstance(main.step, Query) else None

    def _over_new_rows(self, op: Op, timing: Timing | None) -> None:
        assert op.tree
        if timing and timing.kind in _WINDOWS and op.ref.port != "#timed":
            self._windowed(op, timing)
        elif timing and op.ref.port == "late" and Ref(op.ref.node) in self.result.states:
            self._put(replace(op, tree=None, inputs=(Ref(op.ref.node),)), EdgeKind.APPENDS)
        elif timing and timing.kind == "merge" and op.ref.port == "#live" and self._may_move(op):
            spec = MergeSpec((self._part(op, op.tree, op.full_schema),), op, Ref(op.ref.node, "#cutoff"))
            self._put(replace(op, tree=None, inputs=spec.inputs), EdgeKind.UPDATES, spec)
        else:
            self._query(op, linearity.with_names_inlined(op.tree, self._flowing), timing)

    @property
    def _flowing(self) -> set[str]:
        return {str(ref) for ref, kind in self.result.kinds.items() if kind == EdgeKind.APPENDS}

    def _put(self, op: Op, kind: EdgeKind, state: StateSpec | None = None) -> None:
        self.result.ops[op.ref], self.result.kinds[op.ref] = op, kind
        if state:
            self.result.states[op.ref] = state

    def _inputs(self, tree: exp.Expr) -> tuple[Ref, ...]:
        known = {str(ref): ref for ref in (*self.result.plan.ops, *self.result.ops)}
        return tuple(known[table.name] for table in trees.outside_tables(tree) if table.name in known)

    def _describe(self, op: Op, tree: exp.Query, **more: Schema) -> Schema:
        tables = {str(ref): self.result.op(ref).full_schema for ref in self._inputs(tree)}
        return self._embedded.describe(Statement(tree, tables | more, op.node.timezone))

    def _new(self, op: Op, schema: Schema) -> Op:
        """Checkpoints know a state by this name, so the numbering must stay as it is."""
        return Op(Ref(op.ref.node, f"#{next(self._numbers[op.ref.node])}"), op.node, schema=schema)

    def _part(self, op: Op, tree: exp.Query, schema: Schema | None = None) -> Ref:
        """A part of an operation's query, as an operation of its own."""
        part = replace(self._new(op, schema or self._describe(op, tree)), step=Query(tree))
        self._query(part, tree, None)
        return part.ref

    def _deliver(self, op: Op, step: Deliver, kind: EdgeKind) -> None:
        if op.ref in self.result.plan.shared_targets:
            raise cannot_stream("another node writes there too", "write a 'union' of their rows in one node")
        if kind == EdgeKind.UPDATES and not step.sink.on_updates:
            raise cannot_stream("its rows change, so they cannot be appended", "use  mode: replace , or a 'window'")
        if kind == EdgeKind.APPENDS:
            step.sink.streaming(False)
        self._put(op, kind)

    def _may_move(self, op: Op) -> bool:
        """Whether a merge's batch rows or its cut-off may differ later."""
        batch, cutoff = (self.result.plan.ops[Ref(op.ref.node, port)] for port in ("#batch", "#cutoff"))
        is_refreshed = any(ref.node in self._refreshed for ref in batch.inputs[:1])
        is_fixed = not cutoff.inputs and not (cutoff.tree and functions.is_volatile(cutoff.tree))
        return is_refreshed or self.result.kind(batch.ref) == EdgeKind.UPDATES or not is_fixed

    def _windowed(self, op: Op, timing: Timing) -> None:
        timed, placed = (Ref(op.ref.node, port) for port in ("#timed", "#placed"))
        if op.ref == placed:
            self._put(op, EdgeKind.APPENDS)
        elif op.ref.port:
            self._put(replace(op, tree=None, inputs=(Ref(op.ref.node),)), EdgeKind.APPENDS)
        else:
            assert isinstance(op.tree, exp.Select)
            if any(self.result.kind(ref) != EdgeKind.TABLE for ref in op.inputs if ref != placed):
                raise cannot_stream("an aggregate's subquery needs all of a stream's rows at once")
            aggregate = None
            with suppress(NodeError):
                aggregate = self._aggregate(op, op.tree) if timing.kind == "windows" and len(op.inputs) == 1 else None
            self._put(op, EdgeKind.APPENDS, WindowSpec((timed,), self.result.plan.ops[placed], timing, aggregate))

    def _aggregate(self, op: Op, select: exp.Select) -> PartialAggregate:
        known = {folded(name) for ref in self._inputs(select) for name in self.result.op(ref).full_schema.names}
        aggregate = partial_aggregate_of(select, known)
        try:
            state = self._describe(op, aggregate.partial, **{INTAKE: self._describe(op, aggregate.intake)})
            found = self._describe(op, aggregate.final, **{STATE: state})
            self._describe(op, aggregate.merge, **{STATE: state})
        except NodeError as error:
            raise cannot_stream("its aggregates cannot be merged from batch to batch", error.message) from None
        pairs = zip(found, op.full_schema, strict=True)
        items = [trees.named(trees.cast(trees.column(own.name), wanted.type), wanted.name) for own, wanted in pairs]
        return replace(aggregate, final=trees.select("SELECT $items FROM $rows", items=items, rows=aggregate.final))

    def _query(self, op: Op, tree: exp.Query, timing: Timing | None) -> None:
        self._set_apart(op, tree)
        op, flowing = replace(op, tree=tree, inputs=self._inputs(tree)), self._flowing
        kinds = {self.result.kind(ref) for ref in op.inputs}
        if EdgeKind.APPENDS not in kinds:
            self._put(op, _joint(kinds))
        elif EdgeKind.UPDATES in kinds:
            raise cannot_stream("it combines new rows with a table that changes", "join two 'window' nodes instead")
        elif isinstance(tree, exp.Select) and shapes.collapses(tree) and not tree.args.get("distinct"):
            self._running(op, tree)
        elif isinstance(tree, exp.Select) and sum(reads(source, flowing) for source in sources_of(tree)) == 2:
            self._joined(op, tree, timing or Timing("join", USUAL_JOIN_LATENESS))
        else:
            linearity.require_linear(tree, flowing)
            for branch in linearity.table_branches(tree, flowing):
                if any(ref.node in self._refreshed - {op.ref.node} for ref in self._inputs(branch)):
                    raise cannot_stream("a refreshed table's rows would be added again", "use a 'merge'")
                self.result.seeded.add(op.ref.node)
            self._put(op, EdgeKind.APPENDS)

    def _set_apart(self, op: Op, query: exp.Expr) -> None:
        """A subquery becomes an operation if it keeps a state, or if it reads only tables and so need run just once."""
        if isinstance(query, exp.Select):
            inner = [source.this for source in sources_of(query) if isinstance(source, exp.Subquery)]
        else:
            inner = [query.this, query.expression] if isinstance(query, exp.SetOperation) else [query.this]
        for part in (part for part in inner if isinstance(part, exp.Query)):
            is_live = any(self.result.kind(ref) != EdgeKind.TABLE for ref in self._inputs(part))
            if is_live and _is_linear(part, self._flowing):
                self._set_apart(op, part)
            elif is_live or (isinstance(query, exp.Select) and self._inputs(part) and not functions.is_volatile(part)):
                try:
                    schema = self._describe(op, part.copy())
                except NodeError:  # It uses a name from outside itself.
                    continue
                ref = self._part(op, part.copy(), schema)
                part.replace(trees.select("SELECT * FROM $rows", rows=trees.table(str(ref))))

    def _running(self, op: Op, select: exp.Select) -> None:
        aggregate = self._aggregate(op, select)
        rows = self._part(op, aggregate.intake)
        state = self._new(op, self._describe(op, aggregate.partial, **{INTAKE: self.result.op(rows).full_schema}))
        self._put(replace(state, inputs=(rows,)), EdgeKind.UPDATES, AggregateSpec((rows,), aggregate))
        final = aggregate.final.copy()
        for table in (table for table in final.find_all(exp.Table) if table.name == STATE):
            table.set("this", trees.name(str(state.ref)))
        if EdgeKind.APPENDS in map(self.result.kind, self._inputs(final)):
            raise cannot_stream("a subquery needs all of the stream's rows at once")
        self._put(replace(op, tree=final, inputs=self._inputs(final)), EdgeKind.UPDATES)

    def _joined(self, op: Op, select: exp.Select, timing: Timing) -> None:
        linearity.require_linear(select, self._flowing, streams=2)
        sources, join = sources_of(select), select.args["joins"][0]
        if len(sources) > 2 or join.side == "FULL" or join.method:
            hint = "join any table in another node"
            raise cannot_stream("two streams take one inner, left, right, semi or anti join", hint)
        rows = [trees.select("SELECT * FROM $rows", rows=source) for source in sources]
        sides = [(source.alias_or_name, self._describe(op, one)) for source, one in zip(sources, rows, strict=True)]
        bound, refs = bound_of(select, sides, self._seconds), []
        for source, one, time in zip(sources, rows, (bound.left, bound.right), strict=True):
            at = trees.call("epoch_us", trees.cast(trees.column(time.name), INSTANT))
            refs.append(self._part(op, one.select(trees.named(at, AT))))
            bare = trees.select(f"SELECT * EXCLUDE ({AT}) FROM $rows", rows=trees.table(str(refs[-1])))
            source.replace(trees.source(bare, source.alias_or_name))
        kept = 1 if join.side == "RIGHT" else None if is_inner(join) else 0
        spec = JoinSpec(tuple(refs), bound, timing, kept)
        self._put(replace(op, inputs=self._inputs(select)), EdgeKind.APPENDS, spec)

    def _seconds(self, constant: exp.Expr) -> float:
        seconds = constant if constant.is_number else trees.call("epoch", trees.cast(constant, "INTERVAL"))
        return float(str(self._embedded.values(Statement(exp.select(trees.cast(seconds, NUMBER)), {}))[0][0]))


def _require_streamable(op: Op, kinds: set[EdgeKind]) -> None:
    step = op.step
    if isinstance(step, Procedure) or (isinstance(step, Probe) and kinds - {EdgeKind.TABLE} and not step.divisible):
        hint = "do that in the batch part, which reads a table" if isinstance(step, Procedure) else None
        raise cannot_stream(f"a '{op.node.type}' like this one needs all rows at once", hint)
    if kinds >= {EdgeKind.APPENDS, EdgeKind.UPDATES}:
        hint = "which state of the table a row met would depend on timing: join two 'window' nodes instead"
        raise cannot_stream("it combines new rows with a table that changes", hint)
    if isinstance(step, BatchMap) and step.expected is None:
        raise cannot_stream("its columns must be known before rows come", "list those that it adds under 'types'")


def _joint(kinds: set[EdgeKind]) -> EdgeKind:
    """What a result of inputs of these kinds carries."""
    return next((kind for kind in (EdgeKind.APPENDS, EdgeKind.UPDATES) if kind in kinds), EdgeKind.TABLE)


def _is_linear(query: exp.Expr, flowing: set[str]) -> bool:
    try:
        linearity.require_linear(query, flowing)
    except NodeError:
        return not reads(query, flowing)
    return True
