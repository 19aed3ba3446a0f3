"""The frame for formats whose lines hold `key=value` pairs. Each key is a column."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from chainwf.connectors.formats.cells.forms import Cellwork
from chainwf.connectors.formats.cells.inference import Guess
from chainwf.connectors.formats.data_file import DataFile
from chainwf.connectors.formats.decoding.names import KeyNames
from chainwf.connectors.formats.json_keys import REPEAT
from chainwf.connectors.formats.line_bytes import Mask, Places, mask_of
from chainwf.connectors.formats.lines import LineDecoder
from chainwf.connectors.formats.options import ReadOptions


class RecordBytes:
    """Records side by side, each with a line end after it. Unlike lines, they may hold further line ends."""

    def __init__(self, records: pa.Array) -> None:
        joined = pc.binary_join_element_wise(records.fill_null(""), "", "\n")
        _, offsets, self._buffer = joined.buffers()
        bounds = np.frombuffer(offsets, np.int32, len(records) + 1).astype(np.intp)
        self.starts, self.ends = bounds[:-1], bounds[1:] - 1
        self.bytes = np.frombuffer(self._buffer, np.uint8, bounds[-1])
        self._slashes = np.flatnonzero(self.bytes == ord("\\"))

    def unescaped(self, mark: str) -> Places:
        """The places of a character that do not follow an odd number of backslashes."""
        places, slashes = np.flatnonzero(self.bytes == ord(mark)), self._slashes
        if not len(slashes):
            return places
        lasts = np.flatnonzero(np.diff(slashes, append=-1) != 1)
        escaped = slashes[lasts[np.diff(lasts, prepend=-1) % 2 == 1]] + 1
        return places[~np.isin(places, escaped, assume_unique=True)]

    def rows_of(self, places: Places) -> Places:
        """`places` must be in order."""
        counts = np.diff(np.searchsorted(places, self.ends, "right"), prepend=0)
        return np.repeat(np.arange(len(counts)), counts)

    def texts(self, starts: Places, ends: Places, given: Mask | None = None) -> pa.Array:
        offsets = np.zeros(2 * len(starts) + 2, np.int32)
        offsets[1:-1:2], offsets[2::2] = starts, ends
        whole = pa.Array.from_buffers(pa.string(), len(offsets) - 1, [None, pa.py_buffer(offsets), self._buffer])
        odds = np.arange(1, 2 * len(starts), 2, dtype=np.int32)
        return whole.take(pa.array(odds, mask=None if given is None else ~given))

    def plain(self, values: pa.Array, unescape: Callable[[str], str], chosen: Mask | None = None) -> pa.Array:
        """With the escapes of the chosen ones undone."""
        if not len(self._slashes):
            return values
        has_escape = mask_of(pc.match_substring(values, "\\")) & (True if chosen is None else chosen)
        return replaced(values, has_escape, unescape)


def replaced(values: pa.Array, chosen: Mask, change: Callable[[str], str | None]) -> pa.Array:
    """Each distinct value is changed once."""
    if not chosen.any():
        return values
    coded = values.filter(chosen).dictionary_encode()
    changed = pa.array(map(change, coded.dictionary.to_pylist()), pa.string())
    return pc.replace_with_mask(values, pa.array(chosen), changed.take(coded.indices))


class KeyValues(NamedTuple):
    """For each pair, its row and its key. `values` gives those of the pairs with these numbers."""

    rows: Places
    keys: pa.Array
    values: Callable[[Places], pa.Array]


class KeyedLines(LineDecoder):
    """A key's second value in a line goes into a column of its own, such as `a_2`."""

    open_ended = True
    fixed: tuple[str, ...] = ()
    """The columns that come from no key."""

    def __init__(self, file: DataFile, options: ReadOptions, work: Cellwork) -> None:
        super().__init__(file, options, work)
        self._names = KeyNames(file.label, self.fixed)

    def guess(self, name: str, lines: pa.Array) -> Guess:
        return Guess.ANYTHING

    def spread(self, pairs: KeyValues, count: int, wanted: Callable[[str], bool]) -> dict[str, pa.Array]:
        coded, columns = pairs.keys.dictionary_encode(), {}
        names = [self._names.of(key) for key in coded.dictionary.to_pylist()]
        codes = coded.indices.to_numpy().astype(np.uint16)
        groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
        for key, name, chosen in zip(coded.dictionary.to_pylist(), names, groups, strict=False):
            while len(chosen):
                is_first = np.diff(pairs.rows[chosen], prepend=-1) > 0
                if wanted(name):
                    columns[name] = _placed(pairs.values(chosen[is_first]), pairs.rows[chosen[is_first]], count)
                if len(chosen := chosen[~is_first]):
                    name = self._names.of(key := key + REPEAT)
        return columns


def _placed(values: pa.Array, rows: Places, count: int) -> pa.Array:
    if len(rows) == count:
        return values
    places = np.full(count, -1)
    places[rows] = np.arange(len(rows))
    return values.take(pa.array(places, mask=places < 0))
