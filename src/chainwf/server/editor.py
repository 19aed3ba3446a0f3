"""Serve the built editor."""

from contextlib import suppress

from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from chainwf.folders import built
from chainwf.server.asking import COOKIE
from chainwf.service import credentials
from chainwf.service.refusals import NotSignedIn

_HEADERS = {
    "content-security-policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "frame-ancestors 'none'; base-uri 'none'; form-action 'self'",
    "cache-control": "no-store",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


def serve_editor(app: FastAPI) -> None:
    app.mount("/assets", StaticFiles(directory=built("editor") / "assets", check_dir=False))
    for path in ("/", "/w/{page:path}"):
        app.add_route(path, _page, include_in_schema=False)


def _page(request: Request) -> Response:
    """It says whether anyone is signed in, which spares the editor a request that would fail."""
    page = (built("editor") / "index.html").read_text("utf-8")
    with suppress(NotSignedIn):
        token = request.headers.get("authorization", "").partition(" ")[2]
        credentials.identify(request.app.state.store, token or request.cookies.get(COOKIE, ""))
        page = page.replace('data-signed-in="false"', 'data-signed-in="true"')
    return HTMLResponse(page, headers=_HEADERS)
