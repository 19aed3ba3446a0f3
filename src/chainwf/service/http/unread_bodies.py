"""Let a reply reach a client that is still sending.

The server closes a connection whose request it has not read to the end. A client that sends all before it reads then
sees a broken pipe in place of the reason, and one that keeps connections may lose its next request.
"""

import asyncio
from contextlib import suppress

from starlette.types import ASGIApp, Message, Receive, Scope, Send

_PATIENCE_SECONDS = 2


class UnreadBodyMiddleware:
    """Before a reply starts, it discards the rest of the body, or else says that the connection will close."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        is_unread = headers.get(b"content-length", b"0") != b"0" or b"transfer-encoding" in headers
        if not (is_unread and scope["http_version"].startswith("1")):
            return await self._app(scope, receive, send)
        is_coming = b"expect" not in headers  # Such a client sends its body only once it is asked for.

        async def receiving() -> Message:
            nonlocal is_unread, is_coming
            part = await receive()
            is_unread = is_coming = part.get("more_body", False)
            return part

        async def sending(message: Message) -> None:
            if is_unread and message["type"] == "http.response.start":
                with suppress(TimeoutError):
                    async with asyncio.timeout(_PATIENCE_SECONDS):
                        while is_coming:
                            await receiving()
                if is_unread:
                    message["headers"] = [*message["headers"], (b"connection", b"close")]
            await send(message)

        return await self._app(scope, receiving, sending)
