"""Collected logs."""

from functools import partial
from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from chainwf.connectors.logstore.settings import LogSettings
from chainwf.core.errors import Problem
from chainwf.service.http.dependencies import Children, Here, Limit, Workspace, as_json, paged, place_of
from chainwf.service.http.direct_route import DirectRoute
from chainwf.service.http.failures import Failure
from chainwf.service.log_records import Accepted, Log, Rejected, Storage
from chainwf.service.logs import collector, posts

busy = APIRouter(tags=["logs"], route_class=DirectRoute)
router = APIRouter(tags=["logs"])

_RECORDS = {
    "application/json": {"schema": {"type": "array", "items": {"type": "object"}}},
    "application/x-ndjson": {"schema": {"type": "string"}},
    "application/msgpack": {"schema": {"type": "string", "format": "binary"}},
    "text/plain": {"schema": {"type": "string"}},
}
_TAKES_RECORDS = {"requestBody": {"content": _RECORDS}}


@router.put("/logs/{name}", name="put_records", response_model=Accepted, openapi_extra=_TAKES_RECORDS)
@router.post("/logs/{name}", response_model=Accepted, openapi_extra=_TAKES_RECORDS)
async def post_records(
    access: Here,
    sandbox: Children,
    request: Request,
    name: str,
    idempotency_key: Annotated[str | None, Header(max_length=200, description="Makes a retry safe.")] = None,
) -> Response:
    """JSON, MessagePack or lines of text, perhaps in gzip, deflate, zstd or snappy.

    The answer comes once the records are on disk. If all are rejected it is 422, and has their `reasons` too.
    PUT adds records as POST does, since some shippers use it.
    """
    access.require_writable()
    kind, encoding = request.headers.get("content-type", ""), request.headers.get("content-encoding", "")
    with posts.admitted():
        data = await request.body()
        reply = await run_in_threadpool(posts.take, access, sandbox, name, data, kind, encoding, idempotency_key)
    return _all_rejected(reply) if reply["rejected"] and not reply["accepted"] else as_json(reply)


def _all_rejected(reply: Accepted) -> Response:
    first = reply["reasons"][0]
    problem = Problem(
        message=f"no record could be read: line {first['line']}: {first['reason']}",
        hint="send JSON objects, or lines of text as  Content-Type: text/plain",
    )
    body = {**Failure(error=str(problem), problems=[problem]), **reply}
    return Response(orjson.dumps(body), 422, media_type="application/json")


@router.get("/logs/{name}/rejects", response_model=list[Rejected])
def list_rejects(
    access: Here,
    request: Request,
    name: str,
    before: Annotated[int | None, Query(ge=1, lt=2**62, description="The `id` at which the last page ended.")] = None,
    limit: Limit = 100,
) -> Response:
    """The records that could not be read, the newest first."""
    return paged(request, collector.rejects(access, name, before, limit), limit, "before", "id")


@router.get("/logs")
def list_logs(access: Here) -> list[Log]:
    return collector.listed(access)


@router.get("/logs/{name}/settings")
def get_log_settings(access: Here, name: str) -> LogSettings:
    return collector.settings_of(access, name)


@router.put("/logs/{name}/settings")
def configure_log(access: Here, sandbox: Children, name: str, given: LogSettings) -> LogSettings:
    """They apply to the records that come from now on."""
    collector.configure(access, sandbox, name, given)
    return given


@router.get("/logs/{name}/storage")
def get_log_storage(access: Here, name: str) -> Storage:
    return collector.storage_of(access, name)


@busy.get("/logs/{name}/latest/{table}", response_model=list[dict[str, Any]])
async def get_latest(
    request: Request,
    name: str,
    table: str,
    workspace: Workspace = None,
    key: Annotated[tuple[str, ...], Query(description="Values of the table's first keys, in order.")] = (),
    limit: Annotated[int, Query(ge=1, le=1_000_000)] = 1_000,
) -> Response:
    """The latest record for each key of a real-time table."""
    look = partial(collector.latest, access := await place_of(request, workspace), name, table, key, limit)
    is_quick = limit <= 1_000 and collector.is_at_hand(access, name)
    return Response(look() if is_quick else await run_in_threadpool(look), media_type="application/json")


@router.delete("/logs/{name}", status_code=204)
def delete_log(access: Here, name: str) -> None:
    collector.delete(access, name)
