"""Files in S3, in HDFS and behind HTTP."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from chainwf.connectors.files.locate import DataFile, NothingThere, is_hidden, partitions_in
from chainwf.connectors.files.manifest import NAME, Manifest, parsed
from chainwf.connectors.spooling import spooled
from chainwf.errors import NodeError, excerpt

SCHEMES = ("s3", "hdfs", "http", "https")
_PATIENCE_SECONDS = 30
_DELTA_NAMES = {"region": "aws_region", "endpoint_override": "aws_endpoint_url"}


@dataclass(frozen=True)
class Location:
    """A `path` under a `url`, which may hold secrets. Without one, the path is on this machine."""

    label: str
    path: str
    url: str | None = field(default=None, repr=False)

    @classmethod
    def under(cls, connection: str, url: str, path: str) -> Location:
        if urlsplit(url).scheme not in SCHEMES:
            raise NodeError(
                f"the connection '{connection}' holds no files", "for a database, name a 'table'", setting="path"
            )
        if ".." in unquote(path).replace("\\", "/").split("/") or "://" in path:
            raise NodeError(f"{excerpt(path)} leads outside the connection", setting="path")
        return cls(f"{connection}:{path}", path.strip("/"), url)

    @classmethod
    def of_url(cls, url: str) -> Location:
        parts = urlsplit(url)
        if parts.scheme not in SCHEMES:
            raise NodeError(f"a path's URL is one of {', '.join(SCHEMES)}, not {parts.scheme}", setting="path")
        label = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
        return (
            cls(label, "", url)
            if "http" in parts.scheme
            else cls(label, parts.path.strip("/"), parts._replace(path="").geturl())
        )

    @property
    def name(self) -> Path:
        """For its extension."""
        return Path(self.path or unquote(urlsplit(self.url or "").path))

    @property
    def is_web(self) -> bool:
        return (self.url or "").startswith("http")

    @cached_property
    def store(self) -> tuple[Any, str]:
        """The file system, and the whole path in it."""
        from pyarrow import fs

        parts = urlsplit(self.url or "")
        if parts.scheme != "s3":
            system, root = fs.FileSystem.from_uri(self.url) if self.url else (fs.LocalFileSystem(), "")
            return system, str(PurePosixPath(root, self.path))
        options: dict[str, Any] = dict(parse_qsl(parts.query))
        if parts.username:
            options |= {"access_key": unquote(parts.username), "secret_key": unquote(parts.password or "")}
        options.setdefault(
            "region", os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION") or "us-east-1"
        )
        system = fs.S3FileSystem(**options, connect_timeout=_PATIENCE_SECONDS / 3, request_timeout=_PATIENCE_SECONDS)
        return system, str(PurePosixPath(f"{parts.netloc.rpartition('@')[2]}{unquote(parts.path)}", self.path))

    def for_delta(self) -> tuple[str, dict[str, str]]:
        parts = urlsplit(self.url or "")
        if parts.scheme != "s3":
            return f"{self.url.rstrip('/')}/{self.path}" if self.url else self.path, {}
        given = dict(parse_qsl(parts.query))
        if "://" not in given.get("endpoint_override", "://"):
            given["endpoint_override"] = f"{given.get('scheme', 'https')}://{given['endpoint_override']}"
        options = {"aws_region": self.store[0].region} | {
            _DELTA_NAMES[k]: v for k, v in given.items() if k in _DELTA_NAMES
        }
        options |= {"aws_allow_http": "true"} if options.get("aws_endpoint_url", "").startswith("http:") else {}
        if parts.username:
            options |= {
                "aws_access_key_id": unquote(parts.username),
                "aws_secret_access_key": unquote(parts.password or ""),
            }
        return f"s3://{self.store[1]}", options

    def listed(self, folder: str | None = None) -> list[Any]:
        """The files under it, at any depth."""
        from pyarrow import fs

        system, own = self.store
        return [info for info in system.get_file_info(fs.FileSelector(folder or own, True, True)) if info.is_file]

    def holds_files(self) -> bool:
        return bool(self.listed())

    def manifest(self, folder: str | None = None) -> Manifest | None:
        system, own = self.store
        if not system.get_file_info(path := f"{folder or own}/{NAME}").is_file:
            return None
        with system.open_input_stream(path) as stream:
            return parsed(stream.read(), self.label)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, TypeError) as error:
            cause = str(error).replace(self.url or "\0", self.label)
            hint = (
                "HDFS needs Hadoop's libhdfs, with HADOOP_HOME and CLASSPATH set"
                if "libhdfs" in cause or "libjvm" in cause
                else None
            )
            raise NodeError(f"{self.label}: {cause[:400]}", hint, setting="path") from None


def locate(location: Location, owner: object) -> list[DataFile]:
    """As for local files. Of a folder that chainwf wrote, only those that its manifest lists."""
    if location.is_web:
        return [_downloaded(location, owner)]
    with location.reporting():
        system, path = location.store
        root, pattern = re.fullmatch(r"(?s)([^*?[]*)(?:/(.*[*?[].*))?", path).groups("")  # type: ignore[union-attr]
        if not pattern and (info := system.get_file_info(root)).is_file:
            return [_described(info, system, location.label, ())]
        written, found = location.manifest(root), []
        for info in sorted(location.listed(root), key=lambda info: info.path):
            parts = PurePosixPath(info.path).relative_to(root).parts
            if (
                not any(map(is_hidden, parts))
                and _matches(parts, pattern.split("/"))
                and (not written or "/".join(parts) in written.files)
            ):
                label = f"{location.label.removesuffix(pattern).rstrip('/')}/{'/'.join(parts)}"
                found.append(_described(info, system, label, parts[:-1]))
    if not found:
        raise NothingThere(f"no file matches {location.label}", setting="path")
    return found


def _matches(parts: tuple[str, ...], patterns: list[str]) -> bool:
    if patterns in ([], [""]):
        return True
    if patterns[0] == "**":
        return any(_matches(parts[start:], patterns[1:]) for start in range(len(parts)))
    return bool(parts) and fnmatchcase(parts[0], patterns[0]) and _matches(parts[1:], patterns[1:])


def _described(info: Any, system: Any, label: str, folders: tuple[str, ...]) -> DataFile:
    stamp = f"{info.size} {info.mtime_ns}"
    return DataFile(
        Path(info.path), label, info.size, (info.mtime_ns or 0) / 1e9, stamp, partitions_in(folders), system=system
    )


def _downloaded(location: Location, owner: object) -> DataFile:
    """Under a connection it follows no redirect, which could lead to a machine that no admin has named."""
    import httpx

    parts = urlsplit(location.url or "")
    url = (
        parts._replace(path=f"{parts.path.rstrip('/')}/{quote(location.path)}").geturl()
        if location.path
        else parts.geturl()
    )
    try:
        with httpx.stream("GET", url, timeout=_PATIENCE_SECONDS, follow_redirects=not location.path) as reply:
            if reply.status_code != 200:
                fault = NothingThere if reply.status_code == 404 else NodeError
                raise fault(f"{location.label} answered {reply.status_code}", setting="path")
            return spooled(location.label, reply.iter_bytes(), owner, location.name.name[-100:] or "data")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise NodeError(f"cannot fetch {location.label}: {type(error).__name__}", setting="path") from None
