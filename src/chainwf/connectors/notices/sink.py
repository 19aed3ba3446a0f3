"""A sink that sends a notice for each group of rows."""

import json
import math
import re
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast

import pyarrow as pa
from sqlglot import exp

from chainwf.connectors.notices import throttles
from chainwf.connectors.notices.channels import Channel, shown
from chainwf.connectors.notices.throttles import ROWS_IN_A_NOTICE, Matches, Sender, Throttle
from chainwf.core.errors import NodeError, counted
from chainwf.core.plan.backoff import Busy
from chainwf.core.plan.engine import Session
from chainwf.core.plan.relations import EmbeddedEngine, Statement
from chainwf.core.plan.schema import TEXT, Schema, folded
from chainwf.core.plan.sink import Sink
from chainwf.core.plan.streams import Notes
from chainwf.core.sql import trees

PLACEHOLDER = re.compile(r"\{(\w[\w ]*)\}")
COUNT = "rows"
MAX_NOTICES = 100
MAX_HELD_KEYS = 1_000

_OTHERS = throttles.digest("others")


@dataclass
class Notices(Sink):
    """`folder` holds this node's throttle."""

    sender: Sender
    url: str = field(repr=False)
    keys: tuple[str, ...]
    folder: Path
    embedded: EmbeddedEngine
    silence: float | None = None
    """If set, it posts only when there are no rows."""
    endless: bool = False
    _groups: dict[str, Matches] = field(default_factory=dict)
    _next_due: float = 0.0

    on_updates = "changes"
    patience = 1.0
    is_remote = True

    def streaming(self, first: bool) -> Sink:
        return replace(self, endless=True)

    def go_on(self, notes: Notes) -> None:
        """A stream's `notes` follow a node that is renamed, and lead it to the matches that it holds."""
        throttles.move(self.folder.with_name(notes.get("throttle", self.folder.name)), self.folder)
        notes["throttle"] = self.folder.name

    def prepare(self, session: Session, statement: Statement, schema: Schema) -> int:
        groups: dict[str, Matches] = {}
        for batch in session.stream(statement):
            query = Statement(self._first_of_each(batch.schema.names), {"rows": pa.table(batch)}, statement.timezone)
            for values, count, rows in cast(list[tuple[str, int, list[str]]], self.embedded.values(query)):
                key = throttles.digest(values)
                if self.endless and key not in groups and len(groups) >= MAX_NOTICES - 1:
                    key = _OTHERS
                found = Matches(count, [json.loads(row, parse_constant=str) for row in rows])
                groups[key] = groups.get(key, Matches()) + found
            if len(groups) > MAX_NOTICES:
                message = f"there would be more notices than the limit of {MAX_NOTICES}"
                raise NodeError(message, "use fewer 'keys', or a 'limit' before this node", setting="keys")
        self._groups = groups
        if self.silence:
            self._groups = {} if groups else {throttles.digest(""): Matches()}
        return sum(group.count for group in groups.values())

    def commit(self, token: str) -> None:
        self._next_due = 0.0
        with throttles.opened(self.folder, self.sender) as throttle:
            if self.endless and throttle.history is None:
                throttle.history = []
            settled = throttle.settled.setdefault(token, [])
            for key, matches in self._groups.items():
                if key in settled:
                    continue
                if throttle.ends(key) > time.time():
                    _hold(throttle, key, matches)
                    settled.append(key)
                else:
                    _post(throttle, self.url, key, matches, token)
                    settled.append(key)
                    throttle.save()
            post_held(throttle, self.url)

    def forget(self, token: str) -> None:
        with throttles.opened(self.folder, self.sender) as throttle:
            throttle.settled.pop(token, None)

    def flush(self) -> None:
        """Post the matches whose throttle has ended. A stream calls it at every turn, so it seldom reads the file."""
        if time.time() < self._next_due:
            return
        with throttles.opened(self.folder, self.sender) as throttle:
            if time.time() >= throttle.paused_until:
                post_held(throttle, self.url)
            due = throttle.next_due()
        self._next_due = math.inf if due is None else due

    def abort(self) -> None:
        self._groups = {}

    def fingerprint(self) -> str:
        return repr((self.sender.connection, self.sender.message, self.keys, *self.sender.to))

    def _first_of_each(self, names: list[str]) -> exp.Query:
        template = """SELECT k, count(*), min_by(r, place, $most)
            FROM (SELECT CAST(to_json($keys) AS TEXT) AS k, CAST(to_json($row) AS TEXT) AS r,
                row_number() OVER () AS place FROM rows)
            GROUP BY k ORDER BY min(place)"""
        keys = trees.array(trees.cast(key, TEXT) for key in trees.columns(self.keys))
        row = trees.struct({name: trees.column(name) for name in names})
        return trees.select(template, keys=keys, row=row, most=trees.literal(ROWS_IN_A_NOTICE))


def post_held(throttle: Throttle, url: str) -> None:
    """Post a notice for each key that has held matches, and whose throttle has ended."""
    for key in [key for key in throttle.held if throttle.ends(key) <= time.time()]:
        token = f"{throttle.folder.name} {throttle.sent.get(key)} {throttle.held[key].count}"
        _post(throttle, url, key, Matches(), token)
        throttle.save()


def _hold(throttle: Throttle, key: str, matches: Matches) -> None:
    if not matches.count:  # A notice of silence would be out of date by then.
        return
    if key not in throttle.held and len(throttle.held) >= MAX_HELD_KEYS:
        if _OTHERS not in throttle.held:
            throttle.sent[_OTHERS] = max(throttle.sent[key], throttle.sent.get(_OTHERS, 0))
        key = _OTHERS
    throttle.held[key] = throttle.held.get(key, Matches()) + matches


def _post(throttle: Throttle, url: str, key: str, new: Matches, token: str) -> None:
    sender, held = throttle.sender, throttle.held.get(key, Matches())
    assert sender
    matches = held + new
    details = {"workflow": sender.workflow, "node": sender.node, "count": matches.count, "rows": matches.rows}
    ending = ""
    if held.count and sender.message and COUNT not in PLACEHOLDER.findall(sender.message):
        ending = f" ({counted(matches.count, 'row')} since the last notice)"
    text, is_muted = _text(sender, matches), throttle.muted_until > time.time()
    try:
        if not is_muted:
            Channel(sender.connection, url, sender.to).send(
                text, details, f"{token} {key}", ending, _filled(sender.subject, matches)
            )
    except NodeError as error:
        if isinstance(error, Busy):
            throttle.paused_until = time.time() + (error.seconds or 0)
        if throttle.history is not None:
            throttle.error = error.message
        raise
    throttle.remember(text + ending, matches.count, is_muted)
    throttle.held.pop(key, None)
    throttle.sent[key], throttle.paused_until = time.time(), 0.0


def _text(sender: Sender, matches: Matches) -> str:
    text = _filled(sender.message, matches)
    return text if text.strip() else f"{sender.workflow}: {counted(matches.count, 'row')} reached '{sender.node}'"


def _filled(template: str, matches: Matches) -> str:
    """Held rows may lack a column that the template has gained since."""
    first = matches.rows[0] if matches.rows else {}
    values = {COUNT: matches.count} | {folded(name): value for name, value in first.items()}
    return PLACEHOLDER.sub(lambda name: shown(values.get(folded(name[1]))), template)
