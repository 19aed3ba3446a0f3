"""Reach a connection as a workflow of the workspace would."""

import os

from chainwf.connectors.notices.channels import Channel
from chainwf.core.errors import NodeError
from chainwf.service.records import ConnectionTest, RemoteTable, RemoteTables
from chainwf.service.refusals import NotFound
from chainwf.service.sandbox.process import TaskContext

MAX_TABLES = 10_000


def test(context: TaskContext, name: str, url: str | None, notice: bool) -> ConnectionTest:
    """Without a `url`, of the stored one."""
    from chainwf.connectors.inventory import probe

    try:
        url = url or _stored(context, name)
        if not notice:
            return ConnectionTest(ok=True, message=context.cleaned(probe(name, url)))
        text = f"This is a test of chainwf's connection '{name}'."
        Channel(name, url).send(text, {"test": True, "count": 0, "rows": []}, os.urandom(16).hex())
    except NodeError as error:
        return ConnectionTest(ok=False, message=context.cleaned("\n".join(filter(None, (error.message, error.hint)))))
    return ConnectionTest(ok=True, message="it took the test notice")


def tables(context: TaskContext, name: str, folder: str) -> RemoteTables:
    from chainwf.connectors.inventory import entries_of

    found = entries_of(name, _stored(context, name), folder)
    first = [RemoteTable(name=one.name, kind=one.kind, read=one.read) for one in found[:MAX_TABLES]]
    return RemoteTables(tables=first, total=len(found))


def _stored(context: TaskContext, name: str) -> str:
    if not (url := context.connection(name)):
        raise NotFound(f"no connection '{name}'")
    return url
