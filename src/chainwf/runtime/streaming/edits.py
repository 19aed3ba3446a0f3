"""Carry a checkpoint over to an edited workflow: keep the offsets, and all state that the edit does not reach."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from chainwf.components.io.write import Write
from chainwf.connectors.files.followers.files import keep_matching
from chainwf.core.errors import NodeError, Problem, WorkflowError, invalid, listing
from chainwf.core.folders import portable
from chainwf.core.plan.relations import EmbeddedEngine
from chainwf.core.plan.steps import Deliver
from chainwf.core.plan.streams import Notes
from chainwf.core.workflow.document import contents
from chainwf.planner.binding.state import PlanningCache, PlanningState
from chainwf.planner.incremental.planner import followed_nodes, stream_plan
from chainwf.planner.incremental.states import EdgeKind
from chainwf.planner.keys import json_digest
from chainwf.planner.ops import Plan, PlanNode
from chainwf.planner.pipeline import first_plan, make_plan
from chainwf.runtime.config import RunConfig
from chainwf.runtime.state.checkpoint import Checkpoint
from chainwf.runtime.state.store import PINS, STREAM, StateStore
from chainwf.runtime.streaming.identity import UNKNOWN, NodeDefinition, PlanOutline

UNFIT_OUTPUT = "write to another place, or write all rows again with --reset"

_STATE = ("loose", "held", "left", "right")
_FROM_HERE = "only the rows that are read from here on"
_REREAD = "--reset starts the whole stream anew, and reads its sources again"


class Edit:
    """How a workflow differs from the one that last used a checkpoint. `earlier` has each node's name in that one.

    A node is `reached` if it is new, or if its settings or any that lead to it have changed.
    """

    def __init__(self, kept: Checkpoint, plan: Plan, config: RunConfig, *, knows_params: bool = True) -> None:
        self._kept, notes = kept, kept.notes(STREAM)
        old, self._given, self._is_upgrade = notes.get("given", {}), _given(config), "workflow" in notes
        if not knows_params:
            self._given |= old
        self._outline = PlanOutline(plan, self._given)
        self._now = self._outline.definitions
        self._before = {name: NodeDefinition(**stored) for name, stored in notes.get("nodes", {}).items()}
        self._has_same_params = all(old.get(name, value) == value for name, value in self._given.items())
        if self._is_upgrade:
            self._before, self._has_same_params = self._outline.as_in_version_1(notes["workflow"], config)
        self.earlier = _matched(self._now, self._before)
        self.reached = self._reached()
        self.is_complete = all(op.step for op in plan.ops.values())
        """Otherwise a call may lack its own nodes, which keep what they have until they are planned."""
        unmatched = [old for old in self._before if old not in self.earlier.values()]
        self._removed = [old for old in unmatched if self.is_complete or "/" not in old]
        self._unplanned = set(unmatched).difference(self._removed)
        self._held = self._with_rows(self._before, _STATE)
        self._undelivered = self._with_rows(self._removed, ["waiting"])
        self.restarted: set[str] = set()
        """The sources and outputs that do not go on from where they were."""
        self._emptied: list[str] = []

    @property
    def loses_rows(self) -> bool:
        """Known once the `warnings` are."""
        lost = {*self._removed, *(self.earlier.get(name) for name in self.reached)}
        return bool(lost & self._held or self._undelivered or self._emptied)

    def apply(self, force: bool) -> None:
        """Change the checkpoint, in memory. Raises WorkflowError if that needs `force`."""
        notes = self._kept.notes(STREAM)
        if self._before:
            self._kept.rename({old: name for name, old in self.earlier.items()}, self._removed)
            for name in self._now:
                self._carry_over(name)
            if not force:
                self._require_alike()
            fresh = [n for n in self.reached if n not in self.earlier or self._old(n).tables != self._now[n].tables]
            notes["new tables"] = sorted({*notes.get("new tables", ()), *fresh})
        self._record()

    def completed(self, plan: Plan, config: RunConfig, embedded: EmbeddedEngine) -> list[Problem]:
        """Apply the rest, now that all nodes are planned. Gives its warnings."""
        rest = Edit(self._kept, plan, config)
        if self._is_upgrade or "started" not in self._kept.notes(STREAM):
            rest._record()
            return []
        rest.apply(force=True)
        return rest.warnings(plan, embedded)

    def _record(self) -> None:
        notes, nodes = self._kept.notes(STREAM), dict(self._now)
        for old in self._unplanned:
            is_reached = old.startswith(tuple(f"{name}/" for name in self.reached))
            nodes[old] = replace(self._before[old], key=UNKNOWN) if is_reached else self._before[old]
        notes.pop("workflow", None)
        notes.update(given=self._given, nodes={name: vars(node) for name, node in nodes.items()})

    def warnings(self, plan: Plan, embedded: EmbeddedEngine) -> list[Problem]:
        """What starts anew. It follows `apply`."""
        if "started" not in self._kept.notes(STREAM) or not (self.reached or self.restarted or self._removed):
            return []
        live, nodes = stream_plan(plan, embedded), self._outline.nodes
        outputs = [ref for ref, op in live.ops.items() if isinstance(op.step, Deliver)]
        appended = {ref.node for ref in outputs if live.kind(ref) == EdgeKind.APPENDS}
        stateful = {ref.node for ref in live.states}
        self._emptied = [name for name in appended & self.restarted if _replaces(nodes[name])]
        warning = partial(Problem, file=next(iter(nodes.values())).contents.file, severity="warning")
        found = []
        if changed := [repr(name) for name in self.reached if name in self.earlier]:
            kept = "the stream keeps its place, and all other nodes' state"
            found.append(warning(message=f"an edit reaches {listing(changed, 8)}; {kept}"))
        for name, node in nodes.items():
            if remark := self._remark(name, name in stateful, name in appended):
                found.append(node.problem(remark, "warning"))
        return found + [warning(message=f"it is gone, so {loss}", node=old) for old, loss in self._losses()]

    def _losses(self) -> Iterator[tuple[str, str]]:
        for old in self._removed:
            if old in self._undelivered:
                yield old, "the rows that it had not yet delivered are dropped"
            elif old in self._held:
                yield old, "its state is dropped"

    def _reached(self) -> list[str]:
        found: list[str] = []
        for name, now in self._now.items():
            is_same = name in self.earlier and self._old(name).key == now.key
            if not is_same or self._outline.inputs[name].intersection(found):
                found.append(name)
        return found

    def _with_rows(self, nodes: Iterable[str], parts: Sequence[str]) -> set[str]:
        return {node for node in nodes if any(table.count for table in self._kept.tables_of(node, parts))}

    def _old(self, name: str) -> NodeDefinition:
        return self._before[self.earlier[name]]

    def _remark(self, name: str, has_state: bool, is_appended: bool) -> NodeError | None:
        role = self._now[name].role
        if role == "source" and name in self.restarted:
            return NodeError("it starts anew, as a source that the stream has not read before")
        if name in self._emptied:
            return NodeError(f"it starts anew: what is there is replaced by {_FROM_HERE}", _REREAD)
        if is_appended and name in self.restarted:
            return NodeError(f"it starts anew, and gets {_FROM_HERE}", _REREAD)
        if name not in self.reached:
            return None
        if is_appended:
            return NodeError("what it has written stays as it is, and new rows follow the edit", _REREAD)
        if has_state or self.earlier.get(name) in self._held:
            return NodeError(f"it starts anew, and counts {_FROM_HERE}", _REREAD)
        return None

    def _carry_over(self, name: str) -> None:
        kept, now = self._kept, self._now[name]
        old = self._old(name) if name in self.earlier else None
        if name in self.reached:
            kept.discard(name, (*_STATE, "latest", "told"), notes=now.role == "other")
            kept.notes(PINS).pop(name, None)
        if now.role == "other" or (old and self._goes_on(name, old)):
            return
        self.restarted.add(name)
        kept.discard(name, ["told"], notes=now.role == "source")
        for notes in self._deliveries(name):
            for note in notes.keys() - {"columns"}:
                del notes[note]

    def _deliveries(self, name: str) -> Sequence[Notes]:
        return self._kept.notes_of(name) if self._now[name].role == "output" else []

    def _goes_on(self, name: str, old: NodeDefinition) -> bool:
        """Whether a source or an output is where it was."""
        now, node = self._now[name], self._outline.nodes[name]
        if (old.place, old.layout) == (now.place, now.layout):
            return True
        assert node.component
        if path := node.component.path_read():
            return old.place == now.place and keep_matching(self._kept.notes(name), path, node.contents.folder)
        path, deliveries = node.component.path_written(), self._deliveries(name)
        is_there = old.place == now.place or any(path and n.get("path") == portable(path) for n in deliveries)
        if is_there and old.layout != now.layout and any(notes.get("serial") for notes in deliveries):
            message = "its settings have changed, so new rows would not fit those that it has written"
            raise WorkflowError([node.problem(NodeError(message, UNFIT_OUTPUT))])
        return is_there and old.layout == now.layout

    def _require_alike(self) -> None:
        place, hint = self._kept.store.location, "start anew with --reset, or keep what can be kept with --force"
        if not self._has_same_params:
            raise invalid(f"the checkpoint {place} was made with other parameters", hint)
        if all(name in self.restarted for name, now in self._now.items() if now.role == "source"):
            raise invalid(f"the checkpoint {place} is of a different workflow: it has none of these sources", hint)


def as_written(config: RunConfig, planning: PlanningState, embedded: EmbeddedEngine) -> Plan:
    """A plan with every node's settings, also if an edit has outdated the columns that are pinned in `planning`."""
    config = replace(config, part=lambda plan: plan)  # Which nodes can stream is checked later.
    plan = make_plan(config, replace(planning, cache=PlanningCache()), embedded)
    if not plan.errors:
        return plan
    with suppress(WorkflowError):
        return first_plan(config, replace(planning, cache=PlanningCache(), pins={}), embedded, {})
    raise WorkflowError(plan.problems)


def foreseen(store: Callable[[], StateStore], plan: Plan, config: RunConfig, embedded: EmbeddedEngine) -> list[Problem]:
    """Warnings of what would start anew if the workflow went on from a checkpoint, which may be in use."""
    if plan.errors or not followed_nodes(plan) or not all(op.node.component for op in plan.ops.values()):
        return []
    try:
        edit = Edit(Checkpoint(store(), rows=False), plan, config, knows_params=bool(config.params))
        edit.apply(force=False)
    except WorkflowError as error:
        return [replace(problem, severity="warning") for problem in error.problems]
    return edit.warnings(plan, embedded)


def _given(config: RunConfig) -> dict[str, str | None]:
    """A digest of each parameter's value, if it is given one."""
    declared = dict.fromkeys(map(str, contents(config.workflow).tree.get("params") or ()))
    return declared | {name: json_digest(str(value)) for name, value in config.params.items()}


def _matched(now: Mapping[str, NodeDefinition], before: Mapping[str, NodeDefinition]) -> dict[str, str]:
    """Each node's earlier name. A renamed one is known by its definition, or a source or an output by its place."""
    tests: list[Callable[[str, str], bool]] = [
        lambda name, old: name == old and now[name] == before[old],
        lambda name, old: now[name] == before[old],
        lambda name, old: name == old and now[name].role == before[old].role,
        lambda name, old: now[name].role != "other" and _place(now[name]) == _place(before[old]),
    ]
    earlier: dict[str, str] = {}
    free = dict.fromkeys(before)
    for test in tests:
        for name in [name for name in now if name not in earlier]:
            if old := next((old for old in free if test(name, old)), None):
                earlier[name] = old
                del free[old]
    return earlier


def _replaces(node: PlanNode) -> bool:
    write = node.component
    return isinstance(write, Write) and write.mode == "replace" and bool(write.path or write.table)


def _place(definition: NodeDefinition) -> tuple[str, ...]:
    return definition.role, definition.place, definition.layout if definition.role == "source" else ""
