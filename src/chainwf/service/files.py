"""A workspace's files."""

import errno
import heapq
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from chainwf.connectors.files import atomic
from chainwf.core.errors import excerpt
from chainwf.core.folders import Scratch
from chainwf.service.accounts import quotas
from chainwf.service.accounts.access import WorkspaceAccess
from chainwf.service.metadata.tables import read_settings, stamp
from chainwf.service.records import File
from chainwf.service.refusals import Conflict, NotFound, Refusal, TooLarge

_MAX_DEPTH = 20
_UNCOUNTED_BYTES = 2**26


def resolved(access: WorkspaceAccess, name: str) -> Path:
    root, parts = access.home / "files", name.strip("/").split("/")
    if not name.isprintable() or len(parts) > _MAX_DEPTH or any(len(os.fsencode(part)) > 200 for part in parts):
        raise Refusal(f"{excerpt(name)} cannot name a file", f"a path has up to {_MAX_DEPTH} parts of 200 bytes")
    path = root.joinpath(*parts)
    if ".." in parts or not Path(os.path.realpath(path)).is_relative_to(root):
        raise Refusal(f"{excerpt(name)} leads outside the workspace")
    return path


def canonical(access: WorkspaceAccess, name: str) -> str:
    return resolved(access, name).relative_to(access.home / "files").as_posix()


def listed(access: WorkspaceAccess, folder: str, after: str, limit: int) -> list[File]:
    """A folder that is not there is empty: uploading into it makes it."""
    with access.in_step():
        path, found = resolved(access, folder), []
    if not path.is_dir():
        return []
    paths = (f"{folder.strip('/')}/{name}".lstrip("/") for name in os.listdir(path))
    for name in heapq.nsmallest(limit, (p for p in paths if p > after and not Path(p).name.startswith("."))):
        with suppress(OSError, Refusal):
            found.append(described(access, name))
    return found


def described(access: WorkspaceAccess, name: str) -> File:
    status, is_folder = (path := resolved(access, name)).stat(), path.is_dir()
    return File(
        path=name, is_folder=is_folder, size=0 if is_folder else status.st_size, modified=stamp(status.st_mtime)
    )


def existing(access: WorkspaceAccess, name: str) -> Path:
    with access.in_step():
        if not (path := resolved(access, name)).is_file():
            raise NotFound(f"no file {excerpt(name)}")
    return path


def scratch(access: WorkspaceAccess) -> Scratch:
    return Scratch(access.home / "cache" / "transfers", "transfer-")


@contextmanager
def receiving(access: WorkspaceAccess, name: str, replace: bool, size: int = 0) -> Iterator[Callable[[bytes], None]]:
    """Takes a file's parts. It appears under its name only when all are there. `size` is what its sender has stated."""
    access.require_writable()
    path, staging = resolved(access, name), scratch(access)
    try:
        if not name.strip("/.") or path.is_dir() or (path.exists() and not replace):
            raise Conflict(f"{excerpt(name)} exists already")
        replaced = path.stat().st_size if path.is_file() else 0
        quotas.require_room(access.store, access.workspace, size - replaced)
        with (staging.path / "upload").open("wb") as file:

            def take(part: bytes) -> None:
                if (file.tell() + len(part)) // _UNCOUNTED_BYTES > file.tell() // _UNCOUNTED_BYTES and not size:
                    quotas.require_room(access.store, access.workspace, -replaced, exactly=True)
                file.write(part)

            yield take
        quotas.require_room(access.store, access.workspace, -replaced, exactly=True)
        with access.in_step():
            path.parent.mkdir(parents=True, exist_ok=True)
            atomic.replace_file(staging.path / "upload", path)
    except OSError as error:
        refusal = TooLarge if error.errno in (errno.ENOSPC, errno.EDQUOT) else Conflict
        raise refusal(f"cannot write {excerpt(name)}: {error.strerror}") from None
    finally:
        staging.remove()
    with access.store.writing() as writing:
        access.note(writing, "upload file", name)


def delete(access: WorkspaceAccess, name: str) -> None:
    access.require_writable()
    with access.in_step():
        if not name.strip("/.") or not (path := resolved(access, name)).exists():
            raise NotFound(f"no file {excerpt(name)}")
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
    with access.store.writing() as writing:
        gone, paths = canonical(access, name), read_settings.c.path
        is_gone = (paths == gone) | (sa.func.substr(paths, 1, len(gone) + 1) == f"{gone}/")
        writing.execute(read_settings.delete().where(read_settings.c.workspace == access.workspace, is_gone))
        access.note(writing, "delete file", name)
