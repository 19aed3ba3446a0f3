"""Decode a stream's bytes into rows whose types never change. What does not fit them is a bad row."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from chainwf.connectors.files.followers.plain_json import read_by_arrow
from chainwf.connectors.files.sources import open_decoded, without_files
from chainwf.connectors.formats.cells.forms import Cellwork
from chainwf.connectors.formats.cells.inference import Conventions
from chainwf.connectors.formats.data_file import DataFile
from chainwf.connectors.formats.decoding.blocks import Files, Typed
from chainwf.connectors.formats.decoding.columns import Columns, Evidence, Final
from chainwf.connectors.formats.decoding.decoder import Block, Cells, Decoder
from chainwf.connectors.formats.decoding.openers import opener_of
from chainwf.connectors.formats.options import NAMED_DELIMITERS, Declared, ReadOptions
from chainwf.connectors.formats.registry import KINDS
from chainwf.core.errors import NodeError, excerpt
from chainwf.core.plan.relations import EmbeddedEngine, Statement
from chainwf.core.plan.schema import NO_COLUMNS, UNTYPED, Column, Schema, folded
from chainwf.core.plan.streams import Arrival, Followed, Follower, Following, Reject

HEAD_BYTES = 2**18
_MAX_NEW_NAMES = 20


def piece(label: str, content: bytes, modified: float, start: int = 0) -> DataFile:
    """Whole lines of a longer text."""
    return DataFile(Path(label), label, len(content), modified, "", (), start, start + len(content), content)


def in_lines(format: str) -> bool:
    return "skip_footer" in KINDS[format].settings and format not in ("xlsx", "json", "arff")


def followed(
    pins: Mapping[str, Any],
    sample: Callable[[], tuple[ReadOptions, Sequence[DataFile]]],
    options: ReadOptions,
    embedded: EmbeddedEngine,
    follow: Callable[["Records", Following], Follower],
) -> Followed | None:
    """Without `pins`, the types come from a sample. None if there is nothing yet to take them from."""
    if options.skip_footer:
        raise NodeError("a stream has no last lines to skip", setting="skip_footer")
    if "\n".encode(options.encoding) != b"\n":
        raise NodeError(f"text in {options.encoding} cannot be followed", setting="encoding")
    if not pins:
        options, files = sample()
        found = (files and open_decoded(files, replace(options, reject=True), embedded).pins()) or _implied(options)
        if not found:
            return None
        pins = {**found, "format": options.format}
    schema = Schema.of(Column(column["name"], column["type"]) for column in pins["columns"])
    return Followed(schema, dict(pins), lambda how: follow(Records(options, pins, embedded, how.warn), how))


def _implied(options: ReadOptions) -> dict[str, Any] | None:
    schema = without_files(options)
    if schema == NO_COLUMNS or any(column.type == UNTYPED for column in schema):
        return None
    columns = [
        {"name": c.name, "type": c.type, "final": c.family != "text" and c.name not in options.types, "structure": None}
        for c in schema
    ]
    return {"columns": columns, "settings": {}}


class Records:
    def __init__(
        self, options: ReadOptions, pins: Mapping[str, Any], embedded: EmbeddedEngine, warn: Callable[[str], None]
    ) -> None:
        self.recipe = partial(Records, options, pins)
        """Makes another, on any machine."""
        settings = dict(pins["settings"])
        if "delimiter" in settings:
            settings["delimiter"] = NAMED_DELIMITERS.get(settings["delimiter"], settings["delimiter"])
        unset = {name: value for name, value in settings.items() if getattr(options, name) is None}
        self.options = replace(options, format=pins["format"], skip_footer=0, **unset)
        self._work, self._pins, self._warn = Cellwork(embedded, options.timezone), pins["columns"], warn
        self._names = {folded(column["name"]): column["name"] for column in self._pins}
        self._new_names: set[str] = set()
        self._typing: Files | None = None

    def decoder_for(self, head: DataFile) -> Decoder:
        decoder = opener_of(self.options)(head, self.options, self._work)
        if lacking := [name for key, name in self._names.items() if key not in map(folded, decoder.names)]:
            constant = {self.options.file_column, *(name for name, _ in head.partitions)}
            if decoder.names and (missing := set(lacking) - constant):
                self._warn(f"{head.label} lacks '{min(missing)}'; its rows have NULL there")
        if self._typing is None:
            options = self.options
            conventions = Conventions(options.decimal, frozenset(), decoder.usual_marks, options.date_format)
            columns = Columns(conventions, options.nulls, decoder.verbatim or not options.trim, self._work)
            declared = {folded(name): given for name, given in options.types.items()}
            for pin in self._pins:
                usual = None if pin["final"] else Declared(pin["type"], structure=pin["structure"])
                columns.add(pin["name"], declared.get(folded(pin["name"]), usual))
            self._typing = Files((), columns, options)
        return decoder

    def decode(self, partition: str, decoder: Decoder, blocks: Iterable[Block], before: int) -> tuple[Arrival, int]:
        """`before` lines precede the blocks. Also gives the number up to their end."""
        blocks, file = list(blocks), decoder.file
        tables, rejects, skipped = [], list[Reject](), 0
        results = (_pool().map if len(blocks) > 1 else map)(partial(self._typed, decoder), blocks)
        for block, (cells, typed) in zip(blocks, results, strict=True):
            before += block.skipped
            rejects += [(file.label, before + bad.line + 1, bad.text, bad.reason) for bad in typed.bad]
            skipped, before = skipped + block.skipped - block.header + cells.skipped, before + cells.span
            if typed.rows:
                columns = {name: typed.columns.get(key, pa.nulls(typed.rows)) for key, name in self._names.items()}
                tables.append(pa.table(columns))
        rows = pa.concat_tables(tables, promote_options="permissive") if tables else None
        return Arrival(partition, rows, rejects, skipped), before

    def _wants(self, name: str) -> bool:
        if folded(name) not in self._names and name not in self._new_names and len(self._new_names) < _MAX_NEW_NAMES:
            self._new_names.add(name)
            self._warn(f"the field {excerpt(name)} is left out, since it was not there when the stream began")
        return folded(name) in self._names

    @cached_property
    def _stored_types(self) -> dict[str, Final]:
        """Of the columns to which each file gives a type of its own."""
        pinned = Schema.of(Column(pin["name"], pin["type"]) for pin in self._pins if pin["final"])
        if self.options.format not in ("parquet", "orc") or not pinned.names:
            return {}
        types = self._work.embedded.fetch(Statement.of(pinned)).schema.types
        return {folded(column.name): Final(column.type, type) for column, type in zip(pinned, types, strict=True)}

    def _as_pinned(self, name: str, values: pa.Array) -> pa.Array:
        """The engine would cast another type, and so round 1.5 into a column of whole numbers."""
        if not (pinned := self._stored_types.get(folded(name))):
            return values
        if (held := pinned.holding(values)) is not None:
            return held
        (own,) = self._work.embedded.describe(Statement.of(pa.table({"x": values[:0]})))
        if own.type != pinned.type and values.null_count < len(values):
            raise NodeError(f"the column '{name}' is {own.type} here, but was {pinned.type} when the stream began")
        return values

    def _typed(self, decoder: Decoder, block: Block) -> tuple[Cells, Typed]:
        assert self._typing
        columns = self._typing.columns
        is_plain = self.options.format == "jsonl" and not (self.options.file_column or decoder.file.partitions)
        if is_plain and (found := read_by_arrow(block.data, columns.typings(), self._work)):
            count = len(next(iter(found.values())))
            return Cells({}, count, count, str), Typed(found, count)
        cells = decoder.decode(block, self._wants)
        cells.columns = {name: values for name, values in cells.columns.items() if folded(name) in self._names}
        cells.columns = {name: self._as_pinned(name, values) for name, values in cells.columns.items()}
        typed, version = self._typing.typed(decoder.file, cells, self._wants), columns.version
        for unfit in typed.unfit:  # The type stays, but another spelling of it may fit.
            columns.weigh(Evidence(unfit.name, unfit.cells, unfit.guess, decoder.file.label))
        if columns.version != version:
            columns.conclude([unfit.name for unfit in typed.unfit])
            typed = self._typing.typed(decoder.file, cells, self._wants)
        return cells, typed


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count())
