"""Fetch a file over HTTP, and undo the `Content-Encoding` that a file is served with."""

from __future__ import annotations

import base64
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import count
from typing import TYPE_CHECKING

from chainwf.connectors.files.paths import NothingThere
from chainwf.connectors.files.spool import spooled
from chainwf.connectors.formats.data_file import DataFile
from chainwf.connectors.retry_after import BUSY_STATUSES, seconds_asked
from chainwf.connectors.urls import Url
from chainwf.core.errors import NodeError

if TYPE_CHECKING:
    import httpx

MAX_WAIT_SECONDS = 300

_MAX_TRIES, _MAX_BLIND_TRIES = 10, 4
_PATIENCE_SECONDS = 30
_CHUNK_BYTES = 2**20
_CODECS = {"gzip": "gzip", "x-gzip": "gzip", "zstd": "zstd", "br": "brotli"}
_SIGNATURES = {"gzip": b"\x1f\x8b", "zstd": b"\x28\xb5\x2f\xfd", "bz2": b"BZh", "xz": b"\xfd7zXZ"}


class Site(ExitStack):
    """A web server, with the credentials that only it gets. Under a connection, nothing leads to any other."""

    def __init__(self, url: Url, label: str, is_connected: bool) -> None:
        import httpx

        super().__init__()
        self._url, self.label, self._is_connected = url, label, is_connected
        with self._reporting(label):
            self.start = httpx.URL(replace(url, account="").encoded())
        basic = {"authorization": f"Basic {base64.b64encode(f'{url.user}:{url.password}'.encode()).decode()}"}
        # A password without a user is a token, which some servers want as the password of Basic.
        bearer = [] if url.user else [{"authorization": f"Bearer {url.password}"}]
        self._sign_ins = [*bearer, basic] if url.account else [{}]
        self._client = self.enter_context(httpx.Client(headers={"accept-encoding": "gzip"}, timeout=_PATIENCE_SECONDS))

    @contextmanager
    def opened(self, url: httpx.URL, label: str) -> Iterator[httpx.Response]:
        with self._reporting(label), closing(reply := self._answer(url, label)):
            if (status := reply.status_code) not in (200, 204):
                fault = NothingThere if status == 404 else NodeError
                hint = self._url.hint if status in (401, 403) or self._url.is_doubtful else None
                raise fault(f"{label} answered {status}", hint, setting="path")
            del self._sign_ins[1:]
            yield reply

    def linked(self, page: httpx.URL, link: str, label: str) -> httpx.URL:
        """A connection's own options go with every request."""
        with self._reporting(label):
            url = page.join(link).copy_with(userinfo=b"")
        if self._is_connected and not self._is_own(url):
            raise NodeError(f"{label} leads to another server than its connection's", setting="paging")
        lacking = {
            name: self.start.params[name]
            for name in self._url.own_options
            if name in self.start.params and name not in url.params
        }
        return url.copy_merge_params(lacking) if lacking else url

    def _is_own(self, url: httpx.URL) -> bool:
        return (url.scheme, url.host, url.port) == (self.start.scheme, self.start.host, self.start.port)

    def _answer(self, url: httpx.URL, label: str) -> httpx.Response:
        for tries in count(1):
            headers = (
                self._sign_ins[0] | {n.lower(): v for n, v in self._url.headers.items()} if self._is_own(url) else {}
            )
            reply = self._client.send(self._client.build_request("GET", url, headers=headers), stream=True)
            seconds = seconds_asked(reply.headers)
            is_busy = reply.status_code in BUSY_STATUSES or (reply.status_code == 403 and seconds is not None)
            if tries == _MAX_TRIES:
                break
            if is_busy and (seconds or 0) > MAX_WAIT_SECONDS:
                reply.close()
                message = f"{label} answered {reply.status_code}, and asks for a wait of {seconds:.0f} seconds"
                raise NodeError(message, f"the limit is {MAX_WAIT_SECONDS}", setting="path")
            if is_busy and (seconds or (reply.status_code == 429 and tries < _MAX_BLIND_TRIES)):
                reply.close()
                time.sleep(seconds or 2 ** (tries - 1))
            elif reply.next_request and not self._is_connected:
                url = reply.next_request.url
            elif reply.status_code == 200 or len(self._sign_ins) == 1:
                break
            else:
                del self._sign_ins[0]
            reply.close()
        return reply

    @contextmanager
    def _reporting(self, label: str) -> Iterator[None]:
        import httpx

        try:
            yield
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise NodeError(f"cannot fetch {label}: {type(error).__name__}", self._url.hint, setting="path") from None


def download(site: Site, name: str, owner: object) -> DataFile:
    with site, site.opened(site.start, site.label) as reply:
        # httpx would stop after a gzip's first member, and would not notice that one is cut short.
        codec = codec_of(reply.headers.get("content-encoding", ""))
        file = spooled(site.label, reply.iter_raw() if codec else reply.iter_bytes(), owner, name)
    return decoded(file, codec, owner) if codec else file


def codec_of(content_encoding: str) -> str | None:
    """Arrow's name for it. S3 may add aws-chunked, which is about the upload."""
    names = [name.strip() for name in content_encoding.lower().split(",") if name.strip() != "aws-chunked"]
    return _CODECS.get(names[0]) if len(names) == 1 else None


def decoded(file: DataFile, codec: str, owner: object) -> DataFile:
    """For a `.gz`, most servers mean the file's own packing by that header, and some a second one around it."""
    import pyarrow as pa

    def chunks() -> Generator[bytes, None, None]:
        try:
            with file.open() as raw, pa.CompressedInputStream(raw, codec) as stream:
                yield from iter(partial(stream.read, _CHUNK_BYTES), b"")
        except (OSError, pa.ArrowException) as error:
            raise NodeError(f"{file.label} is served as {codec}, and is damaged: {error}", setting="path") from None

    name = file.path.name
    if file.compression:
        with closing(chunks()) as start:
            is_packed_twice = next(start, b"").startswith(_SIGNATURES[file.compression])
        if not is_packed_twice and file.compression == codec:
            return file
        name = name if is_packed_twice else file.path.stem
    return spooled(file.label, chunks(), owner, name)
