"""One followed file. It is known by its content, so that it is found again after it is renamed, copied or packed."""

import os
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import IO

import pyarrow as pa

from chainwf.connectors.files.followers.positions import SIGNED_BYTES, ReadPosition, edges, inode_of, opened
from chainwf.connectors.files.followers.records import HEAD_BYTES, Records, in_lines, piece
from chainwf.connectors.formats.data_file import DataFile
from chainwf.connectors.formats.decoding.decoder import Block, Decoder, LineError
from chainwf.connectors.formats.decoding.text import BLOCK_BYTES, MAX_LINE_BYTES, CutRecord
from chainwf.core.errors import NodeError
from chainwf.core.plan.streams import Arrival

QUIET_SECONDS = 3.0
"""A record of several lines is taken for whole when its file has not grown for so long."""
_MAX_DIGESTED_BYTES = 2**26
"""A growing file that is longer is known by its edges alone, so that a big log is never read twice."""


def head_of(file: DataFile, whole: bool = False) -> DataFile:
    """Its first lines. Unless the file is `whole`, a last one without its end is left out."""
    with opened(file) as stream:
        data = stream.read(HEAD_BYTES)
        if len(data) == HEAD_BYTES and b"\n" not in data:
            data += stream.read(MAX_LINE_BYTES)
    data = data if whole and len(data) < HEAD_BYTES else data[: data.rfind(b"\n") + 1]
    return replace(piece(file.label, data, file.modified), partitions=file.partitions, end=None)


class Partition:
    def __init__(self, name: str, place: ReadPosition, records: Records) -> None:
        self.name, self.place, self._records = name, place, records
        self.file: DataFile | None = None
        self.waiting = 0
        """The file's size when it last had no more whole records."""
        self._holds_back = False
        """Whether whole lines wait, because their record may go on."""
        self._stream: IO[bytes] | None = None
        self._unread = b""
        self._decoder: Decoder | None = None
        self._blocks: Iterator[Block] | None = None
        self._edges: tuple[bytes, bytes] | None = None

    @property
    def is_open(self) -> bool:
        return self._stream is not None

    @property
    def grows(self) -> bool:
        return bool(self.file and not self.file.compression and in_lines(self._records.options.format))

    @property
    def is_overdue(self) -> bool:
        return self._holds_back and self._is_quiet

    @property
    def _is_quiet(self) -> bool:
        return bool(self.file and self._records.options.multiline and time.time() - self.file.modified > QUIET_SECONDS)

    @property
    def unread(self) -> int:
        if not self.file or self.place.done:
            return 0
        return max(0, self.file.size - self.place.offset) if self.grows else self.file.size

    def move_to(self, file: DataFile) -> None:
        """The file holds all that has been read."""
        place, is_changed = self.place, file.stamp != self.place.stamp
        if inode_of(file) != place.inode:
            self.close()
            self.waiting = 0
        self.file, place.path, place.inode, place.stamp = file, file.label, inode_of(file), file.stamp
        if not is_changed or self.grows:
            return
        if place.broken and not place.has_given_rows:
            self.place = ReadPosition(place.path, place.inode, digest=0, stamp=place.stamp)
        elif place.lines and in_lines(self._records.options.format):  # A packed file may have more lines now.
            self.close()
            place.done = place.broken = False

    def linger(self) -> None:
        """The file is deleted, but still open."""
        assert self.file and self._stream
        if not self.file.compression:
            self.file = replace(self.file, size=os.fstat(self._stream.fileno()).st_size)

    def is_in(self, file: DataFile) -> bool:
        """Whether a file starts with all that has been read. For a log that has grown, a glance at the edges does."""
        if file.compression or not in_lines(self._records.options.format) or inode_of(file) != self.place.inode:
            return self.place.is_in(file)
        has_grown = file.size != self.place.offset or (self.file and self.file.size != file.size)
        return self.place.is_in(file, exactly=not has_grown)

    def skip_to_end(self) -> None:
        assert self.file
        with opened(self.file) as stream:
            while self.grows and (data := stream.read(MAX_LINE_BYTES)):
                if b"\n" in data:
                    self.place.offset = stream.tell() - len(data) + data.rfind(b"\n") + 1
                    self.place.lines += data.count(b"\n")
        self.place.sign(self.file, self.place.offset if self.grows else min(self.file.size, SIGNED_BYTES))
        self.place.done = not self.grows

    def read(self, most: int, whole: bool) -> Arrival | None:
        """If the file is `whole`, nothing will be added to its last line."""
        assert self.file
        try:
            return self._lines(most, whole) if in_lines(self._records.options.format) else self._next_blocks(most)
        except FileNotFoundError:  # It was rotated since it was seen.
            return None
        except (LineError, NodeError, OSError, pa.ArrowException) as error:
            if isinstance(error, NodeError) and error.setting == ("date_format",):
                raise
            if not self.place.offset:
                with suppress(OSError, pa.ArrowException):
                    self.place.sign(self.file, min(self.file.size, SIGNED_BYTES))
            self.close()
            self.place.done = self.place.broken = True
            reason = f"the file is unreadable from here on: {getattr(error, 'message', error)}"
            return Arrival(self.name, None, [(self.file.label, self.place.lines + 1, "", reason)])

    def close(self) -> None:
        if self._stream:
            self._stream.close()
        self._stream, self._unread, self._blocks, self._decoder = None, b"", None, None

    def _next_blocks(self, most: int) -> Arrival:
        assert self.file
        if not (self._blocks and self._decoder):
            self.place.sign(self.file)
            self._decoder = self._records.decoder_for(self.file)
            self._decoder.file, self._blocks = self.file, islice(self._decoder.blocks(), self.place.blocks, None)
        blocks = list(islice(self._blocks, count := max(1, most // BLOCK_BYTES)))
        arrival, self.place.lines = self._records.decode(self.name, self._decoder, blocks, self.place.lines)
        self.place.blocks, self.place.done = self.place.blocks + len(blocks), len(blocks) < count
        return arrival

    def _resume(self, file: DataFile) -> bool:
        """Makes the stream stand where reading goes on. False if the file has been emptied and filled again."""
        if not (self._stream and self._edges):
            self._stream = opened(file)
            self._edges = edges(self._stream, self.place.offset)
        if not self.grows:
            return True
        self._stream.seek(self.place.offset - len(self._edges[1]))
        return zlib.crc32(self._stream.read(len(self._edges[1]))) == self.place.tail

    def _read_records(self, most: int, whole: bool) -> tuple[bytes, int, bool]:
        """Some bytes, the end of the last whole record in them, and whether the file has no more."""
        assert self._stream
        data, end, is_all = self._unread, 0, False
        while not (end or is_all or len(data) > max(MAX_LINE_BYTES, most)):
            more = self._stream.read(wanted := max(most, len(data)))
            data, is_all = data + more, len(more) < wanted
            end = len(data) if is_all and (whole or not self.grows) else self._whole_records(data)
        return data, end, is_all

    def _lines(self, most: int, whole: bool) -> Arrival | None:
        assert self.file
        if not self._resume(self.file):
            self.close()
            return None
        assert self._edges
        file, place, size = self.file, self.place, self.file.size
        data, end, is_all = self._read_records(most, whole)
        place.done = is_all and not self.grows
        self.waiting = max(size, place.offset + len(data)) if is_all else 0
        if not end and is_all:
            return None
        if not end:
            end = data.find(b"\n") + 1 or len(data)
            reason = f"the record is longer than the limit of {MAX_LINE_BYTES // 2**20} MiB"
            reject = (file.label, place.lines + 1, data[: min(end, 200)].decode(errors="replace"), reason)
            arrival, place.skipping = Arrival(self.name, None, [] if place.skipping else [reject]), data[end - 1] != 10
            place.lines += not place.skipping
        elif place.skipping:
            end, place.skipping, place.lines = data.find(b"\n") + 1 or end, False, place.lines + 1
            arrival, self.waiting, place.done = Arrival(self.name, None), 0, False
        elif not (decoded := self._decoded(data[:end], whole)):
            self._unread = b"" if self.grows else data
            return None
        else:
            arrival = decoded
        if self.grows and place.offset > _MAX_DIGESTED_BYTES:
            place.digest = None
        self._edges, self._unread = place.advance(data, end, self._edges), b"" if self.grows else data[end:]
        return arrival

    def _whole_records(self, data: bytes) -> int:
        lines = data[: data.rfind(b"\n") + 1]
        end = decoder.whole_records(lines) if lines and (decoder := self._ready(False)) else 0
        if self._is_quiet and self.file and self.place.offset + len(data) == self.file.size and lines == data:
            end = len(lines)
        self._holds_back = end < len(lines) == len(data)
        return end

    def _ready(self, whole: bool) -> Decoder | None:
        """None while Zeek has written only some of its header."""
        assert self.file
        if not self._decoder or not self.place.offset:
            head = head_of(self.file, whole)
            is_header = all(line.startswith(b"#") for line in (head.content or b"").splitlines())
            is_incomplete = is_header and self._records.options.format in ("zeek", "zeek_dns", "w3c")
            self._decoder = None if is_incomplete else self._records.decoder_for(head)
        return self._decoder

    def _decoded(self, data: bytes, whole: bool) -> Arrival | None:
        assert self.file
        if not (decoder := self._ready(whole)):
            return None
        # A writer that does not append leaves a hole of zeros in a file that was emptied under it.
        lines = piece(self.file.label, data.lstrip(b"\0"), min(self.file.modified, time.time()), self.place.offset)
        decoder.file = replace(lines, partitions=self.file.partitions, end=None if whole else lines.end)
        decoder.carried = self.place.carried
        try:
            arrival, self.place.lines = self._records.decode(self.name, decoder, decoder.blocks(), self.place.lines)
        except CutRecord:
            return None
        self.place.carried = decoder.carried
        return arrival
