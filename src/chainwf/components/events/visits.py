"""Sessions and cohorts: who came, and who came back."""

from typing import Literal

from pydantic import Field
from sqlglot import exp

from chainwf.components.base import Context, Transform
from chainwf.components.event_time import LONGEST_SECONDS, micros, time_column
from chainwf.core.errors import NodeError
from chainwf.core.plan.schema import INSTANT
from chainwf.core.plan.steps import Query, Steps
from chainwf.core.plan.table import Table
from chainwf.core.sql import trees
from chainwf.core.workflow.settings import ColumnName, Duration, Many

_PLACE, _OPENING = "__chainwf_place", "__chainwf_opening"
_IN_TIME = "OVER (PARTITION BY $keys ORDER BY $order)"
_SO_FAR = f"OVER (PARTITION BY $keys ORDER BY {_PLACE} ROWS UNBOUNDED PRECEDING)"
_COHORTS = """SELECT cohort, period, "count", "count" / max("count") OVER (PARTITION BY cohort) AS share
    FROM (SELECT cohort, {} AS period, count(*) AS "count"
        FROM (SELECT start, min(start) OVER (PARTITION BY $names) AS cohort
            FROM (SELECT DISTINCT $keys, CAST(date_trunc($period, $time) AS DATE) AS start FROM $rows
                WHERE $time IS NOT NULL))
        GROUP BY 1, 2)
    ORDER BY cohort, period"""
_PERIODS = {
    "day": "date_diff('day', cohort, start)",
    "week": "date_diff('day', cohort, start) // 7",
    "month": "date_diff('month', cohort, start)",
}


class KeyedEvents(Transform):
    keys: Many[ColumnName] = Field(min_length=1, description="Who each event is of. NULL is a key like any other.")
    time: ColumnName = Field(description="The column with each event's time.")

    def own_keys(self, rows: Table) -> dict[str, exp.Expr]:
        """By names that clash with none of ours."""
        return {f"k{number}": trees.column(key.name) for number, key in enumerate(rows.columns(self.keys, "keys"))}

    def moment(self, rows: Table) -> exp.Expr:
        """In microseconds. A clock time is taken as it stands."""
        time = time_column(rows, self.time)
        type = INSTANT if time.type in (INSTANT, "TIMESTAMPTZ_NS") else "TIMESTAMP"
        return trees.call("epoch_us", trees.cast(trees.column(time.name), type))


class Sessions(KeyedEvents):
    """Add `session`, which counts each key's visits from 1, and `step`, which counts the rows of each visit from 1.

    Rows of the same time are in the order of their other columns. A row without a time has NULL for both.
    """

    keys: Many[ColumnName] = Field((), description="Who each event is of. NULL is a key like any other.")
    gap: Duration = Field(le=LONGEST_SECONDS, description="A longer pause than this starts a new session.")

    def steps(self, context: Context) -> Steps:
        rows = context.table(self.input)
        for name in filter(rows.schema.find, ("session", "step")):
            raise NodeError(f"'{rows.label}' has a column '{name}' already", "rename or drop it first", setting="input")
        keys, at = list(self.own_keys(rows).values()) or [trees.expression("0 + 0")], self.moment(rows)
        named = {*rows.columns(self.keys, "keys"), rows.column(self.time)}
        others = [c.name for c in rows.schema if c not in named and c.family != "nested values"]
        order = [trees.ordered(key) for key in (at, *trees.columns(others))]
        place = trees.expression(f"row_number() {_IN_TIME}", keys=keys, order=order)
        template = f"if($at - lag($at) {_IN_TIME} <= $gap, NULL, $place)"
        opening = trees.expression(template, at=at, keys=keys, order=order, gap=micros(self.gap), place=place)
        placed = context.intermediate("placed", rows.with_columns({_PLACE: place, _OPENING: opening}))
        added = {"session": f"count({_OPENING}) {_SO_FAR}", "step": f"{_PLACE} - max({_OPENING}) {_SO_FAR} + 1"}
        values = {n: trees.expression(f"if($at IS NULL, NULL, {sql})", at=at, keys=keys) for n, sql in added.items()}
        return {"": Query(placed.instead_of_added(rows, values))}


class Retention(KeyedEvents):
    """Count who comes back. A key's `cohort` is the first day of the period in which it was first seen.

    There is a row for each cohort and each `period` in which any of it was seen, counted from 0, with the `count` of
    its keys and their `share` of the cohort. Weeks start on Monday.
    """

    period: Literal["day", "week", "month"] = Field(description="The length of a cohort, and of each period after it.")

    def query(self, rows: Table) -> exp.Query:
        keys = self.own_keys(rows)
        return trees.select(
            _COHORTS.format(_PERIODS[self.period]),
            keys=list(map(trees.named, keys.values(), keys)),
            names=trees.columns(keys),
            period=trees.literal(self.period),
            time=trees.column(time_column(rows, self.time).name),
            rows=rows.tree,
        )
