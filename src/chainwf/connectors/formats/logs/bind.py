"""BIND's query log."""

from collections.abc import Callable, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from chainwf.connectors.formats.decoding.decoder import Block
from chainwf.connectors.formats.line_bytes import FieldSpans, LineBytes, Mask, Places
from chainwf.connectors.formats.logs.dns_servers import ADDRESS, CLASS, QueryLog, query_rows, type_name
from chainwf.connectors.formats.logs.stamped_decoder import shape_in
from chainwf.connectors.formats.logs.stamps import CLOCK, ISO

_ABSENT = {
    "rcode": pa.string(),
    "answers": pa.list_(pa.string()),
    "ttl": pa.int64(),
    "rtt": pa.float64(),
    "length": pa.int64(),
}
_TYPES = rf"SELECT CASE WHEN regexp_full_match(line, '[\w-]+') THEN {type_name('line')} END AS x FROM lines"
_IN_NAMES = bytes(range(33, 127))
_MAX_MARKS = 15
"""Of a line with a category, a severity and the client's object."""


class Bind(QueryLog):
    fault = "the line is not one of BIND's query log"
    rows = query_rows(
        rf"client (?:@\S+ )?(?P<client>{ADDRESS})#\d+(?:/key \S+)?(?: \(\S*\))?: (?:view [^:]+: )?"
        rf"query: (?P<name>\S+) {CLASS} (?P<type>[\w-]+) [-+]",
        ": query: ",
    )
    ignored = r"NOT is_query AND (stamp <> '' OR regexp_matches(line, '^(\S+: )*client '))"
    marks = b"#", b""

    def cut(self, lines: LineBytes, wanted: Callable[[str], bool], block: Block) -> Mapping[str, pa.Array]:
        """From the end of the line, since its start depends on the server's settings."""
        if not (shape := shape_in(block.data)):
            lines.usual[:] = False
            return {}
        mark = {back: lines.marks.take(np.maximum(lines.last_marks - back, lines.first_marks)) for back in range(2, 11)}

        def word(back: int) -> FieldSpans:
            return FieldSpans(np.minimum(mark[back + 1] + 1, mark[back]), mark[back])

        def follows_client(places: Places) -> Mask:
            return lines.holds(places - len(" client"), b" client ")

        name, type, port, address = word(4), word(2), word(7), word(8)
        lines.require(lines.last_marks - lines.first_marks <= _MAX_MARKS)
        lines.require(follows_client(mark[9]) | (lines.holds(mark[10], b" @") & follows_client(mark[10])))
        lines.require(lines.holds(mark[9], b" ") & lines.holds(mark[7], b" ("))
        lines.require(lines.holds(mark[6] - 2, b"): query: ") & lines.holds(mark[4], b" IN "))
        lines.require((lines.holds(mark[2], b" +") | lines.holds(mark[2], b" -")) & (name.end > name.start))
        lines.require(mark[9] - mark[10] > 2)
        names = lines.made_of(name, _IN_NAMES)
        columns = {
            "time": self.times(lines, shape, rf"\d\d-\w{{3}}-\d{{4}} {CLOCK}|{ISO}", block),
            "client": lines.texts(address),
            "query": pc.ascii_lower(names),
            "qtype": self.memo(_TYPES)(lines.texts(type, lines.usual).fill_null("")),
        }
        if lines.holds(name.end - 1, b".").any():
            columns["query"] = pc.if_else(pc.equal(names, "."), names, pc.ascii_rtrim(columns["query"], "."))
        lines.require(columns["qtype"].is_valid())
        lines.require_words(FieldSpans(address.start, port.end), " ", rf"{ADDRESS}#\d+")
        return columns | {name: pa.nulls(len(lines), type) for name, type in _ABSENT.items() if wanted(name)}
