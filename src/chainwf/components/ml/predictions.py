"""Components that apply a model to rows."""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict
from functools import partial
from operator import methodcaller
from typing import TYPE_CHECKING

from pydantic import Field
from sqlglot import exp

from chainwf.algorithms.models import formulas
from chainwf.algorithms.models.inputs import slot, target_of, values_for
from chainwf.algorithms.models.model import Model
from chainwf.components.base import Component, Context
from chainwf.components.fields import Input
from chainwf.components.ml.drift import DRIFT, drift_steps
from chainwf.components.ml.learner import SCORES, finding, nearby, one_cell, schema_of
from chainwf.connectors.fixed_rows import FixedRows
from chainwf.core.errors import NodeError
from chainwf.core.plan.engine import BatchFunction
from chainwf.core.plan.procedure_context import ProcedureContext
from chainwf.core.plan.relations import Rows, Stored
from chainwf.core.plan.schema import INTEGER, NUMBER, TEXT, Column, Schema, folded
from chainwf.core.plan.steps import BatchMap, Outcome, Procedure, Query, Scan, Steps
from chainwf.core.plan.table import Signature, Table, require_distinct
from chainwf.core.sql import trees
from chainwf.core.workflow.settings import Settings

if TYPE_CHECKING:
    import pyarrow as pa

_PREDICTION, _PROBABILITY = "__chainwf_prediction", "__chainwf_probability"
_DETAILS = {
    "confusion": schema_of(actual=TEXT, predicted=TEXT, rows=INTEGER),
    "classes": schema_of(label=TEXT, rows=INTEGER, precision=NUMBER, recall=NUMBER, f1=NUMBER, auc=NUMBER),
    "roc": schema_of(label=TEXT, threshold=NUMBER, false_positive_rate=NUMBER, true_positive_rate=NUMBER),
    "lift": schema_of(
        label=TEXT, share=NUMBER, threshold=NUMBER, rows=NUMBER, positives=NUMBER, gain=NUMBER, lift=NUMBER
    ),
    "calibration": schema_of(label=TEXT, low=NUMBER, high=NUMBER, rows=INTEGER, predicted=NUMBER, actual=NUMBER),
}
_REASONS = Schema(
    (Column("__chainwf_reasons", "STRUCT(feature VARCHAR, effect DOUBLE)[]"), Column("__chainwf_base", NUMBER))
)


class _Applying(Component):
    input: Input = Field(description="The rows.")
    model: Input = Field(description="A trainer, or a `load_model`.")
    threshold: float | None = Field(
        None, ge=0, le=1, description="Of two classes, the positive one is predicted from this probability on."
    )

    def require_two_classes(self, signature: Signature, model: Model | None, *settings: str) -> None:
        for setting in (setting for setting in settings if getattr(self, setting) is not None):
            if signature.task != "classification" or (model and len(model.classes) != 2):
                raise NodeError(f"'{setting}' is for a model of two classes", setting=setting)


class Predict(_Applying):
    """Add `prediction`, in the target's type or a cluster's number, and for a classifier `probability`.

    With two classes, it is the probability of the positive one; with more, of the predicted one.
    It warns if the rows have drifted from those of training, and the port `drift` has the figures for each feature.
    """

    into: str = Field("prediction", min_length=1, description="The name of the column with the prediction.")

    reasons: int | None = Field(
        None,
        ge=1,
        le=2_000,
        description="Add `reasons`, with so many features and their effects, and their `base` value.",
    )
    check_drift: bool = Field(True, description="It takes a pass over the rows. Without it, the port `drift` is empty.")

    def ports(self) -> tuple[str, ...]:
        return ("", "drift")

    def added(self) -> set[str]:
        """The folded names of the columns that it may add."""
        return {folded(self.into), "probability", *(("reasons", "base") if self.reasons else ())}

    def steps(self, context: Context) -> Steps:
        rows, (signature, model) = context.table(self.input), context.model(self.model)
        values = values_for((model.signature if model else signature).features, rows)
        self.require_two_classes(signature, model, "threshold")
        self._require_explicable(signature, model)
        scored, prediction, probability = (
            _scored(model, rows, values, self.reasons, context) if model else (rows, exp.Null(), None)
        )
        if model and model.target and probability and self.threshold is not None:
            first, second = map(trees.literal, model.classes[:: -1 if model.target.positive else 1])
            test = trees.expression(
                "round($x, 12) >= $bar", x=probability, bar=trees.cast(trees.literal(self.threshold), NUMBER)
            )
            prediction = trees.case([(test, first)], second)
        added = {self.into: trees.cast(prediction, signature.target.type if signature.target else INTEGER)}
        if signature.task == "classification":
            require_distinct([self.into, "probability"], "into")
            added["probability"] = trees.cast(probability or exp.Null(), NUMBER)
        for name, column in zip(("reasons", "base"), _REASONS if self.reasons else (), strict=False):
            require_distinct([self.into, name], "into")
            added[name] = trees.column(column.name) if model else trees.cast(exp.Null(), column.type)
        for name in filter(rows.schema.find, added):
            context.warn(NodeError(f"the column '{name}' is replaced", "to keep it, rename it first", setting="input"))
        steps: Steps = {"drift": Scan(FixedRows(DRIFT))}
        if model and values and self.check_drift:
            steps = drift_steps(model, context.keep(lambda: _digest(model)), rows, values, context)
        return {"": Query(scored.instead_of_added(rows, added)), **steps}

    def _require_explicable(self, signature: Signature, model: Model | None) -> None:
        if self.reasons and signature.task == "clustering":
            raise NodeError("clusters have no reasons", "the port 'profile' tells them apart", setting="reasons")
        if self.reasons and model and model.ensemble and not all(tree.rows for tree in model.ensemble.trees):
            message = "these boosted trees were saved without the counts that reasons need"
            raise NodeError(message, "train the model again", setting="reasons")


def _scored(
    model: Model, rows: Table, values: dict[str, exp.Expr], reasons: int | None, context: Context
) -> tuple[Table, exp.Expr, exp.Expr | None]:
    """The rows with more columns, and how the prediction and its probability follow from those."""
    if formulas.is_small(model) and not reasons:
        layers, prediction, probability = formulas.layers(model, values)
        scored = rows
        for number, layer in enumerate(filter(None, layers)):
            scored = context.intermediate(f"scoring{number}", scored.instead_of_added(rows, layer))
        return scored, prediction, probability
    type = TEXT if model.classes else NUMBER if model.target else INTEGER
    schema = Schema.of(
        [*rows.schema, Column(_PREDICTION, type), Column(_PROBABILITY, NUMBER), *(_REASONS if reasons else ())]
    )
    inputs = context.intermediate("inputs", rows.with_columns(values))
    types = Schema(schema.columns[len(rows.schema) :])
    kernel = BatchMap(
        inputs,
        partial(_kernel, model, reasons),
        types,
        schema,
        context.keep(lambda: _digest(model)) + str(reasons or ""),
    )
    return context.intermediate("scored", kernel), trees.column(_PREDICTION), trees.column(_PROBABILITY)


def _digest(model: Model) -> str:
    return hashlib.sha256(model.text().encode()).hexdigest()


def _kernel(model: Model, reasons: int | None) -> BatchFunction:
    from chainwf.algorithms.models.reasons import Explainer
    from chainwf.algorithms.models.scorer import Scorer

    scorer, inputs = Scorer(model), [slot(feature.name) for feature in model.features]
    explainer = Explainer(model) if reasons else None

    def scored(batch: pa.RecordBatch) -> pa.RecordBatch:
        result, added = batch.drop_columns(inputs), scorer.columns(batch)
        explained = explainer.columns(batch, reasons) if explainer and reasons else ()
        for name, cells in zip((_PREDICTION, _PROBABILITY, *_REASONS.names), (*added, *explained), strict=False):
            result = result.append_column(name, cells)
        return result

    return scored


class ErrorCosts(Settings):
    """What each kind of mistake costs, in any unit."""

    false_positive: float = Field(ge=0, le=1e15, description="Of a row that is wrongly taken for positive.")
    false_negative: float = Field(ge=0, le=1e15, description="Of a positive row that is missed.")


class Evaluate(_Applying):
    """Measure a model on rows that have its target.

    The result is one row: `accuracy`, `precision`, `recall`, `f1` and `auc`; or `rmse`, `mae` and `r2`; or `inertia`.
    For a classifier, the ports `confusion`, `classes`, `roc`, `lift` and `calibration` have the details.
    """

    costs: ErrorCosts | None = Field(
        None, description="Adds `best_threshold`, and `best_cost`, which these rows have at it."
    )

    def ports(self) -> tuple[str, ...]:
        return ("", *_DETAILS)

    def steps(self, context: Context) -> Steps:
        rows, (signature, model) = context.table(self.input), context.model(self.model)
        values = values_for((model.signature if model else signature).features, rows)
        if target := signature.target:
            values_for([target], rows)
            values[slot(target.name)] = target_of(rows.column(target.name), target)
        query = rows.select([trees.named(value, name) for name, value in values.items()] or [exp.Star()])
        self.require_two_classes(signature, model, "threshold", "costs")
        costs = (self.costs.false_positive, self.costs.false_negative) if self.costs else None
        names = (*SCORES[signature.task], *(("best_threshold", "best_cost") if costs else ()))
        measure = nearby(partial(_measured, model, self.threshold, costs))
        return {
            "#measures": Procedure(
                query, measure, schema_of(found=TEXT), f"evaluate {self.threshold} {costs}", _judged
            ),
            "": finding(schema_of(**dict.fromkeys(names, NUMBER)), lambda found: [map(found["scores"].get, names)]),
            **{port: finding(schema, methodcaller("get", port, ())) for port, schema in _DETAILS.items()},
        }


def _measured(
    model: Model, threshold: float | None, costs: tuple[float, float] | None, context: ProcedureContext, stored: Stored
) -> Stored:
    from chainwf.algorithms.ml.metrics import measure

    return one_cell(context, "found", json.dumps(asdict(measure(context, stored, model, None, threshold, costs))))


def _judged(rows: Rows) -> Outcome:
    found = json.loads(str(rows[0][0]))
    return Outcome(found, found["note"], found["remarks"])
