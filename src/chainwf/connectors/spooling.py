"""Copy what can be read only once to a file, which can be read as often as a run needs."""

import weakref
from collections.abc import Iterable

from chainwf.connectors.files.locate import DataFile
from chainwf.errors import NodeError
from chainwf.folders import Scratch, cache_home


def spooled(label: str, chunks: Iterable[bytes], owner: object, suffix: str = "") -> DataFile:
    """The file lasts as long as its `owner`."""
    try:
        scratch = Scratch(cache_home() / "spools", "spool-")
        weakref.finalize(owner, scratch.remove)
        with (path := scratch.path / f"data{suffix}").open("wb") as file:
            file.writelines(chunks)
    except OSError as error:
        raise NodeError(f"cannot keep a copy of {label}: {error.strerror or error}") from None
    status = path.stat()
    return DataFile(path, label, status.st_size, status.st_mtime, scratch.path.name)
