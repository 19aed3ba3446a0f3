"""Find out how a data file is read, and what is in it."""

from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from chainwf.connectors.files.detection import likely_format, likely_records, local_files
from chainwf.connectors.files.omissions import FORMATS_WITH_OMISSIONS, omissions_in
from chainwf.connectors.formats.options import ReadOptions
from chainwf.core.errors import NodeError, Problem, invalid
from chainwf.core.plan.relations import EmbeddedEngine, RowCounts, Rows, Statement
from chainwf.core.plan.schema import NUMBER, TEXT, Schema
from chainwf.core.sql import trees
from chainwf.core.workflow.builder import Builder
from chainwf.core.workflow.graph import Ref
from chainwf.engines.duckdb import DuckDBEngine
from chainwf.planner.passes.sampler import PreviewSampler
from chainwf.runtime.batch.run import BatchRun
from chainwf.runtime.config import RunConfig
from chainwf.runtime.events import Event, StageEnded, Warned
from chainwf.runtime.totals import total_rows

ROWS_FOR_TOTALS = 50_000
_SHOWN_REJECTS = 5
_COLUMNS_FOR_TOTALS = 30


@dataclass
class Inspection:
    """`settings` make a `read` that detects nothing. `profile` has the columns of that component."""

    settings: dict[str, object]
    counts: RowCounts = field(default_factory=RowCounts)
    warnings: list[Problem] = field(default_factory=list)
    profile: Rows = field(default_factory=list)
    rejects: Rows = field(default_factory=list)
    totals: list[str] = field(default_factory=list)

    def listen(self, event: Event) -> None:
        if isinstance(event, Warned):
            self.warnings.append(event.problem)
        elif isinstance(event, StageEnded):
            self.counts = event.tallies.get("data", self.counts)


def inspect(
    path: str,
    given: Mapping[str, object],
    sampler: PreviewSampler | None = None,
    look: Callable[[EmbeddedEngine, Statement], None] = lambda embedded, rows: None,
) -> Inspection:
    """Read a file, folder or glob, with some settings `given`: all of it, unless there is a `sampler`.

    `look` is shown its first rows.
    """
    settings: dict[str, object] = {"path": path.replace("$", "$$"), **given}
    is_local = "://" not in path and "connection" not in given
    if is_local and "format" not in given and "pattern" not in given:
        settings |= {"format": "apache"} if "log_format" in given else _likely_settings(path, given)
    builder = Builder("inspect").node("data", "read", **{**settings, "on_bad_rows": "reject"})
    builder.node("profile", "profile", input="data")
    builder.node("start", "limit", input="data", rows=ROWS_FOR_TOTALS)
    builder.node("bad", "limit", input="data.rejects", rows=_SHOWN_REJECTS)
    found = Inspection(settings)
    with BatchRun(RunConfig(builder.build(), show=["profile", "start", "bad"], sampler=sampler), found.listen) as run:
        run.execute()
        profile, start, bad = (run.result(Ref(name)) for name in ("profile", "start", "bad"))
        assert profile and start and bad
        found.profile, found.rejects = run.embedded.values(profile), run.embedded.values(bad)
        found.warnings = [warning for warning in found.warnings if warning.code != "total_row"]
        if is_local and settings.get("format") in FORMATS_WITH_OMISSIONS and "log_format" not in given:
            found.warnings += _omissions(path, settings, run.embedded, whole=sampler is None)
        look(run.embedded, start)
        found.totals = _totals(run, start, run.embedded.describe(start))
        detected = run.source("data").settings()
        found.settings |= {name: value for name, value in detected.items() if name not in given or name == "types"}
    return found


def _likely_settings(path: str, given: Mapping[str, object]) -> dict[str, object]:
    try:
        with closing(DuckDBEngine()) as engine:
            format = likely_format(Path.cwd() / path, str(given.get("encoding", "utf-8")), engine)
            places = likely_records(Path.cwd() / path, engine) if format == "json" and "records" not in given else []
            return {"format": format, "records": places[0]} if len(places) == 1 else {"format": format}
    except NodeError as error:
        raise invalid(error.message, error.hint) from None


def _omissions(path: str, settings: Mapping[str, object], embedded: EmbeddedEngine, whole: bool) -> list[Problem]:
    options = ReadOptions(str(settings["format"]), encoding=str(settings.get("encoding", "utf-8")))
    remarks = omissions_in(local_files(Path.cwd() / path, embedded), options, embedded, None if whole else 1)
    return [remark.problem(severity="warning") for remark in remarks]


def _totals(run: BatchRun, rows: Statement, schema: Schema) -> list[str]:
    numbers = [trees.cast(trees.column(c.name), NUMBER) for c in schema if c.family == "numbers"]
    labels = [trees.column(column.name) for column in schema if column.type == TEXT]
    lists = [trees.array(numbers[:_COLUMNS_FOR_TOTALS]), trees.array(labels[:3])]
    tree = trees.select("SELECT $lists FROM $rows", lists=lists, rows=rows.tree)
    return total_rows(run.embedded.values(Statement(tree, rows.tables))) if numbers else []
