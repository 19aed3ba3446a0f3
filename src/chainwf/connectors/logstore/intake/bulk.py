"""The actions of Elasticsearch's bulk protocol. Each names its index, which is its log."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import orjson

from chainwf.core.errors import NodeError

ADDING = ("index", "create")


class BulkAction(NamedTuple):
    kind: str
    log: str
    id: str | None


def actions_in(data: bytes, usual_log: str) -> Iterator[tuple[BulkAction, bytes]]:
    """With their documents. Raises `NodeError` if it is not known which lines are which."""
    read = lru_cache(64)(lambda line: _action(line, usual_log))
    lines = enumerate(data.rstrip().split(b"\n"), 1)
    for number, line in lines:
        if not (action := read(line)):
            if not line.strip():
                continue
            raise NodeError(f'line {number} is no action, such as {{"index": {{"_index": "LOG"}}}}')
        if action.kind == "delete":
            yield action, line
        elif document := next(lines, None):
            yield action, document[1].strip()
        else:
            raise NodeError(f"the action on line {number} has no document after it")


def _action(line: bytes, usual_log: str) -> BulkAction | None:
    try:
        ((kind, facts),) = orjson.loads(line).items()
        log, id = facts.get("_index") or usual_log, facts.get("_id")
    except (ValueError, AttributeError):
        return None
    return BulkAction(kind, str(log), id and str(id)) if kind in (*ADDING, "update", "delete") else None
