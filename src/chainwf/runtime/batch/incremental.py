"""The attempts of an incremental run. Each runs its stage's usual statement, but only over what has changed."""

import os
import shutil
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

from sqlglot import exp

from chainwf.connectors.fixed_rows import FixedRows
from chainwf.core.errors import NodeError, counted
from chainwf.core.plan.engine import Session
from chainwf.core.plan.relations import Relation, RowCounts, Stored, Widened
from chainwf.core.plan.schema import Column, Schema, folded
from chainwf.core.plan.source import Portion, Source
from chainwf.core.plan.steps import Query, Scan
from chainwf.core.sql import trees
from chainwf.core.sql.syntax import to_sql
from chainwf.core.workflow.graph import Ref
from chainwf.planner.keys import SHORT, digest
from chainwf.planner.ops import Op
from chainwf.planner.passes.chainer import Stage
from chainwf.planner.passes.column_pruning import Wanted
from chainwf.runtime.batch import parts
from chainwf.runtime.batch.attempt import StageAttempt
from chainwf.runtime.run import BaseRun
from chainwf.runtime.stages import StageFailure, StageQuery, StageResult, blaming
from chainwf.runtime.state.cache import folder_for
from chainwf.runtime.state.portion_store import PortionResult, PortionStore, folder_of, size_of

_TASKS_AT_ONCE = 3


@dataclass(frozen=True)
class Task:
    """What gives one portion of a stage's result. It is `prepared` only if that has not been kept."""

    key: str
    prepared: Callable[[], tuple[Stage, Mapping[Ref, Relation]]]
    portion: Portion | None = None


class KeepingAttempt(StageAttempt):
    _done = 0.0
    _awaited: Task | None = None
    _inner: frozenset[StageAttempt] = frozenset()
    """The attempts at its tasks that are under way."""

    def progress(self) -> float | None:
        return self._done or super().progress()

    def cancel(self) -> bool:
        has_no_effect = super().cancel()
        for attempt in self._inner:
            attempt.cancel()
        return has_no_effect

    def compute(self, session: Session, run: BaseRun) -> StageResult:
        folder = folder_of(self.stage.root.ref, folder_for(run.config.workflow, "portions"))
        self._store = PortionStore(folder, run.folder.name, run.salt, self.warnings.append)
        self._session_and_run = session, run
        self._work = run.folder / self._path.with_suffix(".work").name
        try:
            with self._store.held(run.config.full_refresh):
                self._work.mkdir()
                result = self._update()
        except OSError as error:
            raise NodeError(f"cannot keep its state in {folder}: {error.strerror}") from None
        finally:
            shutil.rmtree(self._work, ignore_errors=True)
        return replace(result, note=result.note and f"{result.note}, {size_of(folder)} of state")

    def _update(self) -> StageResult:
        raise NotImplementedError

    def _once(self, stage: Stage, inputs: Mapping[Ref, Relation]) -> StageResult:
        run, path = self._session_and_run[1], self._work / f"{os.urandom(8).hex()}.parquet"
        attempt = StageAttempt(StageQuery(stage, self._query.chained, run.embedded), inputs, path, self._commit)
        with self._lock:
            self._query.stop_if_cancelled()
            self._inner |= {attempt}
        try:
            with blaming(stage.root), run.engine.session() as attempt._session:
                return attempt.compute(attempt._session, run)
        finally:
            with self._lock:
                self._inner -= {attempt}

    def _in_one(self) -> StageResult:
        """Over all rows, as in a plain run."""
        return super().compute(*self._session_and_run)

    def _key(self, *facts: object) -> str:
        return digest(ascii(facts), SHORT)

    def _definition(self, tables: Mapping[Ref, Relation]) -> str:
        """A key for all that the portions' results have in common."""
        root, needs = self.stage.root, self._query.chained.needs[self.stage.root.ref]
        inputs = {str(ref): parts.key_of(rows) for ref, rows in tables.items()}
        columns = sorted(root.full_schema.names), _typed(root.full_schema, needs)
        return self._key(to_sql(self._query.tree), root.node.timezone, self.stage.stores, columns, inputs)

    def _computed(self, tasks: Sequence[Task]) -> Iterator[PortionResult]:
        """A few at once, since one portion keeps the cores busy only in the middle of its statement."""
        pool = ThreadPoolExecutor(_TASKS_AT_ONCE)
        try:
            results = pool.map(lambda task: self._once(*task.prepared()), tasks)
            for number, task in enumerate(tasks, 1):
                self._awaited = task
                result, self._done = next(results), number / len(tasks)
                is_intact = task.portion is None or task.portion.is_intact()
                yield self._store.keep(task.key if is_intact else os.urandom(SHORT // 2).hex(), result)
        finally:
            pool.shutdown(cancel_futures=True)

    def _carry_out_all(self, tasks: Sequence[Task], noun: str) -> StageResult:
        kept = [self._store.find(task.key) for task in tasks]
        new = deque(self._computed([task for task, found in zip(tasks, kept, strict=True) if not found]))
        left = len(new)
        results = [replace(found, tallies=parts.unread(found.tallies)) if found else new.popleft() for found in kept]
        tallies: dict[str, RowCounts] = {}
        for result in results:
            tallies |= {name: tallies.get(name, RowCounts()) + counts for name, counts in result.tallies.items()}
        root, note = self.stage.root, f"{left:,} of {counted(len(tasks), noun)} computed"
        stored = (
            parts.assembled(results, root.full_schema, self._work.with_suffix(".parquet"))
            if self.stage.stores
            else None
        )
        needs = self._query.chained.needs[root.ref] if stored else None
        return StageResult(sum(result.rows for result in results), stored, needs, tallies=tallies, note=note)


class PortionAttempt(KeepingAttempt):
    """The stage is linear, so it takes one portion of one lead at a time, and no rows of the other leads."""

    def _update(self) -> StageResult:
        leads = {ref for op in self.stage.ops if op.upkeep for ref in op.upkeep.leads}
        tables = {ref for op in self.stage.ops if op.upkeep for ref in op.inputs if ref not in op.upkeep.leads}
        self._scans = [(op, op.step.source) for op in self.stage.ops if isinstance(op.step, Scan)]
        self._leads = {ref: rows for ref, rows in self._inputs.items() if ref in leads and isinstance(rows, Stored)}
        if leads & tables or not (self._scans or self._leads):
            return self._in_one()
        while True:
            try:
                result = self._carry_out_all(list(self._tasks()), "portion")
                break
            except StageFailure:
                self._query.stop_if_cancelled()
                failed, self._awaited = self._awaited and self._awaited.portion, None
                if not (failed and failed.rejoin()):
                    raise
        for op, source in self._scans:
            with blaming(op):
                source.conclude(self._query.chained.needs[op.ref])
        return result

    def _tasks(self) -> Iterator[Task]:
        definition = self._definition({ref: rows for ref, rows in self._inputs.items() if ref not in self._leads})
        for op, source in self._scans:
            needs = self._query.chained.needs[op.ref]
            with blaming(op):
                portions = source.portions(needs, self._store.notes.setdefault(str(op.ref), {}))
            if _typed(source.schema(), None) != _typed(op.full_schema, None):
                raise Widened
            columns = _typed(op.full_schema, needs)
            for portion in portions:
                key = self._key(definition, str(op.ref), columns, portion.key)
                yield Task(key, partial(self._prepared, op.ref, portion.source), portion)
        for ref, stored in self._leads.items():
            for found in parts.portions_in(stored):
                yield Task(self._key(definition, str(ref), found.key), partial(self._prepared, ref, found))

    def _prepared(self, lead: Ref, rows: Source | PortionResult) -> tuple[Stage, Mapping[Ref, Relation]]:
        inputs = {**self._inputs, **{ref: stored.schema for ref, stored in self._leads.items()}}
        if isinstance(rows, PortionResult):
            inputs[lead] = parts.gathered([rows], self._leads[lead].schema, self._work)
        ops: list[Op] = []
        for op in self.stage.ops:
            if op.ref == lead and not isinstance(rows, PortionResult):
                ops += _scanning(op, rows)
            else:
                ops.append(replace(op, step=Scan(FixedRows(op.full_schema))) if isinstance(op.step, Scan) else op)
        return replace(self.stage, ops=tuple(ops)), inputs


def _typed(schema: Schema, needs: Wanted) -> list[tuple[str, str]]:
    return sorted((c.name, c.type) for c in schema if needs is None or folded(c.name) in needs)


def _scanning(op: Op, portion: Source) -> list[Op]:
    """The scan of a portion, with the columns and the types of the whole source."""
    with blaming(op):
        own = portion.schema()
    if [(c.name, c.type) for c in own] == [(c.name, c.type) for c in op.full_schema]:
        return [replace(op, step=Scan(portion))]

    def value(column: Column) -> exp.Expr:
        return trees.cast(trees.column(found.name) if (found := own.find(column.name)) else exp.Null(), column.type)

    scan = Op(Ref(op.ref.node, "#portion"), op.node, Scan(portion), schema=own)
    items = [trees.named(value(column), column.name) for column in op.full_schema]
    tree = trees.select("SELECT $items FROM $rows", items=items, rows=trees.table(str(scan.ref)))
    return [scan, replace(op, step=Query(tree), tree=tree, inputs=(scan.ref,))]
