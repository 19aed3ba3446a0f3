"""A plan: one operation for each port of each node, called workflows included."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from sqlglot import exp

from chainwf.components.base import Component, Declaration
from chainwf.core.errors import NodeError, Problem, Severity
from chainwf.core.plan.datasets import DATASET_TYPES, NamedData, dataset_of
from chainwf.core.plan.relations import Rows
from chainwf.core.plan.schema import Schema
from chainwf.core.plan.sink import PartitionedSink
from chainwf.core.plan.steps import BatchMap, Deliver, Outcome, Probe, Procedure, Step
from chainwf.core.plan.table import Signature
from chainwf.core.workflow.document import Contents
from chainwf.core.workflow.graph import Ref

Order = tuple[tuple[bool, bool], ...]
"""For each sort key, whether it descends and whether NULLs come first. Empty if the rows are in no order."""


@dataclass(frozen=True, eq=False)
class PlanNode:
    """A node. Inside a called workflow its `name` is `caller/local`, or `caller[3]/local`."""

    name: str
    local: str
    type: str
    declaration: Declaration
    """The class of its type, which is known even where faulty settings leave it no `component`."""
    component: Component | None
    contents: Contents
    timezone: str
    caller: PlanNode | None
    reads: tuple[Ref, ...] = ()
    """The results whose rows it takes."""

    def problem(self, error: NodeError, severity: Severity = "error") -> Problem:
        return replace(self.contents.problem(error, "nodes", self.local, node=self.name), severity=severity)

    @property
    def dataset(self) -> NamedData | None:
        """What it reads or writes outside the workflow."""
        if self.component is None or self.type not in DATASET_TYPES:
            return None
        return dataset_of(vars(self.component), [node for node, _ in self.with_callers()][-1].contents.folder)

    def with_callers(self) -> Iterator[tuple[PlanNode, Component]]:
        node: PlanNode | None = self
        while node:
            if node.component:
                yield node, node.component
            node = node.caller


@dataclass(frozen=True)
class Upkeep:
    """How an incremental run brings an operation up to date with its `leads`, the inputs that come in portions.

    That is for each new portion, for each value of one of its `keys` that such a portion has, or as a whole.
    """

    how: Literal["portions", "keys", "whole"]
    leads: tuple[Ref, ...] = ()
    keys: tuple[str, ...] = ()
    why: str = ""
    """Why it cannot go by portions or partial results."""
    rereads: str = ""
    """Why it may go through all of the history at each change, if it may."""
    is_partial: bool = False


@dataclass(frozen=True, eq=False)
class Op:
    """One step, with the names in its `tree` resolved. It has no step while it cannot be planned.

    It runs once `waits` and `inputs` have succeeded and `tolerates`, which may include inputs, have
    succeeded or been skipped; with `needs_one`, not all of them skipped.
    """

    ref: Ref
    node: PlanNode
    step: Step | None = None
    tree: exp.Query | None = None
    schema: Schema | None = None
    order: Order = ()
    stored_schema: Schema | None = None
    """The schema with the hidden column, if the rows are in order."""
    inputs: tuple[Ref, ...] = ()
    """Once for each time that it reads them."""
    waits: tuple[Ref, ...] = ()
    tolerates: tuple[Ref, ...] = ()
    needs_one: bool = False
    passive: bool = False
    """It only hands on what another step of its node has read, so it need not be computed to succeed."""
    provisional: bool = False
    """It was planned on files that may change before it runs, or on a model that is yet to be trained."""
    model: Signature | None = None
    intake: Schema | None = None
    """For a procedure, the columns of its tree."""
    faults: tuple[Problem, ...] = ()
    upkeep: Upkeep | None = None

    @cached_property
    def dependencies(self) -> tuple[Ref, ...]:
        return tuple(dict.fromkeys((*self.inputs, *self.waits, *self.tolerates)))

    def follows_skips(self, skipped: Collection[Ref]) -> bool:
        """Whether it is skipped too, if these are."""
        absent = {ref for ref in self.dependencies if ref in skipped}
        return bool(absent.difference(self.tolerates)) or (self.needs_one and absent.issuperset(self.tolerates))

    @property
    def is_action(self) -> bool:
        """Whether it runs for its own sake, and so ends a stage."""
        return isinstance(self.step, Deliver | Probe | BatchMap | Procedure)

    @property
    def judge(self) -> Callable[[Rows], Outcome] | None:
        return self.step.judge if isinstance(self.step, Probe | Procedure) else None

    @property
    def gives_rows(self) -> bool:
        return self.schema is not None or self.step is None or isinstance(self.step, BatchMap)

    @property
    def writes_partitions(self) -> bool:
        sink = self.step.sink if isinstance(self.step, Deliver) else None
        return isinstance(sink, PartitionedSink) and bool(sink.partition_by)

    @property
    def appends(self) -> bool:
        return self.node.component is not None and self.node.component.appends()

    @property
    def reads_hive(self) -> bool:
        return not self.ref.port and self.node.component is not None and self.node.component.reads_hive()

    @property
    def full_schema(self) -> Schema:
        schema = self.stored_schema or self.schema
        assert schema is not None
        return schema


@dataclass
class Plan:
    """`ops` come after what they depend on. `overwritten` are scans whose files the run itself replaces."""

    ops: dict[Ref, Op]
    problems: list[Problem] = field(default_factory=list)
    overwritten: set[Ref] = field(default_factory=set)
    rereads: set[Ref] = field(default_factory=set)
    """The scans of files that the run has written before them."""
    shared_targets: set[Ref] = field(default_factory=set)
    boundaries: dict[Ref, str] = field(default_factory=dict)
    """The results that an incremental run must store, and why."""

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == "error"]

    def upstream(self, refs: Iterable[Ref], waits: bool = False) -> dict[Ref, Op]:
        """These operations and all whose rows reach them, nearest first; with `waits`, also those they wait for."""
        found: dict[Ref, Op] = {}
        pending = list(refs)
        while pending:
            if (ref := pending.pop()) not in found and (op := self.ops.get(ref)):
                found[ref] = op
                pending += op.dependencies if waits else op.inputs
        return found

    def ancestors(self, refs: Iterable[Ref], waits: bool = False) -> list[Op]:
        """What is `upstream`, in the order of the plan."""
        found = self.upstream(refs, waits)
        return [op for ref, op in self.ops.items() if ref in found]
