"""The plan of one change: an ordinary plan, in which sources, tables and states are given like stored results."""

from collections.abc import Collection
from dataclasses import replace

from sqlglot import exp

from chainwf.core.plan import shapes
from chainwf.core.plan.schema import INTEGER, Column, Schema, folded
from chainwf.core.plan.steps import BatchMap, Pass, Query, Scan
from chainwf.core.plan.streams import ARRIVAL
from chainwf.core.sql import trees
from chainwf.core.workflow.graph import Ref
from chainwf.planner.incremental import linearity
from chainwf.planner.incremental.planner import StreamPlan
from chainwf.planner.incremental.states import EdgeKind, JoinSpec, SeriesSpec, WindowSpec
from chainwf.planner.ops import Op, Plan


def change_plan(stream: StreamPlan, wanted: Collection[Ref], first: Collection[str]) -> Plan:
    """What the `wanted` results need. The tables of a union give their rows only if its node is in `first`."""
    numbered, ops = numbered_results(stream), dict[Ref, Op]()
    batch_part = {ref: op for ref, op in stream.plan.ops.items() if ref not in stream.ops}
    for ref, op in (batch_part | stream.ops).items():
        op = replace(op, waits=(), tolerates=())
        if ref in numbered:
            op = replace(op, stored_schema=Schema.of([*op.full_schema, Column(ARRIVAL, INTEGER)]))
        is_loaded = stream.kind(ref) == EdgeKind.TABLE and not op.is_action
        if op.tree is None or ref in stream.states or ref in batch_part or is_loaded:
            op = replace(op, step=None, inputs=())
        elif not isinstance(op.step, BatchMap):
            op = replace(op, tree=_over_a_change(op, stream, numbered, ref.node in first))
        ops[ref] = op
    return Plan({op.ref: op for op in Plan(ops).ancestors(wanted)})


def numbered_results(stream: StreamPlan) -> set[Ref]:
    """The results that get the column `ARRIVAL`, since a window or a join judges their rows in that order."""
    able = stream.stateless(lambda op: _can_be_numbered(op, stream))
    timed = [
        ref
        for spec in stream.states.values()
        if isinstance(spec, WindowSpec | JoinSpec | SeriesSpec)
        for ref in spec.inputs
    ]
    return set(Plan(able).upstream(timed))


def _can_be_numbered(op: Op, stream: StreamPlan) -> bool:
    if isinstance(op.step, Query) and op.tree:
        names = {folded(name) for ref in op.inputs for name in stream.op(ref).full_schema.names}
        return shapes.names_its_columns(op.tree, names)
    return isinstance(op.step, Scan | Pass | BatchMap)


def _over_a_change(op: Op, stream: StreamPlan, numbered: Collection[Ref], is_first: bool) -> exp.Query:
    assert op.tree
    tree, flowing = op.tree.copy(), {str(ref) for ref in op.inputs if stream.kind(ref) == EdgeKind.APPENDS}
    if not is_first:
        for branch in linearity.table_branches(tree, flowing):
            branch.replace(trees.select("SELECT * FROM $rows WHERE false", rows=branch))
    if op.ref in numbered:
        linearity.with_arrival(tree, flowing)
        return tree
    names = {str(ref) for ref in op.inputs if ref in numbered}
    for table in [table for table in trees.outside_tables(tree) if table.name in names]:
        bare = trees.select(f"SELECT * EXCLUDE ({ARRIVAL}) FROM $rows", rows=trees.table(table.name))
        table.replace(exp.Subquery(this=bare, alias=table.args.get("alias") or exp.TableAlias(this=table.this)))
    return tree
