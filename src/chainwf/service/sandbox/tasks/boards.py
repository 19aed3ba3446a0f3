"""Draw stored runs' charts. A run notes what they are, so that they outlive changes to the workflow."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

from chainwf.analysis.charts.chart_set import ChartSelection, ChartSet, StoredChart
from chainwf.analysis.charts.pages import PageRequest, page_of
from chainwf.analysis.charts.pictures import Board, ChartCard, ChartWarning, Page, Source
from chainwf.analysis.charts.report import report_of
from chainwf.core.plan.chart_spec import ChartSpec
from chainwf.core.plan.engine import FileFormat
from chainwf.core.plan.relations import Statement
from chainwf.core.workflow.graph import Ref
from chainwf.core.workflow.header import Dashboard
from chainwf.planner import row_order
from chainwf.runtime.state.cache import kept_rows
from chainwf.runtime.state.run_store import stages_in
from chainwf.service.refusals import NotFound
from chainwf.service.sandbox.answers import RememberingEngine
from chainwf.service.sandbox.process import TaskContext
from chainwf.service.sandbox.tasks.results import engine_for, write_rows

VERSION = 1
_LIVE_SECONDS = 2
_GONE = ChartWarning(kind="deleted", message="the results of its run were deleted: run it again", run=None)


@dataclass(frozen=True)
class WantedChart:
    """Without a `source`, no run has drawn it."""

    card: ChartCard
    node: str
    source: Source | None


def note(folder: Path, drawings: Sequence[ChartSpec], dashboard: Dashboard | None, is_live: bool) -> None:
    settings = (dashboard or Dashboard.model_validate({})).model_dump()
    settings["refresh"] = settings["refresh"] or (_LIVE_SECONDS if is_live else None)
    (folder / "charts.draft").write_text(
        json.dumps({"version": VERSION, "charts": list(map(asdict, drawings)), **settings})
    )
    (folder / "charts.draft").replace(folder / "charts.json")


def board(context: TaskContext, title: str, wanted: Sequence[WantedChart], selection: ChartSelection) -> Board:
    charts, refresh = _opened(context, wanted)
    pictures, places = charts.pictures(selection), {chart.key: place for place, chart in enumerate(charts.charts)}
    for one in wanted:
        if (place := places.get(one.card["key"])) is not None:
            picture = pictures[place]
            picture["source"], picture["error"] = one.source, picture["error"] and context.cleaned(picture["error"])
            one.card["picture"], one.card["title"] = place, picture["title"]
            if zone := charts.foreign_zone(charts.charts[place]):
                picture["notes"].append(f"its times are in {zone}")
        elif one.source:
            one.card["warning"] = _GONE
    return Board(
        title=title,
        cards=[one.card for one in wanted],
        pictures=pictures,
        filters=charts.filters(),
        refresh=refresh,
        timezone=charts.timezone,
        times=charts.times(),
    )


def report(context: TaskContext, source: Source, wanted: Sequence[WantedChart]) -> bytes:
    about = f"The run {source['run']}" + (f", which ended at {source['ended']}." if source["ended"] else ", so far.")
    return report_of(source["workflow"], about, board(context, "", wanted, ChartSelection())["pictures"])


def page(
    context: TaskContext, wanted: Sequence[WantedChart], key: str, selection: ChartSelection, request: PageRequest
) -> Page:
    return page_of(engine_for(context), _rows_behind(context, wanted, key, selection), request)


def export(
    context: TaskContext,
    wanted: Sequence[WantedChart],
    key: str,
    selection: ChartSelection,
    format: FileFormat,
    escape: bool,
    path: Path,
) -> None:
    write_rows(engine_for(context), _rows_behind(context, wanted, key, selection), format, escape, path)


def _rows_behind(context: TaskContext, wanted: Sequence[WantedChart], key: str, selection: ChartSelection) -> Statement:
    charts, _ = _opened(context, wanted)
    for chart in charts.charts:
        if chart.key == key and chart.spec.kind != "tree" and (rows := charts.selected(chart, selection)[0]):
            return rows
    raise NotFound("the dashboard has no such chart with rows")


def _opened(context: TaskContext, wanted: Sequence[WantedChart]) -> tuple[ChartSet, float | None]:
    """With the shortest of their refresh times."""
    runs = context.home / "runs"
    notes = {one.source["run"]: _noted(context.run_folder(one.source["run"])) for one in wanted if one.source}
    charts = [chart for one in wanted if one.source and (chart := _stored(runs, one, notes[one.source["run"]]))]
    names = dict.fromkeys(name for noted in notes.values() for name in noted["filters"])
    refresh = min((noted["refresh"] for noted in notes.values() if noted["refresh"]), default=None)
    return ChartSet(charts, list(names), _engine_for(context)), refresh


@cache
def _engine_for(context: TaskContext) -> RememberingEngine:
    return RememberingEngine(memory=context.engine_memory, spill=context.spill)


def _stored(runs: Path, wanted: WantedChart, noted: dict[str, Any]) -> StoredChart | None:
    assert wanted.source
    spec = next((ChartSpec(**chart) for chart in noted["charts"] if chart["node"] == wanted.node), None)
    if not spec:
        return None
    if not (kept := kept_rows(stages_in(runs / wanted.source["run"]), Ref(spec.node))):
        return StoredChart(wanted.card["key"], spec, None)
    if not kept.stored.path.exists():
        return None
    rows = Statement(row_order.in_order("rows", kept.order), {"rows": kept.stored}, kept.timezone)
    return StoredChart(wanted.card["key"], spec, rows, kept.is_cut)


def _noted(folder: Path) -> dict[str, Any]:
    file = folder / "charts.json"
    return json.loads(file.read_bytes()) if file.exists() else {"charts": [], "filters": [], "refresh": None}
