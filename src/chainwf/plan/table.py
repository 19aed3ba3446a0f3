"""A node's view of one of its inputs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from sqlglot import exp

from chainwf.dialect import trees
from chainwf.errors import NodeError, SettingPath, suggest
from chainwf.plan.schema import Column, Schema


@dataclass(frozen=True)
class Table:
    """An input: its columns, and a name by which a query can read it."""

    name: str
    schema: Schema

    @property
    def names(self) -> list[str]:
        return self.schema.names

    @property
    def tree(self) -> exp.Table:
        return trees.table(self.name)

    def column(self, name: str, setting: str | SettingPath = ()) -> Column:
        """The column of this name in any letter case, or an error that points at `setting`."""
        if found := self.schema.find(name):
            return found
        hint = suggest(name, self.names, "columns")
        raise NodeError(f"no column '{name}' in '{self.name}'", hint, setting=setting)

    def columns(self, names: Iterable[str], setting: str) -> list[Column]:
        """The named columns. Every unknown or repeated name is reported."""
        found: list[Column] = []
        errors = []
        for index, name in enumerate(names):
            place = (setting, name if isinstance(names, Mapping) else index)
            try:
                if (column := self.column(name, place)) in found:
                    raise NodeError(f"{setting} names the column '{column.name}' twice", setting=place)
                found.append(column)
            except NodeError as error:
                errors.append(error)
        raise_all(errors)
        return found

    def select_all(self) -> exp.Select:
        return self.select([exp.Star()])

    def select(self, items: Sequence[exp.Expr]) -> exp.Select:
        return exp.Select(expressions=list(items), from_=exp.From(this=self.tree))

    def with_columns(self, values: Mapping[str, exp.Expr]) -> exp.Select:
        """All columns, with these added at the end or replaced in their places."""
        return self.select(star_with(values, self.schema))


def star_with(values: Mapping[str, exp.Expr], schema: Schema) -> list[exp.Expr]:
    replaced, added = [], []
    for name, value in values.items():
        if existing := schema.find(name):
            replaced.append(trees.named(value, existing.name))
        else:
            added.append(trees.named(value, name))
    return [exp.Star(replace=replaced or None), *added]


def raise_all(errors: Sequence[NodeError]) -> None:
    if errors:
        raise ExceptionGroup("invalid settings", errors)
