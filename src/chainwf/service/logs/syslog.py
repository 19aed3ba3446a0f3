"""Take in syslog over TCP and UDP."""

import re
import ssl
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import orjson

from chainwf.connectors.files.followers.records import piece
from chainwf.connectors.formats.cells.forms import Cellwork
from chainwf.connectors.formats.logs.syslog import Syslog
from chainwf.connectors.formats.options import ReadOptions
from chainwf.engines.duckdb import DuckDBEngine
from chainwf.service.accounts.access import WorkspaceAccess
from chainwf.service.logs import collector, listeners, posts
from chainwf.service.logs.listeners import MAX_MESSAGE_BYTES, Received
from chainwf.service.sandbox.pool import Sandbox

_LINE_END = "\ufdd0"
"""Stands for a line's end inside a message while that is parsed. Unicode keeps it for such use."""


def listening(
    access: WorkspaceAccess, sandbox: Sandbox, name: str, host: str, port: int, tls: ssl.SSLContext | None = None
) -> AbstractContextManager[None]:
    embedded = DuckDBEngine()

    def keep(messages: list[Received]) -> None:
        work = Cellwork(embedded, collector.timezone_of(access, name))
        posts.take(access, sandbox, name, _records(messages, work))

    def store(messages: list[Received]) -> None:
        listeners.insist("syslog", partial(keep, messages))

    return listeners.listening("syslog", host, port, store, _frames, tls)


def _frames(stream: Any) -> Iterator[bytes]:
    """RFC 6587: a message has its length before it, or else a line's end after it."""
    while head := stream.read(1):
        while head.isdigit() and len(head) < 8 and (more := stream.read(1)):
            head += more
        if re.fullmatch(rb"\d+ ", head) and stream.peek(1)[:1] == b"<":
            for left in range(int(head), 0, -MAX_MESSAGE_BYTES):
                if not (part := stream.read(min(left, MAX_MESSAGE_BYTES))):
                    return
                yield part
        else:
            yield head if head.endswith(b"\n") else head + stream.readline(MAX_MESSAGE_BYTES)


def _records(messages: list[Received], work: Cellwork) -> bytes:
    """A message that is no syslog is kept whole, as `message`."""
    texts = [(data.decode(errors="backslashreplace").rstrip("\r\n\0"), sender) for data, sender, _ in messages]
    texts = [(text, sender) for text, sender in texts if text]
    records: list[dict[str, object]] = [{"message": text, "sender": sender} for text, sender in texts]
    lines = "".join(re.sub(r"\r?\n", _LINE_END, text) + "\n" for text, _ in texts).encode()
    decoder = Syslog(piece("syslog", lines, time.time()), ReadOptions("syslog", timezone=work.timezone), work)
    before = 0
    for block in decoder.blocks():
        cells = decoder.decode(block, lambda name: True)
        for row, values in enumerate(zip(*(column.to_pylist() for column in cells.columns.values()), strict=True)):
            record = dict(zip(cells.columns, values, strict=True))
            record["message"] = (record["message"] or "").replace(_LINE_END, "\n")
            records[before + cells.line(row)] = record | {"sender": texts[before + cells.line(row)][1]}
        before += cells.span
    return b"\n".join(map(orjson.dumps, records))
