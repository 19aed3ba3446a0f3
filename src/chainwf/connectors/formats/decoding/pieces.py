"""Read a source in pieces, on other machines, with the outcome of reading it in one go."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Protocol, cast

from chainwf.connectors.formats.cells.forms import Cellwork
from chainwf.connectors.formats.data_file import DataFile
from chainwf.connectors.formats.decoding import text
from chainwf.connectors.formats.decoding.blocks import Files
from chainwf.connectors.formats.decoding.columns import Columns, Evidence
from chainwf.connectors.formats.decoding.decoder import Decoder
from chainwf.connectors.formats.decoding.openers import opener_of
from chainwf.connectors.formats.options import ReadOptions
from chainwf.core.errors import NodeError
from chainwf.core.plan.relations import EmbeddedEngine, Feed, RowCounts
from chainwf.core.remote_path import AnyPath

PIECE_BYTES = 128 * 2**20


class PieceFeed(Feed, Protocol):
    """The reading of one piece."""

    lines: int
    evidence: list[Evidence]

    def drain(self) -> RowCounts: ...


@dataclass(frozen=True)
class PieceReport:
    """`evidence` is what changed the columns. The piece is `cut` if it ended inside a record."""

    counts: RowCounts = field(default_factory=RowCounts)
    lines: int = 0
    evidence: Sequence[Evidence] = ()
    failure: NodeError | None = None
    cut: bool = False


@dataclass(frozen=True)
class FilePiece:
    """It can be pickled. `before` is the number of lines before it, once that is known."""

    name: str
    file: DataFile
    options: ReadOptions
    columns: Columns
    open: Callable[[Files, int], PieceFeed]
    before: int = 0

    def moved(self, reachable: Callable[[AnyPath], AnyPath]) -> "FilePiece":
        if self.file.system or self.file.content is not None or isinstance(copy := reachable(self.file.path), Path):
            return self
        return replace(self, file=replace(self.file, path=Path(copy.path), system=copy.system))

    def read(self, embedded: EmbeddedEngine, consume: Callable[[Feed], None]) -> PieceReport:
        self.columns.work = work = Cellwork(embedded, self.options.timezone)
        decoder = opener_of(self.options)(replace(self.file, start=0, end=None), self.options, work)
        decoder.file = self.file
        feed = self.open(Files([(self.file, decoder)], self.columns, self.options), self.before)
        failure = None
        try:
            consume(feed)
        except NodeError as error:
            failure = error
        try:
            counts = feed.drain()
        except NodeError as error:
            return PieceReport(failure=error, cut=isinstance(error, text.CutRecord))
        return PieceReport(counts, feed.lines - self.before, feed.evidence, None if feed.evidence else failure)


def read_in_pieces(
    files: Files,
    open: Callable[[Files, int], PieceFeed],
    run: Callable[[Sequence[FilePiece]], list[object]],
    rejects: bool,
    before: int,
    weighed: list[Evidence],
) -> tuple[RowCounts, list[str]]:
    """Gives the names of the pieces that count. It widens the columns by what they met, and adds that to `weighed`."""

    def reports_of(pieces: list[FilePiece]) -> dict[str, PieceReport]:
        return dict(zip((piece.name for piece in pieces), cast(list[PieceReport], run(pieces)), strict=True))

    by_file = []
    for number, (file, decoder) in enumerate(files.decoders):
        parts = enumerate(_parts(file, decoder) if decoder.divisible and files.options.encoding == "utf-8" else [file])
        by_file.append(
            [FilePiece(f"{number:07}-{n:07}", part, files.options, files.columns, open, before) for n, part in parts]
        )
    reports = reports_of([piece for pieces in by_file for piece in pieces])
    again = []
    for pieces, (file, _) in zip(by_file, files.decoders, strict=True):
        if any(reports[piece.name].cut for piece in pieces):
            pieces[:] = [replace(pieces[0], file=file)]
            again += pieces
        else:
            again += _misnumbered(pieces, reports, rejects)
    reports |= reports_of(again)
    names = [piece.name for pieces in by_file for piece in pieces]
    for report in map(reports.__getitem__, names):
        if report.failure:
            raise report.failure
        for evidence in report.evidence:
            if files.columns.weigh(evidence):
                weighed.append(evidence)
    return sum((reports[name].counts for name in names), RowCounts()), names


def _misnumbered(pieces: list[FilePiece], reports: dict[str, PieceReport], rejects: bool) -> list[FilePiece]:
    """Those that had something to say about a line, now with their places in the file."""
    found, before = [], pieces[0].before
    for piece in pieces:
        report = reports[piece.name]
        if before != piece.before and (report.failure or report.evidence or (rejects and report.counts.rejected)):
            found.append(replace(piece, before=before))
        if report.failure:
            break
        before += report.lines
    return found


def _parts(file: DataFile, decoder: Decoder) -> list[DataFile]:
    size = (file.end or file.size) - file.start
    count = 1 if file.compression else max(size // PIECE_BYTES, 1)
    if count == 1:
        return [file]
    starts = {file.start}
    with io.BufferedReader(file.open(), text.LINE_REST_BYTES) as stream:
        for number in range(1, count):
            stream.seek(file.start + size * number // count)
            line = stream.readline(text.MAX_LINE_BYTES)
            while line.endswith(b"\n") and (start := stream.tell()) < file.start + size:
                if decoder.may_start_record(line := stream.readline(text.MAX_LINE_BYTES)):
                    starts.add(start)
                    break
    return [replace(file, start=start or 0, end=end) for start, end in pairwise([*sorted(starts), file.end])]
