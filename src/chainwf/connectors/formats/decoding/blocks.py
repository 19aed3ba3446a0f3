"""Type a decoded block: read its cells as their columns say, and find those that do not fit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from chainwf.connectors.formats.cells.dates import Formatted, Spelt, Undecided
from chainwf.connectors.formats.cells.inference import Guess
from chainwf.connectors.formats.cells.numbers import Number, without_mark
from chainwf.connectors.formats.data_file import DataFile
from chainwf.connectors.formats.decoding.columns import Columns, Final, Typing
from chainwf.connectors.formats.decoding.decoder import BadRow, Cells, Decoder
from chainwf.connectors.formats.options import ReadOptions
from chainwf.core.errors import excerpt
from chainwf.core.plan.schema import INSTANT, folded

_MAX_STORED_WITNESSES = 200


@dataclass(frozen=True)
class UnfitCells:
    """Cells that a column's form does not fit, and the line of the first."""

    name: str
    cells: pa.Array
    guess: Guess
    line: int


@dataclass
class Typed:
    """A block's good rows, unless some cells were `unfit`."""

    columns: dict[str, pa.Array] = field(default_factory=dict)
    rows: int = 0
    bad: list[BadRow] = field(default_factory=list)
    unfit: list[UnfitCells] = field(default_factory=list)


class Files:
    """A source's files and columns: what all its readings share."""

    def __init__(self, decoders: Sequence[tuple[DataFile, Decoder]], columns: Columns, options: ReadOptions) -> None:
        self.decoders = decoders
        self.columns = columns
        self.options = options
        self.rejects: pa.Table | None = None
        """All their bad rows, once a reading has reached the end and met few."""

    def learn(self, samples: Sequence[tuple[DataFile, Cells, int]]) -> None:
        """Type the columns from sampled blocks: declared ones first, since a bad row is no evidence."""
        self.columns.learn_marks(
            [{n: self._evidence(folded(n), raw, cells) for n, raw in cells.columns.items()} for _, cells, _ in samples]
        )
        for declared in (True, False):
            found: dict[str, list[tuple[pa.Array, Guess]]] = {}
            for file, cells, _ in samples:
                keep = None if declared else self._declared(self._raw(file, cells), cells, Typed())
                for name, raw in self._raw(file, cells).items():
                    raw = self._evidence(name, raw, cells, keep)
                    found.setdefault(name, []).append((raw, self._guess(cells, name)))
            for file, _ in self.decoders:
                for name, value in file.partitions:
                    found.setdefault(folded(name), []).append((pa.array([value], pa.string()), Guess.ANYTHING))
            for name, pieces in found.items():
                if (typing := self.columns.find(name)) and bool(typing.declared) == declared:
                    self._witness(name, pieces)

    def typed(self, file: DataFile, cells: Cells, wanted: Callable[[str], bool]) -> Typed:
        result = Typed(bad=list(cells.bad), rows=cells.rows)
        raw = self._raw(file, cells)
        keep = self._declared(raw, cells, result)
        for key, column in raw.items():
            typing = self.columns.find(key)
            if typing is None:
                name = next(name for name in cells.columns if folded(name) == key)
                result.unfit.append(UnfitCells(name, column, cells.guess(name), 0))
            elif not typing.declared and wanted(key):
                values, unfit = self._read(typing, column, cells)
                result.columns[key] = values
                unfit = unfit if unfit is None or keep is None else pc.and_(unfit, keep)
                if unfit is not None and unfit.true_count:
                    line = cells.line(pc.index(unfit, True).as_py())
                    evidence = self._evidence(key, column, cells, unfit)
                    result.unfit.append(UnfitCells(key, evidence, self._guess(cells, key), line))
        if keep is not None:
            result.columns = {name: values.filter(keep) for name, values in result.columns.items()}
            result.rows = keep.true_count
        result.bad.sort()
        return result

    def _witness(self, name: str, pieces: list[tuple[pa.Array, Guess]]) -> None:
        for type in dict.fromkeys(raw.type for raw, _ in pieces):
            cells = pa.concat_arrays([raw for raw, _ in pieces if raw.type == type])
            self.columns.witness(name, cells, max(guess for _, guess in pieces))

    def _raw(self, file: DataFile, cells: Cells) -> dict[str, pa.Array]:
        """The block's columns and the file's constant ones, by folded name. Declared ones are text."""
        constants = dict(file.partitions)
        if self.options.file_column:
            constants[self.options.file_column] = file.label
        raw = {folded(name): pa.repeat(pa.scalar(value, pa.string()), cells.rows) for name, value in constants.items()}
        for name, column in cells.columns.items():
            typing = self.columns.find(name)
            if typing and typing.declared and not pa.types.is_string(column.type):
                # Before standard time a zone's offset has seconds, which no spelling of a time allows.
                work = (
                    replace(self.columns.work, timezone="UTC") if typing.declared.type == INSTANT else self.columns.work
                )
                column = work.compute("SELECT CAST(x AS VARCHAR) FROM cells", column)
            raw[folded(name)] = column
        return raw

    def _guess(self, cells: Cells, key: str) -> Guess:
        if name := next((name for name in cells.columns if folded(name) == key), None):
            return cells.guess(name)
        return Guess.TEXT if key == folded(self.options.file_column or "") else Guess.ANYTHING

    def _evidence(self, key: str, column: pa.Array, cells: Cells, chosen: pa.Array | None = None) -> pa.Array:
        """The chosen cells. Those that are stored as numbers must say nothing of the others' decimal mark."""
        column = column if chosen is None else column.filter(chosen)
        if (fractions := _fractions(key, cells)) is None:
            return column
        fractions = fractions if chosen is None else fractions.filter(chosen)
        written, typing = column.filter(pc.invert(fractions)), self.columns.find(key)
        if typing and typing.declared:
            return written
        stored = column.filter(fractions).unique()[:_MAX_STORED_WITNESSES].to_pylist()
        numbers = [without_mark(text) for text in stored if text not in self.options.nulls]
        return pa.concat_arrays([written, pa.array(numbers, pa.string())])

    def _read(self, typing: Typing, column: pa.Array, cells: Cells) -> tuple[pa.Array, pa.Array | None]:
        reading, work = typing.reading, self.columns.work
        form = reading.form
        if isinstance(form, Final) or not pa.types.is_string(column.type):
            if isinstance(form, Final) and (values := form.holding(column)) is not None:
                return values, None
            return column, pa.repeat(True, len(column))
        if not isinstance(form, Number) or (fractions := _fractions(folded(typing.name), cells)) is None:
            return reading.read(column, work)
        stored = replace(reading, form=replace(form, mark=".")).read(pc.if_else(fractions, column, None), work)
        written = reading.read(pc.if_else(fractions, None, column), work)
        unfit = [mask for _, mask in (stored, written) if mask is not None]
        return pc.coalesce(stored[0], written[0]), reduce(pc.or_, unfit) if unfit else None

    def _declared(self, raw: dict[str, pa.Array], cells: Cells, result: Typed) -> pa.Array | None:
        """Read the declared columns into `result`. If any row is bad, gives a mask of the good ones."""
        keep = None
        for key, column in raw.items():
            typing = self.columns.find(key)
            if not typing or not typing.declared:
                continue
            result.columns[key], unfit = self._read(typing, column, cells)
            unfit = unfit if unfit is None or keep is None else pc.and_(unfit, keep)
            if unfit is None or not unfit.true_count:
                continue
            rows, values = pc.indices_nonzero(unfit).to_pylist(), column.filter(unfit)
            evidence = self._evidence(key, column, cells, unfit)
            result.unfit.append(UnfitCells(key, evidence, Guess.ANYTHING, cells.line(rows[0])))
            for row, value in zip(rows, values.to_pylist(), strict=True):
                reason = f"the column '{typing.name}' has {excerpt(value.strip())}, which is no {_kind(typing)}"
                result.bad.append(BadRow(cells.line(row), cells.text(row), reason, _hint(typing, value)))
            keep = pc.invert(unfit) if keep is None else pc.and_not(keep, unfit)
        return keep


def _fractions(key: str, cells: Cells) -> pa.Array | None:
    mask = cells.fractions.get(key)
    return mask if mask is not None and mask.true_count else None


def _kind(typing: Typing) -> str:
    form = typing.reading.form
    return f"{form.type} in the format {form.format}" if isinstance(form, Formatted) else form.type


def _hint(typing: Typing, value: str) -> str:
    if value.strip().endswith("%"):
        return f"declare it as text, and in a 'derive' use  rtrim({typing.name}, '%')::double"
    if isinstance(typing.reading.form, Spelt | Undecided):
        return "give its spelling as 'date_format', or, if it means \"missing\", list it under 'nulls'"
    return "if it means \"missing\", list it under 'nulls'"
