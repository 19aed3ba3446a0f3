"""Spark as an engine. Every statement's result is stored as Parquet by the executors, and goes on from there."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chainwf.core.errors import NodeError
from chainwf.core.plan.engine import BatchFunction, FileTarget, Local, Result
from chainwf.core.plan.relations import Feed, Statement, Stored, row_count
from chainwf.core.plan.schema import Schema
from chainwf.core.remote_path import AnyPath, RemotePath, discard, files_under, move
from chainwf.engines.duckdb import DuckDBEngine
from chainwf.engines.spark import batch_map, connection, environment, export, parquet
from chainwf.engines.spark.capabilities import SPARK
from chainwf.engines.spark.dialect.types import quoted, spark_type
from chainwf.engines.spark.dialect.values import TypeResolver
from chainwf.engines.spark.errors import translated
from chainwf.engines.spark.executors import Executors, in_session
from chainwf.engines.spark.relations import Reader, storable
from chainwf.engines.spark.translation.queries import QueryTranslator
from chainwf.engines.spark.translation.scopes import Translated

if TYPE_CHECKING:
    import pyarrow as pa

_SMALL_BYTES = 8 * 2**20
"""A result of up to this size is written by the driver, which is quicker than a job."""
_SHUFFLING = threading.Lock()


class SparkEngine:
    """A local `scratch` must have the same path on every executor. Spark starts when a stage first needs it."""

    version = "spark"
    capabilities = SPARK

    def __init__(self, resources: connection.Resources, embedded: DuckDBEngine, scratch: AnyPath) -> None:
        connection.require_spark(resources)
        self._resources = resources
        self._embedded = embedded
        self._scratch = scratch
        self._executors: Executors | None = None
        self._lock = threading.Lock()

    def session(self) -> SparkSession:
        return SparkSession(self._connected, self._embedded, self._scratch)

    def misfits(self, libraries: Collection[str], modules: Collection[str]) -> list[NodeError]:
        """What the executors lack, of chainwf's needs and of these."""
        with self.session() as session, session._reporting():
            return environment.misfits(session._spark, libraries, modules)

    def close(self) -> None:
        if self._executors and self._resources.remote:
            with suppress(Exception):
                self._executors.spark.stop()

    def _connected(self) -> Executors:
        with self._lock:
            self._executors = self._executors or Executors(connection.connect(self._resources), self._scratch)
        return self._executors


class SparkSession(ExitStack):
    def __init__(self, connect: Callable[[], Executors], embedded: DuckDBEngine, scratch: AnyPath) -> None:
        super().__init__()
        self._connect = connect
        self._embedded = embedded
        self._scratch = scratch
        self._local = self.enter_context(embedded.session())
        self._tag = f"chainwf-{os.urandom(8).hex()}"
        self._spark: Any = None
        self._cancelled = False

    def store(self, statement: Statement, schema: Schema, path: AnyPath) -> Stored:
        with self._prepared(statement) as rows, self._reached(path) as place:
            items = (
                f"{storable(f'CAST(c{i} AS {spark_type(c.type)})', c.type)} AS {quoted(c.name)}"
                for i, c in enumerate(rows.schema)
            )
            parquet.write(self._executors, self._spark.sql(f"SELECT {', '.join(items)} FROM ({rows.sql})"), place)
        return Stored(path, schema or rows.schema, row_count(self._embedded, Stored(path, rows.schema, 0)))

    def evaluate(self, statement: Statement) -> int:
        with self._prepared(statement) as rows:
            values = ", ".join(f"c{index}" for index in range(len(rows.schema)))
            return int(self._spark.sql(f"SELECT count(*), bit_xor(xxhash64({values})) FROM ({rows.sql})").first()[0])

    def export(self, statement: Statement, target: FileTarget) -> int:
        return self._export(statement, target, target.path)

    def export_to_staging(self, statement: Statement, target: FileTarget) -> tuple[RemotePath, int] | None:
        if isinstance(path := self._folder() / "export", Path):
            return None
        return path, self._export(statement, target, path)

    def stream(self, statement: Statement) -> Generator[pa.RecordBatch, None, None]:
        return self._local.stream(Statement.of(self._set_aside(statement), statement.timezone))

    def map(
        self, statement: Statement, load: Callable[[], BatchFunction], types: Schema, ordered: bool, path: AnyPath
    ) -> Stored:
        rows = self._set_aside(statement)
        with self._reporting(), self._reached(path) as place:
            zone = statement.timezone
            result = batch_map.mapped(self._executors, rows, load, types, ordered, place, zone, self._embedded)
        return replace(result, location=path)

    def perform(self, tasks: Sequence[Callable[[Local], Result]]) -> list[Result]:
        with self._reporting():
            return self._executors.run([partial(in_session, task) for task in tasks])

    def audit(self, feed: Feed) -> None:
        with self._reporting():
            Reader(self._executors, TypeResolver(self._embedded, "UTC"), self._embedded, self._folder, []).decoded(feed)

    def progress(self) -> float | None:
        return None

    def cancel(self) -> None:
        self._cancelled = True
        self._local.cancel()
        if self._spark:
            with suppress(Exception):
                if environment.is_remote(self._spark):
                    self._spark.interruptTag(self._tag)
                else:
                    self._spark.sparkContext.cancelJobsWithTag(self._tag)

    def _folder(self) -> AnyPath:
        folder = self._scratch / os.urandom(8).hex()
        folder.mkdir()
        self.callback(discard, folder)
        return folder

    @contextmanager
    def _reached(self, path: AnyPath) -> Iterator[AnyPath]:
        """Where executors write what is wanted at `path`."""
        yield (place := path if self._executors.can_reach(path) else self._folder() / "rows")
        if place != path:
            move(place, path)

    def _export(self, statement: Statement, target: FileTarget, path: AnyPath) -> int:
        stored = self._set_aside(statement)
        with self._reporting():
            tasks, folder = export.tasks_for(stored, target, path, statement.timezone), stored.parts[0].parent
            if self._executors.can_reach(path) and sum(files_under(folder).values()) > _SMALL_BYTES:
                self._executors.run(tasks)
            else:
                for task in tasks:
                    task(self._embedded)
        return stored.rows

    def _set_aside(self, statement: Statement) -> Stored:
        return self.store(statement, Schema(), self._folder() / "rows")

    @contextmanager
    def _prepared(self, statement: Statement) -> Iterator[Translated]:
        """The statement in Spark SQL, with its tables in place for as long as it runs."""
        resolver = TypeResolver(self._embedded, statement.timezone)
        with self._reporting(), ExitStack() as undoing:
            reader = Reader(self._executors, resolver, self._embedded, self._folder, [])
            undoing.callback(reader.drop_views)
            tables = {name: reader.table(relation) for name, relation in statement.tables.items()}
            queries = QueryTranslator(tables, resolver, statement.partitions)
            if (rows := queries.statement(statement.tree)) is None:
                raise queries.expressions.faults[0][1]
            self._stop_if_cancelled()
            if counts := [spread.count for spread in statement.partitions.values() if spread.count]:
                undoing.enter_context(self._shuffling(max(counts)))
            yield rows

    @contextmanager
    def _shuffling(self, partitions: int) -> Iterator[None]:
        """These settings are the whole run's, so stages that change them take turns."""
        wanted = {
            "spark.sql.shuffle.partitions": str(partitions),
            "spark.sql.adaptive.coalescePartitions.enabled": "false",
        }
        with _SHUFFLING:
            before = {name: self._spark.conf.get(name) for name in wanted}
            try:
                for name, value in wanted.items():
                    self._spark.conf.set(name, value)
                yield
            finally:
                for name, value in before.items():
                    self._spark.conf.set(name, value)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            self._executors = self._connect()
            self._spark = self._executors.spark
            self._stop_if_cancelled()
            if environment.is_remote(self._spark):
                self._spark.addTag(self._tag)
            else:  # A local session's own tags miss the jobs that adaptive execution starts.
                self._spark.sparkContext.addJobTag(self._tag)
                self._spark.sparkContext.setInterruptOnCancel(True)
            yield
        except NodeError:
            raise
        except Exception as error:
            if not type(error).__module__.startswith(("py4j", "pyspark", "grpc")) and not isinstance(error, OSError):
                raise
            raise translated(error) from None

    def _stop_if_cancelled(self) -> None:
        if self._cancelled:
            raise NodeError("cancelled")
