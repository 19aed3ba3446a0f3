"""What routes take from a request, and the helpers for their replies."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, ParamSpec, TypeVar
from urllib.parse import quote, urlencode

import orjson
from anyio import from_thread
from fastapi import Depends, Query, Request, Response
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StrictBool, StrictFloat, StrictInt
from starlette.concurrency import run_in_threadpool

from chainwf.service.accounts.access import Caller, WorkspaceAccess, enter
from chainwf.service.metadata.store import Store
from chainwf.service.sandbox.pool import Sandbox

API = "/api/v1"
COOKIE = "chainwf_session"
MAX_LISTED = 1_000

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


def _storable(text: str) -> str:
    if "\0" in text:
        raise ValueError("text cannot hold a NUL character")
    return text


Text = Annotated[str, Field(max_length=10_000), AfterValidator(_storable)]
Count = Annotated[int, Field(ge=0, lt=2**31)]
ParamValue = Text | StrictBool | Annotated[StrictInt, Field(ge=-(2**63), lt=2**63)] | StrictFloat
Params = dict[Text, ParamValue]
Limit = Annotated[int, Query(ge=1, le=MAX_LISTED, description="The most entries.")]
Workspace = Annotated[str | None, Query(description="By default, the caller's own.")]


async def quickly(
    store: Store, ask: Callable[Arguments, Result], *arguments: Arguments.args, **named: Arguments.kwargs
) -> Result:
    """For a few indexed reads. SQLite answers them in less time than a change of thread takes."""
    return ask(*arguments, **named) if store.is_local else await run_in_threadpool(ask, *arguments, **named)


async def caller_of(request: Request) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller


async def place_of(request: Request, workspace: Workspace = None) -> WorkspaceAccess:
    caller: Caller = request.scope["caller"]
    return await quickly(caller.store, enter, caller, workspace) if workspace else enter(caller)


async def _sandbox(request: Request) -> Sandbox:
    sandbox: Sandbox = request.app.state.sandbox
    return sandbox


async def _leaving(request: Request) -> Callable[[], bool]:
    return lambda: from_thread.run(request.is_disconnected)


Who = Annotated[Caller, Depends(caller_of)]
Here = Annotated[WorkspaceAccess, Depends(place_of)]
Children = Annotated[Sandbox, Depends(_sandbox)]
HasLeft = Annotated[Callable[[], bool], Depends(_leaving)]


def as_json(value: object, headers: Mapping[str, str] | None = None) -> Response:
    """Without pydantic, which would cost a hot route more than its query does."""
    return Response(orjson.dumps(value), headers=headers, media_type="application/json")


def paged(request: Request, rows: Sequence[Mapping[str, Any]], limit: int, parameter: str, key: str) -> Response:
    """A full page links to the next, which starts at its last entry's `key`."""
    return as_json(rows, next_page(request, parameter, rows[-1][key]) if len(rows) >= limit else None)


def next_page(request: Request, parameter: str, start: object) -> dict[str, str]:
    query = urlencode({**request.query_params, parameter: start})
    return {"link": f'<{quote(request.scope["path"])}?{query}>; rel="next"'}


def attachment(name: str) -> dict[str, str]:
    return {"content-disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}
