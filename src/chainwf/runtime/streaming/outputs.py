"""Deliver a stream's rows. They are committed with their batch first, so a crash delays them and loses none."""

import os
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial

from sqlglot import exp

from chainwf.components.base import retry_pause
from chainwf.components.io.write import Write
from chainwf.connectors.notices.sink import Notices
from chainwf.core.errors import NodeError, counted, listing
from chainwf.core.folders import portable
from chainwf.core.plan.backoff import Busy, Holdoff, with_backoff
from chainwf.core.plan.engine import Session
from chainwf.core.plan.relations import Statement
from chainwf.core.plan.schema import Column, Schema
from chainwf.core.plan.sink import Sink
from chainwf.core.plan.steps import Deliver
from chainwf.core.sql import trees
from chainwf.core.sql.syntax import finished
from chainwf.planner.incremental.states import EdgeKind
from chainwf.planner.ops import Op
from chainwf.runtime.state.frames import Frame, in_memory, relation
from chainwf.runtime.state.store import STREAM
from chainwf.runtime.streaming.context import BatchInfo, Pace, StreamContext
from chainwf.runtime.streaming.edits import UNFIT_OUTPUT
from chainwf.runtime.streaming.evaluator import Evaluator
from chainwf.runtime.streaming.ownership import ForeignOutput, Ownership

_MAX_WAITING_ROWS = 1_000_000
_CHANGED = trees.expression("SELECT * FROM now EXCEPT SELECT * FROM before").assert_is(exp.Query)


class Output:
    """Rows wait until they are sealed under a token. Delivering a token again does nothing."""

    def __init__(self, op: Op, evaluator: Evaluator, session: Session, context: StreamContext) -> None:
        assert isinstance(op.step, Deliver) and op.tree
        self.op, self.count, self.is_table = op, 0, evaluator.plan.kind(op.ref) != EdgeKind.APPENDS
        self._evaluator, self._session, self._warn = evaluator, session, partial(context.warn, op)
        self._checkpoint, self._notes = context.checkpoint, context.checkpoint.notes(str(op.ref))
        self._waiting, self._previous = (context.checkpoint.table(f"{op.ref} {name}") for name in ("waiting", "told"))
        sink = op.step.sink
        self._is_whole = self.is_table and sink.on_updates == "whole"
        self._first, self._later = (sink, sink) if self._is_whole else (sink.streaming(True), sink.streaming(False))
        self._pace, self._tree = Pace(self._later.patience), finished(op.tree.copy())
        self._silence = self._later.silence if isinstance(self._later, Notices) else None
        self._heard: float | None = time.monotonic()
        self._failures, self._paused_until = 0, 0.0
        self._holdoff, self._has_stopped = Holdoff(), False
        self._schema = evaluator.plan.op(op.inputs[0]).full_schema
        self._snapshot: Statement | None = None
        self._ownership, write = None, op.node.component
        if isinstance(write, Write) and write.mode != "upsert" and not self.is_table:
            self._ownership = Ownership(op, write, self._later, context)
        self._path = write.path_written() if write else None

    def check(self) -> None:
        """Make sure that the target is as the stream left it, and takes the columns that come now."""
        if self._is_whole:
            self._notes.clear()
            self._waiting.drop()
        if isinstance(self._later, Notices):
            self._later.go_on(self._notes)
        if self._path:
            self._notes["path"] = portable(self._path)
        if not (self._has_begun and self._ownership):
            return
        try:
            if not self._notes.get("sealed"):
                self._ownership.require()
        except NodeError as error:  # A store that is away is asked again before the first delivery.
            if isinstance(error, ForeignOutput) or not self._later.is_remote:
                raise
        names, before = self.op.full_schema.names, self._earlier_columns()
        if not ((before and before.names == names) or self._later.takes(names, before.names if before else None)):
            message = f"its columns would now be {listing(names)}, which do not fit the rows that it has written"
            raise NodeError(message, UNFIT_OUTPUT)

    def settle(self) -> None:
        """Rows that wait from before an edit go out with the columns that they have."""
        before, now = self._earlier_columns(), self.op.full_schema
        if self._waiting.count and before and _pairs(before) != _pairs(now):
            if not self._has_begun:
                self._warn(f"{counted(self._waiting.count, 'row')} from before the edit will not be delivered")
                self._waiting.drop()
            batch = BatchInfo(None, [""], {}, {}, last=True)
            while self._waiting.count and not self._has_stopped:
                self.seal(batch)
                self._checkpoint.commit()
                self._deliver_sealed(batch, before)
            if self._has_stopped:
                raise NodeError("its receiver is too busy to take the rows that wait from before the edit")
            self.check()
        self._notes["columns"] = _pairs(now)

    def take(self, rows: Frame | None) -> None:
        """New rows, or all of a table."""
        if self._is_whole:
            self._snapshot, self.count = self._statement(rows), len(rows or ())
            return
        if self.is_table:
            tables = {"now": relation(rows, self._schema), "before": relation(self._previous.rows(), self._schema)}
            self._previous.replace(rows)
            rows = self._evaluator.nearby(Statement(_CHANGED, tables, self.op.node.timezone))
        self.count += len(rows or ())
        if self._silence:
            self._heard = time.monotonic() if rows else self._heard
        else:
            self._waiting.add(rows)

    def seal(self, batch: BatchInfo) -> None:
        serial = self._notes.get("serial", 0)
        if self._silence:
            is_wanted = self._heard is not None and time.monotonic() - self._heard >= self._silence
        else:
            is_wanted = bool(self._waiting.count) or not (serial or self._is_whole)
        is_due = batch.last or self._pace.has_come() or self._waiting.count > _MAX_WAITING_ROWS // 2
        if is_wanted and is_due and not self._notes.get("sealed"):
            if self._ownership and not serial:
                self._ownership.claim()
            # A restored checkpoint counts again from where it was, with other rows.
            words = (self._checkpoint.notes(STREAM)["id"], self.op.ref, serial, os.urandom(6).hex(), self._sink.mark())
            token = " ".join(map(str, words))
            self._notes["sealed"], self._heard = [token, len(self._waiting.chunks)], None

    def deliver(self, batch: BatchInfo) -> None:
        """After the commit."""
        is_paused = time.monotonic() < self._paused_until and not batch.last
        if is_paused or self._has_stopped:
            return
        if self._snapshot and (batch.last or self._pace.has_come()):
            with self._pace.working(), self._writing():
                token = os.urandom(12).hex()
                send = partial(self._send, self._first, self._snapshot, self.op.full_schema, token)
                if self._attempt(self._first, send, batch):
                    self._first.forget(token)
                    self._snapshot = None
        if self._notes.get("sealed"):
            self._deliver_sealed(batch)
        elif isinstance(self._later, Notices):
            self._attempt(self._later, self._later.flush, batch)

    @property
    def is_done(self) -> bool:
        return self._has_stopped or not (self._waiting.count or self._notes.get("sealed"))

    @property
    def is_full(self) -> bool:
        return self._waiting.count > _MAX_WAITING_ROWS

    def close(self) -> None:
        self._first.abort()
        self._later.abort()

    @property
    def _sink(self) -> Sink:
        return self._later if self._notes.get("serial") else self._first

    @property
    def _has_begun(self) -> bool:
        return bool(self._notes.get("serial") or self._notes.get("sealed"))

    def _earlier_columns(self) -> Schema | None:
        if "columns" in self._notes:
            return Schema.of(Column(*pair) for pair in self._notes["columns"])
        rows = self._waiting.rows(1)
        if rows is not None and set(rows.column_names) != set(self._schema.names):
            return self._evaluator.embedded.describe(Statement.of(in_memory(rows)))
        return None

    def _writing(self) -> AbstractContextManager[None]:
        return self._checkpoint.store.delivery_lock() if self._path else nullcontext()

    def _deliver_sealed(self, batch: BatchInfo, columns: Schema | None = None) -> None:
        (token, chunks), sink = self._notes["sealed"], self._sink
        rows = self._waiting.rows(chunks)
        statement = self._statement(rows)
        if columns:
            statement = Statement.of(relation(rows and rows.select(columns.names), columns), self.op.node.timezone)
        send = partial(self._send, sink, statement, columns or self.op.full_schema, token, len(rows or ()))
        with self._writing():
            with self._pace.working() if sink.patience and self._notes.get("serial") else nullcontext():
                if not self._attempt(sink, send, batch):
                    return
            if self._ownership:
                self._ownership.note(len(rows or ()))
            self._waiting.drop(chunks)
            self._notes.update(sealed=None, serial=self._notes.get("serial", 0) + 1)
            if type(sink).forget is not Sink.forget:
                self._checkpoint.commit()
                sink.forget(token)

    def _statement(self, rows: Frame | None) -> Statement:
        return Statement(self._tree, {str(self.op.inputs[0]): relation(rows, self._schema)}, self.op.node.timezone)

    def _send(self, sink: Sink, statement: Statement, schema: Schema, token: str, rows: int = 0) -> None:
        sink.prepare(self._session, statement, schema)
        if self._ownership:
            self._ownership.require(token, rows)
        sink.commit(token)
        for remark in sink.remarks():
            self._warn(remark)

    def _wait(self, batch: BatchInfo, message: str, seconds: float) -> None:
        """A stop ends the wait, and leaves the rows in the checkpoint."""
        self._warn(message)
        if batch.stop.wait(seconds):
            raise Busy(message, "", None)

    def _attempt(self, sink: Sink, act: Callable[[], None], batch: BatchInfo) -> bool:
        """False if it failed, and will be tried again."""
        try:
            if batch.last and not batch.stop.is_set():
                with_backoff(partial(self._holdoff.attempt, act), partial(self._wait, batch))
            else:
                self._holdoff.attempt(act)
            self._failures = 0
        except NodeError as error:
            self._has_stopped = batch.last and isinstance(error, Busy)
            if not sink.is_remote or isinstance(error, ForeignOutput) or (batch.last and not self._has_stopped):
                raise
            self._failures += 1
            asked = error.seconds if isinstance(error, Busy) else None
            self._paused_until = time.monotonic() + (asked or retry_pause(min(self._failures, 9)))
            self._warn(f"{error.message}; its rows wait in the checkpoint for the next try")
        return not self._failures


def _pairs(schema: Schema) -> list[list[str]]:
    return [[column.name, column.type] for column in schema]
