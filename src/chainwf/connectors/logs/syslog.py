"""Syslog: RFC 3164, RFC 5424, and the files that syslog servers write."""

from chainwf.connectors.logs import schemas
from chainwf.connectors.logs.parsing import groups
from chainwf.connectors.logs.stamps import MOMENT, STAMP, StampedDecoder

_FACILITIES = """kern user mail daemon auth syslog lpr news uucp cron authpriv ftp ntp audit alert clock
    local0 local1 local2 local3 local4 local5 local6 local7"""
_SEVERITIES = "emerg alert crit err warning notice info debug"

_STRUCTURED = r'(?:\[(?:[^\]"]|"(?:[^"\\]|\\.)*")*\])+'
_RFC_5424 = (
    rf"^(?:\d+ )?<(?P<priority>\d{{1,3}})>1 (?P<stamp>{STAMP}|-) (?P<host>\S+) (?P<program>\S+) (?P<pid>\S+) \S+"
    rf" (?:-|{_STRUCTURED})(?: \x{{feff}}?|$)(?P<message>.*)"
)
_RFC_3164 = (
    rf"^(?:(?:\d+ )?<(?P<priority>\d{{1,3}})>)?(?P<stamp>{STAMP})(?: +(?P<host>[^\s\[]*[^\s:\[]))?(?: +|$)"
    r"(?:(?P<program>[^\s\[]*[^\s:\[])(?:\[(?P<pid>[^\]\s]*)\])?:(?: |$))?(?P<message>.*)"
)


def _name(names: str, number: str) -> str:
    return f"{names.split()!r}[{number} + 1]"


def _given(field: str) -> str:
    return f"nullif(nullif(p.{field}, ''), '-')"


_VALUES = {
    "time": "moment",
    "host": _given("host"),
    "program": _given("program"),
    "pid": r"CASE WHEN regexp_full_match(p.pid, '\d{1,18}') THEN p.pid END",
    "facility": _name(_FACILITIES, "TRY_CAST(p.priority AS INT) // 8"),
    "severity": _name(_SEVERITIES, "TRY_CAST(p.priority AS INT) % 8"),
    "message": "p.message",
}


class Syslog(StampedDecoder):
    """RFC 5424's message id and structured data are left out."""

    schema = schemas.SYSLOG
    fault = "the line does not start with a valid syslog time"
    rows = rf"""
        SELECT p, {MOMENT} AS moment FROM (
            SELECT *, {_given("stamp")} AS stamp FROM (
                SELECT year, CASE WHEN regexp_matches(line, '^(\d+ )?<\d+>1 ') THEN {groups("line", _RFC_5424)}
                    ELSE {groups("line", _RFC_3164)} END AS p
                FROM lines))"""
    good = "moment IS NOT NULL OR p.stamp = '-'"
    values = _VALUES
