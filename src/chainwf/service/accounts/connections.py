"""Named connections. A URL is encrypted when it is stored, and never shown again."""

import os
import re
from typing import cast

import sqlalchemy as sa
from cryptography.fernet import Fernet, InvalidToken

from chainwf.connectors.files import atomic, named_folders
from chainwf.connectors.notices.mail import MailServer
from chainwf.connectors.schemes import MAIL_SCHEMES, require_known
from chainwf.connectors.urls import BadUrl, parse_url
from chainwf.core.errors import NodeError, excerpt
from chainwf.core.folders import locked
from chainwf.service.accounts.access import NAME, WorkspaceAccess, require_name
from chainwf.service.metadata.store import Store
from chainwf.service.metadata.tables import connections, stamp
from chainwf.service.records import Connection
from chainwf.service.refusals import NotFound, Refusal


def define(access: WorkspaceAccess, name: str, url: str) -> None:
    access.caller.require_admin()
    require_name(name)
    kind, sealed = kind_of(name, url), _cipher(access.store).encrypt(url.encode()).decode()
    with access.store.writing() as writing:
        key = {"workspace": access.workspace, "name": name}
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
    with store.reading() as reading:
        row = reading.find(connections, workspace=workspace, name=name) if re.fullmatch(NAME, name) else None
    try:
        return _cipher(store).decrypt(row["sealed_url"]).decode() if row else None
    except InvalidToken:
        hint = "restore secret.key or CHAINWF_SECRET_KEY, or define the connection again"
        raise NodeError(f"the connection '{name}' was encrypted with another key", hint) from None


def required_url(store: Store, workspace: str, name: str) -> str:
    if not (url := url_of(store, workspace, name)):
        raise NodeError(f"no connection {excerpt(name)}")
    return url


def _cipher(store: Store) -> Fernet:
    file = store.home / "secret.key"
    if not (key := os.environ.get("CHAINWF_SECRET_KEY")):
        with locked(store.home):
            if not file.exists():
                draft = file.with_suffix(".draft")
                draft.touch(mode=0o600)
                draft.write_bytes(Fernet.generate_key())
                atomic.replace_file(draft, file)
        key = file.read_text()
    try:
        return Fernet(key)
    except ValueError:
        raise Refusal("the secret key is not 32 bytes in base64", "make one with: openssl rand -base64 32") from None
