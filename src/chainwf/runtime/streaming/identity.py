"""Tell whether a checkpoint belongs to a workflow."""

import hashlib
import json

from chainwf.errors import invalid, listing
from chainwf.planner.ops import Plan
from chainwf.runtime.request import Request
from chainwf.runtime.streaming.checkpoint import Checkpoint
from chainwf.workflow.tree import plain

_FREE = (
    "accept",
    "description",
    "title",
    "message",
    "throttle",
    "refresh",
    "priority",
    "retries",
    "timeout",
    "persist",
    "partitions",
    "partitioning",
)
"""Settings that change no result."""


def claim(checkpoint: Checkpoint, plan: Plan, request: Request) -> None:
    """Note the workflow in a new checkpoint, or refuse one that has another's."""
    sites = {op.site.name: op.site for op in plan.ops.values() if "[" not in op.site.name}
    top = next(site.contents for site in sites.values() if site.caller is None)
    assert top.header
    parts: dict[str, object] = {
        "the parameters": [plain(top.tree.get("params")), {name: str(v) for name, v in request.params.items()}],
        "the time zone": top.header.timezone,
    }
    for name, site in sites.items():
        settings = site.contents.tree["nodes"][site.local]
        parts[f"the node '{name}'"] = {key: plain(value) for key, value in settings.items() if key not in _FREE}
    now = {
        part: hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:24]
        for part, value in parts.items()
    }
    before = checkpoint.notes("stream").setdefault("workflow", now)
    if changed := [part for part in now | before if now.get(part) != before.get(part)]:
        message = f"the checkpoint {checkpoint.folder} is of a different workflow: it differs in {listing(changed, 4)}"
        raise invalid(message, "undo the change, or start anew: with --reset, or in the editor's dialog for a run")
