"""Try a connection, and list what it holds. Nothing is changed, and no message holds a secret."""

import re
import socket
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import httpx

from chainwf.connectors.databases.database import COMMITS, PATIENCE_SECONDS
from chainwf.connectors.files.paths import is_hidden
from chainwf.connectors.files.remote import Location
from chainwf.connectors.kafka.clients import Topic
from chainwf.connectors.notices.mail import MailServer
from chainwf.connectors.schemes import INDEX_SCHEMES, MAIL_SCHEMES, SQL_SCHEMES, require_known
from chainwf.connectors.stores import ExternalStore
from chainwf.connectors.urls import WEB, Url, parse_url
from chainwf.core.errors import NodeError, counted, required
from chainwf.core.plan.host import SECRET

_SPARK_PORT = 15002


class StoreEntry(NamedTuple):
    """`read` are the settings that read it, if it can be read."""

    name: str
    kind: str
    read: dict[str, str] | None = None


def probe(name: str, text: str) -> str:
    """Says what worked, or raises."""
    if text.startswith(SECRET):
        return "a bare secret leads nowhere, so there is nothing to try"
    require_known(text.partition("://")[0].lower())
    if text.lower().startswith("sc:"):
        return _probe_spark(name, parse_url(text.partition("/;")[0], name))
    if (url := parse_url(text, name)).scheme in MAIL_SCHEMES:
        MailServer(name, text).send(None)
        return "signed in" if url.user else "reached"
    if url.scheme in WEB:
        return _probe_server(name, url) if url.password and not url.user else _probe_web(name, url)
    kinds = Counter(entry.kind for entry in entries_of(name, text))
    found = ", ".join(counted(count, kind).replace("indexs", "indexes") for kind, count in kinds.items())
    return f"connected, and found {found}" if found else "connected; it is empty, or its user may list nothing"


def entries_of(name: str, text: str, folder: str = "") -> list[StoreEntry]:
    store = ExternalStore(name, text)
    if store.kind in ("s3", "hdfs", "file"):
        return _files(Location.under(name, text, folder))
    if store.kind in SQL_SCHEMES:
        found = _tables(store)
    elif store.kind == "mongodb":
        found = _collections(store)
    elif store.kind == "kafka":
        found = _topics(Topic(name, text, ""))
    elif store.kind in INDEX_SCHEMES:
        found = _indexes(name, parse_url(text, name))
    else:
        raise NodeError(f"the connection '{name}' has no tables or files that can be listed")
    return sorted((entry for entry in found if entry.name != COMMITS), key=lambda entry: entry.name.lower())


def _literal(name: str) -> str:
    """In a table's name or a path, a dollar sign starts a parameter."""
    return name.replace("$", "$$")


def _tables(store: ExternalStore) -> list[StoreEntry]:
    database = store.database("read")
    with database.connected() as connection:
        found = database.run(connection, database.TABLES).fetchall()
    return [StoreEntry(name, "view" if is_view else "table", {"table": _literal(name)}) for name, is_view in found]


def _collections(store: ExternalStore) -> list[StoreEntry]:
    required("pymongo", "mongodb")
    from chainwf.connectors.databases.mongodb import Mongo

    with Mongo(store.name, store.url).connected() as database:
        found = {
            one["name"]: one["type"] for one in database.list_collections(nameOnly=True, authorizedCollections=True)
        }
    names = [name for name in found if not name.startswith("system.")]
    return [StoreEntry(name, found[name], {"table": _literal(name)}) for name in names]


def _topics(cluster: Topic) -> list[StoreEntry]:
    from confluent_kafka import KafkaException, Producer

    errors: list[Any] = []
    with cluster.reporting():
        client = Producer({**cluster.settings(), "error_cb": errors.append})
    try:
        names = client.list_topics(timeout=PATIENCE_SECONDS).topics
    except KafkaException as error:
        client.poll(0)  # The error of the request does not say why no broker took it.
        raise cluster.failure([*errors, error.args[0]][0]) from None
    return [StoreEntry(name, "topic", {"topic": name}) for name in names if not name.startswith("__")]


def _indexes(name: str, url: Url) -> list[StoreEntry]:
    """A user who may only write is signed in, and yet is refused the list."""
    if url.query:
        raise NodeError(f"the URL of '{name}' has options, and an index takes none")
    scheme, path = "http" if url.scheme.endswith("http") else "https", f"{url.path.rstrip('/')}/_cat/indices"
    reply = _get(name, replace(url, scheme=scheme, path=path, query="format=json&h=index"), is_read=True)
    if reply.status_code == 403 and b"security_exception" in reply.content:
        return []
    _require_success(name, url, reply)
    try:
        return [StoreEntry(one["index"], "index") for one in reply.json() if not one["index"].startswith(".")]
    except (ValueError, TypeError, KeyError):
        raise NodeError(f"'{name}' does not answer as an index does") from None


def _files(location: Location) -> list[StoreEntry]:
    """The folder itself comes first. Of a Delta table it is all, since some of the files may hold deleted rows."""
    from pyarrow import fs

    with location.reporting():
        system, root = location.store
        found = system.get_file_info(fs.FileSelector(root, allow_not_found=True))
    if not found:
        _require_bucket(system, root, location)
        return []

    def entry(name: str, kind: str) -> StoreEntry:
        return StoreEntry(name, kind, {"path": re.sub(r"[*?[]", r"[\g<0>]", _literal(name)) or "."})

    if any(info.base_name == "_delta_log" for info in found):
        return [StoreEntry(location.path, "Delta table", {"path": _literal(location.path) or ".", "format": "delta"})]
    entries = [entry(location.path, "whole folder")] if location.path else []
    for info in sorted(found, key=lambda info: (info.is_file, info.base_name.lower())):
        if not is_hidden(info.base_name):
            path = f"{location.path}/{info.base_name}".lstrip("/")
            entries.append(entry(path, "file") if info.is_file else StoreEntry(path, "folder"))
    return entries


def _require_bucket(system: Any, root: str, location: Location) -> None:
    """A write makes a folder, but no bucket. A user who is held to a folder may not ask about its bucket."""
    from pyarrow import fs

    if location.url and location.url.scheme == "s3":
        with suppress(OSError):
            if system.get_file_info(bucket := root.partition("/")[0]).type == fs.FileType.NotFound:
                raise NodeError(f"{location.label} there is no bucket '{location.url.redacted(bucket)}'")


def _probe_web(name: str, url: Url) -> str:
    reply = _get(name, url)
    if reply.status_code in (405, 501):
        return "reached, but it takes only posts: send it a test notice to be sure"
    _require_success(name, url, reply, "if it is a webhook, send it a test notice instead")
    return f"reached; it answered {reply.status_code}"


def _probe_server(name: str, url: Url) -> str:
    """Another chainwf. It refuses the list to a token that can only send, and names that token's logs."""
    route = replace(url, account="", path=f"{url.path.rstrip('/')}/api/v1/logs")
    reply = _get(name, route, is_read=True, headers={b"authorization": f"Bearer {url.password}".encode()})
    if reply.status_code == 403:
        with suppress(ValueError, TypeError, KeyError):
            return f"signed in; {url.redacted(reply.json()['error'])[:300]}"
    _require_success(name, url, reply)
    return "signed in"


def _probe_spark(name: str, url: Url) -> str:
    try:
        socket.create_connection((url.host, url.port or _SPARK_PORT), PATIENCE_SECONDS).close()
    except (OSError, UnicodeError) as error:
        raise NodeError(f"cannot reach '{name}': {getattr(error, 'strerror', None) or type(error).__name__}") from None
    return "its port is open; only a run signs in"


def _get(name: str, url: Url, is_read: bool = False, headers: dict[bytes, bytes] | None = None) -> httpx.Response:
    """Redirects are not followed, since they could lead to a machine that no admin has named."""
    try:
        with httpx.stream(
            "GET", url.encoded(), headers=httpx.Headers(headers) if headers else url.headers, timeout=PATIENCE_SECONDS
        ) as reply:
            if is_read:
                reply.read()
            return reply
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        # Other errors may quote the URL or a header.
        cause = url.redacted(str(error)) if isinstance(error, httpx.ConnectError) else type(error).__name__
        raise NodeError(f"cannot reach '{name}': {cause}", url.hint) from None


def _require_success(name: str, url: Url, reply: httpx.Response, hint: str | None = None) -> None:
    if reply.status_code == 401:
        raise NodeError(f"'{name}' answered 401: it does not accept the user, password or token", url.hint)
    if not reply.is_success:
        raise NodeError(f"'{name}' was reached, but answered {reply.status_code}", hint)
