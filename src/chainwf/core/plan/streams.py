"""What a stream asks of its sources, and what components tell it about time."""

from __future__ import annotations

from collections.abc import Callable, Collection, MutableMapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Protocol

from chainwf.core.errors import NodeError
from chainwf.core.plan.relations import EmbeddedEngine
from chainwf.core.plan.schema import REJECTS, Schema
from chainwf.core.plan.source import Source

if TYPE_CHECKING:
    import pyarrow as pa
    from sqlglot import exp

AT, DUE, START, END = (f"__chainwf_{name}" for name in ("at", "due", "start", "end"))
"""Hidden columns, in microseconds: a row's time, the watermark that makes it late, and its window's bounds."""
ARRIVAL = "__chainwf_arrival"
"""A row's place in its batch. Each lane of the batch has `LANE_ROWS` places."""
LANE_ROWS = 2**40

USUAL_JOIN_LATENESS = 60.0

Notes = MutableMapping[str, Any]
"""Values for JSON, which are committed with the batch in which they are set."""
Reject = tuple[str, int | None, str, str]


class HistoryJudge(Protocol):
    """Adds columns to rows, by a history that a stream keeps for it."""

    def __call__(self, rows: pa.Table, history: pa.Table | None) -> tuple[pa.Table, pa.Table]:
        """The rows with those columns, and what the history gains."""

    def needed(self, history: pa.Table) -> pa.Table:
        """Without what no row to come depends on."""


@dataclass(frozen=True)
class Timing:
    """A node that holds rows back. Durations are in seconds; `reach` is how far past `DUE` a row still matters.

    The windows' operations are `#timed` and `#placed`, and a merge's are `#cutoff` and `#live`.
    """

    kind: Literal["windows", "sessions", "distinct", "join", "merge", "series"]
    lateness: float = 0
    idle: float | None = None
    reach: float = 0
    span: float = 0
    mending: exp.Query | None = None
    """Corrects the bounds of the open windows in the table `held`, when a stream goes on."""
    judge: HistoryJudge | None = None


@dataclass(frozen=True)
class Arrival:
    """Rows in their order. A `partition` is a file or a partition: only within one does order mean anything.

    Executors read several partitions at once. Those are then its `lanes`, and its rows are staged and numbered.
    """

    partition: str
    rows: Any
    rejects: Sequence[Reject] = ()
    skipped: int = 0
    lanes: Sequence[str] = ()


Fetch = Callable[[EmbeddedEngine], tuple[Arrival, Any]]
"""Reads some of one partition, on any machine. It also gives whatever its follower needs to know of that."""


def numbered(rows: pa.Table, lane: int = 0) -> pa.Table:
    import pyarrow as pa

    return rows.append_column(ARRIVAL, pa.arange(lane * LANE_ROWS, lane * LANE_ROWS + len(rows)))


class Follower(Protocol):
    """It keeps its offsets in the notes that it was opened with."""

    unit: str

    def poll(self, most_bytes: int) -> Arrival | None:
        """Whatever is there, without waiting."""

    def lagging(self) -> Collection[str]:
        """The partitions that hold more than has been read."""

    def lag(self) -> int:
        """How much is unread, in `unit`."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class Following:
    """How a source is opened. A `bounded` run ends once it has caught up; after a `final` one nothing will come."""

    notes: Notes
    warn: Callable[[str], None]
    from_end: bool = False
    bounded: bool = False
    final: bool = False
    asked: float | None = None
    """When the run was asked for, in seconds since 1970. That is "the end", for a source that can tell."""
    on_gap: Literal["fail", "warn"] = "fail"
    on_replaced: Literal["fail", "warn"] = "fail"
    is_forced: Callable[[], bool] = lambda: False
    spread: Callable[[Sequence[Fetch]], tuple[Arrival, list[Any]]] | None = None
    """Runs fetches on executors, if the stream has any that share a staging area with it."""

    def gap(self, message: str) -> None:
        """Records were dropped unread. If this returns, the source goes on with what is left."""
        if self.on_gap == "fail" and not self.is_forced():
            raise NodeError(message, "to go on without them, start it once with --force, or set  on_gap: warn")
        self.warn(message)

    def replaced(self, message: str) -> None:
        """A file that was read has other content now. If this returns, it is read as a new one."""
        if self.on_replaced == "fail" and not self.is_forced():
            hint = (
                "rows cannot be taken back: to count only the new copy, start anew with --reset\n"
                "to count both, start it once with --force, or set  on_replaced: warn"
            )
            raise NodeError(message, hint)
        self.warn(f"{message}; it is read as a new file")


@dataclass(frozen=True)
class Followed(Source):
    """A source without an end. `pins` can be stored, and open it again with the same columns."""

    columns: Schema
    pins: dict[str, Any]
    follow: Callable[[Following], Follower]
    scan_cost: float = 1.0

    def schema(self) -> Schema:
        return self.columns

    def fingerprint(self) -> None:
        return None

    def scan(self, columns: frozenset[str] | None) -> Schema:
        return self.columns

    @property
    def rejects(self) -> Followed:
        return Followed(REJECTS, {}, self.follow)
