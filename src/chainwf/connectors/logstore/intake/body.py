"""The records of one post, and the rules that each must meet."""

import datetime
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import orjson

from chainwf.core.errors import NodeError

MAX_RECORD_BYTES = 2**20
MAX_DEPTH = 200
MAX_REJECTS = 100_000

TOO_DEEP = f"the record is nested deeper than the limit of {MAX_DEPTH}"

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_NOT_FINITE = re.compile(r"-?(nan|inf|infinity)\s*[,}\]]", re.IGNORECASE)


class Reject(NamedTuple):
    """`line` counts records instead where a body is an array, or has no lines."""

    line: int
    reason: str
    data: bytes


@dataclass
class PostedBody:
    """Each of the `lines` is a JSON object."""

    lines: list[bytes] = field(default_factory=list)
    rejects: list[Reject] = field(default_factory=list)

    @classmethod
    def of(cls, records: Sequence[Mapping[str, object]]) -> "PostedBody":
        """Of records that have been decoded already."""
        body = cls()
        for number, record in enumerate(records, 1):
            try:
                line = orjson.dumps(record, option=orjson.OPT_UTC_Z)
            except orjson.JSONEncodeError as error:
                body.reject(number, f"it cannot be written as JSON: {error}", b"")
                continue
            body.lines.append(line) if len(line) <= 2 * MAX_DEPTH else body.add(number, line)
        return body

    def add(self, line: int, data: bytes) -> None:
        if reason := fault_of(data):
            self.reject(line, reason, data)
        else:
            self.lines.append(data.replace(b"\n", b" "))

    def reject(self, line: int, reason: str, data: bytes) -> None:
        if len(self.rejects) == MAX_REJECTS:
            first = self.rejects[0]
            raise NodeError(
                f"the body has more bad records than the limit of {MAX_REJECTS:,}", f"line {first.line}: {first.reason}"
            )
        self.rejects.append(Reject(line, reason, data))


def time_of(nanoseconds: int) -> datetime.datetime:
    return _EPOCH + datetime.timedelta(0, 0, nanoseconds // 1_000)


def fault_of(data: bytes) -> str | None:
    """Why some JSON cannot be a record."""
    try:
        record = orjson.loads(data)
    except orjson.JSONDecodeError as error:
        cause = "it has no NaN or infinity" if _NOT_FINITE.match(error.doc, error.pos) else error.msg
        return encoding_fault_of(data) or f"not valid JSON at character {error.pos + 1}: {cause}"
    if type(record) is not dict:
        return "a record must be a JSON object"
    if len(data) <= 2 * MAX_DEPTH:
        return None
    if len(data) > MAX_RECORD_BYTES:
        return f"the record is larger than the limit of {MAX_RECORD_BYTES:,} bytes"
    if data.count(b"{") + data.count(b"[") > MAX_DEPTH and _is_too_deep(record):
        return TOO_DEEP
    return None


def encoding_fault_of(data: bytes) -> str | None:
    try:
        data.decode()
    except UnicodeDecodeError as error:
        return f"byte {error.start + 1} is not valid UTF-8"
    return None


def _is_too_deep(record: object) -> bool:
    level = [record]
    for _ in range(MAX_DEPTH):
        level = [
            item
            for one in level
            if isinstance(one, dict | list)
            for item in (one.values() if isinstance(one, dict) else one)
        ]
    return bool(level)
