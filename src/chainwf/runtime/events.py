"""What a run reports as it goes. Listeners are called in the thread that started the run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from chainwf.errors import Problem
from chainwf.plan.protocols import Tally

State = Literal["succeeded", "skipped", "failed", "not run"]


@dataclass(frozen=True)
class StageStarted:
    """A stage is known by its `name`, which is that of the result that it ends in."""

    name: str
    nodes: tuple[str, ...]
    attempt: int = 1


@dataclass(frozen=True)
class Progressed:
    """The share that is done of each running stage, where that is known."""

    shares: Mapping[str, float | None]


@dataclass(frozen=True)
class StageEnded:
    name: str
    nodes: tuple[str, ...]
    state: State | Literal["reused"]
    rows: int | None = None
    seconds: float = 0.0
    note: str | None = None
    tallies: Mapping[str, Tally] = field(default_factory=dict)
    """By node, what became of the rows that it read."""
    stored: bool = False


@dataclass(frozen=True)
class Warned:
    problem: Problem


Event = StageStarted | Progressed | StageEnded | Warned
Listener = Callable[[Event], None]
