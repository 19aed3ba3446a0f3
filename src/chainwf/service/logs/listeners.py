"""Listen on a port for senders that wait for no answer. What has not been stored yet is lost in a crash."""

import logging
import queue
import socket
import socketserver
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NamedTuple

from chainwf.core.errors import ChainwfError, NodeError, invalid

MAX_MESSAGE_BYTES = 2**16
_MAX_WAITING = 100_000
_MAX_AT_ONCE = 500
_MAX_CONNECTIONS = 1_000
_HANDSHAKE_SECONDS = 10

_log = logging.getLogger(__name__)


class Received(NamedTuple):
    data: bytes
    sender: str
    port: int


Store = Callable[[list[Received]], None]
Framing = Callable[[Any], Iterator[bytes]]


@contextmanager
def listening(
    what: str, host: str, port: int, store: Store, frames: Framing | None = None, tls: ssl.SSLContext | None = None
) -> Iterator[None]:
    """On UDP, with `frames` on TCP too, and with `tls` on TCP alone.

    When too many messages wait, TCP slows its senders down, and UDP drops.
    """
    waiting, room = queue.Queue[Received | None](_MAX_WAITING), threading.Semaphore(_MAX_CONNECTIONS)

    class Stream(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            if frames and room.acquire(blocking=False):
                with suppress(OSError), _secured(self.request, tls) as peer, peer.makefile("rb") as stream:
                    for message in frames(stream):
                        waiting.put(Received(message, *self.client_address[:2]))
                room.release()

    class Datagram(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            waiting.put(Received(self.request[0], *self.client_address[:2]))

    class Tcp(socketserver.ThreadingTCPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        allow_reuse_address = daemon_threads = True
        block_on_close, request_queue_size = False, 128

    class Udp(socketserver.UDPServer):
        address_family, max_packet_size = Tcp.address_family, MAX_MESSAGE_BYTES

    storing = threading.Thread(target=_drain, args=(waiting, store), name=what, daemon=True)
    with ExitStack() as stack:
        try:
            servers: list[socketserver.TCPServer] = [] if tls else [stack.enter_context(Udp((host, port), Datagram))]
            if frames:
                servers.append(stack.enter_context(Tcp((host, port), Stream)))
        except OSError as error:
            raise invalid(f"cannot listen for {what} on {host}:{port}: {error.strerror}") from None
        for server in servers:
            server.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**23)
            threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
            stack.callback(server.shutdown)
        storing.start()
        yield
    with suppress(queue.Full):
        waiting.put(None, timeout=5)
    storing.join(5)


def _secured(peer: socket.socket, tls: ssl.SSLContext | None) -> socket.socket:
    if tls:
        peer.settimeout(_HANDSHAKE_SECONDS)
        (peer := tls.wrap_socket(peer, server_side=True)).settimeout(None)
    return peer


def insist(what: str, keep: Callable[[], object]) -> None:
    """Try until the log takes it, since no sender will send it again."""
    while True:
        try:
            keep()
            return
        except (ChainwfError, NodeError) as error:
            _log.error("%s: %s", what, error)
            time.sleep(2)


def _drain(waiting: queue.Queue[Received | None], store: Store) -> None:
    is_over = False
    while not is_over:
        taken = [waiting.get()]
        time.sleep(0.02 if waiting.qsize() < _MAX_AT_ONCE else 0)
        taken += [waiting.get() for _ in range(min(waiting.qsize(), _MAX_AT_ONCE))]
        is_over = None in taken
        store(list(filter(None, taken)))
