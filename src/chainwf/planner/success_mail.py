"""Check the e-mail of `on_success` before the run, which would otherwise fail only at its end."""

from collections.abc import Iterator
from dataclasses import replace

from chainwf.connectors.notices.channels import Channel
from chainwf.core.errors import NodeError, suggest
from chainwf.core.plan.relations import EmbeddedEngine
from chainwf.core.workflow.document import contents
from chainwf.core.workflow.header import SuccessMail
from chainwf.planner.ops import Plan
from chainwf.planner.options import PlanOptions


def check_mail(plan: Plan, options: PlanOptions, embedded: EmbeddedEngine) -> Plan:
    document = contents(options.workflow)
    if not (document.header and (mail := document.header.on_success)) or options.rehearsal or options.sampler:
        return plan
    problems = [document.problem(fault, "on_success") for fault in _faults(mail, plan, options)]
    return replace(plan, problems=plan.problems + problems)


def _faults(mail: SuccessMail, plan: Plan, options: PlanOptions) -> Iterator[NodeError]:
    writes = [op.node.name for op in plan.ops.values() if op.node.type == "write" and not op.ref.port]
    for name in (name for name in mail.attach if name not in writes):
        yield NodeError(f"attach: no 'write' node '{name}'", suggest(name, writes, "nodes"), setting="attach")
    try:
        if not (channel := Channel(mail.connection, options.host.connection(mail.connection), mail.to)).is_mail:
            raise NodeError(f"the connection '{mail.connection}' is no mail server", setting="connection")
        channel.require_usable()
    except NodeError as error:
        yield error
