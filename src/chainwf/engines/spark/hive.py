"""Hive's RCFile and SequenceFile, through the Hive classes that come with Spark."""

import os
from pathlib import Path
from typing import Any

from chainwf.core.errors import NodeError
from chainwf.core.plan.relations import HiveFiles
from chainwf.core.plan.schema import TEXT
from chainwf.core.remote_path import AnyPath, RemotePath, copy
from chainwf.engines.spark.dialect.casts import cast
from chainwf.engines.spark.dialect.types import spark_type, string
from chainwf.engines.spark.dialect.values import TypeResolver, Value
from chainwf.engines.spark.parquet import url_of
from chainwf.engines.spark.translation.scopes import Translated

_TEXT_COLUMNS = "org.apache.hadoop.hive.serde2.columnar.ColumnarSerDe"
_TEXT_ROWS = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe"


def table(spark: Any, files: HiveFiles, folder: AnyPath, drops: list[str], resolver: TypeResolver) -> Translated:
    """An external table over links to the files. Hive makes NULL of text that does not fit, so text is cast here."""
    if spark.conf.get("spark.sql.catalogImplementation") != "hive":
        raise NodeError("this Spark was started without Hive", "start it with spark.sql.catalogImplementation=hive")
    if isinstance(folder, RemotePath) and folder.is_s3:
        raise NodeError("Hive's formats cannot be staged in S3", "stage in HDFS, or on a shared file system")
    for number, path in enumerate(files.paths):
        part = folder / f"part-{number:07}"
        part.symlink_to(path) if isinstance(part, Path) else copy(path, part)
    is_text = files.format == "sequence" or files.delimiter is not None
    layout = "STORED AS SEQUENCEFILE" if files.format == "sequence" else "STORED AS RCFILE"
    if files.format == "sequence":
        delimiter = f"'field.delim' = {string(files.delimiter or chr(1))}"
        layout = f"ROW FORMAT SERDE '{_TEXT_ROWS}' WITH SERDEPROPERTIES ({delimiter}) {layout}"
    elif is_text:
        layout = f"ROW FORMAT SERDE '{_TEXT_COLUMNS}' {layout}"
    held = [TEXT if is_text else column.type for column in files.schema]
    columns = ", ".join(f"c{index} {spark_type(type).removesuffix('_NTZ')}" for index, type in enumerate(held))
    name = f"chainwf_{os.urandom(8).hex()}"
    spark.sql(f"CREATE EXTERNAL TABLE {name} ({columns}) {layout} LOCATION {string(url_of(folder))}")
    drops.append(f"DROP TABLE {name}")
    values = (
        cast(Value(f"c{i}", type), c.type, resolver) for i, (type, c) in enumerate(zip(held, files.schema, strict=True))
    )
    items = (f"CAST({value.sql} AS {spark_type(value.type)}) AS c{index}" for index, value in enumerate(values))
    return Translated(f"SELECT {', '.join(items)} FROM {name}", files.schema)
