"""Translate a HiveQL query into our dialect."""

import sqlglot
from sqlglot import exp
from sqlglot.errors import ErrorLevel, SqlglotError

from chainwf.errors import excerpt
from chainwf.workflow.settings import Invalid

_REWRITTEN = (exp.Cast, exp.Greatest, exp.Least)


def to_duckdb(text: str) -> str:
    try:
        statements = [tree for tree in sqlglot.parse(text, read="hive") if tree]
        return ";".join(
            tree.transform(_as_hive_means_it).sql("duckdb", unsupported_level=ErrorLevel.RAISE) for tree in statements
        )
    except (SqlglotError, RecursionError) as error:
        cause = excerpt(str(error).splitlines()[0], 200)
        raise Invalid(f"cannot be translated from HiveQL: {cause}") from None


def _as_hive_means_it(node: exp.Expr) -> exp.Expr:
    if isinstance(node, exp.Column) and not node.table and node.name.startswith("$"):
        return exp.Placeholder(this=node.name[1:])
    for child in list(node.iter_expressions()) if isinstance(node, _REWRITTEN) else ():
        child.replace(child.transform(_as_hive_means_it))
    if isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.INTEGER_TYPES):
        exact = exp.TryCast(this=node.this, to=exp.DataType.build("DECIMAL(38, 12)"))
        return exp.TryCast(this=exp.Anonymous(this="trunc", expressions=[exact]), to=node.to)
    if isinstance(node, exp.Substring) and (start := node.args.get("start")) and start.is_int and start.name == "0":
        node.set("start", exp.Literal.number(1))
    if isinstance(node, exp.Greatest | exp.Least):
        missing = exp.or_(*(value.copy().is_(exp.null()) for value in (node.this, *node.expressions)))
        return exp.case().when(missing, exp.null()).else_(node.copy())
    if isinstance(node, exp.Select):  # These only steer Hive's reducers.
        node.set("distribute", None)
        for clause in ("sort", "cluster"):
            if node.args.get(clause):
                raise Invalid(f"{clause.upper()} BY orders each reducer's rows alone", "use ORDER BY")
    return node
