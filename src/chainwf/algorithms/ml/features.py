"""Look at a table before learning from it: which columns to use, their scales and categories, and the classes."""

import math
import re
from typing import Any, cast

import pyarrow as pa
from sqlglot import exp

from chainwf.algorithms.ml.datasets import Dataset
from chainwf.algorithms.models.inputs import slot
from chainwf.algorithms.models.model import Feature, Holds, Target
from chainwf.algorithms.models.training_spec import ID_LIKE, TrainingSpec
from chainwf.core.errors import NodeError, counted, excerpt, listing, suggest
from chainwf.core.plan.procedure_context import ProcedureContext
from chainwf.core.plan.relations import Stored
from chainwf.core.plan.schema import INSTANT, Column
from chainwf.core.sql import trees

MAX_CLASSES = 200
_MAX_COUNTED = 1_000
_FEWEST_ROWS_TO_JUDGE = 10
_KEYS = "id ids key uuid guid"
_SERIALS = "no nr num number index idx row rownum rowid serial code phone msisdn imsi imei account customer user"
_COMMONEST = """SELECT v, n, count(*) OVER () AS kinds, CAST(sum(n) OVER () AS BIGINT) AS known
    FROM (SELECT $x AS v, count(*) AS n FROM $rows WHERE $x IS NOT NULL GROUP BY 1) ORDER BY n DESC, v LIMIT $most"""


def survey(context: ProcedureContext, stored: Stored, spec: TrainingSpec, condition: exp.Expr | None = None) -> Dataset:
    query = trees.select("SELECT * FROM rows WHERE $x", x=condition or exp.true())
    notes = list(spec.notes)
    if spec.target:
        query = query.where(trees.expression("$y IS NOT NULL", y=trees.column(slot(spec.target.name))))
    profile = _Profile(context, stored, query, [c for c in spec.features if c.family in ("numbers", "dates")])
    if not profile.rows:
        lacking = f": '{spec.target.name}' has no value in any" if spec.target and stored.rows else ""
        raise NodeError(f"there are no rows to learn from{lacking}", setting="input")
    if spec.target and condition is None and profile.rows < stored.rows:
        notes.append(f"left out {counted(stored.rows - profile.rows, 'row')} without a value in '{spec.target.name}'")
    features = _useful_features(profile, spec, notes)
    if not features and not spec.target:
        raise NodeError("no column is left to learn from", "\n".join(notes), setting="features")
    target, counts = _target(profile, spec) if spec.target else (None, [])
    declared = max(len(counts), len(spec.target.levels) if spec.target else 0)
    return Dataset(context, stored, query, profile.rows, features, target, counts, declared, notes)


class _Profile:
    def __init__(self, context: ProcedureContext, stored: Stored, query: exp.Query, numbers: list[Column]) -> None:
        self._context, self._stored, self._query = context, stored, query
        self.known: dict[str, int] = {}
        """The rows with a value, in each column whose commonest were asked for."""
        kinds = ("count", "min", "max", "avg", "stddev_pop")
        items = [trees.call(kind, trees.column(slot(c.name))) for c in numbers for kind in kinds]
        named = [trees.named(item, f"c{n}") for n, item in enumerate([trees.expression("count(*)"), *items])]
        found = context.fetch(trees.select("SELECT $items FROM $rows", items=named, rows=query), rows=stored)
        self.rows, *figures = (cells[0].as_py() for cells in found.columns)
        self.numbers: dict[str, list[Any]] = {c.name: figures[5 * n : 5 * n + 5] for n, c in enumerate(numbers)}

    def commonest(self, column: Column, most: int) -> tuple[dict[str, int], int]:
        """Values as text, in their own order, with their counts; and the number of distinct values."""
        parts = {"x": trees.column(slot(column.name)), "rows": self._query, "most": trees.literal(most)}
        found = self._context.fetch(trees.select(_COMMONEST, **parts), rows=self._stored).sort_by("v")
        counts = dict(zip(found["v"].cast(pa.string()).to_pylist(), found["n"].to_pylist(), strict=True))
        self.known[column.name] = found["known"][0].as_py() if counts else 0
        return counts, found["kinds"][0].as_py() if counts else 0


def _useful_features(profile: _Profile, spec: TrainingSpec, notes: list[str]) -> list[Feature]:
    features, useless = [], dict[str, list[str]]()
    for column in spec.features:
        feature = Feature(name=column.name, holds=cast(Holds, column.family), zoned=column.type == INSTANT)
        if column.name in profile.numbers:
            fault = _fit_scale(feature, profile, column, spec)
        else:
            fault = _fit_categories(feature, profile, column, spec, notes)
        if fault:
            useless.setdefault(fault, []).append(column.name)
        else:
            features.append(feature)
    notes += [f"left out {listing(map(repr, names))}: {fault}" for fault, names in useless.items()]
    return features


def _fit_scale(feature: Feature, profile: _Profile, column: Column, spec: TrainingSpec) -> str | None:
    """Gives the reason, if the feature is of no use."""
    known, low, high, mean, deviation = profile.numbers[column.name]
    if low == high:
        return "only one value" if known else "no values"
    if not spec.chosen and column.is_whole and len(spec.features) > 1:
        is_serial = column is spec.features[0] and high - low + 1 == known == profile.rows >= 100 and spec.has_classes
        may_be_id = is_serial or _last_word(column) in f"{_KEYS} {_SERIALS}".split()
        if may_be_id and _is_id(column, profile.commonest(column, 1)[1], known, 0.9):
            return ID_LIKE
    feature.missing = 1 - known / profile.rows
    # Sums differ in their last bits from run to run.
    feature.deviation = float(f"{deviation:.12g}")
    feature.mean = round(mean, 12 - math.ceil(math.log10(deviation or 1)))
    feature.spread = feature.deviation if spec.scale and feature.deviation else 1.0
    return None


def _fit_categories(
    feature: Feature, profile: _Profile, column: Column, spec: TrainingSpec, notes: list[str]
) -> str | None:
    counts, kinds = profile.commonest(column, spec.most_categories)
    if kinds < 2:
        return "only one value" if kinds else "no values"
    known = sum(counts.values()) if kinds == len(counts) else profile.rows
    if not spec.chosen and not column.levels and _is_id(column, kinds, known, 0.5):
        reason = (column.why_text or "").partition("\n")[0]
        return f"it is text ({reason}), and mostly distinct" if reason else ID_LIKE
    if kinds > len(counts):
        notes.append(f"'{column.name}' has {kinds:,} values; all but the {len(counts):,} commonest count as missing")
    feature.categories = list(dict.fromkeys([*column.levels, *counts])) if kinds == len(counts) else list(counts)
    total = sum(counts.values())
    feature.missing, feature.others = (
        1 - profile.known[column.name] / profile.rows,
        (profile.known[column.name] - total) / profile.rows,
    )
    feature.shares = [counts.get(name, 0) / total for name in feature.categories]
    return None


def _last_word(column: Column) -> str:
    return "".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", column.name)[-1:]).lower()


def _is_id(column: Column, kinds: int, known: int, share: float) -> bool:
    if _last_word(column) in _KEYS.split():
        return kinds > min(known / 2, 100)
    return kinds >= _FEWEST_ROWS_TO_JUDGE and kinds > known * share


def _target(profile: _Profile, spec: TrainingSpec) -> tuple[Target, list[int]]:
    column = spec.target
    assert column
    if not spec.has_classes:
        return Target(name=column.name, type=column.type), []
    counts, kinds = profile.commonest(column, _MAX_COUNTED)
    if kinds > MAX_CLASSES:
        message = f"'{column.name}' has {kinds:,} classes, more than the limit of {MAX_CLASSES}"
        hint = "put its values in ranges with 'bin'; to predict a number, use 'linear_regression' or  task: regression"
        raise NodeError(message, hint, setting="target")
    classes = [name for name in dict.fromkeys([*column.levels, *counts]) if name in counts]
    target = Target(name=column.name, type=column.type, classes=classes)
    if len(classes) > 2 and spec.positive is not None:
        raise NodeError(f"'positive' is for two classes, and '{column.name}' has {len(classes)}", setting="positive")
    if len(classes) == 2:
        if spec.positive is None:
            positive = min((1, 0), key=lambda n: (classes[n].lower() not in ("true", "1"), counts[classes[n]]))
        else:
            positive = class_named(spec.positive, target, "positive")
        target.positive = 1 if positive else 0
    return target, [counts[name] for name in classes]


def class_named(name: str, target: Target, setting: str) -> int:
    spellings = [name] if target.type == "VARCHAR" else [name.lower(), re.sub(r"\.0*$|(\.\d*?)0+$", r"\1", name)]
    for spelling in spellings:
        if spelling in target.classes:
            return target.classes.index(spelling)
    hint = suggest(name, target.classes, "classes")
    raise NodeError(f"'{target.name}' has no class {excerpt(name)}", hint, setting=setting)
