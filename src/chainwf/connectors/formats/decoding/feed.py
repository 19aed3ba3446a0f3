"""One reading of a source's files: blocks are decoded side by side, and handed over in order."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

import pyarrow as pa

from chainwf.connectors.formats.cells.forms import Blank
from chainwf.connectors.formats.data_file import DataFile
from chainwf.connectors.formats.decoding.blocks import Files, Typed
from chainwf.connectors.formats.decoding.columns import Evidence, Final
from chainwf.connectors.formats.decoding.decoder import BadRow, Block, Cells, Decoder, LineError
from chainwf.core.errors import NodeError, excerpt
from chainwf.core.plan.relations import Piece, RowCounts, Widened
from chainwf.core.plan.schema import INTEGER, REJECTS, folded

_ARROW_REJECTS = pa.schema({c.name: pa.int64() if c.type == INTEGER else pa.string() for c in REJECTS})
_MAX_KEPT_REJECT_BYTES = 8 * 2**20
_PLACEHOLDER = "__chainwf_row"  # Arrow's C interface cannot count the rows of a batch without columns.


class FileFeed:
    def __init__(
        self,
        files: Files,
        before: int = 0,
        *,
        columns: frozenset[str] | None,
        rejects: bool = False,
        first_block: bool = False,
    ) -> None:
        self.lines = before
        """Of the last file, up to the end of what was read. `before` precede the first."""
        self.evidence: list[Evidence] = []
        self._before = before
        self._files = files
        self._wanted = columns
        self._rejects = rejects
        self._first_block = first_block
        self._version = files.columns.version
        self._typings = [typing for typing in files.columns.typings() if self._wants(folded(typing.name))]
        self.schema = REJECTS if rejects else files.columns.schema()
        self.arrow_schema = _ARROW_REJECTS if rejects else self._arrow_schema()
        self._readings: list[Iterator[pa.RecordBatch]] = []
        self._lock = threading.Lock()
        self._counts: RowCounts | None = None
        self._kept_rejects: list[pa.RecordBatch] = []
        self._failure: NodeError | None = None
        self._progress = 0.0
        self._cancelled = False

    def open(self) -> Iterator[pa.RecordBatch]:
        self._readings.append(reading := self._read())
        while (batch := self._next(reading)) is not None:
            if self._is_stale:
                raise Widened
            yield batch
            if self._first_block:
                return

    def progress(self) -> float:
        return self._progress

    def distribute(self, run: Callable[[Sequence[Piece]], list[object]]) -> list[str]:
        from chainwf.connectors.formats.decoding.pieces import read_in_pieces

        try:
            opener = partial(FileFeed, columns=self._wanted, rejects=self._rejects)
            self._counts, names = read_in_pieces(self._files, opener, run, self._rejects, self._before, self.evidence)
        except NodeError as error:
            self._failure = error
            raise
        self.finish()
        return names

    def drain(self) -> RowCounts:
        if self._failure:
            raise self._failure
        if self._counts is None:
            reading = self._readings[0] if self._readings else self._read()
            while self._next(reading) is not None:
                pass
        self._readings.clear()
        assert self._counts is not None
        return self._counts

    def finish(self) -> RowCounts:
        counts = self.drain()
        self._files.columns.conclude_wanted(self._wanted)
        if self._is_stale:
            raise Widened
        if not self._first_block and counts.rejected == sum(map(len, self._kept_rejects)):
            self._files.rejects = pa.Table.from_batches(self._kept_rejects, _ARROW_REJECTS)
        return counts

    def cancel(self) -> None:
        self._cancelled = True

    @property
    def _is_stale(self) -> bool:
        return self._files.columns.version != self._version

    def _wants(self, name: str) -> bool:
        return self._wanted is None or folded(name) in self._wanted

    def _arrow_schema(self) -> pa.Schema:
        nothing, work = pa.nulls(1, pa.string()), self._files.columns.work
        types = {}
        for typing in self._typings:
            if (form := typing.reading.form) != Blank():
                types[typing.name] = (
                    form.arrow_type if isinstance(form, Final) else typing.reading.read(nothing, work)[0].type
                )
        return pa.schema(types or {_PLACEHOLDER: pa.bool_()})

    def _next(self, reading: Iterator[pa.RecordBatch]) -> pa.RecordBatch | None:
        with self._lock:
            try:
                return next(reading, None)
            except NodeError as error:
                self._failure = error
                raise
            except Exception as error:
                self._failure = NodeError(f"reading failed: {type(error).__name__}: {error}")
                raise self._failure from error

    def _read(self) -> Iterator[pa.RecordBatch]:
        counts, done = RowCounts(), 0
        total = sum(file.size for file, _ in self._files.decoders) or 1
        current, start = None, 0
        kept, room = [], _MAX_KEPT_REJECT_BYTES
        for file, block, outcome in self._decoded():
            if file is not current:
                done, current, start = done + (current.size if current else 0), file, self._before
            if self._cancelled:
                raise NodeError("cancelled")
            if isinstance(outcome, LineError):
                raise NodeError(f"{file.label}, line {start + 1}: {outcome}", outcome.hint)
            start += block.skipped
            cells, typed = outcome
            typed = self._widen(file, cells, typed, start)
            if typed.bad and not self._files.options.reject and not self._first_block:
                raise bad_row_error(file, start, typed.bad[0])
            counts += RowCounts(typed.rows, len(typed.bad), block.skipped - block.header + cells.skipped)
            self._progress = max(self._progress, (done + file.size * block.progress) / total)
            if typed.bad and room > 0:
                kept.append(_rejects_of(file, typed, start))
                room -= kept[-1].nbytes
            yield _rejects_of(file, typed, start) if self._rejects else self._batch(typed)
            self.lines = start = start + cells.span
        self._counts, self._kept_rejects = counts, kept

    def _widen(self, file: DataFile, cells: Cells, typed: Typed, start: int) -> Typed:
        """Adapt the columns to a block's unfit cells, until those that remain are bad."""
        columns = self._files.columns
        while typed.unfit:
            version = columns.version
            for unfit in typed.unfit:
                evidence = Evidence(
                    unfit.name, unfit.cells, unfit.guess, f"{file.label}, line {start + unfit.line + 1}"
                )
                if columns.weigh(evidence):
                    self.evidence.append(evidence)
            if version == columns.version == self._version:
                break
            typed = self._files.typed(file, cells, self._wants)
            if version == columns.version:
                break
        if not self._is_stale and any(not t.declared for u in typed.unfit if (t := columns.find(u.name))):
            raise NodeError(f"{file.label}, line {start + typed.unfit[0].line + 1}: no type fits the value")
        return typed

    def _batch(self, typed: Typed) -> pa.RecordBatch:
        columns = {} if self._is_stale else typed.columns
        arrays = [
            columns[key] if (key := folded(f.name)) in columns else pa.nulls(typed.rows, f.type)
            for f in self.arrow_schema
        ]
        return pa.RecordBatch.from_arrays(arrays, schema=self.arrow_schema)

    def _decoded(self) -> Generator[tuple[DataFile, Block, tuple[Cells, Typed] | LineError], None, None]:
        pending: deque[tuple[DataFile, Block, Future[tuple[Cells, Typed]]]] = deque()
        threads = self._files.columns.work.embedded.decoding_threads
        ahead = 0 if self._first_block else threads
        with ThreadPoolExecutor(threads) as pool:
            failure = None
            try:
                for file, decoder in self._files.decoders:
                    for block in decoder.sampled_blocks() if self._first_block else decoder.blocks_with(self._needs):
                        pending.append((file, block, pool.submit(self._decode, file, decoder, block)))
                        if len(pending) > ahead:
                            yield pending[0][0], pending[0][1], pending.popleft()[2].result()
            except LineError as error:
                failure = error
            for earlier, block, future in pending:
                yield earlier, block, future.result()
            if failure:
                yield file, Block(b""), failure

    def _needs(self, name: str) -> bool:
        typing = self._files.columns.find(name)
        return not typing or bool(typing.declared) or self._wants(name)

    def _decode(self, file: DataFile, decoder: Decoder, block: Block) -> tuple[Cells, Typed]:
        try:
            cells = decoder.decode(block, self._needs)
        except LineError as error:
            raise NodeError(f"{file.label}: {error}", error.hint) from None
        return cells, self._files.typed(file, cells, self._wants)


def _rejects_of(file: DataFile, typed: Typed, start: int) -> pa.RecordBatch:
    rows = [(file.label, start + bad.line + 1, bad.text, bad.reason) for bad in typed.bad]
    return pa.RecordBatch.from_pylist([dict(zip(REJECTS.names, row, strict=True)) for row in rows], _ARROW_REJECTS)


def bad_row_error(file: DataFile, start: int, bad: BadRow) -> NodeError:
    hints = [excerpt(bad.text, 160), bad.hint, "to set bad rows aside and go on, use  on_bad_rows: reject"]
    return NodeError(f"{file.label}, line {start + bad.line + 1}: {bad.reason}", "\n".join(filter(None, hints)))
