"""Expressions without their names. Two that are built alike from the same columns are one object."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

from sqlglot import exp

from chainwf.analysis.verifier.symbolic.expressions import multiplies
from chainwf.analysis.verifier.symbolic.rows import NotModelled
from chainwf.core.sql import functions
from chainwf.core.sql.syntax import to_sql

_NOT_OF_ONE_ROW = (exp.Query, exp.Lambda, exp.Comprehension, exp.Columns, exp.PositionalColumn, exp.Placeholder)
_TAKING_NAMES = functions.words("alias row struct_insert struct_pack struct_update union_value stats")
"""Their results may depend on what a column is called."""


@dataclass(eq=False)
class SharedFormula:
    """With a `tree`, `read` gives the formula of any part of it. Without, it is a value of which nothing is known.

    `origin` is a source's key and its column's name. `type` is the engine's, once the formula has been a column.
    """

    tree: exp.Expr | None = None
    read: "Reader | None" = None
    zone: str = "UTC"
    type: str = ""
    origin: tuple[Hashable, str] | None = None
    is_constant: bool = False


Reader = Callable[[exp.Expr], SharedFormula]
Known = Callable[[exp.Expr], SharedFormula | None]


class Formulas:
    def __init__(self) -> None:
        self._made: dict[Hashable, SharedFormula] = {}

    def unknown(self, *key: Hashable, type: str = "") -> SharedFormula:
        found = self._made.setdefault(("unknown", *key), SharedFormula())
        found.type = found.type or type
        return found

    def reader(self, zone: str, known: Known) -> Reader:
        """`known` gives the formulas of columns, and of any part that is not worked out from one row."""

        def read(tree: exp.Expr) -> SharedFormula:
            if isinstance(tree, exp.Paren):
                return read(tree.this)
            if found := known(tree):
                return found
            _require_row_wise(tree)
            parts: list[SharedFormula] = []

            def key_of(value: object) -> Hashable:
                if isinstance(value, list):
                    return tuple(map(key_of, value))
                if isinstance(value, exp.DataType | exp.Identifier | exp.Var):
                    return _name_of(value)
                if isinstance(value, exp.Expr):
                    parts.append(read(value))
                    return parts[-1]
                return repr(value)

            given = sorted((name, value) for name, value in tree.args.items() if value is not None and value != [])
            key: tuple[object, ...] = (
                type(tree),
                zone,
                functions.function_name(tree) or None,
                *_keys(tree, given, key_of),
            )
            return self._made.setdefault(
                key, SharedFormula(tree, read, zone, is_constant=all(p.is_constant for p in parts))
            )

        return read

    def as_column(self, formula: SharedFormula) -> SharedFormula:
        """A bare literal adapts its type to what it meets, and a column does not."""
        if not (formula.is_constant and isinstance(formula.tree, exp.Literal | exp.Neg | exp.Null)):
            return formula
        return self._made.setdefault(("column", formula), SharedFormula(formula.tree, formula.read, formula.zone))


def _keys(tree: exp.Expr, given: list[tuple[str, object]], key_of: Callable[[object], Hashable]) -> list[Hashable]:
    is_call = isinstance(tree, exp.Anonymous)
    return [(name, key_of(value)) for name, value in given if not (is_call and name == "this")]


def _name_of(node: exp.Expr) -> str:
    """A bare name is harmless only where it cannot mean a column."""
    is_label = (type(node.parent), node.arg_key) in ((exp.PropertyEQ, "this"), (exp.Dot, "expression"))
    if isinstance(node, exp.Identifier) and not is_label:
        raise NotModelled
    return to_sql(node)


def _require_row_wise(tree: exp.Expr) -> None:
    name = functions.function_name(tree)
    is_star = isinstance(tree, exp.Star) and not (tree.parent and functions.function_name(tree.parent) == "count")
    is_named = name in _TAKING_NAMES or isinstance(tree, exp.Tuple)
    is_named |= isinstance(tree, exp.Struct) and not all(isinstance(one, exp.PropertyEQ) for one in tree.expressions)
    is_plural = isinstance(tree, exp.Unnest | exp.Explode) or (name and multiplies(exp.Anonymous(this=name)))
    if is_star or is_named or is_plural or isinstance(tree, (exp.Column, exp.Alias, *_NOT_OF_ONE_ROW)):
        raise NotModelled
