"""The embedded engine."""

from chainwf.engines.duckdb.engine import DuckDBEngine

__all__ = ["DuckDBEngine"]
