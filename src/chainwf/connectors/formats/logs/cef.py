"""ArcSight's Common Event Format: seven fields between pipes, and then `key=value` pairs."""

import re
from collections.abc import Callable
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from chainwf.connectors.formats.cells.inference import Guess
from chainwf.connectors.formats.decoding.decoder import Block
from chainwf.connectors.formats.line_bytes import Mask, Places, mask_of
from chainwf.connectors.formats.lines import ParsedLines
from chainwf.connectors.formats.logs.pairs import KeyedLines, KeyValues, RecordBytes

_HEADER = ("cef_version", "device_vendor", "device_product", "device_version", "signature_id", "name", "severity")
_PREFIX = "syslog_header"
_TIMES = ("rt", "art", "start", "end", "fileCreateTime", "fileModificationTime", "deviceCustomDate1")
_TEXTS = re.compile(r"cs\d|flexString\d|.*Label|msg|[sd]user|[sd]uid|externalId|device_.*|signature_id|name")
_ESCAPES = {"n": "\n", "r": "\r", "=": "=", "|": "|", "\\": "\\"}
_START = "CEF:"


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[0]), text)


def _unescaped_field(text: str) -> str:
    return re.sub(r"\\([\\|])", r"\1", text)


class Cef(KeyedLines):
    """What a syslog server has put before `CEF:` is kept whole."""

    fixed = (_PREFIX, *_HEADER)
    fault = "the line is not CEF:VERSION|VENDOR|PRODUCT|VERSION|SIGNATURE|NAME|SEVERITY| and  key=value  pairs"

    def guess(self, name: str, lines: pa.Array) -> Guess:
        return Guess.TEXT if name == _PREFIX or _TEXTS.fullmatch(name) else Guess.ANYTHING

    def parse(self, lines: pa.Array, wanted: Callable[[str], bool], block: Block) -> ParsedLines:
        data = RecordBytes(lines := pc.ascii_rtrim(lines, " \t"))
        before = pc.find_substring(lines, _START).fill_null(-1).to_numpy()
        pipes, opening = np.append(data.unescaped("|"), len(data.bytes)), data.starts + before + len(_START) - 1
        first = np.searchsorted(pipes, opening)
        bounds = [opening, *(pipes.take(first + number, mode="clip") for number in range(len(_HEADER)))]
        good = (before >= 0) & (bounds[-1] < data.ends)
        pairs = _pairs_in(data, bounds[-1] + 1, good)
        columns = {_PREFIX: pc.ascii_rtrim(data.texts(data.starts, data.starts + before, before > 0), " ")}
        for name, (start, end) in zip(_HEADER, pairwise(bounds), strict=True):
            if wanted(name):
                columns[name] = data.plain(data.texts(start + 1, end, good & (end > start + 1)), _unescaped_field)
        columns |= self.spread(pairs, len(lines), wanted)
        return ParsedLines(
            columns | {name: _spelt(columns[name]) for name in _TIMES if name in columns}, pa.array(good)
        )


def _pairs_in(data: RecordBytes, firsts: Places, good: Mask) -> KeyValues:
    """A value may hold spaces, so it ends where the next key starts. Many senders leave the `=` in a URL bare."""
    signs = data.unescaped("=")
    rows = data.rows_of(signs)
    signs, rows = signs[is_in := good[rows] & (signs > firsts[rows])], rows[is_in]
    spaces = np.concatenate(([-1], np.flatnonzero(data.bytes == ord(" "))))
    starts = np.maximum(spaces[np.searchsorted(spaces, signs) - 1] + 1, firsts[rows])
    coded = data.texts(starts, signs, np.diff(starts, prepend=-1) > 0).dictionary_encode()
    is_key = mask_of(pc.match_substring_regex(coded.dictionary, r"^[\w.\[\]-]+$").take(coded.indices))
    signs, rows, starts = signs[is_key], rows[is_key], starts[is_key]
    ends = np.minimum(np.append(starts[1:] - 1, len(data.bytes))[: len(starts)], data.ends[rows])
    leads = data.ends.copy()
    is_first = np.diff(rows, prepend=-1) > 0
    leads[rows[is_first]] = starts[is_first]
    good &= ~mask_of(pc.match_substring_regex(data.texts(firsts, leads, good & (leads > firsts)), r"\S"))
    kept = np.flatnonzero(good[rows])

    def values(chosen: Places) -> pa.Array:
        first, last = signs[kept[chosen]] + 1, ends[kept[chosen]]
        return data.plain(data.texts(first, last, last > first), _unescaped)

    return KeyValues(rows[kept], data.texts(starts[kept], signs[kept]), values)


def _spelt(times: pa.Array) -> pa.Array:
    """Milliseconds since 1970 as text that reads as a time."""
    is_count = pc.and_(pc.equal(pc.binary_length(times), 13), pc.ascii_is_decimal(times))
    counts = pc.if_else(is_count, times, None).cast(pa.int64())
    spelt = pc.binary_join_element_wise(counts.cast(pa.timestamp("ms")).cast(pa.string()), "Z", "")
    return pc.coalesce(spelt, times)
