"""A log's work that runs its users' SQL, or that takes much memory."""

import datetime
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

from chainwf.charts import pages
from chainwf.connectors.stores import Store
from chainwf.dialect import trees
from chainwf.dialect.syntax import to_sql
from chainwf.errors import NodeError
from chainwf.folders import locked
from chainwf.logstore import routing
from chainwf.logstore.buffer import Buffer, Routed
from chainwf.logstore.columns import SERIAL, TIME
from chainwf.logstore.duties import duties_of
from chainwf.logstore.reading import snapshot
from chainwf.logstore.searching import condition_for
from chainwf.logstore.settings import ARCHIVE, LogSettings
from chainwf.plan.host import Host
from chainwf.plan.protocols import Statement
from chainwf.plan.schema import Schema
from chainwf.service.child.results import engine_for
from chainwf.service.child.serving import Parent
from chainwf.service.records import Field, Found
from chainwf.service.refusals import Refusal
from chainwf.workflow.settings import Invalid

_BARS = 60
_BAR_SECONDS = (
    1,
    2,
    5,
    10,
    30,
    60,
    120,
    300,
    600,
    1_800,
    3_600,
    3 * 3_600,
    6 * 3_600,
    12 * 3_600,
    *(86_400 * 2**n for n in range(20)),
)
_COMMONEST = 5
_TURN_SECONDS = 20


def review(parent: Parent, name: str, given: Mapping[str, Any]) -> None:
    for number, rule in enumerate(LogSettings.model_validate(given).rules, 1):
        try:
            routing.require_sound(rule, engine_for(parent))
            if rule.to != ARCHIVE and (url := parent.connection(rule.to)):
                Store(rule.to, url).sink(rule.table or name, "append", (), engine_for(parent))
        except (Invalid, NodeError) as error:
            raise Refusal(f"rule {number}: {getattr(error, 'message', error)}", error.hint) from None


def route(
    parent: Parent,
    lines: Sequence[bytes],
    name: str,
    settings: Mapping[str, Any],
    tables: Sequence[str],
    received: float,
) -> Routed:
    return routing.route(lines, name, LogSettings.model_validate(settings), tables, received, engine_for(parent))


def keep_up(parent: Parent, name: str) -> bool:
    """Do what is due, for a while. False if something failed, which is noted in the log."""
    from chainwf.logstore.archive import Archive
    from chainwf.logstore.forwarding import forward

    engine, connection, failed = engine_for(parent), Host(parent.connection).connection, dict[str | None, str]()
    deadline = time.monotonic() + _TURN_SECONDS
    with closing(Buffer(parent.home / "logs", name)) as buffer, engine.session() as session:
        while time.monotonic() < deadline and (duties := [duty for duty in duties_of(buffer) if duty not in failed]):
            for duty in duties:
                try:
                    with locked(buffer.folder):
                        if duty in (None, ARCHIVE):
                            archive = Archive(buffer, connection, engine)
                            archive.roll() if duty else archive.tidy()
                        else:
                            forward(buffer, str(duty), connection, session, engine)
                except NodeError as error:
                    failed[duty] = parent.cleaned(error.message)
        buffer.set_notes({"error": next(iter(failed.values()), None)})
    return not failed


def search(
    parent: Parent, name: str, text: str, first: datetime.datetime | None, last: datetime.datetime | None, limit: int
) -> Found:
    engine = engine_for(parent)
    with closing(Buffer(parent.home / "logs", name)) as buffer:
        log = snapshot(buffer, None, Host(parent.connection).connection, engine)
    rows = Statement(log.query(trees.table("stored"), {}), {"stored": log.scan(None)}, log.timezone)
    fields = Schema.of(column for column in engine.describe(rows) if column.name != TIME)
    condition = condition_for(text, fields)
    ends = [
        trees.expression(f"{TIME} {sign} $x", x=trees.literal(end)) for sign, end in ((">=", first), ("<", last)) if end
    ]
    matches = trees.select(
        "SELECT * FROM $rows WHERE $test", rows=rows.tree.select(SERIAL), test=trees.all_of([condition, *ends])
    )

    def ask(template: str, **parts: Any) -> Statement:
        return replace(rows, tree=trees.select(template, rows=matches, **parts))

    extent: Any = engine.values(ask(f"SELECT count(*), epoch(min({TIME})), epoch(max({TIME})) FROM $rows"))[0]
    total, span = (
        extent[0],
        (last.timestamp() if last else extent[2] or 0) - (first.timestamp() if first else extent[1] or 0),
    )
    width = next(seconds for seconds in _BAR_SECONDS if seconds * _BARS >= span)
    bars: Any = engine.values(
        ask(
            f"SELECT CAST(floor(epoch({TIME}) / $w) * $w * 1000 AS BIGINT), count(*) FROM $rows GROUP BY 1 ORDER BY 1",
            w=trees.literal(width),
        )
    )
    newest = ask(
        f"SELECT {TIME}, * EXCLUDE ({TIME}, {SERIAL}) FROM $rows ORDER BY {TIME} DESC, {SERIAL} DESC LIMIT $most",
        most=trees.literal(limit),
    )
    page, described = pages.start_of(engine, newest, limit, total), []
    for place, column in enumerate(fields, 1):
        commonest = Counter(row[place] for row in page["rows"] if row[place] is not None).most_common(_COMMONEST)
        described.append(
            Field(name=column.name, type=column.type, values=[(str(v), n / len(page["rows"])) for v, n in commonest])
        )
    return Found(page=page, bars=bars, bar_seconds=width, fields=described, condition=to_sql(condition))
