"""How the server is reached: through which proxies, and under which address. Each request also gets its id here."""

import ipaddress
import logging
import os
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from chainwf.core.errors import excerpt, invalid
from chainwf.service import log_lines

Network = ipaddress.IPv4Network | ipaddress.IPv6Network

_OWN_PATHS = ("api", "assets", "w", "shared", "health", "metrics")
_SECRET_IN_PATH = re.compile(r"(?<=/shared/)[^/]+")
_GIVEN_ID = re.compile(rb"[\w-]{1,64}")

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Frontage:
    """`origin` and `prefix` make up the address that people type, if that is known."""

    origin: str = ""
    prefix: str = ""
    proxies: Sequence[Network] = ()

    @classmethod
    def of(cls, public_url: str | None, proxies: Sequence[str]) -> "Frontage":
        if public_url and not re.fullmatch(r"https?://[\w.:\[\]-]+(/[\w~-][\w.~-]*)*/?", public_url, re.ASCII):
            raise invalid("--public-url is such as https://example.com/chainwf")
        url, networks = urlsplit(public_url or ""), list[Network]()
        if (first := url.path.strip("/").partition("/")[0]) in _OWN_PATHS:
            raise invalid(f"the path of --public-url cannot start with /{first}, which chainwf uses itself")
        for proxy in proxies:
            try:
                networks.append(ipaddress.ip_network(proxy, strict=False))
            except ValueError:
                raise invalid(
                    f"--trust-proxy: {excerpt(proxy)} is no address or network", "such as 10.0.0.0/24"
                ) from None
        return cls(f"{url.scheme}://{url.netloc}" if public_url else "", url.path.rstrip("/"), networks)

    def trusts(self, address: str) -> bool:
        try:
            parsed = ipaddress.ip_address(address)
        except ValueError:
            return False
        return any((getattr(parsed, "ipv4_mapped", None) or parsed) in network for network in self.proxies)


class FrontageMiddleware:
    """Inside it, paths have no prefix. A proxy may pass that on, or take it off."""

    def __init__(self, app: ASGIApp, frontage: Frontage) -> None:
        self._app, self._frontage, self._prefix = app, frontage, frontage.prefix.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["frontage"], started, prefix = self._frontage, time.perf_counter(), self._frontage.prefix
        if prefix and f"{scope['path']}/".startswith(f"{prefix}/"):
            scope["path"], scope["raw_path"] = (
                scope["path"][len(prefix) :] or "/",
                scope["raw_path"][len(prefix) :] or b"/",
            )
        is_proxied = self._frontage.proxies and self._frontage.trusts(scope["client"][0])
        id = (is_proxied and self._believe_proxy(scope)) or os.urandom(8).hex()
        log_lines.REQUEST.set(id)

        async def marking(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = list(map(self._prefixed, message["headers"])) if prefix else message["headers"]
                message["headers"] = [*headers, (b"x-request-id", id.encode()), (b"x-accel-buffering", b"no")]
                if _log.isEnabledFor(logging.INFO):
                    _log_request(scope, message["status"], time.perf_counter() - started)
            await send(message)

        await self._app(scope, receive, marking)

    def _believe_proxy(self, scope: Scope) -> str | None:
        """The client is the last address that is no trusted proxy's, since a client can write any before it.

        Gives the proxy's id for the request.
        """
        headers = dict(scope["headers"])
        forwarded = b",".join(value for name, value in scope["headers"] if name == b"x-forwarded-for")
        for address in filter(None, map(str.strip, reversed(forwarded.decode("latin-1").split(",")))):
            scope["client"] = re.sub(r"^\[(.*)\](:\d+)?$|^([\d.]+):\d+$", r"\1\3", address)[:100], 0
            if not self._frontage.trusts(scope["client"][0]):
                break
        if headers.get(b"x-forwarded-proto") == b"https":
            scope["scheme"] = "https"
        return given[0].decode() if (given := _GIVEN_ID.fullmatch(headers.get(b"x-request-id", b""))) else None

    def _prefixed(self, header: tuple[bytes, bytes]) -> tuple[bytes, bytes]:
        name, value = header
        if name in (b"location", b"link") and value.startswith((b"/", b"</")):
            return name, value.replace(b"/", self._prefix + b"/", 1)
        return (name, value.replace(b"Path=/", b"Path=%b/" % self._prefix)) if name == b"set-cookie" else header


def _log_request(scope: Scope, status: int, seconds: float) -> None:
    """Without its query or a dashboard's link, which may be secrets."""
    facts = {"status": status, "seconds": round(seconds, 4), "client": scope["client"][0]}
    facts["user"] = scope["caller"].name if "caller" in scope else None
    _log.info("%s %s", scope["method"], _SECRET_IN_PATH.sub("***", scope["path"]), extra={"facts": facts})
