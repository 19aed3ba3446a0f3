"""What the runtime asks of an engine."""

from __future__ import annotations

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol, TypeVar

from sqlglot import exp

from chainwf.core.errors import NodeError
from chainwf.core.plan.relations import EmbeddedEngine, Feed, Statement, Stored
from chainwf.core.plan.schema import Schema
from chainwf.core.remote_path import AnyPath, RemotePath

if TYPE_CHECKING:
    import pyarrow as pa


Result = TypeVar("Result")


FileFormat = Literal["csv", "jsonl", "json", "parquet", "text", "xlsx"]


@dataclass(frozen=True)
class FileTarget:
    """A new file for the engine to write, or a new folder of files."""

    path: Path
    format: FileFormat
    compression: Literal["gzip", "zstd"] | None = None
    delimiter: str = ","
    header: bool = True
    partition_by: tuple[str, ...] = ()
    is_folder: bool = False

    @property
    def extension(self) -> str:
        """For the files in a folder. Parquet compresses within the file."""
        if self.format == "parquet":
            return self.format
        name = "tsv" if self.format == "csv" and self.delimiter == "\t" else self.format.replace("text", "txt")
        return name + {"gzip": ".gz", "zstd": ".zst", None: ""}[self.compression]


class Foreseen(NodeError):
    """A remark for `check` alone: a run finds out for itself."""


class NoSuchColumn(NodeError):
    def __init__(self, name: str) -> None:
        super().__init__(f"no column '{name}'", code="unknown_column")
        self.name = name


class Session(Protocol):
    """One stage's use of an engine. The engine's faults are raised as NodeError."""

    def store(self, statement: Statement, schema: Schema, path: AnyPath) -> Stored:
        """Keep the result so that reading it back changes no type and no value."""

    def export(self, statement: Statement, target: FileTarget) -> int:
        """Write files, and give the number of rows."""

    def export_to_staging(self, statement: Statement, target: FileTarget) -> tuple[RemotePath, int] | None:
        """The same, to a place that lasts as long as the session. None if the engine has no staging area."""

    def evaluate(self, statement: Statement) -> int:
        """Compute every value, keep none, and give the number of rows."""

    def stream(self, statement: Statement) -> Generator[pa.RecordBatch, None, None]: ...

    def map(
        self, statement: Statement, load: Callable[[], BatchFunction], types: Schema, ordered: bool, path: AnyPath
    ) -> Stored:
        """Store what a function makes of each batch, with these columns cast.

        If the rows are `ordered`, the result has the hidden column that keeps their order.
        """

    def perform(self, tasks: Sequence[Callable[[Local], Result]]) -> list[Result]:
        """Run tasks side by side, each on a machine that can reach stored results. One may be run twice."""

    def audit(self, feed: Feed) -> None:
        """Read a feed whose rows nothing needs, if its `finish` should not do that here."""

    def progress(self) -> float | None:
        """The share of the running statement that is done, from any thread."""

    def cancel(self) -> None:
        """Stop the running statement, and refuse later ones, from any thread."""


class Local(Session, EmbeddedEngine, Protocol):
    """A session of the embedded engine, on the machine where a task runs."""


Reviewer = Callable[[exp.Query | None, Mapping[str, Schema], Schema], list[tuple[exp.Expr | None, NodeError]]]
"""Given a query, its inputs' columns and its own: what an engine cannot run, each with its part of the query."""


@dataclass(frozen=True)
class Capabilities:
    """What an engine can do, known without starting it."""

    name: str
    max_chain: int
    """The most queries that one statement may nest."""
    is_distributed: bool = False
    reads_hive: bool = False
    reviewer: Callable[[EmbeddedEngine, str], Reviewer] | None = None
    """Makes one for a time zone. An engine without it runs whatever the embedded engine binds."""


class Engine(Protocol):
    version: str
    capabilities: Capabilities

    def session(self) -> AbstractContextManager[Session]: ...

    def close(self) -> None: ...


BatchFunction = Callable[["pa.RecordBatch"], object]
