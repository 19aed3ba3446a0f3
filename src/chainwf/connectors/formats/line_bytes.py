"""Cut the lines of a block into fields, all at once, by the places of their separators.

A pattern's groups cost ten times as much. So a format cuts the lines that have its usual shape, and parses the others.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Places = NDArray[np.intp]
Mask = NDArray[np.bool_]

DIGITS = b"0123456789"
_LINE_END, _DASH = ord("\n"), ord("-")
_MAX_DIGITS = 18
_WORD_BYTES = 8


class FieldSpans(NamedTuple):
    """A stretch of bytes in each line."""

    start: Places
    end: Places


class LineBytes:
    """`data` is UTF-8, and ends with a line end. Marks are its bytes up to `top`, and those in `more`.

    A line is `usual` until a check finds otherwise. What is cut from any other line means nothing.
    """

    def __init__(self, data: bytes, top: bytes = b" ", more: bytes = b"") -> None:
        self.data, self.bytes = data, np.frombuffer(data, np.uint8)
        is_mark = self.bytes <= ord(top)
        for byte in more:
            is_mark |= self.bytes == byte
        self.marks = np.flatnonzero(is_mark)
        self.kinds = self.bytes.take(self.marks)
        self.last_marks = np.flatnonzero(self.kinds == _LINE_END)
        self.first_marks = _after(self.last_marks)
        ends = self.marks.take(self.last_marks)
        self.whole = FieldSpans(_after(ends), ends)
        self.usual: Mask = np.ones(len(ends), np.bool_)

    @cached_property
    def _evens(self) -> pa.Array:
        return pa.array(np.arange(0, 2 * len(self), 2, dtype=np.int32))

    def __len__(self) -> int:
        return len(self.usual)

    def at(self, places: Places) -> NDArray[np.uint8]:
        return self.bytes.take(places, mode="clip")

    def holds(self, places: Places, text: bytes) -> Mask:
        if 3 < len(text) <= _WORD_BYTES:
            words = self.windows(places, _WORD_BYTES).view("<u8")[:, 0]
            return np.asarray(words & np.uint64(256 ** len(text) - 1) == np.uint64(int.from_bytes(text, "little")))
        if len(text) > _WORD_BYTES:
            return self.holds(places, text[:_WORD_BYTES]) & self.holds(places + _WORD_BYTES, text[_WORD_BYTES:])
        found = np.ones(len(places), np.bool_)
        for offset, byte in enumerate(text):
            found &= self.bytes[offset:].take(places, mode="clip") == byte if offset < len(self.bytes) else False
        return found

    def windows(self, places: Places, width: int) -> NDArray[np.uint8]:
        """A row of bytes from each place."""
        data = self.data.ljust(width)
        rows = np.ndarray(len(data) - width + 1, "<u8" if width == _WORD_BYTES else f"V{width}", data, strides=(1,))
        found = rows[np.minimum(places, len(rows) - 1)].view(np.uint8).reshape(-1, width)
        for row in np.flatnonzero(places >= len(rows)).tolist():
            found[row] = np.frombuffer(self.data[places[row] :].ljust(width, b"\0"), np.uint8)
        return found

    def require(self, condition: Mask | pa.Array) -> None:
        self.usual &= condition if isinstance(condition, np.ndarray) else mask_of(condition)

    def refuse(self, *texts: bytes) -> None:
        """No usual line has any of these. They must be rare, and start with the same byte."""
        if texts[0][:1] in self.data:
            places = np.flatnonzero(self.bytes == texts[0][0])
            for text in texts:
                self.usual[np.searchsorted(self.whole.end, places[self.holds(places, text)])] = False

    def texts(self, spans: FieldSpans, given: Mask | None = None) -> pa.Array:
        """They are NULL unless `given`."""
        offsets = np.empty(2 * len(self), np.int32)
        offsets[0::2], offsets[1::2] = spans
        if given is not None:
            np.copyto(offsets[1::2], offsets[0::2], where=~given)
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(self.data)]
        cells = pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers).take(self._evens)
        if given is None or given.all():
            return cells
        validity = pa.py_buffer(np.packbits(given, bitorder="little"))
        return pa.Array.from_buffers(pa.string(), len(self), [validity, *cells.buffers()[1:]])

    def is_given(self, spans: FieldSpans) -> Mask:
        """Whether it is neither empty nor a dash."""
        length = spans.end - spans.start
        return np.asarray((length > 1) | ((length == 1) & (self.at(spans.start) != _DASH)))

    def made_of(self, spans: FieldSpans, allowed: bytes, given: Mask | None = None) -> pa.Array:
        """The texts, which in a usual line have no other bytes."""
        cells = self.texts(spans, self.usual if given is None else self.usual & given)
        if cells.buffers()[2].to_pybytes().translate(None, allowed):
            self.require(pc.equal(pc.ascii_trim(cells, allowed.decode()), "").fill_null(True))
            return self.made_of(spans, allowed, given) if self.usual.any() else pa.nulls(len(self), pa.string())
        return cells

    def numbers(self, spans: FieldSpans, given: Mask | None = None) -> pa.Array:
        length = spans.end - spans.start
        fits = (length > 0) & (length <= _MAX_DIGITS)
        self.require(fits if given is None else fits | ~given)
        return self.made_of(spans, DIGITS, given).cast(pa.int64())

    def require_match(self, cells: pa.Array, pattern: str) -> None:
        """For texts that repeat."""
        coded = cells.dictionary_encode()
        if (fits := pc.match_substring_regex(coded.dictionary, f"^(?:{pattern})$")).false_count:
            self.require(fits.take(coded.indices).fill_null(True))

    def require_words(self, words: FieldSpans, then: str, pattern: str) -> None:
        """`then` is the mark after each, which they lack. One search of all costs a third of a search of each."""
        cells = self.texts(FieldSpans(words.start, words.end + 1), self.usual)
        together = pa.scalar(cells.buffers()[2].to_pybytes())
        if not pc.match_substring_regex(together, f"^(?:(?:{pattern}){then})*$").as_py():
            self.require(pc.match_substring_regex(cells, f"^(?:{pattern}){then}$"))

    def line(self, row: int) -> str:
        return self.data[self.whole.start[row] : self.whole.end[row]].decode()

    def lines(self, rows: Places) -> pa.Array:
        if len(rows) * 20 > len(self):
            return self.texts(self.whole).take(rows)
        return pa.array(map(self.line, rows.tolist()), pa.string())


class LineCursor:
    """Goes through the fields of all lines together."""

    def __init__(self, lines: LineBytes) -> None:
        self._lines = lines
        self.place, self._mark = lines.whole.start, lines.first_marks
        self._of_kind: dict[int, Places] = {}

    def word(self, then: bytes = b"", marks: int = 1) -> FieldSpans:
        """What comes before the next mark. `then` must follow, and it has so many `marks`."""
        return self._up_to(self._mark, then, marks)

    def until(self, then: bytes, marks: int = 1, is_optional: bool = False) -> FieldSpans:
        """What comes before the next mark that `then` starts with, or else before the end of the line."""
        if then[0] not in self._of_kind:
            self._of_kind[then[0]] = np.append(np.flatnonzero(self._lines.kinds == then[0]), len(self._lines.marks))
        found = self._of_kind[then[0]]
        return self._up_to(found.take(np.searchsorted(found, self._mark)), b"" if is_optional else then, marks)

    def jump(self, width: int) -> None:
        """Pass so many bytes, whatever they are."""
        self.place = np.minimum(self.place + width, self._lines.whole.end)
        self._mark = np.searchsorted(self._lines.marks, self.place)

    def rest(self) -> FieldSpans:
        return FieldSpans(self.place, self._lines.whole.end)

    def _up_to(self, mark: Places, then: bytes, marks: int) -> FieldSpans:
        lines = self._lines
        end = lines.marks.take(np.minimum(mark, lines.last_marks))
        spans = FieldSpans(np.minimum(self.place, end), end)
        lines.require(lines.holds(end, then))
        self.place = np.minimum(end + (len(then) or 1), lines.whole.end)
        self._mark = np.minimum(mark + marks, lines.last_marks)
        return spans


def mask_of(flags: pa.Array) -> Mask:
    mask: Mask = flags.fill_null(False).to_numpy(zero_copy_only=False)
    return mask


def _after(ends: Places) -> Places:
    return np.concatenate(([0], ends[:-1] + 1))
