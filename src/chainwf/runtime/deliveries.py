"""What a run has written and sent, or in a dry run would have."""

from collections.abc import Iterable
from typing import NamedTuple

from chainwf.components.io.notify import Notify
from chainwf.core.errors import counted
from chainwf.core.plan.steps import Deliver
from chainwf.planner.ops import Op, Plan
from chainwf.runtime.events import Event, StageEnded


class Delivery(NamedTuple):
    """`what` is worded to follow "would"."""

    node: str
    rows: int
    what: str


def deliveries_in(plan: Plan, events: Iterable[Event]) -> list[Delivery]:
    rows = {e.name: e.rows or 0 for e in events if isinstance(e, StageEnded) and e.state == "succeeded"}
    done = (op for ref, op in plan.ops.items() if isinstance(op.step, Deliver) and str(ref) in rows)
    return [Delivery(op.node.name, rows[str(op.ref)], _worded(op, rows[str(op.ref)])) for op in done]


def _worded(op: Op, rows: int) -> str:
    if isinstance(notice := op.node.component, Notify):
        about = "silence" if notice.idle else counted(rows, "row")
        return f"tell '{notice.connection}' of {about}" if bool(rows) != bool(notice.idle) else "send no notice"
    if op.node.type == "save_model":
        return f"save a model as {op.node.dataset}"
    mode = "append" if op.appends else getattr(op.node.component, "mode", "replace")
    return f"write {counted(rows, 'row')} to {op.node.dataset} ({mode})"
