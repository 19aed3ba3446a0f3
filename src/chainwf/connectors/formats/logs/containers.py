"""What a container has printed, in the files of Docker's `json-file` driver and of Kubernetes' runtimes."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from chainwf.connectors.formats import log_schemas
from chainwf.connectors.formats.decoding import text
from chainwf.connectors.formats.decoding.decoder import Block, Cells
from chainwf.connectors.formats.json_faults import without_deep
from chainwf.connectors.formats.line_bytes import Mask, mask_of
from chainwf.connectors.formats.lines import LineDecoder, ParsedLines
from chainwf.connectors.formats.logs.instants import iso_instants

_IS_PART = "#is_part"
_STREAMS = ("stdout", "stderr")
_DOCKER = """SELECT v[1] AS time, v[2] AS stream, v[3] AS message
    FROM (SELECT try(json_extract_string(line, ['/time', '/stream', '/log'])) AS v FROM lines)"""
_DOCKER_ENDING = b'\\n","stream":"'


class ContainerLog(LineDecoder):
    """A long line is stored in parts, perhaps with the other stream's lines between. It has its first part's time."""

    names = tuple(log_schemas.CONTAINER.names)
    fault = "the line is neither a record of Docker's, nor  TIME STREAM F|P MESSAGE"

    def blocks(self) -> Iterator[Block]:
        skip, footer = self.options.skip or 0, self.options.skip_footer or 0
        return text.read_blocks(self.file, self.options.encoding, skip=skip, skip_footer=footer, cut=self._cut)

    def whole_records(self, lines: bytes) -> int:
        return self._cut(lines, len(lines))

    def parse(self, lines: pa.Array, wanted: Callable[[str], bool], block: Block) -> ParsedLines:
        is_docker = pc.starts_with(lines, "{")
        kinds = [(self._of_docker, is_docker), (_of_runtime, pc.invert(is_docker))]
        found = [read(pc.if_else(chosen, lines, None)) for read, chosen in kinds if chosen.true_count]
        found = found or [_of_runtime(lines)]
        columns = {name: pc.coalesce(*(one[name] for one in found)) for name in found[0]}
        columns["time"] = iso_instants(columns["time"], self.work)
        is_known = pc.and_(pc.is_in(columns["stream"], pa.array(_STREAMS)), columns[_IS_PART].is_valid())
        return ParsedLines(columns, pc.and_(is_known, columns["time"].is_valid()))

    def decode(self, block: Block, wanted: Callable[[str], bool]) -> Cells:
        cells = super().decode(block, wanted)
        columns = dict(cells.columns)
        is_part = mask_of(columns.pop(_IS_PART))
        if not is_part.any():
            return replace(cells, columns=columns)
        is_error = mask_of(pc.equal(columns["stream"], "stderr"))
        order = np.argsort(is_error, kind="stable")
        goes_on = is_part[order][:-1] & (np.diff(is_error[order]) == 0)
        starts = np.flatnonzero(np.concatenate(([True], ~goes_on)))
        messages = pa.ListArray.from_arrays(np.append(starts, len(order)), columns["message"].take(order))
        firsts = order[starts][by_line := np.argsort(order[starts])]
        columns = {name: values.take(firsts) for name, values in columns.items()}
        return replace(
            cells,
            columns=columns | {"message": pc.binary_join(messages, "").take(by_line)},
            rows=len(firsts),
            text=lambda row: cells.text(firsts[row]),
            lines=pa.array(firsts if cells.lines is None else np.asarray(cells.lines)[firsts]),
        )

    def decode_texts(self, texts: pa.Array, extra: object = None) -> Cells:
        cells = super().decode_texts(texts)
        return replace(cells, columns={name: cells.columns[name] for name in self.names})

    def _of_docker(self, lines: pa.Array) -> dict[str, pa.Array]:
        columns = self.query(_DOCKER, without_deep(lines))
        is_part = pc.invert(pc.ends_with(columns["message"], "\n"))
        return columns | {
            "message": pc.if_else(is_part, columns["message"], _unended(columns["message"])),
            _IS_PART: is_part,
        }

    def _cut(self, data: bytes, end: int) -> int:
        """The end of the last line after which neither stream waits for a further part."""
        is_docker = data.startswith(b"{")
        if data.count(_DOCKER_ENDING, 0, end) == data.count(b"\n", 0, end) if is_docker else b" P " not in data:
            return end
        cells = super().decode(Block(data[:end]), lambda name: True)
        is_part, streams = mask_of(cells.columns[_IS_PART]), cells.columns["stream"]
        waits = np.logical_or(*(_waits(is_part, mask_of(pc.equal(streams, name))) for name in _STREAMS))
        if not (len(waits) and waits[-1]):
            return end
        line = cells.line(np.flatnonzero(~waits).max(initial=-1) + 1)
        return sum(len(one) + 1 for one in data[:end].split(b"\n")[:line])


def _waits(is_part: Mask, is_own: Mask) -> Mask:
    """For each row, whether a stream's latest row is a part."""
    latest = np.maximum.accumulate(np.where(is_own, np.arange(len(is_own)), -1))
    return np.asarray((latest >= 0) & is_part[latest])


def _unended(messages: pa.Array) -> pa.Array:
    return pc.ascii_rtrim(messages, "\r\n")


def _of_runtime(lines: pa.Array) -> dict[str, pa.Array]:
    fields = pc.split_pattern(lines, " ", max_splits=3)
    counts, starts = pc.list_value_length(fields), fields.offsets[:-1]
    time, stream, tag, message = (
        fields.values.take(pc.if_else(pc.greater(counts, place), pc.add(starts, place), None)) for place in range(4)
    )
    is_part = pc.if_else(pc.is_in(tag, pa.array(["F", "P"])), pc.equal(tag, "P"), None)
    return {
        "time": time,
        "stream": stream,
        "message": pc.if_else(lines.is_valid(), message.fill_null(""), None),
        _IS_PART: is_part,
    }
