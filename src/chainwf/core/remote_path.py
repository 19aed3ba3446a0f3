"""Paths in S3 and HDFS, and what works alike on those and on this machine's."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any, TypeAlias

from chainwf.core.folders import temporary_folder

_CHUNK_BYTES = 2**20
_MAX_UNSENT_BYTES = 40 * 2**20
_DATA_NODE_PATIENCE_SECONDS = 60


@dataclass(frozen=True, order=True)
class RemotePath:
    """The part of `pathlib` that chainwf needs, over one of Arrow's file systems. It can be pickled.

    Its text is a URL without secrets, made of `origin` and `path`. The secrets are in `system`.
    """

    origin: str
    path: str
    system: Any = field(compare=False, repr=False)

    def __str__(self) -> str:
        return self.origin + self.path

    def __truediv__(self, name: str) -> RemotePath:
        return replace(self, path=str(PurePosixPath(self.path, name)))

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    @property
    def parent(self) -> RemotePath:
        return replace(self, path=str(PurePosixPath(self.path).parent))

    @property
    def is_s3(self) -> bool:
        return self.origin == "s3://"

    def with_name(self, name: str) -> RemotePath:
        return self.parent / name

    def with_suffix(self, suffix: str) -> RemotePath:
        return self.with_name(PurePosixPath(self.name).with_suffix(suffix).name)

    def info(self) -> Any:
        return self.system.get_file_info(self.path)

    def exists(self) -> bool:
        return bool(self.info().type)

    def is_dir(self) -> bool:
        return self.info().type.name == "Directory"  # type: ignore[no-any-return]

    def listed(self, recursive: bool = False) -> list[Any]:
        """Arrow's facts of what is in it. A folder that is not there is empty."""
        from pyarrow import fs

        return list(self.system.get_file_info(fs.FileSelector(self.path, True, recursive)))

    def iterdir(self) -> list[RemotePath]:
        return [self / info.base_name for info in self.listed()]

    def mkdir(self, exist_ok: bool = True) -> None:
        """Folders come with their first file."""

    def open(self, mode: str = "rb") -> Any:
        return self.system.open_input_file(self.path)

    def read_bytes(self) -> bytes:
        with self.open() as stream:
            return bytes(stream.read())

    def write_bytes(self, content: bytes) -> None:
        with drafted(self) as draft:
            draft.write_bytes(content)


AnyPath: TypeAlias = Path | RemotePath


def files_under(folder: AnyPath) -> dict[str, int]:
    """The size of each file at any depth, by its path from the folder."""
    if isinstance(folder, Path):
        return {str(path.relative_to(folder)): path.stat().st_size for path in folder.rglob("*") if path.is_file()}
    found = (info for info in folder.listed(recursive=True) if info.is_file)
    return {str(PurePosixPath(info.path).relative_to(folder.path)): info.size for info in found}


def remove(path: AnyPath) -> None:
    """A file or a folder, if it is there."""
    with suppress(FileNotFoundError):
        if isinstance(path, RemotePath):
            (path.system.delete_dir if path.is_dir() else path.system.delete_file)(path.path)
        elif path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink()


def discard(path: AnyPath) -> None:
    """For scratch that a later sweep would remove anyway."""
    with suppress(OSError):
        remove(path)


def move(source: AnyPath, target: AnyPath) -> None:
    if isinstance(source, Path) and isinstance(target, Path):
        source.rename(target)
    elif isinstance(source, RemotePath) and isinstance(target, RemotePath) and not source.is_s3:
        source.system.move(source.path, target.path)
    else:
        copy(source, target)
        remove(source)


def copy(source: AnyPath, target: AnyPath) -> None:
    """A file or a folder. Each remote file appears only when it is whole."""
    if source.is_dir():
        target.mkdir(exist_ok=True)
        for child in source.iterdir():
            copy(child, target / child.name)
    elif isinstance(source, Path) and isinstance(target, RemotePath):
        _upload(source, target)
    else:
        with drafted(target) as draft, source.open("rb") as stream, draft.open("wb") as file:
            shutil.copyfileobj(stream, file, 8 * _CHUNK_BYTES)


@contextmanager
def drafted(path: AnyPath) -> Iterator[Path]:
    """A place on this machine for a file, which then replaces `path` in one step."""
    if isinstance(path, RemotePath):
        with temporary_folder() as folder:
            yield (draft := folder / path.name)
            copy(draft, path)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield (draft := path.with_name(f".{os.urandom(8).hex()}"))
        draft.replace(path)
    finally:
        discard(draft)


def _upload(file: Path, target: RemotePath) -> None:
    """S3 shows an object only when it is whole. HDFS shows a file as it grows."""
    from concurrent.futures import ThreadPoolExecutor

    draft = target if target.is_s3 else target.with_name(f".{target.name}.{os.urandom(4).hex()}.draft")
    if target.origin == "file://":
        target.system.create_dir(target.parent.path)
    # Arrow cannot abandon an upload: an interrupt in this thread would publish the part that has been sent.
    with ThreadPoolExecutor(1) as pool:
        sent, deadline = pool.submit(_send, file, draft), None
        while _has_met_a_dead_data_node(draft, sent.exception()):
            discard(draft)
            if time.monotonic() > (deadline := deadline or time.monotonic() + _DATA_NODE_PATIENCE_SECONDS):
                break
            time.sleep(1)
            sent = pool.submit(_send, file, draft)
        sent.result()
    if draft != target:
        target.system.move(draft.path, target.path)


def _has_met_a_dead_data_node(draft: RemotePath, error: BaseException | None) -> bool:
    """The name node made the file and refused nothing. It goes on offering such a node until it has missed it."""
    is_transfer = isinstance(error, OSError) and "RPCError" not in str(error)
    return is_transfer and draft.origin.startswith("hdfs") and draft.exists()


def _send(file: Path, target: RemotePath) -> None:
    """Arrow sends parts in the background, and keeps them all in memory unless it is made to wait."""
    with file.open("rb") as source, target.system.open_output_stream(target.path, compression=None) as sink:
        while chunk := source.read(_CHUNK_BYTES):
            sink.write(chunk)
            if source.tell() % _MAX_UNSENT_BYTES == 0:
                sink.flush()
