"""A source for the rows that another system gives in batches."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from chainwf.connectors.databases.extracts import BATCH_ROWS, Extract, Wanted, arrow_schema
from chainwf.connectors.databases.ranges import RangeFeed
from chainwf.connectors.files.spool import new_file
from chainwf.core.plan.relations import EmbeddedEngine, ParquetFiles, Relation
from chainwf.core.plan.schema import Schema, folded
from chainwf.core.plan.source import Comparison, Portion, Source


@dataclass(eq=False)
class Extracted(Source):
    extract: Extract
    embedded: EmbeddedEngine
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

    def divided_size(self) -> int | None:
        return 0 if self.extract.files() else None

    def portions(self, columns: frozenset[str] | None, notes: dict[str, Any]) -> list[Portion]:
        return [Portion(name, Extracted(file, self.embedded)) for name, file in self.extract.files().items()]

    def sample(self) -> ParquetFiles:
        return replace(self, limit=BATCH_ROWS).scan(None)

    def settle(self) -> bool:
        return self.extract.settle()

    def acknowledge(self) -> None:
        self.extract.acknowledge()

    def scan_from_afar(self, columns: frozenset[str] | None) -> Relation:
        if not self.extract.is_portable:
            return self.scan(columns)
        types, wanted = arrow_schema(self.schema(), self.embedded), self._wanted(columns)
        return RangeFeed(self.extract, wanted, self.schema(), pa.schema(map(types.field, wanted.names)))

    def scan(self, columns: frozenset[str] | None) -> ParquetFiles:
        if (key := (columns, self.schema())) not in self._files:
            types, wanted = arrow_schema(self.schema(), self.embedded), self._wanted(columns)
            with (
                new_file(self.extract, "rows.parquet") as path,
                pq.ParquetWriter(path, types, compression="lz4") as out,
            ):
                for rows in self.extract.batches(wanted):
                    cells = [
                        rows[f.name].cast(f.type) if f.name in wanted.names else pa.nulls(len(rows), f.type)
                        for f in types
                    ]
                    out.write_table(pa.table(cells, schema=types))
            self._files[key] = ParquetFiles((path,))
        return self._files[key]

    def _wanted(self, columns: frozenset[str] | None) -> Wanted:
        names = self.schema().names
        needed = [name for name in names if columns is None or folded(name) in columns]
        return Wanted(needed or names[:1], self.tests, self.limit)
