"""A source's columns, typed from a sample and widened by whatever later values do not fit."""

import base64
import re
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import pyarrow as pa

from chainwf.connectors.formats.cells.dates import YEAR_FIRST, Spelt, Undecided, format_like
from chainwf.connectors.formats.cells.forms import Blank, CellForm, Cellwork, ColumnReading, Text
from chainwf.connectors.formats.cells.inference import Chooser, Conventions, Guess, undecided
from chainwf.connectors.formats.cells.nested_types import Nested
from chainwf.connectors.formats.cells.numbers import MAX_DECIMAL_DIGITS, Number
from chainwf.connectors.formats.options import MAX_COLUMNS, Declared
from chainwf.core.errors import NodeError, excerpt
from chainwf.core.plan.relations import Statement
from chainwf.core.plan.schema import INSTANT, TEXT, TEXT_HINT, TIME, Column, Schema, folded

MAX_WITNESSES = 2_000


@dataclass(frozen=True)
class Final(CellForm):
    """A column that its format has typed already."""

    arrow_type: pa.DataType

    def holding(self, cells: pa.Array) -> pa.Array | None:
        """The cells in this type, if it is theirs, or a wider one that changes none of them."""
        if cells.type == self.arrow_type:
            return cells
        try:
            return cells.cast(self.arrow_type) if _wider(cells.type, self.arrow_type) == self.arrow_type else None
        except pa.ArrowInvalid:
            return None


def _wider(one: pa.DataType, other: pa.DataType) -> pa.DataType | None:
    if pa.types.is_timestamp(one) and pa.types.is_timestamp(other) and bool(one.tz) == bool(other.tz):
        return one if one.unit == "ns" and other.unit != "ns" else other
    if not all(pa.types.is_signed_integer(type) or pa.types.is_floating(type) for type in (one, other)):
        return None
    if pa.types.is_floating(one) != pa.types.is_floating(other):
        return pa.float64()
    return max(one, other, key=lambda type: type.bit_width)


@dataclass(frozen=True)
class Typing:
    """One column. Its form fits all of `witnesses`, the distinct values that decided it."""

    name: str
    reading: ColumnReading
    witnesses: pa.Array
    guess: Guess = Guess.ANYTHING
    declared: Declared | None = None
    why_text: str | None = None

    @property
    def column(self) -> Column:
        form = self.reading.form
        return Column(self.name, form.type, self.why_text, isinstance(form, Undecided) and form.type == TEXT)


class Evidence(NamedTuple):
    """Cells that did not fit their column, and where the first of them stands."""

    name: str
    cells: pa.Array
    guess: Guess
    place: str


class Columns:
    """`version` counts the changes, so that a reader can tell that it has been overtaken."""

    def __init__(self, conventions: Conventions, nulls: tuple[str, ...], verbatim: bool, work: Cellwork) -> None:
        self.work = work
        self.version = 0
        self.may_widen = False
        """Whether a type that files store may give way to a wider one. A stream's may not."""
        self.remarks: list[NodeError] = []
        self._conventions = conventions
        self._blank = ColumnReading(Blank(), nulls, verbatim)
        self._typings: dict[str, Typing] = {}
        self._lock = threading.RLock()

    def __getstate__(self) -> dict[str, object]:
        """Whoever unpickles it sets `work`."""
        return {name: value for name, value in vars(self).items() if name not in ("work", "_lock")}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state, _lock=threading.RLock())

    def weigh(self, evidence: Evidence) -> bool:
        """True if it changed a column."""
        version = self.version
        self.add(evidence.name)
        self.witness(*evidence)
        return version != self.version

    def fits(self, name: str, cells: pa.Array) -> bool:
        if not (typing := self.find(name)):
            return False
        if isinstance(form := typing.reading.form, Final) or not pa.types.is_string(cells.type):
            return isinstance(form, Final) and form.holding(cells) is not None
        unfit = typing.reading.read(cells, self.work)[1]
        return unfit is None or not unfit.true_count

    def schema(self) -> Schema:
        return Schema.of(typing.column for typing in self.typings())

    def typings(self) -> list[Typing]:
        return list(self._typings.values())

    def find(self, name: str) -> Typing | None:
        return self._typings.get(folded(name))

    def add(self, name: str, declared: Declared | None = None) -> None:
        with self._lock:
            if self.find(name):
                return
            if len(self._typings) == MAX_COLUMNS:
                raise NodeError(f"there are more columns than the limit of {MAX_COLUMNS:,}")
            reading = replace(self._blank, nulls=self._blank.nulls + (declared.nulls if declared else ()))
            typing = Typing(name, reading, pa.array([], pa.string()), Guess.TEXT, declared)
            self._set(self._chosen(typing) if declared else typing)

    def learn_marks(self, samples: Sequence[Mapping[str, pa.Array]]) -> None:
        """Let columns that can be read in one way only show the file's decimal mark."""
        marks = {
            Chooser(name, self._distinct(cells, self._blank), self._conventions, self.work).shown_mark()
            for sample in samples
            for name, cells in sample.items()
            if pa.types.is_string(cells.type)
            and not ((t := self.find(name)) and t.declared and t.declared.type == TEXT)
        }
        self._conventions = replace(self._conventions, shown_marks=frozenset(filter(None, marks)))

    def witness(self, name: str, cells: pa.Array, guess: Guess, place: str | None = None) -> None:
        """Make the column fit these cells too; a declared type only gets a better spelling.

        `place` is where the first of them stands, if they were found after the sample.
        """
        with self._lock:
            before = self._typings[folded(name)]
            if not pa.types.is_string(cells.type):
                self._set(self._final(before, cells))
                return
            values = self._distinct(cells, before.reading)
            if not len(values) and guess != Guess.TEXT:
                return
            witnesses = pa.concat_arrays([before.witnesses, values[:MAX_WITNESSES] if place else values])
            after = self._chosen(replace(before, witnesses=witnesses.unique(), guess=max(before.guess, guess)))
            if before.declared and place and not self._mends(after, before, values):
                return
            if place and after.reading.form == Text() and before.reading.form not in (Text(), Blank()):
                why = f"the column '{before.name}' is read as text because {place} has {excerpt(values[0].as_py())}"
                after = replace(after, why_text=why)
                self.remarks.append(NodeError(why, TEXT_HINT))
            self._set(after)

    def explain_text(self) -> None:
        """Note why each column that is mostly numbers or dates is text."""
        for typing in self.typings():
            if typing.reading.form == Text() and not typing.declared and typing.guess == Guess.DECIMALS:
                why = f"the column '{typing.name}' is read as text, since it needs over {MAX_DECIMAL_DIGITS} digits"
                self._set(replace(typing, why_text=why))
                self.remarks.append(
                    NodeError(why, "to compute with rounded values, declare it as double under 'types'")
                )
            elif typing.reading.form == Text() and not typing.declared and typing.guess == Guess.ANYTHING:
                chooser = Chooser(typing.name, typing.witnesses[:MAX_WITNESSES], self._conventions, self.work)
                if odd := chooser.odd_one_out():
                    why = (
                        f"the column '{typing.name}' is read as text, not {odd[0]}, because it holds {excerpt(odd[1])}"
                    )
                    self._set(replace(typing, why_text=why))
                    if not re.fullmatch(r"[+(]?\d[-\d ()./:]*", odd[1]):  # An id or an address is rightly text.
                        self.remarks.append(NodeError(why, TEXT_HINT))

    def conclude(self, names: Sequence[str]) -> None:
        """Every value of these columns has been seen: dates that are still undecided stay so."""
        with self._lock:
            for typing in filter(None, map(self.find, names)):
                form = typing.reading.form
                if isinstance(form, Undecided) and form.type != TEXT:
                    examples = typing.witnesses.filter(form.parse_cells(typing.witnesses, self.work).is_valid())
                    doubt = undecided(typing.name, form, examples[0].as_py())
                    if typing.declared:
                        raise doubt
                    self.remarks.append(NodeError(f"{doubt.message}, so it is read as text", doubt.hint))
                    reading = replace(typing.reading, form=replace(form, type=TEXT))
                    self._set(replace(typing, reading=reading, why_text=f"{doubt.message}\n{doubt.hint}"))

    def conclude_wanted(self, wanted: frozenset[str] | None) -> bool:
        """For the columns that a reading of these has seen. True if that changed one."""
        version = self.version
        self.conclude([t.name for t in self.typings() if wanted is None or t.declared or folded(t.name) in wanted])
        return version != self.version

    def settings(self) -> dict[str, object]:
        """The settings of `read` that pin the inferred types."""
        found: dict[str, object] = {}
        types = {}
        for typing in self.typings():
            form = typing.reading.form
            if isinstance(form, Number) and form.mark:
                found.setdefault("decimal", form.mark)
            if isinstance(form, Spelt) and form.type != TIME and form.spelling != YEAR_FIRST:
                found.setdefault("date_format", format_like(form.spelling, typing.witnesses[0].as_py()))
            if not isinstance(form, Final | Blank | Nested) and (typing.guess or typing.declared):
                types[typing.name] = {TEXT: "text", INSTANT: "timestamptz"}.get(form.type, form.type.lower())
        return found | ({"types": types} if types else {})

    def _set(self, typing: Typing) -> None:
        before = self.find(typing.name)
        self._typings = {**self._typings, folded(typing.name): typing}
        if before is None or before.reading != typing.reading:
            self.version += 1

    def _distinct(self, cells: pa.Array, reading: ColumnReading) -> pa.Array:
        return replace(reading, form=Text()).cleaned(cells.unique()).drop_null()

    def _chosen(self, typing: Typing) -> Typing:
        chooser = Chooser(typing.name, typing.witnesses, self._conventions, self.work)
        current = typing.reading.form
        form = chooser.declared(typing.declared, current) if typing.declared else chooser.inferred(typing.guess)
        return replace(typing, reading=replace(typing.reading, form=form))

    def _mends(self, after: Typing, before: Typing, values: pa.Array) -> bool:
        """Whether the new spelling reads one of these values, and all that the old one did."""
        if after.reading == before.reading:
            return False
        old, new = (typing.reading.read(after.witnesses, self.work)[0].is_valid() for typing in (before, after))
        unread = after.reading.read(values, self.work)[0].null_count
        return bool(new.filter(old).false_count == 0 and unread < len(values))

    def _final(self, typing: Typing, cells: pa.Array) -> Typing:
        form = typing.reading.form
        wider = _wider(form.arrow_type, cells.type) if isinstance(form, Final) else None
        if self.may_widen and wider and (held := Final(form.type, wider).holding(cells)) is not None:
            cells, form = held, Blank()
        type = self.work.embedded.describe(Statement.of(pa.table({"x": cells[:0]}))).columns[0].type
        if form not in (Blank(), Final(type, cells.type)):
            message = f"the column '{typing.name}' is {typing.reading.form.type} in one file and {type} in another"
            raise NodeError(message, "give it one type under 'types'")
        return replace(typing, reading=replace(typing.reading, form=Final(type, cells.type)))


def packed(cells: pa.Array) -> str:
    """Witnesses as text, to be kept."""
    table = pa.table({"": (cells.unique() if pa.types.is_string(cells.type) else cells)[:MAX_WITNESSES]})
    with pa.ipc.new_stream(out := pa.BufferOutputStream(), table.schema) as writer:
        writer.write_table(table)
    return base64.b64encode(out.getvalue()).decode()


def unpacked(text: str) -> pa.Array:
    return pa.ipc.open_stream(base64.b64decode(text)).read_all().column(0).combine_chunks()
