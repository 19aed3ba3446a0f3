"""Read a run's stored results: a page at a time, or whole into a file."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from sqlglot import exp

from chainwf.analysis.charts.pages import cells, described
from chainwf.analysis.charts.pictures import Page
from chainwf.components.io.write import without_formulas
from chainwf.connectors.files.sinks import export_file
from chainwf.core.errors import excerpt
from chainwf.core.plan.engine import FileFormat, FileTarget
from chainwf.core.plan.relations import Statement
from chainwf.core.sql import trees
from chainwf.core.workflow.graph import Ref
from chainwf.engines.duckdb import DuckDBEngine
from chainwf.planner import row_order
from chainwf.runtime.state.cache import Kept, kept_rows
from chainwf.runtime.state.run_store import stages_in
from chainwf.service.refusals import NotFound, Refusal
from chainwf.service.sandbox.process import TaskContext


@cache
def engine_for(context: TaskContext) -> DuckDBEngine:
    return DuckDBEngine(memory=context.engine_memory, spill=context.spill)


def page(
    context: TaskContext,
    run: str,
    name: str,
    offset: int,
    limit: int,
    sort: str | None,
    descending: bool,
    as_text: bool,
) -> Page:
    kept = found(context, run, name)
    if sort is not None and not kept.columns.find(sort):
        raise Refusal(f"no column {excerpt(sort)} to sort by")
    first = [trees.ordered(trees.column(sort), descending)] if sort else []
    statement = in_order(kept, first)
    statement = replace(statement, tree=statement.tree.limit(limit).offset(offset))
    rows = cells(engine_for(context), statement, kept.columns, as_text)
    return Page(columns=described(kept.columns), rows=rows, total=kept.stored.rows)


def export(context: TaskContext, run: str, name: str, format: FileFormat, escape: bool, path: Path) -> None:
    write_rows(engine_for(context), in_order(found(context, run, name), []), format, escape, path)


def write_rows(engine: DuckDBEngine, rows: Statement, format: FileFormat, escape: bool, path: Path) -> None:
    """With `escape`, a CSV file holds nothing that a spreadsheet would run. A workbook never does."""
    schema = engine.describe(rows)
    if format == "csv" and escape:
        tree = trees.select("SELECT $items FROM $rows", items=without_formulas(schema), rows=rows.tree)
        rows = replace(rows, tree=tree)
    with engine.session() as session:
        export_file(session, rows, schema, FileTarget(path, format))


def found(context: TaskContext, run: str, name: str) -> Kept:
    if kept := kept_rows(stages_in(context.run_folder(run)), Ref.parse(name)):
        return kept
    hint = "a run keeps its ends, nodes with  persist: true , and those named in 'show'"
    raise NotFound(f"the run has no stored result {excerpt(name)}", hint)


def in_order(kept: Kept, first: list[exp.Expr]) -> Statement:
    """Ties keep the stored order, so that no row is on two pages."""
    tree = trees.select("SELECT $columns FROM rows", columns=trees.columns(kept.columns.names))
    if keys := [*first, *row_order.sort_keys(kept.order)]:
        tree = tree.order_by(*keys, trees.ordered(trees.expression("row_number() OVER ()")))
    return Statement(tree, {"rows": kept.stored}, kept.timezone)
