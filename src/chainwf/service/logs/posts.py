"""Take in records. Posts are parsed side by side, and those that wait for a log are flushed to disk together."""

import hashlib
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast
from weakref import WeakValueDictionary

from chainwf.connectors.logstore.buffer import Buffer, Routed
from chainwf.connectors.logstore.intake.body import PostedBody, Reject
from chainwf.connectors.logstore.intake.compression import TooLong
from chainwf.connectors.logstore.intake.formats import records_in
from chainwf.connectors.logstore.settings import ARCHIVE
from chainwf.core.errors import NodeError
from chainwf.service.accounts import quotas
from chainwf.service.accounts.access import WorkspaceAccess
from chainwf.service.log_records import Accepted, Reason
from chainwf.service.logs.collector import MAX_SHOWN_BYTES, using
from chainwf.service.refusals import Conflict, Refusal, TooLarge, TooMany
from chainwf.service.sandbox.pool import Sandbox
from chainwf.service.sandbox.tasks import logs

MAX_WAITING_BYTES = 2 * 2**30
_MAX_POSTS_AT_ONCE = 32
_MAX_REASONS = 100
_USUAL_PACKING = 2
_MAX_QUOTED_BYTES = 200


@dataclass
class _Post:
    """Unless it `is_routed`, it is for a log without rules."""

    body: PostedBody
    routed: Routed
    received: float
    key: str | None
    is_routed: bool = False
    reply: Future[Accepted | None] = field(default_factory=Future)


@dataclass
class _Queue:
    posts: deque[_Post] = field(default_factory=deque)
    turn: threading.Lock = field(default_factory=threading.Lock)


_posting = threading.BoundedSemaphore(_MAX_POSTS_AT_ONCE)
_queues = WeakValueDictionary[Path, _Queue]()
_finding = threading.Lock()


@contextmanager
def admitted() -> Iterator[None]:
    if not _posting.acquire(blocking=False):
        raise TooMany(f"{_MAX_POSTS_AT_ONCE} posts are being taken in already", "send it again")
    try:
        yield
    finally:
        _posting.release()


def take(
    access: WorkspaceAccess,
    sandbox: Sandbox,
    name: str,
    data: bytes,
    content_type: str = "",
    content_encoding: str = "",
    key: str | None = None,
) -> Accepted:
    """When it returns, the records are on disk, and so are the rejects."""
    access.require_writable()
    with refusing(access, name, data):
        body = records_in(data, content_type, content_encoding)
    return keep(access, sandbox, name, body, key)


@contextmanager
def refusing(access: WorkspaceAccess, name: str, data: bytes) -> Iterator[None]:
    """Senders drop a body that is refused, and few people watch them. So the refusal shows among the rejects."""
    try:
        yield
    except NodeError as error:
        reject(access, name, [Reject(1, error.message, data[:MAX_SHOWN_BYTES])])
        raise (TooLarge if isinstance(error, TooLong) else Refusal)(error.message, error.hint) from None


def keep(access: WorkspaceAccess, sandbox: Sandbox, name: str, body: PostedBody, key: str | None = None) -> Accepted:
    quotas.require_room(access.store, access.workspace, sum(map(len, body.lines)) // _USUAL_PACKING)
    received, key = time.time(), key if body.lines else None  # It then stays free for the corrected post.
    if reply := _committed(access, name, _Post(body, Routed({ARCHIVE: body.lines}), received, key)):
        return reply
    with using(access, name) as buffer:
        settings, tables = buffer.note("settings", {}), list(buffer.note("tables", {}))
    routed = sandbox.ask(access, logs.route, body.lines, name.lower(), settings, tables, received)
    return cast(Accepted, _committed(access, name, _Post(body, routed, received, key, is_routed=True)))


def reject(access: WorkspaceAccess, name: str, rejects: Sequence[Reject]) -> None:
    quotas.require_room(access.store, access.workspace)
    with using(access, name, create=True) as buffer, buffer.transaction(writing=True):
        buffer.add_rejects(rejects, time.time())


def _committed(access: WorkspaceAccess, name: str, post: _Post) -> Accepted | None:
    """None if it has yet to go through the log's rules. Whoever has the turn commits all that wait."""
    post.routed.packed  # noqa: B018 (packed outside the turn)
    with _finding:
        queue = _queues.setdefault(access.home / "logs" / name.lower(), _Queue())
    queue.posts.append(post)
    with queue.turn:
        if not post.reply.done():
            posts = [queue.posts.popleft() for _ in range(len(queue.posts))]
            try:
                outcomes = _commit(access, name, posts)
            except Exception as error:
                outcomes = [error] * len(posts)
            for one, outcome in zip(posts, outcomes, strict=True):
                one.reply.set_exception(outcome) if isinstance(outcome, Exception) else one.reply.set_result(outcome)
    return post.reply.result()


def _commit(access: WorkspaceAccess, name: str, posts: Sequence[_Post]) -> list[Accepted | Exception | None]:
    with using(access, name, create=True) as buffer, buffer.transaction(writing=True):
        has_rules = bool(buffer.note("settings", {}).get("rules"))
        is_full = buffer.note("bytes", 0) > MAX_WAITING_BYTES
        return [
            None if has_rules and post.body.lines and not post.is_routed else _added(buffer, post, is_full)
            for post in posts
        ]


def _added(buffer: Buffer, post: _Post, is_full: bool) -> Accepted | Refusal:
    body, key = post.body, post.key
    digest = hashlib.sha256(b"\n".join(body.lines)).hexdigest()[:32] if key else ""
    if key and (earlier := buffer.reply_to(key)):
        if earlier[0] != digest:
            return Conflict("that Idempotency-Key was used for other records", "give each post its own")
        return cast(Accepted, earlier[1])
    if is_full:
        return TooMany(f"the buffer of the log '{buffer.name}' is full", buffer.note("error") or "send it again later")
    reasons = [
        Reason(line=line, reason=reason, text=data[:_MAX_QUOTED_BYTES].decode(errors="backslashreplace"))
        for line, reason, data in body.rejects[:_MAX_REASONS]
    ]
    reply = Accepted(accepted=len(body.lines), rejected=len(body.rejects), reasons=reasons)
    buffer.add(post.routed, post.received)
    if body.rejects:
        buffer.add_rejects(body.rejects, post.received)
    if key:
        buffer.remember(key, digest, reply)
    return reply
