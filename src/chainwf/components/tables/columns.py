"""Components that change a table's columns and keep its rows."""

from collections.abc import Callable
from itertools import pairwise
from typing import Annotated, Self

from pydantic import Field, model_validator
from sqlglot import exp

from chainwf.components import constants
from chainwf.components.base import Context, Transform
from chainwf.components.fields import Cell, Condition, Expression, Filler, PlainValue
from chainwf.core.errors import NodeError, listing
from chainwf.core.plan import precision
from chainwf.core.plan.schema import INTEGER, TEXT, UNTYPED, Column, Schema, folded
from chainwf.core.plan.steps import Query, Steps
from chainwf.core.plan.table import Table, require_distinct, star_with
from chainwf.core.sql import functions, trees
from chainwf.core.workflow.graph import in_order
from chainwf.core.workflow.settings import ColumnName, Invalid, Many, Settings

Name = Annotated[str, Field(min_length=1)]


class Select(Transform):
    """Keep these columns, in this order."""

    columns: Many[ColumnName] = Field(min_length=1, description="Their names.")

    def query(self, rows: Table) -> exp.Select:
        return rows.select(trees.columns(column.name for column in rows.columns(self.columns, "columns")))


class Drop(Transform):
    """Remove columns."""

    columns: Many[ColumnName] = Field(min_length=1, description="Their names.")

    def query(self, rows: Table) -> exp.Select:
        dropped = rows.columns(self.columns, "columns")
        if len(dropped) == len(rows.names):
            raise NodeError("no column would be left", setting="columns", code="too_few_columns")
        return rows.select([exp.Star(except_=trees.columns(column.name for column in dropped))])


class Rename(Transform):
    """Give columns new names."""

    columns: dict[ColumnName, Name] = Field(min_length=1, description="Each old name, with its new one.")

    def query(self, rows: Table) -> exp.Select:
        old = [column.name for column in rows.columns(self.columns, "columns")]
        new = dict(zip(old, self.columns.values(), strict=True))
        require_distinct([new.get(name, name) for name in rows.names], "columns")
        return rows.select([trees.named(trees.column(name), new.get(name, name)) for name in rows.names])


class Derive(Transform):
    """Add or replace columns.

    An expression can use the new columns. Where a column is replaced, the entries below see its new value.
    """

    columns: dict[Name, Expression] = Field(min_length=1, description="Each name, with its expression.")

    def query(self, rows: Table) -> exp.Select:
        require_distinct(self.columns, "columns")
        values = {name: value.per_row() for name, value in self.columns.items()}
        for name, value in values.items():
            if any(
                isinstance(n, exp.Columns) and not n.args.get("unpack")
                for n in functions.own_nodes(exp.Paren(this=value.copy()))
            ):
                raise self.columns[name].error("COLUMNS(...) is not one value", "use it in a 'sql' node")
        layers = self._layers(rows, values)
        query, schema = rows.with_columns(layers[0]), rows.schema
        for before, layer in pairwise(layers):
            schema = Schema.of([*schema, *(Column(name, UNTYPED) for name in before if not schema.find(name))])
            source = trees.source(query, rows.alias)
            query = exp.Select(expressions=star_with(layer, schema), from_=exp.From(this=source))
        added = [name for name in values if not rows.schema.find(name)]
        if added == [name for layer in layers for name in layer if name in added]:
            return query
        star = exp.Star(except_=trees.columns(added))
        return trees.select("SELECT $star, $added FROM $rows", star=star, added=trees.columns(added), rows=query)

    def _layers(self, rows: Table, values: dict[str, exp.Expr]) -> list[dict[str, exp.Expr]]:
        """Groups of columns, each of which needs only the groups before it."""
        names = list(values)
        place = {folded(name): index for index, name in enumerate(names)}
        needs: dict[int, dict[int, int]] = {index: {} for index in range(len(names))}
        for index, value in enumerate(values.values()):
            for other in {place[name] for name in trees.mentioned(value) if name in place} - {index}:
                if other < index or not rows.schema.find(names[other]):
                    needs[index][other] = 1
                else:  # It reads the old value, so that must not be replaced any earlier.
                    needs[other].setdefault(index, 0)
        order, cycles = in_order(needs)
        if cycles:
            circle = listing(f"'{names[index]}'" for index in cycles[0][1:])
            raise NodeError(f"the columns {circle} use each other", setting="columns")
        depth: dict[int, int] = {}
        for index in order:
            depth[index] = max((depth[other] + gap for other, gap in needs[index].items()), default=0)
        return [
            {name: values[name] for index, name in enumerate(names) if depth[index] == level}
            for level in range(max(depth.values()) + 1)
        ]


class Case(Settings):
    """A condition and its value."""

    when: Condition = Field(description="The condition.")
    then: PlainValue = Field(description="The value. Text needs SQL's quotes inside YAML's: `\"'high'\"`.")


class CaseWhen(Transform):
    """Add or replace a column, with the value of the first case that is true."""

    column: Name = Field(description="Its name.")
    cases: list[Case] = Field(min_length=1, description="In order.")
    otherwise: PlainValue | None = Field(None, description="The value if no case is true; by default NULL.")

    def steps(self, context: Context) -> Steps:
        rows = context.table(self.input)
        values = [case.then.per_row() for case in self.cases]
        if self.otherwise:
            values.append(self.otherwise.per_row())
        tests = [case.when.per_row() for case in self.cases]

        def chosen(*among: exp.Expr) -> exp.Expr:
            return trees.case(zip(tests, among, strict=False), among[-1] if self.otherwise else None)

        return {"": Query(rows.with_columns({self.column: _one_of(values, chosen, rows, self.column, context)}))}


def _one_of(
    values: list[exp.Expr], choose: Callable[..., exp.Expr], rows: Table, name: str, context: Context
) -> exp.Expr:
    """A choice among values of several types, which fails where their common type would round one."""
    choice = choose(*values)
    used = (rows.schema.find(column.name) for value in values for column in value.find_all(exp.Column))
    if not any(column and column.family in ("numbers", "nested values") for column in used):
        return choice
    items = [trees.named(value, f"__chainwf_{place}") for place, value in enumerate([choice, *values])]
    common, *own = context.describe(rows.select(items))
    return choose(*(precision.exact(v, c.type, common.type, f"'{name}'") for v, c in zip(values, own, strict=True)))


class Replace(Transform):
    """Replace whole values of a column; others stay. If a new value is of another kind, all become text."""

    column: ColumnName = Field(description="Its name.")
    values: dict[Cell, Cell] = Field(min_length=1, description="Each old value, with its new one, or `null`.")

    def steps(self, context: Context) -> Steps:
        rows = context.table(self.input)
        column = rows.column(self.column, "column")
        value = trees.column(column.name)
        type = constants.common_type(list(self.values.values()))
        if column.type == TEXT or not column.mixes_with(Column("", type)):
            type = TEXT
        elif type == UNTYPED or (type == INTEGER and not column.is_whole):
            type = column.type
        old = constants.values_of(column, list(self.values), context)
        cases = [
            (exp.NullSafeEQ(this=value.copy(), expression=before), constants.constant(after, type))
            for before, after in zip(old, self.values.values(), strict=True)
        ]
        if type == TEXT:
            others = trees.cast(value, TEXT)
        else:
            common = precision.common_type([column, Column("", type)], context.embedded)
            others = precision.exact(value, column.type, common, f"'{column.name}'")
        return {"": Query(rows.with_columns({column.name: trees.case(cases, others)}))}


class Bin(Transform):
    """Put a column's values into ranges.

    Between `edges`, a range holds its lower edge and not its upper. With one label more than edges, the
    first and last ranges are open-ended; with one fewer, the last holds both its edges and values outside
    get NULL. Between `quantiles`, a range holds its upper edge, and the default labels are 1, 2, 3...
    """

    column: ColumnName = Field(description="The column of numbers or dates.")
    into: Name = Field(description="The column for the labels.")
    edges: list[Cell] | None = Field(None, min_length=1, description="In rising order.")
    quantiles: int | list[float] | None = Field(None, description="How many equal groups, or where to cut.")
    labels: list[Cell] | None = Field(None, description="One for each range.")

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.edges is None) == (self.quantiles is None):
            raise Invalid("needs either 'edges' or 'quantiles'")
        return self

    def query(self, rows: Table) -> exp.Select:
        column = rows.column(self.column, "column")
        if column.family not in ("numbers", "dates", "nothing"):
            raise NodeError(f"the column '{column.name}' holds {column.family}", column.why_text, setting="column")
        value = trees.column(column.name)
        cases = self._between_edges(column) if self.edges else self._between_quantiles(rows, value, column.type)
        return rows.with_columns({self.into: trees.case(cases)})

    def _labels(self, counts: tuple[int, ...], default: list[exp.Expr]) -> list[exp.Expr]:
        if self.labels is None:
            return default
        if len(self.labels) not in counts:
            wanted = " or ".join(str(count) for count in counts if count)
            raise NodeError(f"there must be {wanted} labels, not {len(self.labels)}", setting="labels")
        type = constants.common_type(self.labels)
        return [constants.constant(label, type) for label in self.labels]

    def _between_edges(self, column: Column) -> list[tuple[exp.Expr, exp.Expr]]:
        assert self.edges
        type = constants.common_type(self.edges)
        if type == TEXT or not column.mixes_with(Column("", type)) or any(e.is_null for e in self.edges):
            raise NodeError(f"the edges must be {column.family}, as '{column.name}' is", setting="edges")
        keys = [edge.value if isinstance(edge.value, int | float) else str(edge) for edge in self.edges]
        if any(low >= high for low, high in pairwise(keys)):  # type: ignore[operator]
            raise NodeError("the edges must rise", setting="edges")
        names = [f"< {self.edges[0]}", *(f"[{a}, {b})" for a, b in pairwise(self.edges)), f">= {self.edges[-1]}"]
        labels = self._labels((len(keys) - 1, len(keys) + 1), list(map(trees.literal, names)))
        value, edges = trees.column(column.name), [constants.constant(edge, type) for edge in self.edges]
        tests = [trees.expression("$x < $edge", x=value, edge=edge) for edge in edges]
        if len(labels) < len(edges):
            tests[-1] = trees.expression("$x <= $edge", x=value, edge=edges[-1])
            return list(zip(tests, [exp.Null(), *labels], strict=True))
        return list(zip([*tests, trees.expression("$x IS NOT NULL", x=value)], labels, strict=True))

    def _between_quantiles(self, rows: Table, value: exp.Expr, type: str) -> list[tuple[exp.Expr, exp.Expr]]:
        if isinstance(self.quantiles, int):
            if not 2 <= self.quantiles <= 1000:
                raise NodeError("quantiles must be from 2 to 1,000 groups", setting="quantiles")
            cuts = [index / self.quantiles for index in range(1, self.quantiles)]
        else:
            cuts = [cut for cut in self.quantiles or () if cut not in (0, 1)]
            if not cuts or any(low >= high for low, high in pairwise([0, *cuts, 1])):
                raise NodeError("the quantiles must rise, between 0 and 1", setting="quantiles")
        numbers = [trees.cast(trees.literal(index + 1), INTEGER) for index in range(len(cuts) + 1)]
        labels = self._labels((len(cuts) + 1,), numbers)
        x = trees.column(value.name, rows.alias)
        below = trees.expression(
            "len(list_filter((SELECT quantile_cont($x, $cuts) FROM $rows), lambda edge: edge < $x))",
            x=trees.cast(x, "DOUBLE") if type.startswith("DECIMAL") else x,  # An edge would be rounded.
            cuts=trees.array(map(trees.literal, cuts)),
            rows=rows.tree,
        )
        label = trees.expression("$labels[$below + 1]", labels=trees.array(labels), below=below)
        return [(trees.expression("$x IS NOT NULL", x=value), label)]


class FillMissing(Transform):
    """Replace NULLs."""

    columns: dict[ColumnName, Filler] = Field(
        min_length=1, description="Each name, with an expression or an aggregate such as `median(age)`."
    )

    def steps(self, context: Context) -> Steps:
        rows, filled = context.table(self.input), {}
        for column, filler in zip(rows.columns(self.columns, "columns"), self.columns.values(), strict=True):
            value = exp.Paren(this=filler.tree)
            for aggregate in functions.aggregates(value):
                aggregate.replace(rows.select([aggregate.copy()]).subquery(copy=False))
            filled[column.name] = _one_of([trees.column(column.name), value.this], _first, rows, column.name, context)
        return {"": Query(rows.with_columns(filled))}


def _first(value: exp.Expr, filler: exp.Expr) -> exp.Expr:
    return exp.Coalesce(this=value.copy(), expressions=[filler.copy()])
