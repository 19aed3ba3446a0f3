"""Turn values written in a workflow into SQL of the right type."""

import datetime
from collections.abc import Sequence

from sqlglot import exp

from chainwf.components.base import Context
from chainwf.core.errors import NodeError, excerpt
from chainwf.core.plan.relations import EmbeddedEngine, Statement
from chainwf.core.plan.schema import BOOLEAN, DATE, INSTANT, INTEGER, NUMBER, TEXT, UNTYPED, Column
from chainwf.core.sql import trees
from chainwf.core.workflow.tree import Scalar

_TYPES = {bool: BOOLEAN, int: INTEGER, float: NUMBER, datetime.date: DATE, datetime.datetime: INSTANT}
_WIDER = {frozenset({INTEGER, NUMBER}): NUMBER, frozenset({DATE, INSTANT}): INSTANT}


def common_type(cells: Sequence[Scalar]) -> str:
    """The type that holds them all without loss; text if no other does."""
    values = [value for cell in cells if (value := cell.value) is not None]
    types = frozenset(_TYPES.get(type(value), TEXT) for value in values)
    if len(types) < 2:
        return next(iter(types), UNTYPED)
    exact = all(abs(value) <= 2**53 for value in values if isinstance(value, int))
    return _WIDER.get(types, TEXT) if exact else TEXT


def constant(cell: Scalar, type: str) -> exp.Expr:
    value = cell.value
    if value is None:
        return trees.cast(exp.Null(), type)
    text = repr(value) if isinstance(value, float) and type != TEXT else str(cell)
    if isinstance(value, datetime.datetime) and type != TEXT:
        text = value.isoformat()
    return trees.cast(trees.literal(text), type)


def values_of(column: Column, cells: Sequence[Scalar], context: Context) -> list[exp.Expr]:
    """The cells as values of a column. One that the column cannot hold is an error."""
    type = TEXT if column.type == UNTYPED else column.type
    require_fitting(column, cells, context.embedded, context.timezone)
    return [constant(cell, type) for cell in cells]


def require_fitting(column: Column, cells: Sequence[Scalar], embedded: EmbeddedEngine, timezone: str) -> None:
    if (type := column.type) not in (TEXT, UNTYPED) and (given := [cell for cell in cells if cell.value is not None]):
        fits = trees.expression("$cast IS NOT NULL", cast=trees.cast(trees.column("x"), type, safely=True))
        if column.is_whole:  # A cast would round.
            fits = trees.expression("$fits AND try_cast(x AS DOUBLE) % 1 = 0", fits=fits)
        texts = trees.array(trees.literal(str(cell.value if isinstance(cell.value, float) else cell)) for cell in given)
        tree = trees.select("SELECT $fits FROM unnest($texts) AS t(x)", fits=fits, texts=texts)
        verdicts = embedded.values(Statement(tree, {}, timezone))
        for cell, (good,) in zip(given, verdicts, strict=True):
            if not good:
                message = f"the column '{column.name}' is {column.type}, so it never holds {excerpt(cell)}"
                raise NodeError(message, source=cell)
