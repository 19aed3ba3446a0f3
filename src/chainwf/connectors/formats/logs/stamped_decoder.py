"""The frame for logs whose times lack a year or an offset, and so depend on the lines before them."""

import datetime
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from chainwf.connectors.formats.cells.forms import any_holds
from chainwf.connectors.formats.decoding import text
from chainwf.connectors.formats.decoding.decoder import Block, Cells
from chainwf.connectors.formats.line_bytes import LineBytes, Places
from chainwf.connectors.formats.logs.log_decoder import LogDecoder
from chainwf.connectors.formats.logs.repeated_hour import repeated_pattern, resolved
from chainwf.connectors.formats.logs.stamps import BARE_CLOCK, LEADING_STAMP, MOMENT
from chainwf.connectors.formats.logs.usual_stamps import StampShape, UsualStamps
from chainwf.connectors.formats.logs.years import YearPosition, days_of, years_of
from chainwf.core.sql import trees
from chainwf.core.sql.parameters import time_zone

_ANY_LEAP_YEAR = 2000
_BYTES_FOR_SHAPE = 2**13
_STARTING_STAMP = re.compile(
    rb"(?m)^(?:\w{3} [ \d]\d |\d\d-\w{3}-\d{4} |\d{4}-\d\d-\d\d[T ])\d\d:(?P<minutes>\d\d):\d\d"
    rb"(?:\.(?P<fraction>\d{1,6}))?(?:Z|[-+]\d\d:?\d\d)?(?= )"
)


class LineTimes(NamedTuple):
    """For each line of a block: the year that the log has reached, and its instant if its clock time comes twice."""

    years: pa.Array
    repeated: pa.Array | None = None


class StampedDecoder(LogDecoder):
    """Gives the table `lines` a column `year`, for the lines that have none. `stamps` is a query that adds `stamp`.

    It carries the last date, its year, and the latest instant of a repeated hour, which may be missing.
    """

    divisible = False
    stamps = f"SELECT year, {LEADING_STAMP} AS stamp FROM lines"

    def blocks(self) -> Iterator[Block]:
        day, year, latest = [*(self.carried if self.file.start and self.carried else ()), None, None, None][:3]
        for block in super().blocks():
            lines, spread = _one_of_each_hour(block)
            days = days_of(lines)
            if year is None and days.null_count < len(days):
                year = self.first_year
            years, place = years_of(days, YearPosition(day, year or _ANY_LEAP_YEAR))
            years = spread(years)
            repeated, latest = self._repeated(block, lines, years, latest)
            day, year = place.day, year and place.year
            self.carried = [day, year, latest] if latest else year and [day, year]
            yield replace(block, extra=LineTimes(years, repeated))

    def sampled_blocks(self) -> Iterator[Block]:
        """Finding the year would take reading the whole file, and no type depends on it."""
        for block in super().blocks():
            place = YearPosition(None, self.options.year or _ANY_LEAP_YEAR)
            lines, spread = _one_of_each_hour(block)
            yield replace(block, extra=LineTimes(spread(years_of(days_of(lines), place)[0])))

    def decode_texts(self, texts: pa.Array, extra: object = None) -> Cells:
        """Without `year`, each lies in the twelve months up to tomorrow."""
        limit = datetime.datetime.now(time_zone(self.work.timezone)) + datetime.timedelta(days=1)
        is_earlier = pc.greater(days_of(texts), (limit.month - 1) * 31 + limit.day).fill_null(False)
        years = pc.if_else(is_earlier, self.options.year or limit.year - 1, self.options.year or limit.year)
        return super().decode_texts(texts, LineTimes(years))

    def narrowed(self, block: Block, rows: Places) -> Block:
        return replace(block, extra=LineTimes(block.extra.years.take(rows)))

    def times(self, lines: LineBytes, shape: StampShape, spelling: str, block: Block) -> pa.Array:
        """Of lines that start with a stamp in this spelling, and a space."""
        stamps = "SELECT split_part(line, '|', 1) AS year, line[strpos(line, '|') + 1:] AS stamp FROM lines"
        query = f"SELECT CASE WHEN regexp_full_match(stamp, '{spelling}') THEN {MOMENT} END AS x FROM ({stamps})"
        lines.require(lines.holds(lines.whole.start + shape.width, b" "))
        return UsualStamps(lines, lines.whole.start, shape).times(lines, self.memo(query), block.extra.years)

    def decode(self, block: Block, wanted: Callable[[str], bool]) -> Cells:
        cells, repeated = super().decode(block, wanted), block.extra.repeated
        if repeated is None or (times := cells.columns.get("time")) is None:
            return cells
        repeated = repeated if cells.lines is None else repeated.take(cells.lines)
        return replace(cells, columns={**cells.columns, "time": pc.coalesce(repeated.cast(times.type), times)})

    def more_columns(self, lines: pa.Array, block: Block) -> Mapping[str, pa.Array]:
        return {"year": block.extra.years}

    def settings(self) -> dict[str, object]:
        days = days_of(text.split_lines(next(super().blocks()))[0])
        return {"year": self.first_year} if days.null_count < len(days) else {}

    def hint(self, line: str) -> str | None:
        return "if the year was taken wrongly from the file's date, set 'year'" if "Feb 29" in line else self.fault_hint

    @cached_property
    def first_year(self) -> int:
        """By default, the one that puts the last line in the twelve months before the file was last changed."""
        if self.options.year:
            return self.options.year
        last = YearPosition(None, 0)
        for block in super().blocks():
            last = years_of(days_of(_one_of_each_hour(block)[0]), last)[1]
        changed = datetime.datetime.fromtimestamp(self.file.modified, time_zone(self.work.timezone))
        changed += datetime.timedelta(days=1)  # The writer's zone may be ahead of ours.
        return changed.year - ((last.day or 0) > (changed.month - 1) * 31 + changed.day) - last.year

    def _repeated(
        self, block: Block, some: pa.Array, years: pa.Array, latest: float | None
    ) -> tuple[pa.Array | None, float | None]:
        """`some` of the block's lines show all its hours."""
        if not (pattern := repeated_pattern(self.work.timezone)) or not any_holds(some, pattern):
            return None, latest
        lines = text.split_lines(block)[0]
        near = pc.match_substring_regex(lines, pattern).fill_null(False)
        query = trees.select(f"SELECT {BARE_CLOCK} AS clock FROM ({self.stamps})")
        clocks = self.fetch(query, {"line": lines.filter(near), "year": years.filter(near)})["clock"]
        moments, latest = resolved(clocks.to_pylist(), self.work.timezone, latest, self.file.modified)
        instants = pa.timestamp("us", "UTC")
        return pc.replace_with_mask(pa.nulls(len(lines), instants), near, pa.array(moments, instants)), latest


def shape_in(data: bytes) -> StampShape | None:
    """Of the first stamp that starts a line, near the start of a block."""
    if not (stamp := _STARTING_STAMP.search(data, 0, _BYTES_FOR_SHAPE)):
        return None
    return StampShape(len(stamp[0]), stamp.start("minutes") - stamp.start(), len(stamp["fraction"] or b""))


def _one_of_each_hour(block: Block) -> tuple[pa.Array, Callable[[pa.Array], pa.Array]]:
    """The lines but those that plainly have the hour of the one before, and how to give their values to all."""
    if not (shape := shape_in(block.data)) or not text.is_utf8(block.data):
        return text.split_lines(block)[0], lambda values: values
    lines = LineBytes(text.ended_lines(block.data), b"\n")
    after = lines.whole.start + shape.width
    # A word with a small letter is neither a zone nor a year.
    first, second = (lines.at(after + offset) - np.uint8(ord("a")) < 26 for offset in (1, 2))
    is_plain = lines.holds(after, b" ") & (first | second) & lines.holds(lines.whole.start + shape.minutes - 1, b":")
    stamps = UsualStamps(lines, lines.whole.start, shape, apart=~is_plain)
    return lines.lines(stamps.heads), stamps.spread
