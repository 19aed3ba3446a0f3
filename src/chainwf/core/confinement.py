"""What a process that runs untrusted workflows may touch. Any other process has its user's rights."""

import os
from dataclasses import dataclass
from pathlib import Path, PosixPath

from chainwf.core.errors import NodeError


@dataclass(frozen=True)
class Confinement:
    """`home` holds all that belongs to one workspace. Workflows see only its `files`."""

    home: Path
    python: bool = False
    spark: bool = False
    is_away: bool = False
    """Whether `home` is only a copy, on another machine than the server's."""

    @property
    def files(self) -> Path:
        return self.home / "files"


class Fence(PosixPath):
    """A folder that a connection names. From it as their base, paths may lead anywhere inside it, and nowhere else."""


class NeedsHome(BaseException):
    """The work is for a worker that has the server's own disk. Nothing on the way up should take it for a failure."""


_current: Confinement | None = None


def confine(confinement: Confinement) -> None:
    """For the rest of the process's life."""
    global _current
    _current = confinement


def current() -> Confinement | None:
    return _current


def is_allowed(path: str | Path) -> bool:
    return _current is None or Path(os.path.realpath(path)).is_relative_to(_current.files)


def require_allowed(path: str | Path, setting: str = "path", base: Path | None = None) -> None:
    """The message is the same whether or not anything is there."""
    if isinstance(base, Fence):
        if not Path(os.path.realpath(path)).is_relative_to(base):
            raise NodeError(
                "the path leads outside the connection's folder", "links are not followed out of it", setting=setting
            )
    elif not is_allowed(path):
        raise NodeError("the path leads outside the workspace", "upload the file, and give its name", setting=setting)


def require_home() -> None:
    if _current and _current.is_away:
        raise NeedsHome
