"""Access logs in the common and combined formats, as Apache and nginx write them."""

import string
from collections.abc import Callable, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from chainwf.connectors.formats import log_schemas
from chainwf.connectors.formats.decoding.decoder import Block
from chainwf.connectors.formats.line_bytes import FieldSpans, LineBytes, LineCursor, Places
from chainwf.connectors.formats.logs.log_decoder import LogDecoder, given, groups
from chainwf.connectors.formats.logs.usual_stamps import StampShape, UsualStamps

TIME = r"\d\d/\w{3}/\d{4}:\d\d:\d\d:\d\d [-+]\d{4}"
_QUOTED = r'[^"\\]*(?:\\.[^"\\]*)*'
_ANY = (
    r"^\s*(?:[\w.-]+:\d+ |[\w.-]*[A-Za-z][\w.-]* )??(?P<client>[^\s,\x22\x27\x1b]+)(?:, ?[^\s,]+)* "
    rf"(?:\S+ (?P<user>\S+)|- (?P<full_name>[^-\[].*?)) +\[(?P<time>{TIME})\] "
    r'"(?P<request>(?:[^\\]|\\.)*?)" (?P<status>\d{3}|-) (?P<bytes>\d{1,18}|-)'
    rf'(?: "(?P<referrer>{_QUOTED})(?:" "(?P<agent>(?:[^\\]|\\.)*?)(?:"(?:\s.*)?|\\?)|"(?:\s.*)?)?|\s.*)?$'
)
_TWO_RECORDS = rf'{TIME}\] ".*{TIME}\] "[A-Z]'
_IS_HTTP = r"regexp_full_match(request, '[A-Z][A-Z_-]* (\S+|\S.* [A-Z]+/\d(\.\d)?)')"
_PROTOCOL = r" ([A-Z]+/\d(\.\d)?)$"


def _unescaped(text: str) -> str:
    return rf"""regexp_replace(replace({text}, '\x22', '"'), '\\(["\\])', '\1', 'g')"""


def _of_request(value: str) -> str:
    return f"CASE WHEN {_IS_HTTP} THEN {value} END"


def moment(stamp: str) -> str:
    """SQL for the instant of a text such as 17/May/2015:10:05:03 +0000."""
    offset = f"TRY_CAST({stamp}[22:26] AS BIGINT)"
    clock = f"try_strptime({stamp}[1:20], '%d/%b/%Y:%H:%M:%S')"
    return f"make_timestamptz(epoch_us({clock}) - 60000000 * ({offset} // 100 * 60 + {offset} % 100))"


_ROWS = f"""
    SELECT *, {given(_unescaped("p.request"))} AS request, {moment("p.time")} AS moment
    FROM (SELECT line, {groups("line", _ANY)} AS p FROM lines)"""
VALUES = {
    "client": "p.client",
    "user": """nullif(nullif(p.user || p.full_name, '-'), '""')""",
    "time": "moment",
    "request": "request",
    "method": _of_request("split_part(request, ' ', 1)"),
    "path": _of_request(f"regexp_replace(request, '^[^ ]* |{_PROTOCOL}', '', 'g')"),
    "protocol": _of_request(f"nullif(regexp_extract(request, '{_PROTOCOL}', 1), '')"),
    "status": given("p.status"),
    "bytes": given("p.bytes"),
    "referrer": given(_unescaped("p.referrer")),
    "agent": given(_unescaped("p.agent")),
}
MOMENTS = f"SELECT CASE WHEN regexp_full_match(line, '{TIME}') THEN {moment('line')} END AS x FROM lines"
STAMP = StampShape(width=26, minutes=15)
_SHORTEST_RECORD = 48
"""What follows the agent may be another record, if it is so long."""
_IN_CLIENTS = (string.ascii_letters + string.digits + ".:-_%").encode()


class Apache(LogDecoder):
    """A virtual host before the client, and any fields after the agent, are left out.

    A line may stand in quotes, as an export writes it, with its own quotes doubled or escaped.
    """

    schema = log_schemas.APACHE
    fault = "the line is not in the common or combined log format"
    fault_hint = "for a format of your own, give the server's line as 'log_format'"
    rows = _ROWS
    good = f"moment IS NOT NULL AND NOT regexp_matches(line, '{_TWO_RECORDS}')"
    values = VALUES
    omissions = {
        "fields after the agent": rf'\] "{_QUOTED}" \S+ \S+ "{_QUOTED}" "{_QUOTED}" +\S',
        "fields after the size": rf'\] "{_QUOTED}" \S+ \S+ +(?:[^\s"]|"{_QUOTED}"\s+[^\s"])',
        "a virtual host before the client": r"^[\w.-]+(?::\d+)? [\d.:a-fA-F]*\d[\d.:a-fA-F]* \S+ \S+ \[",
        "further addresses after the client": r"^[^\s,]+, ?[^\s,]",
    }

    marks = b" ", b'"'

    def cut(self, lines: LineBytes, wanted: Callable[[str], bool], block: Block) -> Mapping[str, pa.Array]:
        fields = LineCursor(lines)
        client, ident, user = fields.word(b" "), fields.word(b" "), fields.word(b" [")
        day, zone = fields.word(b" "), fields.word(b' "', marks=2)
        method, path, protocol = fields.word(b" "), fields.word(b" "), fields.word(b'" ', marks=2)
        status, size = fields.word(b" "), fields.word()
        for word in (client, ident, user, method, path):
            lines.require(word.end > word.start)
        lines.require((zone.end - day.start == STAMP.width + 1) & lines.holds(zone.end - 1, b"]"))
        lines.require(status.end - status.start == 3)
        lines.refuse(b'\\"', b"\\\\", b"\\x22")
        columns = {
            "time": UsualStamps(lines, day.start, STAMP).times(lines, self.memo(MOMENTS)),
            "client": lines.made_of(client, _IN_CLIENTS),
            "method": lines.made_of(method, string.ascii_uppercase.encode()),
            "protocol": lines.texts(protocol),
            "status": lines.numbers(status),
            "bytes": lines.numbers(size, ~lines.holds(size.start, b"-") | (size.end - size.start != 1)),
        }
        lines.require_match(columns["protocol"], r"HTTP/\d(\.\d)?")
        optional = {
            "user": user,
            "request": FieldSpans(method.start, protocol.end),
            **self._last(lines, fields, size.end),
        }
        columns |= {name: lines.texts(spans, lines.is_given(spans)) for name, spans in optional.items() if wanted(name)}
        return columns | ({"path": lines.texts(path)} if wanted("path") else {})

    def _last(self, lines: LineBytes, fields: LineCursor, place: Places) -> dict[str, FieldSpans]:
        """The referrer and the agent, which the common format lacks."""
        if (is_common := place == lines.whole.end).mean() > 0.5:
            lines.require(is_common)
            return dict.fromkeys(("referrer", "agent"), FieldSpans(place, place))
        lines.require(lines.holds(place, b' "'))
        fields.word(b'"')
        referrer, agent = fields.until(b'" "', marks=3), fields.until(b'"', is_optional=True)
        is_last = (agent.end + 1 >= lines.whole.end) & ~lines.holds(agent.end - 1, b"\\")  # The line may be cut short.
        lines.require(is_last | (lines.holds(agent.end, b'" ') & (lines.whole.end - agent.end < _SHORTEST_RECORD)))
        return {"referrer": referrer, "agent": agent}

    def plain(self, lines: pa.Array) -> pa.Array:
        if not pc.any(pc.or_(pc.starts_with(lines, '"'), pc.starts_with(lines, "'"))).as_py():
            return lines
        lines = pc.replace_substring_regex(lines, r'^"([^"\[]*)" ', r"\1 ")
        inner = pc.replace_substring_regex(lines, r"""^(?:"(.*)"|'(.*)')[\s,;]*$""", r"\1\2")
        is_wrapped = pc.not_equal(inner, lines)
        is_doubled = pc.and_(is_wrapped, pc.match_substring_regex(inner, r'^[^"]*\] ""\S'))
        is_escaped = pc.and_(is_wrapped, pc.match_substring_regex(inner, r'^[^"]*\] \\"'))
        inner = pc.if_else(is_doubled, pc.replace_substring(inner, '""', '"'), inner)
        return pc.if_else(is_escaped, pc.replace_substring_regex(inner, r'\\(["\\])', r"\1"), inner)

    def reason(self, line: str) -> str:
        is_open = line[0] in "\"'" and not line.rstrip().endswith(line[0])
        return "the line starts with a quote that is never closed" if is_open else self.fault
