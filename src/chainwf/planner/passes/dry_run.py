"""Make a plan compute all that it would deliver, and deliver none of it."""

from dataclasses import replace

from chainwf.core.errors import NodeError
from chainwf.core.plan.engine import Session
from chainwf.core.plan.relations import Statement
from chainwf.core.plan.schema import Schema
from chainwf.core.plan.sink import Sink
from chainwf.core.plan.steps import Deliver
from chainwf.planner.ops import Plan


class _Counter(Sink):
    def prepare(self, session: Session, statement: Statement, schema: Schema) -> int:
        return session.evaluate(statement)

    def commit(self, token: str) -> None:
        return

    def abort(self) -> None:
        return

    def fingerprint(self) -> None:
        return None


def without_deliveries(plan: Plan) -> Plan:
    ops, problems = dict(plan.ops), list(plan.problems)
    for ref, op in plan.ops.items():
        if isinstance(op.step, Deliver):
            ops[ref] = replace(op, step=replace(op.step, sink=_Counter()))
        elif ref in plan.rereads and not ref.port:
            remark = NodeError("it reads what the run would have written, so a dry run sees the earlier rows there")
            problems.append(op.node.problem(remark, "warning"))
    return replace(plan, ops=ops, problems=problems)
