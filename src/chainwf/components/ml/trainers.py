"""Components that give a model."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator
from sqlglot import exp

from chainwf.algorithms.models import summaries
from chainwf.algorithms.models.inputs import slot, target_of, value_of
from chainwf.algorithms.models.model import MAX_LEAVES, TARGET_TYPES, Model, Trial, read_model
from chainwf.algorithms.models.training_spec import ID_LIKE, TrainingSpec
from chainwf.components.base import Context
from chainwf.components.fields import Cell
from chainwf.components.ml.learner import (
    MODEL,
    SCORES,
    Derived,
    Learner,
    finding,
    fingerprint_of,
    nearby,
    one_cell,
    schema_of,
    table_of,
)
from chainwf.components.ml.trials import trials_of
from chainwf.components.tables.hashes import hashed_row
from chainwf.core.errors import NodeError, counted
from chainwf.core.plan.procedure_context import ProcedureContext
from chainwf.core.plan.relations import Rows, Stored
from chainwf.core.plan.schema import BOOLEAN, INTEGER, NUMBER, TEXT, Column, Schema, unused_name
from chainwf.core.plan.steps import DeferredScan, Outcome, Procedure, Step
from chainwf.core.plan.table import Signature, Table, Task
from chainwf.core.sql import trees
from chainwf.core.workflow.settings import ColumnName, Many

if TYPE_CHECKING:
    from chainwf.algorithms.ml.datasets import Dataset
    from chainwf.algorithms.models.matrices import Array

_FOLD = "__chainwf_fold"
_USUAL_FOLDS = 5
_MEASURES = {"classification": "auc", "regression": "rmse", "clustering": "silhouette"}
_SETTING_TYPES = {bool: BOOLEAN, int: INTEGER, float: NUMBER}
_FINDINGS = {
    "summary": finding(schema_of(leaves=INTEGER, nodes=INTEGER), summaries.summary),
    "rules": finding(
        schema_of(condition=TEXT, prediction=TEXT, rows=NUMBER, errors=NUMBER, share=NUMBER), summaries.rules
    ),
    "importance": finding(schema_of(feature=TEXT, importance=NUMBER), summaries.importance),
    "coefficients": finding(
        schema_of(label=TEXT, feature=TEXT, category=TEXT, coefficient=NUMBER), summaries.coefficients
    ),
    "profile": finding(
        schema_of(cluster=INTEGER, rows=INTEGER, feature=TEXT, mean=NUMBER, deviation=NUMBER), summaries.profile
    ),
}


class _Trainer(Learner):
    kind: ClassVar[str]
    findings: ClassVar[tuple[str, ...]] = ("importance",)
    most_categories: ClassVar[int] = 100
    tunable: ClassVar[tuple[str, ...]] = ()

    seed: int = Field(0, description="Another seed draws other samples.")
    tune: dict[str, tuple[Cell, ...]] = Field(
        {}, description="Values to try for some settings. Cross-validation picks the best; the port `tuning` has all."
    )

    @model_validator(mode="after")
    def _can_be_tuned(self) -> Self:
        trials_of(type(self), self.tunable, self.tune)
        return self

    @property
    def fold_count(self) -> int:
        return _USUAL_FOLDS

    def fold_columns(self, rows: Table) -> list[Column]:
        return []

    def ports(self) -> tuple[str, ...]:
        return ("", *self.findings, *(("tuning",) if self.tune else ()))

    def spec(self, rows: Table, target: Column | None = None) -> TrainingSpec:
        features, notes = self.candidates(rows, target)
        return TrainingSpec(features, bool(self.features), target, most_categories=self.most_categories, notes=notes)

    def fit(self, data: Dataset) -> Model:
        raise NotImplementedError

    def steps(self, context: Context) -> dict[str, Step]:
        spec = self.spec(rows := context.table(self.input))
        target = spec.target and Column(spec.target.name, spec.target.type)
        named = tuple(spec.features) if self.features else ()
        signature = Signature(self.kind, _task(spec), target, named, context.node)
        train = nearby(partial(self._train, spec))
        query = rows.select([*_values(spec, rows), *([self._fold(spec, rows)] if self.tune else [])])
        steps: dict[str, Step] = {"": Procedure(query, train, MODEL, fingerprint_of(self), _judged, signature)}
        if self.tune:
            first = trials_of(type(self), self.tunable, self.tune)[0]
            columns = {name: _SETTING_TYPES[type(value)] for name, value in first.items()}
            steps["tuning"] = finding(
                schema_of(**columns, **{_MEASURES[_task(spec)]: NUMBER}, is_best=BOOLEAN), summaries.trials
            )
        return steps | {port: _FINDINGS[port] for port in self.findings if port in _FINDINGS}

    def _fold(self, spec: TrainingSpec, rows: Table) -> exp.Expr:
        """Rows are dealt out in the order of their hashes: class by class, or else key by key."""
        targets, keys = [rows.column(spec.target.name)] if spec.target else [], self.fold_columns(rows)
        order = [hashed_row(keys or [*spec.features, *targets], f"fold:{self.seed}:")]
        if spec.has_classes and not keys:
            order.insert(0, trees.column(targets[0].name))
        template = f"({'dense_rank' if keys else 'row_number'}() OVER (ORDER BY $order) - 1) % {self.fold_count} + 1"
        return trees.named(trees.expression(template, order=[trees.ordered(key) for key in order]), _FOLD)

    def _train(self, spec: TrainingSpec, context: ProcedureContext, stored: Stored) -> Stored:
        from chainwf.algorithms.ml.features import survey
        from chainwf.algorithms.ml.giveaways import giveaways

        data = survey(context, stored, spec)
        data.notes.extend(giveaways(data))
        best, trials = self._tuned(_with_positive(spec, data), data, range(1, self.fold_count + 1))
        return one_cell(context, "model", best.fit(data).model_copy(update={"trials": trials}).text())

    def _tuned(self, spec: TrainingSpec, whole: Dataset, folds: Sequence[int]) -> tuple[Self, list[Trial] | None]:
        """The trainer with the settings that do best in these folds. The rows of no other fold are looked at."""
        from chainwf.algorithms.ml.metrics import measure

        if not self.tune:
            return self, None
        trials, name = trials_of(type(self), self.tunable, self.tune), _MEASURES[_task(spec)]
        trainers, scores = [self.model_copy(update=trial) for trial in trials], [list[float]() for _ in trials]
        for fold in folds:
            data = _in_folds(whole, spec, [other for other in folds if other != fold])
            for trainer, own in zip(trainers, scores, strict=True):
                found = measure(whole.context, whole.stored, trainer.fit(data), _of_folds([fold])).scores.get(name)
                own += [] if found is None else [found]
        means = [round(sum(own) / len(own), 12) if own else None for own in scores]
        if not (ranked := [(mean if name == "rmse" else -mean, n) for n, mean in enumerate(means) if mean is not None]):
            raise NodeError(f"there are too few rows to tune on: no fold gives a value of {name}", setting="tune")
        best = min(ranked)[1]
        return trainers[best], [Trial(settings=one, score=means[n], is_best=n == best) for n, one in enumerate(trials)]


class _Supervised(_Trainer):
    target: ColumnName = Field(description="The column to predict. Rows without a value in it are left out.")
    folds: int | None = Field(
        None, ge=2, le=100, description="Also cross-validate: the port `validation` has each fold's scores."
    )
    fold_keys: Many[ColumnName] = Field((), description="Rows equal in these columns stay in one fold.")

    def ports(self) -> tuple[str, ...]:
        return (*super().ports(), "validation") if self.folds else super().ports()

    @property
    def fold_count(self) -> int:
        return self.folds or _USUAL_FOLDS

    def fold_columns(self, rows: Table) -> list[Column]:
        return rows.columns(self.fold_keys, "fold_keys")

    def has_classes(self, target: Column) -> bool:
        return True

    def spec(self, rows: Table, target: Column | None = None) -> TrainingSpec:
        target = rows.column(self.target, "target")
        has_classes = self.has_classes(target)
        if target.family not in ("numbers", "nothing") and not (has_classes and target.family in ("text", "booleans")):
            wanted = "classes" if has_classes else "numbers"
            hint = target.why_text or (None if has_classes else "to predict a class, use 'logistic_regression'")
            raise NodeError(f"the target '{target.name}' holds {target.family}, not {wanted}", hint, setting="target")
        type = NUMBER if not has_classes else target.type if re.fullmatch(TARGET_TYPES, target.type) else TEXT
        spec = super().spec(rows, target)
        keys = [] if self.features else rows.columns(self.fold_keys, "fold_keys")
        features = [column for column in spec.features if column not in keys]
        return replace(spec, features=features, target=replace(target, type=type), has_classes=has_classes)

    def steps(self, context: Context) -> dict[str, Step]:
        steps = super().steps(context)
        if self.tune and self.folds == 2:
            raise NodeError(
                "with 'tune', there are at least 3 folds: each is scored by settings that others chose", setting="folds"
            )
        if self.fold_keys and not (self.folds or self.tune):
            raise NodeError("fold_keys needs 'folds'", setting="fold_keys")
        if self.folds:
            spec = self.spec(rows := context.table(self.input))
            schema = schema_of(fold=INTEGER, rows=INTEGER, **dict.fromkeys(SCORES[_task(spec)], NUMBER))
            query = rows.select([*_values(spec, rows), self._fold(spec, rows)])
            validate = nearby(partial(self._validate, spec, schema))
            steps["validation"] = Procedure(query, validate, schema, fingerprint_of(self))
        return steps

    def _validate(self, spec: TrainingSpec, schema: Schema, context: ProcedureContext, stored: Stored) -> Stored:
        from chainwf.algorithms.ml.features import survey
        from chainwf.algorithms.ml.metrics import measure

        rows, whole, folds = [], survey(context, stored, spec), range(1, self.fold_count + 1)
        spec = _with_positive(spec, whole)
        for fold in folds:
            others = [other for other in folds if other != fold]
            model = self._tuned(spec, whole, others)[0].fit(_in_folds(whole, spec, others))
            found = measure(context, stored, model, _of_folds([fold]))
            rows.append((fold, found.rows, *map(found.scores.get, schema.names[2:])))
        return context.keep(table_of(schema, rows))


class _Classifier(_Supervised):
    positive: str | None = Field(
        None, description="Of two classes, the one that scores are about. By default true, 1, or else the rarer."
    )
    class_weights: dict[str, Annotated[float, Field(gt=0, le=1e9)]] = Field(
        {}, description="How much a row of a class counts, where the others count 1."
    )
    balanced: bool = Field(False, description="Make every class count the same in all.")

    def spec(self, rows: Table, target: Column | None = None) -> TrainingSpec:
        spec = super().spec(rows)
        if not spec.has_classes and (given := self.model_fields_set & {"positive", "class_weights", "balanced"}):
            raise NodeError(f"'{min(given)}' is for classes", "set  task: classification", setting=min(given))
        return replace(spec, positive=self.positive)

    def weights(self, data: Dataset) -> Array:
        """Scaled so that the rows weigh as much in all as they would without."""
        import numpy as np

        from chainwf.algorithms.ml.features import class_named

        assert data.target
        weights = 1 / np.array(data.counts) if self.balanced else np.ones(len(data.counts))
        for name, weight in self.class_weights.items():
            weights[class_named(name, data.target, "class_weights")] *= weight
        scaled: Array = weights * (data.rows / (weights @ data.counts))
        return scaled

    def require_choice(self, data: Dataset) -> None:
        if data.target and len(data.counts) == 1:
            message = f"'{data.target.name}' has only one class, '{data.target.classes[0]}'"
            raise NodeError(message, "a classifier needs rows of at least two", setting="target")


class C45(_Classifier):
    """Learn a C4.5 decision tree.

    Ports: `summary` (`leaves`, `nodes`), `rules` (a condition in SQL for each leaf), and `importance`.
    """

    kind = "c45"
    findings = ("summary", "rules", "importance")
    most_categories = 1_000
    tunable = ("confidence", "min_rows", "max_depth", "balanced")

    confidence: float = Field(0.25, gt=0, le=0.5, description="Smaller values prune more.")
    min_rows: int = Field(2, ge=1, description="At least two branches of a test must have this many rows.")
    max_depth: int = Field(200, ge=1, le=200, description="The most tests on the way to a leaf.")
    exact: bool | None = Field(
        None, description="Whether numbers are left unbinned. By default, up to 10 million cells."
    )

    def fit(self, data: Dataset) -> Model:
        from chainwf.algorithms.ml.c45.trainer import TreeOptions, train

        options = TreeOptions(self.confidence, self.min_rows, self.max_depth, self.exact, self.seed)
        return train(data, self.weights(data), options)


class BoostedTrees(_Classifier):
    """Learn gradient-boosted trees, for classes or numbers. The rows must fit on one machine. Port: `importance`."""

    kind = "boosted_trees"
    most_categories = 250
    tunable = ("trees", "learning_rate", "max_leaves", "min_rows", "balanced")

    task: Literal["classification", "regression"] | None = Field(
        None, description="By default, regression only if the target's type has fractions."
    )
    trees: int = Field(100, ge=1, le=5_000, description="How many, for each class if there are more than two.")
    learning_rate: float = Field(0.1, gt=0, le=1, description="How much each tree counts.")
    max_leaves: int = Field(31, ge=2, le=MAX_LEAVES, description="Of each tree.")
    min_rows: int = Field(20, ge=1, description="The fewest rows in a leaf.")

    def has_classes(self, target: Column) -> bool:
        return self.task == "classification" if self.task else target.family != "numbers" or target.is_whole

    def fit(self, data: Dataset) -> Model:
        from chainwf.algorithms.ml.boosted_trees import train

        self.require_choice(data)
        if not data.features:
            raise NodeError("no column is left to learn from", "\n".join(data.notes), setting="features")
        if data.rows < 2 * self.min_rows:
            data.notes.append(f"{counted(data.rows, 'row')} are too few for any tree to split: lower 'min_rows'")
        options: dict[str, Any] = {
            "max_iter": self.trees,
            "learning_rate": self.learning_rate,
            "max_leaf_nodes": self.max_leaves,
            "min_samples_leaf": self.min_rows,
            "random_state": self.seed % 2**32,
        }
        return train(data, self.weights(data) if data.counts else None, options)


class LogisticRegression(_Classifier):
    """Learn a linear model of the classes' log-odds. Ports: `coefficients` and `importance`."""

    kind = "logistic_regression"
    findings = ("coefficients", "importance")
    tunable = ("penalty", "balanced")

    penalty: float = Field(1, ge=0, le=1e12, description="Of the squared coefficients of the standardised features.")

    def fit(self, data: Dataset) -> Model:
        from chainwf.algorithms.ml.regression import logistic

        self.require_choice(data)
        return logistic(data, self.weights(data), self.penalty, self.seed)


class LinearRegression(_Supervised):
    """Learn a linear model of a number, by least squares. Ports: `coefficients` and `importance`."""

    kind = "linear_regression"
    findings = ("coefficients", "importance")

    def has_classes(self, target: Column) -> bool:
        return False

    def fit(self, data: Dataset) -> Model:
        from chainwf.algorithms.ml.regression import linear

        return linear(data)


class Kmeans(_Trainer):
    """Find `k` clusters, numbered from 0 by falling size. `predict` gives each row's.

    Ports: `centers` (a row for each cluster), `profile` (a row for each cluster and feature), and `importance`.
    """

    kind = "kmeans"
    findings = ("centers", "profile", "importance")
    tunable = ("k", "restarts")

    k: int = Field(ge=1, le=1_000, description="The number of clusters.")
    scale: bool = Field(True, description="Divide each number by its standard deviation.")
    restarts: int = Field(10, ge=1, le=1_000, description="The best of this many k-means++ starts is kept.")

    @model_validator(mode="before")
    @classmethod
    def _tuned_k_will_do(cls, given: Any) -> Any:
        tuned = isinstance(given, dict) and isinstance(given.get("tune"), dict) and given["tune"].get("k")
        return {"k": tuned[0], **given} if tuned and isinstance(tuned, list) else given

    def spec(self, rows: Table, target: Column | None = None) -> TrainingSpec:
        return replace(super().spec(rows), scale=self.scale)

    def fit(self, data: Dataset) -> Model:
        from chainwf.algorithms.ml.kmeans import train

        return train(data, self.k, self.restarts, self.seed)

    def steps(self, context: Context) -> dict[str, Step]:
        chosen = self.spec(context.table(self.input)).features if self.features else None

        def centers(model: Model) -> Derived:
            columns = chosen or model.signature.features
            return Derived(_centers(columns), lambda: summaries.centers(model, [column.name for column in columns]))

        return super().steps(context) | {"centers": DeferredScan(_centers(chosen) if chosen else None, centers)}


def _centers(features: Any) -> Schema:
    own = [Column(c.name, NUMBER if c.family in ("numbers", "dates") else TEXT) for c in features]
    return Schema.of([Column(unused_name("cluster", [column.name for column in own]), INTEGER), *own])


def _with_positive(spec: TrainingSpec, whole: Dataset) -> TrainingSpec:
    """So that it is the same class in every fold."""
    target = whole.target
    return replace(spec, positive=target.classes[target.positive]) if target and target.positive is not None else spec


def _of_folds(folds: Sequence[int]) -> exp.Expr:
    return exp.In(this=trees.column(_FOLD), expressions=list(map(trees.literal, folds)))


def _in_folds(whole: Dataset, spec: TrainingSpec, folds: Sequence[int]) -> Dataset:
    from chainwf.algorithms.ml.features import survey

    return survey(whole.context, whole.stored, spec, _of_folds(folds))


def _task(spec: TrainingSpec) -> Task:
    return "classification" if spec.has_classes else "regression" if spec.target else "clustering"


def _values(spec: TrainingSpec, rows: Table) -> list[exp.Expr]:
    values = {column.name: value_of(column, column) for column in spec.features}
    if spec.target:
        values[spec.target.name] = target_of(rows.column(spec.target.name), spec.target)
    return [trees.named(value, slot(name)) for name, value in values.items()]


def _judged(rows: Rows) -> Outcome:
    model = read_model(str(rows[0][0]))
    expected = [note for note in model.notes if note.endswith(ID_LIKE)]
    best = [
        f"{name} = {value}" for trial in model.trials or () if trial.is_best for name, value in trial.settings.items()
    ]
    note = "; ".join([f"{counted(len(model.features), 'feature')}, {counted(model.rows, 'row')}", *best, *expected])
    return Outcome(model, note, [note for note in model.notes if note not in expected])
