"""The database: SQLite in the data folder, or PostgreSQL."""

import os
import sqlite3
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import orjson
import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

from chainwf.connectors.urls import BadUrl, parse_url
from chainwf.core.errors import invalid
from chainwf.core.folders import data_home, locked
from chainwf.service.metadata import dumps, revisions
from chainwf.service.metadata.tables import REVISION
from chainwf.service.shared_state import SharedState

Row = dict[str, Any]
Query = sa.Select[*tuple[Any, ...]]

_PATIENCE_SECONDS = 30
_ANYTHING = sa.select(sa.literal(1).label("one"))
_WRITER_LOCK = int.from_bytes(b"chainwf")


class Reading:
    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection

    def rows(self, query: Query, **values: object) -> list[Row]:
        result = self.connection.execute(query, values)
        names = _plain(result.keys())
        return [dict(zip(names, row, strict=True)) for row in result]

    def row(self, query: Query) -> Row | None:
        return next(iter(self.rows(query.limit(1))), None)

    def value(self, query: Query) -> Any:
        return self.connection.scalar(query.limit(1))

    def values(self, query: Query) -> list[Any]:
        return list(self.connection.scalars(query))

    def find(self, table: sa.Table, **key: object) -> Row | None:
        return self.row(sa.select(table).filter_by(**key))


class Writing(Reading):
    def insert(self, table: sa.Table, /, **values: object) -> None:
        self.connection.execute(table.insert(), values)

    def update(self, table: sa.Table, key: Row, /, **values: object) -> int:
        return self.execute(table.update().filter_by(**key).values(values))

    def put(self, table: sa.Table, key: Row, /, **values: object) -> None:
        if not self.update(table, key, **values):
            self.insert(table, **key, **values)

    def delete(self, table: sa.Table, /, **key: object) -> int:
        return self.execute(table.delete().filter_by(**key))

    def execute(self, statement: sa.Executable) -> int:
        return self.connection.execute(statement).rowcount


class Store:
    """Opening it brings its tables up to date. `queued` is set whenever this process adds work for a worker."""

    def __init__(self, shared: SharedState | None = None) -> None:
        self.shared = shared
        self.queued = threading.Event()
        self._idle = deque[sqlite3.Connection]()
        self._one_writer = threading.Lock()
        self.is_local = not os.environ.get("CHAINWF_DATABASE_URL")
        try:
            data_home().mkdir(parents=True, exist_ok=True, mode=0o700)
            self.home = data_home().resolve()
            self._engine = self._sqlite() if self.is_local else _postgresql(os.environ["CHAINWF_DATABASE_URL"])
            with locked(self.home):
                self._migrate()
        except OSError as error:
            raise invalid(f"cannot write in {data_home()}: {error.strerror}", "set CHAINWF_HOME") from None
        except sa.exc.DBAPIError as error:
            raise invalid(f"cannot open the database: {str(error.orig).splitlines()[0]}") from None

    @contextmanager
    def reading(self) -> Iterator[Reading]:
        with self._engine.connect() as connection:
            yield Reading(connection)

    @contextmanager
    def writing(self) -> Iterator[Writing]:
        """One writer at a time, across all processes and on both databases: what it reads stays true."""
        with self._one_writer, self._engine.begin() as connection:
            self._lock(connection)
            yield Writing(connection)

    @contextmanager
    def migrating(self) -> Iterator[Writing]:
        """`writing`, for changes to the tables themselves.

        SQLite alters a table by dropping it for a copy, which would delete its children's rows if keys were enforced.
        """
        with self._one_writer, self._engine.begin() as connection:
            if self.is_local:
                connection.detach()
                connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
            self._lock(connection)
            yield Writing(connection)

    def rows(self, query: Query, **values: object) -> list[Row]:
        with self.reading() as reading:
            return reading.rows(query, **values)

    def quick(self, query: Query, **values: object) -> list[Row]:
        """`rows`, for a constant query on a hot path. On SQLite it skips SQLAlchemy, which costs more than it does."""
        if not self.is_local:
            return self.rows(query, **values)
        sql, constants, names, decoders = _compiled(query)
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = self._connect()
        try:
            found = connection.execute(sql, constants | values).fetchall()
        finally:
            self._idle.append(connection)
        rows = [dict(zip(names, row, strict=True)) for row in found]
        for name, decode in decoders:
            for row in rows:
                row[name] = None if row[name] is None else decode(row[name])
        return rows

    def ping(self) -> None:
        self.quick(_ANYTHING)

    def close(self) -> None:
        self._engine.dispose()
        while self._idle:
            self._idle.pop().close()

    def _sqlite(self) -> sa.Engine:
        (self.home / "chainwf.db").touch(mode=0o600)
        return sa.create_engine("sqlite://", creator=self._connect, poolclass=sa.QueuePool, max_overflow=-1)

    def _connect(self) -> sqlite3.Connection:
        path = self.home / "chainwf.db"
        connection = sqlite3.connect(path, _PATIENCE_SECONDS, isolation_level=None, check_same_thread=False)
        connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")
        return connection

    def _lock(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql(
            "BEGIN IMMEDIATE" if self.is_local else f"SELECT pg_advisory_xact_lock({_WRITER_LOCK})"
        )

    def _migrate(self) -> None:
        with self.migrating() as writing:
            found = revisions.current(writing.connection)
            if found > REVISION:
                hint = f"upgrade chainwf, or go back to a backup in {self.home / dumps.BEFORE_UPGRADES}"
                raise invalid(f"the database has version {found}, and this chainwf reads {REVISION}", hint)
            if found < REVISION:
                if found:
                    dumps.back_up_tables(writing.connection, found, self.home)
                revisions.upgrade(writing.connection, REVISION)


def _postgresql(url: str) -> sa.Engine:
    if url.partition("://")[0] not in ("postgres", "postgresql", "postgresql+psycopg"):
        raise invalid("CHAINWF_DATABASE_URL must start with postgresql://", "unset it to use SQLite")
    try:
        rest = parse_url(url, "CHAINWF_DATABASE_URL").encoded().partition("://")[2]
        engine = sa.create_engine(
            f"postgresql+psycopg://{rest}", pool_pre_ping=True, max_overflow=20, connect_args={"connect_timeout": 10}
        )
    except BadUrl as error:
        raise invalid(error.message, error.hint) from None
    except ImportError:
        raise invalid("PostgreSQL needs a driver", "in chainwf's folder, run  pip install '.[postgresql]'") from None
    except (ValueError, sa.exc.ArgumentError):
        raise invalid("CHAINWF_DATABASE_URL is no URL", "write postgresql://USER:PASSWORD@HOST/DATABASE") from None

    @sa.event.listens_for(engine, "connect")
    def never_hold_the_lock_for_long(connection: Any, record: object) -> None:
        connection.execute(f"SET idle_in_transaction_session_timeout = '{_PATIENCE_SECONDS}s'")
        connection.commit()

    return engine


@cache
def _compiled(query: Query) -> tuple[str, Row, list[str], list[tuple[str, Callable[[Any], object]]]]:
    compiled = query.compile(dialect=sqlite.dialect(paramstyle="named"))
    decoders: dict[type, Callable[[Any], object]] = {sa.JSON: orjson.loads, sa.Boolean: bool}
    columns = list(zip(_plain(query.selected_columns.keys()), query.selected_columns, strict=True))
    decoded = [(name, decoders[type(column.type)]) for name, column in columns if type(column.type) in decoders]
    return str(compiled), dict(compiled.params), [name for name, _ in columns], decoded


def _plain(names: Iterable[str]) -> list[str]:
    """SQLAlchemy's names are a subclass of `str`, which orjson refuses as keys."""
    return [name[:] for name in names]
