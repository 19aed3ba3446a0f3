"""A graph's edges: two or three fields on a line, set apart by white space."""

import re
from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from chainwf.connectors.cells.forms import Cellwork
from chainwf.connectors.cells.inference import Guess
from chainwf.connectors.decoding import text
from chainwf.connectors.decoding.decoder import Block
from chainwf.connectors.files.locate import DataFile
from chainwf.connectors.files.options import ReadOptions
from chainwf.connectors.formats.lines import LineDecoder, Parsed

NAMES = ("source", "target", "weight")

_NO_EDGE = r"^\s*([#%]|(?i:(source|src|from)\s+(target|dst|to)(\s+weight)?\s*$))"


class Edges(LineDecoder):
    def __init__(self, file: DataFile, options: ReadOptions, work: Cellwork) -> None:
        super().__init__(file, options, work)
        lines = text.split_lines(text.head(file, options.encoding, options.skip or 0))[0].drop_null().to_pylist()
        first = next((line for line in lines if line.strip() and not re.match(_NO_EDGE, line)), "")
        self.names = NAMES[: 3 if len(first.partition(" #")[0].split()) > 2 else 2]
        self.fault = f"an edge needs {len(self.names)} fields here, set apart by white space"
        self.fault_hint = "for other separators or more fields, use  format: csv  with 'names'"

    def parse(self, lines: pa.Array, wanted: Callable[[str], bool], block: Block) -> Parsed:
        ignored = pc.match_substring_regex(lines, _NO_EDGE)
        fields = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(pc.replace_substring_regex(lines, r"\s#.*", "")))
        good = pc.and_not(pc.equal(pc.list_value_length(fields), len(self.names)), ignored)
        fields = pc.if_else(good, fields, None)
        return Parsed({name: pc.list_element(fields, i) for i, name in enumerate(self.names)}, good, ignored)

    def guess(self, name: str, lines: pa.Array) -> Guess:
        return Guess.ANYTHING
