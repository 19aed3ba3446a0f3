"""Start stages as they become ready, try failed ones again, and report how each ended."""

import os
import time
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from chainwf.components.base import retry_pause
from chainwf.core.errors import Problem, RunError
from chainwf.core.plan.relations import Relation, Stored, Widened
from chainwf.core.plan.sink import Sink
from chainwf.core.plan.steps import Scan
from chainwf.core.workflow.graph import Ref
from chainwf.planner.ops import Op
from chainwf.planner.passes.chainer import Stage
from chainwf.runtime.batch.attempt import StageAttempt
from chainwf.runtime.batch.replanner import Replanner
from chainwf.runtime.batch.workers import Workers
from chainwf.runtime.events import Progressed, StageEnded, StageStarted, Warned
from chainwf.runtime.run import BaseRun
from chainwf.runtime.stages import StageFailure, StageQuery, StageResult
from chainwf.runtime.state.batch_writes import note_batch_write

_TICK_SECONDS = 0.1


class StageScheduler:
    def __init__(self, run: BaseRun, replanner: Replanner) -> None:
        self._run, self._replanner, self._workers = run, replanner, Workers(run)
        run.callback(self._workers.stop)
        self._token = run.config.store.token if run.config.store else os.urandom(12).hex()
        self._problems: dict[Problem, None] = {}
        self._failures: Counter[Ref] = Counter()
        self._pauses: dict[Ref, float] = {}
        self._seconds: dict[Ref, float] = defaultdict(float)
        self._counted: set[str] = set()

    def execute(self) -> None:
        replanner = self._replanner
        while True:
            self._start_ready()
            # Planning is put off while there is other work to start, so that one plan serves many facts.
            if replanner.is_outdated or (replanner.readiness.unplanned and not self._startable()):
                replanner.plan_again()
            elif self._workers.running or replanner.readiness.ready:
                self._await_one()
            elif self._problems or not replanner.readiness.audit_one(self._counted):
                break
        for ref, nodes in replanner.readiness.unended().items():
            self._run.emit(StageEnded(str(ref), nodes, replanner.readiness.states.get(ref, "not run")))
        if problems := dict.fromkeys([*self._problems, *replanner.readiness.faults]):
            raise RunError(problems)
        for ref, op in replanner.chained.plan.ops.items():
            if isinstance(op.step, Scan) and ref.node in self._counted and not self._run.config.dry_run:
                op.step.source.acknowledge()
        replanner.reuse.tidy(replanner.chained)

    def _startable(self) -> list[Stage]:
        busy = self._workers.running.keys() | self._pauses.keys()
        ready = self._replanner.readiness.ready
        # Reading a file's rows also finds its rejects, so a stage that wants those saves a pass if it comes second.
        being_read = {node for stage in ready.values() if not stage.scanned("rejects") for node in stage.scanned("")}
        return [stage for ref, stage in ready.items() if ref not in busy and not being_read & stage.scanned("rejects")]

    def _start_ready(self) -> None:
        self._pauses = {ref: until for ref, until in self._pauses.items() if until > time.monotonic()}
        while not self._replanner.is_outdated and len(self._workers.running) < self._run.config.parallel_stages:
            if (stage := max(self._startable(), key=lambda stage: stage.priority, default=None)) is None:
                return
            if result := self._replanner.reuse.reusable.get(stage.root.ref):
                self._replanner.reuse.adopt(stage, result)
                self._succeed(stage, result, reused=True)
            else:
                self._start(stage)

    def _start(self, stage: Stage) -> None:
        replanner, chained = self._replanner, self._replanner.chained
        assert all(replanner.stored(ref) or replanner.readiness.states[ref] == "skipped" for ref in stage.reads)
        inputs = {ref: replanner.stored(ref) or chained.plan.ops[ref].full_schema for ref in stage.reads}
        replanner.reuse.started(stage)
        self._run.emit(StageStarted(str(stage.root.ref), tuple(stage.nodes), self._failures[stage.root.ref] + 1))
        query = StageQuery(stage, chained, self._run.embedded, self._run.is_staged)
        kind = _attempt_for(stage, inputs) if self._run.config.is_incremental else StageAttempt
        self._workers.start(kind(query, inputs, self._run.new_stage_file(), partial(self._commit, stage.root)))

    def _commit(self, op: Op, sink: Sink) -> None:
        token = f"{self._token} {op.ref}"
        if self._run.config.dry_run:
            return
        note_batch_write(op, self._replanner.chained.plan)
        if self._run.config.is_incremental:
            sink.spare_unchanged()
        if store := self._run.config.store:
            store.commit(sink, token)
        else:
            sink.commit(token)
            sink.forget(token)

    def _await_one(self) -> None:
        attempts, ending = list(self._workers.running.values()), self._workers.next_result(_TICK_SECONDS)
        for attempt in attempts:
            while attempt.warnings:
                self._run.warn(attempt.stage.root, attempt.warnings.pop(0))
        if ending is None:
            self._run.emit(Progressed({str(ref): one.progress() for ref, one in self._workers.running.items()}))
            return
        attempt, result = ending
        stage = attempt.stage
        self._seconds[stage.root.ref] += time.monotonic() - attempt.started
        if isinstance(result, Widened):
            self._replanner.is_outdated = True
        elif isinstance(result, StageFailure):
            self._fail(attempt, result.problems[0])
        elif isinstance(result, BaseException):
            raise result
        elif self._replanner.suffices(stage.root.ref, result):
            self._replanner.reuse.record(stage, result)
            self._succeed(stage, result)

    def _succeed(self, stage: Stage, result: StageResult, reused: bool = False) -> None:
        root, outcome = stage.root, result.outcome
        self._replanner.add_result(root, result)
        for remark in [*result.remarks, *outcome.remarks] if outcome else result.remarks:
            self._run.warn(root, remark)
        counts = {name: own for name, own in result.tallies.items() if name not in self._counted}
        self._counted.update(counts)
        rows, note = None if root.judge else result.rows, outcome.note if outcome else result.note or None
        ended = StageEnded(str(root.ref), tuple(stage.nodes), "reused" if reused else "succeeded", rows, note=note)
        self._end(stage, replace(ended, tallies=counts, stored=bool(result.stored) and not root.ref.internal))

    def _fail(self, attempt: StageAttempt, problem: Problem) -> None:
        stage, ref = attempt.stage, attempt.stage.root.ref
        self._failures[ref] += 1
        own = [op for op in stage.ops if not op.passive or op is stage.root]
        tries = 1 + max(component.retries for op in own for _, component in op.node.with_callers())
        if self._failures[ref] < tries:
            message = f"{problem.message} (try {self._failures[ref]} of {tries})"
            self._run.emit(Warned(replace(problem, message=message, hint=None, severity="warning")))
            self._pauses[ref] = time.monotonic() + retry_pause(self._failures[ref])
            self._workers.restart_clocks(attempt)
        else:
            self._problems[problem] = None
            self._end(stage, StageEnded(str(ref), tuple(stage.nodes), "failed"))

    def _end(self, stage: Stage, event: StageEnded) -> None:
        self._run.emit(replace(event, seconds=self._seconds[stage.root.ref]))
        self._replanner.readiness.end(stage.root.ref, "failed" if event.state == "failed" else "succeeded")


def _attempt_for(stage: Stage, inputs: Mapping[Ref, Relation]) -> type[StageAttempt]:
    from chainwf.runtime.batch.incremental import PortionAttempt
    from chainwf.runtime.batch.slices import PartitionAttempt, SliceAttempt

    how = stage.root.upkeep and stage.root.upkeep.how
    if how == "portions":
        return PortionAttempt
    if len(stage.ops) == len(inputs) == 1 and all(isinstance(rows, Stored) for rows in inputs.values()):
        return PartitionAttempt if stage.root.writes_partitions else SliceAttempt if how == "keys" else StageAttempt
    return StageAttempt
