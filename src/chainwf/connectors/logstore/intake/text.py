"""Lines of plain text, and of logfmt."""

import re

import orjson

from chainwf.connectors.formats.logs.escapes import unquoted
from chainwf.connectors.logstore.intake.body import PostedBody, encoding_fault_of, fault_of

_PAIR = re.compile(r'([^\s="]++)(?:=("(?:[^"\\]|\\.)*+"|[^\s"]*+))?(?: ++|\Z)')
_LOGFMT = re.compile(rf"(?=(?:[\w.@-]++ )*+[\w.@\[\]-]++=)(?:{_PAIR.pattern})++")
_LITERAL = re.compile(r"true|false|-?(0|[1-9][0-9]{0,17})(\.[0-9]{0,14}[1-9])?")


def text_records(data: bytes) -> PostedBody:
    """A line that is a JSON object is that record. Any other becomes a record's `message`."""
    body = PostedBody()
    for number, line in enumerate(data.split(b"\n"), 1):
        if not line.strip():
            continue
        if line.lstrip().startswith(b"{") and fault_of(line) is None:
            body.lines.append(line.strip())
        elif b"\0" in line:
            body.reject(number, "it holds a NUL byte, so it is no text", line)
        elif reason := encoding_fault_of(line):
            body.reject(number, reason, line)
        else:
            body.add(number, orjson.dumps({"message": line.decode().removesuffix("\r")}))
    return body


def is_logfmt(line: bytes) -> bool:
    return _LOGFMT.fullmatch(line.decode(errors="replace").strip()) is not None


def logfmt_records(data: bytes) -> PostedBody:
    body = PostedBody()
    for number, line in enumerate(data.split(b"\n"), 1):
        if not line.strip():
            continue
        if reason := encoding_fault_of(line):
            body.reject(number, reason, line)
        elif not is_logfmt(line):
            body.add(number, line.strip())
        elif len(record := dict(pairs := _pairs(line))) < len(pairs):
            body.reject(number, "it has the same key twice", line)
        else:
            body.add(number, orjson.dumps(record))
    return body


def _pairs(line: bytes) -> list[tuple[str, object]]:
    return [(pair[1], _value(pair[2])) for pair in _PAIR.finditer(line.decode().strip())]


def _value(text: str | None) -> object:
    """A key alone is true. A number that would not be written the same way again, such as 007, stays text."""
    if text is None:
        return True
    if text.startswith('"'):
        return unquoted(text[1:-1])
    if _LITERAL.fullmatch(text) and orjson.dumps(value := orjson.loads(text)).decode() == text:
        return value
    return text
