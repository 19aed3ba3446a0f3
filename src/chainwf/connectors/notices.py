"""A sink that sends a notice for each group of rows."""

import hashlib
import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, cast

import pyarrow as pa
from sqlglot import exp

from chainwf.connectors import webhook
from chainwf.dialect import trees
from chainwf.errors import NodeError, counted
from chainwf.folders import data_home, locked
from chainwf.plan.protocols import Calculator, Session, Sink, Statement
from chainwf.plan.schema import TEXT, Schema, folded

PLACEHOLDER = re.compile(r"\{(\w[\w ]*)\}")
COUNT = "rows"
MOST_NOTICES = 100
ROWS_IN_A_NOTICE = 20

_THROTTLE_VERSION = 1


@dataclass
class _Group:
    key: str
    count: int = 0
    rows: list[dict[str, Any]] = field(default_factory=list)


@dataclass
class Notices(Sink):
    """`origin` tells this node's throttle from every other's."""

    connection: str
    url: str = field(repr=False)
    message: str
    keys: tuple[str, ...]
    throttle: float | None
    origin: str
    about: dict[str, str]
    calculator: Calculator
    silence: float | None = None
    """If set, it posts only when there are no rows."""
    endless: bool = False
    _groups: list[_Group] = field(default_factory=list)

    on_updates = "changes"
    patience = 1.0
    is_remote = True

    def streaming(self, first: bool) -> Sink:
        return replace(self, endless=True)

    def prepare(self, session: Session, statement: Statement, schema: Schema) -> int:
        groups: dict[str, _Group] = {}
        for batch in session.stream(statement):
            query = Statement(self._first_of_each(batch.schema.names), {"rows": pa.table(batch)}, statement.timezone)
            for key, count, rows in cast(list[tuple[str, int, list[str]]], self.calculator.values(query)):
                key = "others" if self.endless and key not in groups and len(groups) >= MOST_NOTICES - 1 else key
                group = groups.setdefault(key, _Group(key))
                group.count += count
                group.rows += [
                    json.loads(row, parse_constant=str) for row in rows[: ROWS_IN_A_NOTICE - len(group.rows)]
                ]
            if len(groups) > MOST_NOTICES:
                message = f"there would be more notices than the limit of {MOST_NOTICES}"
                raise NodeError(message, "use fewer 'keys', or a 'limit' before this node", setting="keys")
        self._groups = list(groups.values())
        if self.silence:
            self._groups = [] if groups else [_Group("")]
        return sum(group.count for group in groups.values())

    def commit(self, token: str) -> None:
        with self._last_sent() as sent:
            for group in self._groups:
                digest = hashlib.sha256(group.key.encode()).hexdigest()[:24]
                if digest not in sent:
                    details = {**self.about, "count": group.count, "rows": group.rows}
                    webhook.post(self.connection, self.url, self._text(group), details, f"{token} {digest}")
                    sent[digest] = time.time()

    def abort(self) -> None:
        self._groups = []

    def fingerprint(self) -> str:
        return repr((self.connection, self.message, self.keys))

    def _first_of_each(self, names: list[str]) -> exp.Query:
        template = """SELECT k, count(*), min_by(r, place, $most)
            FROM (SELECT CAST(to_json($keys) AS TEXT) AS k, CAST(to_json($row) AS TEXT) AS r,
                row_number() OVER () AS place FROM rows)
            GROUP BY k ORDER BY min(place)"""
        keys = trees.array(trees.cast(key, TEXT) for key in trees.columns(self.keys))
        row = trees.struct({name: trees.column(name) for name in names})
        return trees.select(template, keys=keys, row=row, most=trees.literal(ROWS_IN_A_NOTICE))

    def _text(self, group: _Group) -> str:
        values = {COUNT: group.count} | {folded(name): value for row in group.rows[:1] for name, value in row.items()}
        default = f"{self.about['workflow']}: {counted(group.count, 'row')} reached '{self.about['node']}'"
        return PLACEHOLDER.sub(lambda name: _shown(values[folded(name[1])]), self.message) or default

    @contextmanager
    def _last_sent(self) -> Iterator[dict[str, float]]:
        """When each key that is still throttled had its notice."""
        if not self.throttle:
            yield {}
            return
        folder = data_home() / "throttles" / hashlib.sha256(self.origin.encode(errors="replace")).hexdigest()[:24]
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder):
            file = folder / "sent.json"
            before = json.loads(file.read_bytes())["sent"] if file.exists() else {}
            sent = {key: when for key, when in before.items() if when > time.time() - self.throttle}
            try:
                yield sent
            finally:
                (folder / "draft").write_text(json.dumps({"version": _THROTTLE_VERSION, "sent": sent}))
                (folder / "draft").replace(file)


def _shown(value: object) -> str:
    return value if isinstance(value, str) else "NULL" if value is None else json.dumps(value)
