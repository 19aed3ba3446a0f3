"""Cut rows into windows of event time."""

from dataclasses import dataclass
from typing import Self

from pydantic import Field, model_validator
from sqlglot import exp

from chainwf.components.columns import Name
from chainwf.components.declaration import Context, Transform
from chainwf.components.fields import Expression
from chainwf.dialect import trees
from chainwf.errors import NodeError
from chainwf.plan.schema import INSTANT, INTEGER, UNTYPED, Column
from chainwf.plan.steps import Query, Steps
from chainwf.plan.streams import AT, DUE, END, START, Timing
from chainwf.plan.table import Table, require_distinct
from chainwf.workflow.settings import ColumnName, Duration, Invalid, Lateness, Many

MOST_OVERLAPS = 10_000
LONGEST_SECONDS = 36_500 * 86_400

_HOUR, _DAY = 3_600 * 10**6, 86_400 * 10**6
_LAST, _MORE = "__chainwf_last", "__chainwf_more"
_SESSIONS = f"""SELECT * EXCLUDE (__chainwf_new, __chainwf_n),
        min({AT}) OVER (PARTITION BY $keys, __chainwf_n) AS {START},
        max({AT}) OVER (PARTITION BY $keys, __chainwf_n) + $gap + 1 AS {END}
    FROM (SELECT *, sum(__chainwf_new) OVER (PARTITION BY $keys ORDER BY {AT}) AS __chainwf_n
        FROM (SELECT *, if({AT} - lag({AT}) OVER (PARTITION BY $keys ORDER BY {AT}) <= $gap, 0, 1) AS __chainwf_new
            FROM $rows WHERE {AT} IS NOT NULL))"""
_SLIDING = f"SELECT * EXCLUDE ({_MORE}), unnest(range(0, {_MORE} + 1)) AS {_MORE} FROM $rows WHERE {AT} IS NOT NULL"


def time_column(rows: Table, name: str, setting: str = "time") -> Column:
    column = rows.column(name, setting)
    if column.family not in ("dates", "nothing"):
        hint = "derive a time from it, such as  to_timestamp(x)" if column.family == "numbers" else column.why_text
        raise NodeError(f"'{column.name}' holds {column.family}, not times", hint, setting=setting)
    return column


def micros(seconds: float) -> exp.Expr:
    return trees.cast(trees.literal(round(seconds * 1e6)), INTEGER)


@dataclass(frozen=True)
class Cutting:
    """Windows of up to an hour keep their length when the clocks change. Longer ones follow the clocks."""

    context: Context
    rows: Table
    time: Column

    @property
    def _type(self) -> str:
        return INSTANT if self.time.type in (INSTANT, UNTYPED) else "TIMESTAMP"

    def moment(self, count: exp.Expr) -> exp.Expr:
        zone = " AT TIME ZONE 'UTC'" if self._type == INSTANT else ""
        return trees.expression(f"make_timestamp($x){zone}", x=count)

    def sessions(self, gap: float, keys: list[Column]) -> Table:
        timed = self._timed({DUE: trees.expression("$at + 1", at=self._micros(self._type))})
        named = trees.columns(key.name for key in keys) or [trees.expression("0 + 0")]
        return self.context.intermediate(
            "placed", trees.select(_SESSIONS, rows=timed.tree, keys=named, gap=micros(gap))
        )

    def windows(self, size: float, slide: float) -> Table:
        step, at, clock = round(slide * 1e6), self._micros(self._type), self._micros("TIMESTAMP")
        is_zoned = self._type == INSTANT and self.context.timezone != "UTC" and bool(_HOUR // 4 % step)
        by_clock = is_zoned and step > _HOUR
        parts = {"size": micros(size), "slide": micros(slide), "at": clock if by_clock else at}
        monday = trees.literal(0 if step % (7 * _DAY) else 4 * _DAY)
        into = "((($x - $origin) % $slide + $slide) % $slide)"
        parts["into"] = trees.expression(into, x=clock if is_zoned else at, origin=monday, **parts)
        parts["last"] = trees.expression("$at - $into", **parts)
        parts["more"] = trees.expression("($size - 1 - $into) // $slide" if size > slide else "0", **parts)

        def bound(template: str) -> exp.Expr:
            value = trees.expression(template, **parts)
            return trees.expression("epoch_us(CAST(make_timestamp($x) AS TIMESTAMPTZ))", x=value) if by_clock else value

        timed = self._timed({DUE: bound("$last - $more * $slide + $size"), _LAST: parts["last"], _MORE: parts["more"]})
        parts |= {"last": trees.column(_LAST), "more": trees.column(_MORE)}
        placed = trees.select(
            f"SELECT * EXCLUDE ({_LAST}, {_MORE}), $start AS {START}, $stop AS {END} FROM $rows WHERE {AT} IS NOT NULL",
            rows=trees.select(_SLIDING, rows=timed.tree) if size > slide else timed.tree,
            start=bound("$last - $more * $slide"),
            stop=bound("$last - $more * $slide + $size"),
        )
        return self.context.intermediate("placed", placed)

    def timeless(self) -> Query:
        test = trees.expression("$x IS NULL", x=trees.column(self.time.name))
        return Query(self.rows.select_all().where(test, copy=False))

    def _micros(self, type: str) -> exp.Expr:
        return trees.call("epoch_us", trees.cast(trees.column(self.time.name), type))

    def _timed(self, more: dict[str, exp.Expr]) -> Table:
        return self.context.intermediate("timed", self.rows.with_columns({AT: self._micros(self._type), **more}))


def require_lengths(*lengths: float | None) -> None:
    if not all(0.001 <= length <= LONGEST_SECONDS for length in lengths if length):
        raise Invalid("a window lasts from 1ms to 36500d")


class Window(Transform):
    """Aggregate by windows of time: tumbling with `size`, sliding with `size` and `slide`, or sessions with `gap`.

    The result has `window_start`, `window_end`, the keys and the aggregates. Rows without a time leave by the port
    `late`, and in a stream so do those that come after their window has closed.
    """

    time: ColumnName = Field(description="The column with each event's time.")
    size: Duration | None = Field(None, description="A window's length.")
    slide: Duration | None = Field(None, description="How often a window starts; by default, `size`.")
    gap: Duration | None = Field(None, description="A session ends when its keys have had no row for longer than this.")
    keys: Many[ColumnName] = Field((), description="The columns to group by.")
    aggregates: dict[Name, Expression] = Field({}, description="Each name, with an aggregate such as `sum(x)`.")
    lateness: Lateness = Field(0, description="In a stream, how far rows may be out of order.")
    idle: Duration | None = Field(None, description="In a stream, close the windows when no row has come for so long.")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if bool(self.size) == bool(self.gap) or (self.slide and self.gap):
            raise Invalid("needs 'size', perhaps with 'slide'; or else 'gap'")
        if self.size and self.slide and not 1 <= self.size / self.slide <= MOST_OVERLAPS:
            raise Invalid(f"size must be from 1 to {MOST_OVERLAPS:,} times slide")
        require_lengths(self.size, self.slide, self.gap)
        return self

    def ports(self) -> tuple[str, ...]:
        return ("", "late")

    def steps(self, context: Context) -> Steps:
        rows = context.table(self.input)
        cutting, keys = Cutting(context, rows, time_column(rows, self.time)), rows.columns(self.keys, "keys")
        require_distinct(["window_start", "window_end", *(key.name for key in keys), *self.aggregates], "aggregates")
        size, end = self.size or self.gap or 0, trees.expression(f"{END} - 1" if self.gap else END)
        slide = self.slide or size
        placed = cutting.sessions(size, keys) if self.gap else cutting.windows(size, slide)
        bounds = {"window_start": cutting.moment(trees.column(START)), "window_end": cutting.moment(end)}
        named = trees.columns(key.name for key in keys)
        values = [trees.named(value.tree, name) for name, value in self.aggregates.items()]
        query = placed.select([*map(trees.named, bounds.values(), bounds), *named, *values])
        query = query.group_by(*trees.columns([START, END]), *named)
        timing = Timing("sessions" if self.gap else "windows", self.lateness, self.idle, self.gap or size - slide, size)
        return {"": Query(query, timing=timing), "late": cutting.timeless()}
