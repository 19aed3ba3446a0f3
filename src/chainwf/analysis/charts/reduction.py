"""Turn any number of rows into a picture of bounded size. The engine does the work, and a note tells of each cut."""

from collections.abc import Callable
from dataclasses import replace

from sqlglot import exp

from chainwf.analysis.charts import axes
from chainwf.analysis.charts.axes import PLACE, ChartRows, Placing
from chainwf.analysis.charts.decision_trees import draw_tree
from chainwf.analysis.charts.pages import start_of
from chainwf.analysis.charts.pictures import Axis, Picture, Series
from chainwf.analysis.charts.ranges import ranges
from chainwf.core.errors import NodeError, counted
from chainwf.core.plan.chart_spec import ChartSpec
from chainwf.core.plan.relations import EmbeddedEngine, Statement
from chainwf.core.plan.schema import NUMBER, TEXT, Column
from chainwf.core.sql import trees

MAX_POINTS = 5_000
MAX_BARS = 50
MAX_SERIES = 11
MAX_CELLS_ACROSS = 60
MAX_ROWS = 200
MAX_VERTICES = 150
MAX_EDGES = 1_000
MAX_PLACES = 500

_FUNCTIONS = {"mean": "avg($x)", "count": "count($x)", "distinct": "count(DISTINCT $x)"}
_GROUPED = "SELECT $a AS a, $b AS b, $value AS v FROM $rows WHERE $a IS NOT NULL AND $b IS NOT NULL GROUP BY 1, 2"
_PEAKS = """SELECT a, b, v FROM (
        SELECT *, ntile($buckets) OVER (PARTITION BY b ORDER BY a) AS bucket, count(*) OVER (PARTITION BY b) AS size
        FROM $rows)
    QUALIFY size <= 2 * $buckets
        OR row_number() OVER (PARTITION BY b, bucket ORDER BY v NULLS LAST, a) = 1
        OR row_number() OVER (PARTITION BY b, bucket ORDER BY v DESC NULLS LAST, a) = 1"""
_ADORNMENTS = """SELECT $a, $b, $edges, $marked, $value, count(*) OVER () FROM $rows
    WHERE $a IS NOT NULL AND $b IS NOT NULL GROUP BY 1, 2 ORDER BY 5 DESC NULLS LAST, hash($a) LIMIT $most"""
_SAMPLE = """SELECT a, s, b, count(*) OVER ()
    FROM (SELECT $a AS a, $b AS b, $s AS s, row_number() OVER () AS n FROM $rows)
    WHERE a IS NOT NULL AND b IS NOT NULL AND s IS NOT NULL ORDER BY hash(n) LIMIT $most"""

_EXTENT = "SELECT count(DISTINCT row($x, $y, $label)), greatest(max($x) - min($x), max($y) - min($y)) FROM $rows"
_PLACES = """SELECT $label, $x, $y, $value, $slice FROM $rows GROUP BY 1, 2, 3, 5 HAVING $value IS NOT NULL
    ORDER BY 4 DESC, 1, 2, 3, 5"""
_VERTICES = "SELECT unnest([$a, $b]) AS vertex FROM $rows WHERE $a IS NOT NULL AND $b IS NOT NULL"
_EDGES = """SELECT $a, $b, $value, $s, count(*) OVER () FROM $rows WHERE $a IS NOT NULL AND $b IS NOT NULL
    GROUP BY 1, 2, 4 ORDER BY 3 DESC NULLS LAST, 1, 2, 4 LIMIT $most"""


def picture_of(drawing: ChartSpec, rows: Statement | None, embedded: EmbeddedEngine, is_cut: bool = False) -> Picture:
    """Without `rows`, the node gave none. They are in order if their query has one."""
    picture = Picture(
        node=drawing.node,
        kind=drawing.kind,
        title=drawing.title,
        description=drawing.description,
        measure="",
        stacked=drawing.stacked,
        x=None,
        y=None,
        series=[],
        table=None,
        notes=["only the stream's latest rows are drawn: aggregate before the chart to cover all"] if is_cut else [],
        error=None,
        source=None,
    )
    try:
        if rows is None:
            raise NodeError("the node did not run")
        view = ChartRows(embedded, rows, embedded.describe(rows), bool(rows.tree.args.get("order")), picture["notes"])
        if view.ordered and drawing.kind != "table":
            place = trees.named(trees.expression("row_number() OVER ()"), PLACE)
            view = replace(view, statement=view.query("SELECT *, $place FROM $rows", place=place))
        _REDUCERS[drawing.kind](drawing, view, picture)
    except NodeError as error:
        picture["error"] = error.message
    return picture


def measure(drawing: ChartSpec, rows: ChartRows, name: str | None) -> exp.Expr:
    if name is None:
        return trees.expression("count(*)")
    column = rows.column(name)
    value: exp.Expr = trees.column(column.name)
    if column.type in ("DOUBLE", "FLOAT") and drawing.aggregate not in ("count", "distinct"):
        ((odd,),) = rows.ask("SELECT count($x) - count($finite) FROM $rows", x=value, finite=axes.finite(value))
        if odd:
            rows.notes.append(f"left out: {odd:,} values of {column.name} that are NaN or infinite")
        value = axes.finite(value)
    return trees.expression(_FUNCTIONS.get(drawing.aggregate, f"{drawing.aggregate}($x)"), x=value)


def _wording(drawing: ChartSpec, rows: ChartRows, *keys: exp.Expr) -> str:
    """It names the aggregate only if that combined anything."""
    names = ", ".join(rows.column(name).name for name in drawing.measured)
    if not names:
        return "number of rows"
    groups = rows.ask("SELECT count(*) FROM $rows GROUP BY $keys ORDER BY 1 DESC LIMIT 1", keys=list(keys))
    is_plain = drawing.aggregate not in ("count", "distinct") and (not groups or groups[0][0] <= 1)
    return names if is_plain else f"{drawing.aggregate.replace('distinct', 'distinct values')} of {names}"


def _series(name: str | None, rows: ChartRows, weight: exp.Expr) -> Placing:
    if name:
        return axes.categories(replace(rows, ordered=False), rows.column(name), weight, MAX_SERIES, rest=True)
    return Placing(Axis(title="", scale="category", categories=[]), trees.expression("0 + 0"))


def _grouped(rows: ChartRows, across: Placing, down: Placing, value: exp.Expr) -> ChartRows:
    value = axes.finite(trees.cast(value, NUMBER))
    return replace(rows, statement=rows.query(_GROUPED, a=across.place, b=down.place, value=value))


def _measured(drawing: ChartSpec, rows: ChartRows, picture: Picture) -> None:
    """Lines, bars and pies."""
    x, names = rows.column(drawing.x), list[str | None](drawing.y) or [None]
    values = [measure(drawing, rows, name) for name in names]
    across, colours = _x_axis(drawing, rows, x, values[0]), _series(drawing.series, rows, values[0])
    picture["x"] = across.axis
    picture["measure"] = _wording(drawing, _placed(rows, across), across.place, colours.place)
    if drawing.series:
        picture["legend"] = colours.axis
    picture["y"] = Axis(title=picture["measure"], scale="number", categories=[])
    for name, value in zip(names, values, strict=True):
        labels = colours.axis["categories"] or [rows.column(name).name if name else "rows"]
        grouped, each = _grouped(rows, across, colours, value), MAX_POINTS // len(labels) // len(names)
        if across.axis["scale"] != "category" and drawing.kind == "line":
            ((longest,),) = grouped.ask("SELECT max(n) FROM (SELECT count(*) AS n FROM $rows GROUP BY b)")
            if (longest or 0) > each:
                rows.notes.append(f"{longest:,} points were thinned to the highest and lowest of each stretch")
                grouped = replace(grouped, statement=grouped.query(_PEAKS, buckets=trees.literal(max(1, each // 2))))
        picture["series"] += _split(grouped.ask("SELECT a, b, v FROM $rows ORDER BY a"), labels)
    if drawing.low or drawing.marks:
        _adorn(drawing, rows, across, colours, picture["series"])
    if drawing.kind == "pie" and any((value or 0) < 0 for _, value in picture["series"][0]["points"]):
        raise NodeError("a pie cannot show negative values: use a bar chart")


def _adorn(drawing: ChartSpec, rows: ChartRows, across: Placing, colours: Placing, series: list[Series]) -> None:
    """Give the lines their bands and marks. Of several columns' lines, those belong to the first."""
    edges = [
        trees.cast(measure(drawing, rows, name), NUMBER) if name else exp.Null() for name in (drawing.low, drawing.high)
    ]
    marked = trees.call("bool_or", trees.column(rows.column(drawing.marks).name)) if drawing.marks else exp.false()
    value = trees.cast(measure(drawing, rows, next(iter(drawing.y), None)), NUMBER)
    parts = {"a": across.place, "b": colours.place, "edges": edges, "marked": marked, "value": value}
    found = rows.ask(_ADORNMENTS, **parts, most=trees.literal(MAX_POINTS))
    if found and found[0][-1] > MAX_POINTS:
        rows.notes.append(f"the band and the marks are drawn at {MAX_POINTS:,} of {found[0][-1]:,} points")
    for place, number, low, high, is_marked, own, _ in sorted(found, key=lambda row: row[:2]):
        line = series[int(number)]
        if low is not None and high is not None:
            line.setdefault("band", []).append([place, low, high])
        if is_marked and own is not None:
            line.setdefault("marks", []).append(place)
            line["points"].append([place, own])  # Thinning may have left it out.
    for line in series:
        line["points"] = [
            list(point)
            for point in sorted({point[0] or 0: point for point in line["points"]}.values(), key=lambda p: p[0] or 0)
        ]


def _cohort(drawing: ChartSpec, rows: ChartRows, picture: Picture) -> None:
    _heatmap(drawing, replace(rows, ordered=False), picture)
    picture["kind"] = "heatmap"
    picture["in_percent"] = all(0 <= (point[2] or 0) <= 1 for point in picture["series"][0]["points"])


def _x_axis(drawing: ChartSpec, rows: ChartRows, x: Column, weight: exp.Expr) -> Placing:
    is_continuous = axes.scale_of(x) != "category" and drawing.kind not in ("pie", "funnel")
    if is_continuous and (drawing.kind == "line" or _distinct(rows, x) > MAX_BARS):
        is_histogram = drawing.kind == "bar" and (not drawing.y or _distinct(rows, x) > MAX_POINTS // 10)
        return ranges(rows, x, MAX_BARS) if is_histogram else axes.continuous(rows, x)
    most = {"line": MAX_POINTS // 10, "bar": MAX_BARS, "funnel": MAX_BARS, "pie": MAX_SERIES}[drawing.kind]
    return axes.categories(rows, x, weight, most, by_weight=drawing.kind != "line", rest=drawing.kind == "pie")


def _scatter(drawing: ChartSpec, rows: ChartRows, picture: Picture) -> None:
    count, x, y = trees.expression("count(*)"), rows.column(drawing.x), rows.column(drawing.y[0])
    across = axes.categories(rows, x, count, MAX_BARS) if axes.scale_of(x) == "category" else axes.continuous(rows, x)
    up, colours = axes.continuous(rows, y), _series(drawing.series, rows, count)
    found = rows.ask(_SAMPLE, a=across.place, b=up.place, s=colours.place, most=trees.literal(MAX_POINTS))
    if found and found[0][3] > MAX_POINTS:
        rows.notes.append(f"a random sample of {MAX_POINTS:,} of {found[0][3]:,} points")
    picture["x"], picture["y"], picture["measure"] = across.axis, up.axis, f"{y.name} against {x.name}"
    if drawing.series:
        picture["legend"] = colours.axis
    picture["series"] = _split(found, colours.axis["categories"] or [y.name])


def _heatmap(drawing: ChartSpec, rows: ChartRows, picture: Picture) -> None:
    value = measure(drawing, rows, drawing.value)
    across, down = (
        ranges(rows, column, MAX_CELLS_ACROSS if column.family == "dates" else MAX_CELLS_ACROSS // 2)
        if axes.scale_of(column) != "category" and _distinct(rows, column) > MAX_CELLS_ACROSS
        else axes.categories(rows, column, value, MAX_CELLS_ACROSS)
        for column in (rows.column(drawing.x), rows.column(drawing.y[0]))
    )
    picture["x"], picture["y"] = across.axis, down.axis
    picture["measure"] = _wording(drawing, _placed(_placed(rows, across), down), across.place, down.place)
    points = _grouped(rows, across, down, value).ask("SELECT a, b, v FROM $rows WHERE v IS NOT NULL ORDER BY b, a")
    picture["series"] = [Series(name=picture["measure"], points=list(map(list, points)))]


def _map(drawing: ChartSpec, rows: ChartRows, picture: Picture) -> None:
    """A point is a longitude, a latitude and a value. Too many places are merged on a grid, and lose their labels."""
    x, y = (trees.cast(trees.column(rows.column(name).name), NUMBER) for name in (drawing.x, drawing.y[0]))
    is_placed = trees.expression("abs($x) <= 180 AND abs($y) <= 90", x=x, y=y)
    ((lost,),) = rows.ask("SELECT count(*) FROM $rows WHERE $placed IS NOT TRUE", placed=is_placed)
    if lost:
        rows.notes.append(f"left out: {counted(lost, 'row')} with no longitude and latitude")
    rows = replace(rows, statement=rows.query("SELECT * FROM $rows WHERE $placed", placed=is_placed))
    label = trees.cast(trees.column(rows.column(drawing.series).name), TEXT) if drawing.series else exp.Null()
    ((places, extent),) = rows.ask(_EXTENT, x=x, y=y, label=label)
    if places > MAX_PLACES:
        step, label = trees.literal(extent / MAX_CELLS_ACROSS or 1.0), exp.Null()
        x, y = (trees.expression("round($x / $step) * $step", x=one, step=step) for one in (x, y))
        rows.notes.append(f"{places:,} places were merged into cells of {extent / MAX_CELLS_ACROSS:.2g} degrees")
    value = axes.finite(trees.cast(measure(drawing, rows, drawing.value), NUMBER))
    series: dict[object, Series] = {}
    slices = _series(drawing.slices, rows, value)
    for name, *point in rows.ask(_PLACES, label=label, x=x, y=y, value=value, slice=slices.place):
        if drawing.slices and (point[2] or 0) < 0:
            raise NodeError("a pie cannot show negative values: draw the map without slices")
        key = (name, *point[:2]) if drawing.slices else name or ""
        series.setdefault(key, Series(name=name or "", points=[]))["points"].append(point[: 4 if drawing.slices else 3])
    if drawing.slices:
        picture["slices"] = slices.axis
    picture["x"], picture["y"] = (
        Axis(title=name or "", scale="number", categories=[]) for name in (drawing.x, drawing.y[0])
    )
    picture["measure"] = _wording(drawing, rows, x, y, slices.place)
    picture["series"] = list(series.values())
    if drawing.series:
        names = [one["name"] for one in series.values()]
        choices = [axes.choice_of([name]) if name else None for name in names]
        title = rows.column(drawing.series).name
        picture["legend"] = Axis(title=title, scale="category", categories=names, choices=choices)


def _network(drawing: ChartSpec, rows: ChartRows, picture: Picture) -> None:
    """Both axes list the vertices, and a point is an edge."""
    ends = [trees.cast(trees.column(rows.column(name).name), TEXT) for name in (drawing.x, drawing.y[0])]
    count, value = trees.expression("count(*)"), measure(drawing, rows, drawing.value)
    both = rows.query(_VERTICES, a=ends[0], b=ends[1])
    vertices = axes.categories(
        replace(rows, statement=both, ordered=False), Column("vertex", TEXT), count, MAX_VERTICES
    )
    a, b = (vertices.place.transform(lambda n, end=end: end.copy() if isinstance(n, exp.Column) else n) for end in ends)
    colours, value = _series(drawing.series, rows, count), axes.finite(trees.cast(value, NUMBER))
    found = rows.ask(_EDGES, a=a, b=b, s=colours.place, value=value, most=trees.literal(MAX_EDGES))
    if found and found[0][4] > MAX_EDGES:
        rows.notes.append(f"only the {MAX_EDGES:,} heaviest of the {found[0][4]:,} edges among them are shown")
    picture["x"], picture["y"] = (vertices.axis | {"title": name or ""} for name in (drawing.x, drawing.y[0]))
    if drawing.series:
        picture["legend"] = colours.axis
    picture["measure"] = _wording(drawing, rows, *ends) if drawing.value else "number of rows"
    picture["series"] = [
        Series(name=label, points=[list(row[:3]) for row in found if row[3] == number])
        for number, label in enumerate(colours.axis["categories"] or ["edges"])
    ]


def _table(drawing: ChartSpec, rows: ChartRows, picture: Picture) -> None:
    ((total,),) = rows.ask("SELECT count(*) FROM $rows")
    picture["table"] = start_of(rows.embedded, rows.statement, MAX_ROWS, total)
    if total > MAX_ROWS:
        rows.notes.append(f"the first {MAX_ROWS} of {total:,} rows")


def _number(drawing: ChartSpec, rows: ChartRows, picture: Picture) -> None:
    """One row is shown as it is, so it may hold text or a date."""
    ((total,),) = rows.ask("SELECT count(*) FROM $rows")
    items = []
    for column in map(rows.column, drawing.y):
        is_summed = drawing.aggregate in ("sum", "mean", "median")
        if is_summed and column.family != "numbers" and total > 1:
            raise NodeError(f"{total:,} rows of {column.family} have no {drawing.aggregate}")
        if is_summed and total <= 1:
            value = trees.call("min", trees.column(column.name))
        else:
            value = measure(drawing, rows, column.name)
        items.append(trees.named(value, column.name))
    figures = rows.query("SELECT $items FROM $rows", items=items or [trees.expression('count(*) AS "rows"')])
    picture["table"], picture["measure"] = start_of(rows.embedded, figures, 1, 1), _wording(drawing, rows)


def _distinct(rows: ChartRows, column: Column) -> int:
    return int(rows.ask("SELECT count(DISTINCT $x) FROM $rows", x=axes.finite(trees.column(column.name)))[0][0])


def _placed(rows: ChartRows, placing: Placing) -> ChartRows:
    return replace(rows, statement=rows.query("SELECT * FROM $rows WHERE $x IS NOT NULL", x=placing.place))


def _split(found: list[tuple[float, ...]], labels: list[str]) -> list[Series]:
    """Each row is a place, the number of its series, and a value."""
    series = [Series(name=label, points=[]) for label in labels]
    for place, number, value, *_ in found:
        series[int(number)]["points"].append([place, value])
    return series


_REDUCERS: dict[str, Callable[[ChartSpec, ChartRows, Picture], None]] = {
    **dict.fromkeys(("line", "bar", "pie", "funnel"), _measured),
    "cohort": _cohort,
    "scatter": _scatter,
    "heatmap": _heatmap,
    "map": _map,
    "network": _network,
    "tree": draw_tree,
    "table": _table,
    "number": _number,
}
