"""Signing in through an OpenID Connect provider."""

import json
import re
import secrets
from contextlib import suppress
from typing import Any

from cryptography.fernet import InvalidToken
from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from chainwf.service.accounts import outsiders, secret_keys
from chainwf.service.accounts.providers import Provider
from chainwf.service.http.dependencies import API
from chainwf.service.http.editor import refusal_page
from chainwf.service.http.routes.sessions import address_of, is_secure, keep_session
from chainwf.service.refusals import NotFound, NotSignedIn, Refusal

router = APIRouter(tags=["sessions"])

_COOKIE = "chainwf_errand"
_ERRAND_SECONDS = 600
_OWN_PAGE = re.compile(r"/(w|shared)/[!-\[\]-~]{1,1000}")


@router.get("/sign-in/oidc", status_code=303, response_class=RedirectResponse)
def start_single_sign_on(request: Request, page: str = "/") -> Response:
    """Send a browser to the provider. `page` is the editor's page to come back to."""
    provider = _provider(request)
    try:
        url, errand = provider.start(_back(request))
    except Refusal as refusal:
        return refusal_page(refusal, request)
    errand["page"] = page if _OWN_PAGE.fullmatch(page) else "/"
    sealed = secret_keys.cipher(request.app.state.store).encrypt(json.dumps(errand).encode()).decode()
    response = RedirectResponse(url, 303)
    response.set_cookie(_COOKIE, sealed, _ERRAND_SECONDS, httponly=True, samesite="lax", secure=is_secure(request))
    return response


@router.get("/sign-in/oidc/callback", status_code=303, response_class=RedirectResponse)
def finish_single_sign_on(request: Request, code: str = "", state: str = "", error: str = "") -> Response:
    """Where the provider sends the browser back. It sets the session cookie."""
    provider, store = _provider(request), request.app.state.store
    try:
        errand = _errand(request, state)
        if error or not code:
            raise NotSignedIn(f"the provider did not sign you in: {error[:100] or 'it gave no code'}")
        outsider = provider.finish(_back(request), code, errand)
        session = outsiders.admit(store, outsider, provider.rules, address_of(request))
    except Refusal as refusal:
        return refusal_page(refusal, request)
    keep_session(session, request, response := RedirectResponse(errand["page"], 303))
    response.delete_cookie(_COOKIE, httponly=True)
    return response


def _provider(request: Request) -> Provider:
    provider: Provider | None = request.app.state.provider
    if not provider:
        raise NotFound("this server has no single sign-on")
    return provider


def _back(request: Request) -> str:
    frontage = request.scope["frontage"]
    origin = frontage.origin or f"{request.url.scheme}://{request.url.netloc}"
    return f"{origin}{frontage.prefix}{API}/sign-in/oidc/callback"


def _errand(request: Request, state: str) -> Any:
    with suppress(InvalidToken, ValueError):
        sealed = request.cookies.get(_COOKIE, "")
        errand = json.loads(secret_keys.cipher(request.app.state.store).decrypt(sealed, _ERRAND_SECONDS))
        if secrets.compare_digest(errand["state"].encode(), state.encode()):
            return errand
    raise NotSignedIn("this sign-in was not started in this browser, or took over ten minutes")
