"""A translated expression, and what all parts of one translation share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from sqlglot import exp

from chainwf.core.errors import NodeError
from chainwf.core.plan.relations import EmbeddedEngine, Statement
from chainwf.core.plan.schema import BOOLEAN, DATE, INSTANT, TEXT, TIME, UNTYPED, Column, Schema
from chainwf.core.sql.syntax import parse
from chainwf.engines.spark.dialect import types
from chainwf.engines.spark.dialect.types import INTERVAL, spark_type, string

_SLOT = re.compile(r"@(\d+)")
_TEXT = re.compile(r"\br'[^']*'|'(?:[^'\\]|\\.)*'|`[^`]*`")
_LONGEST_REPEATED = 200
_AS_TEXT = {
    INSTANT: "epoch_us({0})",
    INTERVAL: """concat_ws(' ', date_part('year', {0}) * 12 + date_part('month', {0}), date_part('day', {0}),
        (date_part('hour', {0}) * 60 + date_part('minute', {0})) * 60000000 + date_part('microsecond', {0}))""",
    "BLOB": "hex({0})",
}


@dataclass(frozen=True)
class Value:
    """`sql` is Spark's, and `type` DuckDB's. A constant also has its `source` in DuckDB's SQL, and its `text`."""

    sql: str
    type: str
    source: str | None = None
    text: str | None = None


def filled(template: str, *parts: str) -> str:
    """A template with each `@n` replaced. A long or random part that is used twice is computed once."""
    slots = _SLOT.findall(template)
    for index, part in enumerate(parts):
        if slots.count(str(index)) > 1 and (len(part) > _LONGEST_REPEATED or "rand()" in part):
            name = f"v{sum(map(len, parts))}_{index}"  # Longer parts enclose shorter ones, so names never clash.
            body = filled(template, *parts[:index], name, *parts[index + 1 :])
            return let(name, part, body)
    return _as_operand(substituted(template, parts), template)


def substituted(template: str, parts: Sequence[str]) -> str:
    return _SLOT.sub(lambda slot: parts[int(slot[1])], template)


def typed(sql: str, type: str) -> Value:
    if type == UNTYPED:
        return Value(sql, type)
    if "<" in (spelt := spark_type(type)):
        return Value(f"CAST({sql} AS {spelt})", type)
    return Value(f"{_as_operand(sql, sql)}::{spelt}", type)


def _as_operand(sql: str, outline: str) -> str:
    """In brackets, unless its `outline` is one call or has them already.

    At a bracket or a CAST, Spark's parser looks ahead to its end. Nested deeply, that takes seconds.
    """
    outline = _TEXT.sub("", outline)
    if not re.fullmatch(r"(?s)\w*\(.*\)", outline) or outline.upper().startswith("NOT("):
        return f"({sql})"
    depths = accumulate(1 if bracket == "(" else -1 for bracket in re.findall(r"[()]", outline[:-1]))
    return sql if all(depths) else f"({sql})"


@dataclass
class TypeResolver:
    """Asks DuckDB for types and constants."""

    embedded: EmbeddedEngine
    timezone: str
    _answers: dict[object, str | None] = field(default_factory=dict)

    def type_of(self, template: str, arguments: Sequence[Value]) -> str:
        """The type of DuckDB's SQL in which each `@n` stands for an argument."""
        sql = _SLOT.sub(lambda slot: arguments[int(slot[1])].source or f"a{slot[1]}", template)
        columns = Schema.of(Column(f"a{i}", value.type) for i, value in enumerate(arguments) if not value.source)
        if (sql, columns) not in self._answers:
            tables = {"t": columns} if columns else {}
            tree = parse(f"SELECT {sql}{' FROM t' if columns else ''}").assert_is(exp.Query)
            self._answers[sql, columns] = self.embedded.describe(Statement(tree, tables, self.timezone)).columns[0].type
        return str(self._answers[sql, columns])

    def common_type(self, values: Sequence[Value]) -> str:
        distinct = list({(value.type, value.source is None): value for value in values}.values())
        if len({value.type for value in distinct}) == 1:
            return distinct[0].type
        try:
            return self.type_of(f"coalesce({', '.join(f'@{i}' for i in range(len(distinct)))})", distinct)
        except NodeError:  # Where text is tested for equality with something else, DuckDB casts the text.
            others = [value for value in distinct if value.type != TEXT]
            if len(others) == len(distinct):
                raise
            return self.common_type(others)

    def constant(self, source: str) -> Value | None:
        """The value of DuckDB's SQL that uses no column, unless it is nested or fails."""
        try:
            type = self.type_of("@0", [Value("", "", source)])
            if Column("", type).family == "nested values":
                return None
            if source not in self._answers:
                shown = _AS_TEXT.get(type, "{0}").format("x")
                tree = parse(
                    f"SELECT CAST(CASE WHEN x IS NOT NULL THEN {shown} END AS VARCHAR) FROM (SELECT {source} AS x)"
                )
                ((text,),) = self.embedded.values(Statement(tree.assert_is(exp.Query), {}, self.timezone))
                self._answers[source] = None if text is None else str(text)
            return Value(_literal(self._answers[source], type), type, source, self._answers[source])
        except NodeError:
            return None


def _literal(text: str | None, type: str) -> str:
    if text is None:
        return "NULL" if type == UNTYPED else f"CAST(NULL AS {spark_type(type)})"
    if types.is_text(type):
        return string(text)
    if type == INSTANT:
        return f"timestamp_micros({text}L)"
    if type == INTERVAL:
        return interval(*(f"{part}L" for part in text.split()))
    if type == "BLOB":
        return f"X'{text}'"
    if type in (BOOLEAN, DATE, TIME) or types.is_number(type) or types.is_stamp(type):
        return f"CAST({string(text)} AS {spark_type(type)})"
    raise types.Unsupported(f"the type {type}")


def interval(months: str, days: str, micros: str) -> str:
    return f"named_struct('months', {months}, 'days', {days}, 'micros', {micros})"


def comparable(value: Value) -> str:
    """SQL that sorts as the value does."""
    if value.type == INTERVAL:
        return filled("(@0.months * 30 + @0.days) * 86400000000 + @0.micros", value.sql)
    return value.sql


def let(name: str, value: str, body: str) -> str:
    """Spark's SQL has no local names, but a lambda gives one."""
    return f"transform(array({value}), {name} -> {body})[0]"


def sort_key(ordered: exp.Expr, value: Value) -> str:
    way = "DESC" if ordered.args.get("desc") else "ASC"
    return f"{comparable(value)} {way} NULLS {'FIRST' if ordered.args.get('nulls_first') else 'LAST'}"
