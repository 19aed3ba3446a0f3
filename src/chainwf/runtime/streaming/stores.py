"""Where a stream keeps its checkpoint."""

import re
from pathlib import Path

from chainwf.runtime.config import RunConfig
from chainwf.runtime.state.local_stores import CheckpointFolder
from chainwf.runtime.state.store import StateStore


def checkpoint_of(config: RunConfig, folder: Path, name: str) -> StateStore:
    """In that `folder`, or if there is a staging area, there under a `name` that every machine knows."""
    if not (area := config.staging_area):
        return CheckpointFolder(folder)
    from chainwf.runtime.state.staged_checkpoint import StagedCheckpoint

    return StagedCheckpoint(area, re.sub(r"[^\w.-]|^[._]", "-", name)[:200], CheckpointFolder(folder))
