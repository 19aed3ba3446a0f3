"""Spark's way to and from stored Parquet.

It reaches files and HDFS itself. For S3 it would need jars that it does not come with, and the keys in its settings,
which it shows. So there the executors' Python reads and writes.
"""

from __future__ import annotations

import pickle
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chainwf.core.remote_path import AnyPath, RemotePath, drafted

if TYPE_CHECKING:
    import pyarrow as pa

    from chainwf.engines.spark.executors import Executors

_ROWS_A_GROUP = 120_000
_BATCH_ROWS = 10_000


def url_of(path: AnyPath) -> str:
    """A local path is one of this file system, whatever the cluster's default one is."""
    return f"file://{path}" if isinstance(path, Path) else str(path)


def read(executors: Executors, files: Sequence[AnyPath], columns: str, base: Path | None = None) -> Any:
    """A data frame of the `columns`, as Spark declares them. One that a file lacks is NULL."""
    spark = executors.spark
    if not files:
        return spark.createDataFrame([], columns).limit(0)
    if not any(map(_is_s3, files)):
        reader = spark.read.schema(columns)
        return (reader.option("basePath", url_of(base)) if base else reader).parquet(*map(url_of, files))
    from pyspark.sql.pandas.types import to_arrow_schema

    schema = to_arrow_schema(spark.createDataFrame([], columns).schema, timezone="UTC")
    return executors.mapped(
        spark.range(0, len(files), 1, len(files)), partial(_batches, pickle.dumps(files), schema), columns
    )


def write(executors: Executors, frame: Any, folder: AnyPath) -> None:
    if not _is_s3(folder):
        frame.write.parquet(url_of(folder))
        return
    from pyspark.sql.pandas.types import to_arrow_schema

    schema = to_arrow_schema(frame.schema, timezone="UTC")
    if not executors.mapped(frame, partial(_written, pickle.dumps(folder), schema), "part int").collect():
        _write_part(folder / "part-0000000.parquet", schema, iter(()))


def _is_s3(path: AnyPath) -> bool:
    return isinstance(path, RemotePath) and path.is_s3


def _batches(files: bytes, schema: pa.Schema, numbers: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    for number in (number for batch in numbers for number in batch["id"].to_pylist()):
        with pickle.loads(files)[number].open() as stream:
            file = pq.ParquetFile(stream)
            present = [name for name in schema.names if name in file.schema_arrow.names]
            for batch in file.iter_batches(_BATCH_ROWS):
                cells = [
                    batch[f.name].cast(f.type) if f.name in present else pa.nulls(len(batch), f.type) for f in schema
                ]
                yield pa.RecordBatch.from_arrays(cells, schema=schema)


def _written(folder: bytes, schema: pa.Schema, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """A task that is run again replaces its own file."""
    import pyarrow as pa
    from pyspark import TaskContext

    number = TaskContext.get().partitionId()
    _write_part(pickle.loads(folder) / f"part-{number:07}.parquet", schema, batches)
    yield pa.record_batch({"part": pa.array([number], pa.int32())})


def _write_part(path: AnyPath, schema: pa.Schema, batches: Iterator[pa.RecordBatch]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    waiting: list[pa.RecordBatch] = []
    with drafted(path) as draft, pq.ParquetWriter(draft, schema, store_schema=False) as writer:
        for batch in batches:
            waiting.append(batch.cast(schema))
            if sum(map(len, waiting)) >= _ROWS_A_GROUP:
                writer.write_table(pa.Table.from_batches(waiting))
                waiting.clear()
        if waiting:
            writer.write_table(pa.Table.from_batches(waiting))
