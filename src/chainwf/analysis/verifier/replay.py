"""Run a workflow's own SQL on the rows that the solver has found, to see whether they show what it thinks."""

import json
import math
import threading
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction

from sqlglot import exp

from chainwf.analysis.verifier.symbolic.groups import MAX_COPIES
from chainwf.analysis.verifier.symbolic.rows import SourceRow
from chainwf.analysis.verifier.symbolic.terms import Solution, Term
from chainwf.analysis.verifier.symbolic.trace import is_source
from chainwf.analysis.verifier.symbolic.values import DECIMAL, INFINITY, OTHER, TIMES, digits_of, kind_of
from chainwf.components.control.branches import Switch
from chainwf.components.ml.predictions import Predict
from chainwf.core.errors import NodeError
from chainwf.core.plan.relations import Relation, Resident, Statement
from chainwf.core.plan.schema import INSTANT, NUMBER, ORDER, UNTYPED, Column
from chainwf.core.plan.steps import Pass, Probe, Query
from chainwf.core.sql import functions, trees
from chainwf.core.workflow.graph import Ref
from chainwf.engines.duckdb import DuckDBEngine
from chainwf.engines.duckdb.engine import DuckDBSession
from chainwf.planner.ops import Op, Plan
from chainwf.planner.statements import nested

_LONGEST_CHAIN = 250
_MULTIPLES = (1, 20, 20_000)


class _Impossible(Exception):
    """The rows cannot get that far."""


class _BranchNotTaken(Exception):
    """A switch takes another branch. It may want more rows."""


def unknowns_of(origins: Sequence[SourceRow], among: set[Term]) -> list[Term]:
    """The terms whose values make the sources' rows. A column that a formula does not mention stays NULL."""
    values = [cell.value for origin in origins for cell in origin.cells if cell.is_used]
    terms = [term for value in values if {value.null, value.term} & among for term in (value.null, value.term)]
    return list(dict.fromkeys([*terms, *(term for origin in origins for term in (origin.present, *origin.counts))]))


class Replay:
    def __init__(self, plan: Plan, engine: DuckDBEngine, seconds: float) -> None:
        self._plan, self._engine, self._seconds = plan, engine, seconds
        self.work = 0
        """How many operations it has run."""
        self.sources: dict[Ref, exp.Query] = {}
        """Their rows in the latest replay."""
        self._by_name = {str(ref): ref for ref in plan.ops}

    def witness(
        self, op: Op, query: exp.Query, origins: Sequence[SourceRow], solution: Mapping[Term, Solution]
    ) -> dict[str, object] | None:
        """A row of the query, if it has any when the sources hold just the solution's rows."""
        kept: list[Resident] = []
        with self._engine.session() as session:
            (watch := threading.Timer(self._seconds, session.cancel)).start()
            try:
                with suppress(_Impossible, NodeError):
                    for times in _MULTIPLES:
                        with suppress(_BranchNotTaken):
                            self.sources = dict(self._sources(origins, solution, times))
                            return self._first(session, op, query, self.sources, kept)
            finally:
                watch.cancel()
                for rows in kept:
                    self._engine.release(rows)
        return None

    def _first(
        self, session: DuckDBSession, last: Op, query: exp.Query, sources: dict[Ref, exp.Query], kept: list[Resident]
    ) -> dict[str, object] | None:
        """Operations are chained, but for those that are read twice, or in another time zone."""
        reads = self._read_by(query)
        ops = self._needed(reads)
        _require_no_forecast(ops, query)
        self.work += len(ops)
        uses = Counter([*reads, *(ref for op in ops for ref in op.inputs)])
        is_mixed = len({op.node.timezone for op in (*ops, last)}) > 1
        tables: dict[str, Relation] = {}
        pending: dict[Ref, dict[str, exp.Query]] = {}

        def before(inputs: Sequence[Ref]) -> dict[str, exp.Query]:
            return {name: tree for ref in inputs for name, tree in pending.pop(ref, {}).items()}

        for op in ops:
            tree = sources.get(op.ref) if is_source(op) else op.tree
            if tree is None:
                tables[str(op.ref)] = op.full_schema
                continue
            chain = before(op.inputs)
            if isinstance(op.step, Probe):
                taken = op.step.judge(session.values(Statement(nested(chain, tree), tables, op.node.timezone))).value
                _require_taken(taken, [one for one in ops if one.ref.node == op.ref.node])
            elif uses[op.ref] > 1 or is_mixed or len(chain) >= _LONGEST_CHAIN:
                kept.append(session.keep(Statement(nested(chain, tree), tables, op.node.timezone), op.full_schema))
                tables[str(op.ref)] = kept[-1]
            else:
                pending[op.ref] = chain | {str(op.ref): tree}
        first = trees.select("SELECT to_json(chainwf_row) FROM $rows AS chainwf_row LIMIT 1", rows=query)
        for (text,) in session.values(Statement(nested(before(reads), first), tables, last.node.timezone)):
            return {name: value for name, value in parsed_row(str(text)).items() if not name.startswith(ORDER)}
        return None

    def _read_by(self, query: exp.Query) -> list[Ref]:
        if not all(table.name in self._by_name for table in trees.outside_tables(query)):
            raise _Impossible
        return [self._by_name[table.name] for table in trees.outside_tables(query)]

    def _needed(self, reads: list[Ref]) -> list[Op]:
        """With the probes that would stop the run, or take another branch, because of what the rows hold."""
        wanted, found = set(reads), []
        for ref, op in reversed(self._plan.ops.items()):
            if ref in wanted:
                if not is_source(op) and not (op.tree and isinstance(op.step, Query | Pass | Probe)):
                    raise _Impossible
                found.append(op)
                wanted.update(op.inputs, (gate for gate in op.waits if gate.node == ref.node and self._judges(gate)))
        return found[::-1]

    def _judges(self, gate: Ref) -> bool:
        op = self._plan.ops[gate]
        if isinstance(op.node.component, Switch):
            return any(functions.aggregates(case.when.tree) for case in op.node.component.cases)
        return isinstance(op.step, Probe)

    def _sources(
        self, origins: Sequence[SourceRow], solution: Mapping[Term, Solution], times: int
    ) -> Iterator[tuple[Ref, exp.Query]]:
        rows: dict[Ref, list[exp.Query]] = {}
        for origin in (origin for origin in origins if solution[origin.present]):
            items = []
            for column, cell in zip(self._plan.ops[origin.ref].full_schema, origin.cells, strict=True):
                is_there = cell.is_used and solution.get(cell.value.null) is False
                value = literal_of(column, solution[cell.value.term]) if is_there else exp.Null()
                items.append(
                    trees.named(value if column.type == UNTYPED else trees.cast(value, column.type), column.name)
                )
            if (copies := times * math.prod(int(solution[count] or 0) for count in origin.counts)) > MAX_COPIES:
                raise _Impossible
            query = trees.select("SELECT $items FROM range($copies)", items=items, copies=trees.literal(max(copies, 0)))
            rows.setdefault(origin.ref, []).append(query)
        return ((ref, trees.union_all(queries)) for ref, queries in rows.items())


def _require_taken(port: object, needed: list[Op]) -> None:
    if any(isinstance(op.step, Pass) and op.step.when not in (None, port) for op in needed):
        raise _BranchNotTaken


def _require_no_forecast(ops: list[Op], query: exp.Query) -> None:
    """Until its model is trained, a `predict` gives NULLs that a run would not."""
    unknown: set[str] = set()
    for op in ops:
        if unknown and op.tree and unknown & trees.mentioned(op.tree):
            raise _Impossible
        if op.provisional and isinstance(op.node.component, Predict):
            unknown |= op.node.component.added()
    if unknown & trees.mentioned(query):
        raise _Impossible


def literal_of(column: Column, value: Solution) -> exp.Expr:
    kind = kind_of(column.type)
    if kind == OTHER:
        samples = [trees.cast(trees.literal(text), column.type, safely=True) for text in ("0", "[]", "{}", "00:00:00")]
        return trees.call("coalesce", *samples)
    if not isinstance(value, Fraction):
        return trees.literal(value)
    if kind == NUMBER:
        if value > INFINITY:
            return trees.literal(math.nan)
        if abs(value) >= INFINITY - 2**970:
            return trees.literal(math.inf if value > 0 else -math.inf)
        return trees.literal(float(value))
    if kind in TIMES:
        return trees.call("make_timestamptz" if kind == INSTANT else "make_timestamp", trees.literal(int(value)))
    scale = digits_of(column.type)[1] if kind == DECIMAL else 0
    return trees.literal(str(Decimal(f"{int(value * 10**scale)}e-{scale}")) if scale else str(int(value)))


def parsed_row(text: str) -> dict[str, object]:
    """NaN and the infinities become text, since JSON has none."""
    row: dict[str, object] = json.loads(text, parse_constant=str)
    return row
