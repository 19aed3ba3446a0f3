"""Read a text file as blocks of whole lines of UTF-8."""

import codecs
import io
import re
from collections.abc import Callable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from chainwf.connectors.formats.data_file import DataFile
from chainwf.connectors.formats.decoding.decoder import BAD_ENCODING, ENCODING_HINT, NOT_UTF8, BadRow, Block, LineError
from chainwf.core.errors import NodeError

MAX_LINE_BYTES = 16 * 2**20
FIRST_BLOCK_BYTES = 2**18
BLOCK_BYTES = 4 * 2**20
LINE_REST_BYTES = 2**14

_LINE_END = re.compile(rb"\r\n|\n|\r")
_TOO_LONG = f"the line is longer than the limit of {MAX_LINE_BYTES // 2**20} MiB"
_NOT_TEXT = {
    b"\x1f\x8b": "it is packed with gzip, so its name must end in .gz",
    b"\x28\xb5\x2f\xfd": "it is packed with zstd, so its name must end in .zst",
    b"PK\x03\x04": "it is a zip archive, so its name must end in .zip; if it is a workbook, set  format: xlsx",
    b"BZh91AY": "it is packed with bzip2, so its name must end in .bz2",
    b"\xfd7zXZ": "it is packed with xz, so its name must end in .xz",
    b"\xd0\xcf\x11\xe0": "it is an Office file; if it is a workbook, set  format: xlsx",
    b"PAR1\x15": "it is a Parquet file, so set  format: parquet",
}

Cutter = Callable[[bytes, int], int]
"""Given bytes and the end of their last line, the end of their last record."""


class CutRecord(NodeError):
    """The piece of a file that is being read does not end with a record."""


def read_blocks(
    file: DataFile,
    encoding: str,
    *,
    skip: int = 0,
    skip_footer: int = 0,
    cut: Cutter | None = None,
    is_whole: bool = False,
) -> Iterator[Block]:
    """The file without its first `skip` and last `skip_footer` lines, which count as skipped.

    A piece of a file that `is_whole` is known to end with a record.
    """
    pending, skipped = b"", 0
    skip, skip_footer = 0 if file.start else skip, skip_footer if file.end is None else 0
    chunks = _chunks(file, encoding)
    chunk, progress = next(chunks, (b"", 1.0))
    chunk = chunk.removeprefix(codecs.BOM_UTF8)
    while True:
        following = next(chunks, None)
        data = pending + chunk if pending else chunk
        if len(data) > MAX_LINE_BYTES and not _LINE_END.search(data, 0, MAX_LINE_BYTES + 1):
            yield Block(b"", skipped, progress=progress)
            raise LineError(_TOO_LONG)
        end = len(data) if following is None else _last_line_end(data, len(data))
        start, count = _after_lines(data, end, skip)
        skip, skipped = skip - count, skipped + count
        end, footer = _before_lines(data, start, end, skip_footer)
        if following is None:
            if file.end is not None and (
                skip or (cut and not is_whole and cut(data[start:], end - start) != end - start)
            ):
                raise CutRecord("a record goes on in the next piece of the file")
            yield Block(data[start:end], skipped, last=file.end is None, progress=1.0)
            if footer:
                yield Block(b"", footer, last=True, progress=1.0)
            return
        if cut and end > start and end - start < 2 * MAX_LINE_BYTES:
            end = _records_end(data, start, end, cut)
        if end > start:
            yield Block(data[start:end], skipped, progress=progress)
            skipped = 0
        pending = data[end:]
        chunk, progress = following


def _after_lines(data: bytes, end: int, most: int) -> tuple[int, int]:
    """Where the first lines end, and how many they are."""
    start = count = 0
    while count < most and start < end:
        match = _LINE_END.search(data, start, end)
        start, count = match.end() if match else end, count + 1
    return start, count


def _before_lines(data: bytes, start: int, end: int, most: int) -> tuple[int, int]:
    """Where the last lines start, and how many they are."""
    count = 0
    while count < most and end > start:
        end, count = max(start, _last_line_end(data, end - 1 - data.endswith(b"\r\n", 0, end), True)), count + 1
    return end, count


def _records_end(data: bytes, start: int, end: int, cut: Cutter) -> int:
    """A record past the limit is taken for a line with a stray quote, which then makes a block alone."""
    whole = start + cut(data[start:] if start else data, end - start)
    is_endless = whole == start and end - start >= MAX_LINE_BYTES
    return match.end() if is_endless and (match := _LINE_END.search(data, start)) else whole


def _last_line_end(data: bytes, before: int, complete: bool = False) -> int:
    """Unless the data is `complete`, a final CR may be half of a line end."""
    return data.rfind(b"\n", 0, before) + 1 or data.rfind(b"\r", 0, before - (not complete)) + 1


def _chunks(file: DataFile, encoding: str) -> Iterator[tuple[bytes, float]]:
    size = FIRST_BLOCK_BYTES if file.content is None else BLOCK_BYTES
    try:
        with file.open() as raw:
            if encoding == "utf-8" and not file.compression and file.content is None and not file.system:
                yield from _chunks_in_place(raw, file)
                return
            stream = file.unpacked(raw)
            if file.content is None and (file.start or file.end):
                stream = raw.get_stream(file.start, (file.end or raw.size()) - file.start)
            stream = pa.transcoding_input_stream(stream, encoding, "utf-8")
            lines = io.BufferedReader(stream, LINE_REST_BYTES)
            while chunk := lines.read(size):
                # Ending on a line end, a chunk needs no cutting and joining, each of which would copy it.
                yield chunk + lines.readline(LINE_REST_BYTES), raw.tell() / max(file.size, 1)
                size = BLOCK_BYTES
    except UnicodeError:
        raise LineError(f"what follows is not {encoding} text", ENCODING_HINT) from None
    except (OSError, pa.ArrowException) as error:
        raise LineError(f"cannot be read: {error}") from None


def _chunks_in_place(raw: pa.NativeFile, file: DataFile) -> Iterator[tuple[bytes, float]]:
    """Looking ahead for a line end spares two copies of every byte."""
    place, end, size = file.start, file.end or raw.size(), FIRST_BLOCK_BYTES
    while place < end:
        rest = raw.read_at(LINE_REST_BYTES, place + size).find(b"\n") + 1 if place + size < end else 0
        if not (chunk := raw.read_at(min(size + rest, end - place), place)):
            return
        place, size = place + len(chunk), BLOCK_BYTES
        yield chunk, place / max(file.size, 1)


def read_characters(file: DataFile, encoding: str) -> Iterator[tuple[str, float, bool]]:
    """Pieces of text, however long its lines are, each with the share read and whether it is the last."""
    decoder = codecs.getincrementaldecoder("utf-8-sig")()
    chunks = _chunks(file, encoding)
    following: tuple[bytes, float] | None = next(chunks, (b"", 1.0))
    while following:
        (chunk, progress), following = following, next(chunks, None)
        try:
            yield decoder.decode(chunk, following is None), progress, following is None
        except UnicodeDecodeError:
            raise LineError(f"what follows is {NOT_UTF8}", ENCODING_HINT) from None


def head(file: DataFile, encoding: str, skip: int = 0) -> Block:
    """The first block that has any lines."""
    return next((block for block in read_blocks(file, encoding, skip=skip) if block.data), Block(b"", last=True))


def is_utf8(data: bytes) -> bool:
    if b"\0" in data[:2]:  # UTF-16 without a byte-order mark is valid UTF-8, but no text starts so.
        return False
    try:
        return data.isascii() or bool(data.decode())
    except UnicodeDecodeError:
        return False


def why_not_text(start: bytes) -> str | None:
    """What a file is and what to do with it, if its first bytes show that it is not text at all."""
    return next((advice for signature, advice in _NOT_TEXT.items() if start.startswith(signature)), None)


def undecodable(line: int, data: bytes) -> BadRow:
    return BadRow(line, data.decode(errors="backslashreplace"), BAD_ENCODING, why_not_text(data) or ENCODING_HINT)


def ended_lines(data: bytes) -> bytes:
    """With LF after each line. A lone CR ends a line only where nothing else does: inside a log line it is data."""
    if b"\r" in data:
        has_line_feed = data.find(b"\n", 0, -1) >= 0
        data = data.replace(b"\r\n", b"\n") if has_line_feed else data.replace(b"\r\n", b"\r").replace(b"\r", b"\n")
    return data if data.endswith(b"\n") else data + b"\n"


def split_lines(block: Block) -> tuple[pa.Array, list[BadRow]]:
    """Each line of a block. One that is not UTF-8 is NULL, and is listed as bad."""
    if not block.data:
        return pa.array([], pa.string()), []
    data = ended_lines(block.data)[:-1]
    if is_utf8(data):
        return pc.split_pattern(pa.array([data], pa.binary()), b"\n").values.view(pa.string()), []
    lines = data.split(b"\n")
    bad = [undecodable(number, line) for number, line in enumerate(lines) if not is_utf8(line)]
    return pa.array([line if is_utf8(line) else None for line in lines], pa.string()), bad
