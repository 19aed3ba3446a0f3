"""The settings of `read`, and which of them go together."""

import codecs
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from chainwf.components.base import Component
from chainwf.components.fields import ConnectionName, Place
from chainwf.components.io.pages import Paging
from chainwf.connectors.formats.options import NAMED_DELIMITERS
from chainwf.core.errors import excerpt, listing
from chainwf.core.plan.schema import folded
from chainwf.core.sql.parameters import Substituted
from chainwf.core.workflow.settings import ColumnName, Duration, Invalid, Many, Settings, TimeZone
from chainwf.core.workflow.tree import Scalar

Format = Literal[
    "csv", "jsonl", "json", "parquet", "orc", "xlsx", "arff", "text", "edges",
    "apache", "syslog", "zeek", "bind", "unbound", "dnsmasq", "zeek_dns", "dns_pcap", "rcfile", "sequence",
    "delta", "netflow", "logfmt", "w3c", "cef", "container", "xml",
]  # fmt: skip
_OF_ANY_ORIGIN = ("table", "types", "follow", "start", "on_gap", "refresh", "on_bad_rows", "if_missing")
_OF_ORIGIN = {"table": ("query", "cursor", "connection", "timezone"), "log": ("log", "search")}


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


def _unless_null(given: object) -> object:
    """So that one workflow can be called both to follow a source and to refresh it."""
    return None if isinstance(given, Substituted) and given.value is None else given


LogFormatText = Annotated[str, Field(min_length=1, max_length=20_000)]
Delimiter = Annotated[str, AfterValidator(_delimiter)]


def only_place(given: list[str], others: str) -> str:
    """The one setting that says where the rows are. `others` tells what may be given in place of a path."""
    if not given:
        raise Invalid("needs the setting 'path'", others, missing="path")
    if len(given) > 1:
        raise Invalid(f"give {listing(given)} in nodes of their own", others)
    return given[0]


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


class ReadSettings(Component):
    connection: ConnectionName | None = Field(None, description="A database, a Kafka cluster, or where `path` starts.")
    path: Place | None = Field(None, description="A file, a folder, a glob or a URL; packed files are unpacked.")
    format: Format | None = Field(None, description="By default, from the extension.")
    topic: str | None = Field(None, min_length=1, description="Kafka's topic. Its format is by default `jsonl`.")
    table: str | None = Field(None, min_length=1, description="A table or a collection; or a log's real-time table.")
    query: str | None = Field(
        None, min_length=1, description="In the database's own SQL; for MongoDB, a filter or a pipeline."
    )
    cursor: ColumnName | None = Field(None, description="A column that only rises. Each run reads just the new rows.")
    log: str | None = Field(None, description="A collected log.")
    search: str | None = Field(None, max_length=10_000, description="Keeps the records of the `log` that match it.")
    follow: bool = Field(False, description="When the workflow runs as a stream, go on reading as data comes.")
    start: Literal["start", "end"] = Field("start", alias="from", description="Where a new stream begins.")
    on_gap: Literal["fail", "warn"] = Field(
        "fail", description="What a stream does when a topic or a log has dropped records unread."
    )
    on_replaced: Literal["fail", "warn"] = Field(
        "fail", description="What a stream does when a file that it has read is replaced; `warn` reads it as a new one."
    )
    refresh: Annotated[Duration | None, BeforeValidator(_unless_null)] = Field(
        None, description="For a stream's table: how often to look for changes."
    )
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
    log_format: LogFormatText | None = Field(
        None, description="For `apache`: nginx's `log_format` or Apache's `LogFormat`, from the server's configuration."
    )
    multiline: str | None = Field(
        None,
        min_length=1,
        description="For `text`, `syslog` and `logfmt`: a pattern that matches a record's first line.",
    )
    records: str | None = Field(
        None, min_length=1, description="For `json` and `xml`: where the rows are, such as `data.items`."
    )
    paging: Paging | None = Field(None, description="For a web API: how to get to the next page.")
    timezone: TimeZone | None = Field(None, description="Of times with no offset; by default the workflow's.")
    year: int | None = Field(None, ge=1900, le=9999, description="Of a file's first line, in a log that has no years.")
    file_column: str | None = Field(None, description="Adds a column of this name, with each row's file.")
    if_missing: Literal["fail", "empty", "warn"] = Field(
        "fail", description="What to do if no file is there; `warn` gives no rows too, with a warning."
    )
    on_bad_rows: Literal["fail", "reject"] = Field(
        "fail", description="What to do with unreadable rows. A stream's default is `reject`."
    )

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        given = [name for name in ("path", "topic", "log") if getattr(self, name)]
        if (self.table and not self.log) or self.query:
            given.append("table")
        origin = only_place(given, "or 'log'; or 'connection' with 'table', 'query' or 'topic'")
        if self.log and self.connection:
            raise Invalid("a log is this workspace's own, so it takes no 'connection'")
        if not (self.path or self.log or self.connection):
            raise Invalid("needs the setting 'connection'", missing="connection")
        useless = {"cursor"} if self.cursor else {"paging"} if self.paging and not self.path else set()
        if origin in _OF_ORIGIN:
            useless = self.model_fields_set - {*_OF_ANY_ORIGIN, *Component.model_fields, *_OF_ORIGIN[origin]}
        if useless:
            raise Invalid(f"reading a {origin} has no use for '{min(useless)}'")
        if self.follow and origin == "table" and not self.cursor:
            raise Invalid("to follow a table, name its 'cursor'")
        return self

    @model_validator(mode="after")
    def _fits_following(self) -> Self:
        if self.search is not None and (not self.log or (self.follow and self.table)):
            raise Invalid("'search' needs a 'log'")
        if self.follow and self.refresh:
            raise Invalid("'refresh' is for tables, and 'follow' makes this a stream")
        if self.start == "end" and not self.follow:
            raise Invalid("'from' needs  follow: true")
        if not self.follow and (unused := sorted(self.model_fields_set & {"on_gap", "on_replaced"})):
            raise Invalid(f"'{unused[0]}' needs  follow: true")
        return self

    @model_validator(mode="after")
    def _distinct_names(self) -> Self:
        for setting, names in (("names", self.names), ("types", self.types)):
            if len(set(map(folded, names))) < len(names):
                raise Invalid(f"{setting} has the same name twice")
        return self
