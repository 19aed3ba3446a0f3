"""Every error is JSON: its cause in one text, and each problem with its place."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from sqlalchemy.exc import OperationalError, TimeoutError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Scope
from typing_extensions import TypedDict

from chainwf.core.errors import ChainwfError, NodeError, Problem, storable
from chainwf.service.http.shipper_replies import protocol_of, refusal_for
from chainwf.service.refusals import Refusal

_MAX_PROBLEMS = 200


class Failure(TypedDict):
    error: str
    problems: list[Problem]


def handle_failures(app: FastAPI) -> None:
    kinds = (ChainwfError, NodeError, RequestValidationError, HTTPException, OperationalError, TimeoutError)
    for kind in (*kinds, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _handled)


def failure(error: Exception, scope: Scope) -> Response:
    reply = partial(_reply, scope)
    match error:
        case ChainwfError():
            return reply(error.status if isinstance(error, Refusal) else 422, error.problems)
        case NodeError():
            return reply(422, [error.problem()])
        case RequestValidationError():
            return reply(422, [Problem(message=_worded(detail)) for detail in error.errors()[:_MAX_PROBLEMS]])
        case HTTPException():
            return reply(error.status_code, [Problem(message=error.detail)], error.headers)
        case ClientDisconnect():
            return reply(400, [Problem(message="the request was cut short")])
        case OperationalError() | TimeoutError():
            return reply(503, [Problem(message="the database does not answer", hint="try again")])
    return reply(500, [Problem(message="chainwf failed", hint="the server's log has the cause")])


async def _handled(request: Request, error: Exception) -> Response:
    return failure(error, request.scope)


def _worded(detail: Mapping[str, Any]) -> str:
    if detail["type"] == "json_invalid":
        return f"the body is not JSON: {detail['ctx']['error']} at character {detail['loc'][-1]}"
    if isinstance(detail.get("input"), bytes):
        return "the body must be sent as  Content-Type: application/json"
    where = ".".join(map(str, detail["loc"][1:] or detail["loc"]))
    return storable(f"{where[:200]}: {detail['msg'].removeprefix('Value error, ')}")


def _reply(
    scope: Scope, status: int, problems: Sequence[Problem], headers: Mapping[str, str] | None = None
) -> Response:
    errors = [problem for problem in problems if problem.severity == "error"]
    body = Failure(error="\n".join(map(str, errors[:10])), problems=list(problems[:_MAX_PROBLEMS]))
    if protocol_of(scope["path"]):
        return refusal_for(scope, status, body["error"])
    headers = {"www-authenticate": "Bearer"} if status == 401 else {"retry-after": "1"} if status == 429 else headers
    return Response(orjson.dumps(body), status, headers, "application/json")
