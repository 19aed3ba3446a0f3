"""Collected logs."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import AwareDatetime, Field

from chainwf.logstore.settings import LogSettings
from chainwf.server.asking import Body, Children, Here, Text, Workspace, as_json, place_of
from chainwf.server.direct import DirectRoute
from chainwf.service import logs
from chainwf.service.records import Accepted, Found, Log

busy = APIRouter(tags=["logs"], route_class=DirectRoute)
router = APIRouter(tags=["logs"])

_RECORDS = {
    "application/json": {"schema": {"type": "array", "items": {"type": "object"}}},
    "application/x-ndjson": {"schema": {"type": "string"}},
}


class Search(Body):
    text: Text = Field("", description='Words, "phrases", field:value and field>value. A minus negates a term.')
    first: AwareDatetime | None = Field(None, alias="from")
    last: AwareDatetime | None = Field(None, alias="to", description="It is not included.")
    limit: int = Field(200, ge=1, le=1_000)


@router.post("/logs/{name}", response_model=Accepted, openapi_extra={"requestBody": {"content": _RECORDS}})
async def post_records(
    place: Here,
    sandbox: Children,
    request: Request,
    name: str,
    idempotency_key: Annotated[str | None, Header(max_length=200, description="Makes a retry safe.")] = None,
) -> Response:
    """JSON lines or an array, perhaps in gzip. The answer comes once the accepted records are on disk."""
    place.require_writable()
    with logs.admitted():
        data = await request.body()
        return as_json(
            await run_in_threadpool(logs.take, place, sandbox, name, data, data[:2] == b"\x1f\x8b", idempotency_key)
        )


@router.get("/logs")
def list_logs(place: Here) -> list[Log]:
    return logs.listed(place)


@router.get("/logs/{name}/settings")
def get_log_settings(place: Here, name: str) -> LogSettings:
    return logs.settings_of(place, name)


@router.put("/logs/{name}/settings")
def configure_log(place: Here, sandbox: Children, name: str, given: LogSettings) -> LogSettings:
    """They apply to the records that come from now on."""
    logs.configure(place, sandbox, name, given)
    return given


@router.post("/logs/{name}/search", response_model=Found)
def search_log(place: Here, sandbox: Children, name: str, given: Search) -> Any:
    return logs.search(place, sandbox, name, given.text, given.first, given.last, given.limit)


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
    look = partial(logs.latest, place := await place_of(request, workspace), name, table, key, limit)
    is_quick = limit <= 1_000 and logs.is_at_hand(place, name)
    return Response(look() if is_quick else await run_in_threadpool(look), media_type="application/json")


@router.delete("/logs/{name}", status_code=204)
def delete_log(place: Here, name: str) -> None:
    logs.delete(place, name)
