"""Signing in and out."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from chainwf.service.accounts import credentials, users
from chainwf.service.http.dependencies import COOKIE, Body, Text, Who
from chainwf.service.http.editor import link_page
from chainwf.service.records import User
from chainwf.service.refusals import NotSignedIn

router = APIRouter(tags=["sessions"])


class SignIn(Body):
    name: Text
    password: Text


@router.post("/sign-in")
def sign_in(given: SignIn, request: Request, response: Response) -> User:
    """Sets the session cookie."""
    store = request.app.state.store
    session = credentials.sign_in(store, given.name, given.password, address_of(request))
    keep_session(session, request, response)
    return users.own(credentials.identify(store, session))


@router.get("/sign-in/link", response_class=HTMLResponse, responses={303: {"description": "The first admin's cookie."}})
def open_link(token: str, request: Request) -> Response:
    """A page with a button, so that a preview of a one-time link does not spend it.

    For the link that a new server prints, a program gets a cookie instead, whose first use spends the link.
    """
    store = request.app.state.store
    try:
        name = credentials.holder_of_link(store, token)
        if name or _is_browser(request):
            return link_page(name, request.scope["frontage"].prefix + credentials.LINK_PATH + token)
        return _signed_in(credentials.claim_first_link(store, token, address_of(request)), request)
    except NotSignedIn as refusal:
        return _spent(refusal, request)


@router.post("/sign-in/link", status_code=303, response_class=RedirectResponse)
def follow_link(token: str, request: Request) -> Response:
    """Sign in by a one-time link, which clears the user's password so that a new one can be set."""
    try:
        return _signed_in(credentials.follow_link(request.app.state.store, token, address_of(request)), request)
    except NotSignedIn as refusal:
        return _spent(refusal, request)


@router.post("/sign-out", status_code=204)
def sign_out(caller: Who, request: Request, response: Response) -> None:
    credentials.sign_out(caller.store, request.scope["secret"])
    response.delete_cookie(COOKIE, httponly=True)


@router.get("/me")
def me(caller: Who) -> User:
    return users.own(caller)


def _is_browser(request: Request) -> bool:
    return "text/html" in request.headers.get("accept", "")


def _signed_in(session: str, request: Request) -> Response:
    keep_session(session, request, response := RedirectResponse("/", 303))
    return response


def _spent(refusal: NotSignedIn, request: Request) -> Response:
    if not _is_browser(request):
        raise refusal
    return RedirectResponse("/?link=spent", 303)


def address_of(request: Request) -> str:
    return request.client.host if request.client else "unknown"


def is_secure(request: Request) -> bool:
    claimed = request.url.scheme, request.headers.get("x-forwarded-proto"), request.scope["frontage"].origin[:5]
    return "https" in claimed


def keep_session(session: str, request: Request, response: Response) -> None:
    response.set_cookie(
        COOKIE, session, credentials.SESSION_SECONDS, httponly=True, samesite="lax", secure=is_secure(request)
    )
