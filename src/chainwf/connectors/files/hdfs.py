"""HDFS as one of Arrow's file systems. The library speaks its protocol, so neither Java nor Hadoop is needed."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import hdfs_native
import pyarrow as pa
from pyarrow import fs

from chainwf.connectors.urls import Url

_OPTIONS = {"replication": "dfs.replication", "default_block_size": "dfs.blocksize"}
_USER = "HADOOP_USER_NAME"
_ENVIRONMENT = threading.RLock()


def settings_of(url: Url) -> dict[str, str]:
    """Options of the URL are Hadoop's settings.

    By default the library waits three minutes for another name node to take over. A URL with a port names only one.
    """
    impatient = {"dfs.client.failover.max.attempts": "2"} if url.port else {}
    return impatient | {_OPTIONS.get(name, name): value for name, value in url.options.items()}


def file_system(url: Url) -> Any:
    address = f"hdfs://{url.hosts}" if url.hosts not in ("", "default") else None
    return fs.PyFileSystem(HdfsHandler(address, url.user or url.options.get("user"), tuple(settings_of(url).items())))


@cache
def _client(handler: "HdfsHandler", process: int) -> hdfs_native.Client:
    settings = dict(handler.settings)
    return hdfs_native.Client(handler.address, settings, kerberos_cache=settings.pop("kerb_ticket", None))


@contextmanager
def _acting_as(user: str | None) -> Iterator[None]:
    """The library takes the user's name from the environment, whenever it connects."""
    with _ENVIRONMENT:
        usual = os.environ.get(_USER)
        if user:
            os.environ[_USER] = user
        try:
            yield
        finally:
            if user and usual:
                os.environ[_USER] = usual
            elif user:
                del os.environ[_USER]


@dataclass(frozen=True)
class HdfsHandler(fs.FileSystemHandler):  # type: ignore[misc]
    address: str | None
    user: str | None
    settings: tuple[tuple[str, str], ...]

    def get_type_name(self) -> str:
        return "hdfs"

    def normalize_path(self, path: str) -> str:
        return path

    def get_file_info(self, paths: list[str]) -> list[Any]:
        return list(map(self._info, paths))

    def get_file_info_selector(self, selector: Any) -> list[Any]:
        try:
            with self._connected() as client:
                return list(map(_described, client.list_status(selector.base_dir, selector.recursive)))
        except FileNotFoundError:
            if selector.allow_not_found:
                return []
            raise

    def create_dir(self, path: str, recursive: bool) -> None:
        with self._connected() as client:
            client.mkdirs(path, create_parent=recursive)

    def delete_dir(self, path: str) -> None:
        with self._connected() as client:
            client.delete(path, recursive=True)

    def delete_file(self, path: str) -> None:
        with self._connected() as client:
            client.delete(path)

    def move(self, source: str, target: str) -> None:
        with self._connected() as client:
            client.rename(source, target, overwrite=True)

    def open_input_file(self, path: str) -> Any:
        with self._connected() as client:
            return pa.PythonFile(_Guarded(client.read(path)), "r")

    open_input_stream = open_input_file

    def open_output_stream(self, path: str, metadata: object) -> Any:
        with self._connected() as client:
            return pa.PythonFile(_Guarded(client.create(path, hdfs_native.WriteOptions(overwrite=True))), "w")

    def _unused(self, *arguments: object, **options: object) -> None:
        raise NotImplementedError

    copy_file = delete_dir_contents = delete_root_dir_contents = open_append_stream = _unused

    def _info(self, path: str) -> Any:
        try:
            with self._connected() as client:
                return _described(client.get_file_info(path))
        except FileNotFoundError:
            return fs.FileInfo(path, fs.FileType.NotFound)

    @contextmanager
    def _connected(self) -> Iterator[hdfs_native.Client]:
        with _as_os_error(), _acting_as(self.user):
            yield _client(self, os.getpid())


class _Guarded:
    """One of the library's files. They never say that they are closed, and must be closed only once."""

    def __init__(self, file: Any) -> None:
        self._file, self.closed = file, False

    def read(self, size: int = -1) -> bytes:
        with _as_os_error():
            return bytes(self._file.read(size))

    def write(self, content: Any) -> None:
        with _as_os_error():
            self._file.write(bytes(content))

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> None:
        self._file.seek(offset, whence)

    def tell(self) -> int:
        return int(self._file.tell())

    def flush(self) -> None:
        return

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            with _as_os_error():
                self._file.close()


@contextmanager
def _as_os_error() -> Iterator[None]:
    """The library raises RuntimeError for what the name node refuses, with the node's whole stack."""
    try:
        yield
    except RuntimeError as error:
        cause = str(error).split("\\n\\tat ")[0].partition("\n")[0]
        raise (FileNotFoundError if "FileNotFoundException" in cause else OSError)(cause) from None


def _described(status: hdfs_native.FileStatus) -> Any:
    type = fs.FileType.Directory if status.isdir else fs.FileType.File
    return fs.FileInfo(status.path, type, mtime_ns=status.modification_time * 10**6, size=status.length)
