"""Who reads and writes which files, and whether the workflow orders them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from chainwf.connectors.files.paths import label, may_cover
from chainwf.core.errors import NodeError, Problem
from chainwf.core.plan.steps import BatchMap, Deliver, Pass
from chainwf.core.workflow.graph import Ref
from chainwf.planner.ops import Op, Plan


@dataclass(frozen=True)
class _Use:
    path: Path
    ops: Sequence[Op]
    own: int
    before: int
    branches: frozenset[Ref]


class Paths:
    """Sets of operations are the bits of an integer, since each has the set of all its ancestors."""

    def __init__(self) -> None:
        self._bits: dict[Ref, int] = {}
        self._lineage: dict[Ref, int] = {}
        self._branches: dict[Ref, frozenset[Ref]] = {}
        self._effects = 0
        self._readers: list[_Use] = []
        self._writers: list[_Use] = []

    def add(self, ops: Sequence[Op], reads: bool, writes: bool = True) -> None:
        """Take note of one node."""
        own = before = 0
        for op in ops:
            bit = self._bits[op.ref] = 1 << len(self._bits)
            self._lineage[op.ref] = bit | self._ancestors(op)
            own, before = own | bit, before | self._lineage[op.ref]
            if op.step is None or isinstance(op.step, Deliver | BatchMap):
                self._effects |= bit
            strict = [self._branches[ref] for ref in op.dependencies if ref not in op.tolerates]
            is_branch = op.node.declaration.takes_one_port and (op.step is None or isinstance(op.step, Pass))
            self._branches[op.ref] = frozenset([op.ref] if is_branch else []).union(*strict)
        if component := ops[0].node.component:
            for uses, path in (
                (self._readers, reads and component.path_read()),
                (self._writers, writes and component.path_written()),
            ):
                if path:
                    uses.append(_Use(path, ops, own, before & ~own, self._branches[ops[0].ref]))

    def follows_effects(self, op: Op) -> bool:
        """Whether something that may write files runs before it."""
        return bool(self._ancestors(op) & self._effects)

    def follows_writer(self, op: Op) -> bool:
        path = op.node.component and op.node.component.path_read()
        ancestors, folder = self._ancestors(op), op.node.contents.folder
        return bool(path and any(w.own & ancestors and may_cover(path, w.path, folder) for w in self._writers))

    def reviewed(self, plan: Plan) -> Plan:
        """The plan, with a problem for each pair of nodes whose result would depend on timing."""
        by_path: dict[Path, list[_Use]] = {}
        for writer in self._writers:
            by_path.setdefault(writer.path.resolve(), []).append(writer)
        for path, writers in by_path.items():
            others = [*writers, *(outer for parent in path.parents for outer in by_path.get(parent, ()))]
            if len(others) > 1:
                plan.shared_targets |= {op.ref for writer in others for op in writer.ops}
                self._review_writers(plan, writers, others)
        for reader in self._readers:
            for writer in _covered(reader, by_path):
                if reader.own & writer.before:
                    plan.overwritten |= {op.ref for op in reader.ops}
                elif _unordered(reader, writer):
                    _break(plan, reader, _report(plan, reader, writer, "reads"))
                elif writer.own & reader.before:
                    plan.rereads |= {op.ref for op in reader.ops}
        return plan

    def _review_writers(self, plan: Plan, writers: list[_Use], others: list[_Use]) -> None:
        exclusive = [other for other in others if not _shares(other)]
        problem = None
        for writer in reversed(writers):
            candidates = exclusive if _shares(writer) else others
            rivals = (other for other in candidates if other is not writer and _unordered(writer, other))
            if rival := next(rivals, None):
                problem = problem or _report(plan, writer, rival, "writes")
                _break(plan, writer, problem)

    def _ancestors(self, op: Op) -> int:
        found = 0
        for ref in op.dependencies:
            found |= self._lineage[ref]
        return found


def _covered(reader: _Use, by_path: dict[Path, list[_Use]]) -> list[_Use]:
    if reader.path.is_file():  # The usual case, and many times faster.
        path = reader.path.resolve()
        return [writer for place in (path, *path.parents) for writer in by_path.get(place, ())]
    folder = reader.ops[0].node.contents.folder
    return [w for path, writers in by_path.items() if may_cover(reader.path, path, folder) for w in writers]


def _shares(writer: _Use) -> bool:
    component = writer.ops[0].node.component
    return component is not None and component.shares_target()


def _unordered(first: _Use, second: _Use) -> bool:
    exclusive = any(a.node == b.node and a != b for a in first.branches for b in second.branches)
    return not (first.own & second.before or second.own & first.before or exclusive)


def _report(plan: Plan, use: _Use, writer: _Use, verb: str) -> Problem:
    node, other = use.ops[0].node, writer.ops[0].node
    message = f"it {verb} {label(use.path, node.contents.folder)}, and '{other.name}' writes there too, in no set order"
    hint = f"give one of them the other under 'after', such as  after: [{other.local}]"
    if node.local == other.local and node.contents is other.contents:
        hint = "put a parameter in the path, or set  mode: append"
    plan.problems.append(node.problem(NodeError(message, hint, setting="path")))
    return plan.problems[-1]


def _break(plan: Plan, use: _Use, problem: Problem) -> None:
    plan.ops |= {op.ref: replace(op, faults=(problem,)) for op in use.ops}
