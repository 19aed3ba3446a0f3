"""Move a log's buffer into its Delta table, and keep that tidy. One process does so at a time."""

import datetime
import time
from collections.abc import Callable
from typing import Any

import pyarrow as pa
from deltalake import CommitProperties, DeltaTable, Transaction, WriterProperties, write_deltalake

from chainwf.connectors.databases.delta import opened, reporting
from chainwf.connectors.files.remote import Location
from chainwf.connectors.logstore.buffer import Buffer
from chainwf.connectors.logstore.columns import DAY, SERIAL, TIME, Fields
from chainwf.connectors.logstore.settings import ARCHIVE
from chainwf.connectors.logstore.snapshot import location_of
from chainwf.core.plan.relations import EmbeddedEngine
from chainwf.core.workflow.settings import byte_count, seconds

READING_HOURS = 24
"""A file that is no longer part of the table stays so long, for the queries that have it."""
_APPLICATION = "chainwf"
_FILE_BYTES = 128 * 2**20
_WRITING = WriterProperties(compression="ZSTD", compression_level=3)


class Archive:
    def __init__(self, buffer: Buffer, connection: Callable[[str], str], embedded: EmbeddedEngine) -> None:
        self._buffer, self._embedded, self._settings = buffer, embedded, buffer.settings()
        self._location: Location = location_of(buffer, connection)

    def roll(self) -> bool:
        """Move one chunk. False if the buffer is empty."""
        buffer = self._buffer
        with reporting(self._location):
            table = opened(self._location)
            if table and table.version() != buffer.note("archive", {}).get("version"):
                self._adopt(table)  # A crash came between its commit and the buffer's.
            if not (posts := buffer.posts(ARCHIVE, 0, byte_count(self._settings.chunk))):
                return False
            fields = Fields(buffer.note("fields", {}))
            rows = fields.table(posts, self._settings, self._embedded)
            buffer.set_notes({"fields": fields.known})
            uri, options = self._location.for_delta()
            done = CommitProperties(app_transactions=[Transaction(_APPLICATION, posts[-1].first + posts[-1].records)])
            rows = rows.append_column(DAY, rows[TIME].cast(pa.date32()))
            more: dict[str, Any] = {
                "storage_options": options,
                "commit_properties": done,
                "writer_properties": _WRITING,
            }
            write_deltalake(table or uri, rows, mode="append", schema_mode="merge", partition_by=[DAY], **more)
            self._adopt(table or DeltaTable(uri, storage_options=options))
        return True

    def tidy(self) -> None:
        """Drop the days past the retention, join small files, and delete those that nothing reads any more."""
        retention = self._settings.retention
        oldest = time.time() - seconds(retention) if retention else None
        with reporting(self._location):
            if table := opened(self._location):
                if oldest:
                    table.delete(f"{DAY} < '{datetime.datetime.fromtimestamp(max(oldest, 0), datetime.UTC).date()}'")
                table.optimize.compact(target_size=_FILE_BYTES, max_concurrent_tasks=1, writer_properties=_WRITING)
                self._adopt(table)
                table.vacuum(READING_HOURS, dry_run=False, enforce_retention_duration=False, full=True)
                self._adopt(table)
        if oldest:
            self._buffer.forget_latest(None, round(oldest * 1e6))
            self._buffer.forget_rejects(oldest)
        self._buffer.set_notes({"tidied": time.time()})
        self._buffer.shrink()

    def _adopt(self, table: DeltaTable) -> None:
        added = pa.table(table.get_add_actions(flatten=True))
        names = ("path", "num_records", "size_bytes", f"min.{SERIAL}", f"max.{SERIAL}")
        files = list(zip(*(added[name].to_pylist() for name in names), strict=True)) if added else []
        spans = _spans(added)
        end = table.transaction_version(_APPLICATION) or 0
        with self._buffer.transaction(writing=True):
            self._buffer.set_notes(
                {"archive": {"version": table.version(), "end": end}, "files": files, "spans": spans}
            )
            self._buffer.remove(ARCHIVE, end)


def _spans(added: pa.Table) -> dict[str, list[float]]:
    """The first and the last time in each file, in seconds. Delta cuts them to milliseconds."""
    if f"min.{TIME}" not in added.column_names:
        return {}
    rows = zip(*(added[name].to_pylist() for name in ("path", f"min.{TIME}", f"max.{TIME}")), strict=True)
    return {path: [first.timestamp() - 1, last.timestamp() + 1] for path, first, last in rows if first and last}
