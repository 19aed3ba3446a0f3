"""What a procedure works with."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlglot import exp

from chainwf.core.errors import NodeError
from chainwf.core.plan.engine import Local, Result, Session
from chainwf.core.plan.relations import EmbeddedEngine, Rows, Statement, Stored
from chainwf.core.remote_path import AnyPath, RemotePath, drafted

if TYPE_CHECKING:
    import pyarrow as pa

    from chainwf.core.plan.relations import Relation

_USABLE_SHARE = 0.8
_GROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")


@dataclass(frozen=True)
class ProcedureContext:
    """Every task can reach `folder`, which goes when the procedure ends. `remarks` become warnings, and `notes`
    go with the stage's rows and time."""

    session: Session
    embedded: EmbeddedEngine
    folder: AnyPath
    timezone: str
    limit: int | None
    distributed: bool = False
    remarks: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    report: Callable[[float], None] = lambda share: None
    """Takes the share of the work that is done."""

    def path(self, suffix: str = ".parquet") -> AnyPath:
        return self.folder / f"{os.urandom(8).hex()}{suffix}"

    def store(self, tree: exp.Query, **tables: Relation) -> Stored:
        statement = Statement(tree, tables, self.timezone)
        return self.session.store(statement, self.embedded.describe(statement), self.path())

    def fetch(self, tree: exp.Query, **tables: Relation) -> pa.Table:
        import pyarrow as pa

        return pa.Table.from_batches(list(self.session.stream(Statement(tree, tables, self.timezone))))

    def values(self, statement: Statement) -> Rows:
        """For a small answer from one pass, which is quicker here than as a job, unless the rows are far away."""
        if self.distributed and isinstance(self.folder, RemotePath):
            return self.session.perform([partial(_values, statement)])[0]
        return self.embedded.values(statement)

    def keep(self, table: pa.Table) -> Stored:
        """Store rows that are in memory, without the engine."""
        import pyarrow.parquet as pq

        with drafted(path := self.path()) as draft:
            pq.write_table(table, draft, use_dictionary=False, compression="none", write_statistics=False)
        schema = self.embedded.describe(Statement(exp.select("*").from_("t"), {"t": table.slice(0, 0)}))
        return Stored(path, schema, len(table))

    def scatter(
        self, tree: exp.Query, rows: Stored, work: Callable[[Iterator[pa.RecordBatch]], Result]
    ) -> list[Result]:
        """Have `work` go through a row-wise query of `rows`, a part at a time, wherever the engine likes."""
        parts = [Statement(tree, {"rows": replace(rows, location=part)}, self.timezone) for part in rows.parts]
        return self.session.perform([partial(_streamed, part, work) for part in parts])

    def alone(self, work: Callable[[ProcedureContext], Result]) -> Result:
        """Do all of some work on one machine: on Spark, an executor."""
        more: dict[str, Any] = {} if self.distributed else {"report": self.report}
        context = partial(ProcedureContext, folder=self.folder, timezone=self.timezone, limit=self.limit, **more)
        ((result, remarks),) = self.session.perform([partial(_alone, work, context)])
        self.remarks.extend(remarks)
        return result

    @property
    def memory(self) -> int:
        """The bytes that it may take on this machine."""
        return usable_memory(self.limit)

    def require_memory(self, needed: float, what: str, hint: str) -> None:
        if needed > self.memory:
            message = f"{what} must fit on one machine, and would take about {needed / 1e9:.2g} GB"
            raise NodeError(f"{message} of the {self.memory / 1e9:.2g} GB that it may use", hint)


def usable_memory(limit: int | None) -> int:
    return limit or int(machine_memory() * _USABLE_SHARE)


def machine_memory() -> int:
    """A container's limit counts too."""
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limit = _GROUP_LIMIT.read_text().strip() if _GROUP_LIMIT.exists() else ""
    return min(physical, int(limit)) if limit.isdecimal() else physical


def _values(statement: Statement, local: Local) -> Rows:
    return local.values(statement)


def _streamed(statement: Statement, work: Callable[[Iterator[pa.RecordBatch]], Result], local: Local) -> Result:
    with closing(local.stream(statement)) as batches:
        return work(batches)


def _alone(
    work: Callable[[ProcedureContext], Result], make: Callable[[Local, Local], ProcedureContext], local: Local
) -> tuple[Result, list[str]]:
    return work(context := make(local, local)), context.remarks
