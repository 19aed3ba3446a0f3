"""What a stream's edges carry, and what each operation that keeps state needs to know."""

from dataclasses import dataclass
from enum import Enum

from chainwf.core.plan.streams import Timing
from chainwf.core.workflow.graph import Ref
from chainwf.planner.incremental.aggregates import PartialAggregate
from chainwf.planner.incremental.bounds import Bound
from chainwf.planner.ops import Op


class EdgeKind(Enum):
    TABLE = "rows that are there from the start"
    APPENDS = "new rows with each batch"
    UPDATES = "a table that changes"


@dataclass(frozen=True)
class StateSpec:
    inputs: tuple[Ref, ...]


@dataclass(frozen=True)
class WindowSpec(StateSpec):
    """`placed` reads the input, and the operation itself reads `placed`. Without an `aggregate`, the rows are kept."""

    placed: Op
    timing: Timing
    aggregate: PartialAggregate | None


@dataclass(frozen=True)
class AggregateSpec(StateSpec):
    aggregate: PartialAggregate


@dataclass(frozen=True)
class JoinSpec(StateSpec):
    """A join of two streams. Unless it is an inner one, the rows of the side that is `kept` wait for all matches."""

    bound: Bound
    timing: Timing
    kept: int | None


@dataclass(frozen=True)
class MergeSpec(StateSpec):
    """A merge's live rows, which `test` filters again when the cut-off has moved."""

    test: Op
    cutoff: Ref


@dataclass(frozen=True)
class SeriesSpec(StateSpec):
    timing: Timing
