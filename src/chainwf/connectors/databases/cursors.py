"""Read only the rows that are new by a cursor column: from run to run, or as a stream.

Rows may still come with the greatest value seen, so that value is read again, and the rows that had it are remembered.
"""

import hashlib
import json
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from chainwf.connectors.databases.extracting import Extract, Wanted
from chainwf.connectors.files import atomic
from chainwf.errors import NodeError
from chainwf.plan.protocols import Widened
from chainwf.plan.schema import Schema
from chainwf.plan.streams import Arrival, Following

VERSION = 1
_USUAL_BYTES = 128
_POLL_SECONDS = 1.0


def _digests(rows: pa.Table) -> list[str]:
    cells = ({name: value for name, value in row.items() if value is not None} for row in rows.to_pylist())
    return [hashlib.sha256(repr(row).encode()).hexdigest()[:16] for row in cells]


def new_rows(extract: Extract, column: str, position: dict[str, Any], most: int | None = None) -> Iterator[pa.Table]:
    """Once all are read, `position` has moved past them."""
    low, unseen = position.get("value"), Counter(position.get("rows", ()))
    high = extract.greatest(column, low, most)
    high, top, tied = low if high is None else high, None, list[str]()
    for rows in extract.batches(Wanted(extract.schema().names, span=(column, low, high))) if high is not None else ():
        if not rows:
            continue
        if top is None or pc.max(rows[column]).as_py() > top:
            top, tied = pc.max(rows[column]).as_py(), []
        tied += _digests(rows.filter(pc.equal(rows[column], pa.scalar(top, rows[column].type))))
        is_new = [True] * len(rows)
        old = pc.indices_nonzero(pc.equal(rows[column], pc.min(rows[column]))) if +unseen else pa.array([], pa.int64())
        for place, digest in zip(old.to_pylist(), _digests(rows.take(old)), strict=True):
            is_new[place], unseen[digest] = unseen[digest] <= 0, unseen[digest] - 1
        yield rows.filter(is_new)
    position.update(value=high, rows=tied)


@dataclass(eq=False)
class Incremental(Extract):
    """`file` has the position of the last run that succeeded."""

    extract: Extract
    column: str
    file: Path

    def schema(self) -> Schema:
        return self.extract.schema()

    def greatest(self, column: str, after: Any, most: int | None) -> Any:
        return self.extract.greatest(column, after, most)

    def batches(self, wanted: Wanted) -> Iterator[pa.Table]:
        position = json.loads(self.file.read_bytes()) if self.file.exists() else {"version": VERSION}
        if position["version"] != VERSION:
            raise NodeError(f"{self.file} has version {position['version']}, which needs a newer chainwf")
        yield from new_rows(self.extract, self.column, position, wanted.limit)
        if wanted.limit is None:
            self.file.parent.mkdir(parents=True, exist_ok=True)
            self.file.with_suffix(".next").write_text(json.dumps(position))

    def acknowledge(self) -> None:
        if self.file.with_suffix(".next").exists():
            atomic.replace_file(self.file.with_suffix(".next"), self.file)


class CursorFollower:
    unit = "rows"

    def __init__(self, extract: Extract, column: str, pins: Mapping[str, Any], how: Following) -> None:
        self._extract, self._column, self._how = extract, column, how
        self._is_behind, self._next = True, 0.0
        self._require(pins == pins_of(extract.schema()))
        if how.from_end:
            how.notes["position"] = position = {"value": extract.greatest(column, None, None)}
            for _ in new_rows(extract, column, position):
                pass

    def poll(self, most_bytes: int) -> Arrival | None:
        if time.monotonic() < self._next:
            return None
        position = dict(self._how.notes.get("position", {}))
        try:
            tables = list(filter(None, new_rows(self._extract, self._column, position, most_bytes // _USUAL_BYTES)))
        except Widened:
            self._require(False)
        except NodeError as error:
            if self._how.bounded:
                raise
            self._how.warn(f"{error.message}; it will try again")
            self._next = time.monotonic() + 5 * _POLL_SECONDS
            return None
        self._is_behind, self._next = bool(tables), 0 if tables else time.monotonic() + _POLL_SECONDS
        if not tables:
            return None
        self._how.notes["position"] = position
        return Arrival("", pa.concat_tables(tables).sort_by(self._column))

    def lagging(self) -> list[str]:
        return [""] * self._is_behind

    def lag(self) -> int:
        return 0

    def close(self) -> None:
        pass

    def _require(self, same: bool) -> None:
        if not same:
            raise NodeError("its columns or their types are not those that the stream began with", "start it anew")


def pins_of(schema: Schema) -> dict[str, Any]:
    return {"columns": [[column.name, column.type] for column in schema]}
