"""What every part of a stream is told about its run and about a batch."""

import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from chainwf.core.errors import NodeError
from chainwf.core.plan.relations import Relation
from chainwf.planner.ops import Op
from chainwf.runtime.run import BaseRun
from chainwf.runtime.state.checkpoint import Checkpoint
from chainwf.runtime.state.frames import Shelf
from chainwf.runtime.state.store import RESTORED, STREAM

_MAX_SHARE = 0.25

Watcher = Callable[[Op, Relation, bool], None]
"""It is given a result's rows, and whether they are all of a table, which replace the earlier ones."""


@dataclass
class StreamContext:
    """A run `is_forced`, or its checkpoint `is_restored` from a backup, only until it has caught up."""

    run: BaseRun
    checkpoint: Checkpoint
    watch: Watcher
    is_forced: bool

    @property
    def shelf(self) -> Shelf | None:
        """Where rows can stay on the cluster."""
        return self.checkpoint.store.shelf if self.run.is_staged else None

    @property
    def is_restored(self) -> bool:
        return RESTORED in self.checkpoint.notes(STREAM)

    def end_recovery(self) -> None:
        self.is_forced = False
        self.checkpoint.notes(STREAM).pop(RESTORED, None)
        self.checkpoint.commit()

    def warn(self, op: Op, message: str) -> None:
        self.run.warn_once([op.node.problem(NodeError(message), "warning")])


@dataclass(frozen=True)
class BatchInfo:
    """The batch came from the node `source`, and is the `first` for some nodes. Its `lanes` start with that name.

    `lagging` are each source's partitions with unread rows, and `quiet` its seconds without any.
    Nothing is put off in the `last` batch of a run, nor left open in a `final` one.
    """

    source: str | None
    lanes: Sequence[str]
    lagging: Mapping[str, Collection[str]]
    quiet: Mapping[str, float]
    first: frozenset[str] = frozenset()
    last: bool = False
    final: bool = False
    stop: threading.Event = field(default_factory=threading.Event)

    def behind(self, sources: Collection[str]) -> list[str]:
        return [f"{source}/{partition}" for source in sources for partition in self.lagging[source]]

    def is_idle(self, sources: Collection[str], seconds: float | None) -> bool:
        return seconds is not None and all(self.quiet[source] >= seconds for source in sources)


class Pace:
    """For work whose cost grows with the state: it comes at most every `seconds`, for a bounded share of time."""

    def __init__(self, seconds: float = 0) -> None:
        self._seconds, self._next = seconds, 0.0

    def has_come(self) -> bool:
        return time.monotonic() >= self._next

    @contextmanager
    def working(self) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        finally:
            self._next = started + max(self._seconds, (time.monotonic() - started) / _MAX_SHARE)
