"""Keep on disk what comes from elsewhere or goes there, so that memory holds only a batch of it."""

from __future__ import annotations

import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from chainwf.connectors.formats.data_file import DataFile
from chainwf.core.errors import NodeError
from chainwf.core.folders import Scratch, cache_home, process_folder
from chainwf.core.plan.sink import Sink

if TYPE_CHECKING:
    import pyarrow as pa


@contextmanager
def new_file(owner: object, name: str) -> Iterator[Path]:
    """A place for a file that lasts as long as its `owner`."""
    try:
        scratch = Scratch(process_folder().parent, "spool-")
        weakref.finalize(owner, scratch.remove)
        yield scratch.path / name
    except OSError as error:
        raise NodeError(f"cannot keep a copy of the rows in {cache_home()}: {error.strerror or error}") from None


def spooled(label: str, chunks: Iterable[bytes], owner: object, name: str = "data") -> DataFile:
    with new_file(owner, name) as path, path.open("wb") as file:
        file.writelines(chunks)
    status = path.stat()
    return DataFile(path, label, status.st_size, status.st_mtime, path.parent.name)


class Spool:
    """The owner of a `new_file`, which goes when this does."""

    path: Path


class SpoolingSink(Sink):
    """It prepares by putting the rows aside, so that a commit can go through them as often as it must."""

    is_remote = True
    patience = 1.0
    _spool: Spool | None = None

    def abort(self) -> None:
        self._spool = None

    def fingerprint(self) -> None:
        return None

    def put_aside(self, tables: Iterable[pa.Table]) -> int:
        """There is at least one table."""
        import pyarrow as pa

        self._spool, count, rest = Spool(), 0, iter(tables)
        first = next(rest)
        with (
            new_file(self._spool, "rows") as self._spool.path,
            pa.ipc.new_stream(str(self._spool.path), first.schema) as out,
        ):
            for table in chain([first], rest):
                out.write(table)
                count += len(table)
        return count

    def batches(self) -> pa.RecordBatchReader:
        import pyarrow as pa

        assert self._spool
        return pa.ipc.open_stream(str(self._spool.path))
