"""Serve the built editor, and the page of a sign-in link."""

import html
from contextlib import suppress

from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from chainwf.core.folders import built
from chainwf.service.accounts import credentials
from chainwf.service.http.dependencies import COOKIE
from chainwf.service.refusals import NotSignedIn, Refusal

_HEADERS = {
    "content-security-policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "frame-ancestors 'none'; base-uri 'none'; form-action 'self'",
    "cache-control": "no-store",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}
_PLAIN_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="robots" content="noindex">
<link rel="icon" href="data:,">
<title>Sign in · chainwf</title>
<style>
  :root {{ color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }}
  main {{ max-width: 24rem; margin: 22vh auto 0; padding: 2rem; border: 1px solid #8884; border-radius: 12px }}
  h1 {{ margin: 0; font-size: 1.3rem }}
  button {{ width: 100%; padding: .6rem; border: 0; border-radius: 8px; font: inherit; cursor: pointer;
    color: white; background: #4f46e5 }}
</style>
<main>
  <h1>Sign in to chainwf</h1>
  {content}
</main>
</html>
"""


def link_page(name: str | None, action: str) -> Response:
    """A plain form, which works without scripts. A program that previews the link presses no button."""
    who = f"<b>{html.escape(name)}</b>" if name else "the admin"
    content = f"""<p>This link signs you in once, as {who}.
  It clears any old password, so that you can choose a new one.</p>
  <form method="post" action="{html.escape(action)}"><button type="submit" autofocus>Sign in</button></form>"""
    return HTMLResponse(_PLAIN_PAGE.format(content=content), headers=_HEADERS)


def refusal_page(refusal: Refusal, request: Request) -> Response:
    cause, home = html.escape(refusal.problems[0].message), request.scope["frontage"].prefix + "/"
    content = f'<p role="alert">You are not signed in: {cause}.</p>\n  <a href="{home}">Try again</a>'
    return HTMLResponse(_PLAIN_PAGE.format(content=content), refusal.status, _HEADERS)


def serve_editor(app: FastAPI) -> None:
    app.mount("/assets", StaticFiles(directory=built("editor") / "assets", check_dir=False))
    for path in ("/", "/w/{page:path}", "/shared/{key}"):
        app.add_route(path, _page, include_in_schema=False)


def _page(request: Request) -> Response:
    """It says whether anyone is signed in, which spares the editor a request that would fail."""
    page = (built("editor") / "index.html").read_text("utf-8")
    prefix, has_way = (
        request.scope["frontage"].prefix,
        {"password": credentials.passwords_are_on(), "oidc": request.app.state.provider},
    )
    ways = " ".join(filter(has_way.get, has_way))
    page = page.replace('"./assets/', f'"{prefix}/assets/').replace(
        "<html", f'<html data-prefix="{prefix}" data-ways="{ways}"'
    )
    with suppress(NotSignedIn):
        token = request.headers.get("authorization", "").partition(" ")[2]
        credentials.identify(request.app.state.store, token or request.cookies.get(COOKIE, ""), may_claim=False)
        page = page.replace('data-signed-in="false"', 'data-signed-in="true"')
    return HTMLResponse(page, headers=_HEADERS)
