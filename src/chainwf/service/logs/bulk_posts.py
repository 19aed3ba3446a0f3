"""Store a bulk request of Elasticsearch's protocol, and answer for each of its actions."""

from collections import defaultdict
from functools import cache

import orjson

from chainwf.connectors.logstore.intake.body import PostedBody
from chainwf.connectors.logstore.intake.bulk import ADDING, BulkAction, actions_in
from chainwf.connectors.logstore.intake.compression import unpacked
from chainwf.connectors.logstore.intake.json_records import are_short_records
from chainwf.connectors.logstore.settings import require_log_name
from chainwf.core.errors import NodeError
from chainwf.service.accounts.access import WorkspaceAccess
from chainwf.service.logs import posts
from chainwf.service.refusals import Refusal, TooMany
from chainwf.service.sandbox.pool import Sandbox

MAX_LOGS = 100

ERROR_TYPES = {401: "security_exception", 403: "security_exception", 429: "es_rejected_execution_exception"}
_NOT_ADDING = "a log only takes new records, so the actions are index and create"

Fault = tuple[int, str]


def take(access: WorkspaceAccess, sandbox: Sandbox, usual_log: str, data: bytes, content_encoding: str) -> bytes:
    """What it calls created is on disk. One log may be full, and say 429, while the others take theirs."""
    actions = list(actions_in(unpacked(data, content_encoding), usual_log))
    by_log, faults = defaultdict[str, list[int]](list), dict[int, Fault]()
    for number, (action, _) in enumerate(actions):
        by_log[action.log].append(number)
    if len(by_log) > MAX_LOGS:
        raise Refusal(f"the request names more logs than the limit of {MAX_LOGS}")
    for log, numbers in by_log.items():
        body = _body_of(actions, numbers)
        faults |= {reject.line - 1: (400, reject.reason) for reject in body.rejects}
        try:
            require_log_name(log)
            access.require_sendable(log)
            posts.keep(access, sandbox, log, body)
        except NodeError as error:
            faults |= dict.fromkeys(numbers, (400, error.message))
        except Refusal as refusal:
            if len(by_log) == 1 and refusal.status != 422:
                raise
            status = refusal.status if refusal.status == 403 else TooMany.status
            faults |= dict.fromkeys(numbers, (status, refusal.problems[0].message))
    created = cache(_item)
    items = [_item(action, faults[n]) if n in faults else created(action) for n, (action, _) in enumerate(actions)]
    return b'{"took":0,"errors":%b,"items":[%b]}' % (orjson.dumps(bool(faults)), b",".join(items))


def _body_of(actions: list[tuple[BulkAction, bytes]], numbers: list[int]) -> PostedBody:
    lines, body = [actions[number][1] for number in numbers if actions[number][0].kind in ADDING], PostedBody()
    if len(lines) == len(numbers) and are_short_records(lines):
        return PostedBody(lines)
    for number in numbers:
        action, document = actions[number]
        body.add(number + 1, document) if action.kind in ADDING else body.reject(number + 1, _NOT_ADDING, document)
    return body


def _item(action: BulkAction, fault: Fault | None = None) -> bytes:
    item: dict[str, object] = {"_index": action.log, "_id": action.id or "", "status": fault[0] if fault else 201}
    if fault:
        item["error"] = {"type": ERROR_TYPES.get(fault[0], "document_parsing_exception"), "reason": fault[1]}
    return orjson.dumps({action.kind: item if fault else item | {"result": "created"}})
