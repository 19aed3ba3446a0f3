"""Rows that are written in the workflow."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field
from sqlglot import exp

from chainwf.components import constants
from chainwf.components.base import Component, Context
from chainwf.core.errors import NodeError
from chainwf.core.plan.schema import UNTYPED, Schema, folded
from chainwf.core.plan.steps import Query, Steps
from chainwf.core.sql import trees
from chainwf.core.workflow.tree import Scalar


class Values(Component):
    """Rows written in the workflow. A column whose values are of several kinds is text."""

    rows: list[dict[str, Any]] = Field(min_length=1, description="A mapping for each row.")

    def steps(self, context: Context) -> Steps:
        return {"": Query(query_of_rows(self.rows, Schema()))}


def query_of_rows(records: Sequence[dict[str, Any]], types: Schema) -> exp.Select:
    columns = _by_name(records)
    for name in columns:
        if column := types.find(name):
            cells = (record.get(name, Scalar()) for record in records)
            columns[name] = [
                constants.constant(cell, column.type) if isinstance(cell, Scalar) else trees.cast(value, column.type)
                for cell, value in zip(cells, columns[name], strict=True)
            ]
    rows = [exp.Tuple(expressions=list(row)) for row in zip(*columns.values(), strict=True)]
    alias = exp.TableAlias(this=trees.name("rows"), columns=list(map(trees.name, columns)))
    return exp.Select(expressions=[exp.Star()], from_=exp.From(this=exp.Values(expressions=rows, alias=alias)))


def _by_name(rows: Sequence[dict[str, Any]]) -> dict[str, list[exp.Expr]]:
    spellings: dict[str, str] = {}
    for name in (name for row in rows for name in row):
        if spellings.setdefault(folded(name), name) != name:
            raise NodeError(f"'{name}' is also spelt '{spellings[folded(name)]}'", setting="rows")
    if not spellings or "" in spellings:
        raise NodeError("a row needs columns, and each column a name", setting="rows")
    return {name: _typed(name, [row.get(name, Scalar()) for row in rows]) for name in spellings.values()}


def _typed(name: str, cells: list[Any]) -> list[exp.Expr]:
    present = [cell for cell in cells if not (isinstance(cell, Scalar) and cell.value is None)]
    if all(isinstance(cell, Scalar) for cell in present):
        type = constants.common_type(present)
        return [exp.Null() if type == UNTYPED else constants.constant(cell, type) for cell in cells]
    if all(isinstance(cell, list) for cell in present):
        items = iter(_typed(name, [item for cell in present for item in cell]))
        nested = iter([trees.array([next(items) for _ in cell]) for cell in present])
    elif all(isinstance(cell, dict) for cell in present):
        fields = _by_name(present)
        nested = (trees.struct(dict(zip(fields, row, strict=True))) for row in zip(*fields.values(), strict=True))
    else:
        raise NodeError(f"the column '{name}' mixes single values, lists and mappings", setting="rows")
    return [exp.Null() if isinstance(cell, Scalar) else next(nested) for cell in cells]
