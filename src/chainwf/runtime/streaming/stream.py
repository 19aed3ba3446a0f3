"""A stream's life: plan it, then take whatever has arrived as the next batch, until it is stopped."""

import datetime
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, closing, nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import partial

from chainwf.components.io.read import Read
from chainwf.core.errors import ChainwfError, NodeError, WorkflowError, invalid
from chainwf.core.plan.relations import Batch, Relation
from chainwf.core.plan.schema import types_of
from chainwf.core.plan.steps import Scan
from chainwf.core.plan.streams import Arrival, Followed, Follower, Following
from chainwf.core.workflow.graph import Ref
from chainwf.planner.binding.state import PlanningCache, PlanningState
from chainwf.planner.incremental.planner import followed_nodes, stream_plan
from chainwf.planner.ops import Op, Plan
from chainwf.planner.pipeline import first_plan
from chainwf.planner.results import shown_results
from chainwf.runtime.config import RunConfig
from chainwf.runtime.events import Event, Listener, StageEnded, Warned
from chainwf.runtime.run import BaseRun
from chainwf.runtime.stages import StageFailure, blaming
from chainwf.runtime.state.checkpoint import Checkpoint
from chainwf.runtime.state.frames import in_memory
from chainwf.runtime.state.store import PINS, RESTORED, STREAM, StateStore
from chainwf.runtime.streaming.batch_part import BatchPart
from chainwf.runtime.streaming.context import BatchInfo, StreamContext, Watcher
from chainwf.runtime.streaming.edits import Edit, as_written
from chainwf.runtime.streaming.meter import Meter
from chainwf.runtime.streaming.pipeline import Pipeline
from chainwf.runtime.streaming.spread_source import spread

MIN_BATCH_BYTES, MAX_BATCH_BYTES = 2**18, 2**23
_BATCH_SECONDS = 0.5
_MAX_NAP_SECONDS = 0.02
_WAITING_SECONDS = 0.25


@dataclass(frozen=True)
class StreamOptions:
    """With `until_idle` it ends once it has caught up, and with `final` also closes all windows.

    With `force` it goes on, until it has caught up, past what may miss or repeat rows. `asked` is when it was started.
    """

    store: StateStore
    until_idle: bool = False
    final: bool = False
    reset: bool = False
    patience: float = 0
    stop: threading.Event = field(default_factory=threading.Event)
    force: bool = False
    asked: float | None = None
    after_batch: Callable[[], None] = lambda: None

    @property
    def is_bounded(self) -> bool:
        return self.until_idle or self.final


class Stream(BaseRun):
    """`watch` gets the rows of the shown results."""

    plan: Plan
    edit: Edit
    _batch_part: BatchPart

    def __init__(self, config: RunConfig, options: StreamOptions, listener: Listener, watch: Watcher) -> None:
        super().__init__(replace(config, stream=True), listener)
        self._options, self._watch, self._batch_bytes = options, watch, MIN_BATCH_BYTES
        self._followers: dict[str, Follower] = {}
        self._refresh: Future[BatchPart] | None = None

    def execute(self) -> None:
        part = self._batch_part.computed(self, self.plan, self._relay)
        part.planning.reached.update(followed_nodes(self.plan))
        if part is not self._batch_part or any(op.provisional or not op.step for op in self.plan.ops.values()):
            self._batch_part, self.plan = part, self._planned(part.planning)
        if not self._await_columns():
            return
        if not self.edit.is_complete:
            self.warn_once(self.edit.completed(self.plan, self.config, self.embedded))
        with ExitStack() as running:
            self._pipeline = self._new_pipeline(self.plan, part)
            running.callback(lambda: self._pipeline.close())
            for node in followed_nodes(self.plan):
                self._followers[node] = running.enter_context(closing(self._follower(self.plan.ops[Ref(node)])))
            self._pipeline.resume()
            self._follow()

    def _prepare(self) -> None:
        options, planning = self._options, PlanningState(running=True, pins={})
        # A workflow that cannot run is no reason to lose the checkpoint.
        plan = first_plan(self.config, planning, self.embedded) if options.reset else None
        self.enter_context(options.store.held(options.reset, options.patience))
        self.checkpoint = Checkpoint(options.store)
        notes, planning.pins = self.checkpoint.notes(STREAM), self.checkpoint.notes(PINS)
        if is_new := "id" not in notes:
            notes.update(id=os.urandom(12).hex(), began=planning.now.timestamp())
            notes.pop(RESTORED, None)
        planning.now = datetime.datetime.fromtimestamp(notes["began"], datetime.UTC)
        with nullcontext() if is_new else suppress(WorkflowError):  # An edit may have outdated the pinned columns.
            plan = plan or first_plan(self.config, planning, self.embedded)
        self._apply_edit(plan, planning)
        fresh = set(followed_nodes(self.plan)) if is_new else self.edit.restarted
        notes["asked"] = notes.get("asked", {}) | dict.fromkeys(fresh, options.asked or time.time())
        self._fresh = fresh.difference(self._lacking_columns())
        self._open(self.plan)
        self._batch_part, self._meter = BatchPart(planning), Meter(self)
        self._context = StreamContext(self, self.checkpoint, self._seen, options.force)
        if shelf := self._context.shelf:
            shelf.engine, shelf.embedded = self.engine, self.embedded
        elif options.store.shelf:  # It may have run on Spark before.
            for table in self.checkpoint.tables():
                table.convert(in_memory)

    def _apply_edit(self, plan: Plan | None, planning: PlanningState) -> None:
        """The `plan` serves on, unless the edit changes the sources' columns."""
        written, pins = plan or as_written(self.config, planning, self.embedded), dict(self.checkpoint.notes(PINS))
        if not followed_nodes(written):
            raise invalid("the workflow has no stream", "give a 'read' the setting  follow: true")
        self.edit = Edit(self.checkpoint, written, self.config)
        self.edit.apply(self._options.force)
        if not plan or planning.pins != pins:
            planning.cache = PlanningCache()
            plan = self._planned(planning)
        self.plan = plan
        self.warn_once([*plan.problems, *self.edit.warnings(plan, self.embedded)])

    def _planned(self, planning: PlanningState) -> Plan:
        plan = first_plan(self.config, planning, self.embedded)
        self.warn_once(plan.problems)
        return plan

    def _lacking_columns(self) -> list[str]:
        return [node for node in followed_nodes(self.plan) if self.plan.ops[Ref(node)].step is None]

    def _await_columns(self) -> bool:
        """False if the run ends before every source has had rows to show its columns."""
        options = self._options
        while lacking := self._lacking_columns():
            for node in lacking:
                self._context.warn(self.plan.ops[Ref(node)], "it waits for its first rows, to learn their columns")
            if options.is_bounded and (options.final or len(lacking) < len(followed_nodes(self.plan))):
                error = NodeError("there are no rows, so the columns are not known", "list them under 'types'")
                raise StageFailure(self.plan.ops[Ref(lacking[0])], error)
            self.checkpoint.commit()
            if options.is_bounded or options.stop.is_set():
                return False
            time.sleep(_WAITING_SECONDS)
            self.plan = self._planned(self._batch_part.planning)
        return True

    def _new_pipeline(self, plan: Plan, part: BatchPart) -> Pipeline:
        live = stream_plan(part.without_skipped(plan), self.embedded)
        if unplanned := next((op for op in live.ops.values() if op.step is None and not op.ref.internal), None):
            raise StageFailure(unplanned, NodeError("cannot stream: its columns depend on the stream's rows"))
        ends = shown_results(live.plan, replace(self.config, show=None))
        pipeline = Pipeline(live, part.rows, dict.fromkeys([*self.shown, *ends]), self._context)
        for ref in filter(part.rows.__contains__, self.shown):
            self._watch(plan.ops[ref], part.rows[ref], True)
            self._meter.saw(plan.ops[ref], part.rows[ref].rows, True)
        self.plan = live.plan
        return pipeline

    def _follower(self, op: Op) -> Follower:
        node, read = op.ref.node, op.node.component
        assert isinstance(op.step, Scan) and isinstance(op.step.source, Followed) and isinstance(read, Read)
        self.checkpoint.notes(PINS).setdefault(node, op.step.source.pins)
        following = Following(
            self.checkpoint.notes(node),
            partial(self._context.warn, op),
            from_end=node in self._fresh and read.start == "end",
            bounded=self._options.is_bounded,
            final=self._options.final,
            asked=self.checkpoint.notes(STREAM)["asked"].get(node),
            on_gap=read.on_gap,
            on_replaced=read.on_replaced,
            is_forced=lambda: self._context.is_forced,
            spread=partial(spread, shelf) if (shelf := self._context.shelf) else None,
        )
        with blaming(op):
            return op.step.source.follow(following)

    def _follow(self) -> None:
        nap, context, self._heard = 0.0, self._context, dict.fromkeys(self._followers, time.monotonic())
        while not self._options.stop.is_set():
            self._look_for_changes()
            if not (is_blocked := self._pipeline.is_blocked) and self._poll():
                nap = 0.0
            elif self._options.is_bounded and (is_blocked or not self._is_lagging()):
                break
            else:
                self._take(None, Arrival("", None))
                if (context.is_forced or context.is_restored) and not self._is_lagging():
                    context.end_recovery()
                time.sleep(nap := min(nap * 1.5 + 0.0005, _MAX_NAP_SECONDS))
        self._take(None, Arrival("", None), last=True)
        context.end_recovery()
        self._meter.conclude(self._pipeline)

    def _is_lagging(self) -> bool:
        return any(follower.lagging() for follower in self._followers.values())

    def _poll(self) -> bool:
        """Take a batch from each source that has one. Its size follows from how long the last one took."""
        is_busy = False
        for node, follower in self._followers.items():
            started, most = time.monotonic(), self._batch_bytes
            with blaming(self.plan.ops[Ref(node)]):
                arrival = follower.poll(most)
            if arrival:
                is_busy, self._heard[node] = True, started
                self._take(node, arrival)
                is_slow = time.monotonic() - started > _BATCH_SECONDS and not self.is_distributed
                self._batch_bytes = max(most // 2, MIN_BATCH_BYTES) if is_slow else min(most * 2, MAX_BATCH_BYTES)
        return is_busy

    def _take(self, node: str | None, arrival: Arrival, last: bool = False) -> None:
        now, notes, stop = time.monotonic(), self.checkpoint.notes(STREAM), self._options.stop
        lagging = {name: follower.lagging() for name, follower in self._followers.items()}
        is_blocked, is_final = self._pipeline.is_blocked, last and self._options.final and not stop.is_set()
        quiet = {name: 0 if lagging[name] or is_blocked else now - heard for name, heard in self._heard.items()}
        first = frozenset(notes.pop("new tables", ()))
        if "started" not in notes:
            notes["started"], first = True, frozenset(ref.node for ref in self.plan.ops)
        lanes = [f"{node}/{lane}" for lane in arrival.lanes or [arrival.partition]]
        batch = BatchInfo(node, lanes, lagging, quiet, first, last, is_final, stop)
        arrival = self._pipeline.take(arrival, batch)
        if node:
            self._meter.count(self.plan.ops[Ref(node)], arrival, time.monotonic() - self._heard[node])
        self._meter.report(self._pipeline, self._followers, last)
        self._options.after_batch()

    def _look_for_changes(self) -> None:
        """The batch part runs again beside the stream, which goes on with the old tables until the new are ready."""
        if self._refresh and self._refresh.done():
            refresh, self._refresh = self._refresh, None
            try:
                self._adopt(refresh.result())
            except ChainwfError as error:
                for problem in (problem for problem in error.problems if problem.severity == "error"):
                    self.emit(Warned(replace(problem, message=f"not refreshed: {problem.message}", severity="warning")))
        elif not self._refresh and (changed := self._batch_part.changed(self.plan)):
            self._refresh = Future()
            threading.Thread(target=self._run_batch_part, args=(changed, self._refresh), daemon=True).start()

    def _run_batch_part(self, changed: list[str], result: Future[BatchPart]) -> None:
        try:
            result.set_result(self._batch_part.computed(self, self.plan, lambda event: None, changed))
        except Exception as error:
            result.set_exception(error)

    def _adopt(self, part: BatchPart) -> None:
        before, plan = self._pipeline, self._planned(part.planning)
        for ref, op in before.plan.ops.items():
            if not ref.internal and ref in plan.ops and types_of(plan.ops[ref].schema) != types_of(op.schema):
                raise StageFailure(op, NodeError("its columns or their types would change"))
        self._pipeline = self._new_pipeline(plan, part)
        self._meter.carry_over(before)
        before.close()
        for stored in set(self._batch_part.rows.values()) - set(part.rows.values()):
            stored.remove()
        self._batch_part = part

    def _seen(self, op: Op, rows: Relation, is_whole: bool) -> None:
        self._meter.saw(op, len(rows.table) if isinstance(rows, Batch) else getattr(rows, "rows", 0), is_whole)
        if op.ref in self.shown:
            self._watch(op, rows, is_whole)

    def _relay(self, event: Event) -> None:
        """An event of the batch part, whose stages are not kept for anyone to look at."""
        if isinstance(event, Warned):
            self.warn_once([event.problem])
        else:
            self.emit(replace(event, stored=False) if isinstance(event, StageEnded) else event)
