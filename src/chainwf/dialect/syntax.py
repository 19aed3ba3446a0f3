"""Read and write DuckDB's SQL without changing its meaning."""

import logging
import re
from itertools import accumulate
from typing import Any, ClassVar

from sqlglot import exp
from sqlglot.dialects.duckdb import DuckDB
from sqlglot.errors import ErrorLevel, ParseError, SqlglotError
from sqlglot.generators.duckdb import DuckDBGenerator
from sqlglot.parsers.duckdb import DuckDBParser

from chainwf.errors import excerpt
from chainwf.workflow.settings import Invalid

MAX_SQL_CHARACTERS = 200_000
MAX_SQL_DEPTH = 400
MAX_BRACKETS = 100

_OWN_SYNTAX = ("CAST", "TRY_CAST", "EXTRACT", "POSITION", "SUBSTRING", "TRIM")
_SECRET = "secret"
_ASCII_LOWER = str.maketrans("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "abcdefghijklmnopqrstuvwxyz")

logging.getLogger("sqlglot").addHandler(logging.NullHandler())


class _Verbatim(DuckDB):
    """Keeps each call as it was written. sqlglot would translate it to a neutral form and back,
    which alters some: `%e` in a date format returns as `%-d`."""

    INDEX_OFFSET = 0  # Or sqlglot would count some indexes from 0 inside its trees.

    class Parser(DuckDBParser):
        FUNCTIONS: ClassVar[dict[str, Any]] = {"COLUMNS": DuckDBParser.FUNCTIONS["COLUMNS"]}
        FUNCTION_PARSERS: ClassVar[dict[str, Any]] = {name: DuckDBParser.FUNCTION_PARSERS[name] for name in _OWN_SYNTAX}

    class Generator(DuckDBGenerator):
        def ignorenulls_sql(self, expression: exp.IgnoreNulls) -> str:
            return f"{self.sql(expression, 'this')} IGNORE NULLS"

        def respectnulls_sql(self, expression: exp.RespectNulls) -> str:
            return f"{self.sql(expression, 'this')} RESPECT NULLS"

        def withingroup_sql(self, expression: exp.WithinGroup) -> str:
            return f"{self.sql(expression, 'this')} WITHIN GROUP ({self.sql(expression, 'expression')[1:]})"

    def to_json_path(self, path: exp.Expr | None) -> exp.Expr | None:
        return path


_DIALECT = _Verbatim()


def folded(name: str) -> str:
    """What SQL compares when it matches names: DuckDB ignores the case of ASCII letters alone."""
    return name.lower() if name.isascii() else name.translate(_ASCII_LOWER)


def parse(text: str) -> exp.Expr:
    """One statement or expression, trusted: for chainwf's own SQL."""
    (tree,) = _DIALECT.parse(text)
    assert tree is not None
    return tree


def to_sql(tree: exp.Expr) -> str:
    return _DIALECT.generate(tree, comments=False, unsupported_level=ErrorLevel.IGNORE, normalize_functions=False)


def to_display(tree: exp.Expr) -> str:
    """SQL for people: indented, and without secrets."""
    shown = tree.transform(lambda node: exp.Literal.string("***") if node.meta_get(_SECRET) else node)
    return _DIALECT.generate(
        shown, copy=False, pretty=True, comments=False, normalize_functions=False, max_text_width=100
    )


def secret(text: str) -> exp.Expr:
    """A text literal that `to_display` hides."""
    literal = exp.Literal.string(text)
    literal.meta[_SECRET] = True
    return literal


def parse_expression(text: str) -> exp.Expr:
    """A user's expression."""
    tree = _parse_users(text, exp.Condition)
    if isinstance(tree, exp.Star) or (isinstance(tree, exp.Column) and tree.is_star):
        raise Invalid("'*' is not one value")
    return tree.subquery(copy=False) if isinstance(tree, exp.Select | exp.SetOperation) else tree


def parse_query(text: str) -> exp.Query:
    """A user's SELECT."""
    tree = _parse_users(text)
    if isinstance(tree, exp.Values | exp.Pivot | exp.Summarize):
        tree = exp.Select(expressions=[exp.Star()], from_=exp.From(this=exp.Subquery(this=tree)))
    if not isinstance(tree, exp.Query) or tree.find(exp.DML, exp.Into):
        raise Invalid("must be one SELECT", "to store rows, add a 'write' node")
    return tree


def parse_type(text: str) -> exp.DataType:
    """A user's SQL type."""
    tree = _parse_users(f"CAST(NULL AS {text})")
    if not isinstance(tree, exp.Cast) or not isinstance(tree.this, exp.Null):
        raise Invalid(f"{excerpt(text)} is not a SQL type")
    return tree.to


def _parse_users(text: str, into: type[exp.Expr] | None = None) -> exp.Expr:
    if len(text) > MAX_SQL_CHARACTERS:
        raise Invalid(f"the SQL is longer than the limit of {MAX_SQL_CHARACTERS:,} characters")
    too_deep = Invalid("the SQL is nested too deeply", "split it over several columns or nodes")
    bare = re.sub(r"'[^']*'", "", text)
    if max(accumulate((mark in "([") - (mark in ")]") for mark in bare), default=0) > MAX_BRACKETS:
        raise too_deep
    try:
        whole_query = into is None or re.match(r"(?i)\s*(select|with)\s", text)
        parsed = _DIALECT.parse(text) if whole_query or into is None else _DIALECT.parse_into(into, text)
    except RecursionError:
        raise too_deep from None
    except (SqlglotError, IndexError, ValueError, AttributeError) as error:
        raise _syntax_error(text, error) from None
    trees = [tree for tree in parsed if tree and not isinstance(tree, exp.Semicolon)]
    if len(trees) != 1:
        raise Invalid("holds several statements, not one" if trees else "is empty")
    if _depth(trees[0]) > MAX_SQL_DEPTH:
        raise too_deep
    return trees[0]


def _depth(tree: exp.Expr) -> int:
    level, depth = [tree], 0
    while level:
        level, depth = [child for node in level for child in node.iter_expressions()], depth + 1
    return depth


def _syntax_error(text: str, error: Exception) -> Invalid:
    if placeholder := re.search(r"\$\{(\w+)[^}]*\}", text):
        return Invalid(f"{placeholder[0]} is for paths", f"in SQL, write ${placeholder[1]}")
    if "`" in text:
        return Invalid(f"not valid SQL: {excerpt(text)}", "put names in double quotes, not backticks")
    if isinstance(error, ParseError) and error.errors:
        fault = error.errors[0]
        before = " ".join(fault["start_context"].split())[-40:]
        where = f"at {excerpt(fault['highlight'])}" + (f", after {excerpt(before)}" if before else "")
        return Invalid(f"not valid SQL {where}")
    unclosed = text.count("'") % 2 or text.count('"') % 2
    return Invalid(f"not valid SQL: {excerpt(text)}", "a quote is never closed" if unclosed else None)
