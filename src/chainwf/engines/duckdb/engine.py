"""One in-memory DuckDB database, and a session for each stage."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb

from chainwf.core import confinement
from chainwf.core.errors import NodeError
from chainwf.core.plan.engine import BatchFunction, Capabilities, FileTarget, Local, Result
from chainwf.core.plan.relations import Batch, Resident, Rows, Statement, Stored
from chainwf.core.plan.schema import Column, Schema
from chainwf.core.remote_path import AnyPath, RemotePath, drafted
from chainwf.core.sql import trees
from chainwf.core.sql.syntax import to_sql
from chainwf.engines.duckdb import clocks, export, macros, relations
from chainwf.engines.duckdb.errors import translated

if TYPE_CHECKING:
    import pyarrow as pa

    from chainwf.core.plan.relations import Feed
    from chainwf.engines.duckdb.remote_files import RemoteFiles

_BATCH_ROWS = 65_536
_MAX_EXPRESSION_DEPTH = 5_000
_MAX_DESCRIBED = 2_000
_MAX_BOUND = 200
_MAX_DECODING_THREADS = 16
_BYTES_OF_THE_PROGRAM, _BYTES_OF_A_DECODER, _LEAST_BYTES = 130_000_000, 40_000_000, 200_000_000
_COUNTED_SHARE = 0.92
"""The engine does not count all that it allocates."""
_BYTES_OF_A_THREAD = 200_000_000
"""More threads cut a sort into more runs, and each thread holds a block of every run while it merges them."""
_described: dict[str, Schema] = {}
"""Queries over empty stand-ins. After an edit, nearly all of a workflow's are as they were."""
DUCKDB = Capabilities("duckdb", max_chain=250)


class DuckDBEngine:
    """Also an EmbeddedEngine, which any thread may use. `memory` is for the whole process."""

    version = f"duckdb {duckdb.__version__}"
    capabilities = DUCKDB

    def __init__(self, *, memory: int | None = None, spill: Path | None = None, threads: int | None = None) -> None:
        config: dict[str, str | bool | int | float | list[str]] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": str(spill or ""),
            # It would keep blocks of every Parquet file read, so memory would grow with the data.
            "enable_external_file_cache": False,
        }
        self.decoding_threads = min(threads or os.cpu_count() or 1, _MAX_DECODING_THREADS)
        if memory:
            self.decoding_threads = min(self.decoding_threads, max(2, memory // (10 * _BYTES_OF_A_DECODER)))
            rest = int(memory * _COUNTED_SHARE) - _BYTES_OF_THE_PROGRAM - self.decoding_threads * _BYTES_OF_A_DECODER
            memory = max(rest, min(memory, _LEAST_BYTES))
            config["memory_limit"] = f"{memory}B"
            if not threads and memory < (os.cpu_count() or 1) * _BYTES_OF_A_THREAD:
                threads = max(1, memory // _BYTES_OF_A_THREAD)
        self._memory = memory
        if threads:
            config["threads"] = threads
        self._database = duckdb.connect(config=config)
        if limits := confinement.current():
            # A second wall, should any SQL get past the checks with a file's name in it.
            own = [f"{limits.home / name}/" for name in ("files", "cache", "runs", "logs")]
            folders = trees.array(map(trees.literal, [*own, relations.REMOTE]))
            self._database.execute(f"SET allowed_directories = {to_sql(folders)}; SET enable_external_access = false")
        self._idle: list[DuckDBSession] = []
        self._lock = threading.Lock()
        self._remote_files: RemoteFiles | None = None

    def __reduce__(self) -> tuple[object, ...]:
        """What is sent to an executor gets an engine of its own there."""
        return partial(DuckDBEngine, threads=1), ()

    def session(self) -> closing[DuckDBSession]:
        return closing(self._connect())

    def close(self) -> None:
        for session in self._idle:
            session.close()
        self._idle.clear()

    def describe(self, statement: Statement) -> Schema:
        with self._borrowed() as session:
            return session.describe(statement)

    def fetch(self, statement: Statement) -> pa.Table:
        with self._borrowed() as session:
            return session.fetch(statement)

    def values(self, statement: Statement) -> Rows:
        with self._borrowed() as session:
            return session.values(statement)

    def keep(self, statement: Statement, schema: Schema) -> Resident:
        with self._borrowed() as session:
            return session.keep(statement, schema)

    def release(self, rows: Resident) -> None:
        with self._lock:
            self._database.execute(f"DROP TABLE {rows.name}")

    def _connect(self) -> DuckDBSession:
        with self._lock:
            return DuckDBSession(self._database.cursor(), self._remote, self._memory)

    def _remote(self) -> RemoteFiles:
        from chainwf.engines.duckdb.remote_files import RemoteFiles

        with self._lock:
            if self._remote_files is None:
                self._remote_files = RemoteFiles()
                self._database.register_filesystem(self._remote_files)
            return self._remote_files

    @contextmanager
    def _borrowed(self) -> Iterator[DuckDBSession]:
        with self._lock:
            idle = self._idle.pop() if self._idle else None
        session = idle or self._connect()
        try:
            yield session
        finally:
            self._idle.append(session)


class DuckDBSession:
    decoding_threads = 2

    def __init__(
        self, connection: duckdb.DuckDBPyConnection, remote: Callable[[], RemoteFiles], memory: int | None
    ) -> None:
        self._connection, self._remote, self._memory = connection, remote, memory
        self._timezone: str | None = None
        self._cancelled = False
        self._slots: list[relations.Slot] = []
        self._bound: dict[tuple[str, str], str] = {}
        self._macros: set[str] = set()
        connection.execute(
            f"""SET max_expression_depth = {_MAX_EXPRESSION_DEPTH}; SET enable_progress_bar_print = false;
            SET enable_progress_bar = true; SET lambda_syntax = 'ENABLE_SINGLE_ARROW'"""
        )

    def describe(self, statement: Statement) -> Schema:
        with self._prepared(statement) as sql:
            if known := _described.get(sql):
                return known
            relation = self._connection.sql(f"SELECT * FROM ({sql})")
            schema = Schema.of(map(Column, relation.columns, map(str, relation.types)))
        if len(_described) > _MAX_DESCRIBED:
            _described.clear()
        if statement.tables and all(isinstance(table, Schema) for table in statement.tables.values()):
            _described[sql] = schema
        return schema

    def fetch(self, statement: Statement) -> pa.Table:
        with self._prepared(statement) as sql:
            return self._connection.sql(self._bound_once(sql, statement)).to_arrow_table()

    def values(self, statement: Statement) -> Rows:
        with self._prepared(statement) as sql:
            return self._connection.execute(sql).fetchall()

    def stream(self, statement: Statement) -> Generator[pa.RecordBatch, None, None]:
        with self._prepared(statement) as sql:
            reader: pa.RecordBatchReader = self._connection.sql(sql).to_arrow_reader(_BATCH_ROWS)
            empty = True
            for batch in reader:
                if self._cancelled:
                    raise NodeError("cancelled")
                empty = False
                yield batch
            if empty:
                import pyarrow as pa

                yield pa.RecordBatch.from_pylist([], reader.schema)

    def map(
        self, statement: Statement, load: Callable[[], BatchFunction], types: Schema, ordered: bool, path: AnyPath
    ) -> Stored:
        from chainwf.engines.duckdb.batch_map import mapped

        return mapped(self, statement, load, types, ordered, path)

    def keep(self, statement: Statement, schema: Schema) -> Resident:
        rows = Resident(f"__chainwf_{os.urandom(8).hex()}", schema)
        with self._prepared(statement) as sql:
            self._connection.execute(f"CREATE TABLE {rows.name} AS {sql}")
        return rows

    def evaluate(self, statement: Statement) -> int:
        with self._prepared(statement) as sql:
            return self._count(f"SELECT count(*), bit_xor(hash(*COLUMNS(*))) FROM ({sql})")

    def store(self, statement: Statement, schema: Schema, path: AnyPath) -> Stored:
        if isinstance(path, RemotePath):
            with drafted(path) as draft:
                return replace(self.store(statement, schema, draft), location=path)
        storable = replace(statement, tree=relations.storable(statement.tree, schema))
        return Stored(path, schema, self._copy(storable, schema, FileTarget(path, "parquet")))

    def export(self, statement: Statement, target: FileTarget) -> int:
        if target.is_folder and not target.partition_by:
            target.path.mkdir()
            name = f"part-{time.time_ns():x}-{os.urandom(4).hex()}.{target.extension}"
            target = replace(target, path=target.path / name)
        tables = {name: rows.schema if isinstance(rows, Batch) else rows for name, rows in statement.tables.items()}
        schema = self.describe(replace(statement, tables=tables))
        return self._copy(replace(statement, tree=export.exportable(statement.tree, schema, target)), schema, target)

    def export_to_staging(self, statement: Statement, target: FileTarget) -> None:
        return None

    def perform(self, tasks: Sequence[Callable[[Local], Result]]) -> list[Result]:
        if self._cancelled:
            raise NodeError("cancelled")
        if len(tasks) == 1:
            return [tasks[0](self)]
        from concurrent.futures import ThreadPoolExecutor

        def work(task: Callable[[Local], Result]) -> Result:
            with closing(DuckDBSession(self._connection.cursor(), self._remote, self._memory)) as session:
                return task(session)

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return list(pool.map(work, tasks))

    def audit(self, feed: Feed) -> None:
        pass

    def progress(self) -> float | None:
        with suppress(duckdb.Error):
            if (percent := self._connection.query_progress()) >= 0:
                return min(percent / 100, 1.0)
        return None

    def cancel(self) -> None:
        self._cancelled = True
        with suppress(duckdb.Error):
            self._connection.interrupt()

    def close(self) -> None:
        self._connection.close()

    def _copy(self, statement: Statement, schema: Schema, target: FileTarget) -> int:
        with self._prepared(statement) as sql:
            return self._count(self._bound_once(export.copy(sql, target, len(schema), self._memory), statement))

    def _count(self, sql: str) -> int:
        return int(self._connection.execute(sql).fetchall()[0][0])

    def _bound_once(self, sql: str, statement: Statement) -> str:
        """A stream runs the same statements over and over, and binding is a third of a small batch's time."""
        if not any(isinstance(rows, Batch) for rows in statement.tables.values()) or relations.REMOTE in sql:
            return sql
        if (key := (sql, statement.timezone)) not in self._bound:
            if len(self._bound) == _MAX_BOUND:
                self._bound.clear()
            self._connection.execute(f"PREPARE {(name := f'bound_{len(self._bound)}')} AS {sql}")
            self._bound[key] = name
        return f"EXECUTE {self._bound[key]}"

    def _slot_for(self, table: pa.Table) -> relations.Slot:
        """Registering a table costs as much as a small query, so a stream's batches take turns under one name."""
        slot = next((slot for slot in self._slots if slot.table is None and slot.schema == table.schema), None)
        if slot is None:
            slot = relations.Slot(f"__chainwf_slot_{len(self._slots)}", table.schema)
            self._connection.register(slot.name, slot)
            self._slots.append(slot)
        slot.table = table
        return slot

    def _define_macros(self, sql: str) -> None:
        needed = list(macros.needed_by(sql))
        if self._timezone != "UTC":
            needed += clocks.overrides_for(sql)
        for name in needed:
            if name not in self._macros:
                self._connection.execute(macros.definition(name))
                self._macros.add(name)

    @contextmanager
    def _prepared(self, statement: Statement) -> Iterator[str]:
        """The statement's SQL, with its tables in place for as long as it runs."""
        if self._cancelled:
            raise NodeError("cancelled")
        registered: list[str] = []
        files: list[str] = []
        slots: list[relations.Slot] = []

        def register(rows: object) -> str:
            if isinstance(rows, RemotePath):
                files.append(self._remote().name(rows))
                return files[-1]
            if isinstance(rows, Batch):
                slots.append(self._slot_for(rows.table))
                return slots[-1].name
            registered.append(f"__chainwf_arrow_{len(registered)}")
            self._connection.register(registered[-1], rows)
            return registered[-1]

        try:
            if statement.timezone != self._timezone:
                self._connection.execute(f"SET TimeZone = {to_sql(trees.literal(statement.timezone))}")
                self._timezone = statement.timezone
            sql = to_sql(statement.tree)
            self._define_macros(sql)
            tables = ", ".join(
                f"{relations.quoted(name)} AS NOT MATERIALIZED ({relations.sql(relation, register)})"
                for name, relation in statement.tables.items()
            )
            yield _with(tables, sql, statement)
        except (duckdb.Error, OSError) as error:  # An Arrow reader raises the engine's errors as OSError.
            raise translated(error) from None
        finally:
            for name in files:
                self._remote().release(name)
            for slot in slots:
                slot.table = None
            for name in registered:
                with suppress(duckdb.Error):
                    self._connection.unregister(name)


def _with(tables: str, sql: str, statement: Statement) -> str:
    if not tables:
        return sql
    if not (own := statement.tree.args.get("with_")):
        return f"WITH {tables} {sql}"
    if own.recursive or {cte.alias.lower() for cte in own.expressions} & set(map(str.lower, statement.tables)):
        return f"WITH {tables} SELECT * FROM ({sql})"
    return f"WITH {tables}, {sql.removeprefix('WITH ')}"
