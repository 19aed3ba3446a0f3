"""Named connections. A URL is encrypted when it is stored, and never shown again."""

import re
from contextlib import suppress
from typing import cast

import sqlalchemy as sa
from cryptography.fernet import InvalidToken

from chainwf.connectors.files import named_folders
from chainwf.connectors.notices.mail import MailServer
from chainwf.connectors.schemes import MAIL_SCHEMES, require_known
from chainwf.connectors.urls import BadUrl, parse_url
from chainwf.core.errors import NodeError, excerpt
from chainwf.service.accounts.access import NAME, WorkspaceAccess, require_name
from chainwf.service.accounts.secret_keys import cipher
from chainwf.service.metadata.store import Store
from chainwf.service.metadata.tables import connections, stamp
from chainwf.service.records import Connection
from chainwf.service.refusals import NotFound, Refusal


def define(access: WorkspaceAccess, name: str, url: str) -> None:
    access.caller.require_admin()
    require_name(name)
    kind = kind_of(name, url)
    cipher(access.store)  # A new key is made outside the transaction.
    with access.store.writing() as writing:
        key, sealed = {"workspace": access.workspace, "name": name}, cipher(access.store).encrypt(url.encode()).decode()
        writing.put(connections, key, kind=kind, sealed_url=sealed, created=stamp())
        access.note(writing, "define connection", name)


def kind_of(name: str, url: str) -> str:
    """Its scheme. It refuses a URL that no node could use."""
    if re.match("secret:.", url):
        return "secret"
    if not re.match(r"[A-Za-z][A-Za-z0-9+.-]{0,30}://\S", url):
        raise Refusal("a connection is a URL, such as https://HOST/PATH", "for a bare secret, write secret:TEXT")
    try:
        require_known(scheme := url.partition("://")[0].lower())
        address = parse_url(url, name)
        if scheme == "file":
            named_folders.parts_of(address, name)
        elif scheme in MAIL_SCHEMES:
            MailServer(name, url)
    except BadUrl as error:
        raise Refusal(error.message, error.hint) from None
    return scheme


def remove(access: WorkspaceAccess, name: str) -> None:
    access.caller.require_admin()
    require_name(name)
    with access.store.writing() as writing:
        if not writing.delete(connections, workspace=access.workspace, name=name):
            raise NotFound(f"no connection '{name}'")
        access.note(writing, "remove connection", name)


def listed(access: WorkspaceAccess) -> list[Connection]:
    query = sa.select(connections.c.name, connections.c.kind, connections.c.created).order_by(connections.c.name)
    return cast(list[Connection], access.store.rows(query.filter_by(workspace=access.workspace)))


def url_of(store: Store, workspace: str, name: str) -> str | None:
    for _ in range(2):  # The key may be rotated between reading the two.
        with store.reading() as reading:
            row = reading.find(connections, workspace=workspace, name=name) if re.fullmatch(NAME, name) else None
        with suppress(InvalidToken):
            return cipher(store).decrypt(row["sealed_url"]).decode() if row else None
    hint = "restore secret.key or CHAINWF_SECRET_KEY, or define the connection again"
    raise NodeError(f"the connection '{name}' was encrypted with another key", hint)


def required_url(store: Store, workspace: str, name: str) -> str:
    if not (url := url_of(store, workspace, name)):
        raise NodeError(f"no connection {excerpt(name)}")
    return url
