"""Draw rows."""

from dataclasses import replace
from typing import Self

from pydantic import Field, model_validator

from chainwf.components.base import Component, Context
from chainwf.components.fields import Input
from chainwf.components.io.read import Read
from chainwf.core.errors import NodeError
from chainwf.core.plan.chart_spec import PAIRED, Aggregate, ChartSpec, Kind
from chainwf.core.plan.schema import Column
from chainwf.core.plan.steps import Query, Steps
from chainwf.core.plan.table import Table, require_family
from chainwf.core.sql import trees
from chainwf.core.workflow.settings import ColumnName, Invalid, Many

_USES = {
    "line": "x y series low high marks",
    "funnel": "x y",
    "cohort": "x y",
    "bar": "x y series stacked",
    "pie": "x y",
    "scatter": "x y series",
    "heatmap": "x y",
    "map": "x y series slices",
    "network": "x y series",
    "tree": "",
    "table": "",
    "number": "y",
}
_USUAL_COLUMNS: dict[str, tuple[str | None, tuple[str, ...], str | None]] = {
    "network": ("source", ("target",), None),
    "funnel": ("step", ("count",), None),
    "cohort": ("period", ("cohort",), "share"),
}
_NEEDS = {"line": "x", "bar": "x", "pie": "x", "scatter": "x y", "heatmap": "x y", "map": "x y"}


class Chart(Component):
    """Draw rows, for the run's report and the workflow's dashboard.

    Rows with the same `x` and `series` are combined by `aggregate`; with nothing to measure, they are counted.
    Sorted rows keep their order. The kinds `funnel` and `cohort` need no columns named for the results of `funnel` and
    `retention`. The result is the columns that the chart and the dashboard's filters use. If no node
    reads it, it also has those that a click in another chart or a time range would filter by.
    """

    accepts_model = True

    input: Input = Field(description="The rows to draw; for `tree`, a `c45` model.")
    kind: Kind = Field(description="What to draw.")
    x: ColumnName | None = Field(
        None,
        description=(
            "The column along the bottom; for a pie, its slices; for a map, longitude; for a network, `source`."
        ),
    )
    y: Many[ColumnName] = Field(
        (),
        description=(
            "The columns of numbers to measure; for a heatmap, its rows; for a map, latitude; for a network, `target`."
        ),
    )
    series: ColumnName | None = Field(None, description="A colour for each value of this column; on a map, a label.")
    value: ColumnName | None = Field(
        None, description="What colours a heatmap, sizes a place, or weighs an edge. Elsewhere, the same as `y`."
    )
    title: str = Field("", description="By default, the node's name.")
    aggregate: Aggregate = Field("sum", description="How rows in the same place are combined.")
    stacked: bool = Field(False, description="For `bar`: put the series on top of each other.")
    slices: ColumnName | None = Field(None, description="For `map`: draw each place as a pie of this column's values.")
    low: ColumnName | None = Field(None, description="For `line`: the lower edge of a band round it.")
    high: ColumnName | None = Field(None, description="For `line`: the band's upper edge.")
    marks: ColumnName | None = Field(None, description="For `line`: points are marked where this column is true.")

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        drawing = self.drawing("")
        if self.y and self.value and self.kind not in PAIRED:
            raise Invalid("give 'y' or 'value', not both")
        for name in _NEEDS.get(self.kind, "").split():
            if not getattr(drawing, name):
                raise Invalid(f"a {self.kind} chart needs the setting '{name}'", missing=name)
        for name in ("x", "y", "series", "stacked", "slices", "low", "high", "marks"):
            if getattr(drawing, name) and name not in _USES[self.kind].split():
                raise Invalid(f"a {self.kind} chart has no use for '{name}'")
        if bool(self.low) != bool(self.high):
            raise Invalid("a band needs both 'low' and 'high'", missing="high" if self.low else "low")
        if len(drawing.y) > 1 and (drawing.series or self.kind in ("pie", "scatter", "funnel", *PAIRED)):
            cause = "with a series, " if drawing.series else ""
            raise Invalid(f"{cause}a {self.kind} chart takes one column as 'y'")
        return self

    def drawing(self, node: str) -> ChartSpec:
        """A pie's slices may be given as `series`, and any measure as `value`."""
        columns = self.x, self.y, self.series, self.value
        drawing = ChartSpec(
            node, self.kind, self.title or node, self.description, *columns, self.aggregate, self.stacked, self.slices
        )
        x, y, value = _USUAL_COLUMNS.get(self.kind, (None, (), None))
        drawing = replace(
            drawing,
            x=self.x or x,
            y=self.y or y,
            value=self.value or value,
            low=self.low,
            high=self.high,
            marks=self.marks,
        )
        if self.kind not in PAIRED and self.value:
            drawing = replace(drawing, y=(self.value,), value=None)
        return replace(drawing, x=self.series, series=None) if self.kind == "pie" and not self.x else drawing

    def steps(self, context: Context) -> Steps:
        if self.kind == "tree":
            if not (cell := context.result(self.input)).model or cell.model.kind != "c45":
                raise NodeError("a tree chart draws a decision tree", "its input is a 'c45' node", setting="input")
            return {"": Query(cell.select_all())}
        rows = context.table(self.input)
        if self.kind == "table":
            return {"": Query(rows.select_all())}
        used = self.drawn_columns(rows)
        used += filter(None, map(rows.schema.find, context.filters))
        used += _shared_columns(rows, context)
        return {"": Query(rows.select(trees.columns(dict.fromkeys(c.name for c in used or rows.schema.columns[:1]))))}

    def drawn_columns(self, rows: Table) -> list[Column]:
        """It raises for one that is missing, or that cannot be drawn."""
        named = [(name, setting) for setting in ("x", "series", "slices", "value") if (name := getattr(self, setting))]
        used = [*(rows.column(name, setting) for name, setting in named), *rows.columns(self.y, "y")]
        drawing, measure = self.drawing(""), "value" if self.value else "y"
        if self.kind in _USUAL_COLUMNS:
            used += [rows.column(drawing.x or "", "x"), rows.column(drawing.y[0], "y")]
            used += [rows.column(drawing.value, "value")] if drawing.value else []
        for setting, family in (("low", "numbers"), ("high", "numbers"), ("marks", "booleans")):
            if name := getattr(self, setting):
                used.append(require_family(rows.column(name, setting), family, family, setting))
        is_counted = self.aggregate in ("count", "distinct") and self.kind != "scatter"
        if not is_counted and self.kind != "number":
            for column in map(rows.column, drawing.measured):
                hint = column.why_text or "to count its values, set  aggregate: distinct"
                require_family(column, "numbers", "numbers", measure, hint)
        if self.kind == "map":
            for column in used[:1] + used[-1:]:
                require_family(column, "numbers", "degrees", "x", column.why_text)
        return used


def _shared_columns(rows: Table, context: Context) -> list[Column]:
    """A stream gets none: its checkpoint holds a chart's latest rows, with the columns that they had."""
    if context.has_readers() or any(isinstance(node, Read) and node.follow for _, node in context.upstream()):
        return []
    charts = (node.drawing("") for node in context.siblings() if isinstance(node, Chart))
    columns = [column for chart in charts for name in chart.dimensions if (column := rows.schema.find(name))]
    times = [column for column in rows.schema if column.family == "dates"]
    return columns + times if len(times) == 1 else columns
