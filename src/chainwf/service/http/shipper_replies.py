"""Replies in the forms that the senders of OpenTelemetry, Elasticsearch and Loki understand."""

from collections.abc import Mapping

import orjson
from fastapi import Response
from starlette.types import Scope

from chainwf.service.http.dependencies import API
from chainwf.service.logs.bulk_posts import ERROR_TYPES

PROTOBUF = "application/x-protobuf"

_PROTOCOLS = ("otlp", "elastic", "loki")
_CHALLENGE = {"www-authenticate": 'Basic realm="chainwf"'}


def protocol_of(path: str) -> str | None:
    name = path.removeprefix(f"{API}/").partition("/")[0]
    return name if name in _PROTOCOLS else None


def is_json(scope: Scope) -> bool:
    return b"json" in dict(scope["headers"]).get(b"content-type", b"").lower()


def elastic_reply(body: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    """Elastic's clients refuse a server without that header."""
    content = body if isinstance(body, bytes) else orjson.dumps(body)
    return Response(content, status, {**(headers or {}), "x-elastic-product": "Elasticsearch"}, "application/json")


def refusal_for(scope: Scope, status: int, why: str) -> Response:
    """They drop what gets a 400, and send again what gets a 429 or a 503. So a fault of ours is a 503."""
    status = 400 if status == 422 else 503 if status >= 500 else status
    headers = _CHALLENGE if status == 401 else {"retry-after": "1"} if status in (429, 503) else {}
    match protocol_of(scope["path"]):
        case "elastic":
            error = {"type": ERROR_TYPES.get(status, "illegal_argument_exception"), "reason": why}
            return elastic_reply({"error": {"root_cause": [error], **error}, "status": status}, status, headers)
        case "otlp":
            from chainwf.connectors.logstore.intake.otlp import otlp_refusal

            in_json = is_json(scope)
            return Response(otlp_refusal(why, in_json), status, headers, "application/json" if in_json else PROTOBUF)
    return Response(why, status, headers, "text/plain")
