"""Syslog: RFC 3164, RFC 5424, the lines of Cisco's devices, and the files that syslog servers write."""

import datetime
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from chainwf.connectors.formats import log_schemas
from chainwf.connectors.formats.decoding import text
from chainwf.connectors.formats.decoding.decoder import Block
from chainwf.connectors.formats.line_bytes import FieldSpans, LineBytes, LineCursor
from chainwf.connectors.formats.lines import ParsedLines
from chainwf.connectors.formats.logs.log_decoder import given, groups
from chainwf.connectors.formats.logs.stamped_decoder import StampedDecoder, shape_in
from chainwf.connectors.formats.logs.stamps import (
    CLOCK,
    DAY,
    DEVICE_LEAD,
    DEVICE_STAMP,
    FRAME,
    ISO,
    MOMENT,
    STAMP,
    YEAR,
    ZONE_NAME,
    ZONES,
)
from chainwf.core.errors import NodeError
from chainwf.core.sql import trees
from chainwf.core.sql.parameters import time_zone

_FACILITIES = """kern user mail daemon auth syslog lpr news uucp cron authpriv ftp ntp audit alert clock
    local0 local1 local2 local3 local4 local5 local6 local7"""
_SEVERITIES = "emerg alert crit err warning notice info debug"

_STRUCTURED = r'(?:\[(?:[^\]"]|"(?:[^"\\]|\\.)*")*\])+'
_RFC_5424 = (
    rf"^(?:\d+ )?<(?P<priority>\d{{1,3}})>1 (?P<stamp>{STAMP}|-) (?P<host>\S+) (?P<program>\S+) (?P<pid>\S+) \S+"
    rf" (?:-|{_STRUCTURED})(?: \x{{feff}}?|$)(?P<message>.*)"
)
_IS_5424 = r"^(?:\d+ )?<\d+>1 "
_PRIORITY = r"(?:\d+ )?<(?P<priority>\d{1,3})> ?"
_PROGRAM = r"[^\s\[]*[^\s:\[](?:\[\S*?\])??"
_MNEMONIC = r"%[\w-]+-\d-\w+"
_BODY = rf"(?:(?P<program>{_PROGRAM})(?:\[(?P<pid>\d*|-)\])?:(?: |$))?(?P<message>.*)"
_RFC_3164 = rf"^(?:{_PRIORITY})?(?P<stamp>{STAMP})(?: +(?P<host>[^\s\[]*[^\s:\[])(?: :)?)?(?: +|$){_BODY}"
# Most lines are like this, and a short pattern is quicker to capture from.
_USUAL_HOST = r"[A-Z]*[a-z][\w.-]*"
_IN_PROGRAMS = bytes(range(33, 127)).translate(None, b"[:")
_USUAL_HEAD = (
    rf"^(?:<(?P<priority>\d{{1,3}})>)?(?P<stamp>{DAY} {CLOCK}|{ISO}) (?P<host>{_USUAL_HOST})"
    r" (?P<program>[^\s\[:]+)(?:\[(?P<pid>\d+)\])?: "
)
_IS_3164 = rf"^(?:{FRAME})?(?:{STAMP})(?: |$)"
_DEVICE = rf"^(?:{_PRIORITY})?{DEVICE_LEAD}(?P<stamp>{DEVICE_STAMP}) ?: +{_BODY}"
# Without a counter or a mark before it, `Mar 3 10:00:00 CET: text` would have a program in place of its zone.
_IS_DEVICE = (
    rf"^(?:{FRAME})?(?:(?:\d*:|[*.]|[^\s:]+: ).*?(?:{DEVICE_STAMP}) ?: "
    rf"|(?:{STAMP}): |(?:{YEAR} )?{DAY}(?: \d{{4}})? {CLOCK} [A-Z]{{3,5}}: {_MNEMONIC})"
)
_UPTIME = r"\d\d:\d\d:\d\d(?:\.\d+)?|\d+[ywd]\d+[wdh]"
_TIMELESS = rf"^{_PRIORITY}(?P<stamp>)(?:: ?)?(?:\d+: )*(?:(?:{_UPTIME}): )?(?P<host>){_BODY}"
_TIMELESS_HOST = rf"^{_PRIORITY}(?P<stamp>)(?:\d+: )*(?P<host>[\w.-]+) ?:? (?:(?:{_UPTIME}): )?{_BODY}"
_HAS_HOST = (
    rf"^{FRAME}(?:\d+: )*(?:[\w.-]+ \S+\[\d+\]: |(?:[A-Za-z][\w.-]*|\d+\.[\d.]+) ?:? (?:(?:{_UPTIME}): )?{_MNEMONIC})"
)
_IS_DATED = rf"^{FRAME}(?:1 |(?:\w{{3,4}} )?{DAY}\b|\d{{4}}-\d)"
"""Such a line is meant to have a time, so it is bad if that cannot be read."""


def _fields(pattern: str) -> str:
    """SQL for a line's fields, in one order whatever the pattern's is."""
    names = ("priority", "stamp", "host", "program", "pid", "message")
    return f"CAST({groups('line', pattern)} AS STRUCT({', '.join(f'{name} VARCHAR' for name in names)}))"


def _matches(pattern: str) -> str:
    return f"regexp_matches(line, '{pattern}')"


def _name(names: str, number: str) -> str:
    return f"{names.split()!r}[{number} + 1]"


_VALUES = {
    "time": "moment",
    "host": given("p.host"),
    "program": given("p.program"),
    "pid": r"CASE WHEN regexp_full_match(p.pid, '\d{1,18}') THEN p.pid END",
    "facility": _name(_FACILITIES, "TRY_CAST(p.priority AS INT) // 8"),
    "severity": _name(_SEVERITIES, "TRY_CAST(p.priority AS INT) % 8"),
    "message": "p.message",
}


class Syslog(StampedDecoder):
    """RFC 5424's message id and structured data are left out."""

    schema = log_schemas.SYSLOG
    fault = "the line does not start with a valid syslog time"
    stamps = rf"""
        SELECT *, {given("p.stamp")} AS stamp FROM (
            SELECT *, CASE WHEN {_matches(_USUAL_HEAD)} THEN {_fields(_USUAL_HEAD + "(?P<message>.*)")}
                WHEN {_matches(_IS_5424)} THEN {_fields(_RFC_5424)}
                WHEN {_matches(_IS_DEVICE)} AND {_matches(_DEVICE)} THEN {_fields(_DEVICE)}
                WHEN {_matches(_IS_3164)} THEN {_fields(_RFC_3164)}
                WHEN {_matches(_IS_DATED)} THEN NULL
                WHEN {_matches(_HAS_HOST)} THEN {_fields(_TIMELESS_HOST)}
                ELSE {_fields(_TIMELESS)} END AS p
            FROM lines)"""
    rows = f"SELECT p, {MOMENT} AS moment FROM ({stamps})"
    good = "moment IS NOT NULL OR p.stamp = '-' OR (p.stamp = '' AND TRY_CAST(p.priority AS INT) < 192)"
    values = _VALUES
    omissions = {"RFC 5424's message id or structured data": rf"{_IS_5424}(?:\S+ ){{4}}(?:[^-]|-\S|- \[)"}
    marks = b" ", b"["

    def parse(self, lines: pa.Array, wanted: Callable[[str], bool], block: Block) -> ParsedLines:
        """A record's further lines go on its message."""
        if not pc.any(pc.match_substring(lines, "\n")).as_py():
            return super().parse(lines, wanted, block)
        parts = pc.split_pattern(lines, "\n", max_splits=1)
        parsed = super().parse(pc.list_element(parts, 0), wanted, block)
        if (first := parsed.columns.get("message")) is None:
            return parsed
        rest = pc.list_element(pc.list_slice(parts, 1, 2, return_fixed_size_list=True), 0)
        whole = pc.coalesce(pc.binary_join_element_wise(first, rest, "\n"), first)
        return replace(parsed, columns={**parsed.columns, "message": whole})

    def cut(self, lines: LineBytes, wanted: Callable[[str], bool], block: Block) -> Mapping[str, pa.Array]:
        if not (shape := shape_in(block.data)):
            lines.usual[:] = False
            return {}
        fields = LineCursor(lines)
        fields.jump(shape.width + 1)
        host, name = fields.word(b" "), fields.word()
        has_pid, number = lines.holds(name.end, b"["), fields.word()
        end = np.where(has_pid, number.end, name.end)
        program = FieldSpans(name.start, np.maximum(name.end - ~has_pid, name.start))
        lines.require(lines.holds(end - 1, b": ") & (~has_pid | lines.holds(end - 2, b"]")))
        lines.require(lines.is_given(program))
        columns = {
            "time": self.times(lines, shape, f"{DAY} {CLOCK}|{ISO}", block),
            "host": lines.texts(host),
            "program": lines.made_of(program, _IN_PROGRAMS),
            "pid": lines.numbers(FieldSpans(number.start, np.maximum(number.end - 2, number.start)), has_pid),
        }
        lines.require_match(columns["host"], _USUAL_HOST)
        if wanted("message"):
            columns["message"] = lines.texts(FieldSpans(np.minimum(end + 1, lines.whole.end), lines.whole.end))
        return columns | dict.fromkeys(("facility", "severity"), pa.nulls(len(lines), pa.string()))

    def doubts(self) -> list[NodeError]:
        """A zone's name that says no offset is taken for the read's, which is doubtful unless that uses the name."""
        lines = text.split_lines(next(self.sampled_blocks()))[0]
        lines = lines.filter(pc.match_substring_regex(lines, rf"{CLOCK} [A-Za-z]{{1,7}}(?: ?:| {YEAR})"))
        if not len(lines):
            return super().doubts()
        query = trees.select(f"SELECT DISTINCT upper({ZONE_NAME}) AS name FROM ({self.stamps}) ORDER BY 1")
        zone = time_zone(self.work.timezone)
        usual = [datetime.datetime(datetime.date.today().year, month, 1, tzinfo=zone).tzname() for month in (1, 7)]
        return super().doubts() + [
            NodeError(
                f"{self.file.label}: the name '{name}' does not tell an offset, so its times are read in {zone}",
                "set 'timezone' to the sender's zone",
                setting="timezone",
            )
            for name in self.fetch(query, {"line": lines, "year": pa.nulls(len(lines))})["name"].to_pylist()
            if name and name.isalpha() and name not in (*ZONES, *usual)
        ]
