"""Compare the rows that a model is applied to with those that it was trained on."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING, Any

from sqlglot import exp

from chainwf.algorithms.models.inputs import slot
from chainwf.algorithms.models.model import Feature, Model
from chainwf.components.base import Context
from chainwf.components.ml.learner import schema_of, table_of
from chainwf.core.errors import excerpt
from chainwf.core.plan.engine import BatchFunction
from chainwf.core.plan.relations import Rows
from chainwf.core.plan.schema import INTEGER, NUMBER, TEXT
from chainwf.core.plan.steps import BatchMap, Outcome, Probe, Query, Steps
from chainwf.core.plan.table import Table
from chainwf.core.sql import trees

if TYPE_CHECKING:
    import pyarrow as pa

DRIFT = schema_of(
    feature=TEXT,
    rows=INTEGER,
    missing=NUMBER,
    trained_missing=NUMBER,
    unseen=NUMBER,
    trained_unseen=NUMBER,
    example=TEXT,
    mean=NUMBER,
    trained_mean=NUMBER,
    shift=NUMBER,
)
_TALLIES = schema_of(
    feature=TEXT,
    n=INTEGER,
    nulls=INTEGER,
    new=INTEGER,
    example=TEXT,
    total=NUMBER,
    m=NUMBER,
    u=NUMBER,
    x=NUMBER,
    d=NUMBER,
)
_FIGURES = """SELECT feature, CAST(sum(n) AS BIGINT) AS "rows", sum(nulls) / nullif(sum(n), 0) AS missing,
        max(m) AS trained_missing, sum(new) / nullif(sum(n), 0) AS unseen, max(u) AS trained_unseen,
        min(example) AS example, sum(total) / nullif(sum(n - nulls), 0) AS mean, max(x) AS trained_mean,
        (sum(total) / nullif(sum(n - nulls), 0) - max(x)) / nullif(max(d), 0) AS shift
    FROM $tallies GROUP BY feature"""
_LEAST_RISE = 0.1
_SURPRISE = math.log(1_000)
_FAR_DEVIATIONS, _ROWS_FOR_A_MEAN = 3, 30
_MAX_REMARKS = 10


def drift_steps(model: Model, digest: str, rows: Table, values: dict[str, exp.Expr], context: Context) -> Steps:
    """A stream judges each batch alone, and its port has the figures of all."""
    items = list(map(trees.named, values.values(), values))
    step = BatchMap(
        context.intermediate("features", rows.select(items)),
        partial(_tallier, model.features),
        _TALLIES,
        _TALLIES,
        digest,
    )
    figures = trees.select(_FIGURES, tallies=context.intermediate("tallies", step).tree)
    return {"#drift": Probe(figures.copy(), _judged, divisible=True), "drift": Query(figures)}


def _tallier(features: list[Feature]) -> BatchFunction:
    import pyarrow as pa
    import pyarrow.compute as pc

    def tally(feature: Feature, cells: pa.Array) -> tuple[object, ...]:
        counts = feature.name, len(cells), cells.null_count
        if feature.is_number:
            return *counts, None, None, pc.sum(cells).as_py(), feature.missing, None, feature.mean, feature.deviation
        cells = cells.drop_null().cast(pa.string())
        new = cells.filter(pc.invert(pc.is_in(cells, pa.array(feature.categories, pa.string()))))
        return *counts, len(new), pc.min(new).as_py(), None, feature.missing, feature.others, None, None

    return lambda batch: table_of(_TALLIES, [tally(feature, batch[slot(feature.name)]) for feature in features])


def _judged(rows: Rows) -> Outcome:
    figures: list[dict[str, Any]] = [
        dict(zip(DRIFT.names, row, strict=True)) for row in sorted(rows, key=lambda row: str(row[0]))
    ]
    remarks = [f"'{one['feature']}' {remark}" for one in figures if one["rows"] and (remark := _remark(one))]
    more = [f"{len(remarks) - _MAX_REMARKS} more features have drifted: see the port 'drift'"]
    return Outcome(remarks=remarks[:_MAX_REMARKS] + more * (len(remarks) > _MAX_REMARKS))


def _remark(one: dict[str, Any]) -> str | None:
    if one["unseen"] and (not one["trained_unseen"] or _has_risen(one["unseen"], one["trained_unseen"], one["rows"])):
        return (
            f"has unseen categories in {_percent(one['unseen'])} of the rows, such as {excerpt(one['example'])};"
            " the model takes them as missing"
        )
    # A model of version 1 does not know what was missing.
    if _has_risen(one["missing"], 0.25 if (before := one["trained_missing"]) is None else before, one["rows"]):
        return f"is missing in {_percent(one['missing'])} of the rows" + (
            "" if before is None else f", against {_percent(before)} in training"
        )
    if abs(one["shift"] or 0) > _FAR_DEVIATIONS and one["rows"] * (1 - one["missing"]) >= _ROWS_FOR_A_MEAN:
        return f"has the mean {one['mean']:.4g}, against {one['trained_mean']:.4g} in training"
    return None


def _has_risen(share: float, before: float, rows: int) -> bool:
    """By much, and by more than chance would explain."""
    before = min(max(before, 0.001), 0.999)
    pairs = ((share, before), (1 - share, 1 - before))
    return share > before + _LEAST_RISE and rows * sum(a * math.log(a / b) for a, b in pairs if a > 0) > _SURPRISE


def _percent(share: float) -> str:
    return "under 1%" if 0 < share < 0.005 else f"{share:.0%}"
