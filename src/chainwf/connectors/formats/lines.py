"""Formats with one record on each line, and the plainest of them: `text`."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sqlglot import exp

from chainwf.connectors.formats.cells.forms import Cellwork, any_holds, one_array
from chainwf.connectors.formats.cells.inference import Guess
from chainwf.connectors.formats.data_file import DataFile
from chainwf.connectors.formats.decoding import text
from chainwf.connectors.formats.decoding.decoder import BadRow, Block, Cells, Decoder
from chainwf.connectors.formats.line_bytes import LineBytes, Places
from chainwf.connectors.formats.multiline import FirstLines
from chainwf.connectors.formats.options import ReadOptions
from chainwf.core.errors import NodeError
from chainwf.core.plan.relations import Batch, Statement
from chainwf.core.plan.schema import Schema, folded
from chainwf.core.sql import trees

_SCHEMAS: dict[pa.Schema, Schema] = {}
_MAX_RUNS = 100
"""Up to so many stretches of rows are quicker to copy whole than row by row."""


@dataclass(frozen=True)
class ParsedLines:
    """A value in each column for each line. Lines that are not `good` are bad, unless `ignored`."""

    columns: Mapping[str, pa.Array]
    good: pa.Array
    ignored: pa.Array | None = None


class LineDecoder(Decoder):
    """Blank lines are skipped."""

    divisible = True
    fault = "the line cannot be read"
    fault_hint: str | None = None
    omissions: Mapping[str, str] = {}
    """For each part of a line that has no column, a pattern for the lines that have it."""
    marks: tuple[bytes, bytes] | None = None
    """Those of `LineBytes`, if it can `cut` its usual lines."""

    def __init__(self, file: DataFile, options: ReadOptions, work: Cellwork) -> None:
        self.file, self.options, self.work = file, options, work
        self._first_lines = FirstLines(options.multiline) if options.multiline else None

    def parse(self, lines: pa.Array, wanted: Callable[[str], bool], block: Block) -> ParsedLines:
        raise NotImplementedError

    def plain(self, lines: pa.Array) -> pa.Array:
        """The lines without what an export has put round them."""
        return lines

    def guess(self, name: str, lines: pa.Array) -> Guess:
        return Guess.TEXT

    def reason(self, line: str) -> str:
        return self.fault

    def hint(self, line: str) -> str | None:
        return self.fault_hint

    def blocks(self) -> Iterator[Block]:
        skip, footer = self.options.skip or 0, self.options.skip_footer or 0
        cut = self._first_lines.start_of_last if self._first_lines else None
        return text.read_blocks(self.file, self.options.encoding, skip=skip, skip_footer=footer, cut=cut, is_whole=True)

    def whole_records(self, lines: bytes) -> int:
        return self._first_lines.start_of_last(lines, len(lines)) if self._first_lines else len(lines)

    def may_start_record(self, line: bytes) -> bool:
        return not self._first_lines or bool(len(self._first_lines.among([line.rstrip(b"\r\n")])))

    def may_end_in_notes(self) -> bool:
        return bool(self._first_lines)

    def doubts(self) -> list[NodeError]:
        if not self._first_lines or not (data := next(self.sampled_blocks()).data):
            return []
        if len(self._first_lines.among(data.splitlines())):
            return []
        return [NodeError(f"'multiline' matches no line at the start of {self.file.label}", setting="multiline")]

    def decode_texts(self, texts: pa.Array, extra: object = None) -> Cells:
        """Of records that come from no file, and so say nothing of each other."""
        if self.marks and len(texts) > 1 and not any_holds(texts, r"[\r\n\x00]"):
            data = pc.binary_join(pa.ListArray.from_arrays([0, len(texts)], texts.fill_null("")), "\n")[0].as_py()
            return LineDecoder.decode(self, Block(f"{data}\n".encode(), extra=extra), lambda name: True)
        return self._parsed_cells(texts, [], lambda name: True, Block(b"", extra=extra))

    def cut(self, lines: LineBytes, wanted: Callable[[str], bool], block: Block) -> Mapping[str, pa.Array]:
        """The columns of the lines that it leaves `usual`, with the values that `parse` would give them."""
        raise NotImplementedError

    def narrowed(self, block: Block, rows: Places) -> Block:
        """For parsing only these of its lines."""
        return block

    def decode(self, block: Block, wanted: Callable[[str], bool]) -> Cells:
        if self._first_lines and block.data:
            return self._first_lines.cells(
                block.data,
                lambda records, bad, rows: self._parsed_cells(records, bad, wanted, self.narrowed(block, rows)),
            )
        if not (self.marks and block.data and text.is_utf8(block.data)):
            return self._parsed_cells(*text.split_lines(block), wanted, block)
        lines = LineBytes(text.ended_lines(block.data), *self.marks)
        columns = self.cut(lines, wanted, block)
        if not len(odd := np.flatnonzero(~lines.usual)):
            return Cells(
                {name: cells for name, cells in columns.items() if wanted(name)},
                rows=len(lines),
                span=len(lines),
                text=lines.line,
                guess=lambda name: self.guess(name, lines.texts(lines.whole)),
            )
        others = self._parsed_cells(lines.lines(odd), [], wanted, self.narrowed(block, odd))
        return others if len(odd) == len(lines) else _merged(lines, columns, odd, others)

    def _parsed_cells(self, lines: pa.Array, bad: list[BadRow], wanted: Callable[[str], bool], block: Block) -> Cells:
        parsed = self.parse(self.plain(lines), wanted, block)
        blank = pc.or_(pc.equal(lines, ""), pc.utf8_is_space(lines)).fill_null(True)
        good = pc.and_not(parsed.good.fill_null(False), blank)
        columns, kept = parsed.columns, None
        if good.false_count:
            kept = pc.indices_nonzero(good)
            columns = {name: cells.take(kept) for name, cells in columns.items()}
            quiet = blank if parsed.ignored is None else pc.or_(blank, parsed.ignored.fill_null(False))
            faulty = pc.indices_nonzero(pc.invert(pc.or_(good, quiet)))
            for number, line in zip(faulty.to_pylist(), lines.take(faulty).to_pylist(), strict=True):
                bad.append(BadRow(number, line, self.reason(line), self.hint(line)))
        return Cells(
            columns,
            rows=good.true_count,
            span=len(lines),
            text=lambda row: lines[row if kept is None else kept[row].as_py()].as_py(),
            guess=lambda name: self.guess(name, lines),
            lines=kept,
            bad=sorted(bad),
            skipped=good.false_count - len(bad),
        )

    def query(self, template: str, lines: pa.Array, /, **parts: exp.Expr | Sequence[exp.Expr]) -> dict[str, pa.Array]:
        """The columns of a query over the column `line` of the table `lines`."""
        return self.fetch(trees.select(template, **parts), {"line": lines})

    def fetch(self, tree: exp.Select, columns: Mapping[str, pa.Array]) -> dict[str, pa.Array]:
        rows, embedded = pa.table(columns), self.work.embedded
        if rows.schema not in _SCHEMAS:
            _SCHEMAS[rows.schema] = embedded.describe(Statement.of(rows[:0]))
        table = embedded.fetch(Statement(tree, {"lines": Batch(rows, _SCHEMAS[rows.schema])}, self.work.timezone))
        return {name: one_array(table[name]) for name in table.column_names}


def _merged(lines: LineBytes, usual: Mapping[str, pa.Array], odd: Places, others: Cells) -> Cells:
    """The rows of the usual lines and of the `odd` ones, in their order."""
    sources = np.where(lines.usual, np.arange(len(lines)), -1)
    sources[odd if others.lines is None else odd[np.asarray(others.lines)]] = len(lines) + np.arange(others.rows)
    kept = np.flatnonzero(sources >= 0)
    sources = sources[kept]
    starts = np.flatnonzero((np.diff(sources, prepend=-2) != 1) | (sources == len(lines)))
    runs = list(zip(sources[starts].tolist(), np.diff(starts, append=len(sources)).tolist(), strict=True))

    def merged(name: str, parsed: pa.Array) -> pa.Array:
        cut = usual[name].cast(parsed.type) if name in usual else pa.nulls(len(lines), parsed.type)
        if len(runs) > _MAX_RUNS:
            return pa.concat_arrays([cut, parsed]).take(sources)
        return pa.concat_arrays(
            [cut.slice(at, count) if at < len(cut) else parsed.slice(at - len(cut), count) for at, count in runs]
        )

    return replace(
        others,
        columns={name: merged(name, parsed) for name, parsed in others.columns.items()},
        rows=len(kept),
        span=len(lines),
        text=lambda row: lines.line(kept[row]),
        lines=None if len(kept) == len(lines) else pa.array(kept),
        bad=[bad._replace(line=int(odd[bad.line])) for bad in others.bad],
    )


class Lines(LineDecoder):
    """Each line whole."""

    names = ("line",)

    def parse(self, lines: pa.Array, wanted: Callable[[str], bool], block: Block) -> ParsedLines:
        return ParsedLines({"line": lines}, lines.is_valid())


class Matched(LineDecoder):
    """The named groups of a pattern. A group that is empty, or takes no part, is NULL."""

    fault = "the line does not match the pattern"

    def __init__(self, file: DataFile, options: ReadOptions, work: Cellwork) -> None:
        super().__init__(file, options, work)
        self._pattern, self.names = _compiled(options.pattern or "")
        self._pattern = f"(?s){self._pattern}"

    def parse(self, lines: pa.Array, wanted: Callable[[str], bool], block: Block) -> ParsedLines:
        groups = pc.extract_regex(lines, self._pattern)
        cells = dict(zip(self.names, groups.flatten(), strict=True))
        columns = {name: pc.if_else(pc.equal(cells[name], ""), None, cells[name]) for name in cells if wanted(name)}
        return ParsedLines(columns, groups.is_valid())

    def guess(self, name: str, lines: pa.Array) -> Guess:
        return Guess.ANYTHING


def _compiled(pattern: str) -> tuple[str, list[str]]:
    """The pattern with its unnamed groups made non-capturing, as Arrow needs, and its groups' names."""
    tokens = r"\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|(\((?!\?))"
    pattern = re.sub(tokens, lambda token: "(?:" if token[1] else token[0], pattern.removesuffix("\n"))
    try:
        names = pc.extract_regex(pa.array([""]), pattern).type.names
    except pa.ArrowInvalid as error:
        hint = "patterns are RE2's, which has no look-around and no back-references"
        raise NodeError(f"pattern: {error}", hint, setting="pattern") from None
    if not names:
        raise NodeError(
            "the pattern has no named group", r"write one for each column: (?P<status>\d+)", setting="pattern"
        )
    if len(set(map(folded, names))) < len(names):
        raise NodeError("two groups of the pattern have the same name", setting="pattern")
    return pattern, names
