"""Open files as a source. Arrow is imported only for the formats that need it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from chainwf.connectors.files import manifest
from chainwf.connectors.files.hive import HiveSource
from chainwf.connectors.files.parquet_portions import portions_of
from chainwf.connectors.files.parquet_types import Footers
from chainwf.connectors.fixed_rows import FixedRows
from chainwf.connectors.formats.data_file import DataFile, fingerprint
from chainwf.connectors.formats.log_layouts import layout_of
from chainwf.connectors.formats.options import MAX_COLUMNS, Declared, ReadOptions
from chainwf.connectors.formats.registry import KINDS
from chainwf.core import confinement
from chainwf.core.errors import NodeError
from chainwf.core.plan.relations import EmbeddedEngine, ParquetFiles, Statement
from chainwf.core.plan.schema import NO_COLUMNS, REJECTS, TEXT, UNTYPED, Column, Schema, folded
from chainwf.core.plan.source import Portion, Source

if TYPE_CHECKING:
    from chainwf.connectors.formats.decoding.source import DecodedSource


@dataclass(frozen=True)
class Opened:
    rows: Source
    rejects: Source = field(default_factory=lambda: FixedRows(REJECTS))


def open_files(
    files: Sequence[DataFile],
    options: ReadOptions,
    embedded: EmbeddedEngine,
    written: manifest.Manifest | None = None,
) -> Opened:
    if not files:
        return no_rows(without_files(options))
    if not KINDS[options.format].decoder:
        return Opened(HiveSource(files, options))
    written = written if files[0].system else manifest.above(files[0].path, len(files[0].partitions))
    stored = written.schema if written else Schema()
    known = Schema.of(filter(None, (stored.find(name) for name, _ in files[0].partitions)))
    if _is_plain_parquet(files, options, known):
        footers = _footers(files, embedded)
        if footers.mixes_times:
            options = replace(options, has_own_timezone=True)
        if not (footers.need_arrow or (options.has_own_timezone and footers.has_clock_times)):
            return Opened(ParquetSource(footers, known, stored.names, embedded))
    declared = set(map(folded, options.types))
    typed = {c.name: Declared(c.type) for c in known if c.type != UNTYPED and folded(c.name) not in declared}
    source = open_decoded(files, replace(options, types={**typed, **options.types}), embedded)
    return Opened(source, source.rejects) if options.reject else Opened(source)


def _is_plain_parquet(files: Sequence[DataFile], options: ReadOptions, partitions: Schema) -> bool:
    """Whether the engine could read them itself: they are local, and only the typed `partitions` are to be added."""
    if options.format != "parquet" or options.types or options.nulls or options.file_column or files[0].system:
        return False
    if not confinement.is_allowed(files[0].path):
        return False
    return all(len(file.partitions) == len(partitions) for file in files)


def _footers(files: Sequence[DataFile], embedded: EmbeddedEngine) -> Footers:
    footers = Footers(files, embedded)
    with _as_parquet():
        width = len(footers.columns)
    if width > MAX_COLUMNS:
        raise NodeError(f"there are more columns than the limit of {MAX_COLUMNS:,}", setting="path")
    return footers


def open_decoded(files: Sequence[DataFile], options: ReadOptions, embedded: EmbeddedEngine) -> "DecodedSource":
    from chainwf.connectors.formats.decoding.openers import opener_of
    from chainwf.connectors.formats.decoding.source import DecodedSource

    return DecodedSource(files, options, opener_of(options), embedded)


def no_rows(schema: Schema) -> Opened:
    return Opened(FixedRows(schema))


def without_files(options: ReadOptions) -> Schema:
    """The columns that the settings alone imply."""
    known = layout_of(options.log_format).schema if options.log_format else KINDS[options.format].columns
    fixed = {} if options.pattern else {column.name: column.type for column in known}
    named = [*options.names, *re.findall(r"\(\?P?<(\w+)>", options.pattern or "")]
    types = fixed | dict.fromkeys(named, UNTYPED) | {name: given.type for name, given in options.types.items()}
    if options.file_column:
        types[options.file_column] = TEXT
    return Schema.of({folded(name): Column(name, type) for name, type in types.items()}.values()) or NO_COLUMNS


@contextmanager
def _as_parquet() -> Iterator[None]:
    try:
        yield
    except NodeError as error:
        raise NodeError(f"not readable as Parquet: {error.message}", setting="path") from None


class ParquetSource(Source):
    """Read by the engine, which skips the columns, row groups and partitions that it does not need."""

    scan_cost = 1.0

    def __init__(self, footers: Footers, partitions: Schema, order: list[str], embedded: EmbeddedEngine) -> None:
        self._files, self._embedded = footers.files, embedded
        paths = tuple(file.path for file in self._files)
        self._relation = ParquetFiles(paths, partitions, instants=footers.instants)
        with _as_parquet():
            schema = self._describe(self._relation, embedded)
            own = self._describe(ParquetFiles(paths), embedded) if partitions else schema
        footers.refuse_rounding(schema)
        # Folders further up may be named like partitions too, and the engine would add those.
        columns = [column for column in schema if own.find(column.name) or partitions.find(column.name)]
        if partitions and sorted(order) == sorted(column.name for column in columns):
            columns.sort(key=lambda column: order.index(column.name))
        self._schema = Schema.of(columns)
        self._relation = replace(self._relation, columns=tuple(self._schema.names) if partitions else None)

    def schema(self) -> Schema:
        return self._schema

    def fingerprint(self) -> str:
        return fingerprint(self._files)

    def scan(self, columns: frozenset[str] | None) -> ParquetFiles:
        return self._relation

    def divided_size(self) -> int:
        return sum(file.size for file in self._files)

    def portions(self, columns: frozenset[str] | None, notes: dict[str, Any]) -> list[Portion]:
        return portions_of(self._relation, (fingerprint([file]) for file in self._files), self._embedded)

    def _describe(self, relation: ParquetFiles, embedded: EmbeddedEngine) -> Schema:
        return embedded.describe(Statement.of(relation))
