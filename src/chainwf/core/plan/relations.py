"""What a table's name can stand for, and a query over such tables."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol, TypeAlias, runtime_checkable

from sqlglot import exp

from chainwf.core.plan.schema import Schema
from chainwf.core.remote_path import AnyPath, RemotePath, remove
from chainwf.core.sql import trees

if TYPE_CHECKING:
    import pyarrow as pa

ALL_ROWS = trees.select("SELECT * FROM rows")
_COUNT = trees.select("SELECT count(*) FROM rows")


@dataclass(frozen=True)
class ParquetFiles:
    """Files for the engine to read itself. `partitions` types the `name=value` folders above them."""

    paths: tuple[AnyPath, ...]
    partitions: Schema = field(default_factory=Schema)
    columns: tuple[str, ...] | None = None
    limit: int | None = None
    instants: tuple[str, ...] = ()
    """Columns stored as INT96, which has no mark to say that it counts from UTC."""


@dataclass(frozen=True)
class Stored:
    """A stage's result, as a Parquet file, a folder of them, or some that are listed."""

    location: AnyPath | tuple[AnyPath, ...]
    schema: Schema
    rows: int

    @property
    def path(self) -> Path:
        """For work that needs it on this machine."""
        assert isinstance(self.location, Path), self.location
        return self.location

    @property
    def is_local(self) -> bool:
        return not any(isinstance(path, RemotePath) for path in self._places)

    @property
    def parts(self) -> list[AnyPath]:
        """Its Parquet files, in the order of their rows."""
        if isinstance(self.location, tuple) or not self.location.is_dir():
            return list(self._places)
        return sorted((path for path in self.location.iterdir() if path.name.startswith("part-")), key=str)

    @property
    def local_parts(self) -> list[Path]:
        assert self.is_local, self.location
        return [part for part in self.parts if isinstance(part, Path)]

    def remove(self) -> None:
        for path in self._places:
            remove(path)

    @property
    def _places(self) -> tuple[AnyPath, ...]:
        return self.location if isinstance(self.location, tuple) else (self.location,)


def read_part(file: AnyPath) -> pa.Table:
    import pyarrow.parquet as pq

    with file.open() if isinstance(file, RemotePath) else nullcontext(file) as source:
        return pq.ParquetFile(source).read()


@dataclass(frozen=True)
class Batch:
    """Rows in memory, read with the types of `schema`. The columns that they lack are NULL."""

    table: pa.Table
    schema: Schema


@dataclass(frozen=True)
class Resident:
    """Rows that the embedded engine holds under a name, for many statements to read."""

    name: str
    schema: Schema


@dataclass(frozen=True)
class HiveFiles:
    """Files in one of Hive's formats. With a `delimiter`, and in any `sequence` file, the values are text."""

    paths: tuple[Path, ...]
    format: str
    schema: Schema
    delimiter: str | None


@dataclass(frozen=True)
class RowCounts:
    """What became of a source's rows."""

    read: int = 0
    rejected: int = 0
    skipped: int = 0

    def __add__(self, other: RowCounts) -> RowCounts:
        return RowCounts(self.read + other.read, self.rejected + other.rejected, self.skipped + other.skipped)


@runtime_checkable
class Feed(Protocol):
    """Rows that a source decodes for one statement. An engine may open it any number of times."""

    schema: Schema
    arrow_schema: pa.Schema
    """The columns that were asked for. The engine fills the others with NULL."""

    def open(self) -> Iterator[pa.RecordBatch]: ...

    def progress(self) -> float:
        """The share read so far."""

    def finish(self) -> RowCounts:
        """Read whatever the engine did not need, so that every row is checked and counted.

        Raises what went wrong in any reading, or `Widened`.
        """

    def distribute(self, run: Callable[[Sequence[Piece]], list[object]]) -> list[str]:
        """In place of opening it: have `run` read pieces anywhere, and give back what each `read` gave.

        A piece may be run twice. Gives the names of those whose rows count, in order.
        """

    def cancel(self) -> None:
        """Stop reading, from any thread."""


class Piece(Protocol):
    """A part of a feed that can be pickled."""

    @property
    def name(self) -> str: ...

    def moved(self, reachable: Callable[[AnyPath], AnyPath]) -> Piece:
        """The same piece, of a copy of its file if other machines cannot reach that."""

    def read(self, embedded: EmbeddedEngine, consume: Callable[[Feed], None]) -> object: ...


class Widened(Exception):
    """A source met values that its provisional types cannot hold, and has changed its schema."""


Relation: TypeAlias = "ParquetFiles | HiveFiles | Stored | Batch | Resident | Schema | Feed | pa.Table"
"""What a table name can stand for. A schema stands for no rows."""


@dataclass(frozen=True)
class Partitioning:
    count: int | None = None
    how: Literal["shuffle", "broadcast", "single"] = "shuffle"
    keys: tuple[str, ...] = ()


@dataclass(frozen=True)
class Statement:
    """One query, what its table names stand for, and the zone in which it cuts instants."""

    tree: exp.Query
    tables: Mapping[str, Relation]
    timezone: str = "UTC"
    partitions: Mapping[str, Partitioning] = field(default_factory=dict)
    """For engines that have them: of its tables and named queries, and under "" of its result."""

    @classmethod
    def of(cls, rows: Relation, timezone: str = "UTC") -> Statement:
        """All of a relation, as it is."""
        return cls(ALL_ROWS, {"rows": rows}, timezone)


class EmbeddedEngine(Protocol):
    """Small, local SQL, for planning and decoding. It is DuckDB whichever engine runs the stages."""

    decoding_threads: int
    """How many blocks of a file may be decoded at once."""

    def describe(self, statement: Statement) -> Schema:
        """The statement's columns, without running it."""

    def fetch(self, statement: Statement) -> pa.Table: ...

    def values(self, statement: Statement) -> list[tuple[object, ...]]: ...


def row_count(embedded: EmbeddedEngine, rows: Relation) -> int:
    ((count,),) = embedded.values(Statement(_COUNT, {"rows": rows}))
    return int(str(count))


Rows = list[tuple[object, ...]]
