"""Lines of `key=value` pairs, as Go's and Heroku's programs write them."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from chainwf.connectors.formats.cells.forms import Cellwork
from chainwf.connectors.formats.cells.inference import Guess
from chainwf.connectors.formats.data_file import DataFile
from chainwf.connectors.formats.decoding.decoder import Block
from chainwf.connectors.formats.line_bytes import Mask, Places, mask_of
from chainwf.connectors.formats.lines import ParsedLines
from chainwf.connectors.formats.logs.escapes import unquoted
from chainwf.connectors.formats.logs.pairs import KeyedLines, KeyValues, RecordBytes
from chainwf.connectors.formats.options import ReadOptions

CONTINUATION = "continuation"

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_CONTINUED = rf'(?s)^(?P<pairs>(?:[^"\n]|{_QUOTED})*)\n(?P<rest>.*)'


class Logfmt(KeyedLines):
    """A key alone is `true`, unless it comes first: that is a line of prose. With `key=`, the value is NULL."""

    fault = "the line is not made of  key=value  pairs"
    fault_hint = "if it goes on from the line before, set 'multiline'"

    def __init__(self, file: DataFile, options: ReadOptions, work: Cellwork) -> None:
        self.fixed = (CONTINUATION,) if options.multiline else ()
        super().__init__(file, options, work)

    def guess(self, name: str, lines: pa.Array) -> Guess:
        return Guess.TEXT if name in self.fixed else Guess.ANYTHING

    def parse(self, lines: pa.Array, wanted: Callable[[str], bool], block: Block) -> ParsedLines:
        more = {}
        if self.options.multiline:
            longer = pc.if_else(pc.match_substring(lines, "\n"), lines, None)
            first, more[CONTINUATION] = pc.extract_regex(longer, _CONTINUED).flatten()
            lines = pc.coalesce(first, lines)
        pairs, good = _pairs_in(RecordBytes(lines))
        return ParsedLines(self.spread(pairs, len(lines), wanted) | more, pa.array(good))


def _words(data: RecordBytes, quotes: Places, good: Mask) -> tuple[Places, Places]:
    """Where each starts and ends. A line with an open quote is no longer `good`, and has none."""
    rows = data.rows_of(quotes)
    good &= np.bincount(rows, minlength=len(good)) % 2 == 0
    quotes = quotes[good[rows]]
    gaps = np.flatnonzero(data.bytes <= ord(" "))
    stretches = np.diff(np.searchsorted(gaps, quotes), prepend=0, append=len(gaps))
    ends = gaps[np.repeat(np.arange(len(stretches)) % 2 == 0, stretches)]
    starts = np.concatenate(([0], ends[:-1] + 1))[: len(ends)]
    return starts[ends > starts], ends[ends > starts]


def _pairs_in(data: RecordBytes) -> tuple[KeyValues, Mask]:
    quotes, good = data.unescaped('"'), np.ones(len(data.starts), np.bool_)
    starts, ends = _words(data, quotes, good)
    rows, signs = data.rows_of(starts), np.append(np.flatnonzero(data.bytes == ord("=")), len(data.bytes))
    signs = np.minimum(signs[np.searchsorted(signs, starts)], ends)
    is_flag, is_quoted = signs == ends, data.bytes.take(signs + 1, mode="clip") == ord('"')
    is_quoted &= ~is_flag
    in_word = np.bincount(np.searchsorted(ends, quotes), minlength=len(ends))
    is_closed = (in_word == 2) & (data.bytes[ends - 1] == ord('"'))
    is_first = np.diff(rows, prepend=-1) > 0
    good[rows[(signs == starts) | (is_flag & is_first) | np.where(is_quoted, ~is_closed, in_word > 0)]] = False
    good &= np.bincount(rows, minlength=len(good)) > 0
    if is_flag.any():
        is_word = mask_of(pc.match_substring_regex(data.texts(starts[is_flag], ends[is_flag]), r"^[\w.@-]+$"))
        good[rows[is_flag][~is_word]] = False
    kept = np.flatnonzero(good[rows])

    def values(chosen: Places) -> pa.Array:
        chosen = kept[chosen]
        quoted, first, last = is_quoted[chosen], signs[chosen] + 1, ends[chosen]
        found = data.plain(data.texts(first + quoted, last - quoted, last > first), unquoted, quoted)
        return pc.if_else(is_flag[chosen], "true", found) if is_flag[chosen].any() else found

    return KeyValues(rows[kept], data.texts(starts[kept], signs[kept]), values), good
