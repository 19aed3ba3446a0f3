"""Where rows go."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Self, cast, get_args

from pydantic import Field, model_validator
from sqlglot import exp

from chainwf.components.declaration import Component, Context
from chainwf.components.fields import ConnectionName, FilePath, Input
from chainwf.components.reading import Delimiter
from chainwf.connectors.files import kinds, locate
from chainwf.connectors.files.sinks import FileSink, FolderSink, Mode
from chainwf.connectors.kafka.clients import Topic
from chainwf.connectors.kafka.writing import TopicSink
from chainwf.dialect import trees
from chainwf.errors import NodeError
from chainwf.plan.protocols import FileFormat, FileTarget
from chainwf.plan.schema import TEXT, Schema
from chainwf.plan.steps import Deliver, Pass, Steps
from chainwf.plan.table import Table
from chainwf.workflow.settings import ColumnName, Invalid, Many

_FORMULA = r"^\s*[-=+@]|^[\t\r]"
_WRITTEN = {".tsv": "\t", ".tab": "\t", ".psv": "|"}


class Write(Component):
    """Write a file or a folder, whole or not at all, or a topic; and pass the rows on."""

    input: Input = Field(description="The rows to write.")
    path: FilePath | None = Field(None, description="A file; or a folder, if it has no extension or is partitioned.")
    format: FileFormat | None = Field(None, description="By default, from the extension; a folder's is `parquet`.")
    connection: ConnectionName | None = Field(None, description="In place of `path`: a Kafka cluster.")
    topic: str | None = Field(None, min_length=1, description="Kafka's topic. Each row is a message of JSON.")
    keys: Many[ColumnName] = Field((), description="For a topic: the columns that make a message's key.")
    partition_by: Many[ColumnName] = Field((), description="Makes a `name=value` folder for each value.")
    mode: Mode = Field("replace", description="`replace_partitions` keeps the partitions that get no rows.")
    delimiter: Delimiter | None = Field(None, description="For `csv`: one character, or `tab`.")
    header: bool = Field(True, description="For `csv`: whether the first row names the columns.")
    escape_formulas: bool = Field(
        False, description="For `csv`: put `'` before text that a spreadsheet would take for a formula."
    )

    @model_validator(mode="after")
    def _one_target(self) -> Self:
        if bool(self.path) == bool(self.connection):
            raise Invalid("give 'path' or 'connection', not both" if self.path else "needs the setting 'path'")
        if bool(self.connection) != bool(self.topic):
            raise Invalid("'connection' and 'topic' go together")
        others = {"partition_by", "delimiter", "header", "escape_formulas"} if self.topic else {"keys"}
        others |= {"format"} if self.topic and self.format not in ("json", "jsonl") else set()
        for setting in self.model_fields_set & others:
            raise Invalid(f"{'a topic' if self.topic else 'a file'} has no use for '{setting}'")
        return self

    def path_written(self) -> Path | None:
        return self.path

    def shares_target(self) -> bool:
        return self.mode != "replace"

    def steps(self, context: Context) -> Steps:
        rows = context.table(self.input)
        if self.path is None:
            assert self.connection and self.topic
            topic = Topic(self.connection, context.host.connection(self.connection), self.topic)
            keys = tuple(key.name for key in rows.columns(self.keys, "keys"))
            return {"#write": Deliver(rows, TopicSink(topic, keys, context.calculator)), "": Pass(rows)}
        target = self._target(rows)
        is_folder = bool(self.partition_by) or not self.path.suffix
        if target.format == "xlsx" and is_folder:
            raise NodeError("a workbook is one file, not a folder", setting="path")
        if self.mode == "append" and target.format in ("json", "xlsx") and not is_folder:
            raise NodeError(f"rows cannot be appended to a {target.format} file", "use jsonl or csv", setting="mode")
        sink = (FolderSink if is_folder else FileSink)(target, self.mode, context.folder)
        written = rows
        if self.escape_formulas:
            written = context.intermediate("escaped", rows.select(without_formulas(rows.schema, target.partition_by)))
        return {"#write": Deliver(written, sink), "": Pass(rows)}

    def _target(self, rows: Table) -> FileTarget:
        assert self.path
        extension = locate.extension_of(self.path)
        format = self.format or (kinds.BY_EXTENSION.get(extension) if self.path.suffix else "parquet")
        if format not in get_args(FileFormat) or (format == "xlsx" and extension != ".xlsx" and not self.format):
            raise NodeError(f"cannot tell which format to write {self.path.name} in", "set 'format'", setting="path")
        for setting in self.model_fields_set & {"delimiter", "header", "escape_formulas"}:
            if format != "csv":
                raise NodeError(f"the format {format} has no use for {setting}", setting=setting)
        keys = rows.columns(self.partition_by, "partition_by")
        if len(keys) == len(rows.names):
            raise NodeError("partition_by leaves no column for the files", setting="partition_by")
        if nested := [key.name for key in keys if key.family == "nested values"]:
            raise NodeError(f"'{nested[0]}' holds nested values, which cannot name a folder", setting="partition_by")
        if self.mode == "replace_partitions" and not keys:
            raise NodeError("replace_partitions needs 'partition_by'", setting="mode")
        if format == "text" and len(rows.names) - len(keys) != 1:
            hint = "keep one with a 'select', or set  format: csv"
            raise NodeError("the format text holds one column, a value on each line", hint, setting="path")
        compression = locate.compression_of(self.path)
        if compression and format in ("parquet", "xlsx"):
            raise NodeError(f"{format} is compressed already: leave {self.path.suffix} out", setting="path")
        return FileTarget(
            self.path,
            cast(FileFormat, format),
            compression,
            self.delimiter or _WRITTEN.get(extension, ","),
            self.header,
            tuple(key.name for key in keys),
        )


def without_formulas(schema: Schema, skip: Collection[str] = ()) -> list[exp.Expr]:
    """The columns, with `'` before any name or text that a spreadsheet would run."""
    items: list[exp.Expr] = []
    for column in schema:
        value: exp.Expr = trees.column(column.name)
        name = column.name
        if name not in skip:
            name = f"'{name}" if re.search(_FORMULA, name) else name
            if column.family == "text":
                template = "CASE WHEN regexp_matches($x, $formula) THEN '''' || $x ELSE $x END"
                value = trees.expression(template, x=trees.cast(value, TEXT), formula=trees.literal(_FORMULA))
        items.append(trees.named(value, name))
    return items
