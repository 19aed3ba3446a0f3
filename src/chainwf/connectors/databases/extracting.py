"""A source for the rows that another system gives in batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import pyarrow as pa
import pyarrow.parquet as pq

from chainwf.connectors.spooling import new_file
from chainwf.plan.protocols import Calculator, Comparison, ParquetFiles, Source, Statement
from chainwf.plan.schema import Schema, folded

BATCH_ROWS = 20_000


@dataclass(frozen=True)
class Wanted:
    """A `span` is a cursor column, with the least and the greatest value as `greatest` gave them."""

    names: Sequence[str]
    tests: Sequence[Comparison] = ()
    limit: int | None = None
    span: tuple[str, Any, Any] | None = None


class Extract(Protocol):
    def schema(self) -> Schema: ...

    def batches(self, wanted: Wanted) -> Iterator[pa.Table]:
        """With at least the wanted columns. Raises `Widened` if the schema has proved too narrow."""

    def greatest(self, column: str, after: Any, most: int | None) -> Any:
        """For JSON: the greatest of a column's first `most` values above `after`. None if there are none."""

    def settle(self) -> bool:
        return False

    def fingerprint(self) -> str | None:
        return None

    def acknowledge(self) -> None:
        return


def arrow_schema(schema: Schema, calculator: Calculator) -> pa.Schema:
    return calculator.fetch(Statement.of(schema)).schema


@dataclass(eq=False)
class Extracted(Source):
    extract: Extract
    calculator: Calculator
    tests: Sequence[Comparison] = ()
    limit: int | None = None
    _files: dict[object, ParquetFiles] = field(default_factory=dict, init=False)

    scan_cost = 100.0
    filters = True

    def schema(self) -> Schema:
        return self.extract.schema()

    def fingerprint(self) -> str | None:
        return self.extract.fingerprint()

    def narrowed(self, tests: Sequence[Comparison] = (), rows: int | None = None) -> Source:
        return replace(self, tests=tests, limit=rows)

    def sample(self) -> ParquetFiles:
        return replace(self, limit=BATCH_ROWS).scan(None)

    def settle(self) -> bool:
        return self.extract.settle()

    def acknowledge(self) -> None:
        self.extract.acknowledge()

    def scan(self, columns: frozenset[str] | None) -> ParquetFiles:
        if (key := (columns, self.schema())) not in self._files:
            types = arrow_schema(self.schema(), self.calculator)
            names = [name for name in types.names if columns is None or folded(name) in columns] or types.names[:1]
            with (
                new_file(self.extract, "rows.parquet") as path,
                pq.ParquetWriter(path, types, compression="lz4") as out,
            ):
                for rows in self.extract.batches(Wanted(names, self.tests, self.limit)):
                    cells = [
                        rows[f.name].cast(f.type) if f.name in names else pa.nulls(len(rows), f.type) for f in types
                    ]
                    out.write_table(pa.table(cells, schema=types))
            self._files[key] = ParquetFiles((path,))
        return self._files[key]
