"""How far a followed file has been read, and checksums by which that content is known again."""

import io
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO, Any

import pyarrow as pa

from chainwf.connectors.formats.data_file import DataFile
from chainwf.connectors.formats.decoding.text import BLOCK_BYTES

SIGNED_BYTES = 1_024
_SEARCHED_BYTES = 2**16


@dataclass
class ReadPosition:
    """`head` and `tail` are checksums of the first and the last bytes before `offset`, and `digest` of them all.

    `path` starts at the workflow's folder if the file is inside that, so the two can be moved together.
    A file that is not made of lines is read in `blocks`. After a line that is too long, the rest of it is `skipping`.
    """

    path: str
    inode: int
    offset: int = 0
    lines: int = 0
    head: int = 0
    tail: int = 0
    blocks: int = 0
    done: bool = False
    skipping: bool = False
    carried: Any = None
    digest: int | None = None
    stamp: str = ""
    """The file's, when it was last seen to hold all that has been read."""
    samples: list[int] = field(default_factory=list)
    """Checksums of its second line, since the first may be a header, and of the last one read."""
    broken: bool = False
    gone: bool = False

    @property
    def has_given_rows(self) -> bool:
        return bool(self.lines or self.blocks)

    def is_in(self, file: DataFile, exactly: bool = True) -> bool:
        """Whether a file starts with all that has been read. To tell that `exactly`, all of that is read again."""
        if file.stamp == self.stamp:
            return True
        with suppress(OSError, pa.ArrowException), opened(file) as stream:
            if tuple(map(zlib.crc32, edges(stream, self.offset))) != (self.head, self.tail):
                return False
            return not exactly or self.digest is None or _digest(file, self.offset) == (self.offset, self.digest)
        return False

    def starts_like(self, file: DataFile) -> bool:
        with suppress(OSError, pa.ArrowException), opened(file) as stream:
            return zlib.crc32(stream.read(min(self.offset, SIGNED_BYTES))) == self.head
        return False

    def shares_lines_with(self, file: DataFile) -> bool:
        """Whether a plain file has one of the samples, near where it was. Equal samples show only that lines repeat."""
        if len(set(self.samples)) < len(self.samples) and self.lines > 2:
            return False
        with suppress(OSError), file.path.open("rb") as stream:
            lines = stream.read(_SEARCHED_BYTES).split(b"\n")
            stream.seek(max(0, min(self.offset, file.size) - _SEARCHED_BYTES))
            lines += stream.read(2 * _SEARCHED_BYTES).split(b"\n")
            return not set(self.samples).isdisjoint(zlib.crc32(line.strip()) for line in lines if line.strip())
        return False

    def sign(self, file: DataFile, offset: int | None = None) -> None:
        """Take a file's content up to an offset as read, or all of it."""
        digest = None
        if offset is None:
            offset, digest = _digest(file, None)
        with opened(file) as stream:
            self.head, self.tail = map(zlib.crc32, edges(stream, offset))
        self.offset, self.digest = offset, digest

    def advance(self, data: bytes, end: int, before: tuple[bytes, bytes]) -> tuple[bytes, bytes]:
        """Take the start of `data` as read. Gives the new edges, from those `before`."""
        head = (before[0] + data[: min(end, SIGNED_BYTES)])[:SIGNED_BYTES]
        tail = (before[1] + data[max(0, end - SIGNED_BYTES) : end])[-SIGNED_BYTES:]
        self.offset, self.head, self.tail = self.offset + end, zlib.crc32(head), zlib.crc32(tail)
        if self.digest is not None:
            self.digest = zlib.crc32(memoryview(data)[:end], self.digest)
        samples = [*head.split(b"\n")[1:-1][:1], *tail.split(b"\n")[1:-1][-1:]]
        self.samples = [zlib.crc32(line.strip()) for line in samples]
        return head, tail


def inode_of(file: DataFile) -> int:
    return int(file.stamp.rpartition(" ")[2])


def opened(file: DataFile) -> IO[bytes]:
    return io.BufferedReader(file.unpacked(pa.OSFile(str(file.path)))) if file.compression else file.path.open("rb", 0)


def edges(stream: IO[bytes], offset: int) -> tuple[bytes, bytes]:
    """The first and the last bytes before an offset, at which the stream is left."""
    head = tail = stream.read(min(offset, SIGNED_BYTES))
    position = stream.seek(max(len(head), offset - SIGNED_BYTES)) if stream.seekable() else len(head)
    while position < offset and (data := stream.read(min(offset - position, BLOCK_BYTES))):
        tail, position = (tail + data)[-SIGNED_BYTES:], position + len(data)
    return head, tail if position == offset else b""


def _digest(file: DataFile, most: int | None) -> tuple[int, int]:
    """The length and the checksum of a file's content, or of its start."""
    length = digest = 0
    with opened(file) as stream:
        while data := stream.read(BLOCK_BYTES if most is None else min(most - length, BLOCK_BYTES)):
            length, digest = length + len(data), zlib.crc32(data, digest)
    return length, digest
