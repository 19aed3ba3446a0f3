"""Translate a HiveQL query into our dialect."""

import sqlglot
from sqlglot import exp
from sqlglot.errors import ErrorLevel, SqlglotError

from chainwf.errors import excerpt
from chainwf.workflow.settings import Invalid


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
    if isinstance(node, exp.Select):  # These only steer Hive's reducers.
        node.set("distribute", None)
        for clause in ("sort", "cluster"):
            if node.args.get(clause):
                raise Invalid(f"{clause.upper()} BY orders each reducer's rows alone", "use ORDER BY")
    return node
