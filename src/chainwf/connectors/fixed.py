"""Rows that are already in memory."""

from __future__ import annotations

from typing import TYPE_CHECKING

from chainwf.plan.protocols import Source
from chainwf.plan.schema import Schema

if TYPE_CHECKING:
    import pyarrow as pa


class FixedRows(Source):
    """An Arrow table, or no rows at all."""

    scan_cost = 0.1

    def __init__(self, schema: Schema, table: pa.Table | None = None) -> None:
        self._schema = schema
        self._table = table

    def schema(self) -> Schema:
        return self._schema

    def fingerprint(self) -> str | None:
        return repr(self._schema) if self._table is None else None

    def scan(self, columns: frozenset[str] | None) -> Schema | pa.Table:
        return self._schema if self._table is None else self._table
