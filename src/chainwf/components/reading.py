"""Where rows come from."""

import codecs
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator
from sqlglot import exp

from chainwf.components import constants
from chainwf.components.declaration import Component, Context
from chainwf.components.fields import ConnectionName, FilePath
from chainwf.connectors.files import kinds, locate, manifest, sources
from chainwf.connectors.files.options import NAMED_DELIMITERS, Declared, ReadOptions
from chainwf.connectors.kafka.clients import Topic
from chainwf.dialect import trees
from chainwf.dialect.syntax import parse_type
from chainwf.errors import NodeError, excerpt, listing
from chainwf.plan.protocols import Foreseen, Statement
from chainwf.plan.schema import UNTYPED, folded
from chainwf.plan.steps import Query, Scan, Steps
from chainwf.plan.streams import Followed
from chainwf.workflow.settings import ColumnName, Duration, Invalid, Many, Settings, TimeZone
from chainwf.workflow.tree import Scalar

Format = Literal[
    "csv", "jsonl", "json", "parquet", "orc", "xlsx", "arff", "text", "edges",
    "apache", "syslog", "zeek", "bind", "unbound", "dnsmasq", "zeek_dns", "dns_pcap", "rcfile", "sequence",
]  # fmt: skip


def _delimiter(text: str) -> str:
    mark = NAMED_DELIMITERS.get(text.lower(), text)
    if len(mark.encode()) != 1 or mark in '\r\n"':
        raise Invalid(f"{excerpt(text)} is not one ASCII character", "or write tab, space or none")
    return mark


def _quote(text: str) -> str:
    if text != "none" and len(text.encode()) != 1:
        raise Invalid(f"{excerpt(text)} is neither one ASCII character nor none")
    return "" if text == "none" else text


def _encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise Invalid(f"no encoding {excerpt(name)}", "such as utf-8, windows-1252 or utf-16") from None
    return "utf-8" if codecs.lookup(name).name in ("utf-8", "utf-8-sig") else name


def _header_rows(given: object) -> object:
    return int(given.value) if isinstance(given, Scalar) and isinstance(given.value, bool) else given


Delimiter = Annotated[str, AfterValidator(_delimiter)]


class ColumnType(Settings):
    """A SQL type, alone or with how its values are written."""

    model_config = ConfigDict(json_schema_extra={"shorthand": "type"})

    type: str = Field(description="A SQL type.")
    format: str | None = Field(None, description="For dates and times, such as `%d/%m/%Y`.")
    nulls: Many[str] = Field((), description="Texts that mean a missing value.")

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: Any) -> Any:
        return {"type": given} if isinstance(given, str) else given


class Read(Component):
    """Read files or a topic. Rows that cannot be read stop the run, or leave by the port `rejects`."""

    path: FilePath | None = Field(None, description="A file, a folder or a glob; `.gz` and `.zst` are unpacked.")
    format: Format | None = Field(None, description="By default, from the extension.")
    connection: ConnectionName | None = Field(None, description="In place of `path`: a Kafka cluster.")
    topic: str | None = Field(None, min_length=1, description="Kafka's topic. Its format is by default `jsonl`.")
    follow: bool = Field(False, description="When the workflow runs as a stream, go on reading as data comes.")
    start: Literal["start", "end"] = Field("start", alias="from", description="Where a new stream begins.")
    refresh: Duration | None = Field(None, description="For a stream's table: how often to look for changes.")
    names: Many[str] = Field((), description="Names for the columns, in place of the header's.")
    types: dict[ColumnName, ColumnType] = Field({}, description="Types for columns; the others are inferred.")
    header: Annotated[int | None, BeforeValidator(_header_rows)] = Field(
        None, ge=0, le=100, description="How many rows name the columns; 0 for none."
    )
    skip: int | None = Field(None, ge=0, description="Lines to skip at the start.")
    skip_footer: int | None = Field(None, ge=0, le=10_000, description="Lines to skip at the end.")
    delimiter: Delimiter | None = Field(None, description="One character, or `tab`, `space` or `none`.")
    quote: Annotated[str, AfterValidator(_quote)] = Field('"', description="One character, or `none`.")
    trim: bool = Field(True, description="Remove the spaces round text in `csv` and `xlsx`.")
    encoding: Annotated[str, AfterValidator(_encoding)] = Field("utf-8", description="Of the text.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark.")
    date_format: str | None = Field(None, description="How dates are written, such as `%d/%m/%Y`.")
    nulls: Many[str] = Field((), description="Texts that mean a missing value, in any column.")
    sheet: str | None = Field(None, description="A workbook's sheet, by name or from 1; by default the first.")
    pattern: str | None = Field(None, description="For `text`: a regular expression with named groups.")
    timezone: TimeZone | None = Field(None, description="Of times with no offset; by default the workflow's.")
    year: int | None = Field(None, ge=1900, le=9999, description="Of a file's first line, in a log that has no years.")
    file_column: str | None = Field(None, description="Adds a column of this name, with each row's file.")
    if_missing: Literal["fail", "empty"] = Field("fail", description="What to do if no file is there.")
    on_bad_rows: Literal["fail", "reject"] = Field(
        "fail", description="What to do with unreadable rows. A stream's default is `reject`."
    )

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if bool(self.path) == bool(self.connection):
            raise Invalid("give 'path' or 'connection', not both" if self.path else "needs the setting 'path'")
        if bool(self.connection) != bool(self.topic):
            raise Invalid("'connection' and 'topic' go together")
        if self.follow and self.refresh:
            raise Invalid("'refresh' is for tables, and 'follow' makes this a stream")
        if self.start == "end" and not self.follow:
            raise Invalid("'from' needs  follow: true")
        return self

    @model_validator(mode="after")
    def _distinct_names(self) -> Self:
        for setting, names in (("names", self.names), ("types", self.types)):
            if len(set(map(folded, names))) < len(names):
                raise Invalid(f"{setting} has the same name twice")
        return self

    def ports(self) -> tuple[str, ...]:
        return ("", "rejects")

    def follows(self) -> bool:
        return self.follow

    def refreshes(self) -> float | None:
        return self.refresh

    def path_read(self) -> Path | None:
        return self.path

    def steps(self, context: Context) -> Steps:
        if not (self.follow and context.pins is not None):
            opened = context.keep(lambda: self.open(context))
            return {"": Scan(opened.rows), "rejects": Scan(opened.rejects)}
        try:
            followed = context.keep(lambda: self._followed(context))
        except _NoRowsYet:
            hint = "a stream waits for its first rows, unless 'types' lists the columns"
            context.warn(Foreseen("there are no rows yet, so the columns are not known", hint))
            return {}
        return {"": Scan(followed), "rejects": Scan(followed.rejects)}

    def open(self, context: Context) -> sources.Opened:
        if self.path is None:
            topic = self._topic(context)
            from chainwf.connectors.kafka.reading import open_topic

            return open_topic(topic, self._options(context, "jsonl"), context.running, context.calculator)
        try:
            files = locate.locate(self.path, context.folder)
        except locate.NothingThere:
            if written := manifest.read(self.path):
                return sources.no_rows(written.schema)
            if self.if_missing == "fail":
                raise
            files = []
        options = self._options(context, self._given_format or locate.format_of(files, self.path))
        return sources.open_files(files, options, context.calculator)

    @property
    def _given_format(self) -> str | None:
        return self.format or ("text" if self.pattern else None)

    def _topic(self, context: Context) -> Topic:
        assert self.connection and self.topic
        return Topic(self.connection, context.host.connection(self.connection), self.topic)

    def _followed(self, context: Context) -> Followed:
        pins = context.pins or {}
        if self.path is None:
            topic = self._topic(context)
            from chainwf.connectors.kafka.reading import follow_topic

            found = follow_topic(topic, self._options(context, "jsonl"), pins, context.calculator)
        else:
            from chainwf.connectors.following.files import follow_files, found_at

            format = (
                self._given_format
                or pins.get("format")
                or locate.format_of(found_at(self.path, context.folder), self.path)
            )
            found = follow_files(self.path, context.folder, self._options(context, format), pins, context.calculator)
        if found is None:
            raise _NoRowsYet
        return found

    def _options(self, context: Context, usual_format: str) -> ReadOptions:
        format = self._given_format or usual_format
        if unused := [name for name in sorted(self.model_fields_set) if not kinds.applies(name, format)]:
            hint = None if self.format else "if the data is of another format, set 'format'"
            raise NodeError(f"the format {format} has no use for {listing(unused)}", hint, setting=unused[0])
        shared = self.model_fields_set & ReadOptions.__dataclass_fields__.keys()
        options: dict[str, Any] = {name: getattr(self, name) for name in shared} | {
            "format": format,
            "types": {
                name: Declared(sql_type(given.type, context, name), given.format, given.nulls)
                for name, given in self.types.items()
            },
            "timezone": self.timezone or context.timezone,
            "reject": self.on_bad_rows == "reject",
        }
        return ReadOptions(**options)


class _NoRowsYet(Exception):
    pass


def sql_type(written: str, context: Context, column: str) -> str:
    """The type that a user gave a column under `types`, as the engine spells it."""
    try:
        cast = exp.Cast(this=exp.Null(), to=parse_type("DOUBLE" if written.lower() == "number" else written))
        return context.calculator.describe(Statement(exp.Select(expressions=[cast]), {})).columns[0].type
    except (Invalid, NodeError):
        hint = "such as text, bigint, double, decimal(12, 2), boolean, date or timestamptz"
        raise NodeError(f"{excerpt(written)} is not a SQL type", hint, setting=("types", column)) from None


class Values(Component):
    """Rows written in the workflow. A column whose values are of several kinds is text."""

    rows: list[dict[str, Any]] = Field(min_length=1, description="A mapping for each row.")

    def steps(self, context: Context) -> Steps:
        columns = _by_name(self.rows)
        rows = [exp.Tuple(expressions=list(row)) for row in zip(*columns.values(), strict=True)]
        alias = exp.TableAlias(this=trees.name("rows"), columns=list(map(trees.name, columns)))
        values = exp.Values(expressions=rows, alias=alias)
        return {"": Query(exp.Select(expressions=[exp.Star()], from_=exp.From(this=values)))}


def _by_name(rows: Sequence[dict[str, Any]]) -> dict[str, list[exp.Expr]]:
    spellings: dict[str, str] = {}
    for name in (name for row in rows for name in row):
        if spellings.setdefault(folded(name), name) != name:
            raise NodeError(f"'{name}' is also spelt '{spellings[folded(name)]}'", setting="rows")
    if not spellings or "" in spellings:
        raise NodeError("a row needs columns, and each column a name", setting="rows")
    return {name: _typed(name, [row.get(name, Scalar()) for row in rows]) for name in spellings.values()}


def _typed(name: str, cells: list[Any]) -> list[exp.Expr]:
    present = [cell for cell in cells if not (isinstance(cell, Scalar) and cell.value is None)]
    if all(isinstance(cell, Scalar) for cell in present):
        type = constants.common_type(present)
        return [exp.Null() if type == UNTYPED else constants.constant(cell, type) for cell in cells]
    if all(isinstance(cell, list) for cell in present):
        items = iter(_typed(name, [item for cell in present for item in cell]))
        nested = iter([trees.array([next(items) for _ in cell]) for cell in present])
    elif all(isinstance(cell, dict) for cell in present):
        fields = _by_name(present)
        nested = (trees.struct(dict(zip(fields, row, strict=True))) for row in zip(*fields.values(), strict=True))
    else:
        raise NodeError(f"the column '{name}' mixes single values, lists and mappings", setting="rows")
    return [exp.Null() if isinstance(cell, Scalar) else next(nested) for cell in cells]
