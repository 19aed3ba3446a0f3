"""Search a log, and read its records."""

import json
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from chainwf.analysis.charts import pages
from chainwf.connectors.logstore.buffer import Buffer
from chainwf.connectors.logstore.matches import LogMatches, LogQuery, as_sent, parts_of, texts_of
from chainwf.connectors.logstore.snapshot import ALL_TIME, LogSnapshot, Span, snapshot
from chainwf.core.plan.engine import FileFormat
from chainwf.core.plan.host import Host
from chainwf.core.sql.syntax import to_sql
from chainwf.service.log_records import Field, Found, LogRecord, RecordPage
from chainwf.service.refusals import NotFound
from chainwf.service.sandbox.process import TaskContext
from chainwf.service.sandbox.tasks.results import engine_for, write_rows


def opened(context: TaskContext, name: str, span: Span = ALL_TIME) -> tuple[LogSnapshot, str, int]:
    """With the log's id, and a number below which the snapshot has every record."""
    with closing(Buffer(context.home / "logs", name)) as buffer:
        end = buffer.end()
        log = snapshot(buffer, None, Host(context.connection).connection, engine_for(context), span)
        return log, buffer.note("id"), end


def search(context: TaskContext, name: str, query: LogQuery, limit: int) -> Found:
    log, _, end = opened(context, name, query.span)
    matches = LogMatches(log, replace(query, end=end), engine_for(context))
    first = _page(context, matches, limit)
    first["page"]["total"] = matches.total
    return Found(
        **first,
        end=end,
        bars=matches.histogram(),
        bar_seconds=matches.bar_seconds,
        fields=[Field(name=name, type=type, values=values) for name, type, values in matches.fields()],
        counted=matches.counted,
        condition=to_sql(matches.condition.tree),
        notes=[*matches.condition.notes, *(doubt.message for doubt in matches.condition.doubts)],
    )


def page(context: TaskContext, name: str, query: LogQuery, limit: int) -> RecordPage:
    return _page(context, LogMatches(opened(context, name, query.span)[0], query, engine_for(context)), limit)


def record(context: TaskContext, name: str, id: str, timezone: str | None) -> LogRecord:
    (micros, serial), engine = parts_of(id), engine_for(context)
    for span in ((micros / 1e6, micros / 1e6), ALL_TIME):  # New settings may have given it another time.
        log = opened(context, name, span)[0]
        if (sent := as_sent(log, [serial], engine).get(serial)) is not None:
            values = texts_of(log, serial, timezone, engine)
            return LogRecord(values=values, json=json.dumps(sent, ensure_ascii=False, indent=2))
    raise NotFound("the log has no such record", "its retention may have removed it")


def export(
    context: TaskContext, name: str, query: LogQuery, names: Sequence[str], format: FileFormat, escape: bool, path: Path
) -> None:
    matches = LogMatches(opened(context, name, query.span)[0], query, engine_for(context))
    write_rows(engine_for(context), matches.ordered(names), format, escape, path)


def _page(context: TaskContext, matches: LogMatches, limit: int) -> RecordPage:
    found = pages.start_of(engine_for(context), matches.ordered(with_ids=True), limit, 0)
    found["columns"].pop()
    found["total"] = len(found["rows"])
    return RecordPage(page=found, ids=[str(row.pop()) for row in found["rows"]])
