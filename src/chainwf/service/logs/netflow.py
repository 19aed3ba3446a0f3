"""Take in NetFlow and IPFIX over UDP."""

import datetime
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import orjson

from chainwf.connectors.formats.flows.exports import DataSet, Exporters
from chainwf.connectors.formats.flows.records import FlowRecord
from chainwf.connectors.logstore.intake.body import Reject
from chainwf.service.accounts.access import WorkspaceAccess
from chainwf.service.logs import listeners, posts
from chainwf.service.logs.listeners import Received
from chainwf.service.sandbox.pool import Sandbox

MAX_UNREAD = 10_000
_MAX_LINES_AT_ONCE = 20_000
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


@contextmanager
def listening(access: WorkspaceAccess, sandbox: Sandbox, name: str, host: str, port: int) -> Iterator[None]:
    intake = _Intake()

    def keep() -> None:
        lines, rejects = intake.lines, intake.rejects
        intake.lines, intake.rejects = [], []
        for first in range(0, len(lines), _MAX_LINES_AT_ONCE):
            body = b"\n".join(lines[first : first + _MAX_LINES_AT_ONCE])
            listeners.insist("flows", partial(posts.take, access, sandbox, name, body))
        if rejects:
            listeners.insist("flows", partial(posts.reject, access, name, rejects))

    def store(messages: list[Received]) -> None:
        intake.take(messages)
        keep()

    with listeners.listening("flows", host, port, store):
        yield
    intake.give_up(0)
    if intake.rejects:
        posts.reject(access, name, intake.rejects)


class _Intake:
    """Records that come before their template wait for it, as they must whenever the server has just started."""

    def __init__(self) -> None:
        self.lines: list[bytes] = []
        self.rejects: list[Reject] = []
        self._exporters = Exporters()
        self._unread: dict[tuple[object, int], deque[tuple[DataSet, str]]] = {}

    def take(self, messages: list[Received]) -> None:
        for data, sender, port in messages:
            try:
                message = self._exporters.read(data, (sender, port))
            except ValueError as error:
                self._reject(data, sender, f"it is not a flow export: {error}")
                continue
            self._add(message.flows, sender)
            for data_set in message.unread:
                self._unread.setdefault((data_set.domain, data_set.number), deque()).append((data_set, sender))
        for key, waiting in list(self._unread.items()):
            while waiting and self._is_settled(*waiting[0]):
                waiting.popleft()
            if not waiting:
                del self._unread[key]
        self.give_up(MAX_UNREAD)

    def give_up(self, most: int) -> None:
        """On the records that have waited longest for a template, until only so many sets are left."""
        excess = sum(map(len, self._unread.values())) - most
        for waiting in self._unread.values():
            while waiting and excess > 0:
                data_set, sender = waiting.popleft()
                self._reject(data_set.data, sender, data_set.complaint)
                excess -= 1

    def _is_settled(self, data_set: DataSet, sender: str) -> bool:
        try:
            flows = self._exporters.flows_in(data_set)
        except ValueError as error:
            self._reject(data_set.data, sender, str(error))
            return True
        self._add(flows or [], sender)
        return flows is not None

    def _add(self, flows: list[FlowRecord], sender: str) -> None:
        for flow in flows:
            times = {name: _EPOCH + datetime.timedelta(microseconds=getattr(flow, name)) for name in ("start", "end")}
            self.lines.append(orjson.dumps(flow._asdict() | times | {"exporter": sender}))

    def _reject(self, data: bytes, sender: str, reason: str) -> None:
        self.rejects.append(Reject(1, f"a packet from {sender}: {reason}", data.hex().encode()))
