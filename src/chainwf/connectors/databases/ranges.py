"""Have executors read a table, a range of its rows each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, cast

import pyarrow as pa

from chainwf.connectors.databases.extracts import Extract, Wanted
from chainwf.core.errors import NodeError
from chainwf.core.plan.relations import EmbeddedEngine, Feed, Piece, RowCounts, Widened
from chainwf.core.plan.schema import Schema
from chainwf.core.remote_path import AnyPath


@dataclass(eq=False)
class RangeFeed:
    """It is a piece too, once it is one range."""

    extract: Extract
    wanted: Wanted
    schema: Schema
    arrow_schema: pa.Schema
    name: str = ""
    _rows: int = field(default=0, init=False)
    _failure: Exception | None = field(default=None, init=False)

    def open(self) -> Iterator[pa.RecordBatch]:
        self._rows = 0
        try:
            for rows in self.extract.batches(self.wanted):
                self._rows += len(rows)
                yield from rows.select(self.arrow_schema.names).cast(self.arrow_schema).to_batches()
        except (NodeError, Widened) as error:
            self._failure = error
            raise

    def distribute(self, run: Callable[[Sequence[Piece]], list[object]]) -> list[str]:
        with self.extract.ranges(self.wanted) as ranges:
            pieces = [replace(self, extract=one, name=f"{number:07}") for number, one in enumerate(ranges)]
            reports = cast(list[tuple[int, Any]], run(pieces))
        self._rows = sum(rows for rows, _ in reports)
        if evidence := [found for _, found in reports if found is not None]:
            for found in evidence:
                self.extract.weigh(found)
            raise Widened
        return [piece.name for piece in pieces]

    def read(self, embedded: EmbeddedEngine, consume: Callable[[Feed], None]) -> tuple[int, Any]:
        """Gives the number of rows, and what has widened their columns, if anything."""
        try:
            consume(self)
        except NodeError as error:
            if not isinstance(self._failure, Widened):
                raise self._failure or error from None
            return 0, self.extract.evidence()
        return self._rows, None

    def moved(self, reachable: Callable[[AnyPath], AnyPath]) -> "RangeFeed":
        return self

    def progress(self) -> float:
        return 0.0

    def finish(self) -> RowCounts:
        return RowCounts(self._rows)

    def cancel(self) -> None:
        return
