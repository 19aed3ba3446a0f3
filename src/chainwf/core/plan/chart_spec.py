"""What a chart draws of its node's rows. A run stores this beside them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Kind = Literal[
    "line", "bar", "pie", "scatter", "heatmap", "map", "network", "tree", "table", "number", "funnel", "cohort"
]
PAIRED = ("heatmap", "map", "network", "cohort")
"""The kinds that measure `value` for each pair of `x` and `y`."""
Aggregate = Literal["sum", "mean", "median", "min", "max", "count", "distinct"]


@dataclass(frozen=True)
class ChartSpec:
    node: str
    kind: Kind
    title: str
    description: str
    x: str | None
    y: Sequence[str]
    series: str | None
    value: str | None
    aggregate: Aggregate
    stacked: bool
    slices: str | None = None
    low: str | None = None
    high: str | None = None
    marks: str | None = None

    @property
    def measured(self) -> Sequence[str]:
        return self.y if self.kind not in PAIRED else [self.value] if self.value else []

    @property
    def dimensions(self) -> list[str]:
        """The columns by which a click on it filters."""
        rows = self.y if self.kind in ("scatter", "heatmap", "network", "cohort") else ()
        return [name for name in (self.x, self.series, self.slices, *rows) if name]
