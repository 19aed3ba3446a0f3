"""A row for each operation of a plan, as it follows from rows of the sources."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

from sqlglot import exp

from chainwf.analysis.verifier.symbolic.expressions import Expressions
from chainwf.analysis.verifier.symbolic.joins import with_explicit_joins
from chainwf.analysis.verifier.symbolic.queries import Queries
from chainwf.analysis.verifier.symbolic.rows import Cell, FromRow, Key, NotModelled, Row, any_row
from chainwf.analysis.verifier.symbolic.terms import Term, every
from chainwf.components.control.branches import Or
from chainwf.components.io.read import Read
from chainwf.components.io.values import Values
from chainwf.components.ml.predictions import Predict
from chainwf.components.tables.expect import Expect
from chainwf.components.tables.joins import Union
from chainwf.components.tables.sql import Sql
from chainwf.core.errors import NodeError
from chainwf.core.plan.relations import EmbeddedEngine, Statement
from chainwf.core.plan.steps import Pass, Query, Scan
from chainwf.core.sql import trees
from chainwf.core.sql.syntax import folded
from chainwf.core.workflow.graph import Ref
from chainwf.planner.ops import Op, Plan

_COPY_DEPTH = 8
_COPY_SIZE = 40
_MAX_ORIGINS = 64
_MAX_SEARCHED_COLUMNS = 8


def is_source(op: Op) -> bool:
    """Whether it stands for any rows of its types."""
    return (op.node.declaration is Read and isinstance(op.step, Scan)) or (
        op.node.declaration is Values and bool(op.step)
    )


@dataclass
class _Budget:
    left: int = _COPY_SIZE


class Trace:
    """`rows` share their sources' rows, so two of them speak of the same row wherever their lineages meet."""

    def __init__(self, plan: Plan, embedded: EmbeddedEngine) -> None:
        self.plan, self.embedded = plan, embedded
        self.rows: dict[Ref, Row] = {}
        self.queries: dict[Ref, Queries] = {}
        self.collated = any(
            op.tree and op.tree.find(exp.Collate, exp.CollateColumnConstraint) for op in plan.ops.values()
        )
        self._by_name = {str(ref): ref for ref in plan.ops}
        self._lineage: dict[Ref, int] = {}
        self._sql: dict[str, Expressions] = {}
        for place, (ref, op) in enumerate(plan.ops.items()):
            self._lineage[ref] = 1 << place
            for source in op.inputs:
                self._lineage[ref] |= self._lineage[source]
            if op.schema and not op.is_action:
                self.queries[ref] = self._sharing(op)
                self.rows[ref] = self._row(op, self.queries[ref])
            elif op.schema:
                self.rows[ref] = any_row(op.full_schema)

    def sql(self, op: Op) -> Expressions:
        zone = op.node.timezone
        return self._sql.setdefault(zone, Expressions(self.embedded, zone, self.collated))

    def holds(self, op: Op, condition: exp.Expr, row: Row) -> Term:
        """For a condition of a node's, over a row of its input."""
        return self.sql(op).truth(condition, FromRow(row, {})).is_true

    def anew(self, op: Op, depth: int = _COPY_DEPTH, budget: _Budget | None = None) -> Queries:
        """For rows that are independent of all others. Only the nearest operations are followed."""
        return Queries(
            self.sql(op),
            partial(self._copy, depth=depth, budget=budget or _Budget()),
            partial(self.anew, op, depth - 2),
        )

    def copy(self, ref: Ref) -> Row:
        return self._copy(str(ref), _COPY_DEPTH, _Budget())

    def _copy(self, name: str, depth: int, budget: _Budget) -> Row:
        op, budget.left = self.plan.ops[self._by_name[name]], budget.left - 1
        if is_source(op) or (depth > 0 and budget.left > 0 and not op.is_action):
            return self._row(op, self.anew(op, depth - 1, budget))
        known, row = self.rows[op.ref], any_row(op.full_schema)
        cells = {old: new for (_, old), (_, new) in zip(known.columns, row.columns, strict=True)}
        return replace(row, keys=tuple(Key(frozenset(map(cells.__getitem__, k.cells)), k.strict) for k in known.keys))

    def _sharing(self, op: Op) -> Queries:
        used = 0

        def table(name: str) -> Row:
            nonlocal used
            ref = self._by_name[name]
            is_apart, used = not used & self._lineage[ref], used | self._lineage[ref]
            return self.rows[ref] if is_apart or op.node.declaration in (Union, Or) else self.copy(ref)

        return Queries(self.sql(op), table, partial(self.anew, op))

    def _row(self, op: Op, queries: Queries) -> Row:
        schema, component = op.full_schema, op.node.component
        if is_source(op):
            row = any_row(schema, op.ref)
            return replace(row, keys=self._keys_of_values(op, row)) if op.tree else row
        if isinstance(component, Expect) and not op.ref.port:
            probe = self.plan.ops[Ref(op.ref.node, "#checked")]
            return self._expected(op, component, queries.table(str(probe.inputs[0])))
        if isinstance(component, Predict) and not op.ref.port and (rows := self.input_of(op)):
            row, added = queries.table(str(rows)), component.added()
            columns = (
                (n, c if folded(n) in added else row.by_name.get(folded(n), c)) for n, c in any_row(schema).columns
            )
            return _fitted(replace(row, columns=tuple(columns)), op)
        if (
            op.tree
            and isinstance(op.step, Query | Pass)
            and op.ref.port != "late"
            and not isinstance(component, Predict)
        ):
            with suppress(NotModelled):
                return _fitted(queries.row(with_explicit_joins(op.tree) if op.node.declaration is Sql else op.tree), op)
        return any_row(schema)

    def input_of(self, op: Op) -> Ref | None:
        """What the setting `input` of its node names."""
        found = list(op.inputs)
        while found and found[0].node == op.ref.node:
            found = list(self.plan.ops[found[0]].inputs)
        return found[0] if found and found[0] in self.rows else None

    def _expected(self, op: Op, component: Expect, row: Row) -> Row:
        checks = [self.holds(op, check.tree, row) for check in component.checks.values()]
        checks += [~cell.value.null for cell in cells_named(op, row, component.not_null)]
        keys = (Key(frozenset(cells_named(op, row, component.unique)), strict=False),) if component.unique else ()
        return replace(row, member=every([row.member, *checks]), keys=(*row.keys, *keys))

    def _keys_of_values(self, op: Op, row: Row) -> tuple[Key, ...]:
        """The single columns, the pairs, and all columns together, that have no repeats."""
        assert op.tree
        names = op.full_schema.names
        few = names[:_MAX_SEARCHED_COLUMNS]
        sets = [*combinations(names, 1), *combinations(few, 2), tuple(names)]
        tests = [trees.expression("count(DISTINCT row($x)) = count(*)", x=trees.columns(one)) for one in sets]
        query = trees.select("SELECT $tests FROM $rows", tests=tests, rows=op.tree)
        try:
            (unique,) = self.embedded.values(Statement(query, {}, op.node.timezone))
        except NodeError:
            return ()
        return tuple(
            Key(frozenset(cells_named(op, row, one))) for one, holds in zip(sets, unique, strict=True) if holds
        )


def cells_named(op: Op, row: Row, names: tuple[str, ...]) -> list[Cell]:
    """`op` has the row's columns, and finds names as settings give them."""
    return [row.by_name[folded(column.name)] for name in names if (column := op.full_schema.find(name))]


def _fitted(row: Row, op: Op) -> Row:
    """With the names and the types that the engine gives."""
    if len(row.columns) != len(op.full_schema):
        raise NotModelled
    columns = []
    for column, (_, cell) in zip(op.full_schema, row.columns, strict=True):
        cell.settle(column.type)
        columns.append((column.name, cell))
    keys = tuple(dict.fromkeys(row.keys_within(cell for _, cell in columns)))
    return Row(tuple(columns), row.member, keys, row.origins[:_MAX_ORIGINS], tuple(dict.fromkeys(row.tests)))
