"""The W3C's extended log format, as IIS and CloudFront write it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from chainwf.connectors.formats.cells.forms import Cellwork, any_holds
from chainwf.connectors.formats.cells.inference import Guess
from chainwf.connectors.formats.data_file import DataFile
from chainwf.connectors.formats.decoding.decoder import Block, LineError, check_width
from chainwf.connectors.formats.decoding.names import Names
from chainwf.connectors.formats.line_bytes import mask_of
from chainwf.connectors.formats.lines import LineDecoder, ParsedLines
from chainwf.connectors.formats.logs.instants import INSTANTS, iso_instants
from chainwf.connectors.formats.logs.pairs import replaced
from chainwf.connectors.formats.options import ReadOptions
from chainwf.core.errors import counted

_FIELDS = re.compile(rb"#Fields:([^\r\n]*)")
_TEXTS = re.compile(r"(?i).*(\)|-uri.*|-ip|name|-id|-version|host.*|method)")
_WORD = re.compile(r'"((?:[^"]|"")*)"(?= |$)|([^ ]+)')


class ExtendedLog(LineDecoder):
    """Each `#Fields` line names the columns of the lines after it. With a `date`, the `time` is the whole instant.

    It carries the latest names.
    """

    divisible = False
    open_ended = True

    def __init__(self, file: DataFile, options: ReadOptions, work: Cellwork) -> None:
        super().__init__(file, options, work if options.has_own_timezone else replace(work, timezone="UTC"))
        self.carried = self._first = next(filter(None, (block.extra for block in self._parts(None))), None)
        self.names = self._first or ()

    def blocks(self) -> Iterator[Block]:
        for block in self._parts((self.file.start and self.carried) or self._first):
            self.carried = block.extra
            yield block

    def guess(self, name: str, lines: pa.Array) -> Guess:
        return Guess.TEXT if _TEXTS.fullmatch(name) else Guess.ANYTHING

    def reason(self, line: str) -> str:
        count = line.count("\t") + 1 if "\t" in line else len(_WORD.findall(line))
        return f"its date or time cannot be read, or its {counted(count, 'field')} are not those that '#Fields' names"

    def parse(self, lines: pa.Array, wanted: Callable[[str], bool], block: Block) -> ParsedLines:
        names, notes = block.extra or (), pc.starts_with(lines, "#")
        fields = _split(pc.if_else(notes, None, lines))
        good = pc.equal(pc.list_value_length(fields), len(names))
        starts = pc.if_else(good, fields.offsets[:-1], None)
        is_dated = "date" in names and "time" in names
        columns = {}
        for place, name in enumerate(names):
            if wanted(name) or (is_dated and name in ("date", "time")):
                cells = fields.values.take(pc.add(starts, place))
                columns[name] = pc.if_else(pc.equal(cells, "-"), None, cells)
        if is_dated:
            columns["time"] = self._instants(pc.binary_join_element_wise(columns["date"], columns["time"], " "))
            good = pc.and_(good, columns["time"].is_valid())
        return ParsedLines(columns, good, notes)

    def _instants(self, clocks: pa.Array) -> pa.Array:
        if self.work.timezone == "UTC":
            clocks = pc.binary_join_element_wise(clocks, "Z", "")
        return iso_instants(clocks, self.work).cast(INSTANTS)

    def _parts(self, names: list[str] | None) -> Iterator[Block]:
        """The blocks, cut before each `#Fields` line."""
        for block in super().blocks():
            start, data = 0, block.data
            for found in _FIELDS.finditer(data):
                if found.start() and data[found.start() - 1] not in b"\r\n":
                    continue
                if found.start() > start:
                    yield replace(block, data=data[start : found.start()], last=False, extra=names)
                    block = replace(block, skipped=0)
                start, names = found.start(), _names_in(found[1].decode(errors="replace"))
            if not names and re.search(rb"(?m)^[^#\s]", data):
                raise LineError("it has no '#Fields' line at its start")
            yield replace(block, data=data[start:], extra=names)


def _names_in(line: str) -> list[str]:
    check_width(len(words := line.split()))
    return list(map(Names().unused, words))


def _split(lines: pa.Array) -> pa.Array:
    """CloudFront parts its fields with tabs, and a proxy's may stand in quotes or be lined up with spaces."""
    if any_holds(lines.drop_null()[:1], "\t"):
        return pc.split_pattern(lines, "\t")
    lines = pc.ascii_rtrim(lines, " ")
    is_odd = mask_of(pc.match_substring(lines, ' "')) | mask_of(pc.match_substring(lines, "  "))
    if not is_odd.any():
        return pc.split_pattern(lines, " ")
    return pc.split_pattern(pc.if_else(is_odd, replaced(lines, is_odd, _parted), _tabbed(lines)), "\t")


def _tabbed(lines: pa.Array) -> pa.Array:
    return pc.replace_substring(lines, " ", "\t")


def _parted(line: str) -> str:
    return "\t".join(bare or quoted.replace('""', '"') for quoted, bare in _WORD.findall(line))
