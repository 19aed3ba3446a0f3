"""A file to be read, and what its name says of how it is stored."""

import hashlib
import lzma
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

Compression = Literal["gzip", "zstd", "bz2", "xz"]

_COMPRESSIONS: dict[str, Compression] = {
    ".gz": "gzip",
    ".gzip": "gzip",
    ".zst": "zstd",
    ".zstd": "zstd",
    ".bz2": "bz2",
    ".xz": "xz",
}


@dataclass(frozen=True)
class DataFile:
    """`label` is its name in messages and results; `partitions` come from `name=value` folders."""

    path: Path
    label: str
    size: int
    modified: float
    stamp: str
    partitions: tuple[tuple[str, str | None], ...] = ()
    start: int = 0
    end: int | None = None
    """The bytes to read, which are whole lines."""
    content: bytes | None = None
    """Those bytes, unpacked, if they have been read already."""
    system: Any = field(default=None, compare=False)
    """Arrow's file system, for a file that is not on this machine."""

    def open(self) -> Any:
        """Its bytes as they are stored, as one of Arrow's files."""
        import pyarrow as pa

        if self.content is not None:
            return pa.BufferReader(self.content)
        return self.system.open_input_file(str(self.path)) if self.system else pa.OSFile(str(self.path))

    def unpacked(self, raw: Any) -> Any:
        """A stream of the content of what `open` gave."""
        import pyarrow as pa

        if self.compression == "xz":
            return pa.PythonFile(_XzStream(raw), "r")
        return pa.CompressedInputStream(raw, self.compression) if self.compression else raw

    @property
    def compression(self) -> Compression | None:
        return compression_of(self.path) if self.content is None else None


class _XzStream(lzma.LZMAFile):
    """Damage is an `OSError`, as it is for the packings that Arrow knows."""

    def read(self, size: int | None = -1) -> bytes:
        try:
            return super().read(-1 if size is None else size)
        except (lzma.LZMAError, EOFError) as error:
            raise OSError(f"xz: {error}") from None

    def seekable(self) -> bool:
        return False


def compression_of(path: Path) -> Compression | None:
    return _COMPRESSIONS.get(path.suffix.lower())


def extension_of(path: Path) -> str:
    """In lower case, looking past compression and a rotated log's number or date."""
    name = path.stem if compression_of(path) else path.name
    return Path(re.sub(r"(?<=\.log)[-.][\d-]+$", "", name.lower())).suffix


def stamp_of(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def fingerprint(files: Iterable[DataFile], *settings: object) -> str:
    facts = [(str(file.path), file.stamp) for file in files]
    return hashlib.sha256(repr((facts, settings)).encode(errors="backslashreplace")).hexdigest()
