"""Notice that an output no longer holds just what a stream has put there, since adding to it would then be wrong."""

from contextlib import suppress
from functools import partial

from chainwf.components.io.write import Write
from chainwf.connectors.files.paths import label
from chainwf.connectors.urls import without_secrets
from chainwf.core.errors import NodeError, counted
from chainwf.core.plan.sink import Sink
from chainwf.planner.ops import Op
from chainwf.runtime.state.batch_writes import latest_batch_write
from chainwf.runtime.streaming.context import StreamContext

_WAYS_ON = "write all rows again with --reset, or add to it as it is with --force"
_WAYS_ON_WHEN_APPENDING = "empty it and start anew with --reset, or add to it as it is with --force"


class ForeignOutput(NodeError):
    """Trying again does not help."""


class Ownership:
    """Its notes have the target's `revision` or `rows` after the last delivery, and the last `batch write` known."""

    def __init__(self, op: Op, write: Write, sink: Sink, context: StreamContext) -> None:
        self._op, self._sink, self._context, self._notes = op, sink, context, context.checkpoint.notes(str(op.ref))
        self._is_shared, self._is_restored, self._has_counted = write.mode == "append", context.is_restored, False
        self._name, self._warn = _name_of(write, op), partial(context.warn, op)

    def claim(self) -> None:
        """The stream takes the target as it is now."""
        self._notes.pop("revision", None)
        self._notes.pop("rows", None)
        self._notes["batch write"] = latest_batch_write(self._op)

    def require(self, token: str | None = None, rows: int = 0) -> None:
        """With a `token`, that many rows are prepared in the sink, and may have been committed before a crash."""
        change = self._change(token, rows)
        if is_rewritten := latest_batch_write(self._op) not in (None, self._notes.get("batch write")):
            if change or token or "revision" not in self._notes:
                self._refuse(f"a batch run has written {self._name} since the stream did, so rows would be doubled")
        elif change and self._is_restored:
            self._refuse(f"{self._name} {change} since the backup was taken, so rows may be doubled or missing")
        elif change and self._is_shared:
            self._warn(f"{self._name} {change} since the stream wrote it; it goes on appending")
        elif change:
            more = "\nif others are meant to change it too, set  mode: append"
            self._refuse(f"{self._name} is no longer the stream's own: it {change} since the stream wrote it", more)
        elif self._is_restored and not self._notes.keys() & {"revision", "rows"}:
            self._warn(f"if the stream ran on after the backup was taken, {self._name} gets those rows again")
        if is_rewritten or change:
            self.claim()
        self._is_restored = False
        if not token:
            self.note(0)

    def note(self, rows: int) -> None:
        """That many rows have been delivered."""
        if "rows" in self._notes:
            self._notes["rows"] += rows
            return
        self._notes.pop("revision", None)
        with suppress(NodeError):  # The rows have arrived, so a store that is away just now must not fail them.
            if (revision := self._sink.revision()) is not None:
                self._notes["revision"] = revision
            elif (count := self._sink.row_count()) is not None:
                self._notes["rows"], self._has_counted = count, True

    def _change(self, token: str | None, rows: int) -> str | None:
        if (revision := self._notes.get("revision")) is not None:
            is_same = self._sink.stands_at(revision, token) if token else self._sink.revision() == revision
            if is_same:
                return None
            return "has been changed" if self._sink.revision() else "has been removed or emptied"
        if "rows" not in self._notes or self._has_counted:
            return None
        count, expected = self._sink.row_count(), self._notes["rows"]
        self._has_counted = True
        if count is None or expected <= count <= expected + rows:
            return None
        return f"has gone from {counted(expected, 'row')} to {count:,}"

    def _refuse(self, message: str, more: str = "") -> None:
        if not self._context.is_forced:
            raise ForeignOutput(message, (_WAYS_ON_WHEN_APPENDING if self._is_shared else _WAYS_ON) + more)
        self._warn(message)


def _name_of(write: Write, op: Op) -> str:
    if path := write.path_written():
        return label(path, op.node.contents.folder)
    if write.path:
        return without_secrets(str(write.path))
    return f"'{write.table or write.topic or write.log}' at '{write.connection}'"
