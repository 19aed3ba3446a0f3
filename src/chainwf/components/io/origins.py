"""Open what a `read` names."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlglot import exp

from chainwf.components.base import Context, Kept
from chainwf.components.io.found_files import files_at, pages_at
from chainwf.components.io.read_settings import ReadSettings
from chainwf.connectors.files import manifest, paths, sources
from chainwf.connectors.files.remote import Location
from chainwf.connectors.fixed_rows import FixedRows
from chainwf.connectors.formats import registry
from chainwf.connectors.formats.data_file import extension_of
from chainwf.connectors.formats.options import Declared, ReadOptions
from chainwf.connectors.kafka.clients import Topic
from chainwf.connectors.stores import ExternalStore
from chainwf.core.errors import Absent, NodeError, excerpt, listing
from chainwf.core.plan.engine import Foreseen
from chainwf.core.plan.relations import EmbeddedEngine, Statement
from chainwf.core.plan.schema import NO_COLUMNS, REJECTS, Column, Schema
from chainwf.core.plan.source import Source
from chainwf.core.plan.steps import Query, Scan, Steps
from chainwf.core.plan.streams import Followed
from chainwf.core.plan.table import Table
from chainwf.core.sql import trees
from chainwf.core.sql.syntax import parse_type
from chainwf.core.workflow import samples
from chainwf.core.workflow.settings import Invalid

if TYPE_CHECKING:
    from chainwf.connectors.databases.extracts import Extract
    from chainwf.connectors.logstore.snapshot import LogSnapshot


class _NoRowsYet(Exception):
    pass


def location_of(path: Path | str, connection: str | None, context: Context) -> Location:
    if isinstance(path, Path):
        return Location(paths.label(path, context.folder), str(path))
    if connection:
        return Location.under(connection, context.host.connection(connection), path)
    return Location.of_url(path)


@dataclass(frozen=True)
class ReadOrigin:
    read: ReadSettings
    context: Context

    def steps(self) -> Steps:
        read, context = self.read, self.context
        self._mind_absence()
        try:
            if read.follow and context.pins is not None:
                followed = self._kept(self._followed)
                return {"": Scan(followed), "rejects": Scan(followed.rejects)}
            if read.log:
                rows: Scan | Query = self._logged()
            elif read.table or read.query or self._is_delta:
                rows = self._cast(Scan(self._kept(self._extracted)))
            else:
                opened = self._kept(self._opened)
                return {"": Scan(opened.rows), "rejects": Scan(opened.rejects)}
        except _NoRowsYet:
            hint = "a stream waits for its first rows, unless 'types' lists the columns"
            context.warn(Foreseen("there are no rows yet, so the columns are not known", hint))
            return {}
        except paths.NothingThere as error:
            if read.if_missing == "fail":
                raise
            self._warn_of(error)
            rows = Scan(FixedRows(Schema.of(Column(*pair) for pair in self._types.items()) or NO_COLUMNS))
        return {"": rows, "rejects": Scan(FixedRows(REJECTS))}

    def _mind_absence(self) -> None:
        """A stream would wait for the file without a word."""
        read = self.read
        if read.if_missing == "fail":
            samples.require_given(read.path)
        if read.if_missing == "warn" and isinstance(read.path, Path):
            try:
                paths.locate(read.path, self.context.folder)
            except paths.NothingThere as error:
                self._warn_of(error)

    def _warn_of(self, absence: paths.NothingThere) -> None:
        if self.read.if_missing == "warn" and not samples.parameter_lacking(self.read.path):
            self.context.warn(NodeError(f"{absence.message}, so it has no rows", absence.hint, setting="path"))

    def _kept(self, make: Callable[[], Kept]) -> Kept:
        read, context = self.read, self.context
        if read.connection:
            context.host.connection(read.connection)  # No second try would find it.
        try:
            return context.retried(make, may_be_missing=read.if_missing != "fail")
        except NodeError as error:
            if isinstance(error, paths.NothingThere) or not (read.connection or isinstance(read.path, str)):
                raise
            raise Absent(error.message, error.hint, setting=error.setting, line=error.line, code=error.code) from None

    @property
    def _types(self) -> dict[str, str]:
        return {name: sql_type(given.type, self.context, name) for name, given in self.read.types.items()}

    @property
    def _format(self) -> str | None:
        return self.read.format or ("text" if self.read.pattern else "apache" if self.read.log_format else None)

    @property
    def _is_delta(self) -> bool:
        path = self.read.path
        return self._format == "delta" or (
            not self._format and isinstance(path, Path) and os.path.isdir(path / "_delta_log")
        )

    def _cast(self, scan: Scan) -> Scan | Query:
        if not self.read.types:
            return scan
        rows, types = self.context.intermediate("stored", scan), self._types.items()
        casts = {name: trees.cast(trees.column(rows.column(name, "types").name), type) for name, type in types}
        return Query(rows.with_columns(casts))

    def _logged(self) -> Query:
        context, search = self.context, self.read.search
        log = self._kept(self._snapshot)
        stored = context.intermediate("stored", Scan(log)).tree
        if search is None:
            return Query(log.query(stored, self._types))
        query, faults = log.searched(stored, self._types, search, context.embedded)
        for fault in faults:
            context.warn(fault)
        return Query(query)

    def _snapshot(self) -> LogSnapshot:
        from chainwf.connectors.logstore.buffer import Buffer
        from chainwf.connectors.logstore.snapshot import snapshot

        host = self.context.host
        with closing(Buffer(host.logs, self.read.log or "")) as buffer:
            return snapshot(buffer, self.read.table, host.connection, self.context.embedded)

    def _extract(self) -> tuple[Extract, str]:
        """With the cursor's name, if there is one."""
        read, context = self.read, self.context
        if read.path:
            from chainwf.connectors.databases import delta

            self._options("delta")
            location = location_of(read.path, read.connection, context)
            return delta.DeltaSnapshot(location, context.embedded, read.timezone), ""
        from chainwf.connectors.databases.extracts import as_asked

        assert read.connection
        store = ExternalStore(read.connection, context.host.connection(read.connection))
        extract = store.extract(read.table, read.query, context.embedded, read.timezone or context.timezone)
        extract = as_asked(extract, self._types, zoned=bool(read.timezone))
        cursor = read.cursor and Table(read.table or "query", extract.schema()).column(read.cursor, "cursor")
        if cursor and cursor.family not in ("numbers", "dates", "text"):
            raise NodeError(f"'{cursor.name}' holds {cursor.family}, which do not rise", setting="cursor")
        return extract, cursor.name if cursor else ""

    def _extracted(self) -> Source:
        from chainwf.connectors.databases.cursors import CursorExtract
        from chainwf.connectors.databases.extracted import Extracted

        (extract, cursor), read, context = self._extract(), self.read, self.context
        facts = (context.identity, read.connection, read.table, read.query, cursor)
        notes = partial(context.host.cursor_notes, ascii(facts))
        return Extracted(CursorExtract(extract, cursor, notes) if cursor else extract, context.embedded)

    def _topic(self) -> Topic:
        assert self.read.connection and self.read.topic
        return Topic(self.read.connection, self.context.host.connection(self.read.connection), self.read.topic)

    def _opened(self) -> sources.Opened:
        read, context = self.read, self.context
        if read.path is None:
            topic = self._topic()
            from chainwf.connectors.kafka.source import open_topic

            return open_topic(topic, self._options("jsonl"), context.running, context.embedded)
        location, written = location_of(read.path, read.connection, context), None
        if location.url and not location.is_web:
            with location.reporting():
                written = location.manifest()
        if read.paging:
            options = self._options(registry.BY_EXTENSION.get(extension_of(location.name), "json"))
            return sources.open_files(pages_at(location, read.paging, options, context), options, context.embedded)
        try:
            files = files_at(location, context)
            if location.fence and written:
                files = [file for file in files if str(file.path.relative_to(location.store[1])) in written.files]
                if not files:
                    return sources.no_rows(written.schema)
        except paths.NothingThere as error:
            if written := written if location.url else manifest.read(location.name):
                return sources.no_rows(written.schema)
            if read.if_missing == "fail":
                raise
            if location.url:
                self._warn_of(error)
            files = []
        options = self._options(self._format or paths.format_of(files, location.name))
        return sources.open_files(files, options, context.embedded, written)

    def _followed(self) -> Followed:
        read, context, pins = self.read, self.context, self.context.pins or {}
        if read.log and not read.table:
            from chainwf.connectors.logstore.follower import follow_log

            found = follow_log(
                context.host.logs, read.log, self._types, pins, context.host.connection, context.embedded, read.search
            )
        elif read.cursor and not read.types:
            from chainwf.connectors.databases.cursors import follow_table

            found = follow_table(*self._extract(), pins)
        elif read.topic:
            topic = self._topic()
            from chainwf.connectors.kafka.source import follow_topic

            found = follow_topic(topic, self._options("jsonl"), pins, context.embedded)
        elif not self._is_delta and (local := self._on_this_machine()):
            from chainwf.connectors.files.followers.files import follow_files, found_at

            format = self._format or pins.get("format") or paths.format_of(found_at(*local), local[0])
            found = follow_files(*local, self._options(format), pins, context.embedded)
        else:
            hint = "cast its columns in a 'derive'" if read.cursor else "read it as a table, with 'refresh'"
            raise NodeError(f"this cannot be followed{' with types' if read.cursor else ''}", hint, setting="follow")
        if found is None:
            raise _NoRowsYet
        return found

    def _on_this_machine(self) -> tuple[Path, Path] | None:
        """The path and its base."""
        path, connection = self.read.path, self.read.connection
        if isinstance(path, Path):
            return path, self.context.folder
        location = location_of(path, connection, self.context) if path and connection else None
        return (location.fence / location.path, location.fence) if location and location.fence else None

    def _options(self, usual_format: str) -> ReadOptions:
        read, format = self.read, self._format or usual_format
        if unused := [name for name in sorted(read.model_fields_set) if not registry.applies(name, format)]:
            hint = None if read.format else "if the data is of another format, set 'format'"
            raise NodeError(f"the format {format} has no use for {listing(unused)}", hint, setting=unused[0])
        shared, types = read.model_fields_set & ReadOptions.__dataclass_fields__.keys(), self._types
        options: dict[str, Any] = {name: getattr(read, name) for name in shared} | {
            "format": format,
            "types": {name: Declared(types[name], given.format, given.nulls) for name, given in read.types.items()},
            "timezone": read.timezone or self.context.timezone,
            "has_own_timezone": read.timezone is not None,
            "reject": read.on_bad_rows == "reject",
        }
        return ReadOptions(**options)


def sql_type(written: str, context: Context, column: str) -> str:
    return engine_type(written, context.embedded, column)


def engine_type(written: str, embedded: EmbeddedEngine, column: str) -> str:
    """The type that a user gave a column under `types`, as the engine spells it."""
    try:
        cast = exp.Cast(this=exp.Null(), to=parse_type("DOUBLE" if written.lower() == "number" else written))
        return embedded.describe(Statement(exp.Select(expressions=[cast]), {})).columns[0].type
    except (Invalid, NodeError):
        hint = "such as text, bigint, double, decimal(12, 2), boolean, date or timestamptz"
        raise NodeError(f"{excerpt(written)} is not a SQL type", hint, setting=("types", column)) from None
