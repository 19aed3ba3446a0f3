"""JSON objects: one on each line, or as the items of an array."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
from sqlglot import exp

from chainwf.connectors.formats.cells.forms import Cellwork, any_holds
from chainwf.connectors.formats.cells.inference import Guess
from chainwf.connectors.formats.data_file import DataFile
from chainwf.connectors.formats.decoding import text
from chainwf.connectors.formats.decoding.decoder import Block, Cells, Decoder, LineError
from chainwf.connectors.formats.decoding.names import KeyNames
from chainwf.connectors.formats.json_faults import fault_of, without_deep
from chainwf.connectors.formats.json_keys import REPEAT, distinct_keys, told_apart
from chainwf.connectors.formats.json_paths import Envelope, NeedsMore, end_of_value
from chainwf.connectors.formats.lines import LineDecoder, ParsedLines
from chainwf.connectors.formats.options import ReadOptions
from chainwf.core.sql import trees

_NOT_SPACE = re.compile(r"\S|\Z")
_KEYS = "SELECT CASE WHEN starts_with(ltrim(line, ' \t'), '{') THEN try(json_keys(line)) END AS k FROM lines"


class JsonLines(LineDecoder):
    """Each key is a column. Its cells are the values' text, so a field may change its type freely."""

    open_ended = True

    def __init__(self, file: DataFile, options: ReadOptions, work: Cellwork) -> None:
        super().__init__(file, options, work)
        self._names = KeyNames(file.label)

    def parse(self, lines: pa.Array, wanted: Callable[[str], bool], block: Block) -> ParsedLines:
        objects, keys = self._objects(lines)
        good = objects.is_valid()
        names = [name for name in map(self._names.of, keys) if wanted(name)]
        if not names:
            return ParsedLines({}, good)
        items = [trees.named(trees.expression("v[$i]", i=trees.literal(i)), n) for i, n in enumerate(names, 1)]
        paths = trees.array(self._pointer(name) for name in names)
        template = "SELECT $items FROM (SELECT json_extract_string(line, $paths) AS v FROM lines)"
        columns = self.query(template, objects, items=items, paths=paths)
        return ParsedLines({name: self._signed(name, cells, objects) for name, cells in columns.items()}, good)

    def _objects(self, lines: pa.Array) -> tuple[pa.Array, list[str]]:
        """The lines, with NULL for each that is no object, and all their keys."""
        lines = without_deep(lines)
        keys = self.query(_KEYS, lines)["k"]
        objects = pc.if_else(keys.is_valid(), lines, None) if keys.null_count else lines
        found, has_repeats = distinct_keys(keys)
        if has_repeats:
            objects = told_apart(objects)
            found = distinct_keys(self.query(_KEYS, objects)["k"])[0]
        return objects, found

    def _signed(self, name: str, cells: pa.Array, lines: pa.Array) -> pa.Array:
        """The number 1e30 as 1e+30, since without the sign it would be taken for a code."""
        if not any_holds(cells, r"^-?\de\d+$"):
            return cells
        template = "SELECT json_type(line, $path) = 'DOUBLE' AS number FROM lines"
        is_number = self.query(template, lines, path=self._pointer(name))["number"]
        return pc.if_else(is_number, pc.replace_substring_regex(cells, r"e(\d)", r"e+\1"), cells)

    def guess(self, name: str, lines: pa.Array) -> Guess:
        template = "SELECT DISTINCT try(json_type(line, $path)) AS kind FROM lines"
        lines = self._objects(lines)[0] if self._names.keys[name].endswith(REPEAT) else without_deep(lines)
        kinds = set(self.query(template, lines, path=self._pointer(name))["kind"].to_pylist()) - {None, "NULL"}
        if kinds & {"OBJECT", "ARRAY"}:
            return Guess.NESTED
        return Guess.DATES if kinds <= {"VARCHAR"} else Guess.ANYTHING

    def reason(self, line: str) -> str:
        return fault_of(line) or self.fault

    def hint(self, line: str) -> str | None:
        is_document = self.options.format == "jsonl" and (line.strip() == "{" or line.lstrip().startswith("["))
        return "for an array of records, or records of several lines, set  format: json" if is_document else None

    def _pointer(self, name: str) -> exp.Expr:
        return trees.literal("/" + self._names.keys[name].replace("~", "~0").replace("/", "~1"))


class JsonDocument(JsonLines):
    """An array of objects, or objects one after another, laid out in any way."""

    divisible = False

    def blocks(self) -> Iterator[Block]:
        return _Splitter(self.file, self.options.encoding, self.options.records).blocks()

    def decode(self, block: Block, wanted: Callable[[str], bool]) -> Cells:
        records, starts, span = block.data
        cells = super().decode(replace(block, data="\n".join(records).encode()), wanted)
        return replace(
            cells,
            span=span,
            lines=[starts[cells.line(row)] for row in range(cells.rows)],
            bad=[bad._replace(line=starts[bad.line]) for bad in cells.bad],
        )


class _Splitter:
    """Cuts a document into its records, each on one line, without holding all of it."""

    def __init__(self, file: DataFile, encoding: str, path: str | None) -> None:
        self._envelope = Envelope(path) if path else None
        self._chunks = text.read_characters(file, encoding)
        self._in_array = False
        self._expect = "value"

    def blocks(self) -> Iterator[Block]:
        pending, hint = "", None
        for chunk, progress, last in self._chunks:
            document = pending + chunk
            records, starts, end, line, fault = self._split(document, last)
            pending = document[end:]
            if not fault and len(pending) > text.MAX_LINE_BYTES:
                fault = f"the record that starts here is longer than the limit of {text.MAX_LINE_BYTES // 2**20} MiB"
                hint = "if the rows are inside it, name their place as 'records'"
            if last and not fault and self._envelope and (found := self._envelope.last_fault()):
                fault, hint = found
            if end or (last and not fault):
                yield Block((records, starts, line), last=last and not fault, progress=progress)
            if fault:
                raise LineError(fault, hint)
        if self._in_array:
            raise LineError("not valid JSON: the array is never closed")

    def _split(self, document: str, last: bool) -> tuple[list[str], list[int], int, int, str | None]:
        records: list[str] = []
        starts: list[int] = []
        position = line = counted_to = 0
        fault = None
        try:
            while (found := _NOT_SPACE.search(document, position)) and (position := found.start()) < len(document):
                line, counted_to = line + document.count("\n", counted_to, position), position
                if (end := self._after_marks(document, position, last)) is None:
                    end = end_of_value(document, position, last, "record")
                    records.append(document[position:end].replace("\n", " ").replace("\r", " "))
                    starts.append(line)
                    self._take("comma" if self._in_array else "value")
                position = end
        except NeedsMore:
            pass
        except ValueError as error:
            fault = str(error)
        return records, starts, position, line + document.count("\n", counted_to, position), fault

    def _after_marks(self, document: str, position: int, last: bool) -> int | None:
        """None if a record starts here."""
        mark = document[position]
        if self._envelope and not self._in_array and (end := self._envelope.passed(document, position, last)):
            return end
        if mark == ("]" if self._in_array else "["):
            self._in_array = not self._in_array
        elif self._expect != "comma":
            return None
        elif mark != ",":
            raise ValueError("not valid JSON: a comma is missing between two records")
        self._take("value")
        return position + 1

    def _take(self, then: str) -> None:
        self._expect = then
        if self._envelope:
            self._envelope.leave_rows()


def open_json(file: DataFile, options: ReadOptions, work: Cellwork) -> Decoder:
    """A `.json` file often holds JSON lines, which are faster to read and can be rejected one by one."""
    start = next(text.read_characters(file, options.encoding))[0].lstrip()
    lines = options.skip is not None or re.match(r"\{.*\}[ \t]*[\r\n]\s*\{", start)
    return (JsonLines if lines and not options.records else JsonDocument)(file, options, work)
