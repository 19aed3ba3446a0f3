"""Find the files that a `read` names: on this machine, in a store or behind an API, and inside archives."""

from pathlib import Path

from chainwf.components.base import Context
from chainwf.components.io.pages import Paging
from chainwf.connectors.files import archives, paths, remote
from chainwf.connectors.files.remote import Location
from chainwf.connectors.formats.data_file import DataFile
from chainwf.connectors.formats.options import ReadOptions
from chainwf.core.errors import NodeError


def files_at(location: Location, context: Context) -> list[DataFile]:
    owner = context.embedded
    if fence := location.fence:
        return archives.located(location.path, lambda path: paths.locate(fence / path, fence), owner)
    if not location.url:
        return archives.located(location.path, lambda path: paths.locate(Path(path), context.folder), owner)
    whole = location.url.path if location.is_web else location.path
    return archives.located(whole, lambda path: remote.locate(location.less(len(whole) - len(path)), owner), owner)


def pages_at(location: Location, paging: Paging, options: ReadOptions, context: Context) -> list[DataFile]:
    """A check fetches only the first."""
    from chainwf.connectors.files import pages
    from chainwf.connectors.files.downloads import Site
    from chainwf.connectors.formats.decoding.source import count_rows

    def rows_in(file: DataFile) -> int:
        if options.format == "json" and not options.records:
            pages.require_place_of_rows(file)
        return count_rows(file, options, context.embedded)

    if not (location.url and location.is_web):
        raise NodeError("'paging' is for a path that starts with http:// or https://", setting="paging")
    site, rule = Site(location.url, location.label, location.is_connected), pages.PageRule(**paging.model_dump())
    return pages.Pages(site, rule, rows_in, context.warn).fetched(context.embedded, only_first=not context.running)
