"""What chainwf asks of another system that gives rows in batches."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, Protocol

import pyarrow as pa

from chainwf.core.errors import NodeError
from chainwf.core.plan.relations import EmbeddedEngine, Statement
from chainwf.core.plan.schema import INSTANT, TEXT, Schema
from chainwf.core.plan.source import Comparison

BATCH_ROWS = 20_000
AT_LOW, AT_HIGH = "__chainwf_at_low", "__chainwf_at_high"
"""Columns that say which rows are at the ends of a span. A store adds them if its order may not be Arrow's."""


@dataclass(frozen=True)
class Wanted:
    """A `span` is a cursor column, with the least and the greatest value as `greatest` gave them."""

    names: Sequence[str]
    tests: Sequence[Comparison] = ()
    limit: int | None = None
    span: tuple[str, Any, Any] | None = None


class UnreadableRows(NodeError):
    """The fault is in the rows, so trying again is of no use."""


class Extract(Protocol):
    @property
    def is_portable(self) -> bool:
        """Whether it can be pickled, and reaches its rows as well from another machine."""
        return False

    def schema(self) -> Schema: ...

    def batches(self, wanted: Wanted) -> Iterator[pa.Table]:
        """With at least the wanted columns. Raises `Widened` if the schema has proved too narrow."""

    def greatest(self, column: str, after: Any, most: int | None) -> Any:
        """For JSON: the greatest of a column's first `most` values above `after`. None if there are none."""

    def retyped(self, types: Mapping[str, str]) -> "Extract":
        """One that reads these columns as these types, as far as it can. It refuses a value that would change."""
        return self

    def ranges(self, wanted: Wanted) -> AbstractContextManager[Sequence["Extract"]]:
        """Extracts that have each row once between them. They are to be read before the block ends."""
        return nullcontext([self])

    def evidence(self) -> Any:
        """What has widened it, for another copy to `weigh`."""
        return None

    def weigh(self, evidence: Any) -> None:
        return

    def roomier_types(self) -> dict[str, str]:
        """For the columns whose types fit only the values that they have now."""
        return {}

    def settle(self) -> bool:
        return False

    def fingerprint(self) -> str | None:
        return None

    def files(self) -> Mapping[str, "Extract"]:
        """If its rows are in files that never change: an extract of each, by a name that is never used again."""
        return {}

    def acknowledge(self) -> None:
        return


def as_asked(extract: Extract, types: Mapping[str, str], zoned: bool) -> Extract:
    """With the `types` that a cast would come too late for, since the values may not fit their usual one.

    If it is `zoned`, clock times become instants.
    """
    schema, asked = extract.schema(), {}
    for name, type in types.items():
        if (column := schema.find(name)) and column.type.startswith("DECIMAL") and type in (TEXT, "DOUBLE"):
            asked[column.name] = type
    for column in schema:
        if zoned and column.type in ("TIMESTAMP", "TIMESTAMP[]"):
            asked[column.name] = column.type.replace("TIMESTAMP", INSTANT)
    return extract.retyped(asked)


def arrow_schema(schema: Schema, embedded: EmbeddedEngine) -> pa.Schema:
    return embedded.fetch(Statement.of(schema)).schema
