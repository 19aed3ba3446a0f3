"""Look for rows on which two workflows differ, by running both."""

import random
import time
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from typing import NamedTuple

import pyarrow as pa
from sqlglot import exp

from chainwf.analysis.diff.prover import Seed
from chainwf.analysis.testing.expectations import comparable
from chainwf.analysis.testing.runner import rehearsed
from chainwf.analysis.verifier.replay import parsed_row
from chainwf.connectors.fixed_rows import FixedRows
from chainwf.core.errors import ChainwfError
from chainwf.core.plan.relations import EmbeddedEngine, Statement
from chainwf.core.plan.schema import UNTYPED, Column
from chainwf.core.sql import functions, trees
from chainwf.core.workflow.graph import Ref
from chainwf.planner.ops import Op
from chainwf.runtime.config import RunConfig

Tables = dict[Hashable, pa.Table]
"""By a source's key."""

_SIZES = (40, 4, 8, 120, 0)
_MAX_SEEDS = 3
_MAX_CONSTANTS = 30
_MAX_COPIES = 1_000
"""A limit on a count shows only in that many rows of one group."""
_SECONDS_TO_SHRINK = 3
_USUAL = {
    "numbers": ["1", "2", "0", "-1", "0.5", "1000"],
    "text": ["a", "b", "A", "", " a ", "1"],
    "dates": ["2026-01-01 00:00:00", "2026-01-01 23:30:00", "2026-07-02 12:00:00"],
    "booleans": ["true", "false"],
}


@dataclass(frozen=True)
class Side:
    """`sources` are those that its `results` need, with their keys."""

    config: RunConfig
    results: list[Ref]
    sources: Mapping[Ref, tuple[Hashable, Op]]


class Witness(NamedTuple):
    """`rows` is a source's row if one is enough, and else a list of them for each source."""

    rows: dict[str, object]
    columns: list[str]


class _Outcome(NamedTuple):
    columns: dict[str, list[object]]
    is_ordered: bool


class WitnessSearch:
    def __init__(self, old: Side, new: Side, queries: Sequence[exp.Expr], embedded: EmbeddedEngine) -> None:
        self._sides, self._embedded, self._chance = (old, new), embedded, random.Random(0)
        self._ops = {key: op for side in (old, new) for key, op in side.sources.values()}
        literals = [one for query in queries for one in query.find_all(exp.Literal)]
        self._texts = list(dict.fromkeys(t for one in literals for t in _near(one.name)))
        limits = {int(n) for one in literals if _is_number(one.name) and 1 < (n := Decimal(one.name)) <= _MAX_COPIES}
        is_counted = any(functions.function_name(node) == "count" for query in queries for node in query.walk())
        self._copies = [n + more for n in sorted(limits)[-_MAX_SEEDS:] for more in (0, 1)] if is_counted else []

    def find(self, seeds: Sequence[Seed], deadline: float) -> Witness | None:
        own = [seed for seed in seeds if any(key in self._ops for key, _ in seed)][:_MAX_SEEDS]
        trials = [*(([seed], 0) for seed in own), *((own * bool(size), size) for size in _SIZES)]
        trials += [([{}] * copies, 0) for copies in self._copies]
        for chosen, size in trials[: len(trials) if self._ops else 1]:
            tables = {key: self._table(key, chosen, size) for key in self._ops}
            if (columns := self._differing(tables)) is not None:
                tables, columns = self._shrunk(tables, columns)
                return Witness(self._shown(tables), columns)
            if time.monotonic() > deadline:
                break
        return None

    def _table(self, key: Hashable, seeds: Sequence[Seed], size: int) -> pa.Table:
        schema = self._ops[key].full_schema
        rows = [[seed.get((key, c.name)) or trees.literal(_pool(c)[0]) for c in schema] for seed in seeds]
        pools = [[None, *_pool(c), *self._fitting(c)] for c in schema]
        rows += [[trees.literal(self._chance.choice(pool)) for pool in pools] for _ in range(size)]
        if not rows:
            return self._embedded.fetch(Statement.of(schema))
        typed = [exp.Tuple(expressions=[_typed(v, c) for v, c in zip(row, schema, strict=True)]) for row in rows]
        alias = exp.TableAlias(this=trees.name("rows"), columns=list(map(trees.name, schema.names)))
        query = exp.Select(expressions=[exp.Star()], from_=exp.From(this=exp.Values(expressions=typed, alias=alias)))
        return self._embedded.fetch(Statement(query, {}))

    def _fitting(self, column: Column) -> list[str]:
        """The constants of the workflows that the column could hold."""
        kind = {"numbers": _is_number, "dates": lambda text: text[4:5] == "-", "text": bool}.get(column.family)
        found = list(filter(kind, self._texts)) if kind else []
        return self._chance.sample(found, min(len(found), _MAX_CONSTANTS))

    def _differing(self, tables: Tables) -> list[str] | None:
        """None unless both runs succeed, and differ. The list is empty if they differ in the number of rows."""
        try:
            old, new = (self._outcomes(side, tables) for side in self._sides)
        except ChainwfError:
            return None
        for one, other in zip(old, new, strict=True):
            if (one is None) != (other is None):
                return []
            if one and other and (columns := _columns_apart(one, other)) is not None:
                return columns
        return None

    def _outcomes(self, side: Side, tables: Tables) -> list[_Outcome | None]:
        """None for a result that is skipped."""
        given = {ref: FixedRows(op.full_schema, tables[key]) for ref, (key, op) in side.sources.items()}
        found: list[_Outcome | None] = []
        with rehearsed(side.config, given, side.results) as run:
            for ref in side.results:
                if run.was_skipped(ref) or not (statement := run.result(ref)):
                    found.append(None)
                    continue
                rows = run.embedded.fetch(statement)
                cells = {f.name: [comparable(v, f.type, "UTC") for v in rows[f.name].to_pylist()] for f in rows.schema}
                found.append(_Outcome(cells, bool(run.plan.ops[ref].order)))
        return found

    def _shrunk(self, tables: Tables, columns: list[str]) -> tuple[Tables, list[str]]:
        deadline = time.monotonic() + _SECONDS_TO_SHRINK
        for key in tables:
            parts = _parts(tables[key])
            while time.monotonic() < deadline and (part := next(parts, None)) is not None:
                if (found := self._differing(tables | {key: part})) is not None:
                    tables, columns, parts = tables | {key: part}, found, _parts(part)
        return tables, columns

    def _shown(self, tables: Tables) -> dict[str, object]:
        query, shown = trees.select("SELECT to_json(chainwf_row) FROM rows AS chainwf_row"), {}
        for key, table in tables.items():
            texts = self._embedded.values(Statement(query, {"rows": table}, self._ops[key].node.timezone))
            shown[str(self._ops[key].ref)] = [parsed_row(str(text)) for (text,) in texts]
        every = [row for rows in shown.values() for row in rows]
        return every[0] if len(every) == 1 else dict(shown)


def _parts(table: pa.Table) -> Iterator[pa.Table]:
    """Its halves, and then itself without one stretch or another."""
    size = (len(table) + 1) // 2
    while len(table) > 1 and size:
        for start in range(0, len(table), size):
            yield pa.concat_tables([table[:start], table[start + size :]])
        size //= 2


def _columns_apart(one: _Outcome, other: _Outcome) -> list[str] | None:
    arranged = list if one.is_ordered and other.is_ordered else Counter
    first, second = (list(zip(*side.columns.values(), strict=True)) for side in (one, other))
    if list(one.columns) != list(other.columns):
        return sorted(one.columns.keys() ^ other.columns.keys())
    if arranged(first) == arranged(second):
        return None
    names = one.columns if len(first) == len(second) else ()
    return [name for name in names if Counter(one.columns[name]) != Counter(other.columns[name])]


def _pool(column: Column) -> list[str | None]:
    return [*_USUAL.get(column.family, [None])]


def _typed(value: exp.Expr, column: Column) -> exp.Expr:
    return exp.Null() if column.type == UNTYPED else trees.cast(value, column.type, safely=True)


def _is_number(text: str) -> bool:
    try:
        return Decimal(text).is_finite() and abs(Decimal(text).adjusted()) < 30
    except InvalidOperation:
        return False


def _near(text: str) -> list[str]:
    if _is_number(text):
        return [text, str(Decimal(text) - 1), str(Decimal(text) + 1)]
    return [text, text.replace("%", "x").replace("_", "x")]
