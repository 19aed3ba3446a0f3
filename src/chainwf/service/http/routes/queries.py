"""SQL scripts: running one, the caller's earlier ones, and their whole results."""

import re
from typing import Literal

from fastapi import APIRouter, Response
from pydantic import Field

from chainwf.analysis.charts.pictures import Page, Picture
from chainwf.core.plan.chart_spec import Aggregate
from chainwf.core.workflow.reader import MAX_BYTES
from chainwf.service import query_history
from chainwf.service.accounts import quotas
from chainwf.service.http.dependencies import Body, Children, Here, Params, Text
from chainwf.service.http.routes.downloads import EscapeFormulas, ExportFormat, Paging, export_of
from chainwf.service.http.routes.files import Download
from chainwf.service.query_history import PastQuery
from chainwf.service.sandbox.tasks import queries, query_results
from chainwf.service.sandbox.tasks.queries import Answer, ModelColumns, ScriptRequest

_STORES = re.compile(r"(?i)\b(create|insert)\s")

router = APIRouter(tags=["queries"])


class Script(Body):
    query: str = Field(max_length=MAX_BYTES, description="Statements, set apart by ';'.")
    dialect: Literal["duckdb", "hive"] = "duckdb"
    params: Params = {}
    explain: bool = Field(False, description="As if the last statement began with EXPLAIN.")
    keep: bool = Field(False, description="Add it to the caller's history, and keep all its rows for a while.")


class ResultChart(Body):
    """These are settings of a `chart` node."""

    kind: Literal["line", "bar", "pie", "scatter", "heatmap", "map", "number"]
    x: Text | None = None
    y: list[Text] = Field([], max_length=20)
    series: Text | None = None
    value: Text | None = None
    aggregate: Aggregate = "sum"
    stacked: bool = False


@router.post("/sql")
def run_sql(access: Here, sandbox: Children, given: Script) -> Answer:
    """Run a script on the workspace's files and catalogue, for at most a minute, and give its first 1,000 rows."""
    access.require_writable()
    if _STORES.search(given.query):
        quotas.require_room(access.store, access.workspace)
    script = ScriptRequest(given.query, given.dialect, given.params, given.explain)
    if given.keep:
        return query_history.run(access, sandbox, script)
    return sandbox.ask(access, queries.answer, script, None)


@router.get("/queries")
def list_queries(access: Here) -> list[PastQuery]:
    """The caller's own history, the newest first."""
    return query_history.listed(access)


@router.delete("/queries", status_code=204)
def forget_queries(access: Here) -> None:
    query_history.clear(access)


@router.get("/queries/{id}/rows")
def get_query_rows(access: Here, sandbox: Children, id: str, paging: Paging) -> Page:
    return sandbox.ask(access, query_results.page, query_history.result_of(access, id), paging)


@router.get("/queries/{id}/download", response_class=Download)
def download_query(
    access: Here, sandbox: Children, id: str, format: ExportFormat = "csv", escape_formulas: EscapeFormulas = True
) -> Response:
    """All the rows that the query gave. It is not run again."""
    folder = query_history.result_of(access, id)
    return export_of(access, sandbox, "result", format, query_results.export, folder, format, escape_formulas)


@router.post("/queries/{id}/chart")
def chart_query(access: Here, sandbox: Children, id: str, given: ResultChart) -> Picture:
    return sandbox.ask(
        access, query_results.chart, query_history.result_of(access, id), given.model_dump(exclude_none=True)
    )


@router.get("/models/{name}")
def describe_model(access: Here, sandbox: Children, name: str) -> ModelColumns:
    """A model of the catalogue."""
    return sandbox.ask(access, queries.model_columns, name)
