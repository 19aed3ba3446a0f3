"""A sheet of a workbook. Its cells become text without loss, with a note of which were numbers."""

import datetime
import io
import math
from collections.abc import Callable, Iterator
from decimal import Decimal

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from chainwf.connectors.formats.cells.forms import Cellwork
from chainwf.connectors.formats.cells.inference import Guess
from chainwf.connectors.formats.data_file import DataFile
from chainwf.connectors.formats.decoding.decoder import BadRow, Block, Cells, Decoder, LineError
from chainwf.connectors.formats.layout import ROWS_FOR_LAYOUT, extent, find_layout, notes_under
from chainwf.connectors.formats.options import ReadOptions
from chainwf.connectors.formats.workbook_text import clash, may_be_lists
from chainwf.core.errors import NodeError, counted, listing, suggest
from chainwf.core.plan.schema import folded

MAX_CELLS = 50_000_000
_BLOCK_ROWS = 10_000


class Workbook(Decoder):
    """A row's number is its line. The sheet is held in memory."""

    verbatim = False

    def __init__(self, file: DataFile, options: ReadOptions, work: Cellwork) -> None:
        self._options = options
        try:
            with file.unpacked(file.open()) as stream:
                book = CalamineWorkbook.from_filelike(io.BytesIO(stream.read()))
            self._sheet, others = _chosen(book, options.sheet, file.label)
            sheet = book.get_sheet_by_name(self._sheet)
        except (CalamineError, OSError, pa.ArrowException) as error:
            raise LineError(f"not a readable workbook: {error}") from None
        if sheet.total_height * sheet.total_width > MAX_CELLS:
            raise LineError(f"the sheet spans more cells than the limit of {MAX_CELLS:,}")
        left = sheet.start[1] if sheet.start else 0
        self._values = [row[left:] for row in sheet.to_python(skip_empty_area=False)]
        self._rows = [[_text(cell) for cell in row] for row in self._values]
        self._skip = options.skip or 0
        self._end = max(self._skip, len(self._rows) - (options.skip_footer or 0))
        head = _trimmed(self._rows[self._skip : self._end][:ROWS_FOR_LAYOUT])
        self._layout = find_layout(head, range(self._skip + 1, self._skip + len(head) + 1), options, file.label)
        self.names, self.remarks = self._layout.names, self._layout.remarks
        if others and not options.sheet:
            message = f"{file.label}: reading the sheet '{self._sheet}', not {listing(others)}"
            self.remarks = [*self.remarks, NodeError(message, "to settle it, set 'sheet'")]
        self._guesses = self._guess_columns(file.label)

    def _guess_columns(self, label: str) -> dict[str, Guess]:
        """For the columns whose text cells must not be taken for numbers."""
        body = self._values[self._skip + self._layout.titles + self._layout.header : self._end]
        declared, guesses = set(map(folded, self._options.types)), {}
        with_fractions = set()
        texts: dict[str, set[str]] = {}
        for name, cells in zip(self.names, zip(*body, strict=True), strict=False):
            texts[name] = {cell.strip() for cell in cells if isinstance(cell, str)} - {"", *self._options.nulls}
            if any(map(_is_fraction, cells)):
                with_fractions.add(name)
        for name in [name for name in texts if folded(name) not in declared]:
            if self._options.decimal != "," and (pair := clash(texts[name])):
                guesses[name] = Guess.LABELS
                message = f"{label}: the column '{name}' stays text, as '{pair[0]}' and '{pair[1]}' would be one number"
                self.remarks = [*self.remarks, NodeError(message, "to settle it, give the column a type under 'types'")]
            elif (
                with_fractions
                and name not in with_fractions
                and not self._options.decimal
                and may_be_lists(texts[name])
            ):
                guesses[name] = Guess.LABELS
        return guesses

    def settings(self) -> dict[str, object]:
        return {"sheet": self._sheet, "skip": self._skip + self._layout.titles, "header": self._layout.header}

    def blocks(self) -> Iterator[Block]:
        header = self._layout.header
        first = min(self._skip + self._layout.titles + header, self._end)
        for start in range(first, self._end, _BLOCK_ROWS) or [first]:
            end = min(start + _BLOCK_ROWS, self._end)
            before = first if start == first else 0
            yield Block(range(start, end), before, end == self._end, end / max(self._end, 1), min(header, before))
        if len(self._rows) > self._end:
            yield Block(range(0), len(self._rows) - self._end, last=True, progress=1.0)

    def decode(self, block: Block, wanted: Callable[[str], bool]) -> Cells:
        rows, width = self._rows[block.data.start : block.data.stop], len(self.names)
        has_notes = block.last and self._options.skip_footer is None
        notes = notes_under([self.names, *_trimmed(rows[-ROWS_FOR_LAYOUT:])], width) if has_notes else 0
        good, bad = [], []
        for line, row in enumerate(rows):
            if not (used := extent(row)) or tuple(row[:width]) == self._layout.repeated:
                continue
            if line >= len(rows) - notes:
                hint = f"set  skip_footer: {notes}  to leave it out, or  skip_footer: 0  if it is data"
                bad.append(BadRow(line, "\t".join(row), "this looks like a note under the table", hint))
            elif used > width:
                reason = f"it has {counted(used, 'cell')}, but the table has {counted(width, 'column')}"
                bad.append(BadRow(line, "\t".join(row), reason))
            else:
                good.append(line)
        places = {name: place for place, name in enumerate(self.names) if wanted(name)}
        values = [self._values[block.data.start + line] for line in good]
        columns, fractions = {}, {}
        for name, place in places.items():
            columns[name] = pa.array([rows[line][place] or None for line in good], pa.string())
            fractions[folded(name)] = pa.array([_is_fraction(row[place]) for row in values], pa.bool_())
        return Cells(
            columns,
            rows=len(good),
            span=len(rows),
            text=lambda row: "\t".join(rows[good[row]]),
            guess=lambda name: self._guesses.get(name, Guess.ANYTHING),
            fractions=fractions,
            lines=good,
            bad=bad,
            skipped=len(rows) - len(good) - len(bad),
        )


def _chosen(book: CalamineWorkbook, wanted: str | None, label: str) -> tuple[str, list[str]]:
    """The sheet to read, and the other visible ones that hold anything."""
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if wanted is None:
        filled = [
            s.name for s in sheets if s.visible == SheetVisibleEnum.Visible and book.get_sheet_by_name(s.name).start
        ]
        if not (filled or names):
            raise LineError("the workbook has no sheet of cells")
        return (filled or names)[0], filled[1:]
    for name in names:
        if name.strip().casefold() == wanted.strip().casefold():
            return name, []
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1], []
    raise NodeError(f"no sheet '{wanted}' in {label}", suggest(wanted, names, "sheets"), setting="sheet")


def _trimmed(rows: list[list[str]]) -> list[list[str]]:
    return [[cell.strip() for cell in row] for row in rows]


def _is_fraction(cell: object) -> bool:
    """Whether it is a number that is not written as a whole one."""
    return isinstance(cell, float) and not (cell.is_integer() and abs(cell) < 1e18) and math.isfinite(cell)


def _text(cell: object) -> str:
    if isinstance(cell, float):
        if cell.is_integer() and abs(cell) < 1e18:
            return str(int(cell))
        return f"{Decimal(repr(cell)):f}" if 1e-20 < abs(cell) < 1e-4 else repr(cell)
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(abs(cell), datetime.timedelta(minutes=1))
        sign = "-" if cell < datetime.timedelta() else ""
        return f"{sign}{minutes // 60:02}:{minutes % 60:02}:{seconds.total_seconds():09.6f}".rstrip("0").rstrip(".")
    return str(cell).lower() if isinstance(cell, bool) else str(cell)
