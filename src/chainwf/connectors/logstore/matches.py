"""Search a log: pages of matches, a histogram, and each field's commonest values."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any

from sqlglot import exp

from chainwf.connectors.logstore.columns import SERIAL, TIME
from chainwf.connectors.logstore.search.conditions import condition_for
from chainwf.connectors.logstore.snapshot import ALL_TIME, LogSnapshot, Span
from chainwf.core.errors import NodeError, excerpt, suggest
from chainwf.core.plan.relations import EmbeddedEngine, Statement
from chainwf.core.plan.schema import TEXT
from chainwf.core.sql import trees

MAX_COUNTED = 100_000
RECORD_ID = r"^-?[0-9]{1,18}_[0-9]{1,18}$"
"""A record's time in microseconds and its number, by which records are ordered."""

_MAX_COUNTED_VALUES = 5_000_000
_BARS = 60
_BAR_SECONDS = (
    *(1, 2, 5, 10, 30),
    *(60 * minutes for minutes in (1, 2, 5, 10, 30)),
    *(3_600 * hours for hours in (1, 3, 6, 12)),
    *(86_400 * 2**n for n in range(20)),
)
_EXTENT = f"SELECT count(*), epoch(min({TIME})), epoch(max({TIME})) FROM $rows"
_HISTOGRAM = f"""SELECT CAST((floor((epoch({TIME}) + $offset) / $w) * $w - $offset) * 1000 AS BIGINT), count(*)
    FROM $rows GROUP BY 1 ORDER BY 1"""
_OFFSET = "SELECT date_part('timezone', to_timestamp($at))"
_COMMONEST = """SELECT place, CASE WHEN length(value) > 1000 THEN left(value, 1000) || '…' ELSE value END, n
    FROM (SELECT place, unnest(min_by({'value': value, 'n': n}, (-n, value), 5), recursive := true)
        FROM (SELECT place, value, count(*) AS n
            FROM (SELECT unnest($places) AS place, unnest($cells) AS value FROM $rows AS matches)
            WHERE value IS NOT NULL GROUP BY place, value)
        GROUP BY place)
    ORDER BY n DESC, value"""


@dataclass(frozen=True)
class LogQuery:
    """A search, from the time `first` to just before `last`, among the records whose numbers are below `end`.

    Times are written and shown in `timezone`, by default the log's. With `after`, it goes on from that record.
    """

    text: str = ""
    first: datetime | None = None
    last: datetime | None = None
    timezone: str | None = None
    oldest_first: bool = False
    end: int | None = None
    after: str | None = None

    @property
    def span(self) -> Span:
        return self.first.timestamp() if self.first else ALL_TIME[0], self.last.timestamp() if self.last else ALL_TIME[
            1
        ]

    def bounds(self) -> list[exp.Expr]:
        given = {f"{TIME} >= $x": self.first, f"{TIME} < $x": self.last, f"{SERIAL} < $x": self.end}
        tests = [trees.expression(test, x=trees.literal(x)) for test, x in given.items() if x is not None]
        if self.after:
            (time, serial), sign = parts_of(self.after), ">" if self.oldest_first else "<"
            template = f"{TIME} {sign}= $time AND ({TIME} {sign} $time OR {SERIAL} {sign} $serial)"
            tests.append(trees.expression(template, time=instant_at(time), serial=trees.literal(serial)))
        return tests


def parts_of(id: str) -> tuple[int, int]:
    time, serial = id.split("_")
    return int(time), int(serial)


def instant_at(microseconds: int) -> exp.Expr:
    return trees.expression("make_timestamptz(CAST($x AS BIGINT))", x=trees.literal(microseconds))


def numbered(log: LogSnapshot, timezone: str | None = None) -> Statement:
    """The log's columns, and each record's number."""
    rows = log.statement()
    return replace(rows, tree=rows.tree.select(SERIAL), timezone=timezone or log.timezone)


def over(rows: Statement, template: str, **parts: Any) -> Statement:
    return replace(rows, tree=trees.select(template, rows=rows.tree, **parts))


class LogMatches:
    def __init__(self, log: LogSnapshot, query: LogQuery, engine: EmbeddedEngine) -> None:
        self._log, self._query, self._engine, self._types = log, query, engine, log.fields.types()
        rows = numbered(log, query.timezone)
        self.condition = condition_for(query.text, log.fields, rows, engine)
        if self.condition.faults:
            raise self.condition.faults[0]
        test = trees.all_of([self.condition.tree, *query.bounds()])
        self.rows = over(rows, "SELECT * FROM $rows WHERE $test", test=test)

    def ordered(self, names: Sequence[str] = (), with_ids: bool = False) -> Statement:
        """The time and these fields, by default all. The ids come last."""
        for name in names:
            if name not in self._types:
                raise NodeError(f"no field {excerpt(name)}", suggest(name, self._types, "fields"))
        items = trees.columns([TIME, *dict.fromkeys(names or self._types)])
        if with_ids:
            items.append(trees.named(trees.expression(f"epoch_us({TIME}) || '_' || {SERIAL}"), "__chainwf_id"))
        way = "ASC" if self._query.oldest_first else "DESC"
        return over(self.rows, f"SELECT $items FROM $rows ORDER BY {TIME} {way}, {SERIAL} {way}", items=items)

    @property
    def total(self) -> int:
        return self._extent[0]

    @property
    def counted(self) -> int:
        return min(self.total, MAX_COUNTED, _MAX_COUNTED_VALUES // max(1, len(self._types)))

    @property
    def bar_seconds(self) -> int:
        (_, earliest, latest), first, last = self._extent, self._query.first, self._query.last
        span = (last.timestamp() if last else latest or 0) - (first.timestamp() if first else earliest or 0)
        return next(seconds for seconds in _BAR_SECONDS if seconds * _BARS >= span)

    def histogram(self) -> list[tuple[int, int]]:
        """Each bar is its start in milliseconds, and its count. They follow the zone's clock at the newest match."""
        ((offset,),) = self._values(self.rows, _OFFSET, at=trees.literal(self._extent[2] or 0))
        return self._values(self.rows, _HISTOGRAM, w=trees.literal(self.bar_seconds), offset=trees.literal(offset))

    def fields(self) -> list[tuple[str, str, list[tuple[str, float]]]]:
        """Each name and type, with the commonest values among the newest `counted` matches, and their shares."""
        values: list[list[tuple[str, float]]] = [[] for _ in self._types]
        if values and self.counted:
            rows = self.rows
            if self.counted < self.total:
                newest = f"SELECT * FROM $rows ORDER BY {TIME} DESC, {SERIAL} DESC LIMIT $most"
                rows = over(rows, newest, most=trees.literal(self.counted))
            places = trees.array(map(trees.literal, range(len(values))))
            cells = trees.array(trees.cast(trees.column(name, "matches"), TEXT) for name in self._types)
            for place, value, count in self._values(rows, _COMMONEST, places=places, cells=cells):
                values[place].append((value, count / self.counted))
        return list(zip(self._types, self._types.values(), values, strict=True))

    @cached_property
    def _extent(self) -> tuple[int, float | None, float | None]:
        total, earliest, latest = self._values(self.rows, _EXTENT)[0]
        return total, earliest, latest

    def _values(self, rows: Statement, template: str, **parts: Any) -> list[Any]:
        return self._engine.values(over(rows, template, **parts))


def as_sent(log: LogSnapshot, serials: Sequence[int], engine: EmbeddedEngine) -> dict[int, dict[str, Any]]:
    """The records of these numbers, with each value in the type that it was sent as. Nulls are not kept."""
    if not serials:
        return {}
    query = trees.select(
        f"SELECT * FROM stored WHERE {SERIAL} BETWEEN $low AND $high AND {SERIAL} IN ($serials)",
        low=trees.literal(min(serials)),
        high=trees.literal(max(serials)),
        serials=[trees.literal(serial) for serial in serials],
    )
    rows = engine.fetch(Statement(query, {"stored": log.scan(None)})).drop_columns(TIME).to_pylist()
    columns = [(name, *pair) for name, one in log.fields.known.items() for pair in one["columns"].items()]

    def record_of(row: dict[str, Any]) -> dict[str, Any]:
        present = [(name, kind, row[column]) for name, kind, column in columns if row.get(column) is not None]
        return {name: json.loads(value) if kind == "json" else value for name, kind, value in present}

    return {row[SERIAL]: record_of(row) for row in rows}


def texts_of(log: LogSnapshot, serial: int, timezone: str | None, engine: EmbeddedEngine) -> list[tuple[str, str]]:
    """A record's values as a search shows them, but whole."""
    names = [TIME, *log.fields.types()]
    cells = [trees.cast(trees.column(name), TEXT) for name in names]
    template = f"SELECT $cells FROM $rows WHERE {SERIAL} = $serial"
    rows = engine.values(over(numbered(log, timezone), template, cells=cells, serial=trees.literal(serial)))
    return [(name, str(text)) for row in rows for name, text in zip(names, row, strict=True) if text is not None]
