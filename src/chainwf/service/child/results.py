"""Read a run's stored results: a page at a time, or whole into a file."""

import decimal
import json
import math
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from sqlglot import exp

from chainwf.components.writing import without_formulas
from chainwf.dialect import trees
from chainwf.engines.duckdb import DuckDBEngine
from chainwf.errors import excerpt
from chainwf.plan.protocols import Calculator, FileFormat, FileTarget, Statement
from chainwf.plan.schema import BOOLEAN, TEXT, Column, Schema
from chainwf.planner import ordering
from chainwf.runtime.cache import Kept, kept_rows
from chainwf.runtime.ledger import stages_in
from chainwf.service import records
from chainwf.service.child.serving import Parent
from chainwf.service.refusals import NotFound, Refusal
from chainwf.workflow.graph import Ref

_LONGEST_SHOWN = 1_000
_MOST_PAGE_CHARACTERS = 50_000_000


@cache
def engine_for(parent: Parent) -> DuckDBEngine:
    return DuckDBEngine(memory=parent.engine_memory, spill=parent.home / "cache" / "spill")


def page(
    parent: Parent, run: str, name: str, offset: int, limit: int, sort: str | None, descending: bool, as_text: bool
) -> records.Page:
    kept = found(parent, run, name)
    if sort is not None and not kept.columns.find(sort):
        raise Refusal(f"no column {excerpt(sort)} to sort by")
    first = [trees.ordered(trees.column(sort), descending)] if sort else []
    statement = _in_order(kept, first)
    statement = replace(statement, tree=statement.tree.limit(limit).offset(offset))
    rows = cells(engine_for(parent), statement, kept.columns, as_text)
    return records.Page(columns=described(kept.columns), rows=rows, total=kept.stored.rows)


def export(parent: Parent, run: str, name: str, format: FileFormat, escape: bool, path: Path) -> None:
    kept = found(parent, run, name)
    statement = _in_order(kept, [])
    if format == "csv" and escape:
        tree = trees.select("SELECT $items FROM $rows", items=without_formulas(kept.columns), rows=statement.tree)
        statement = replace(statement, tree=tree)
    with engine_for(parent).session() as session:
        if format == "xlsx":
            from chainwf.connectors.files.workbooks import write_workbook

            write_workbook(session, statement, kept.columns, path)
        else:
            session.export(statement, FileTarget(path, format))


def found(parent: Parent, run: str, name: str) -> Kept:
    if kept := kept_rows(stages_in(parent.home / "runs" / run), Ref.parse(name)):
        return kept
    hint = "a run keeps its ends, nodes with  persist: true , and those named in 'show'"
    raise NotFound(f"the run has no stored result {excerpt(name)}", hint)


def described(schema: Schema) -> list[records.Column]:
    return [records.Column(name=column.name, type=column.type.strip('"'), family=column.family) for column in schema]


def cells(calculator: Calculator, statement: Statement, schema: Schema, as_text: bool) -> list[list[Any]]:
    """JSON's own values where it has exact ones, and else text. With `as_text`, all are text, and cut short."""
    items = []
    for column in schema:
        value: exp.Expr = trees.column(column.name)
        if column.family == "nested values" and not as_text:
            value = trees.call("to_json", value)
        value = trees.cast(value, TEXT)
        if as_text:
            template = "CASE WHEN length($x) > $most THEN left($x, $most) || '…' ELSE $x END"
            value = trees.expression(template, x=value, most=trees.literal(_LONGEST_SHOWN))
        items.append(value)
    tree = trees.select("SELECT $items FROM $rows", items=items, rows=statement.tree)
    rows: list[Any] = calculator.values(replace(statement, tree=tree))
    if sum(len(cell) for row in rows for cell in row if cell) > _MOST_PAGE_CHARACTERS:
        raise Refusal(
            f"the page is larger than the limit of {_MOST_PAGE_CHARACTERS:,} characters", "ask for fewer rows"
        )
    return [list(row if as_text else map(_typed, row, schema)) for row in rows]


def _typed(text: str | None, column: Column) -> object:
    if text is None:
        return None
    if column.is_whole:
        return int(text)
    if column.family == "numbers":
        number = float(text)
        return number if math.isfinite(number) and decimal.Decimal(repr(number)) == decimal.Decimal(text) else text
    if column.family == "nested values":
        return json.loads(text, parse_constant=str)
    return text == "true" if column.type == BOOLEAN else text


def _in_order(kept: Kept, first: list[exp.Expr]) -> Statement:
    """Ties keep the stored order, so that no row is on two pages."""
    tree = trees.select("SELECT $columns FROM rows", columns=trees.columns(kept.columns.names))
    if keys := [*first, *ordering.sort_keys(kept.order)]:
        tree = tree.order_by(*keys, trees.ordered(trees.expression("row_number() OVER ()")))
    return Statement(tree, {"rows": kept.stored}, kept.timezone)
