"""The source for every format that chainwf decodes itself."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

from chainwf.connectors.formats.cells.forms import Cellwork, any_holds
from chainwf.connectors.formats.cells.inference import Conventions
from chainwf.connectors.formats.cells.nested_types import Nested
from chainwf.connectors.formats.cells.numbers import Number
from chainwf.connectors.formats.data_file import DataFile, fingerprint
from chainwf.connectors.formats.decoding.blocks import Files
from chainwf.connectors.formats.decoding.columns import Columns, Final
from chainwf.connectors.formats.decoding.decoder import BAD_ENCODING, Block, Cells, Decoder, LineError, check_width
from chainwf.connectors.formats.decoding.feed import FileFeed, bad_row_error
from chainwf.connectors.formats.decoding.openers import Opener, opener_of
from chainwf.connectors.formats.options import ReadOptions
from chainwf.connectors.formats.registry import DNS_FORMATS
from chainwf.core.errors import NodeError, listing, suggest
from chainwf.core.plan.engine import Foreseen
from chainwf.core.plan.relations import EmbeddedEngine, Relation, Widened
from chainwf.core.plan.schema import REJECTS, TEXT, UNTYPED, Schema, folded
from chainwf.core.plan.source import Portion, Source

_SAMPLED_FILES = 4
_PINNED = ("delimiter", "skip", "header", "decimal", "date_format")
_TOTAL = re.compile(r"""(?i)\W*(grand )?(totals?|sum|summe|gesamt|toplam)["' :]*[,;|\t]""")
_MAX_BYTES_TO_SETTLE = 256 * 2**20


class DecodedSource(Source):
    scan_cost = 6.0
    checks_rows = True

    def __init__(
        self, files: Sequence[DataFile], options: ReadOptions, opener: Opener, embedded: EmbeddedEngine
    ) -> None:
        self._work = Cellwork(embedded, options.timezone)
        self._options = options
        self._remarks: list[NodeError] = []
        self.decoders: list[tuple[DataFile, Decoder]] = []
        for file in files:
            with _naming(file):
                self.decoders.append((file, opener(file, options, self._work)))
                check_width(len(self.decoders[-1][1].names))
        first = self.decoders[0][1]
        conventions = Conventions(options.decimal, frozenset(), first.usual_marks, options.date_format)
        self._columns = Columns(conventions, options.nulls, first.verbatim or not options.trim, self._work)
        self._columns.may_widen = True
        self._files = Files(self.decoders, self._columns, options)
        self._complete = self._settled = False
        self._densities: list[tuple[int, float]] = []
        self._take_sample()

    def schema(self) -> Schema:
        schema, levels = self._columns.schema(), self.decoders[0][1].levels
        return Schema.of(replace(c, levels=levels.get(c.name, ())) for c in schema) if levels else schema

    def fingerprint(self) -> str:
        return fingerprint((file for file, _ in self.decoders), self._options)

    def scan(self, columns: frozenset[str] | None) -> FileFeed:
        return FileFeed(self._files, columns=columns)

    def divided_size(self) -> int:
        return sum(file.size for file, _ in self.decoders)

    def portions(self, columns: frozenset[str] | None, notes: dict[str, Any], rejects: bool = False) -> list[Portion]:
        from chainwf.connectors.formats.decoding.portions import FilePortions

        return FilePortions(self._files, columns, notes, rejects).divide(self._sampled)

    def conclude(self, columns: frozenset[str] | None) -> None:
        if self._columns.conclude_wanted(columns):
            raise Widened

    def sample(self) -> FileFeed:
        return FileFeed(self._files, columns=None, first_block=True)

    def size(self) -> tuple[float, bool]:
        rows, sampled = sum(rows for rows, _ in self._densities), sum(size for _, size in self._densities)
        if self._complete:
            return rows, True
        return rows / (sampled or 1) * sum(file.size for file, _ in self.decoders), False

    def settle(self) -> bool:
        if self._complete or self._settled or sum(file.size for file, _ in self.decoders) > _MAX_BYTES_TO_SETTLE:
            return False
        self._settled = True
        try:
            self.scan(None).finish()
        except Widened:
            return True
        except NodeError:  # The run will meet it again, and report it in its place.
            pass
        return False

    def remarks(self) -> list[NodeError]:
        of_files = [remark for _, decoder in self.decoders for remark in decoder.remarks]
        return [*of_files[:3], *self._remarks, *self._columns.remarks]

    def settings(self) -> dict[str, object]:
        """What all the files agree on, and the spellings of numbers and dates."""
        first, *others = (decoder.settings() for _, decoder in self.decoders)
        agreed = {name: value for name, value in first.items() if all(o.get(name) == value for o in others)}
        return agreed | self._columns.settings()

    def pins(self) -> dict[str, Any] | None:
        """For `Records`: the types and the layout that the sample showed. None if it had no row to show them."""
        self._columns.conclude(self.schema().names)
        typings, found = self._columns.typings(), self.decoders[0][1].settings() | self._columns.settings()
        if not any(rows for rows, _ in self._densities) and not all(typing.declared for typing in typings):
            return None
        columns = [
            {
                "name": typing.name,
                "type": form.type if form.type != UNTYPED else TEXT,
                "final": isinstance(form, Final),
                "structure": form.structure if isinstance(form, Nested) else None,
            }
            for typing in typings
            for form in [typing.reading.form]
        ]
        return {"columns": columns, "settings": {name: found[name] for name in _PINNED if name in found}}

    @cached_property
    def rejects(self) -> "Rejects":
        return Rejects(self, self._files)

    def _take_sample(self) -> None:
        holding = [(file, decoder) for file, decoder in self.decoders if file.size] or self.decoders
        step = max(1, -(-len(holding) // _SAMPLED_FILES))
        samples, self._complete = [], step == 1
        dialects = {decoder.usual_marks: (file, decoder) for file, decoder in holding}
        for file, decoder in [pair for n, pair in enumerate(holding) if not n % step or pair in dialects.values()]:
            with _naming(file):
                cells, start, block = self._first_rows(file, decoder)
                self._remarks += decoder.doubts()
            self._complete &= block.last
            self._densities.append((cells.rows, file.size * block.progress))
            samples.append((file, cells, start))
        self._sampled = [file for file, _, _ in samples]
        self._name_columns([cells for _, cells, _ in samples])
        self._files.learn(samples)
        is_empty = not any(cells.rows or cells.bad for _, cells, _ in samples)
        if is_empty and self._options.format in DNS_FORMATS and samples[0][1].skipped:
            message = f"no query is logged at the start of {samples[0][0].label}"
            self._remarks.append(NodeError(message, "is 'format' right?"))
        if len(dialects) > 1 and not self._options.decimal:
            self._refuse_mixed_marks(samples)
        if self._complete:
            self._columns.conclude(self.schema().names)
        self._columns.explain_text()
        self._remark_on_totals(samples)
        self._remark_on_bad_rows(samples)

    def _remark_on_bad_rows(self, samples: list[tuple[DataFile, Cells, int]]) -> None:
        for file, cells, start in samples:
            bad = self._files.typed(file, cells, lambda name: False).bad
            if bad and not self._options.reject:
                error = bad_row_error(file, start, bad[0])
                if bad[0].reason == BAD_ENCODING:
                    raise error
                self._remarks.append(Foreseen(f"a run will stop at {error.message}", error.hint))

    def _first_rows(self, file: DataFile, decoder: Decoder) -> tuple[Cells, int, Block]:
        """The first block that has rows, the number of lines before it, and the block."""
        start = 0
        try:
            for count, block in enumerate(decoder.sampled_blocks()):
                start += block.skipped
                cells = decoder.decode(block, lambda name: True)
                if cells.rows or cells.bad or block.last or count == _SAMPLED_FILES:
                    break
                start += cells.span
        except LineError as error:
            place = f"{file.label}, line {start + 1}" if start else file.label
            raise NodeError(f"{place}: {error}", error.hint, setting="path") from None
        return cells, start, block

    def _column_names(self, named: list[list[str]], samples: list[Cells]) -> dict[str, str]:
        """By their folded form."""
        options = self._options
        partitions = [name for file, _ in self.decoders for name, _ in file.partitions]
        names: dict[str, str] = {}
        for group in (*named, *(cells.columns for cells in samples), partitions):
            names |= {folded(name): name for name in group if folded(name) not in names}
        open_ended = self.decoders[0][1].open_ended or not names
        for name in options.types:
            if folded(name) not in names and not open_ended:
                hint = suggest(name, names.values(), "columns")
                raise NodeError(f"no column '{name}' in {self.decoders[0][0].label}", hint, setting=("types", name))
            names.setdefault(folded(name), name)
        if not names:
            file, cells = self.decoders[0][0], samples[0]
            if cells.bad:
                raise bad_row_error(file, 0, cells.bad[0])
            if self._remarks:
                raise self._remarks[0]
            raise NodeError(f"{file.label} is empty, so it has no columns", "list them under 'types'", setting="path")
        if options.file_column:
            if folded(options.file_column) in names:
                raise NodeError(f"there is a column '{options.file_column}' already", setting="file_column")
            names[folded(options.file_column)] = options.file_column
        return names

    def _name_columns(self, samples: list[Cells]) -> None:
        named = [list(decoder.names) for _, decoder in self.decoders]
        declared = {folded(name): type for name, type in self._options.types.items()}
        for key, name in self._column_names(named, samples).items():
            self._columns.add(name, declared.get(key))
        self._remark_on_gaps(named)

    def _refuse_mixed_marks(self, samples: list[tuple[DataFile, Cells, int]]) -> None:
        """A column has one decimal mark, but one file's commas say nothing of a file that another program wrote."""
        marks = {file: decoder.usual_marks for file, decoder in self.decoders}
        for file, cells, _ in samples:
            for name, values in cells.columns.items():
                form = typing.reading.form if (typing := self._columns.find(name)) else None
                has_comma = marks[file] and isinstance(form, Number) and form.mark == ","
                if has_comma and any_holds(values, r"[.,]\d{3}\s*$"):
                    message = f"in the column '{name}', {file.label} may have another decimal mark than the other files"
                    raise NodeError(message, "set 'decimal', or read it in a node of its own", setting="decimal")

    def _remark_on_totals(self, samples: list[tuple[DataFile, Cells, int]]) -> None:
        if self._complete and self._options.format in ("csv", "xlsx") and self._options.skip_footer is None:
            for file, cells, start in samples:
                if cells.rows > 2 and _TOTAL.match(cells.text(cells.rows - 1)):
                    line = cells.line(cells.rows - 1)
                    hint = f"set  skip_footer: {cells.span - line}  to leave it out, or  skip_footer: 0  to keep it"
                    message = f"{file.label}, line {start + line + 1} looks like a total"
                    self._remarks.append(NodeError(message, hint, code="total_row"))

    def _remark_on_gaps(self, named: list[list[str]]) -> None:
        everywhere = {folded(name): name for names in named for name in names}
        for (file, _), names in zip(self.decoders, named, strict=True):
            if names and (missing := everywhere.keys() - set(map(folded, names))):
                lacking = listing(f"'{name}'" for key, name in everywhere.items() if key in missing)
                self._remarks.append(NodeError(f"{file.label} lacks {lacking}; its rows have NULL there"))
                return


class Rejects(Source):
    """The rows that a source could not read."""

    scan_cost = 100.0

    def __init__(self, source: DecodedSource, files: Files) -> None:
        self._source, self._files = source, files

    def schema(self) -> Schema:
        return REJECTS

    def fingerprint(self) -> str:
        return self._source.fingerprint()

    def scan(self, columns: frozenset[str] | None) -> Relation:
        if (known := self._files.rejects) is None:
            return FileFeed(self._files, columns=frozenset(), rejects=True)
        return known if known.num_rows else REJECTS

    def divided_size(self) -> int:
        return self._source.divided_size()

    def portions(self, columns: frozenset[str] | None, notes: dict[str, Any]) -> list[Portion]:
        return self._source.portions(frozenset(), notes, rejects=True)

    def conclude(self, columns: frozenset[str] | None) -> None:
        self._source.conclude(frozenset())

    def sample(self) -> Schema:
        return REJECTS


def count_rows(file: DataFile, options: ReadOptions, embedded: EmbeddedEngine) -> int:
    """Good and bad."""
    with _naming(file):
        decoder = opener_of(options)(file, options, Cellwork(embedded, options.timezone))
        blocks = (decoder.decode(block, lambda name: False) for block in decoder.blocks())
        return sum(cells.rows + len(cells.bad) for cells in blocks)


@contextmanager
def _naming(file: DataFile) -> Iterator[None]:
    try:
        yield
    except LineError as error:
        raise NodeError(f"{file.label}: {error}", error.hint, setting="path") from None
