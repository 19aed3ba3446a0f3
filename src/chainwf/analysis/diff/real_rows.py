"""Count how two results differ, on the data that the workflows really read."""

from typing import NamedTuple

from sqlglot import exp

from chainwf.core.plan.relations import Statement
from chainwf.core.plan.schema import TEXT, Column, Schema
from chainwf.core.sql import trees
from chainwf.core.workflow.graph import Ref
from chainwf.runtime.batch.run import BatchRun

_APART = """SELECT coalesce(sum(greatest(n, 0)), 0), coalesce(sum(greatest(-n, 0)), 0) FROM (
    SELECT sum(side) AS n FROM (SELECT row($a) AS cells, 1 AS side FROM old UNION ALL SELECT row($b), -1 FROM new)
    GROUP BY cells)"""


class Counted(NamedTuple):
    only_old: int
    only_new: int
    columns: list[str]


def counted_apart(old: BatchRun, new: BatchRun, before: Ref, after: Ref) -> Counted:
    """By the columns that both have. `columns` are those whose values differ, if the rows are as many."""
    sides = ((old, before), (new, after))
    first, second = (run.plan.ops[ref].schema or Schema() for run, ref in sides)
    sizes = [run.row_count(ref) if run.has_rows(ref) else 0 for run, ref in sides]
    pairs = [(column, other) for column in first if (other := second.find(column.name))]
    rows = [run.stored(ref) for run, ref in sides]
    if not (pairs and rows[0] and rows[1]):
        return Counted(sizes[0], sizes[1], [])
    tables, zone = {"old": rows[0], "new": rows[1]}, new.plan.ops[after].node.timezone

    def apart(some: list[tuple[Column, Column]]) -> tuple[int, int]:
        query = trees.select(_APART, a=[_value(a, b) for a, b in some], b=[_value(b, a) for a, b in some])
        ((only_old, only_new),) = new.embedded.values(Statement(query, tables, zone))
        return int(str(only_old)), int(str(only_new))

    counts = apart(pairs)
    is_alike = any(counts) and sizes[0] == sizes[1]
    return Counted(*counts, [pair[1].name for pair in pairs if is_alike and any(apart([pair]))])


def _value(column: Column, other: Column) -> exp.Expr:
    """Floating-point numbers are rounded, since sums depend on the order of their terms."""
    value = trees.column(column.name)
    if "DOUBLE" in (column.type, other.type) and column.family == other.family:
        return trees.expression("printf('%.9g', CAST($x AS DOUBLE) + 0)", x=value)
    return value if column.type == other.type or column.family == other.family == "numbers" else trees.cast(value, TEXT)
