"""Passwords, and the three kinds of secret that stand for a user: sessions, tokens and one-time links."""

import hashlib
import hmac
import os
import re
import secrets
import threading
import time
from collections.abc import Sequence
from functools import cache
from typing import Literal, cast

import argon2
import sqlalchemy as sa

from chainwf.connectors.logstore.settings import LOG_NAME
from chainwf.core.errors import excerpt
from chainwf.service.accounts import workspaces
from chainwf.service.accounts.access import NAME, OPERATOR, Caller, LogScope, enter
from chainwf.service.accounts.users import ADMINS, found, own
from chainwf.service.metadata.store import Reading, Row, Store, Writing
from chainwf.service.metadata.tables import attempts, stamp, tokens, users
from chainwf.service.records import Token
from chainwf.service.refusals import Forbidden, NotFound, NotSignedIn, Refusal, TooMany

SESSION_SECONDS = 14 * 86_400
LINK_SECONDS = 86_400
SHORTEST_PASSWORD = 8
LINK_PATH = "/api/v1/sign-in/link?token="

_ATTEMPT_SECONDS = 15 * 60
_MAX_ATTEMPTS = {"name": 10, "address": 100}
_HASHER = argon2.PasswordHasher()
_HASHING = threading.Semaphore(2)  # Each takes 64 MB.
_TOKEN = re.compile(r"cwf_[0-9a-f]{48}")
_PROOF_KEY = secrets.token_bytes()
_proofs: dict[str, bytes] = {}
_HOLDER = (
    sa.select(tokens.c.user, users.c.role, tokens.c.expires, tokens.c.workspace, tokens.c.logs)
    .outerjoin_from(tokens, users, tokens.c.user == users.c.name)
    .where(tokens.c.digest == sa.bindparam("digest"), tokens.c.kind != "link")
    .where(~users.c.disabled | ((tokens.c.user == OPERATOR) & tokens.c.logs.is_not(None)))
)
_CLAIM = sa.select(tokens.c.label).filter_by(digest=sa.bindparam("digest"), kind="claim")


def passwords_are_on() -> bool:
    return os.environ.get("CHAINWF_PASSWORDS", "").lower() not in ("off", "false", "no", "0")


def _require_passwords() -> None:
    if not passwords_are_on():
        raise Forbidden("passwords are turned off on this server", "use single sign-on, or a token")


def identify(store: Store, secret: str, may_claim: bool = True) -> Caller:
    for row in store.quick(_HOLDER, digest=digest_of(secret)):
        if row["expires"] is None or row["expires"] > stamp():
            scope = None if row["logs"] is None else LogScope(row["workspace"], tuple(row["logs"]))
            return Caller(store, row["user"], row["role"] or "admin", scope)
    if may_claim and store.quick(_CLAIM, digest=digest_of(secret)):
        _redeem_claim(store, digest_of(secret))
        return identify(store, secret, may_claim=False)
    raise NotSignedIn("the session or token is not valid", "sign in again")


def identify_sender(store: Store, name: str, secret: str, address: str) -> Caller:
    """By a token, under any name; or by the user's password, which is hashed only once for as long as it stays."""
    if _TOKEN.fullmatch(secret):
        return identify(store, secret)
    _require_passwords()
    name = name if re.fullmatch(NAME, name) else ""
    with store.reading() as reading:
        user = reading.find(users, name=name, disabled=False) or {}
    proof = hmac.digest(_PROOF_KEY, secret.encode(errors="replace") + str(user.get("password")).encode(), "sha256")
    if not hmac.compare_digest(_proofs.get(name, b""), proof) and not _verified(store, name, secret, address):
        raise NotSignedIn("the name or the password is wrong", "a token will do as the password")
    _proofs[name] = proof
    return Caller(store, name, user["role"])


def sign_in(store: Store, name: str, password: str, address: str) -> str:
    """Gives a session."""
    _require_passwords()
    name = name if re.fullmatch(NAME, name) else ""
    is_right = _verified(store, name, password, address)
    with store.writing() as writing:
        Caller(store, name, "viewer").note(writing, "sign in" if is_right else "fail to sign in", address)
        if is_right:
            return issue(writing, "session", name, SESSION_SECONDS)
    raise NotSignedIn("the name or the password is wrong")


def sign_out(store: Store, secret: str) -> None:
    with store.writing() as writing:
        writing.delete(tokens, digest=digest_of(secret), kind="session")


def set_password(caller: Caller, name: str, password: str, current: str | None = None, keep: str = "") -> None:
    """Ends the user's sessions, apart from `keep`."""
    _require_passwords()
    if name != caller.name:
        caller.require_admin()
    elif own(caller)["has_password"] and not _verified(caller.store, name, current or "", name):
        raise Forbidden("the current password is wrong")
    if len(password) < SHORTEST_PASSWORD:
        raise Refusal(f"a password has at least {SHORTEST_PASSWORD} characters")
    with _HASHING:
        hashed = _HASHER.hash(password)
    with caller.store.writing() as writing:
        if found(writing, name)["identity"]:
            raise Forbidden(f"{name} comes by single sign-on, and so has no password")
        writing.update(users, {"name": name}, password=hashed)
        others = tokens.c.user == name, tokens.c.kind != "token", tokens.c.digest != digest_of(keep)
        writing.execute(tokens.delete().where(*others))
        writing.delete(tokens, user=None)
        caller.note(writing, "set password", name)


def first_link(store: Store) -> str | None:
    """While no admin has a password or single sign-on, a link that signs in as one. Earlier such links stop working.

    A claim on one stays, since a program may restart the server before it uses its cookie.
    """
    with store.writing() as writing:
        if writing.row(ADMINS.where(users.c.password.is_not(None) | users.c.identity.is_not(None))):
            writing.delete(tokens, user=None)
            return None
        writing.delete(tokens, user=None, kind="link")
        return LINK_PATH + issue(writing, "link", None, LINK_SECONDS)


def link_for(caller: Caller, name: str) -> str:
    """Using it signs in once and clears the password, so that a new one can be chosen."""
    caller.require_admin()
    with caller.store.writing() as writing:
        found(writing, name)
        caller.note(writing, "make sign-in link", name)
        return LINK_PATH + issue(writing, "link", name, LINK_SECONDS)


def holder_of_link(store: Store, secret: str) -> str | None:
    """Whom a link signs in, or None for the first admin. It changes nothing."""
    with store.reading() as reading:
        name: str | None = _live_link(reading, digest=digest_of(secret))["user"]
    return name


def claim_first_link(store: Store, secret: str, address: str) -> str:
    """For programs that set a server up: a secret that spends the link, and becomes a session, when first used."""
    with store.writing() as writing:
        _live_link(writing, digest=digest_of(secret), user=None)
        return issue(writing, "claim", None, LINK_SECONDS, address)


def follow_link(store: Store, secret: str, address: str) -> str:
    """Gives a session."""
    with store.writing() as writing:
        name = _spend(store, writing, _live_link(writing, digest=digest_of(secret)), address)
        return issue(writing, "session", name, SESSION_SECONDS)


def create_token(caller: Caller, name: str, label: str, seconds: float | None) -> str:
    if name != caller.name:
        caller.require_admin()
    with caller.store.writing() as writing:
        found(writing, name)
        caller.note(writing, "create token", name)
        return issue(writing, "token", name, seconds, label)


def create_sending_token(
    caller: Caller, name: str, label: str, seconds: float | None, workspace: str | None, logs: Sequence[str]
) -> str:
    """It works while its user may write in the workspace. One from the command line may be of no user."""
    holder = caller
    if name != caller.name:
        caller.require_admin()
        with caller.store.reading() as reading:
            holder = Caller(caller.store, name, found(reading, name)["role"])
    try:
        access = enter(holder, workspace)
    except NotFound as refusal:
        raise NotFound(refusal.problems[0].message, f"it must exist, and {name} must be an editor there") from None
    if not access.writable:
        raise Forbidden(f"{name} may only view the workspace '{access.workspace}'")
    for log in logs:
        if not LOG_NAME.fullmatch(log):
            raise Refusal(f"{excerpt(log)} is no name for a log", "name each log in full")
    scope = {"workspace": access.workspace, "logs": sorted({log.lower() for log in logs})}
    with caller.store.writing() as writing:
        caller.note(writing, "create token", f"{name}, to send to {', '.join(logs)}", access.workspace)
        return issue(writing, "token", name, seconds, label, **scope)


def tokens_of(caller: Caller) -> list[Token]:
    """An admin sees everyone's."""
    query = sa.select(*(tokens.c[name] for name in Token.__annotations__)).filter_by(kind="token", **_own(caller))
    return cast(list[Token], caller.store.rows(query.order_by(tokens.c.created.desc())))


def revoke_token(caller: Caller, id: str) -> None:
    with caller.store.writing() as writing:
        if not (id.isalnum() and writing.delete(tokens, id=id, kind="token", **_own(caller))):
            raise NotFound("no such token")
        caller.note(writing, "revoke token", id)


def _live_link(reading: Reading, **key: object) -> Row:
    link = reading.find(tokens, kind="link", **key)
    if not link or link["expires"] < stamp():
        raise NotSignedIn("the link was used already, or is too old", "'chainwf user link NAME' prints a new one")
    return link


def _spend(store: Store, writing: Writing, link: Row, address: str) -> str:
    """Gives the user's name. The first admin's link goes with all claims, and a claim with that link."""
    name: str = link["user"] or _first_admin(writing)
    writing.delete(tokens, **({"digest": link["digest"]} if link["user"] else {"user": None}))
    writing.delete(tokens, user=name, kind="session")
    writing.update(users, {"name": name}, password=None)
    Caller(store, name, "viewer").note(writing, "sign in by link", address)
    return name


def _redeem_claim(store: Store, digest: str) -> None:
    with store.writing() as writing:
        claim = writing.find(tokens, digest=digest, kind="claim")
        if claim and claim["expires"] > stamp():
            name = _spend(store, writing, claim, claim["label"])
            session = {"kind": "session", "user": name, "label": "", "expires": stamp(time.time() + SESSION_SECONDS)}
            writing.insert(tokens, **{**claim, **session})


def _own(caller: Caller) -> dict[str, str]:
    return {} if caller.role == "admin" else {"user": caller.name}


def _first_admin(writing: Writing) -> str:
    if admin := writing.row(ADMINS):
        return str(admin["name"])
    name = f"admin-{secrets.token_hex(2)}" if writing.find(users, name="admin") else "admin"
    workspaces.reserve(writing, name)
    writing.insert(users, name=name, role="admin")
    return name


def _verified(store: Store, name: str, password: str, address: str) -> bool:
    """An attempt is counted before it is judged, so that many at once gain nothing."""
    subjects = {f"name {name}": _MAX_ATTEMPTS["name"], f"address {address}": _MAX_ATTEMPTS["address"]}
    with store.writing() as writing:
        writing.execute(attempts.delete().where(attempts.c.until < time.time()))
        for subject, most in subjects.items():
            so_far = writing.find(attempts, subject=subject) or {"count": 0, "until": time.time() + _ATTEMPT_SECONDS}
            if so_far["count"] >= most:
                minutes = int(so_far["until"] - time.time()) // 60 + 1
                raise TooMany("too many wrong passwords", f"try again in {minutes} minutes")
            writing.put(attempts, {"subject": subject}, count=so_far["count"] + 1, until=so_far["until"])
        hashed = writing.value(sa.select(users.c.password).filter_by(name=name, disabled=False))
    try:
        with _HASHING:
            _HASHER.verify(hashed or _nobodys_hash(), password)
    except argon2.exceptions.VerificationError:
        return False
    with store.writing() as writing:
        writing.delete(attempts, subject=f"name {name}")
        writing.update(attempts, {"subject": f"address {address}"}, count=attempts.c["count"] - 1)
    return True


@cache
def _nobodys_hash() -> str:
    """An unknown name must take as long as a wrong password."""
    return _HASHER.hash(secrets.token_hex())


def issue(
    writing: Writing,
    kind: Literal["session", "token", "link", "claim"],
    user: str | None,
    seconds: float | None,
    label: str = "",
    **scope: object,
) -> str:
    secret, expires = f"cwf_{secrets.token_hex(24)}", stamp(time.time() + seconds) if seconds else None
    facts = {"kind": kind, "user": user, "label": label, "expires": expires}
    writing.insert(tokens, digest=digest_of(secret), id=secrets.token_hex(6), **facts, **scope)
    return secret


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
