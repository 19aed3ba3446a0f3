"""ORC, and Parquet when a read declares types or partitions have to be typed, through Arrow."""

from collections.abc import Callable, Iterator

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet

from chainwf.connectors.cells.forms import Cellwork
from chainwf.connectors.cells.inference import Guess
from chainwf.connectors.decoding.decoder import Block, Cells, Decoder, LineError
from chainwf.connectors.files.locate import DataFile
from chainwf.connectors.files.options import ReadOptions


class Columnar(Decoder):
    """A row's number stands for its line."""

    def __init__(self, file: DataFile, options: ReadOptions, work: Cellwork) -> None:
        self.file = file
        try:
            self._schema, self._rows = self._describe()
        except (OSError, pa.ArrowException) as error:
            raise LineError(f"not a readable {options.format} file: {error}") from None
        self.names = self._schema.names

    def _describe(self) -> tuple[pa.Schema, int]:
        with pyarrow.parquet.ParquetFile(self.file.open()) as file:
            return file.schema_arrow, file.metadata.num_rows

    def _batches(self, names: list[str]) -> Iterator[pa.RecordBatch]:
        with pyarrow.parquet.ParquetFile(self.file.open()) as file:
            yield from file.iter_batches(columns=names)

    def blocks(self) -> Iterator[Block]:
        return self.blocks_with(lambda name: True)

    def blocks_with(self, wanted: Callable[[str], bool]) -> Iterator[Block]:
        done = 0
        try:
            for batch in self._batches([name for name in self.names if wanted(name)] or list(self.names[:1])):
                done += len(batch)
                yield Block(batch, last=done == self._rows, progress=done / max(self._rows, 1))
        except (OSError, pa.ArrowException) as error:
            raise LineError(f"cannot be read: {error}") from None
        if not done:
            yield Block(pa.RecordBatch.from_pylist([], self._schema), last=True)

    def decode(self, block: Block, wanted: Callable[[str], bool]) -> Cells:
        batch = block.data
        return Cells(
            {name: _plain(batch[name]) for name in batch.schema.names if wanted(name)},
            rows=len(batch),
            span=len(batch),
            text=lambda row: ", ".join(str(column[row]) for column in batch.columns),
            guess=lambda name: Guess.TEXT,
        )


class Orc(Columnar):
    def _describe(self) -> tuple[pa.Schema, int]:
        file = pyarrow.orc.ORCFile(self.file.open())
        return file.schema, file.nrows

    def _batches(self, names: list[str]) -> Iterator[pa.RecordBatch]:
        file = pyarrow.orc.ORCFile(self.file.open())
        return (file.read_stripe(stripe, names) for stripe in range(file.nstripes))


def _plain(column: pa.Array) -> pa.Array:
    column = column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
    return column.cast(pa.string()) if column.type in (pa.large_string(), pa.string_view(), pa.null()) else column
