"""Whether a result with several readers is stored once, or computed again for each."""

from sqlglot import exp

from chainwf.dialect import trees
from chainwf.errors import NodeError
from chainwf.plan import shapes
from chainwf.plan.protocols import Calculator, Statement, Widened
from chainwf.plan.steps import Scan
from chainwf.planner.ops import Op, Plan
from chainwf.planner.statements import nested
from chainwf.workflow.graph import Ref

# In units of reading one row of Parquet.
_STORE_COST = 6.0
_CALL_COST = 0.5
_SAMPLE_ROWS = 10_000
_COSTLY = "it has several readers, and storing costs less than computing it again"


def reason_to_store(plan: Plan, op: Op, uses: int, calculator: Calculator, estimates: dict[Ref, float]) -> str | None:
    if uses < 2:
        return None
    line = [op]
    while (tree := line[0].tree) and not line[0].is_action:
        if not shapes.is_repeatable(tree):
            return "it has several readers, and might differ if computed again"
        if len(line[0].inputs) != 1 or shapes.shape_of(tree) != shapes.Shape.ROW_WISE:
            return None if not op.inputs and len(line) == 1 and not tree.find(exp.Table) else _COSTLY
        line.insert(0, plan.ops[line[0].inputs[0]])
    if not isinstance(scan := line[0].step, Scan):
        return _COSTLY
    if scan.source.fingerprint() is None or line[0].ref in plan.overwritten:
        return "it has several readers, and its source may change"
    queries = [member.tree for member in line if member.tree]
    work = scan.source.scan_cost + _CALL_COST * sum(len(list(q.find_all(exp.Anonymous))) for q in queries)
    saving, price = (uses - 1) * work, _STORE_COST + uses
    if saving <= price and any(query.find(exp.Where) for query in queries):
        if op.ref not in estimates:
            estimates[op.ref] = _share_kept(line, scan, calculator)
        price *= estimates[op.ref]
    return _COSTLY if saving > price else None


def _share_kept(line: list[Op], scan: Scan, calculator: Calculator) -> float:
    """How many rows of a sample of the source pass the filters."""
    sample = trees.select('SELECT * FROM "#sample" LIMIT $rows', rows=trees.literal(_SAMPLE_ROWS))
    queries = {str(op.ref): op.tree or sample for op in line}
    counts = [trees.select("SELECT count(*) FROM $rows", rows=trees.table(str(op.ref))) for op in (line[0], line[-1])]
    tree = nested(queries, exp.Select(expressions=[count.subquery(copy=False) for count in counts]))
    try:
        ((before, after),) = calculator.values(
            Statement(tree, {"#sample": scan.source.sample()}, line[-1].site.timezone)
        )
    except (NodeError, Widened):  # The run will meet it again, and report it in its place.
        return 1.0
    assert isinstance(before, int) and isinstance(after, int)
    return after / before if before else 1.0
