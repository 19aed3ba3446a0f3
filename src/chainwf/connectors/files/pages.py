"""Fetch the pages of a web API, each as a file. A page that cannot be had, or cannot be right, fails the whole."""

import hashlib
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import httpx

from chainwf.connectors.files.downloads import Site
from chainwf.connectors.files.paths import NothingThere
from chainwf.connectors.files.spool import new_file
from chainwf.connectors.formats.data_file import DataFile
from chainwf.connectors.formats.json_paths import lists_in, value_at
from chainwf.core.errors import NodeError, excerpt, listing

MAX_PAGE_BYTES = 256 * 2**20
LINK_HEADER = "link"


@dataclass(frozen=True)
class PageRule:
    """The settings of `paging`."""

    next: str | None
    param: str | None
    cursor: str | None
    page: int | None
    offset: int | None
    max_pages: int


@dataclass(frozen=True)
class _Page:
    file: DataFile
    url: httpx.URL
    link: str | None
    rows: int


@dataclass
class Pages:
    """`rows_in` counts a page's records."""

    site: Site
    rule: PageRule
    rows_in: Callable[[DataFile], int]
    warn: Callable[[NodeError], None]

    def fetched(self, owner: object, only_first: bool) -> list[DataFile]:
        """Those that have rows, or else the first."""
        with new_file(owner, "pages") as folder, self.site:
            folder.mkdir()
            pages = []
            for page in self._all(folder):
                pages.append(page)
                if only_first and page.rows:
                    break
        return [page.file for page in pages if page.rows] or [pages[0].file]

    def _all(self, folder: Path) -> Iterator[_Page]:
        url, before, seen = self._first(), None, dict[object, int]()
        for number in count(1):
            page = self._page(url, number, folder)
            content = hashlib.sha256(page.file.path.read_bytes()).digest()
            if page.rows and (earlier := seen.setdefault(content, number)) < number:
                raise _fault(f"{page.file.label} is the same as page {earlier}", "the API may ignore 'param'")
            if page.rows and number > self.rule.max_pages:
                raise self._too_many()
            if before and page.rows and self.rule.offset not in (None, before.rows):
                message = f"{before.file.label} has {before.rows} rows, but 'offset' is {self.rule.offset}"
                raise _fault(message, "rows would be missed or repeated: set it to the size of a page")
            yield (before := page)
            seen[url] = number
            if not (following := self._following(page, number)) or (following == url and not page.rows):
                return
            if following in seen:
                raise _fault(f"{page.file.label} leads back to page {seen[following]}")
            if number >= self.rule.max_pages + (self.rule.next is None and self.rule.cursor is None):
                raise self._too_many()
            url = following

    def _first(self) -> httpx.URL:
        url, rule = self.site.start, self.rule
        if rule.page is not None:
            return url.copy_set_param(str(rule.param), rule.page)
        return url.copy_set_param(str(rule.param), 0) if rule.offset and rule.param not in url.params else url

    def _page(self, url: httpx.URL, number: int, folder: Path) -> _Page:
        label = f"{self.site.label}, page {number}"
        try:
            with self.site.opened(url, label) as reply, (path := folder / str(number)).open("wb") as file:
                for chunk in reply.iter_bytes():
                    if file.write(chunk) and file.tell() > MAX_PAGE_BYTES:
                        raise _fault(f"{label} is larger than the limit of {MAX_PAGE_BYTES // 2**20} MiB")
        except NothingThere as error:
            if number == 1:
                raise
            raise _fault(error.message, "if that is how this API ends, use 'next' to follow its links") from None
        status = path.stat()
        found = DataFile(path, label, status.st_size, status.st_mtime, folder.parent.name)
        return _Page(found, reply.url, reply.links.get("next", {}).get("url"), self.rows_in(found))

    def _following(self, page: _Page, number: int) -> httpx.URL | None:
        rule, start, param = self.rule, self._first(), str(self.rule.param)
        if rule.next:
            link = page.link if rule.next.lower() == LINK_HEADER else self._told(page, rule.next, number)
            return self.site.linked(page.url, link, page.file.label) if link else None
        if rule.cursor:
            return start.copy_set_param(param, cursor) if (cursor := self._told(page, rule.cursor, number)) else None
        if not (first := start.params[param]).isdecimal():
            raise _fault(f"the path gives '{param}' the value {excerpt(first)}, which is no number")
        return start.copy_set_param(param, int(first) + number * (rule.offset or 1)) if page.rows else None

    def _told(self, page: _Page, place: str, number: int) -> str | None:
        try:
            value = value_at(json.loads(page.file.path.read_bytes(), parse_int=str, parse_float=str), place)
        except (ValueError, RecursionError):
            raise _fault(f"{page.file.label} is not JSON, so it has no {excerpt(place)}") from None
        except LookupError:
            if number == 1 and page.rows:
                self.warn(_fault(f"{page.file.label} has no {excerpt(place)}, so it is taken for the only page"))
            return None
        if value is not None and value is not False and not isinstance(value, str):
            raise _fault(f"in {page.file.label}, {excerpt(place)} is neither text nor a number")
        return value or None

    def _too_many(self) -> NodeError:
        return _fault(
            f"{self.site.label} has more pages than the limit of {self.rule.max_pages:,}", "raise 'max_pages'"
        )


def require_place_of_rows(file: DataFile) -> None:
    """Without `records`, a page that is one object would be one row."""
    try:
        document: Any = json.loads(file.path.read_bytes())
    except (ValueError, RecursionError):  # Its decoder says why, or reads it as JSON lines.
        return
    if isinstance(document, dict):
        hint = f"it has lists at {listing(found)}" if (found := lists_in(document)) else None
        raise NodeError(f"{file.label} is one object: name the place of its rows as 'records'", hint, setting="paging")


def _fault(message: str, hint: str | None = None) -> NodeError:
    return NodeError(message, hint, setting="paging")
