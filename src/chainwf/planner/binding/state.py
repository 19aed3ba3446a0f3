"""What the planner knows and keeps from one plan of a run to the next."""

import datetime
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from chainwf.core.errors import NodeError, Problem
from chainwf.core.plan.host import Host
from chainwf.core.plan.schema import Schema
from chainwf.core.plan.steps import Outcome
from chainwf.core.workflow.document import Contents
from chainwf.core.workflow.graph import Ref
from chainwf.planner.binding.nodes import Node
from chainwf.planner.binding.rehearsal import Rehearsal


class ReadScope(NamedTuple):
    """One use of a workflow file, with its parameters filled in. `misuses` are the caller's faults."""

    nodes: list[Node]
    scheduled_time: datetime.datetime | None
    problems: list[Problem]
    misuses: list[NodeError]


@dataclass
class PlanningCache:
    """What must not be made twice."""

    files: dict[Path, Contents] = field(default_factory=dict)
    sizes: dict[Path, int] = field(default_factory=dict)
    scopes: dict[str, ReadScope] = field(default_factory=dict)
    """By the prefix of their nodes' names."""
    dry_runs: dict[str, tuple[Schema | None, list[Problem], list[NodeError]]] = field(default_factory=dict)
    of_nodes: dict[tuple[str, bool], object] = field(default_factory=dict)
    """What components keep, such as open sources: by the node's name, and whether it was provisional."""


@dataclass
class PlanningState:
    """What a run has found out. Planning again with more of them makes a more complete plan."""

    running: bool = False
    now: datetime.datetime = field(default_factory=lambda: datetime.datetime.now(datetime.UTC))
    host: Host = field(default_factory=Host)
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    """By node, what its probe found."""
    schemas: dict[Ref, Schema] = field(default_factory=dict)
    """What each batch map really gave."""
    reached: set[str] = field(default_factory=set)
    """The nodes that have nothing left to wait for."""
    skipped: set[Ref] = field(default_factory=set)
    pins: Mapping[str, Any] | None = None
    """For a stream, the columns that its sources have been given."""
    cache: PlanningCache = field(default_factory=PlanningCache)
    rehearsal: Rehearsal | None = None

    def without(self, nodes: Collection[str]) -> Self:
        """As if these nodes had never been opened or run."""
        return replace(
            self,
            outcomes={name: outcome for name, outcome in self.outcomes.items() if name not in nodes},
            schemas={ref: schema for ref, schema in self.schemas.items() if ref.node not in nodes},
            reached=self.reached.difference(nodes),
            skipped={ref for ref in self.skipped if ref.node not in nodes},
            cache=replace(self.cache, of_nodes={k: v for k, v in self.cache.of_nodes.items() if k[0] not in nodes}),
        )
