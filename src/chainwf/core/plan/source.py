"""What the runtime asks of a source of rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from chainwf.core.errors import NodeError
from chainwf.core.plan.relations import Relation
from chainwf.core.plan.schema import Schema


@dataclass(frozen=True)
class Comparison:
    """A column's test against constants of its own type. `operator` is =, <, <=, >, >=, IN, IS NULL or IS NOT NULL."""

    column: str
    operator: str
    values: tuple[object, ...] = ()


@dataclass(frozen=True)
class Portion:
    """Some of a source's rows, such as a file's. Its `key` changes whenever they may have.

    Its own source may lack some of the columns, or have them in narrower types.
    """

    key: str
    source: Source
    is_intact: Callable[[], bool] = lambda: True
    """Asked once it has been read: whether those rows were still the ones that the key stands for."""
    rejoin: Callable[[], bool] = lambda: False
    """Asked if reading it failed. True if the next portions will have its file in one, which may mend that."""


class Source(Protocol):
    scan_cost: float
    """The cost of reading a row, where a row of Parquet costs 1."""
    checks_rows: bool = False
    """Whether reading may find bad rows."""
    filters: bool = False
    """Whether it gains from being `narrowed`."""

    def schema(self) -> Schema:
        """The columns, provisional if they were inferred from a sample."""

    def fingerprint(self) -> str | None:
        """Changes whenever the rows may have. None if that cannot be known."""

    def scan(self, columns: frozenset[str] | None) -> Relation:
        """The rows, with at least these columns (folded names; None for all)."""

    def scan_from_afar(self, columns: frozenset[str] | None) -> Relation:
        """The same, for executors that have none of this machine's files."""
        return self.scan(columns)

    def narrowed(self, tests: Sequence[Comparison] = (), rows: int | None = None) -> Source:
        """For a reader that keeps only the rows which pass all tests, or only the first. It may give others too."""
        return self

    def divided_size(self) -> int | None:
        """Its bytes, if it has `portions`."""
        return None

    def portions(self, columns: frozenset[str] | None, notes: dict[str, Any]) -> list[Portion]:
        """All its rows, in order. `notes` are values for JSON, which it keeps from run to run. May raise `Widened`."""
        return []

    def conclude(self, columns: frozenset[str] | None) -> None:
        """Each portion has been read, now or earlier. Raises `Widened` if that settles a type."""
        return

    def acknowledge(self) -> None:
        """The run that read it has succeeded."""
        return

    def sample(self) -> Relation:
        """Rows that are cheap to get the first few thousand of, for estimates."""
        return self.scan(None)

    def size(self) -> tuple[float, bool] | None:
        """About how many rows there are, and whether that is exact, if the engine cannot tell at a glance."""
        return None

    def settle(self) -> bool:
        """Read everything, if a sample may have missed a column or a type. True if the schema changed."""
        return False

    def settings(self) -> dict[str, object]:
        """The settings of `read` that pin what was detected."""
        return {}

    def remarks(self) -> list[NodeError]:
        """What the user should know about how the data is read."""
        return []
