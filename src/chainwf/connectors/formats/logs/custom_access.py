"""Access logs whose layout is the server's own `log_format`."""

import json
import re
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from chainwf.connectors.formats.cells.forms import Cellwork
from chainwf.connectors.formats.cells.inference import Guess
from chainwf.connectors.formats.data_file import DataFile
from chainwf.connectors.formats.decoding.decoder import Block
from chainwf.connectors.formats.line_bytes import FieldSpans, LineBytes, LineCursor, mask_of
from chainwf.connectors.formats.lines import LineDecoder, ParsedLines
from chainwf.connectors.formats.log_layouts import REQUEST_PARTS, LogField, layout_of
from chainwf.connectors.formats.logs import apache
from chainwf.connectors.formats.logs.instants import INSTANTS, iso_instants
from chainwf.connectors.formats.logs.pairs import replaced
from chainwf.connectors.formats.options import ReadOptions
from chainwf.core.errors import excerpt
from chainwf.core.plan.schema import INSTANT, INTEGER, NUMBER, UNTYPED, folded
from chainwf.core.sql import trees

_LISTED = re.compile(r"upstream_(addr|status|.*_time|bytes_.*|response_length)|.*x_forwarded_for")
"""They have an item for each try, or for each proxy."""
_SPACED = re.compile(r"request|remote_user|time_local|(sent_|upstream_)?(http|cookie)_.*|ssl_client_.*|uri")
_BETWEEN_ITEMS = r", ?| : "
_SPELLINGS = {INTEGER: r"^\d{1,18}$", NUMBER: r"^\d{1,18}(\.\d+)?$"}
_PARTS = f"""SELECT {", ".join(f"{apache.VALUES[name]} AS {name}" for name in REQUEST_PARTS)}
    FROM (SELECT line AS request FROM lines)"""


class CustomAccessLog(LineDecoder):
    """Of several tries at upstream servers, the times and sizes are added up, and the status is the last."""

    fault_hint = "compare 'log_format' with the server's configuration; it may have changed since"

    def __init__(self, file: DataFile, options: ReadOptions, work: Cellwork) -> None:
        super().__init__(file, options, work)
        self._layout = layout = layout_of(options.log_format or "")
        self._fields, self.names = layout.fields, layout.schema.names
        befores = [layout.lead, *(field.after for field in layout.fields)]
        self._shapes = [_shape(field, before) for field, before in zip(layout.fields, befores, strict=False)]
        groups = (f"(?P<f{n}>{self._shapes[n]}){re.escape(field.after)}" for n, field in enumerate(layout.fields))
        self._pattern = f"^{re.escape(layout.lead)}{''.join(groups)} *$"
        self._declared = set(map(folded, options.types))

    def guess(self, name: str, lines: pa.Array) -> Guess:
        column = self._layout.schema.find(name)
        return Guess.ANYTHING if column and column.type == UNTYPED else Guess.TEXT

    def reason(self, line: str) -> str:
        for field, raw in zip(self._fields, self._matched(pa.array([line]))[0], strict=True):
            if raw[0].is_valid and not self._typed(field, raw)[0].is_valid:
                return f"its field {field.variable} has {excerpt(raw[0].as_py())}, which is no {field.type}"
        return "the line does not fit 'log_format'"

    def parse(self, lines: pa.Array, wanted: Callable[[str], bool], block: Block) -> ParsedLines:
        needs_parts = any(map(wanted, REQUEST_PARTS))
        needed = [
            field.type in (INSTANT, INTEGER, NUMBER)
            or wanted(field.column)
            or (field.column == "request" and needs_parts)
            for field in self._fields
        ]
        texts, good = self._texts(
            lines, [bool(f.column) and need for f, need in zip(self._fields, needed, strict=True)]
        )
        columns: dict[str, pa.Array] = {}
        for number, raw in texts.items():
            field = self._fields[number]
            columns[field.column] = values = self._typed(field, raw)
            if values.null_count > raw.null_count:
                good = pc.and_(good, pc.equal(values.is_valid(), raw.is_valid()))
        if "request" in columns and needs_parts:
            columns = self._parts(columns["request"]) | columns
        return ParsedLines({name: columns[name] for name in self.names if name in columns}, good)

    def _texts(self, lines: pa.Array, needed: list[bool]) -> tuple[dict[int, pa.Array], pa.Array]:
        """The needed fields by their numbers, and which lines fit. A dash is NULL."""
        numbers = [number for number, is_needed in enumerate(needed) if is_needed]
        if not (cut := self._cut(lines)):
            texts, good = self._matched(lines)
            return {number: texts[number] for number in numbers}, good
        data, spans = cut
        found = {number: data.texts(spans[number], data.is_given(spans[number]) & data.usual) for number in numbers}
        if data.usual.all():
            return found, pa.array(data.usual)
        is_odd = pa.array(~data.usual)
        texts, good = self._matched(lines.filter(is_odd))
        found = {number: pc.replace_with_mask(found[number], is_odd, texts[number]) for number in numbers}
        return found, pc.replace_with_mask(pa.array(data.usual), is_odd, good)

    def _matched(self, lines: pa.Array) -> tuple[list[pa.Array], pa.Array]:
        groups, unescape = pc.extract_regex(lines, self._pattern), _of_json if self._layout.is_json else _unescaped
        texts = [pc.if_else(pc.is_in(raw, pa.array(["-", "", '""'])), None, raw) for raw in groups.flatten()]
        return [replaced(raw, mask_of(pc.match_substring(raw, "\\")), unescape) for raw in texts], groups.is_valid()

    def _cut(self, lines: pa.Array) -> tuple[LineBytes, list[FieldSpans]] | None:
        """Each field ends at the first character of what follows it. The lines for which that holds stay usual."""
        afters = [field.after.encode() for field in self._fields]
        if not len(lines) or not all(after and after[0] < 128 for after in afters[:-1]):
            return None
        marks = bytes({after[0] for after in afters if after} | {ord(" ")})
        joined = pc.binary_join_element_wise(lines.fill_null(""), "", "\n")
        data = LineBytes(joined.buffers()[2].to_pybytes()[: pc.sum(pc.binary_length(joined)).as_py()], b"\n", marks)
        if len(data) != len(lines):
            return None
        cursor, spans = LineCursor(data), []
        data.require(data.holds(data.whole.start, lead := self._layout.lead.encode()))
        cursor.jump(len(lead))
        for field, after, shape in zip(self._fields, afters, self._shapes, strict=True):
            count = sum(byte in marks or byte <= ord("\n") for byte in after)
            spans.append(one := cursor.until(after, count) if after else cursor.until(b" ", is_optional=True))
            if shape in (apache.TIME, _REQUEST) and after[:1] in (b"", b" "):
                return None
            if _LISTED.fullmatch(field.variable):
                data.require(~data.holds(one.end - 1, b",") & ~data.holds(one.end, b" : ") & ~data.holds(one.end, b","))
            data.require(~data.holds(one.start, b'""'))
        data.require(spans[-1].end + len(afters[-1]) == data.whole.end)
        data.refuse(b"\\")
        return data, spans

    def _typed(self, field: LogField, raw: pa.Array) -> pa.Array:
        """NULL where it does not fit."""
        if field.type not in (INSTANT, INTEGER, NUMBER) or (
            folded(field.column) in self._declared and field.type != INSTANT and field.per_second == 1
        ):
            return raw
        coded = raw.dictionary_encode()
        values = self._instants(field, coded.dictionary) if field.type == INSTANT else _numbers(field, coded.dictionary)
        return values.take(coded.indices)

    def _instants(self, field: LogField, texts: pa.Array) -> pa.Array:
        if field.variable == "time_iso8601":
            return iso_instants(texts, self.work)
        if field.variable == "msec":
            template = f"SELECT try(make_timestamptz((x::DECIMAL(26, 6) * {1_000_000 // field.per_second})::BIGINT))"
            return self.work.compute(f"{template} FROM cells", texts).cast(INSTANTS)
        if not field.spelling:
            return self.query(apache.MOMENTS, texts)["x"].cast(INSTANTS)
        template = "SELECT CAST(try_strptime(x, $spelling) AS TIMESTAMPTZ) FROM cells"
        return self.work.compute(template, texts, spelling=trees.literal(field.spelling)).cast(INSTANTS)

    def _parts(self, requests: pa.Array) -> dict[str, pa.Array]:
        words = pc.split_pattern(requests, " ")
        starts = pc.if_else(pc.equal(pc.list_value_length(words), 3), words.offsets[:-1], None)
        parts = {name: words.values.take(pc.add(starts, place)) for place, name in enumerate(REQUEST_PARTS)}
        is_usual = mask_of(pc.not_equal(parts["path"], ""))
        for name, pattern in (("method", "^[A-Z]+$"), ("protocol", r"^HTTP/\d(\.\d)?$")):
            coded = parts[name].dictionary_encode()
            is_usual &= mask_of(pc.match_substring_regex(coded.dictionary, pattern).take(coded.indices))
        if np.all(is_usual):
            return parts
        others = self.query(_PARTS, requests.filter(~is_usual))
        return {name: pc.replace_with_mask(parts[name], pa.array(~is_usual), others[name]) for name in parts}


_REQUEST = r"\S+ \S+ [A-Z]+/\S+|.*?"


def _shape(field: LogField, before: str) -> str:
    """A pattern for its text."""
    if before.endswith('"') and field.after.startswith('"'):
        return r'(?:[^"\\]|\\.)*'
    if field.variable == "time_local" and not field.spelling:
        return apache.TIME
    if field.spelling:
        return r"\S+?" + r" +\S+?" * len(re.findall(" +", field.spelling))
    stop = re.escape(field.after[:1] or " ")
    if _LISTED.fullmatch(field.variable):
        return rf"[^{stop},]*(?:(?:{_BETWEEN_ITEMS})[^{stop},]*)*" + "?" * field.after.startswith(",")
    return _REQUEST if field.variable == "request" else ".*?" if _SPACED.fullmatch(field.variable) else f"[^{stop}]*"


def _numbers(field: LogField, texts: pa.Array) -> pa.Array:
    if _LISTED.fullmatch(field.variable):
        has_items = mask_of(pc.match_substring_regex(texts, _BETWEEN_ITEMS))
        texts = replaced(texts, has_items, _last if field.variable == "upstream_status" else _total)
    fitting = pc.if_else(pc.match_substring_regex(texts, _SPELLINGS[field.type]), texts, None)
    return (
        fitting.cast(pa.int64()) if field.type == INTEGER else pc.divide(fitting.cast(pa.float64()), field.per_second)
    )


def _items(text: str) -> list[str]:
    return [item for item in re.split(_BETWEEN_ITEMS, text) if item != "-"] or ["0"]


def _last(text: str) -> str:
    return _items(text)[-1]


def _total(text: str) -> str:
    with suppress(ValueError):
        return f"{sum(map(float, _items(text))):.6f}".rstrip("0").rstrip(".")
    return text


def _unescaped(text: str) -> str:
    return re.sub(r'\\(["\\])', r"\1", text.replace(r"\x22", '"'))


def _of_json(text: str) -> str:
    with suppress(ValueError):
        return str(json.loads(f'"{text}"').encode().decode())
    return _unescaped(text)
