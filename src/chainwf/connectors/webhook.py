"""Post JSON to a webhook. Its URL is a secret, so no message holds it."""

import hashlib
from collections.abc import Mapping, Sequence
from urllib.parse import urlsplit

from chainwf.errors import NodeError, Problem, storable

_PATIENCE_SECONDS = 15
_SLACK_MARKUP = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def require_webhook(name: str, url: str) -> None:
    if not url.lower().startswith(("http://", "https://")):
        raise NodeError(f"the connection '{name}' is no webhook: its URL is not http or https", setting="connection")


def post(name: str, url: str, text: str, details: Mapping[str, object], token: str) -> None:
    """`text` is what chat services show. A receiver can tell a repeat by its Idempotency-Key."""
    import httpx

    require_webhook(name, url)
    headers = {"Idempotency-Key": hashlib.sha256(token.encode()).hexdigest()[:32]}
    try:
        text = text.translate(_SLACK_MARKUP) if urlsplit(url).hostname == "hooks.slack.com" else text
        body = {"text": text, **details}
        with httpx.stream("POST", url, json=body, headers=headers, timeout=_PATIENCE_SECONDS) as reply:
            status = reply.status_code
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise NodeError(f"cannot reach the webhook '{name}': {type(error).__name__}", setting="connection") from None
    if not 200 <= status < 300:
        raise NodeError(f"the webhook '{name}' answered {status}", setting="connection")


def post_failure(name: str, url: str, workflow: str, run: str, problems: Sequence[Problem]) -> None:
    errors = [storable(str(problem)) for problem in problems if problem.severity == "error"][:20]
    details = {"workflow": workflow, "run": run, "state": "failed", "problems": errors}
    post(name, url, "\n".join([f"{workflow} failed", *errors[:1]]), details, f"{run} failed")
