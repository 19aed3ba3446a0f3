"""Take records in the protocols of OpenTelemetry, Elasticsearch and Loki. Success means that they are on disk."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Header, Request, Response
from fastapi.concurrency import run_in_threadpool

from chainwf.connectors.logstore.intake.body import PostedBody
from chainwf.connectors.logstore.intake.compression import unpacked
from chainwf.service.accounts.access import WorkspaceAccess
from chainwf.service.http.dependencies import Children, Here
from chainwf.service.http.shipper_replies import PROTOBUF, elastic_reply, is_json
from chainwf.service.log_records import Accepted
from chainwf.service.logs import bulk_posts, posts
from chainwf.service.refusals import NotFound, Refusal
from chainwf.service.sandbox.pool import Sandbox

router = APIRouter(tags=["logs"])

LogName = Annotated[str, Header(max_length=200, description="The log.")]

_BINARY = {"schema": {"type": "string", "format": "binary"}}
_TAKES_BOTH = {"requestBody": {"content": {PROTOBUF: _BINARY, "application/json": {"schema": {"type": "object"}}}}}
_TAKES_ACTIONS = {"requestBody": {"content": {"application/x-ndjson": {"schema": {"type": "string"}}}}}
_ELASTIC_VERSION = {"number": "8.19.0", "build_flavor": "default", "minimum_wire_compatibility_version": "7.17.0"}
_LICENCE = {"status": "active", "type": "basic", "mode": "basic", "uid": "chainwf"}
_GREETINGS: dict[str, dict[str, Any]] = {
    "": {"name": "chainwf", "cluster_name": "chainwf", "cluster_uuid": "chainwf", "version": _ELASTIC_VERSION},
    "_license": {"license": _LICENCE},
    "_xpack": {"license": _LICENCE, "features": {"ilm": {"available": False, "enabled": False}}},
    "_cluster": {"cluster_name": "chainwf", "status": "green"},
}
_SET_UP = ("_index_template", "_template", "_component_template", "_ilm", "_data_stream", "_alias")
"""A log needs none of these, so each is said to be there."""


@router.post("/otlp/v1/logs", response_class=Response, openapi_extra=_TAKES_BOTH)
async def post_otlp(access: Here, sandbox: Children, request: Request, x_chainwf_log: LogName = "otlp") -> Response:
    """OTLP over HTTP. Records that cannot be kept are counted in `partial_success`."""
    from chainwf.connectors.logstore.intake import otlp

    in_json = is_json(request.scope)
    reply = await _taken(access, sandbox, request, x_chainwf_log, partial(otlp.otlp_records, is_json=in_json))
    body = otlp.otlp_reply(reply["rejected"], _first_reason(reply), in_json)
    return Response(body, media_type="application/json" if in_json else PROTOBUF)


@router.post("/loki/api/v1/push", status_code=204, openapi_extra=_TAKES_BOTH)
async def push_loki(access: Here, sandbox: Children, request: Request, x_chainwf_log: LogName = "loki") -> None:
    """Loki's push protocol. As there, a 400 tells of records that were rejected, while the others are kept."""
    from chainwf.connectors.logstore.intake.loki import loki_records

    in_json = is_json(request.scope)
    reply = await _taken(access, sandbox, request, x_chainwf_log, partial(loki_records, is_json=in_json), not in_json)
    if reply["rejected"]:
        raise Refusal(
            f"{reply['accepted']} records were kept, and {reply['rejected']} rejected: {_first_reason(reply)}"
        )


@router.put("/elastic/{index}/_bulk", include_in_schema=False)
@router.post("/elastic/{index}/_bulk", name="post_index_bulk", response_class=Response, openapi_extra=_TAKES_ACTIONS)
async def post_bulk_to(access: Here, sandbox: Children, request: Request, index: str) -> Response:
    """For actions that name no index, this one is the log."""
    access.require_writable()
    with posts.admitted():
        data, encoding = await request.body(), request.headers.get("content-encoding", "")
        return elastic_reply(await run_in_threadpool(bulk_posts.take, access, sandbox, index, data, encoding))


@router.put("/elastic/_bulk", include_in_schema=False)
@router.post("/elastic/_bulk", response_class=Response, openapi_extra=_TAKES_ACTIONS)
async def post_bulk(access: Here, sandbox: Children, request: Request) -> Response:
    """Elasticsearch's bulk protocol, with the actions `index` and `create`. The index is the log."""
    return await post_bulk_to(access, sandbox, request, "")


@router.api_route("/elastic", methods=["GET", "HEAD"], include_in_schema=False)
@router.api_route("/elastic/{asked:path}", methods=["GET", "HEAD", "PUT"], include_in_schema=False)
async def greet_shipper(request: Request, asked: str = "") -> Response:
    """What Filebeat, Logstash and Vector ask before they send."""
    kind = asked.partition("/")[0]
    if kind in _SET_UP:
        return elastic_reply({"acknowledged": True} if request.method == "PUT" else {})
    if kind not in _GREETINGS or request.method == "PUT":
        raise NotFound("of Elasticsearch's protocol, only _bulk is here", "ingest pipelines are not run")
    return elastic_reply(_GREETINGS[kind])


async def _taken(
    access: WorkspaceAccess,
    sandbox: Sandbox,
    request: Request,
    log: str,
    read: Callable[[bytes], PostedBody],
    is_snappy: bool = False,
) -> Accepted:
    def take(data: bytes) -> Accepted:
        encoding = request.headers.get("content-encoding", "")
        with posts.refusing(access, log, data):
            plain = data if is_snappy and encoding in ("", "snappy") else unpacked(data, encoding)
            body = read(unpacked(plain, "snappy") if is_snappy else plain)
        return posts.keep(access, sandbox, log, body)

    access.require_sendable(log)
    with posts.admitted():
        return await run_in_threadpool(take, await request.body())


def _first_reason(reply: Accepted) -> str:
    return f"record {reply['reasons'][0]['line']}: {reply['reasons'][0]['reason']}" if reply["reasons"] else ""
