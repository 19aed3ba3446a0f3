"""What a file format has to provide."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa

from chainwf.connectors.formats.cells.inference import Guess
from chainwf.connectors.formats.data_file import DataFile
from chainwf.connectors.formats.options import MAX_COLUMNS
from chainwf.core.errors import NodeError

NOT_UTF8 = "not UTF-8 text"
BAD_ENCODING = f"{NOT_UTF8}, and 'encoding' names no other"
ENCODING_HINT = "name the file's encoding, such as  encoding: windows-1252  or  encoding: utf-16"


@dataclass(frozen=True)
class Block:
    """A piece of a file that can be decoded alone. The `skipped` lines lie before it;
    `header` of them name the columns, and so are not reported as skipped."""

    data: Any
    skipped: int = 0
    last: bool = False
    progress: float = 0.0
    header: int = 0
    extra: Any = None
    """What else the decoder needs to know of the blocks before it."""


class BadRow(NamedTuple):
    line: int
    text: str
    reason: str
    hint: str | None = None


@dataclass
class Cells:
    """A decoded block, which spans `span` lines. Lines are counted from 0 within it.

    Text columns are typed later, as `guess` allows; others are final. `lines` holds each
    row's line, unless they are consecutive, and `text` gives a row as the file has it.
    """

    columns: Mapping[str, pa.Array]
    rows: int
    span: int
    text: Callable[[int], str]
    guess: Callable[[str], Guess] = lambda name: Guess.ANYTHING
    lines: Sequence[int] | pa.Array | None = None
    bad: list[BadRow] = field(default_factory=list)
    skipped: int = 0
    fractions: Mapping[str, pa.Array] = field(default_factory=dict)
    """By folded name, a mask of the cells that the file stores as numbers with a fraction. They have a point."""

    def line(self, row: int) -> int:
        return row if self.lines is None else int(self.lines[row])


class Decoder:
    """Reads one file. `decode` is called from several threads at once."""

    names: Sequence[str] = ()
    """The columns that can be told without reading rows."""
    file: DataFile
    levels: Mapping[str, tuple[str, ...]] = {}
    divisible = False
    """Whether it can go on from any line, given a `file` that is a piece of its own."""
    open_ended = False
    """Whether any record may bring a new column."""
    verbatim = True
    """Whether text keeps the spaces round it, and empty text is not NULL."""
    usual_marks = ".,"
    """Those of `1.234` and `1,234` that this file can be trusted to write the English way."""
    remarks: Sequence[NodeError] = ()
    carried: Any = None
    """For JSON: what it must know of the lines so far, to go on with a `file` that holds the next ones."""

    def blocks(self) -> Iterator[Block]:
        raise NotImplementedError

    def blocks_with(self, wanted: Callable[[str], bool]) -> Iterator[Block]:
        """A format that stores columns apart reads only these."""
        return self.blocks()

    def whole_records(self, lines: bytes) -> int:
        """Where the last record of these lines ends."""
        return len(lines)

    def may_start_record(self, line: bytes) -> bool:
        """Whether a piece of the file may start with this line."""
        return True

    def may_end_in_notes(self) -> bool:
        """Whether its last lines may be read otherwise once more lines follow them."""
        return False

    def sampled_blocks(self) -> Iterator[Block]:
        """For when only the first few are wanted, and only their types matter."""
        return self.blocks()

    def decode(self, block: Block, wanted: Callable[[str], bool]) -> Cells:
        """The block's rows. Columns that are not wanted may be left out."""
        raise NotImplementedError

    def doubts(self) -> list[NodeError]:
        """Remarks that take reading rows, and so are asked only of the files that are sampled."""
        return []

    def settings(self) -> dict[str, object]:
        """The settings of `read` that pin what was detected."""
        return {}


class LineError(Exception):
    """Reading cannot go past the line that follows the last block."""

    def __init__(self, reason: str, hint: str | None = None) -> None:
        super().__init__(reason)
        self.hint = hint


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise LineError(f"it has more columns than the limit of {MAX_COLUMNS:,}")
