"""Serve the application on a port until a signal says to stop."""

import asyncio
import resource
import signal
import socket
import ssl
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import anyio.to_thread
from granian.constants import Interfaces, SSLProtocols
from granian.log import LogLevels
from granian.server.embed import Server
from starlette.types import ASGIApp

from chainwf.core.errors import invalid

MAX_CONNECTIONS = 8_192
_THREADS = 200
_GRACE_SECONDS = 2


def free_address(host: str, port: int) -> str:
    """Granian shares its port with any other that asks, which would send each request to one of two servers."""
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        with socket.socket(family) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind(address)
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise invalid(f"cannot listen on {host}:{port}: {cause}", "choose another --host or --port") from None
    return str(address[0])


class Certificate(NamedTuple):
    chain: Path
    key: Path

    def context(self) -> ssl.SSLContext:
        """It also proves that the two can be read, and belong together."""
        try:
            (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(self.chain, self.key, password="")
        except OSError as error:
            cause = (
                "they are no pair in PEM, or the key has a password"
                if isinstance(error, ssl.SSLError)
                else error.strerror
            )
            raise invalid(f"cannot use the certificate {self.chain} with the key {self.key}: {cause}") from None
        return context


def listen(
    app: ASGIApp,
    address: str,
    port: int,
    certificate: Certificate | None,
    stopping: threading.Event,
    ready: Callable[[], None],
) -> None:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 8 * MAX_CONNECTIONS), most_files))
    server = Server(
        app,
        address,
        port,
        interface=Interfaces.ASGINL,
        websockets=False,
        ssl_cert=certificate.chain if certificate else None,
        ssl_key=certificate.key if certificate else None,
        ssl_protocol_min=SSLProtocols.tls12,
        backlog=MAX_CONNECTIONS,
        backpressure=MAX_CONNECTIONS,
        log_level=LogLevels.error,
        log_dictconfig={"loggers": {"_granian": {"propagate": True}}},
    )
    server.on_startup(ready)
    asyncio.run(_until_stopped(server, stopping))


async def _until_stopped(server: Server, stopping: threading.Event) -> None:
    anyio.to_thread.current_default_thread_limiter().total_tokens = _THREADS
    told = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, told.set)
    serving = asyncio.create_task(server.serve())
    serving.add_done_callback(lambda task: told.set())
    await told.wait()
    stopping.set()
    server.stop()
    with suppress(TimeoutError):
        await asyncio.wait_for(serving, _GRACE_SECONDS)
