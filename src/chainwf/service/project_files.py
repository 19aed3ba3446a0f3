"""Which files of a folder make a project, for `push` and `pull`."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

MAX_BYTES = 20_000_000
MAX_FILES = 2_000
CODE = (".yaml", ".yml", ".py")

_NOT_ENTERED = ("__pycache__", "node_modules", "venv")


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def workflow_name(path: str) -> str | None:
    """A workflow is a YAML file at the top, unless it holds tests."""
    file = PurePosixPath(path)
    is_workflow = len(file.parts) == 1 and file.suffix in (".yaml", ".yml") and not file.stem.endswith(".test")
    return file.stem if is_workflow else None


def code_in(root: Path) -> Iterator[str]:
    """Paths from the root. Links are not followed, and nor are the folders of a partitioned output."""
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name[0] != "." and "=" not in name and name not in _NOT_ENTERED]
        for name in names:
            if name.endswith(CODE) and name[0] != "." and not (path := Path(folder, name)).is_symlink():
                yield path.relative_to(root).as_posix()
