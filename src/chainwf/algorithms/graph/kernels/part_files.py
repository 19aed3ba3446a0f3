"""Read and write stored tables a piece at a time."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq

from chainwf.core.plan.procedure_context import ProcedureContext
from chainwf.core.plan.relations import ParquetFiles, Statement, Stored
from chainwf.core.plan.schema import Schema
from chainwf.core.remote_path import AnyPath, RemotePath, drafted

_GROUP_ROWS = 2**18


@dataclass(frozen=True)
class RowGroups:
    """Some of a Parquet file's. Any thread may read them."""

    file: AnyPath
    footer: pq.FileMetaData
    numbers: Sequence[int]

    def read(self, *columns: str) -> pa.Table:
        with self.file.open() if isinstance(self.file, RemotePath) else nullcontext(self.file) as source:
            return pq.ParquetFile(source, metadata=self.footer).read_row_groups(
                self.numbers, columns, use_threads=False
            )


def pieces_of(files: Iterable[AnyPath], rows: int) -> Iterator[RowGroups]:
    """Of about so many rows, and at least one for each file."""
    for file in files:
        with file.open() if isinstance(file, RemotePath) else nullcontext(file) as source:
            footer = pq.read_metadata(source)
        step = max(1, rows * footer.num_row_groups // max(footer.num_rows, 1))
        for start in range(0, max(footer.num_row_groups, 1), step):
            yield RowGroups(file, footer, range(start, min(start + step, footer.num_row_groups)))


def write_piece(rows: pa.Table, path: AnyPath) -> int:
    """Differences between whole numbers are quick to write, and small for ids."""
    encodings = {f.name: "DELTA_BINARY_PACKED" for f in rows.schema if pa.types.is_integer(f.type)}
    plain = {"use_dictionary": False, "compression": "none", "write_statistics": list(encodings), "store_schema": False}
    with drafted(path) as draft:
        pq.write_table(rows, draft, column_encoding=encodings, row_group_size=_GROUP_ROWS, **plain)
    return len(rows)


def stored_in(folder: AnyPath, rows: int, context: ProcedureContext) -> Stored:
    first = Stored(folder, Schema(), 0).parts[0]
    return Stored(folder, context.embedded.describe(Statement.of(ParquetFiles((first,)))), rows)
