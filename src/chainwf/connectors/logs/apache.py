"""Access logs in the common and combined formats, as Apache and nginx write them."""

from chainwf.connectors.logs import schemas
from chainwf.connectors.logs.parsing import LogDecoder, groups

_TIME = r"\d\d/\w{3}/\d{4}:\d\d:\d\d:\d\d [-+]\d{4}"
_QUOTED = r'[^"\\]*(?:\\.[^"\\]*)*'
# Testing a line is many times faster than capturing from it, so the usual lines are tested, then split.
_USUAL = rf'[^ ",]+ [^ "]+ [^ "]+ \[{_TIME}\] "[^"\\]*" \d{{3}} (\d{{1,18}}|-)( "[^"\\]*" "[^"\\]*"( .*)?)?'
_ANY = (
    r"^\s*(?:[\w.-]+:\d+ |[\w.-]*[A-Za-z][\w.-]* )??(?P<client>[^\s,]+)(?:, ?[^\s,]+)* "
    rf"(?:\S+ (?P<user>\S+)|- (?P<full_name>[^-\[].*?)) +\[(?P<time>{_TIME})\] "
    r'"(?P<request>(?:[^\\]|\\.)*?)" (?P<status>\d{3}|-) (?P<bytes>\d{1,18}|-)'
    rf'(?: "(?P<referrer>{_QUOTED})(?:" "(?P<agent>(?:[^\\]|\\.)*?)(?:"(?:\s.*)?|\\?)|"(?:\s.*)?)?|\s.*)?$'
)


def _unescaped(text: str) -> str:
    return rf"""regexp_replace(replace({text}, '\x22', '"'), '\\(["\\])', '\1', 'g')"""


def _either(usual: str, other: str) -> str:
    return f"CASE WHEN p IS NULL THEN {usual} ELSE {other} END"


def _field(name: str, usual: str) -> str:
    return f"nullif(nullif({_either(usual, _unescaped(f'p.{name}'))}, '-'), '')"


_HEAD, _TAIL = "string_split(q[1], ' ')", "string_split(q[3], ' ')"
_REQUEST = _field("request", "q[2]")
_IS_HTTP = r"regexp_full_match(request, '[A-Z][A-Z_-]* (\S+|\S.* [A-Z]+/\d(\.\d)?)')"
_PROTOCOL = r"regexp_extract(right(request, 12), ' ([A-Z]+/\d(\.\d)?)$', 1)"
_STAMP = _either("left(right(q[1], 28), 26)", "p.time")
_OFFSET = "TRY_CAST(right(stamp, 5) AS BIGINT)"
_PATH_END = f"-1 - coalesce(length(nullif({_PROTOCOL}, '')) + 1, 0)"
_VALUES = {
    "client": _field("client", f"{_HEAD}[1]"),
    "user": f"""nullif(nullif({_either(f"{_HEAD}[3]", "p.user || p.full_name")}, '-'), '""')""",
    "time": f"make_timestamptz(epoch_us(clock) - 60000000 * ({_OFFSET} // 100 * 60 + {_OFFSET} % 100))",
    "request": "request",
    "method": "CASE WHEN is_http THEN left(request, strpos(request, ' ') - 1) END",
    "path": f"CASE WHEN is_http THEN request[strpos(request, ' ') + 1 : {_PATH_END}] END",
    "protocol": f"CASE WHEN is_http THEN nullif({_PROTOCOL}, '') END",
    "status": f"CAST(nullif(nullif({_either(f'{_TAIL}[2]', 'p.status')}, '-'), '') AS BIGINT)",
    "bytes": f"CAST(nullif(nullif({_either(f'{_TAIL}[3]', 'p.bytes')}, '-'), '') AS BIGINT)",
    "referrer": _field("referrer", "q[4]"),
    "agent": _field("agent", "q[6]"),
}


class Apache(LogDecoder):
    """A virtual host before the client, and any fields after the agent, are left out."""

    schema = schemas.APACHE
    fault = "the line is not in the common or combined log format"
    fault_hint = "for a format of your own, use  format: text  with a 'pattern'"
    rows = f"""
        SELECT *, try_strptime(left(stamp, 20), '%d/%b/%Y:%H:%M:%S') AS clock, {_IS_HTTP} AS is_http FROM (
            SELECT *, {_REQUEST} AS request, {_STAMP} AS stamp FROM (
                SELECT string_split(line, '"') AS q,
                    CASE WHEN NOT regexp_full_match(line, '{_USUAL}') THEN {groups("line", _ANY)} END AS p
                FROM lines))"""
    good = "clock IS NOT NULL"
    values = _VALUES
