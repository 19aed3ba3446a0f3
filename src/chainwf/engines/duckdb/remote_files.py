"""Lets DuckDB read files in S3 and HDFS in place, through Arrow. Its own extensions for that would be downloaded."""

import datetime
import itertools
from typing import Any

import fsspec

from chainwf.core.remote_path import RemotePath
from chainwf.engines.duckdb.relations import REMOTE


class RemoteFiles(fsspec.AbstractFileSystem):  # type: ignore[misc]
    """Only a file that has been given a `name` can be read."""

    protocol = REMOTE.partition("://")[0]
    cachable = False

    def __init__(self) -> None:
        super().__init__()
        self._files: dict[str, RemotePath] = {}
        self._facts: dict[str, Any] = {}
        self._numbers = itertools.count()

    def name(self, path: RemotePath) -> str:
        """It is made up, so that none of a path's characters can be taken for a wildcard."""
        self._files[name := f"{next(self._numbers)}.parquet"] = path
        return REMOTE + name

    def release(self, path: str) -> None:
        for known in (self._files, self._facts):
            known.pop(path.removeprefix(REMOTE), None)

    def info(self, path: str, **options: object) -> dict[str, object]:
        return {"name": path, "type": "file", "size": self._fact(path).size}

    def modified(self, path: str) -> datetime.datetime:
        return self._fact(path).mtime  # type: ignore[no-any-return]

    def glob(self, path: str, **options: object) -> list[str]:
        return [path]

    def open(self, path: str, mode: str = "rb", **options: object) -> Any:
        return self._files[path.removeprefix(REMOTE)].open()

    def _fact(self, path: str) -> Any:
        if (name := path.removeprefix(REMOTE)) not in self._facts:
            if not (info := self._files[name].info()).is_file:
                raise FileNotFoundError(f"there is no {self._files[name]}")
            self._facts[name] = info
        return self._facts[name]
