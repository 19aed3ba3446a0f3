"""Have an executor write a table or a topic, so that no row passes through this machine."""

import os
from dataclasses import dataclass, field
from functools import partial

from chainwf.core.plan.engine import Local, Session
from chainwf.core.plan.relations import Statement, Stored
from chainwf.core.plan.schema import Schema
from chainwf.core.plan.sink import Sink
from chainwf.core.remote_path import AnyPath


@dataclass
class ExecutorSink(Sink):
    """All executors compute the rows. One sends them, since only one connection can commit them all or none."""

    sink: Sink
    scratch: AnyPath
    _remarks: list[str] = field(default_factory=list)
    _rows: Stored | None = None

    def prepare(self, session: Session, statement: Statement, schema: Schema) -> int:
        self._session, self._timezone = session, statement.timezone
        self._rows = session.store(statement, schema, self.scratch / os.urandom(8).hex())
        return self._rows.rows

    def commit(self, token: str) -> None:
        assert self._rows
        (self._remarks,) = self._session.perform([partial(_deliver, self.sink, self._rows, self._timezone, token)])

    def remarks(self) -> list[str]:
        return self._remarks

    def spare_unchanged(self) -> None:
        self.sink.spare_unchanged()

    def forget(self, token: str) -> None:
        self.sink.forget(token)

    def abort(self) -> None:
        """The rows go with the run's folder."""

    def fingerprint(self) -> str | None:
        return self.sink.fingerprint()


def _deliver(sink: Sink, rows: Stored, timezone: str, token: str, local: Local) -> list[str]:
    try:
        sink.prepare(local, Statement.of(rows, timezone), rows.schema)
        sink.commit(token)
        return sink.remarks()
    finally:
        sink.abort()
