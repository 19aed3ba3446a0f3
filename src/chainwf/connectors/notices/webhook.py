"""Post JSON to a webhook. Its URL is a secret, so no message holds it."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from chainwf.connectors.notices import chats
from chainwf.connectors.retry_after import BUSY_STATUSES, seconds_asked
from chainwf.connectors.urls import parse_url
from chainwf.core.errors import NodeError
from chainwf.core.plan.backoff import Busy

if TYPE_CHECKING:
    import httpx

_PATIENCE_SECONDS = 15
_STATUS_IN_TEAMS_REPLY = re.compile(rb"returned HTTP error (\d{3})")


def require_webhook(name: str, url: str) -> None:
    if not url.lower().startswith(("http://", "https://")):
        raise NodeError(
            f"the connection '{name}' is no webhook: its URL is not http or https, nor smtp for e-mail",
            setting="connection",
        )


def post(name: str, url: str, text: str, details: Mapping[str, object], token: str, ending: str = "") -> None:
    """One try. Chat services show `text` and `ending`. A receiver can tell a repeat by its Idempotency-Key."""
    import httpx

    require_webhook(name, url)
    address = parse_url(url, name)
    headers = {"Idempotency-Key": hashlib.sha256(token.encode()).hexdigest()[:32], **address.headers}
    try:
        target = httpx.URL(address.encoded())
        chat = chats.chat_at(target.host, target.path)
        if chat is chats.DISCORD:
            # Its Slack form cannot turn mentions off; and without `wait` it accepts a message that it then drops.
            target = target.copy_with(path=target.path.removesuffix("/slack")).copy_set_param("wait", "true")
        body = chats.body_for(chat, target.host, text, ending, details)
        with httpx.stream("POST", target, json=body, headers=headers, timeout=_PATIENCE_SECONDS) as reply:
            status = _teams_status(reply) if chat is chats.TEAMS_CONNECTOR else reply.status_code
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        message = f"cannot reach the webhook '{name}': {type(error).__name__}"
        raise NodeError(message, address.hint, setting="connection") from None
    message = f"the webhook '{name}' answered {status}"
    if status in BUSY_STATUSES:
        raise Busy(message, token, seconds_asked(reply.headers))
    if not 200 <= status < 300:
        raise NodeError(message, address.hint, setting="connection")


def _teams_status(reply: httpx.Response) -> int:
    """A connector answers 200 to a message that Teams refused, and puts the real status in its text."""
    found = _STATUS_IN_TEAMS_REPLY.search(next(reply.iter_bytes(1_000), b""))
    return int(found[1]) if found and reply.is_success else reply.status_code
