"""A query as the rows that it combines, the conditions that they meet, and a formula for each column.

Filters and columns pass through one another and through joins, so how they are divided among nodes does not show.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from sqlglot import exp

from chainwf.analysis.diff.formulas import Formulas, Known, Reader, SharedFormula
from chainwf.analysis.verifier.symbolic.rows import NotModelled
from chainwf.core.plan.shapes import star_of
from chainwf.core.sql import functions, trees
from chainwf.core.sql.syntax import folded

_CLAUSES = {"expressions", "from_", "joins", "where", "group", "having", "qualify", "distinct", "with_"}

Items = list[tuple[str, SharedFormula | exp.Expr]]


@dataclass(frozen=True)
class NormalForm:
    """It has a row for each combination of its `factors`' rows that passes the `tests`."""

    factors: frozenset[Hashable]
    tests: frozenset[SharedFormula]
    columns: tuple[tuple[str, SharedFormula], ...]

    def where(self, tests: Iterator[SharedFormula]) -> "NormalForm":
        return replace(self, tests=self.tests.union(tests))

    @cached_property
    def by_name(self) -> dict[str, SharedFormula]:
        names = [folded(name) for name, _ in self.columns if name]
        if len(set(names)) < len(names):
            raise NotModelled
        return {folded(name): formula for name, formula in self.columns}


@dataclass(frozen=True)
class _From:
    form: NormalForm
    tables: dict[str, NormalForm]

    def find(self, column: exp.Column) -> SharedFormula | None:
        tables = [self.tables[name]] if (name := folded(column.table)) in self.tables else self.tables.values()
        found = [one for table in tables if (one := table.by_name.get(folded(column.name)))]
        return found[0] if len(found) == 1 and not column.db and (not name or name in self.tables) else None

    def known(self, tree: exp.Expr) -> SharedFormula | None:
        return self.find(tree) if isinstance(tree, exp.Column) else None


@dataclass(frozen=True)
class Normaliser:
    """`rows_of` gives equal keys only to forms that have the same rows."""

    formulas: Formulas
    rows_of: Callable[[NormalForm], Hashable]
    tables: Mapping[str, NormalForm]
    zone: str

    def form(self, query: exp.Expr) -> NormalForm:
        """Raises `NotModelled`."""
        if isinstance(query, exp.Subquery) and trees.clauses(query) <= {"this", "alias"}:
            return self.form(query.this)
        if not isinstance(query, exp.Select) or not trees.clauses(query) <= _CLAUSES or not query.args.get("from_"):
            raise NotModelled
        scope = self._from(query)
        plain = self.formulas.reader(self.zone, scope.known)
        form, items = scope.form.where(_tests(query.args.get("where"), plain)), list(_items(query, scope))
        after = [query.args.get("having"), query.args.get("qualify")]
        _require_no_aliases([clause for clause in after if clause], items)
        if query.args.get("group") or after[0] or any(map(functions.aggregates, query.expressions)):
            form, known = self._grouped(query, form, _keys(query, items, plain), plain)
        else:
            known = self._with_windows(form, scope, plain)
        read = self.formulas.reader(self.zone, known)
        columns = tuple((n, i if isinstance(i, SharedFormula) else self.formulas.as_column(read(i))) for n, i in items)
        form = replace(form, columns=columns).where(_tests(after[0], read)).where(_tests(after[1], read))
        return self._distinct(form, query.args["distinct"]) if query.args.get("distinct") else form

    def _from(self, select: exp.Select) -> _From:
        source = select.args["from_"].this
        scope = _From(first := self._source(source), {folded(source.alias_or_name): first})
        for join in select.args.get("joins") or ():
            scope = self._joined(scope, join)
        return scope

    def _source(self, source: exp.Expr) -> NormalForm:
        if source.alias_column_names or not trees.clauses(source) <= {"this", "alias"}:
            raise NotModelled
        if not isinstance(source, exp.Table):
            return self.form(source)
        if not isinstance(source.this, exp.Identifier):
            raise NotModelled
        if not (defined := trees.definition_of(source)):
            return self.tables[source.name]
        if defined.alias_column_names or (defined.parent and defined.parent.args.get("recursive")):
            raise NotModelled
        return self.form(defined.this)

    def _joined(self, scope: _From, join: exp.Join) -> _From:
        left, right, alias = scope.form, self._source(join.this), folded(join.this.alias_or_name)
        how = join.kind if join.kind in ("SEMI", "ANTI") else join.side or "INNER"
        is_plain = trees.clauses(join) <= {"this", "on", "kind", "side"} and join.side in ("", "LEFT")
        if not is_plain or alias in scope.tables or left.factors & right.factors:
            raise NotModelled
        both = _From(left, {**scope.tables, alias: right})
        tests = frozenset(_conjuncts(join.args.get("on"), self.formulas.reader(self.zone, both.known)))
        if how == "INNER":
            return replace(both, form=NormalForm(left.factors | right.factors, left.tests | right.tests | tests, ()))
        key = how, self.rows_of(right), tests
        if how != "LEFT":
            return replace(scope, form=left.where(iter([self.formulas.unknown(key, type="BOOLEAN")])))
        if key in left.factors:
            raise NotModelled
        padded = tuple((name, self.formulas.unknown(key, one, type=one.type)) for name, one in right.columns)
        return _From(
            replace(left, factors=left.factors | {key}), {**scope.tables, alias: replace(right, columns=padded)}
        )

    def _grouped(
        self, select: exp.Select, form: NormalForm, keys: frozenset[SharedFormula], plain: Reader
    ) -> tuple[NormalForm, Known]:
        if any(map(star_of, select.expressions)) or any(item.find(exp.Window) for item in select.expressions):
            raise NotModelled
        factor = "groups", self.rows_of(form), keys

        def known(tree: exp.Expr) -> SharedFormula | None:
            if isinstance(tree, exp.Window):
                raise NotModelled
            if aggregates := functions.aggregates(tree):
                return self.formulas.unknown(factor, plain(tree)) if aggregates[0] is tree else None
            is_key = tree.find(exp.Column) and (own := plain(tree)) in keys
            return self.formulas.unknown(factor, own, type=own.type) if is_key else None

        return NormalForm(frozenset([factor]), frozenset(), ()), known

    def _with_windows(self, form: NormalForm, scope: _From, plain: Reader) -> Known:
        def known(tree: exp.Expr) -> SharedFormula | None:
            if isinstance(tree, exp.Window):
                return self.formulas.unknown("window", self.rows_of(form), plain(tree))
            if functions.function_name(tree) in functions.AGGREGATES:
                raise NotModelled
            return scope.known(tree)

        return known

    def _distinct(self, form: NormalForm, distinct: exp.Expr) -> NormalForm:
        if trees.clauses(distinct):
            raise NotModelled
        factor = "groups", self.rows_of(form), frozenset(one for _, one in form.columns)
        columns = tuple((name, self.formulas.unknown(factor, one, type=one.type)) for name, one in form.columns)
        return NormalForm(frozenset([factor]), frozenset(), columns)


def _tests(clause: exp.Expr | None, read: Reader) -> Iterator[SharedFormula]:
    return _conjuncts(clause and clause.this, read)


def _conjuncts(condition: exp.Expr | None, read: Reader) -> Iterator[SharedFormula]:
    while isinstance(condition, exp.Paren):
        condition = condition.this
    if isinstance(condition, exp.And):
        yield from (one for part in (condition.this, condition.expression) for one in _conjuncts(part, read))
    elif condition is not None:
        yield read(condition)


def _items(select: exp.Select, scope: _From) -> Iterator[tuple[str, SharedFormula | exp.Expr]]:
    for item in select.expressions:
        if star := star_of(item):
            yield from _expanded(star, folded(item.text("table")), scope)
        else:
            yield item.alias_or_name if isinstance(item, exp.Alias | exp.Column) else "", item.unalias()


def _expanded(star: exp.Star, table: str, scope: _From) -> Iterator[tuple[str, SharedFormula | exp.Expr]]:
    left_out, replaced = star.args.get("except_") or (), star.args.get("replace") or ()
    is_plain = trees.clauses(star) <= {"except_", "replace"} and not any(column.table for column in left_out)
    if not is_plain or (table and table not in scope.tables):
        raise NotModelled
    forms = [scope.tables[table]] if table else scope.tables.values()
    whole = NormalForm(frozenset(), frozenset(), tuple(column for form in forms for column in form.columns))
    hidden, new = {folded(column.name) for column in left_out}, {folded(one.alias): one.this for one in replaced}
    if not (hidden | new.keys()) <= whole.by_name.keys():
        raise NotModelled
    yield from ((name, new.get(folded(name), one)) for name, one in whole.columns if folded(name) not in hidden)


def _require_no_aliases(clauses: list[exp.Expr], items: Items) -> None:
    """There a name may mean an item of the select list, and not the input's column."""
    made = {folded(name) for name, item in items if isinstance(item, exp.Expr) and item.name != name}
    made |= {folded(name) for name, item in items if not isinstance(item, SharedFormula | exp.Column)}
    if any(folded(column.name) in made for clause in clauses for column in clause.find_all(exp.Column)):
        raise NotModelled


def _keys(select: exp.Select, items: Items, plain: Reader) -> frozenset[SharedFormula]:
    if not (group := select.args.get("group")):
        return frozenset()
    values = [item for _, item in items if isinstance(item, exp.Expr)]
    if not trees.clauses(group) <= {"expressions", "all"} or group.find(exp.Rollup, exp.Cube, exp.GroupingSets):
        raise NotModelled
    if group.args.get("all"):
        keys = [value for value in values if value.find(exp.Column) and not functions.aggregates(value)]
    else:
        keys = [
            values[int(key.name) - 1] if key.is_int and len(values) == len(items) else key for key in group.expressions
        ]
    if not keys or any(not key.find(exp.Column) for key in keys):
        raise NotModelled
    return frozenset(map(plain, keys))
