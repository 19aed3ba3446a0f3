"""Components that apply a model to rows."""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict
from functools import partial
from operator import itemgetter
from typing import TYPE_CHECKING

from pydantic import Field
from sqlglot import exp

from chainwf.algorithms.models import formulas
from chainwf.algorithms.models.inputs import slot, target_of, values_for
from chainwf.algorithms.models.model import Model
from chainwf.components.base import Component, Context
from chainwf.components.fields import Input
from chainwf.components.ml.learner import SCORES, finding, nearby, one_cell, schema_of
from chainwf.core.errors import NodeError
from chainwf.core.plan.engine import BatchFunction
from chainwf.core.plan.procedure_context import ProcedureContext
from chainwf.core.plan.relations import Rows, Stored
from chainwf.core.plan.schema import INTEGER, NUMBER, TEXT, Column, Schema, folded
from chainwf.core.plan.steps import BatchMap, Outcome, Procedure, Query, Steps
from chainwf.core.plan.table import Table, require_distinct
from chainwf.core.sql import trees

if TYPE_CHECKING:
    import pyarrow as pa

_PREDICTION, _PROBABILITY = "__chainwf_prediction", "__chainwf_probability"
_DETAILS = {
    "confusion": schema_of(actual=TEXT, predicted=TEXT, rows=INTEGER),
    "classes": schema_of(label=TEXT, rows=INTEGER, precision=NUMBER, recall=NUMBER, f1=NUMBER, auc=NUMBER),
    "roc": schema_of(label=TEXT, threshold=NUMBER, false_positive_rate=NUMBER, true_positive_rate=NUMBER),
}


class _Applying(Component):
    input: Input = Field(description="The rows.")
    model: Input = Field(description="A trainer, or a `load_model`.")


class Predict(_Applying):
    """Add `prediction`, in the target's type or a cluster's number, and for a classifier `probability`.

    With two classes, it is the probability of the positive one; with more, of the predicted one.
    """

    into: str = Field("prediction", min_length=1, description="The name of the column with the prediction.")

    def added(self) -> set[str]:
        """The folded names of the columns that it may add."""
        return {folded(self.into), "probability"}

    def steps(self, context: Context) -> Steps:
        rows, (signature, model) = context.table(self.input), context.model(self.model)
        values = values_for((model.signature if model else signature).features, rows)
        scored, prediction, probability = _scored(model, rows, values, context) if model else (rows, exp.Null(), None)
        added = {self.into: trees.cast(prediction, signature.target.type if signature.target else INTEGER)}
        if signature.task == "classification":
            require_distinct([self.into, "probability"], "into")
            added["probability"] = trees.cast(probability or exp.Null(), NUMBER)
        for name in filter(rows.schema.find, added):
            context.warn(NodeError(f"the column '{name}' is replaced", "to keep it, rename it first", setting="input"))
        return {"": Query(scored.instead_of_added(rows, added))}


def _scored(
    model: Model, rows: Table, values: dict[str, exp.Expr], context: Context
) -> tuple[Table, exp.Expr, exp.Expr | None]:
    """The rows with more columns, and how the prediction and its probability follow from those."""
    if formulas.is_small(model):
        layers, prediction, probability = formulas.layers(model, values)
        scored = rows
        for number, layer in enumerate(filter(None, layers)):
            scored = context.intermediate(f"scoring{number}", scored.instead_of_added(rows, layer))
        return scored, prediction, probability
    type = TEXT if model.classes else NUMBER if model.target else INTEGER
    schema = Schema.of([*rows.schema, Column(_PREDICTION, type), Column(_PROBABILITY, NUMBER)])
    inputs = context.intermediate("inputs", rows.with_columns(values))
    types = Schema(schema.columns[-2:])
    kernel = BatchMap(inputs, partial(_kernel, model), types, schema, context.keep(lambda: _digest(model)))
    return context.intermediate("scored", kernel), trees.column(_PREDICTION), trees.column(_PROBABILITY)


def _digest(model: Model) -> str:
    return hashlib.sha256(model.text().encode()).hexdigest()


def _kernel(model: Model) -> BatchFunction:
    from chainwf.algorithms.models.scorer import Scorer

    scorer, inputs = Scorer(model), [slot(feature.name) for feature in model.features]

    def scored(batch: pa.RecordBatch) -> pa.RecordBatch:
        prediction, probability = scorer.columns(batch)
        return (
            batch.drop_columns(inputs).append_column(_PREDICTION, prediction).append_column(_PROBABILITY, probability)
        )

    return scored


class Evaluate(_Applying):
    """Measure a model on rows that have its target.

    The result is one row: `accuracy`, `precision`, `recall`, `f1` and `auc`; or `rmse`, `mae` and `r2`; or `inertia`.
    For a classifier, the ports `confusion`, `classes` and `roc` have the details.
    """

    def ports(self) -> tuple[str, ...]:
        return ("", *_DETAILS)

    def steps(self, context: Context) -> Steps:
        rows, (signature, model) = context.table(self.input), context.model(self.model)
        values = values_for((model.signature if model else signature).features, rows)
        if target := signature.target:
            values_for([target], rows)
            values[slot(target.name)] = target_of(rows.column(target.name), target)
        query = rows.select([trees.named(value, name) for name, value in values.items()] or [exp.Star()])
        names = SCORES[signature.task]
        return {
            "#measures": Procedure(
                query, nearby(partial(_measured, model)), schema_of(found=TEXT), "evaluate", _judged
            ),
            "": finding(schema_of(**dict.fromkeys(names, NUMBER)), lambda found: [map(found["scores"].get, names)]),
            **{port: finding(schema, itemgetter(port)) for port, schema in _DETAILS.items()},
        }


def _measured(model: Model, context: ProcedureContext, stored: Stored) -> Stored:
    from chainwf.algorithms.ml.metrics import measure

    return one_cell(context, "found", json.dumps(asdict(measure(context, stored, model))))


def _judged(rows: Rows) -> Outcome:
    found = json.loads(str(rows[0][0]))
    return Outcome(found, found["note"], found["remarks"])
