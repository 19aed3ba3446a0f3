"""Translate the functions that bind names: those that take a lambda, and chainwf's own, which are macros."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from sqlglot import exp

from chainwf.core.plan.schema import BOOLEAN, UNTYPED, folded
from chainwf.core.sql.syntax import parse
from chainwf.engines.duckdb import macros, suffixes
from chainwf.engines.spark import functions
from chainwf.engines.spark.dialect import types
from chainwf.engines.spark.dialect.types import Unsupported, string
from chainwf.engines.spark.dialect.values import Value, filled, let
from chainwf.engines.spark.translation.scopes import NameScope, OperandTranslator

TRANSFORMS = ("list_transform", "list_apply", "array_transform")
FILTERS = ("list_filter", "array_filter")
REDUCTIONS = ("list_reduce", "array_reduce")

_NAMED = (exp.Column, exp.DataType, exp.ColumnDef, exp.Anonymous)
_LABELS = ((exp.Lambda, "expressions"), (exp.PropertyEQ, "this"), (exp.Dot, "expression"))


def translated(
    expressions: OperandTranslator, name: str, arguments: Sequence[exp.Expr], scope: NameScope
) -> Value | None:
    if name in TRANSFORMS + FILTERS:
        return _over_items(expressions, name, arguments, scope)
    if name in REDUCTIONS:
        return _reduced(expressions, name, arguments, scope)
    if name == "chainwf_is_rule":
        test = f"contains(get(split(@1, '/'), int(crc32(@0) % {suffixes.BUCKETS})), ' ' || @0 || ' ')"
        return Value(filled(test, expressions.value(arguments[0], scope).sql, _suffix_rules()), BOOLEAN)
    if name in macros.MACROS and name not in functions.BY_NAME:
        return _expanded(expressions, name, expressions.values(arguments, scope), scope)
    return None


def _variable(scope: NameScope) -> str:
    """Named by its depth, so that equal expressions are equal text, as GROUP BY needs."""
    return f"x{sum(name.startswith('#') for name in scope.bound)}"


def _over_items(expressions: OperandTranslator, name: str, arguments: Sequence[exp.Expr], scope: NameScope) -> Value:
    items, function = expressions.value(arguments[0], scope), arguments[1]
    if not isinstance(function, exp.Lambda) or len(function.expressions) != 1:
        raise Unsupported(f"{name} with an index")
    if items.type == UNTYPED:
        return items
    body, parameter, variable = function.this.copy(), folded(function.expressions[0].name), _variable(scope)
    body = _with_columns(exp.Paren(this=body))
    bound = {**scope.bound, parameter: Value(variable, types.item_type(items.type) or UNTYPED), f"#{variable}": items}
    inner = replace(scope, bound=bound)
    if name in FILTERS:
        return Value(f"filter({items.sql}, {variable} -> {expressions.condition(body, inner)})", items.type)
    result = expressions.value(body, inner)
    return Value(f"transform({items.sql}, {variable} -> {result.sql})", f"{result.type}[]")


def _reduced(expressions: OperandTranslator, name: str, arguments: Sequence[exp.Expr], scope: NameScope) -> Value:
    items, function = expressions.value(arguments[0], scope), arguments[1]
    type = types.item_type(items.type)
    if not (type and len(arguments) == 2 and isinstance(function, exp.Lambda) and len(function.expressions) == 2):
        raise Unsupported(f"{name} with an index or a first value")
    variable = _variable(scope)
    bound = {
        folded(one.name): Value(f"{variable}{end}", type) for one, end in zip(function.expressions, "ab", strict=True)
    }
    inner = replace(scope, bound={**scope.bound, **bound, f"#{variable}": items})
    if (step := expressions.value(_with_columns(exp.Paren(this=function.this.copy())), inner)).type != type:
        raise Unsupported(f"{name} whose result has another type than the items")
    first = "if(size(@0) = 0, raise_error('an empty list cannot be reduced'), @0[0])"
    template = f"aggregate(slice(@0, 2, size(@0)), {first}, ({variable}a, {variable}b) -> @1)"
    return Value(filled(template, f"({items.sql})", step.sql), type)


def _with_columns(body: exp.Expr) -> exp.Expr:
    """sqlglot makes a lambda's uses of its parameter bare names."""
    for name in list(body.find_all(exp.Identifier)):
        parent = name.parent
        is_name = isinstance(parent, _NAMED) and name.arg_key != "expressions"
        if not is_name and (type(parent), name.arg_key) not in _LABELS:
            name.replace(exp.Column(this=name.copy()))
    return body


def _expanded(expressions: OperandTranslator, name: str, values: Sequence[Value], scope: NameScope) -> Value:
    """A macro's body, with each argument computed once."""
    parameters, body = _macro(name)
    bound = {key: value for key, value in scope.bound.items() if key.startswith("#")}
    pending = []
    for parameter, value in zip(parameters, values, strict=True):
        if not value.source and not re.fullmatch(r"[\w.]+", value.sql):
            variable = _variable(NameScope(bound=bound))
            pending.append((variable, value.sql))
            value = bound[f"#{variable}"] = Value(variable, value.type)
        bound[parameter] = value
    result = expressions.value(body, NameScope(bound=bound))
    sql = result.sql
    for variable, argument in reversed(pending):
        sql = let(variable, argument, sql)
    return Value(sql, result.type)


@cache
def _macro(name: str) -> tuple[list[str], exp.Expr]:
    parameters, _, body = macros.MACROS[name].partition(" AS ")
    return re.findall(r"\w+", parameters), parse(f"({body})")


@cache
def _suffix_rules() -> str:
    """A hash table as one text, which Spark splits once."""
    buckets = [" "] * suffixes.BUCKETS
    for rule in suffixes.rules():
        buckets[zlib.crc32(rule.encode()) % suffixes.BUCKETS] += f"{rule} "
    return string("/".join(buckets))
