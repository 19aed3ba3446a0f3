"""Series of values in time: what comes next, and what is unusual."""

from __future__ import annotations

import re
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field, PlainValidator, WithJsonSchema
from sqlglot import exp

from chainwf.algorithms.series.grid import DAY, PHASE, SERIES, SLOT, VALUE, StepLength
from chainwf.components.base import Context, Transform
from chainwf.components.event_time import time_column
from chainwf.components.fields import scalar_of
from chainwf.components.ml.learner import fingerprint_of, schema_of
from chainwf.core.errors import NodeError, excerpt
from chainwf.core.plan.procedure_context import ProcedureContext
from chainwf.core.plan.relations import Statement, Stored
from chainwf.core.plan.schema import BOOLEAN, DATE, INSTANT, INTEGER, NUMBER, ORDER, TEXT, Column, Schema
from chainwf.core.plan.steps import Procedure, Query, Steps
from chainwf.core.plan.streams import AT, START, Timing
from chainwf.core.plan.table import Table, require_distinct, require_family
from chainwf.core.sql import trees
from chainwf.core.workflow.settings import ColumnName, Invalid, Lateness, Many, seconds

if TYPE_CHECKING:
    import pyarrow as pa

    from chainwf.algorithms.series.anomalies import SeriesJudge
    from chainwf.algorithms.series.forecast_tables import ForecastOrder

_WORDS = {"minute": "1m", "hour": "1h", "day": "1d", "week": "1w", "month": "1mo", "quarter": "3mo", "year": "12mo"}
_FIGURES = ("forecast", "low", "high", "cutoffs", "mae", "naive_mae")
_VERDICTS = schema_of(expected=NUMBER, low=NUMBER, high=NUMBER, is_anomaly=BOOLEAN)
_BYTES_OF_A_CELL = 60


def _step_length(given: object) -> StepLength:
    text = _WORDS.get(written := scalar_of(given, "a length of time"), written)
    if months := re.fullmatch(r"(1|2|3|4|6|12) ?mo", text):
        return StepLength(months=int(months[1]))
    length = 604_800 * int(weeks[1]) if (weeks := re.fullmatch(r"(\d{1,3}) ?w", text)) else seconds(text)
    if not 1 <= length <= 366 * 86_400:
        raise Invalid(f"{excerpt(written)} is not from 1s to 366d", "such as 15m, 1h, 1d, week or month")
    return StepLength(round(length * 1e6))


Every = Annotated[StepLength, PlainValidator(_step_length), WithJsonSchema({"type": "string"})]


class _OfSeries(Transform):
    time: ColumnName = Field(description="The column with each row's time.")
    value: ColumnName = Field(description="The column of numbers.")
    keys: Many[ColumnName] = Field((), description="Each combination of their values is a series of its own.")
    every: Every = Field(description="The length of a step, such as `15m`, `1h`, `1d`, `week` or `month`.")

    def is_zoned(self, rows: Table) -> bool:
        return time_column(rows, self.time).type in (INSTANT, "TIMESTAMPTZ_NS")

    def placed(self, rows: Table) -> dict[str, exp.Expr]:
        """The hidden columns of a row, with the `START` of its step."""
        time, every = time_column(rows, self.time), self.every
        if time.type == DATE and every.micros % DAY:
            raise NodeError(f"'{time.name}' holds dates, so a step is a number of whole days", setting="every")
        value = rows.column(self.value, "value")
        require_family(value, "numbers", "numbers", "value", value.why_text)
        stamp = trees.cast(trees.column(time.name), "TIMESTAMP")
        clock = trees.call("epoch_us", stamp)
        at = trees.call("epoch_us", trees.cast(trees.column(time.name), INSTANT)) if self.is_zoned(rows) else clock
        if every.months:
            slot = trees.expression(
                f"CAST(floor((year($x) * 12 + month($x) - 23641) / {every.months}) AS BIGINT)", x=stamp
            )
            phase = trees.expression("$clock - epoch_us(date_trunc('month', $x))", clock=clock, x=stamp)
        else:
            phase = trees.expression(
                f"(($x - {every.origin}) % {every.micros} + {every.micros}) % {every.micros}", x=clock
            )
            slot = trees.expression(f"($x - {every.origin} - $phase) // {every.micros}", x=clock, phase=phase)
        keys = [trees.cast(trees.column(key.name), TEXT) for key in rows.columns(self.keys, "keys")]
        return {
            SERIES: trees.cast(trees.call("to_json", trees.array(keys)), TEXT) if keys else trees.literal(""),
            SLOT: trees.cast(slot, INTEGER),
            PHASE: phase,
            AT: at,
            START: trees.expression("$at - $phase", at=at, phase=phase),
            VALUE: trees.expression("if(isfinite($x), $x, NULL)", x=trees.cast(trees.column(value.name), NUMBER)),
        }


class Forecast(_OfSeries):
    """Forecast each series from its last step on. The result has the keys, the time, `forecast`, `low` and `high`.

    The values of one step are added up. The port `accuracy` has each series' mean absolute error at past `cutoffs`, as
    `mae`, beside that of repeating the last season, as `naive_mae`. One that is too short is left out, with a warning.
    """

    horizon: int = Field(ge=1, le=100_000, description="How many steps to forecast.")
    level: float = Field(0.9, gt=0, lt=1, description="The share of values that should fall between `low` and `high`.")
    gaps: Literal["unknown", "zero"] = Field(
        "unknown", description="What a step without rows is. For counts of events, it is `zero`."
    )

    def ports(self) -> tuple[str, ...]:
        return ("", "accuracy")

    def steps(self, context: Context) -> Steps:
        from chainwf.algorithms.series.forecast_tables import ForecastOrder

        rows = context.table(self.input)
        time, keys, placed = time_column(rows, self.time), rows.columns(self.keys, "keys"), self.placed(rows)
        names = [key.name for key in keys]
        require_distinct([*names, time.name, *_FIGURES], "keys")
        own = context.intermediate(
            "placed", rows.select([*trees.columns(names), *map(trees.named, placed.values(), placed)])
        )
        totals = trees.select(
            f"""SELECT $by, min({START}) AS {AT}, max({PHASE}) AS {PHASE}, sum({VALUE}) AS {VALUE} FROM $rows
            WHERE {SLOT} IS NOT NULL AND {VALUE} IS NOT NULL GROUP BY $by{f", {START}" * self.every.keeps_length}""",
            by=trees.columns([*names, SERIES, SLOT]),
            rows=own.tree,
        )
        zone = context.timezone if self.is_zoned(rows) else None
        order = ForecastOrder(names, self.every, self.horizon, self.level, self.gaps == "zero", zone)
        schema = Schema.of(
            [*keys, Column(SERIES, TEXT), Column(AT, INTEGER), *(Column(f"__chainwf_{n}", NUMBER) for n in _FIGURES)]
        )
        found = context.shared("found", Procedure(totals, partial(_forecast, order), schema, fingerprint_of(self)))
        figures = {name: trees.column(f"__chainwf_{name}") for name in _FIGURES}
        moment = trees.expression(f"make_timestamp({AT})" + " AT TIME ZONE 'UTC'" * bool(zone))
        result = {time.name: trees.cast(moment, DATE) if time.type == DATE else moment} | {
            n: figures[n] for n in _FIGURES[:3]
        }
        accuracy = {"cutoffs": trees.cast(figures["cutoffs"], INTEGER)} | {name: figures[name] for name in _FIGURES[4:]}
        ahead, past = (
            found.select([*trees.columns(names), *map(trees.named, one.values(), one)]) for one in (result, accuracy)
        )
        return {
            "": Query(ahead.order_by(*map(trees.ordered, trees.columns([*names, time.name])))),
            "accuracy": Query(past.where(trees.expression("__chainwf_cutoffs IS NOT NULL"))),
        }


class Anomalies(_OfSeries):
    """Add `expected`, `low`, `high` and `is_anomaly`, judging each row only by the steps before its own.

    They are NULL for the first 13 steps or so of a series. A stream gives the same answers as a batch run.
    """

    deviations: float = Field(4, gt=0, le=1_000, description="Half the band's width, in standard deviations.")
    lateness: Lateness = Field(0, description="In a stream, how far rows may be out of order. They wait for so long.")

    def steps(self, context: Context) -> Steps:
        from chainwf.algorithms.series.anomalies import SeriesJudge

        rows = context.table(self.input)
        for name in filter(rows.schema.find, _VERDICTS.names):
            raise NodeError(f"'{rows.label}' has a column '{name}' already", "rename or drop it first", setting="input")
        query, schema = rows.with_columns(self.placed(rows)), Schema.of([*rows.schema, *_VERDICTS])
        judge = SeriesJudge(self.every, self.deviations, rows.column(self.value).is_whole)
        timing = Timing(
            "series", self.lateness, span=(self.every.micros or 31 * self.every.months * DAY) / 1e6, judge=judge
        )
        run = partial(_judged, judge, schema.names)
        return {"": Procedure(query, run, schema, fingerprint_of(self), keeps_order=True, timing=timing)}


def _loaded(context: ProcedureContext, stored: Stored) -> pa.Table:
    context.require_memory(
        stored.rows * (len(stored.schema) + 10) * _BYTES_OF_A_CELL, "the series", "take fewer keys at once"
    )
    return context.embedded.fetch(Statement.of(stored, context.timezone))


def _forecast(order: ForecastOrder, context: ProcedureContext, stored: Stored) -> Stored:
    from chainwf.algorithms.series.forecast_tables import forecasts_of

    return context.alone(lambda own: own.keep(forecasts_of(_loaded(own, stored), order, own.remarks)))


def _judged(judge: SeriesJudge, names: list[str], context: ProcedureContext, stored: Stored) -> Stored:
    def work(own: ProcedureContext) -> Stored:
        rows = judge(_loaded(own, stored), None)[0]
        if len(rows) and rows["expected"].null_count == len(rows):
            own.remarks.append(
                "no row is judged: the series are too short, or 'every' is not the time between their rows"
            )
        kept = trees.columns([*names, *(name for name in rows.column_names if name == ORDER)])
        return own.store(trees.select("SELECT $kept FROM judged", kept=kept), judged=rows)

    return context.alone(work)
