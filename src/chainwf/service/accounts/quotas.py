"""The disk that a workspace takes, and the most that it may."""

import os
import time
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa

from chainwf.core.errors import invalid
from chainwf.core.workflow.settings import byte_count
from chainwf.service.account_records import DiskUse
from chainwf.service.accounts.access import WorkspaceAccess, home_of
from chainwf.service.metadata.store import Store
from chainwf.service.metadata.tables import workspaces
from chainwf.service.refusals import NoRoom

_QUOTA = sa.select(workspaces.c.quota).filter_by(name=sa.bindparam("name"))
_KINDS = {"files": "files", "runs": "results", "logs": "logs"}
_FRESH_SECONDS = 1.0

_measured: dict[Path, tuple[float, int]] = {}
"""For each workspace, until when a count of its bytes is trusted, and that count with what was admitted since."""


def usual_quota() -> int | None:
    return _bytes_in(text, "CHAINWF_QUOTA") if (text := os.environ.get("CHAINWF_QUOTA")) else None


def _bytes_in(size: str, subject: str) -> int:
    try:
        return min(max(byte_count(size), 1), 2**62)
    except (ValueError, OverflowError) as error:
        raise invalid(f"{subject}: {error}") from None


def quota_of(store: Store, workspace: str) -> int | None:
    own = next((row["quota"] for row in store.quick(_QUOTA, name=workspace)), None)
    return usual_quota() if own is None else int(own)


def set_quota(access: WorkspaceAccess, size: str | None) -> None:
    """Without one of its own, a workspace has the usual quota."""
    access.caller.require_admin()
    with access.store.writing() as writing:
        writing.update(
            workspaces, {"name": access.workspace}, quota=None if size is None else _bytes_in(size, "the quota")
        )
        access.note(writing, "set quota", size or "the usual")


def use_of(store: Store, workspace: str) -> DiskUse:
    sizes = _sizes(home_of(store, workspace))
    return DiskUse(
        files=sizes["files"],
        results=sizes["results"],
        logs=sizes["logs"],
        state=sizes["state"],
        quota=quota_of(store, workspace),
    )


def require_room(store: Store, workspace: str, more: int = 0, exactly: bool = False) -> None:
    """For so many `more` bytes. A recent count will do to admit them, unless it must be known `exactly`."""
    if (quota := quota_of(store, workspace)) is None:
        return
    home = home_of(store, workspace)
    until, used = _measured.get(home, (0.0, 0))
    if exactly or time.monotonic() > until or used + more >= quota:
        started, used = time.monotonic(), sum(_sizes(home).values())
        until = time.monotonic() + max(_FRESH_SECONDS, 20 * (time.monotonic() - started))
    _measured[home] = until, used + more * (used + more < quota)
    if used + more >= quota:
        message = f"the workspace '{workspace}' would be over its quota of {_worded(quota)}: it has {_worded(used)}"
        raise NoRoom(message, "delete files or logs, free space under Settings, or ask an admin for more")


def _sizes(home: Path) -> dict[str, int]:
    """A file with several names counts once."""
    sizes, seen = dict.fromkeys([*_KINDS.values(), "state"], 0), set[int]()
    for folder, _, names in os.walk(home):
        kind = _KINDS.get(folder[len(str(home)) + 1 :].partition("/")[0], "state")
        for name in names:
            with suppress(OSError):
                if (status := os.lstat(f"{folder}/{name}")).st_ino not in seen:
                    seen.add(status.st_ino)
                    sizes[kind] += status.st_size
    return sizes


def _worded(size: int) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.3g} MB"
