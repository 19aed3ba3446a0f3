"""What `chainwf doctor` looks at."""

import importlib.util
import shutil
import time
from collections.abc import Iterator
from typing import Literal, NamedTuple

import sqlalchemy as sa

from chainwf.connectors.inventory import probe
from chainwf.connectors.urls import WEB
from chainwf.core.errors import ChainwfError, NodeError
from chainwf.service.accounts import connections, quotas
from chainwf.service.accounts.providers import Provider
from chainwf.service.metadata import tables
from chainwf.service.metadata.store import Store

_LOW_DISK_BYTES, _NO_DISK_BYTES = 5 * 10**9, 2 * 10**8
_MAX_SKEW_SECONDS = 2
_NEARLY_FULL = 0.9


class Diagnosis(NamedTuple):
    state: Literal["ok", "warning", "error"]
    subject: str
    finding: str


def diagnoses() -> Iterator[Diagnosis]:
    try:
        store = Store()
    except ChainwfError as error:
        yield Diagnosis("error", "database", str(error))
    else:
        for subject, look in _LOOKS.items():
            try:
                yield from look(store)
            except (ChainwfError, NodeError, OSError, sa.exc.DBAPIError) as error:
                yield Diagnosis("error", subject, str(error).partition("\n")[0])
    yield _spark()


def _database(store: Store) -> Iterator[Diagnosis]:
    with store.writing() as writing:
        damage = writing.connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() if store.is_local else "ok"
    kind = "SQLite" if store.is_local else "PostgreSQL"
    if damage == "ok":
        yield Diagnosis("ok", "database", f"{kind}, at revision {tables.REVISION}")
    else:
        yield Diagnosis("error", "database", f"it is damaged, so restore a backup: {damage}")


def _disk(store: Store) -> Iterator[Diagnosis]:
    free = shutil.disk_usage(store.home).free
    finding = f"{free / 1e9:,.1f} GB are free in {store.home}"
    yield Diagnosis(
        "error" if free < _NO_DISK_BYTES else "warning" if free < _LOW_DISK_BYTES else "ok", "disk", finding
    )
    for name in (row["name"] for row in store.rows(sa.select(tables.workspaces.c.name))):
        if (quota := quotas.quota_of(store, name)) is not None:
            use = quotas.use_of(store, name)
            if (share := (use["files"] + use["results"] + use["logs"] + use["state"]) / quota) > _NEARLY_FULL:
                yield Diagnosis("warning", f"workspace {name}", f"it has {share:.0%} of its quota")


def _clock(store: Store) -> Iterator[Diagnosis]:
    """Leases and schedules rely on it."""
    with store.reading() as reading:
        latest = reading.value(sa.select(sa.func.max(tables.runs.c.created)))
        theirs = (
            time.time()
            if store.is_local
            else float(reading.value(sa.select(sa.extract("epoch", sa.func.clock_timestamp()))))
        )
    if abs(skew := theirs - time.time()) > _MAX_SKEW_SECONDS:
        yield Diagnosis("error", "clock", f"it differs from the database's by {abs(skew):.0f} seconds")
    elif latest and latest > tables.stamp(time.time() + _MAX_SKEW_SECONDS):
        yield Diagnosis("error", "clock", f"it is {tables.stamp()}, but a run was started at {latest}")
    else:
        yield Diagnosis("ok", "clock", f"{tables.stamp()[:19]}Z" + ("" if store.is_local else ", as in the database"))


def _connections(store: Store) -> Iterator[Diagnosis]:
    for row in store.rows(sa.select(tables.connections).order_by(*tables.connections.primary_key)):
        subject, url = f"connection {row['workspace']}/{row['name']}", None
        try:
            url = connections.required_url(store, row["workspace"], row["name"])
            yield Diagnosis("ok", subject, probe(row["name"], url))
        except NodeError as error:
            may_be_webhook = url and row["kind"] in WEB and "was reached" in error.message
            yield Diagnosis("warning" if may_be_webhook else "error", subject, error.message)


def _provider(store: Store) -> Iterator[Diagnosis]:
    if provider := Provider.configured():
        yield Diagnosis("ok", "single sign-on", f"{provider.facts()['issuer']} answers")


_LOOKS = {
    "database": _database,
    "disk": _disk,
    "clock": _clock,
    "connections": _connections,
    "single sign-on": _provider,
}


def _spark() -> Diagnosis:
    """The local one. A cluster is tried with the other connections."""
    from chainwf.engines.spark.connection import Resources, connect, require_spark

    if not importlib.util.find_spec("pyspark"):
        return Diagnosis("ok", "Spark", "it is not installed, so workflows run on DuckDB")
    try:
        require_spark(Resources())
        version = connect(Resources()).sql("SELECT version()").first()[0].split()[0]
    except (ChainwfError, NodeError, OSError) as error:
        return Diagnosis("warning", "Spark", str(error).partition("\n")[0])
    return Diagnosis("ok", "Spark", f"version {version} starts, and answers a query")
