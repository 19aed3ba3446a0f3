"""Which of its tables' columns a query's columns are made of, and which decide its rows.

It walks the scopes that `sqlglot.lineage` does. That function knows neither the second kind nor UNION BY NAME.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import Scope, build_scope, find_all_in_scope

from chainwf.core.plan.schema import Schema
from chainwf.core.sql import trees
from chainwf.core.sql.functions import aggregates
from chainwf.core.sql.syntax import DIALECT, folded

Uses = set[tuple[str, str]]
"""Tables, and the folded names of their columns."""


@dataclass
class ColumnFlow:
    columns: list[tuple[str, Uses]]
    rows: Uses = field(default_factory=set)

    def everything(self) -> Uses:
        return set().union(*(uses for _, uses in self.columns))


def flow_of(query: exp.Query, tables: Mapping[str, Schema], names: list[str]) -> ColumnFlow:
    """`names` are the query's columns. What cannot be followed is taken to use all that it could."""
    tree, spellings = query.copy(), {name: f"t{number}" for number, name in enumerate(tables)}
    for table in list(trees.outside_tables(tree)):
        table.set("alias", table.args.get("alias") or exp.TableAlias(this=trees.name(table.name)))
        table.set("this", trees.name(spellings[table.name]))
    known = {
        spellings[name]: ColumnFlow([(folded(c), {(name, folded(c))}) for c in s.names]) for name, s in tables.items()
    }
    schema: dict[str, object] = {t: {name: "TEXT" for name, _ in flow.columns} for t, flow in known.items()}
    try:
        tree = qualify(tree, DIALECT, schema=schema, validate_qualify_columns=False, quote_identifiers=False)
        scope = build_scope(tree)
        if scope and len((found := _Walk(known).flow(scope)).columns) == len(names):
            return ColumnFlow([(name, uses) for name, (_, uses) in zip(names, found.columns, strict=True)], found.rows)
    except (SqlglotError, _Unfollowed):
        pass
    every = set().union(*(flow.everything() for flow in known.values()))
    mentioned = {use for use in every if use[1] in trees.mentioned(query)}
    passed = [(name, {use for use in every if use[1] == folded(name)}) for name in names]
    return ColumnFlow([(name, own or mentioned or every) for name, own in passed], mentioned)


class _Unfollowed(Exception):
    pass


class _Walk:
    def __init__(self, tables: Mapping[str, ColumnFlow]) -> None:
        self._tables = tables
        self._flows: dict[int, ColumnFlow | None] = {}

    def flow(self, scope: Scope) -> ColumnFlow:
        if (key := id(scope)) not in self._flows:
            self._flows[key] = None
            self._flows[key] = self._new_flow(scope)
        if (found := self._flows[key]) is None:
            raise _Unfollowed
        return found

    def _new_flow(self, scope: Scope) -> ColumnFlow:
        query = scope.expression
        if isinstance(query, exp.SetOperation):
            return _combined(query, *(self.flow(side) for side in scope.set_operation_scopes))
        if isinstance(query, exp.UDTF):
            uses = self._uses([query], scope, flow := ColumnFlow([]))
            return ColumnFlow([(folded(name), uses) for name in query.named_selects or [""]], flow.rows | uses)
        if not isinstance(query, exp.Select) or scope.pivots or query.is_star or query.find(exp.Columns):
            raise _Unfollowed
        flow = ColumnFlow([])
        for name in scope.selected_sources:
            flow.rows |= self._source(scope, name).rows
        flow.columns = [(folded(item.alias_or_name), self._uses([item], scope, flow)) for item in query.selects]
        clauses = ["where", "group", "having", "qualify", "distinct", *(["order"] if query.args.get("limit") else [])]
        joins = [join.args.get("on") for join in query.args.get("joins") or ()]
        flow.rows |= self._uses([*map(query.args.get, clauses), *joins], scope, flow)
        if (distinct := query.args.get("distinct")) and not distinct.args.get("on"):
            flow.rows |= flow.everything()
        if (group := query.args.get("group")) and group.args.get("all"):
            keys = (place for place, item in enumerate(query.selects) if not aggregates(item))
            flow.rows.update(*(flow.columns[place][1] for place in keys))
        return flow

    def _source(self, scope: Scope, name: str) -> ColumnFlow:
        source = scope.sources[name]
        if isinstance(source, Scope):
            return self.flow(source)
        if isinstance(source.this, exp.Identifier):
            if source.name not in self._tables or source.alias_column_names:
                raise _Unfollowed
            return self._tables[source.name]
        return ColumnFlow([("", set())])

    def _uses(self, parts: Iterable[exp.Expr | None], scope: Scope, flow: ColumnFlow) -> Uses:
        """A subquery's own rows decide the value that it gives."""
        found: Uses = set()
        inner = {id(one.expression): one for one in scope.subquery_scopes}
        for part in filter(None, parts):
            for column in find_all_in_scope(part, exp.Column, exp.TableColumn):
                found |= self._of_column(column, scope, flow)
            for one in (inner[id(query)] for query in part.find_all(exp.Query) if id(query) in inner):
                own = self.flow(one)
                found |= own.rows | (set() if isinstance(one.expression.parent, exp.Exists) else own.everything())
        return found

    def _of_column(self, column: exp.Expr, scope: Scope | None, flow: ColumnFlow) -> Uses:
        table, name = column.text("table"), folded(column.name)
        if isinstance(column, exp.TableColumn):
            table, name = column.name, ""
        if not table:
            return set().union(*(uses for own, uses in flow.columns if own == name))
        while scope and table not in scope.sources:
            scope = scope.parent
        if not scope:
            raise _Unfollowed
        source = self._source(scope, table)
        return next((uses for own, uses in source.columns if own == name and name), source.everything())


def _combined(query: exp.SetOperation, first: ColumnFlow, second: ColumnFlow) -> ColumnFlow:
    rows = first.rows | second.rows
    if not isinstance(query, exp.Union):
        return ColumnFlow(first.columns, rows | first.everything() | second.everything())
    if query.args.get("by_name"):
        names = dict.fromkeys(name for name, _ in (*first.columns, *second.columns))
        left, right = dict(first.columns), dict(second.columns)
        flow = ColumnFlow([(name, left.get(name, set()) | right.get(name, set())) for name in names], rows)
    else:
        flow = ColumnFlow([(n, a | b) for (n, a), (_, b) in zip(first.columns, second.columns, strict=False)], rows)
    flow.rows |= flow.everything() if query.args.get("distinct") else set()
    return flow
