"""What a browser is sent."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from chainwf.core.plan.chart_spec import Kind

Scale = Literal["category", "number", "time"]


class Column(TypedDict):
    name: str
    type: str
    family: str


class Page(TypedDict):
    columns: list[Column]
    rows: list[list[Any]]
    total: int


class Choice(TypedDict):
    """Which rows to keep, by one column. `others` keeps all but its values.

    `low` and `high` are included, and for times they are days. `start` is included and `end` is not; a time there
    without an offset is on the workflow's clock.
    """

    values: NotRequired[list[str | None]]
    others: NotRequired[list[str | None]]
    low: NotRequired[str]
    high: NotRequired[str]
    start: NotRequired[str]
    end: NotRequired[str]


class Axis(TypedDict):
    """A place on it is a number: a category's index, or the milliseconds since 1970 on the workflow's clock.

    `choices` has, for each category, the filter that gives its rows.
    """

    title: str
    scale: Scale
    categories: list[str]
    choices: NotRequired[list[Choice | None]]


class Series(TypedDict):
    name: str
    points: list[list[float | None]]
    band: NotRequired[list[list[float | None]]]
    """For a line: a place, and the low and the high edge there."""
    marks: NotRequired[list[float]]
    """For a line: the places of its marked points."""


class Source(TypedDict):
    workflow: str
    run: str
    ended: str | None


class Fork(TypedDict):
    """A node of a decision tree. `test` leads to it from the one at `parent`; `hidden` counts the nodes not drawn."""

    parent: int | None
    test: str
    column: str | None
    weights: list[float]
    hidden: int


class Tree(TypedDict):
    classes: list[str]
    forks: list[Fork]


class Picture(TypedDict):
    """A plot has `series`; the kinds `table` and `number` have a `table`. `notes` say what was left out.

    `legend` has the series as categories, if a column names them. `colours` numbers the series, or a pie's slices, in a
    way that no filter changes; -1 stands for the rest. On a map with `slices`, each series is one place, and a point's
    fourth number is its slice.
    """

    node: str
    kind: Kind
    title: str
    description: str
    measure: str
    stacked: bool
    x: Axis | None
    y: Axis | None
    series: list[Series]
    legend: NotRequired[Axis]
    slices: NotRequired[Axis]
    in_percent: NotRequired[bool]
    colours: NotRequired[list[int]]
    table: Page | None
    tree: NotRequired[Tree]
    notes: list[str]
    error: str | None
    source: Source | None


class Filter(TypedDict):
    """Categories have `values`, of which there may be `more`. The others reach from `low` to `high`."""

    column: str
    scale: Scale
    values: list[str | None]
    more: bool
    low: str | None
    high: str | None


class ChartBox(TypedDict):
    """A chart's place on a grid of twelve columns."""

    x: Annotated[int, Field(ge=0, le=11)]
    y: Annotated[int, Field(ge=0, le=10_000)]
    width: Annotated[int, Field(ge=1, le=12)]
    height: Annotated[int, Field(ge=1, le=40)]


class ChartWarning(TypedDict):
    """Why a chart is not current. `run` is the one that explains it."""

    kind: Literal["failed", "old", "stopped", "deleted", "waiting"]
    message: str
    run: str | None


class ChartCard(TypedDict):
    """A chart of a dashboard. `picture` is its place among the pictures, unless there is nothing to draw."""

    key: str
    title: str
    picture: int | None
    box: ChartBox | None
    updated: str | None
    warning: ChartWarning | None


class Board(TypedDict):
    """`times` are the instants between which all rows lie that a time range applies to."""

    title: str
    cards: list[ChartCard]
    pictures: list[Picture]
    filters: list[Filter]
    refresh: float | None
    timezone: str
    times: list[str] | None
