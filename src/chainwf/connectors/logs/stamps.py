"""The time at the start of a log line, and the year that syslog's leaves out.

A step back of more than half a year is a New Year. A late line from the old year, in its last week, is not.
"""

import datetime
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from chainwf.connectors.decoding import text
from chainwf.connectors.decoding.decoder import Block
from chainwf.connectors.logs.parsing import LogDecoder
from chainwf.dialect.parameters import time_zone

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_DAY = rf"(?:{'|'.join(_MONTHS)}) +\d\d?"
_CLOCK = r"\d\d:\d\d:\d\d(?:\.\d+)?"
_PRIORITY = r"(?:<\d{1,3}>)?"
_ANY_LEAP_YEAR = 2000

STAMP = (
    rf"{_DAY}(?: \d{{4}})? {_CLOCK}|\w{{3}} {_DAY} {_CLOCK} \d{{4}}|\d\d-\w{{3}}-\d{{4}} {_CLOCK}"
    rf"|\d{{4}}-\d\d-\d\d[T ]{_CLOCK}(?:Z|[-+]\d\d:?\d\d)?|\[\d{{9,10}}\]"
)
LEADING_STAMP = rf"regexp_extract(line, '^(?:\d+ <|<)?(?:\d{{1,3}}>(?:1 )?)?({STAMP})', 1)"
MOMENT = r"""CASE WHEN stamp = '' THEN NULL
    WHEN starts_with(stamp, '[') THEN to_timestamp(CAST(trim(stamp, '[]') AS BIGINT))
    WHEN regexp_matches(stamp, '^\d{4}') THEN TRY_CAST(stamp AS TIMESTAMPTZ)
    ELSE CAST(try_strptime(regexp_replace(coalesce(year || ' ', '') || stamp, '(\.\d{6})\d+', '\1'),
        ['%Y %b %d %H:%M:%S', '%d-%b-%Y %H:%M:%S.%f', '%Y %b %d %H:%M:%S.%f', '%d-%b-%Y %H:%M:%S',
         '%b %d %Y %H:%M:%S', '%b %d %Y %H:%M:%S.%f', '%a %b %d %H:%M:%S %Y']) AS TIMESTAMPTZ) END"""
"""SQL over the columns `stamp` and `year`."""


@dataclass(frozen=True)
class _Place:
    """Where the lines so far have got to: the last date, as a day in a year of 31-day months, and its year."""

    day: int | None
    year: int


class StampedDecoder(LogDecoder):
    """Gives the table `lines` a column `year`, which is NULL where a line has its own."""

    divisible = False

    def blocks(self) -> Iterator[Block]:
        has_year = bool(self.file.start and self.carried)
        place = _Place(*self.carried) if has_year else _Place(None, 0)
        for block in super().blocks():
            days = _days(text.split_lines(block)[0])
            if not has_year and days.null_count < len(days):
                place, has_year = _Place(None, self.first_year), True
            years, place = _years(days, place)
            self.carried = [place.day, place.year] if has_year else None
            yield replace(block, extra=years)

    def sampled_blocks(self) -> Iterator[Block]:
        """Finding the year would take reading the whole file, and no type depends on it."""
        for block in super().blocks():
            place = _Place(None, self.options.year or _ANY_LEAP_YEAR)
            yield replace(block, extra=_years(_days(text.split_lines(block)[0]), place)[0])

    def more_columns(self, lines: pa.Array, block: Block) -> Mapping[str, pa.Array]:
        return {"year": block.extra}

    def settings(self) -> dict[str, object]:
        years = next(self.sampled_blocks()).extra
        return {"year": self.first_year} if years.null_count < len(years) else {}

    def hint(self, line: str) -> str | None:
        return "if the year was taken wrongly from the file's date, set 'year'" if "Feb 29" in line else self.fault_hint

    @cached_property
    def first_year(self) -> int:
        """By default, the one that puts the last line in the twelve months before the file was last changed."""
        if self.options.year:
            return self.options.year
        last = _Place(None, 0)
        for block in super().blocks():
            last = _years(_days(text.split_lines(block)[0]), last)[1]
        changed = datetime.datetime.fromtimestamp(self.file.modified, time_zone(self.work.timezone))
        changed += datetime.timedelta(days=1)  # The writer's zone may be ahead of ours.
        return changed.year - ((last.day or 0) > (changed.month - 1) * 31 + changed.day) - last.year


def _days(lines: pa.Array) -> pa.Array:
    """The date of each line that has no year."""
    starts = pc.binary_slice(lines.view(pa.binary()), 0, 20).dictionary_encode()
    parts = pc.extract_regex(starts.dictionary, rf"^(?:\d+ )?{_PRIORITY}(?P<month>\w{{3}}) +(?P<day>\d\d?) \d\d:")
    month, day = (part.view(pa.string()) for part in parts.flatten())
    days = pc.add(pc.multiply(pc.index_in(month, pa.array(_MONTHS)), 31), day.cast(pa.int64()))
    return days.take(starts.indices)


def _years(days: pa.Array, before: _Place) -> tuple[pa.Array, _Place]:
    known = days.drop_null()
    if not len(known):
        return days, before
    first = known[:1] if before.day is None else pa.array([before.day], known.type)
    steps = pc.subtract(known, pa.concat_arrays([first, known[:-1]]))
    turns = pc.subtract(pc.less(steps, -186).cast(pa.int64()), pc.greater(steps, 364).cast(pa.int64()))
    years = pc.cumulative_sum(turns, start=before.year)
    return pc.replace_with_mask(days, days.is_valid(), years), _Place(known[-1].as_py(), years[-1].as_py())
