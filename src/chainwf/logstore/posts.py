"""Cut a post's body into records."""

import gzip
import io
import json
import re
import zlib
from dataclasses import dataclass, field

import orjson

from chainwf.errors import NodeError

MOST_BYTES = 64 * 2**20
MOST_RECORD_BYTES = 2**20
MOST_REASONS = 100

_DEEPEST = 200
_SPACE = re.compile(r"\s*")


class TooLong(NodeError):
    pass


@dataclass
class Body:
    """`reasons` has the line and the reason of the first records that were `rejected`. In an array, a line is an
    item."""

    lines: list[bytes] = field(default_factory=list)
    rejected: int = 0
    reasons: list[dict[str, object]] = field(default_factory=list)


def records_in(data: bytes, is_packed: bool) -> Body:
    data, body = (_unpacked(data) if is_packed else data).removeprefix(b"\xef\xbb\xbf"), Body()
    for number, line in enumerate(_items(data) or data.split(b"\n"), 1):
        if not (line := line.strip()):
            continue
        try:
            reason = "a record must be a JSON object" if type(record := orjson.loads(line)) is not dict else None
            if len(line) > 2 * _DEEPEST and _is_too_deep(line, record):
                reason = f"the record is nested deeper than the limit of {_DEEPEST}"
        except orjson.JSONDecodeError as error:
            reason = f"not valid JSON: {error.msg}"
        if reason is None and len(line) <= MOST_RECORD_BYTES:
            body.lines.append(line)
        else:
            body.rejected += 1
            reason = reason or f"the record is larger than the limit of {MOST_RECORD_BYTES:,} bytes"
            body.reasons += [{"line": number, "reason": reason}] * (body.rejected <= MOST_REASONS)
    return body


def _is_too_deep(line: bytes, record: object) -> bool:
    level = [record] if line.count(b"{") + line.count(b"[") > _DEEPEST else []
    for _ in range(_DEEPEST if level else 0):
        level = [
            item
            for one in level
            if isinstance(one, dict | list)
            for item in (one.values() if isinstance(one, dict) else one)
        ]
    return bool(level)


def _unpacked(data: bytes) -> bytes:
    try:
        unpacked = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MOST_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise NodeError(f"the body is not whole gzip data: {error}") from None
    if len(unpacked) > MOST_BYTES:
        raise TooLong(f"the body unpacks to more than the limit of {MOST_BYTES:,} bytes")
    return unpacked


def _items(data: bytes) -> list[bytes] | None:
    """If the body is one array, or one object over several lines: each record as it was written, on one line."""
    if not re.match(rb"\s*(\[|\{\s*\n)", data):
        return None
    try:
        whole, text = json.loads(data), data.decode().replace("\n", " ").strip()
    except (ValueError, RecursionError):
        return None
    decoder, items, place = json.JSONDecoder(parse_int=str, parse_float=str), [], 0
    for _ in whole if isinstance(whole, list) else ():
        start = _SPACE.match(text, place + 1).end()  # type: ignore[union-attr]
        end = decoder.raw_decode(text, start)[1]
        items.append(text[start:end].encode())
        place = _SPACE.match(text, end).end()  # type: ignore[union-attr]
    return (items or [b""]) if isinstance(whole, list) else [text.encode()]
