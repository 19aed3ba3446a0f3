"""Files in S3, in HDFS and behind HTTP."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import parse_qs, quote, unquote

from chainwf.connectors.files import downloads, named_folders, s3
from chainwf.connectors.files.manifest import NAME, Manifest, parsed
from chainwf.connectors.files.paths import NothingThere, is_hidden, matches, partitions_in
from chainwf.connectors.formats.data_file import DataFile
from chainwf.connectors.urls import FILE_SCHEMES, WEB, Url, parse_url, without_secrets
from chainwf.core import confinement
from chainwf.core.confinement import Fence
from chainwf.core.errors import NodeError, excerpt
from chainwf.core.remote_path import RemotePath


@dataclass(frozen=True)
class Location:
    """A `path` under a `url`, which may hold secrets. Without one, the path is on this machine."""

    label: str
    path: str
    url: Url | None = None
    is_connected: bool = False
    fence: Fence | None = None
    """The folder of a `file://` connection."""

    @classmethod
    def under(cls, connection: str, text: str, path: str) -> Location:
        if text.strip().partition("://")[0].lower() not in FILE_SCHEMES:
            raise NodeError(
                f"the connection '{connection}' holds no files", "for a database, name a 'table'", setting="path"
            )
        url, shown = parse_url(text, connection), without_secrets(path)
        path, _, query = path.partition("?") if url.scheme in WEB else (path, "", "")
        if ".." in unquote(path).replace("\\", "/").split("/") or "://" in path:
            raise NodeError(f"{excerpt(shown.partition('?')[0])} leads outside the connection", setting="path")
        if url.scheme in WEB:
            url = _below(url, path, query, connection)
        fence = named_folders.folder_of(url, connection) if url.scheme == "file" else None
        if fence:
            confinement.require_allowed(fence / path.strip("/"), base=fence)
        return cls(f"{connection}:{path}", path.strip("/"), url, True, fence)

    def less(self, count: int) -> Location:
        """Without so many characters at the end of its path."""
        if not (count and self.url):
            return self
        url = replace(self.url, path=self.url.path[:-count]) if self.is_web else self.url
        tail = (
            unquote(self.url.path[-count:])
            if self.is_web and self.is_connected
            else (self.url.path if self.is_web else self.path)[-count:]
        )
        return replace(self, label=self.label.removesuffix(tail), path=self.path.removesuffix(tail), url=url)

    @classmethod
    def of_url(cls, text: str) -> Location:
        url = parse_url(text)
        if url.scheme not in FILE_SCHEMES:
            raise NodeError(f"a path's URL is one of {', '.join(FILE_SCHEMES)}, not {url.scheme}", setting="path")
        if url.scheme in WEB:
            return cls(url.shown, "", url)
        return cls(url.shown, url.path.strip("/"), url)

    @property
    def name(self) -> Path:
        """For its extension."""
        return Path(unquote(self.url.path) if self.url and self.is_web and not self.is_connected else self.path)

    @property
    def is_web(self) -> bool:
        return self.url is not None and self.url.scheme in WEB

    @cached_property
    def store(self) -> tuple[Any, str]:
        """The file system, and the whole path in it."""
        from pyarrow import fs

        if self.fence:
            return fs.LocalFileSystem(), str(self.fence / self.path)
        if not (base := self._base):
            return fs.LocalFileSystem(), str(PurePosixPath(self.path))
        if base.scheme == "s3":
            system, root = fs.S3FileSystem(**s3.arrow_options(base)), base.hosts + unquote(base.path)
        else:
            from chainwf.connectors.files import hdfs

            system, root = hdfs.file_system(base), unquote(base.path) or "/"
        return system, str(PurePosixPath(root, self.path))

    @property
    def remote(self) -> RemotePath:
        assert self.url
        system, path = self.store
        return RemotePath("s3://" if self.url.scheme == "s3" else f"{self.url.scheme}://{self.url.hosts}", path, system)

    @property
    def _base(self) -> Url | None:
        """What `path` starts from."""
        return replace(self.url, path="") if self.url and not self.is_connected else self.url

    def for_delta(self) -> tuple[str, dict[str, str]]:
        if not (self.url and (base := self._base)):
            return self.path, {}
        if self.fence:
            return self.store[1], {}
        if self.is_web:
            return self.url.encoded(), {}
        if base.scheme == "s3":
            return f"s3://{quote(self.store[1], safe='/%=:')}", s3.delta_options(base)
        from chainwf.connectors.files import hdfs

        return replace(base, path=f"{base.path.rstrip('/')}/{self.path}").encoded(), hdfs.settings_of(base)

    def failure(self, subject: str, error: Exception, hint: str | None = None) -> NodeError:
        """With what a library said, less any secret."""
        cause = re.split(r"\n +0: ", str(error))[0]  # Delta's library may add its stack.
        if self.url:
            cause, hint = self.url.redacted(cause.replace(self.url.encoded(), self.label)), hint or self.url.hint
        return NodeError(f"{subject}: {cause[:400]}", hint, setting="path")

    def listed(self, folder: str | None = None) -> list[Any]:
        """The files under it, at any depth."""
        from pyarrow import fs

        system, own = self.store
        return [info for info in system.get_file_info(fs.FileSelector(folder or own, True, True)) if info.is_file]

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
            raise self.failure(self.label, error) from None


def _below(url: Url, path: str, query: str, connection: str) -> Url:
    """The connection's own options go with every request, and a path cannot change them."""
    if both := parse_qs(query, keep_blank_values=True).keys() & parse_qs(url.query).keys():
        raise NodeError(f"the connection '{connection}' sets {excerpt(min(both))} itself", setting="path")
    whole = f"{url.path.rstrip('/')}/{quote(path.lstrip('/'))}" if path else url.path
    return replace(
        url,
        own_options=tuple(parse_qs(url.query)),
        path=whole if query else whole.rstrip("/"),
        query="&".join(filter(None, (url.query, query.replace("#", "%23")))),
    )


def staging_area(given: str, connection: Callable[[str], str]) -> Location:
    """Of a connection's name, or of a URL."""
    if "://" in given and confinement.current():
        raise NodeError("on a server, 'staging' names a connection", "an admin can add it", setting="staging")
    url = given if "://" in given else connection(given)
    if url.strip().partition("://")[0].lower() not in ("s3", "hdfs"):
        raise NodeError("the staging area must be in S3 or HDFS", "such as s3://BUCKET/FOLDER", setting="staging")
    return Location.of_url(url) if "://" in given else Location.under(given, url, "")


def locate(location: Location, owner: object) -> list[DataFile]:
    """As for local files. Of a folder that chainwf wrote, only those that its manifest lists."""
    if location.url and location.is_web:
        site = downloads.Site(location.url, location.label, location.is_connected)
        return [downloads.download(site, location.name.name[-100:] or "data", owner)]
    with location.reporting():
        system, path = location.store
        root, pattern = re.fullmatch(r"(?s)([^*?[]*)(?:/(.*[*?[].*))?", path).groups("")  # type: ignore[union-attr]
        if not pattern and (info := system.get_file_info(root)).is_file:
            return [_as_meant(_described(info, system, location.label, ()), owner)]
        written, found = location.manifest(root), []
        for info in sorted(location.listed(root), key=lambda info: info.path):
            parts = PurePosixPath(info.path).relative_to(root).parts
            if (
                not any(map(is_hidden, parts))
                and matches(parts, pattern.split("/"))
                and (not written or "/".join(parts) in written.files)
            ):
                label = f"{location.label.removesuffix(pattern).rstrip('/')}/{'/'.join(parts)}"
                found.append(_described(info, system, label, parts[:-1]))
    if not found:
        raise NothingThere(f"no file matches {location.label}", setting="path")
    return found


def _described(info: Any, system: Any, label: str, folders: tuple[str, ...]) -> DataFile:
    stamp = f"{info.size} {info.mtime_ns}"
    return DataFile(
        Path(info.path), label, info.size, (info.mtime_ns or 0) / 1e9, stamp, partitions_in(folders), system=system
    )


def _as_meant(file: DataFile, owner: object) -> DataFile:
    """An object may be packed although only its `Content-Encoding` says so."""
    if file.compression:
        return file
    with file.open() as stream:
        codec = downloads.codec_of(stream.metadata().get("Content-Encoding", b"").decode())
    return replace(downloads.decoded(file, codec, owner), modified=file.modified) if codec else file
