"""The batch part of a stream: the nodes that depend on no stream. It runs first, and again when a file is refreshed."""

import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from chainwf.connectors.files import paths
from chainwf.connectors.formats import data_file
from chainwf.core.errors import NodeError
from chainwf.core.plan.relations import Stored
from chainwf.core.workflow.graph import Ref
from chainwf.planner.binding.state import PlanningState
from chainwf.planner.incremental.planner import dependants, followed_nodes
from chainwf.planner.ops import Op, Plan
from chainwf.runtime.batch.run import BatchRun
from chainwf.runtime.events import Listener
from chainwf.runtime.run import BaseRun
from chainwf.runtime.state.cache import kept_at


@dataclass
class BatchPart:
    """`rows` are its results. `stamps` say what each refreshed node's files were when they were read."""

    planning: PlanningState
    rows: dict[Ref, Stored] = field(default_factory=dict)
    stamps: dict[str, str | None] = field(default_factory=dict)
    _looked: dict[str, float] = field(default_factory=dict)

    def computed(self, stream: BaseRun, plan: Plan, listener: Listener, changed: Collection[str] = ()) -> "BatchPart":
        """With all of it run, or just what follows from the nodes that have `changed`."""
        live = dependants(plan, followed_nodes(plan))
        if not (stale := dependants(plan, changed or [ref.node for ref in plan.ops]) - live):
            return self
        needed = {ref for op in plan.ops.values() if op.ref.node in live for ref in op.inputs}.union(stream.shown)
        wanted = [ref for ref in needed if ref.node in stale and plan.ops[ref].gives_rows]
        planning = self.planning.without(stale) if changed else self.planning
        new = replace(self, planning=planning, rows=dict(self.rows), stamps=self.stamps | _stamps(plan, stale))
        cut = partial(_cut, stale if changed else None, planning.skipped)
        config = replace(stream.config, show=list(map(str, wanted)), store=None, charts=False, part=cut)
        with BatchRun(config, listener, planning, None if changed else cut(plan)) as run:
            run.execute()
            for ref in wanted:
                if stored := run.stored(ref):
                    new.rows[ref] = kept_at(stored, stream.new_file())
        new.stamps |= _stamps(plan, stale & {op.ref.node for op in _refreshed(plan) if op.waits})
        return new

    def changed(self, plan: Plan) -> list[str]:
        """The nodes whose time to refresh has come, and whose data may differ."""
        found, now = [], time.monotonic()
        for op in _refreshed(plan):
            assert op.node.component
            if now - self._looked.setdefault(op.ref.node, now) >= (op.node.component.refreshes() or 0):
                self._looked[op.ref.node], stamp = now, _stamp(op)
                if stamp is None or stamp != self.stamps.get(op.ref.node):
                    found.append(op.ref.node)
                self.stamps[op.ref.node] = stamp
        return found

    def without_skipped(self, plan: Plan) -> Plan:
        """Without what follows from the nodes that it has skipped."""
        skipped = set(self.planning.skipped)
        for ref, op in plan.ops.items():
            if op.follows_skips(skipped):
                skipped.add(ref)
        gone = skipped - self.planning.skipped
        return replace(plan, ops={ref: op for ref, op in plan.ops.items() if ref not in gone})


def _refreshed(plan: Plan) -> list[Op]:
    return [op for ref, op in plan.ops.items() if not ref.port and op.node.component and op.node.component.refreshes()]


def _stamps(plan: Plan, nodes: Collection[str]) -> dict[str, str | None]:
    return {op.ref.node: _stamp(op) for op in _refreshed(plan) if op.ref.node in nodes}


def _stamp(op: Op) -> str | None:
    if not (path := op.node.component and op.node.component.path_read()):
        return None
    with suppress(NodeError):
        return data_file.fingerprint(paths.locate(path, op.node.contents.folder))
    return "unreadable"


def _cut(stale: Collection[str] | None, skipped: Collection[Ref], plan: Plan) -> Plan:
    """Of nodes that are not stale, it keeps only the queries that the others read: nothing is written again."""
    live = dependants(plan, followed_nodes(plan))
    own = [op for ref, op in plan.ops.items() if ref.node not in live]
    if stale is not None:
        dead = {ref for ref in skipped if ref.node not in stale}
        own = [op for op in own if op.ref.node in stale and dead.isdisjoint((*op.waits, *op.inputs))]
    ops = {op.ref: op for op in plan.ancestors(op.ref for op in own)}
    for ref, op in ops.items():
        waits, tolerates = (tuple(filter(ops.__contains__, refs)) for refs in (op.waits, op.tolerates))
        ops[ref] = replace(op, waits=waits, tolerates=tolerates)
    return replace(plan, ops=ops)
