"""What the runtime asks of a target for rows."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Literal, Protocol, runtime_checkable

from chainwf.core.plan.engine import Session
from chainwf.core.plan.relations import Statement
from chainwf.core.plan.schema import Schema


class Sink(Protocol):
    on_updates: Literal["whole", "changes"] | None = None
    """What it takes of a stream's result that changes: all of it each time, the rows that changed, or nothing."""
    patience: float = 0.0
    """The seconds for which a stream gathers rows between two commits."""
    is_remote: bool = False
    """Whether a failure may pass, so that a stream should try again."""

    @property
    def is_portable(self) -> bool:
        """Whether it can be pickled, and reaches its target as well from another machine."""
        return False

    def remarks(self) -> list[str]:
        """What the user should know of the last commit."""
        return []

    def streaming(self, first: bool) -> Sink:
        """The sink for a stream's first commit, or for the later ones. Raises NodeError if rows cannot be added."""
        return self

    def spare_unchanged(self) -> None:
        """The run is incremental, so a row that the target has already is better left alone."""
        return

    def mark(self) -> str:
        """One word that a stream puts at the end of the next token."""
        return ""

    def revision(self) -> str | None:
        """A cheap name for what the target holds, which a copy shares. Empty if it is not there; None if unknown."""
        return None

    def stands_at(self, revision: str, token: str) -> bool:
        """Whether the target has that revision, apart from any of the prepared rows that `token` has committed."""
        return self.revision() in (revision, token)

    def row_count(self) -> int | None:
        """For a table, which has no revision: its rows, or 0 if it is not there. None if that cannot be known."""
        return None

    def takes(self, names: Sequence[str], before: Sequence[str] | None) -> bool:
        """Whether rows with these columns can follow the target's. `before` are those last written, if known."""
        return True

    def prepare(self, session: Session, statement: Statement, schema: Schema) -> int:
        """Write the rows where nobody sees them yet, and give their number."""

    def commit(self, token: str) -> None:
        """Make the prepared rows visible, all at once. Repeating a token does nothing."""

    def forget(self, token: str) -> None:
        """The token will not be repeated, so nothing more need be kept about it."""
        return

    def abort(self) -> None:
        """Discard whatever is prepared and not committed."""

    def fingerprint(self) -> str | None:
        """Changes whenever what the target holds may have. None if that cannot be known."""


@runtime_checkable
class PartitionedSink(Sink, Protocol):
    @property
    def partition_by(self) -> Sequence[str]:
        """Empty unless a write replaces whole partitions."""

    def keep(self, partitions: Collection[Sequence[str | None]]) -> bool:
        """Leave these as they are at the next commit, whose rows will lack them. False if one of them is not there."""
