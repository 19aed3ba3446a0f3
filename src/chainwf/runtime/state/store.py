"""The one way in which state is kept between runs. Nothing that uses it knows where or in what form."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from chainwf.runtime.state.frames import Frame, Shelf

STREAM, PINS = "#stream", "#pins"
"""The owners of the notes that are no node's."""
RESTORED = "restored"
"""A note of the stream, which says that its checkpoint has come out of a backup."""


@dataclass
class StateRecords:
    """What a store holds, or what a commit changes. Notes are values for JSON, by their owner and name.

    A chunk is a part of an owner's rows. It never changes, and later chunks have greater numbers.
    """

    notes: dict[tuple[str, str], Any] = field(default_factory=dict)
    chunks: dict[int, tuple[str, Frame]] = field(default_factory=dict)
    removed_notes: list[tuple[str, str]] = field(default_factory=list)
    removed_chunks: list[int] = field(default_factory=list)


class StateStore(Protocol):
    location: Path | str
    """A path or a URL, for messages."""
    shelf: Shelf | None = None
    """Where chunks can be that are too large for memory."""

    def held(self, reset: bool = False, patience: float = 0) -> AbstractContextManager[None]:
        """Take it for this process, waiting up to `patience` seconds for another. With `reset`, it is emptied."""
        return nullcontext()

    def load(self, *, rows: bool = True) -> StateRecords:
        """It need not be held for this. Without `rows`, each chunk is a stand-in of one row."""

    def commit(self, changes: StateRecords) -> None:
        """After a crash, all of the changes are there or none."""

    def delivery_lock(self) -> AbstractContextManager[None]:
        """A stream holds this while it changes its files, and a backup while it copies them with the state."""
        return nullcontext()
