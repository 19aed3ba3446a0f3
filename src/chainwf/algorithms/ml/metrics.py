"""How well a model does on rows. Each part gives counts and sums, and no row comes back."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from sqlglot import exp

from chainwf.algorithms.ml import rankings
from chainwf.algorithms.ml.features import MAX_CLASSES
from chainwf.algorithms.models.inputs import slot
from chainwf.algorithms.models.matrices import Array, design, matrix_of, places, slices
from chainwf.algorithms.models.model import Model
from chainwf.algorithms.models.scorer import Scorer
from chainwf.core.errors import NodeError, counted, listing
from chainwf.core.plan.procedure_context import ProcedureContext
from chainwf.core.plan.relations import Stored
from chainwf.core.sql import trees

_MAX_EXACT_SCORES = 2_000_000
_MAX_CURVE_POINTS = 500

Batches = Iterator[pa.RecordBatch]


@dataclass
class Measures:
    """Each list holds rows. It is stored as JSON."""

    rows: int = 0
    scores: dict[str, float | None] = field(default_factory=dict)
    confusion: list[Any] = field(default_factory=list)
    classes: list[Any] = field(default_factory=list)
    roc: list[Any] = field(default_factory=list)
    lift: list[Any] = field(default_factory=list)
    calibration: list[Any] = field(default_factory=list)
    note: str | None = None
    remarks: list[str] = field(default_factory=list)


def measure(
    context: ProcedureContext,
    stored: Stored,
    model: Model,
    condition: exp.Expr | None = None,
    threshold: float | None = None,
    costs: tuple[float, float] | None = None,
) -> Measures:
    """`costs` are those of a false positive and of a false negative."""
    query = trees.select("SELECT * FROM rows WHERE $x", x=condition or exp.true())
    if model.target:
        query = query.where(trees.expression("$y IS NOT NULL", y=trees.column(slot(model.target.name))))
    if model.classes:
        is_exact = stored.rows * len(_ranked(model)) <= _MAX_EXACT_SCORES
        tallies = context.scatter(query, stored, partial(_tallies, model, is_exact, threshold))
        found = _of_classes(model, tallies)
        for place, tables in zip(_ranked(model), zip(*(own for _, own in tallies), strict=True), strict=False):
            if (ranking := _merged(*tables)[:, ::-1]).size:
                found.lift += [(model.classes[place], *row) for row in rankings.lift(ranking)]
                found.calibration += [(model.classes[place], *row) for row in rankings.calibration(ranking)]
                found.scores |= rankings.cheapest(ranking, *costs) if costs else {}
    else:
        parts = context.scatter(query, stored, partial(_sums, model))
        found = _of_numbers(model, [row for part in parts for row in part])
    if not found.rows:
        found.remarks.append("there are no rows to measure it on")
    elif model.target and found.rows < stored.rows and condition is None:
        found.remarks.append(f"left out {counted(stored.rows - found.rows, 'row')} without a '{model.target.name}'")
    return found


def _sums(model: Model, batches: Batches) -> list[tuple[float, ...]]:
    """For each batch: its rows, squared and absolute errors, and the mean and variance of its target.

    For clusters, the third is a silhouette by centres: how much nearer rows are to their own than to the next.
    """
    scorer, sums = Scorer(model), list[tuple[float, ...]]()
    for batch in slices(batches, scorer.width):
        found, scores = scorer.predict(matrix := matrix_of(batch, model.features))
        if model.target:
            actual = batch[slot(model.target.name)].to_numpy()
            errors = found - actual
            sums.append((len(batch), (errors**2).sum(), abs(errors).sum(), actual.mean(), actual.var()))
        elif model.linear:
            points, centres = design(matrix, model.features).T, np.array(model.linear.weights)
            own = ((points - centres[found]) ** 2).sum(axis=1)
            scores[found, np.arange(len(found))] = -np.inf
            other = ((points - centres[scores.argmax(axis=0)]) ** 2).sum(axis=1)
            sums.append((len(batch), own.sum(), (1 - np.sqrt((own + 1e-300) / (other + 1e-300))).sum(), 0, 0))
    return sums


def _of_numbers(model: Model, sums: list[tuple[float, ...]]) -> Measures:
    if not sums:
        return Measures()
    sizes, squared, absolute, means, variances = np.array(sums).T
    rows = int(sizes.sum())
    if not model.target:
        return Measures(rows, {"inertia": squared.sum(), "silhouette": absolute.sum() / rows})
    variation = sizes @ (variances + (means - sizes @ means / rows) ** 2)
    r2 = 1 - squared.sum() / variation if variation else None
    return Measures(rows, {"rmse": math.sqrt(squared.sum() / rows), "mae": absolute.sum() / rows, "r2": r2})


def _ranked(model: Model) -> list[int]:
    assert model.target
    return list(range(len(model.classes))) if model.target.positive is None else [model.target.positive]


def _merged(*tables: Array) -> Array:
    """A table has distinct scores in order, and for each the rows of the class and the other rows."""
    scores, own, others = np.hstack(tables)
    distinct, spots = np.unique(scores, return_inverse=True)
    return np.array([distinct, np.bincount(spots, own), np.bincount(spots, others)])


def _tallies(
    model: Model, is_exact: bool, threshold: float | None, batches: Batches
) -> tuple[Counter[tuple[str, str]], list[Array]]:
    assert model.target
    scorer, pairs = Scorer(model), Counter[tuple[str, str]]()
    tables = [np.empty((3, 0)) for _ in _ranked(model)]
    for batch in slices(batches, scorer.width):
        best, chances = scorer.predict(matrix_of(batch, model.features))
        if threshold is not None and (positive := model.target.positive) is not None:
            best = np.where(chances[positive].round(12) >= threshold, positive, 1 - positive)
        actual = batch[slot(model.target.name)].cast(pa.string())
        for cell in pa.table({"a": actual, "b": best}).group_by(["a", "b"]).aggregate([([], "count_all")]).to_pylist():
            pairs[cell["a"], model.classes[cell["b"]]] += cell["count_all"]
        if len({name for name, _ in pairs}) > 2 * MAX_CLASSES:
            raise NodeError(f"'{model.target.name}' has far more classes here than the model knows", setting="input")
        labels = places(actual, model.classes)
        for number, place in enumerate(_ranked(model)):
            scores = chances[place].round(12) if is_exact else _coarse(chances[place])
            tables[number] = _merged(tables[number], np.array([scores, labels == place, labels != place]))
    return pairs, tables


def _coarse(chances: Array) -> Array:
    """Rounded to a thousandth in log-odds."""
    inside = chances.clip(1e-12, 1 - 1e-12)
    rounded: Array = 1 / (1 + np.exp(-np.log(inside / (1 - inside)).round(3)))
    return rounded


def _of_classes(model: Model, parts: list[tuple[Counter[tuple[str, str]], list[Array]]]) -> Measures:
    assert model.target
    pairs = sum((some for some, _ in parts), Counter[tuple[str, str]]())
    actual, predicted, found = Counter[str](), Counter[str](), Measures(pairs.total())
    if not pairs:
        return found
    for (truth, guess), count in pairs.items():
        actual[truth] += count
        predicted[guess] += count
    areas, found.roc = _roc_curves(model, [tables for _, tables in parts])
    if unknown := sorted(actual.keys() - set(model.classes)):
        found.remarks.append(f"the model does not know the classes {listing(map(repr, unknown))}")
    names = [*model.classes, *unknown]
    for name in names:
        hits = pairs[name, name]
        precision, recall = hits / (predicted[name] or 1), hits / (actual[name] or 1)
        f1 = 2 * hits / (predicted[name] + actual[name] or 1)
        found.classes.append((name, actual[name], precision, recall, f1, areas.get(name)))
    found.confusion = [(truth, guess, pairs[truth, guess]) for truth in names for guess in model.classes]
    met = [row for row in found.classes if actual[row[0]] or predicted[row[0]]]
    averaged = met if model.target.positive is None else [found.classes[model.target.positive]]
    accuracy = sum(pairs[name, name] for name in names) / found.rows
    found.scores = {"accuracy": accuracy, "auc": sum(areas.values()) / len(areas) if areas else None}
    for place, score in enumerate(("precision", "recall", "f1"), 2):
        found.scores[score] = sum(row[place] for row in averaged) / len(averaged)
    baseline = max(actual.values()) / found.rows
    found.note = f"accuracy {accuracy:.3f}; always guessing the commonest class gives {baseline:.3f}"
    return found


def _roc_curves(model: Model, parts: list[list[Array]]) -> tuple[dict[str, float], list[Any]]:
    """The area under each class's curve, and points on them."""
    areas, points = {}, []
    for place, tables in zip(_ranked(model), zip(*parts, strict=True), strict=True):
        scores, own, others = _merged(*tables)[:, ::-1]
        if own.any() and others.any():
            false, true = (np.append(0, counts.cumsum() / counts.sum()) for counts in (others, own))
            areas[name := model.classes[place]] = float(np.trapezoid(true, false))
            spots = np.unique((false + true).searchsorted(np.linspace(0, 2, _MAX_CURVE_POINTS)).clip(0, len(scores)))
            points += [(name, scores[n - 1] if n else None, false[n], true[n]) for n in spots]
    return areas, points
