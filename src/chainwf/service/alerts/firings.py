"""What alerts have fired. A firing is stored together with its alert's place in the log, and is posted afterwards."""

import datetime
import json
import time
from collections.abc import Sequence
from dataclasses import asdict, replace

import sqlalchemy as sa

from chainwf.connectors.logstore.alerts import AlertRule, Burst, fitted
from chainwf.connectors.notices import throttles
from chainwf.connectors.notices.channels import Channel
from chainwf.core.errors import NodeError, counted, excerpt, storable
from chainwf.core.plan.backoff import Busy
from chainwf.core.workflow.settings import seconds
from chainwf.runtime.journal import new_run_id
from chainwf.service.accounts import connections
from chainwf.service.alert_records import Firing
from chainwf.service.metadata.store import Reading, Row, Store, Writing
from chainwf.service.metadata.tables import firings, stamp

MAX_AT_ONCE = 100
MAX_WAITING = 1_000
MAX_KEPT = 1_000
MAX_TRIES = 720
"""About a day's."""

_CLAIM_SECONDS = 30
_MAX_PAUSE_SECONDS = 120
_MUTED_SECONDS = 300
"""For so long, what a muted alert finds is added to one firing."""
_SUMMARY_SECONDS = 60
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


def room_for(reading: Reading, alert: Row) -> int:
    """How many bursts may get a notice of their own."""
    waiting = reading.value(sa.select(sa.func.count()).select_from(firings).filter_by(**_of(alert), state="waiting"))
    return max(0, min(MAX_AT_ONCE, MAX_WAITING - int(waiting)))


def record(writing: Writing, alert: Row, rule: AlertRule, bursts: Sequence[Burst], now: float) -> None:
    is_muted = (alert["muted_until"] or 0) > now
    for burst in bursts:
        key = {**_of(alert), "key": throttles.digest(json.dumps(burst.keys) if burst.count else "others")}
        alike = firings.c.state == "muted" if is_muted else firings.c.state != "muted"
        last = writing.row(sa.select(firings).filter_by(**key).where(alike).order_by(firings.c.id.desc()))
        if last and _is_open(last, rule, now):
            joined = _joined(Burst(**last["notice"]["burst"]), burst, rule)
            writing.update(firings, {"id": last["id"]}, notice=_notice(rule, joined, last["notice"]["time"]))
            continue
        state, due = ("muted", now) if is_muted else ("waiting", _due(last, rule, burst, now))
        notice = _notice(rule, replace(burst, rows=[]) if is_muted else burst, stamp(now))
        writing.insert(firings, id=new_run_id(), **key, state=state, due=due, notice=notice)
    if bursts:
        ended = sa.select(firings.c.id).filter_by(**_of(alert)).where(firings.c.state != "waiting")
        writing.execute(firings.delete().where(firings.c.id.in_(ended.order_by(firings.c.id.desc()).offset(MAX_KEPT))))


def _of(alert: Row) -> Row:
    return {"workspace": alert["workspace"], "alert": alert["name"]}


def _is_open(firing: Row, rule: AlertRule, now: float) -> bool:
    """One that has been tried must stay as it is, since the webhook may have got it."""
    if firing["notice"]["rule"] != _subject(rule):
        return False
    if firing["state"] == "muted":
        return bool(now - _MUTED_SECONDS < firing["due"] <= now)
    return bool(firing["state"] == "waiting" and not firing["tries"] and firing["due"] > now)


def _due(last: Row | None, rule: AlertRule, burst: Burst, now: float) -> float:
    if not last:
        return now
    pause = max(seconds(rule.throttle) if rule.throttle else 0, 0 if burst.count else _SUMMARY_SECONDS)
    is_under_way = last["state"] == "waiting" and not last["error"]
    return max(now, (now if is_under_way else float(last["due"])) + pause)


def _joined(earlier: Burst, later: Burst, rule: AlertRule) -> Burst:
    if rule.threshold:
        return replace(max(earlier, later, key=lambda burst: burst.count), bursts=earlier.bursts + later.bursts)
    first, last = min(earlier.first, later.first), max(earlier.last, later.last)
    return Burst(earlier.count + later.count, first, last, rows=fitted([*earlier.rows, *later.rows]))


def _subject(rule: AlertRule) -> Row:
    return rule.model_dump(include={"log", "search", "threshold"})


def _notice(rule: AlertRule, burst: Burst, fired: str) -> Row:
    return {"time": fired, "rule": _subject(rule), "burst": asdict(burst)}


def described(firing: Row) -> Firing:
    rule, burst = firing["notice"]["rule"], Burst(**firing["notice"]["burst"])
    first, last = (_instant(end) if burst.count else None for end in (burst.first, burst.last))
    is_held = firing["state"] == "waiting" and (firing["error"] or not firing["tries"]) and firing["due"] > time.time()
    return Firing(
        id=firing["id"],
        alert=firing["alert"],
        time=firing["notice"]["time"],
        text=f"{firing['alert']}: {_text(rule, burst)}",
        count=burst.count,
        log=rule["log"],
        search=rule["search"],
        keys=burst.keys,
        first=first,
        last=last,
        state=firing["state"],
        due=stamp(firing["due"]) if is_held else None,
        error=firing["error"],
    )


def _instant(microseconds: int) -> str:
    return (_EPOCH + datetime.timedelta(microseconds=microseconds)).isoformat().replace("+00:00", "Z")


def _text(rule: Row, burst: Burst) -> str:
    records, threshold = f"{counted(burst.count, 'record')} of {rule['log']}", rule["threshold"]
    if not threshold:
        return f"{records} {'matches' if burst.count == 1 else 'match'}"
    if not burst.count:
        return f"{counted(burst.bursts, 'more burst')} in {rule['log']}, too many for a notice each"
    values = [f"no {name}" if value is None else f"{name} {excerpt(value, 200)}" for name, value in burst.keys.items()]
    whose = f" with {' and '.join(values)}" if values else ""
    times = f" (the highest of {burst.bursts:,} bursts)" if burst.bursts > 1 else ""
    return f"{records}{whose} within {threshold['within']}, over the threshold of {threshold['over']:,}{times}"


def deliver(store: Store, id: str, connection: str) -> float | None:
    """Post a firing that is due. After a failure, it gives the seconds that the webhook's other notices should wait."""
    with store.writing() as writing:
        firing = writing.find(firings, id=id, state="waiting")
        if not firing or firing["due"] > time.time():
            return None
        tries = firing["tries"] + 1
        writing.update(firings, {"id": id}, tries=tries, due=time.time() + _CLAIM_SECONDS)
    notice, shown = firing["notice"], dict(described(firing))
    details = {name: shown[name] for name in ("alert", "log", "count", "keys", "first", "last")}
    details["rows"] = [json.loads(row) for row in notice["burst"]["rows"]]
    try:
        post(store, firing["workspace"], connection, str(shown["text"]), details, id)
    except NodeError as error:
        asked = (error.seconds if isinstance(error, Busy) else None) or 0
        due = time.time() + (asked or min(2**tries, _MAX_PAUSE_SECONDS))
        state = "waiting" if tries < MAX_TRIES else "failed"
        with store.writing() as writing:
            writing.update(firings, {"id": id, "state": "waiting"}, state=state, due=due, error=storable(error.message))
        return asked
    notice["burst"]["rows"] = []
    with store.writing() as writing:
        writing.update(firings, {"id": id}, state="sent", due=time.time(), error=None, notice=notice)
    return None


def post(store: Store, workspace: str, connection: str, text: str, details: Row, token: str) -> None:
    Channel(connection, connections.required_url(store, workspace, connection)).send(text, details, token)
