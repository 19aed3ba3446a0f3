"""Records of several lines, such as a message with its stack trace. A pattern tells each record's first line."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from chainwf.connectors.formats.decoding import text
from chainwf.connectors.formats.decoding.decoder import BadRow, Cells, LineError
from chainwf.connectors.formats.line_bytes import Places, mask_of
from chainwf.core.errors import NodeError

_TAIL_BYTES = 2**14


class FirstLines:
    def __init__(self, pattern: str) -> None:
        self._pattern = pattern.removesuffix("\n")
        try:
            self.among([b""])
        except pa.ArrowInvalid as error:
            hint = "patterns are RE2's, which has no look-around and no back-references"
            raise NodeError(f"multiline: {error}", hint, setting="multiline") from None

    def among(self, lines: list[bytes] | pa.Array) -> Places:
        """The numbers of those that start a record."""
        texts = pa.array(lines, pa.binary()).view(pa.string())
        return np.flatnonzero(mask_of(pc.match_substring_regex(texts, self._pattern)))

    def start_of_last(self, data: bytes, end: int) -> int:
        """Where the last record before `end` starts. Lines that are yet to come may belong to it."""
        size, start = _TAIL_BYTES, end
        while start:
            start, size = data.rfind(b"\n", 0, max(0, end - size)) + 1, size * 8
            lines = data[start:end].splitlines(keepends=True)
            if len(found := self.among([line.rstrip(b"\r\n") for line in lines])) and (start or found[-1]):
                return start + sum(map(len, lines[: found[-1]]))
        if end >= text.MAX_LINE_BYTES:
            reason = f"the record that starts here is longer than the limit of {text.MAX_LINE_BYTES // 2**20} MiB"
            raise LineError(reason, "'multiline' must match the first line of each record")
        return 0

    def cells(self, data: bytes, parse: Callable[[pa.Array, list[BadRow], Places], Cells]) -> Cells:
        """`parse` is given the records, those that are not text, and the line of each."""
        lines = pc.split_pattern(pa.array([text.ended_lines(data)[:-1]], pa.binary()), b"\n").values
        starts = np.union1d([0], self.among(lines))
        records = pc.binary_join(pa.ListArray.from_arrays(np.append(starts, len(lines)), lines), b"\n")
        bad = []
        if not text.is_utf8(data):
            each = records.to_pylist()
            bad = [text.undecodable(number, one) for number, one in enumerate(each) if not text.is_utf8(one)]
            records = pa.array([one if text.is_utf8(one) else None for one in each], pa.binary())
        cells = parse(pc.ascii_trim(records.view(pa.string()), "\n"), bad, starts)
        return replace(
            cells,
            span=len(lines),
            lines=pa.array(starts if cells.lines is None else starts[np.asarray(cells.lines)]),
            bad=[one._replace(line=int(starts[one.line])) for one in cells.bad],
        )
