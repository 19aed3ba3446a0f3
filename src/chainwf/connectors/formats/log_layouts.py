"""Read the `log_format` of nginx, or the `LogFormat` of Apache, as a row of fields with nginx's names."""

import re
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from chainwf.connectors.formats import log_schemas
from chainwf.connectors.formats.decoding.names import Names
from chainwf.core.errors import NodeError, excerpt
from chainwf.core.plan.schema import INSTANT, INTEGER, NUMBER, TEXT, UNTYPED, Column, Schema

MAX_FIELDS = 200
REQUEST_PARTS = ("method", "path", "protocol")

_COLUMNS = {
    "remote_addr": "client",
    "remote_user": "user",
    **dict.fromkeys(("time_local", "time_iso8601", "msec"), "time"),
    "request_method": "method",
    "request_uri": "path",
    "server_protocol": "protocol",
    "body_bytes_sent": "bytes",
    "http_referer": "referrer",
    "http_user_agent": "agent",
}
_TYPES = {
    r"time_local|time_iso8601|msec": INSTANT,
    r"(upstream_)?(status|bytes_sent|bytes_received)|body_bytes_sent|(request|content|upstream_response)_length"
    r"|connection(_requests)?|(remote|server)_port|pid|keepalive_requests|bytes_transferred": INTEGER,
    r"(request|connection|upstream_(response|connect|header|queue))_time|gzip_ratio": NUMBER,
    r"(sent_|upstream_)?(http|cookie)_.*|(ssl|remote|server|request|upstream)_.*|request|host(name)?|uri|args"
    r"|query_string|scheme|pipe|log_id": TEXT,
}
_DIRECTIVES = dict(
    pair.split(":")
    for pair in [
        "a:remote_addr",
        "h:remote_addr",
        "A:server_addr",
        "b:body_bytes_sent",
        "B:body_bytes_sent",
        "f:request_filename",
        "H:server_protocol",
        "I:request_length",
        "k:keepalive_requests",
        "l:ident",
        "L:log_id",
        "m:request_method",
        "O:bytes_sent",
        "p:server_port",
        "P:pid",
        "q:query_string",
        "r:request",
        "R:handler",
        "s:status",
        "S:bytes_transferred",
        "u:remote_user",
        "U:uri",
        "v:server_name",
        "V:host",
        "X:connection_status",
    ]
)
_PREFIXES = {"i": "http_", "o": "sent_http_", "C": "cookie_", "e": "", "n": "", "x": "", "c": "ssl_"}
_PER_SECOND = {"": 1, "s": 1, "sec": 1, "ms": 1_000, "msec": 1_000, "us": 1_000_000, "usec": 1_000_000}
_FRACTIONS = {"msec_frac": "%g", "usec_frac": "%f"}
_SHORT_FORMS = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S", "%D": "%m/%d/%y", "%R": "%H:%M", "%e": "%d", "%h": "%b"}

_STRING = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
_STATEMENTS = (
    rf"log_format\s+\w+\s+(?:escape=(?P<escape>\w+)\s+)?(?P<strings>(?:{_STRING}\s*)+);?",
    rf"(?i:LogFormat|CustomLog\s+\S+)\s+(?P<strings>{_STRING})(?:\s+[\w=!-]+)?",
    rf"(?:escape=(?P<escape>\w+)\s+)?(?P<strings>(?:'(?:[^'\\]|\\.)*'\s*)+|{_STRING});?",
)
_VARIABLE = re.compile(r"\$(?:\{(\w+)\}|(\w+))")
_DIRECTIVE = re.compile(r"%U%q|%[<>]?!?[\d,]*[<>]?(?:\{([^}]*)\})?[<>]?(\^..|.)")
_CLOCKS = re.compile(r"%\{[^}]*%[^}]*\}t(?:[ .,:T]?%\{(?:[^}]*%[^}]*|[mu]sec_frac)\}t)*")


class LogField(NamedTuple):
    """`after` is the text up to the next field. A time may have a `spelling`, and a count of time a unit."""

    variable: str
    after: str = ""
    spelling: str | None = None
    per_second: int = 1
    column: str = ""

    @property
    def type(self) -> str:
        """For a variable that nginx does not define, it is inferred."""
        return next((type for names, type in _TYPES.items() if re.fullmatch(names, self.variable)), UNTYPED)


@dataclass(frozen=True)
class LogLayout:
    lead: str
    fields: tuple[LogField, ...]
    is_json: bool

    @property
    def schema(self) -> Schema:
        columns, own = [], {field.column for field in self.fields}
        for field in (field for field in self.fields if field.column):
            columns.append(log_schemas.APACHE.find(field.column) or Column(field.column, field.type))
            if field.column == "request":
                columns += [Column(name, TEXT) for name in REQUEST_PARTS if name not in own]
        return Schema.of(columns)


@cache
def layout_of(given: str) -> LogLayout:
    """Of the format alone, or of the whole statement as the server's configuration has it."""
    text, escape = given.strip(), None
    if found := next(filter(None, (re.fullmatch(form, text, re.DOTALL) for form in _STATEMENTS)), None):
        text = "".join(string[1:-1] for string in re.findall(_STRING, found["strings"], re.DOTALL))
        escape = found.groupdict().get("escape")
    text = re.sub(r"""\\(["'\\t])""", lambda mark: mark[1].replace("t", "\t"), text.replace("\\\n", ""))
    if "\n" in text:
        raise _fault("it has several lines", "give the whole statement with its quotes, or the format on one line")
    lead, fields = _of_nginx(text) if _VARIABLE.search(text) else _of_apache(text)
    if not 0 < len(fields) <= MAX_FIELDS:
        raise _fault(f"it must have from 1 to {MAX_FIELDS} fields", "such as $remote_addr for nginx, or %h for Apache")
    return LogLayout(lead, _named(fields), escape == "json" or (escape is None and lead.startswith("{")))


def _of_nginx(text: str) -> tuple[str, list[LogField]]:
    lead, *parts = _VARIABLE.split(text)
    names = [braced or bare for braced, bare in zip(parts[0::3], parts[1::3], strict=True)]
    return lead, [LogField(name.lower(), after) for name, after in zip(names, parts[2::3], strict=True)]


def _of_apache(text: str) -> tuple[str, list[LogField]]:
    text = _CLOCKS.sub(lambda run: "%{" + re.sub(r"%\{([^}]*)\}t", _clock, run[0]) + "}t", text)
    texts, fields, place = [""], [], 0
    for found in _DIRECTIVE.finditer(text):
        texts[-1], place = texts[-1] + text[place : found.start()], found.end()
        if found[2] == "%":
            texts[-1] += "%"
            continue
        is_bracketed = found[2] == "t" and not found[1]
        texts[-1] += "[" * is_bracketed
        texts.append("]" * is_bracketed)
        fields.append(_field(found[1] or "", found[2]) if found[2] else LogField("request_uri"))
    texts[-1] += text[place:]
    if all(field.variable != "body_bytes_sent" for field in fields):  # Debian's combined format has %O for %b.
        fields = [LogField("body_bytes_sent") if field.variable == "bytes_sent" else field for field in fields]
    return texts[0], [field._replace(after=after) for field, after in zip(fields, texts[1:], strict=True)]


def _clock(directive: re.Match[str]) -> str:
    spelling = re.sub(r"^(begin|end):", "", directive[1])
    return _FRACTIONS.get(spelling) or re.sub("%.", lambda code: _SHORT_FORMS.get(code[0], code[0]), spelling)


def _field(argument: str, letter: str) -> LogField:
    if letter in _PREFIXES and argument:
        return LogField(_PREFIXES[letter] + re.sub(r"\W", "_", argument.lower()))
    if letter == "t" and (not argument or "%" in argument):
        return LogField("time_local", spelling=argument or None)
    if letter in "tTD" and (unit := re.sub(r"^(begin|end):", "", argument) or "us" * (letter == "D")) in _PER_SECOND:
        return LogField("msec" if letter == "t" else "request_time", per_second=_PER_SECOND[unit])
    if (letter, argument) in (("p", "remote"), ("P", "tid"), ("P", "hextid")):
        return LogField("remote_port" if letter == "p" else "thread")
    if letter not in _DIRECTIVES:
        raise _fault(f"{excerpt(f'%{{{argument}}}{letter}' if argument else f'%{letter}')} is no field that is known")
    return LogField(_DIRECTIVES[letter])


def _named(fields: list[LogField]) -> tuple[LogField, ...]:
    """Of two fields for one column, the later keeps its variable's name. The ident, always a dash, gets none."""
    names, taken, named = Names(), {"ident"}, []
    for field in fields:
        usual = _COLUMNS.get(field.variable, field.variable)
        named.append(
            field._replace(column="" if usual == "ident" else names.unused(field.variable if usual in taken else usual))
        )
        taken.add(usual)
    return tuple(named)


def _fault(cause: str, hint: str | None = None) -> NodeError:
    return NodeError(f"log_format: {cause}", hint, setting="log_format")
