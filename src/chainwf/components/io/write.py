"""Where rows go."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Literal, Self, cast, get_args

from pydantic import Field, model_validator
from sqlglot import exp

from chainwf.components.base import Component, Context
from chainwf.components.fields import ConnectionName, Input, Place
from chainwf.components.io.origins import location_of
from chainwf.components.io.read_settings import Delimiter, only_place
from chainwf.connectors.files import named_folders
from chainwf.connectors.files.folder_sinks import FolderSink
from chainwf.connectors.files.remote import Location
from chainwf.connectors.files.sinks import FileSink, Mode
from chainwf.connectors.formats import data_file, registry
from chainwf.connectors.kafka.clients import Topic
from chainwf.connectors.stores import ExternalStore
from chainwf.core.errors import NodeError
from chainwf.core.plan.engine import FileFormat, FileTarget
from chainwf.core.plan.schema import TEXT, Schema
from chainwf.core.plan.sink import Sink
from chainwf.core.plan.steps import Deliver, Pass, Steps
from chainwf.core.plan.table import Table
from chainwf.core.sql import trees
from chainwf.core.workflow.settings import ColumnName, Invalid, Many

_FORMULA = r"^\s*[-=+@]|^[\t\r]"
_SETTINGS = {
    "path": "format partition_by mode keys delimiter header escape_formulas",
    "table": "mode keys",
    "topic": "format mode keys",
    "log": "format mode",
}
_WRITTEN = {".tsv": "\t", ".tab": "\t", ".psv": "|"}


class Write(Component):
    """Write a file, a folder, a table, a topic or a log, and pass the rows on."""

    is_output = True

    input: Input = Field(description="The rows to write.")
    connection: ConnectionName | None = Field(None, description="A database, a Kafka cluster, or where `path` starts.")
    path: Place | None = Field(None, description="A file; or a folder, if it has no extension or is partitioned.")
    format: FileFormat | Literal["delta"] | None = Field(
        None, description="By default, from the extension; a folder's is `parquet`."
    )
    table: str | None = Field(
        None, min_length=1, description="A table, a collection or an index. It is made if need be."
    )
    topic: str | None = Field(None, min_length=1, description="Kafka's topic. Each row is a message of JSON.")
    log: str | None = Field(None, description="A log of the chainwf server that the connection names.")
    keys: Many[ColumnName] = Field((), description="The columns that identify a table's row, or a message's key.")
    partition_by: Many[ColumnName] = Field((), description="Makes a `name=value` folder for each value.")
    mode: Mode = Field("replace", description="`replace_partitions` keeps the partitions that get no rows.")
    delimiter: Delimiter | None = Field(None, description="For `csv`: one character, or `tab`.")
    header: bool = Field(True, description="For `csv`: whether the first row names the columns.")
    escape_formulas: bool = Field(
        False, description="For `csv`: put `'` before text that a spreadsheet would take for a formula."
    )

    @model_validator(mode="after")
    def _one_target(self) -> Self:
        given = [name for name in _SETTINGS if getattr(self, name)]
        target = only_place(given, "or 'connection' with 'table', 'topic' or 'log'")
        if not (self.path or self.connection):
            raise Invalid("needs the setting 'connection'", missing="connection")
        kind = "Delta table" if self.path and self.format == "delta" else target
        own = _SETTINGS.get(kind, "format partition_by mode keys").split()
        if useless := self.model_fields_set - {"input", "connection", target, *Component.model_fields, *own}:
            raise Invalid(f"writing a {kind} has no use for '{min(useless)}'")
        self._require_fitting_mode(kind)
        if not (self.path or self.format in (None, "json", "jsonl") or (self.log and self.format == "text")):
            raise Invalid(f"a {kind} takes JSON")
        return self

    def _require_fitting_mode(self, kind: str) -> None:
        if self.mode == "upsert" and kind == "path":
            raise Invalid("upsert is for databases and Delta tables", "set  format: delta")
        # The mode must be spelt out, since one who forgets  mode: upsert  would lose rows.
        is_replaced_by_keys = (
            kind in ("table", "Delta table") and self.mode == "replace" and "mode" in self.model_fields_set
        )
        if kind != "topic" and not is_replaced_by_keys and (self.mode == "upsert") != bool(self.keys):
            raise Invalid("'keys' and  mode: upsert  go together")
        if self.mode == "replace_partitions" and not self.partition_by:
            raise Invalid("replace_partitions needs 'partition_by'")

    def path_written(self) -> Path | None:
        return self.path if isinstance(self.path, Path) else None

    def shares_target(self) -> bool:
        return self.mode != "replace"

    def appends(self) -> bool:
        return bool(self.mode == "append" or self.log or self.topic)

    def steps(self, context: Context) -> Steps:
        rows = written = context.table(self.input)
        keys = tuple(column.name for column in rows.columns(self.keys, "keys"))
        parts = tuple(column.name for column in rows.columns(self.partition_by, "partition_by"))
        location = location_of(self.path, self.connection, context) if self.path else None
        if location and location.fence and location.url:
            named_folders.require_writable(location.url, str(self.connection))
        if location and self.format == "delta":
            from chainwf.connectors.databases.delta import DeltaSink

            sink: Sink = DeltaSink("", self.mode, keys, context.embedded, location, parts)
        elif location:
            sink = self._file_sink(location, rows, context)
        else:
            sink = self._connected_sink(rows, keys, context)
        if self.escape_formulas:
            written = context.intermediate("escaped", rows.select(without_formulas(rows.schema, parts)))
        return {"#write": Deliver(written, sink), "": Pass(rows)}

    def _connected_sink(self, rows: Table, keys: tuple[str, ...], context: Context) -> Sink:
        assert self.connection
        store = ExternalStore(self.connection, context.host.connection(self.connection))
        if self.log:
            from chainwf.connectors.logstore.collector_sink import CollectorSink

            if self.format == "text" and len(rows.names) != 1:
                raise NodeError("the format text holds one column, with a record of JSON in each row", setting="format")
            return CollectorSink(store.name, store.url, self.log, self.format == "text", context.embedded)
        if self.topic:
            Topic(store.name, store.url, self.topic)
        return store.sink(self.topic or self.table or "", self.mode, keys, context.embedded)

    def _file_sink(self, location: Location, rows: Table, context: Context) -> Sink:
        target = self._target(rows, location.name)
        is_folder = bool(self.partition_by) or not location.name.suffix
        if target.format == "xlsx" and is_folder:
            raise NodeError("a workbook is one file, not a folder", setting="path")
        if self.mode == "append" and target.format in ("json", "xlsx") and not is_folder:
            raise NodeError(f"rows cannot be appended to a {target.format} file", "use jsonl or csv", setting="mode")
        if location.url:
            from chainwf.connectors.files.uploads import Upload

            return Upload(location, replace(target, is_folder=is_folder), self.mode)
        return (FolderSink if is_folder else FileSink)(target, self.mode, context.folder)

    def _file_format(self, path: Path) -> FileFormat:
        extension = data_file.extension_of(path)
        format = self.format or (registry.BY_EXTENSION.get(extension) if path.suffix else "parquet")
        if format not in get_args(FileFormat) or (format == "xlsx" and extension != ".xlsx" and not self.format):
            raise NodeError(f"cannot tell which format to write {path.name} in", "set 'format'", setting="path")
        for setting in self.model_fields_set & {"delimiter", "header", "escape_formulas"}:
            if format != "csv":
                raise NodeError(f"the format {format} has no use for {setting}", setting=setting)
        return cast(FileFormat, format)

    def _target(self, rows: Table, path: Path) -> FileTarget:
        format = self._file_format(path)
        keys = rows.columns(self.partition_by, "partition_by")
        if len(keys) == len(rows.names):
            message = "partition_by leaves no column for the files"
            raise NodeError(message, setting="partition_by", code="too_few_columns")
        if nested := [key.name for key in keys if key.family == "nested values"]:
            raise NodeError(f"'{nested[0]}' holds nested values, which cannot name a folder", setting="partition_by")
        if format == "text" and len(rows.names) - len(keys) != 1:
            hint = "keep one with a 'select', or set  format: csv"
            raise NodeError("the format text holds one column, a value on each line", hint, setting="path")
        compression = data_file.compression_of(path)
        if compression == "bz2" or compression == "xz":
            raise NodeError(f"files are packed as .gz or .zst, not as {path.suffix}", setting="path")
        if compression and format in ("parquet", "xlsx"):
            raise NodeError(f"{format} is compressed already: leave {path.suffix} out", setting="path")
        delimiter = self.delimiter or _WRITTEN.get(data_file.extension_of(path), ",")
        return FileTarget(path, format, compression, delimiter, self.header, tuple(key.name for key in keys))


def without_formulas(schema: Schema, skip: Collection[str] = ()) -> list[exp.Expr]:
    """The columns, with `'` before any name or text that a spreadsheet would run."""
    items: list[exp.Expr] = []
    for column in schema:
        value: exp.Expr = trees.column(column.name)
        name = column.name
        if name not in skip:
            name = f"'{name}" if re.search(_FORMULA, name) else name
            if column.family == "text" or column.type == "BLOB":
                template = "CASE WHEN regexp_matches($x, $formula) THEN '''' || $x ELSE $x END"
                value = trees.expression(template, x=trees.cast(value, TEXT), formula=trees.literal(_FORMULA))
        items.append(trees.named(value, name))
    return items
