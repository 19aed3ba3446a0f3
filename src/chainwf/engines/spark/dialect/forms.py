"""An entry of the function catalogue, and how a call finds its entry."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from chainwf.core.plan.schema import BOOLEAN, DATE, INSTANT, INTEGER, NUMBER, TEXT, TIME, UNTYPED
from chainwf.engines.spark.dialect import types
from chainwf.engines.spark.dialect.casts import cast
from chainwf.engines.spark.dialect.values import TypeResolver, Value, filled, substituted

CONSTANTS = (
    "pattern",
    "options",
    "replacement",
    "part",
    "format",
    "layout",
    "zone",
    "fraction",
    "digits",
    "path",
    "field",
    "span",
)
"""Kinds of argument that must be constants."""

_LARGEST_POSITION = 2**30
# For each kind: the types that it takes, and the one that they are cast to.
_KINDS: dict[str, tuple[Callable[[str], bool], str | None]] = {
    "text": (types.is_text, None),
    "whole": (types.is_whole, INTEGER),
    "position": (types.is_whole, INTEGER),
    "number": (types.is_number, None),
    "exact": (lambda type: types.is_number(type) and not types.is_float(type), None),
    "double": (types.is_number, NUMBER),
    "boolean": (lambda type: type == BOOLEAN or types.is_number(type), BOOLEAN),
    "date": (DATE.__eq__, DATE),
    "time": (TIME.__eq__, TIME),
    "instant": (INSTANT.__eq__, INSTANT),
    "timestamp": (lambda type: type == DATE or types.is_stamp(type), types.STAMP),
    "moment": (lambda type: type in (DATE, INSTANT) or types.is_stamp(type), types.STAMP),
    "interval": (types.INTERVAL.__eq__, types.INTERVAL),
    "blob": ("BLOB".__eq__, "BLOB"),
    "list": (lambda type: type.endswith("]"), None),
    "numbers": (lambda type: types.is_number(types.item_type(type) or ""), None),
    "struct": (lambda type: bool(types.fields_of(type)), None),
    "plain": (lambda type: not (type.endswith("]") or types.fields_of(type)), None),
    "printed": (lambda type: not type.endswith("]"), TEXT),
    **dict.fromkeys(("any", "same", "item"), (lambda type: True, None)),
}


@dataclass(frozen=True)
class FunctionCall:
    """What a form that is a function is given. `values` are cast as their kinds say; `given` are not."""

    values: Sequence[Value]
    given: Sequence[Value]
    type: str
    resolver: TypeResolver

    def fill(self, template: str, *more: str) -> str:
        template = template.replace("@*", ", ".join(f"@{index}" for index in range(len(self.values))))
        return filled(template, *(value.sql for value in self.values), *more)

    def constant(self, index: int, default: str = "") -> str:
        return (self.values[index].text or "") if index < len(self.values) else default


@dataclass(frozen=True)
class Form:
    """One way to call some functions that mean the same. A last kind that ends in `...` may be repeated.

    In `spark`, `@n` is an argument and `@*` all of them. An operator has its `syntax`, in the same notation.
    """

    names: str
    kinds: str
    spark: str | Callable[[FunctionCall], str]
    syntax: str | None = None
    note: str = ""

    def kinds_for(self, count: int) -> list[str] | None:
        kinds = self.kinds.removesuffix("...").split()
        if self.kinds.endswith("..."):
            kinds += kinds[-1:] * (count - len(kinds))
        return kinds if len(kinds) == count else None

    def written(self, name: str, arguments: Sequence[str]) -> str:
        """A call in DuckDB's SQL."""
        return substituted(self.syntax, arguments) if self.syntax else f"{name}({', '.join(arguments)})"

    def accepts(self, values: Sequence[Value], literals_adapt: bool) -> bool:
        kinds = self.kinds_for(len(values))
        return kinds is not None and all(
            value.source is not None
            if kind in CONSTANTS
            else value.type == UNTYPED or _KINDS[kind][0](value.type) or (literals_adapt and _is_text_literal(value))
            for kind, value in zip(kinds, values, strict=True)
        )

    def apply(self, given: Sequence[Value], type: str, resolver: TypeResolver) -> str:
        kinds = self.kinds_for(len(given)) or []
        values = [_coerced(value, kind, resolver) for value, kind in zip(given, kinds, strict=True)]
        if "same" in kinds:
            common = resolver.common_type([value for value, kind in zip(values, kinds, strict=True) if kind == "same"])
            values = [cast(v, common, resolver) if kind == "same" else v for v, kind in zip(values, kinds, strict=True)]
        if "item" in kinds:
            place, other = kinds.index("item"), kinds.index("list")
            common = resolver.common_type([Value("", types.item_type(values[other].type) or UNTYPED), values[place]])
            values[place] = cast(values[place], common, resolver)
            values[other] = cast(values[other], f"{common}[]", resolver)
        call = FunctionCall(values, given, type, resolver)
        if callable(self.spark):
            return self.spark(call)
        return call.fill(self.spark)


def _is_text_literal(value: Value) -> bool:
    return value.type == TEXT and value.source is not None


def _coerced(value: Value, kind: str, resolver: TypeResolver) -> Value:
    target = _KINDS[kind][1] if kind in _KINDS else None
    value = cast(value, TEXT if kind == "text" and value.type == UNTYPED else target or value.type, resolver)
    if kind == "position":  # Spark's positions are INTs, and no text or list is longer.
        limited = filled(
            f"int(if(abs(double(@0)) > {_LARGEST_POSITION}, sign(@0) * {_LARGEST_POSITION}, @0))", value.sql
        )
        return Value(
            f"({value.text})" if value.text and len(value.text) < 9 else limited, value.type, value.source, value.text
        )
    return value
