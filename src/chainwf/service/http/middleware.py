"""What every request passes first: who sends it, and how much."""

import base64
import time
from contextlib import suppress

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import cookie_parser
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from chainwf.connectors.logstore.intake.compression import MAX_BYTES as MAX_POST_BYTES
from chainwf.service.accounts import credentials
from chainwf.service.accounts.access import Caller
from chainwf.service.dashboards.shares import LINK_PREFIX
from chainwf.service.http.dependencies import API, COOKIE, quickly
from chainwf.service.http.failures import failure
from chainwf.service.http.metrics import Metrics
from chainwf.service.http.shipper_replies import protocol_of
from chainwf.service.metadata.store import Store
from chainwf.service.refusals import Forbidden, NotSignedIn, Refusal, TooLarge

MAX_BODY_BYTES = 4_000_000

_MAX_PUBLIC_BYTES = 10_000
PUBLIC = {
    f"{API}{path}"
    for path in ("/health", "/openapi.json", "/sign-in", "/sign-in/link", "/sign-in/oidc", "/sign-in/oidc/callback")
}
_SHARED_BY_LINK = f"{API}/shared/{LINK_PREFIX}"
_SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
_API_HEADERS = [(b"x-content-type-options", b"nosniff"), (b"cache-control", b"no-store")]

Headers = dict[bytes, bytes]


class RequestMiddleware:
    def __init__(self, app: ASGIApp, store: Store, metrics: Metrics, most_upload: int) -> None:
        self._app, self._store, self._metrics, self._most_upload = app, store, metrics, most_upload

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] in ("/health", "/openapi.json", "/metrics"):
            scope["path"] = API + scope["path"]
        if scope["type"] != "http" or not scope["path"].startswith(API):
            return await self._app(scope, receive, send)
        started = time.perf_counter()

        async def noting(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_API_HEADERS]
                self._metrics.note(scope, message["status"], time.perf_counter() - started)
            await send(message)

        try:
            limited = await self._admit(scope, receive)
        except Refusal as refusal:
            return await failure(refusal, scope)(scope, receive, noting)
        return await self._app(scope, limited, noting)

    async def _admit(self, scope: Scope, receive: Receive) -> Receive:
        headers, path = dict(scope["headers"]), scope["path"]
        is_safe, is_public = scope["method"] in _SAFE_METHODS, path in PUBLIC or path.startswith(_SHARED_BY_LINK)
        # A browser remembers what was typed for Basic, and would send it for any site.
        if (
            not is_safe
            and not headers.get(b"authorization", b"").lower().startswith(b"bearer")
            and _is_from_elsewhere(headers, scope["frontage"].origin)
        ):
            raise Forbidden("the request comes from another site")
        if not is_public:
            scope["caller"] = await self._identify(scope, headers)
            _require_in_scope(scope["caller"], scope["method"], path)
        if "\0" in path or b"%00" in scope["query_string"]:
            raise Refusal("the address holds a NUL character")
        if is_safe:
            return receive
        is_upload = scope["method"] == "PUT" and path.startswith(f"{API}/files/")
        most = _MAX_PUBLIC_BYTES if is_public else self._most_upload if is_upload else MAX_BODY_BYTES
        most = MAX_POST_BYTES if _takes_records(path) or path == f"{API}/project" else most
        return _limited(receive, int(headers.get(b"content-length", 0)), most)

    async def _identify(self, scope: Scope, headers: Headers) -> Caller:
        if _takes_records(scope["path"]) and (pair := _name_and_secret(headers)):
            return await run_in_threadpool(credentials.identify_sender, self._store, *pair, scope["client"][0])
        scope["secret"] = _secret(headers)
        return await quickly(self._store, credentials.identify, self._store, scope["secret"])


def _takes_records(path: str) -> bool:
    return path.rpartition("/")[0] == f"{API}/logs" or bool(protocol_of(path))


def _name_and_secret(headers: Headers) -> tuple[str, str] | None:
    """Of Basic, or of Elasticsearch's ApiKey."""
    scheme, _, coded = headers.get(b"authorization", b"").partition(b" ")
    if scheme.lower() not in (b"basic", b"apikey"):
        return None
    with suppress(ValueError):
        coded = base64.b64decode(coded.strip(), validate=True)
    name, _, secret = coded.decode(errors="replace").partition(":")
    return name, secret or name


def _require_in_scope(caller: Caller, method: str, path: str) -> None:
    """Here, and not in each route, so that a new route is closed to such a token."""
    if caller.scope and not protocol_of(path):  # Those name their logs elsewhere.
        folder, _, log = path.rpartition("/")
        if not (method in ("POST", "PUT") and folder == f"{API}/logs" and log.lower() in caller.scope.logs):
            raise caller.scope.refusal()


def _secret(headers: Headers) -> str:
    scheme, _, token = headers.get(b"authorization", b"").decode("latin-1").partition(" ")
    if scheme.lower() == "bearer":
        return token.strip()
    if session := cookie_parser(headers.get(b"cookie", b"").decode("latin-1")).get(COOKIE):
        return session
    raise NotSignedIn("sign in, or send  Authorization: Bearer TOKEN", "'chainwf token create NAME' prints a token")


def _is_from_elsewhere(headers: Headers, own: str) -> bool:
    """Browsers send one of these with every request that may change something. Other programs send neither."""
    if site := headers.get(b"sec-fetch-site"):
        return site not in (b"same-origin", b"none")
    return headers.get(b"origin") not in (None, own.encode() or None) and headers[b"origin"].partition(b"://")[
        2
    ] != headers.get(b"host")


def _limited(receive: Receive, declared: int, most: int) -> Receive:
    message, left = f"the body is larger than the limit of {most:,} bytes", most
    if declared > most:
        raise TooLarge(message)

    async def counting() -> Message:
        nonlocal left
        part = await receive()
        left -= len(part.get("body", b""))
        if left < 0:
            raise HTTPException(413, message)  # FastAPI turns any other error here into a 400.
        return part

    return counting
