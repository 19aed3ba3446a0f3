"""Keep a stream's latest rows, for its charts and for people to look at."""

from collections.abc import Callable, Iterator

import pyarrow as pa

from chainwf.core.plan.relations import Batch, Relation, Statement, Stored, read_part
from chainwf.core.workflow.graph import Ref
from chainwf.planner.ops import Op
from chainwf.planner.statements import in_order
from chainwf.runtime.state.checkpoint import StateTable
from chainwf.runtime.state.frames import in_memory, relation

MAX_ROWS = 50_000
_MAX_CHUNKS = 200


class LatestRows:
    """All of a table, and of appended rows the last `most`. The results that have lost older ones are `cut`."""

    def __init__(self, state_tables: Callable[[str], StateTable], most: int | None = MAX_ROWS) -> None:
        self.cut: set[Ref] = set()
        self._state_tables, self._most = state_tables, most
        self._tables: dict[Ref, Relation] = {}
        self._changed: dict[Ref, Op] = {}

    def __call__(self, op: Op, rows: Relation, is_whole: bool) -> None:
        self._changed[op.ref] = op
        if is_whole:
            self._tables[op.ref] = rows
        elif isinstance(rows, Batch | Stored):
            table, most = self._state_tables(f"{op.ref} latest"), self._most
            for new in [rows.table] if isinstance(rows, Batch) else _last_parts(rows, most):
                table.add(new[-most:] if most else new)
            if most and (table.count > 2 * most or len(table.chunks) > _MAX_CHUNKS) and (kept := table.rows()):
                table.replace(in_memory(kept)[-most:])

    def touch(self, op: Op) -> None:
        self._changed[op.ref] = op

    @property
    def has_changed_table(self) -> bool:
        return any(ref in self._tables for ref in self._changed)

    def changed(self) -> Iterator[Op]:
        while self._changed:
            yield self._changed.pop(next(iter(self._changed)))

    def rows(self, op: Op) -> Relation:
        if op.ref in self._tables:
            return self._tables[op.ref]
        rows = self._state_tables(f"{op.ref} latest").rows()
        if rows and self._most and len(rows) >= self._most:
            self.cut.add(op.ref)
            rows = in_memory(rows)[-self._most :]
        return relation(rows, op.full_schema)

    def statement(self, op: Op) -> Statement:
        return in_order(op, self.rows(op))


def _last_parts(rows: Stored, most: int | None) -> list[pa.Table]:
    found: list[pa.Table] = []
    for part in reversed(rows.parts):
        if not most or sum(map(len, found)) < most:
            table = read_part(part)
            found.insert(0, table.select([name for name in rows.schema.names if name in table.column_names]))
    return found
