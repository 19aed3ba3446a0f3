"""Charts that are shown together: they share filters, a time range and colours, and a click in one filters the rest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from sqlglot import exp

from chainwf.analysis.charts import filters
from chainwf.analysis.charts.axes import ChartRows, finite
from chainwf.analysis.charts.colours import Palette
from chainwf.analysis.charts.pictures import Choice, Filter, Picture
from chainwf.analysis.charts.reduction import picture_of
from chainwf.core.errors import listing
from chainwf.core.plan.chart_spec import ChartSpec
from chainwf.core.plan.relations import EmbeddedEngine, Statement
from chainwf.core.plan.schema import DATE, Column
from chainwf.core.sql import trees

Choices = Mapping[str, Choice]

_EXTENT = """SELECT strftime(timezone('UTC', CAST(min($x) AS TIMESTAMPTZ)), '%Y-%m-%dT%H:%M:%SZ'),
    strftime(timezone('UTC', CAST(max($x) + $length AS TIMESTAMPTZ)), '%Y-%m-%dT%H:%M:%SZ')
    FROM $rows WHERE year($x) BETWEEN 1000 AND 9998"""


@dataclass(frozen=True)
class StoredChart:
    """Without `rows`, its node gave none. If it `is_cut`, they are only a stream's latest."""

    key: str
    spec: ChartSpec
    rows: Statement | None
    is_cut: bool = False


@dataclass(frozen=True)
class ChartSelection:
    """`picks` are what was clicked, by the key of the chart. `period` is the time range."""

    filters: Choices = field(default_factory=dict)
    picks: Mapping[str, Choices] = field(default_factory=dict)
    period: Choice | None = None


_EVERYTHING = ChartSelection()


class ChartSet:
    """`filter_names` are the columns for which the dashboard offers a filter."""

    def __init__(self, charts: Sequence[StoredChart], filter_names: Sequence[str], embedded: EmbeddedEngine) -> None:
        shared = [*filter_names, *(name for chart in charts for name in chart.spec.dimensions)]
        self.charts = [_narrowed(chart, shared, embedded) for chart in charts]
        self._filter_names, self._embedded = filter_names, embedded
        self._rows = {
            chart.key: ChartRows(embedded, chart.rows, embedded.describe(chart.rows), ordered=False)
            for chart in self.charts
            if chart.rows and chart.spec.kind != "tree"
        }

    def pictures(self, selection: ChartSelection = _EVERYTHING) -> list[Picture]:
        palette = Palette((chart.spec, self._rows[chart.key]) for chart in self.charts if chart.key in self._rows)
        pictures = []
        for chart in self.charts:
            # A chart goes on showing all its bars, so that another can be picked.
            picks = {key: choices for key, choices in selection.picks.items() if key != chart.key}
            rows, notes = self.selected(chart, replace(selection, picks=picks))
            picture = picture_of(chart.spec, rows, self._embedded, chart.is_cut)
            picture["notes"] += notes
            palette.paint(chart.spec, picture)
            pictures.append(picture)
        return pictures

    def selected(self, chart: StoredChart, selection: ChartSelection) -> tuple[Statement | None, list[str]]:
        """With notes on what does not apply to them."""
        tests, idle, notes = list[exp.Expr](), list[str](), list[str]()
        picked = [pair for choices in selection.picks.values() for pair in choices.items()]
        for name, choice in [*selection.filters.items(), *picked]:
            column = self._column(chart, name)
            if column and ((name, choice) not in picked or filters.suits(column, choice)):
                tests.append(filters.condition(column, choice))
            elif name not in idle:
                idle.append(name)
        if idle:
            notes.append(f"not filtered by {listing(idle)}, which its rows lack")
        if selection.period and (time := self._time_of(chart)):
            tests.append(filters.condition(time, selection.period))
            if time.name.casefold() != (chart.spec.x or "").casefold():
                notes.append(f"the time range applies to '{time.name}'")
        elif selection.period:
            notes.append("not filtered by the time range, since no one column gives its rows' time")
        if not chart.rows:
            return None, []
        return replace(chart.rows, tree=chart.rows.tree.assert_is(exp.Select).where(*tests)), notes

    def filters(self) -> list[Filter]:
        tables = [rows.statement for rows in self._rows.values()]
        return filters.filters_for(self._filter_names, tables, self._embedded)

    def times(self) -> list[str] | None:
        ends: list[str] = []
        for chart in self.charts:
            if time := self._time_of(chart):
                length = trees.expression("INTERVAL 1 DAY" if time.type == DATE else "INTERVAL 1 SECOND")
                value = finite(trees.column(time.name))
                ends += filter(None, self._rows[chart.key].ask(_EXTENT, x=value, length=length)[0])
        return [min(ends), max(ends)] if ends else None

    @property
    def timezone(self) -> str:
        """That of the first chart with times."""
        zones = (self._rows[chart.key].statement.timezone for chart in self.charts if self._time_of(chart))
        return next(zones, "UTC")

    def foreign_zone(self, chart: StoredChart) -> str | None:
        """The zone of a chart whose times are not in the others'."""
        zone = chart.rows.timezone if chart.rows and self._time_of(chart) else None
        return zone if zone and zone != self.timezone else None

    def _column(self, chart: StoredChart, name: str | None) -> Column | None:
        return self._rows[chart.key].schema.find(name) if name and chart.key in self._rows else None

    def _time_of(self, chart: StoredChart) -> Column | None:
        """The time that it draws; else one that a filter or another chart uses; else the only one that it has."""
        for name in (chart.spec.x, *self._filter_names, *(other.spec.x for other in self.charts)):
            if (column := self._column(chart, name)) and column.family == "dates":
                return column
        if chart.key not in self._rows:
            return None
        times = [column for column in self._rows[chart.key].schema if column.family == "dates"]
        return times[0] if len(times) == 1 else None


def _narrowed(chart: StoredChart, shared: Sequence[str], embedded: EmbeddedEngine) -> StoredChart:
    """A run also keeps columns for charts that are not in this set. Whoever is shown the set must not see those."""
    if not chart.rows or chart.spec.kind in ("table", "tree"):
        return chart
    schema = embedded.describe(chart.rows)
    own = (*chart.spec.y, *chart.spec.measured, chart.spec.low, chart.spec.high, chart.spec.marks)
    used = [schema.find(name) for name in (*shared, *own) if name]
    times = [column for column in schema if column.family == "dates"]
    kept = trees.columns(column.name for column in schema if column in used or [column] == times)
    tree = chart.rows.tree.assert_is(exp.Select).select(*kept or [trees.expression('1 AS "rows"')], append=False)
    return replace(chart, rows=replace(chart.rows, tree=tree))
