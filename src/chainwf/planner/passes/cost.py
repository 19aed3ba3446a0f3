"""Whether a result with several readers is stored once, or computed again for each."""

from typing import NamedTuple

from sqlglot import exp

from chainwf.core.plan import shapes
from chainwf.core.plan.steps import Scan
from chainwf.planner.ops import Op, Plan
from chainwf.planner.passes.estimates import Estimator

# In units of reading one row of Parquet.
_STORE_COST = 6.0
_CALL_COST = 0.5
_COSTLY = "it has several readers, and storing costs less than computing it again"


class Verdict(NamedTuple):
    stores: bool
    reason: str


def verdict_on(plan: Plan, op: Op, uses: int, estimator: Estimator) -> Verdict:
    line = [op]
    while (tree := line[0].tree) and not line[0].is_action:
        if not shapes.is_repeatable(tree):
            return Verdict(True, "it has several readers, and might differ if computed again")
        if not op.inputs and not tree.find(exp.Table):
            return Verdict(False, "it is a constant")
        if len(line[0].inputs) != 1 or shapes.shape_of(tree) != shapes.Shape.ROW_WISE:
            return _after_costly_work(plan, line, uses, estimator)
        line.insert(0, plan.ops[line[0].inputs[0]])
    if not isinstance(scan := line[0].step, Scan):
        return Verdict(True, _COSTLY)
    if scan.source.fingerprint() is None or line[0].ref in plan.overwritten:
        return Verdict(True, "it has several readers, and its source may change")
    return _priced(line, scan.source.scan_cost, uses, estimator)


def _after_costly_work(plan: Plan, line: list[Op], uses: int, estimator: Estimator) -> Verdict:
    """If an earlier result of the `line` has other readers too, it is stored for them, and reading it is cheap."""
    for place in reversed(range(len(line) - 1)):
        if sum(line[place].ref in op.inputs for op in plan.ops.values()) > 1:
            return _priced(line[place:], 1.0, uses, estimator)
    return Verdict(True, _COSTLY)


def _priced(line: list[Op], scan_cost: float, uses: int, estimator: Estimator) -> Verdict:
    """`line` is a scan or a stored result, and the row-wise queries that follow it."""
    queries = [member.tree for member in line[1:] if member.tree]
    work = scan_cost + _CALL_COST * sum(len(list(q.find_all(exp.Anonymous))) for q in queries)
    saving, price, kept = (uses - 1) * work, _STORE_COST + uses, ""
    if saving <= price and any(query.find(exp.Where) for query in queries):
        before, after = estimator.rows(line[0].ref), estimator.rows(line[-1].ref)
        if before and after is not None:
            price, kept = price * after / before, f", as about {after / before:.0%} of rows pass"
    figures = f"{price:.1f} against {saving:.1f} a row{kept}"
    return Verdict(saving > price, f"{_COSTLY} ({figures})" if saving > price else f"storing would cost {figures}")
