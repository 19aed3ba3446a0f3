"""One attempt at one stage of a batch run, in a thread of its own."""

import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from sqlglot import exp

from chainwf.core.plan import shapes
from chainwf.core.plan.backoff import with_backoff
from chainwf.core.plan.engine import Session
from chainwf.core.plan.procedure_context import ProcedureContext
from chainwf.core.plan.relations import EmbeddedEngine, ParquetFiles, Relation, RowCounts, Statement, Stored, row_count
from chainwf.core.plan.schema import Schema, folded
from chainwf.core.plan.sink import Sink
from chainwf.core.plan.steps import BatchMap, Deliver, Procedure, Scan
from chainwf.core.remote_path import AnyPath, RemotePath, move, remove
from chainwf.core.sql import trees
from chainwf.core.workflow.graph import Ref
from chainwf.planner.ops import Op
from chainwf.planner.passes.column_pruning import Wanted
from chainwf.runtime.batch.executor_sink import ExecutorSink
from chainwf.runtime.run import BaseRun
from chainwf.runtime.stages import StageQuery, StageResult, blaming


def judged(op: Op, result: StageResult, embedded: EmbeddedEngine) -> StageResult:
    if not (op.judge and result.stored):
        return result
    return replace(result, outcome=op.judge(embedded.values(Statement.of(result.stored))))


class StageAttempt:
    """`inputs` are the stage's `reads`. What it stores goes to `path`; `commit` makes its output visible."""

    thread: threading.Thread
    _kept: AnyPath | None = None
    _share: float | None = None

    def __init__(
        self, query: StageQuery, inputs: Mapping[Ref, Relation], path: AnyPath, commit: Callable[[Sink], None]
    ) -> None:
        self.stage, self.started = query.stage, time.monotonic()
        self._query, self._inputs, self._commit = query, inputs, commit
        self._path = path
        self._session: Session | None = None
        self._output = self.stage.root.step.sink if isinstance(self.stage.root.step, Deliver) else None
        self._committing = False
        self._lock = threading.Lock()
        self.warnings: list[str] = []
        """For the run's own thread to tell, such as why it has had to wait."""

    def execute(self, run: BaseRun) -> StageResult:
        """Raises `StageFailure`, or `Widened` if the plan is out of date."""
        step = self.stage.root.step
        if self._output and run.is_staged and self._output.is_portable:
            self._output = ExecutorSink(self._output, run.scratch)
        self._folder = run.scratch / self._path.with_suffix(".procedure").name
        try:
            with blaming(self.stage.root), run.engine.session() as self._session:
                result = self.compute(self._session, run)
                if isinstance(step, Procedure):
                    result = self._carry_out(step, self._session, run, result)
                result = judged(self.stage.root, result, run.embedded)
                self._begin_commit()
                if self._output:
                    with_backoff(partial(self._commit, self._output), self._wait)
                    self.warnings += self._output.remarks()
                    self.committed()
            return result
        finally:
            if self._output:
                self._output.abort()
            if isinstance(step, Procedure):
                self._clear_work()

    def committed(self) -> None:
        return

    def progress(self) -> float | None:
        if self._share is not None:
            return self._share
        if feeds := self._query.feeds:
            return sum(feed.progress() for feed in feeds.values()) / len(feeds)
        return self._session.progress() if self._session else None

    def cancel(self) -> bool:
        """From any thread. True if the stage is now sure to have no effect."""
        with self._lock:
            self._query.cancelled.set()
        for feed in self._query.feeds.values():
            feed.cancel()
        if self._session and not self._committing:
            self._session.cancel()
        return not self._committing

    def abandon(self) -> None:
        """Remove what it has prepared, without waiting for its thread. A commit under way is left alone."""
        if self.cancel() and self._output:
            self._output.abort()

    def _clear_work(self) -> None:
        with suppress(OSError):
            paths: Iterable[AnyPath] = self._folder.iterdir() if self._kept else [self._folder]
            for path in (path for path in paths if path != self._kept):
                remove(path)

    def _begin_commit(self) -> None:
        with self._lock:
            self._query.stop_if_cancelled()
            self._committing = True

    def _wait(self, message: str, seconds: float) -> None:
        """Between two tries nothing is being committed, so the stage can be cancelled or time out."""
        self._committing = False
        self.warnings.append(message)
        self._query.cancelled.wait(seconds)
        self._begin_commit()

    @property
    def _only_checks_rows(self) -> bool:
        root = self.stage.root
        return not self.stage.stores and isinstance(root.step, Scan) and bool(self._query.feeds) and not root.ref.port

    def compute(self, session: Session, run: BaseRun) -> StageResult:
        counts = self._query.counts
        result, tables = self._query.run(self._inputs, lambda s: (self._act(session, s), s.tables), session.evaluate)
        for op in self.stage.ops:
            if isinstance(files := tables.get(str(op.ref)), ParquetFiles):
                counts[op.node.name] = RowCounts(row_count(run.embedded, files))
        rows = counts[self.stage.root.node.name].read if self._only_checks_rows else result.rows
        return replace(result, rows=rows, tallies=counts)

    def _act(self, session: Session, statement: Statement) -> StageResult:
        root, step, chained = self.stage.root, self.stage.root.step, self._query.chained
        if self._output:
            return StageResult(self._output.prepare(session, statement, root.full_schema))
        if isinstance(step, BatchMap):
            ordered = bool(chained.plan.ops[root.inputs[0]].order)
            stored = session.map(statement, step.load, step.types, ordered, self._path)
            return StageResult(stored.rows, stored)
        if root.intake:
            self._folder.mkdir()
            given = next(iter(statement.tables.values()), None)
            if isinstance(given, Stored) and shapes.only_table(statement.tree):
                return StageResult(0, given)
            return StageResult(0, session.store(statement, root.intake, self._folder / "intake.parquet"))
        if self._only_checks_rows:
            session.audit(self._query.feeds[root])
            return StageResult(0)
        if not self.stage.stores:
            return StageResult(session.evaluate(statement))
        needs = None if root.is_action else chained.needs[root.ref]
        pruned = _pruned(statement.tree, root.schema or Schema(), needs)
        stored = session.store(replace(statement, tree=pruned), root.full_schema, self._path)
        return StageResult(stored.rows, stored, needs)

    def _carry_out(self, step: Procedure, session: Session, run: BaseRun, intake: StageResult) -> StageResult:
        assert intake.stored
        self._query.feeds, zone = {}, self.stage.root.node.timezone
        context = ProcedureContext(
            session, run.embedded, self._folder, zone, run.config.memory_limit, run.is_distributed
        )
        result = step.run(replace(context, report=partial(setattr, self, "_share")), intake.stored)
        assert not isinstance(result.location, tuple)
        if isinstance(self._path, RemotePath):
            self._kept = result.location  # S3 cannot rename, so the rows stay where they are.
        else:
            move(result.location, self._path)
        stored = Stored(self._kept or self._path, self.stage.root.full_schema, result.rows)
        return replace(intake, rows=stored.rows, stored=stored, remarks=context.remarks, note="; ".join(context.notes))


def _pruned(tree: exp.Query, schema: Schema, needs: Wanted) -> exp.Query:
    idle = [column for column in schema if needs is not None and folded(column.name) not in needs]
    if not idle:
        return tree
    star = exp.Star(replace=[trees.named(trees.cast(exp.Null(), c.type), c.name) for c in idle])
    return trees.over(tree, star)
