"""Carry out a run that is a stream. Its checkpoint is the workflow's, so a later run goes on where it stopped."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from chainwf.core.errors import Problem
from chainwf.core.plan.chart_spec import ChartSpec
from chainwf.core.plan.relations import EmbeddedEngine, Statement
from chainwf.planner.ops import Plan
from chainwf.runtime.config import RunConfig
from chainwf.runtime.events import Event, Listener, Streamed
from chainwf.runtime.state.cache import Cache
from chainwf.runtime.state.store import StateStore
from chainwf.runtime.streaming.context import Pace
from chainwf.runtime.streaming.edits import foreseen
from chainwf.runtime.streaming.latest_rows import LatestRows
from chainwf.runtime.streaming.stores import checkpoint_of
from chainwf.runtime.streaming.stream import Stream, StreamOptions

_PATIENCE_SECONDS = 90
"""A process that has lost the run may hold the checkpoint until it finds that out."""


def follow(config: RunConfig, how: StreamOptions, report: Listener, note: Callable[[list[ChartSpec]], None]) -> None:
    store = config.store
    assert store
    latest, pace, stored = LatestRows(lambda name: stream.checkpoint.table(name)), Pace(), set[str]()

    def publish() -> None:
        with pace.working(), stream.embedded.session() as session:
            for op in latest.changed():
                statement = Statement.of(latest.rows(op), op.node.timezone)
                rows = session.store(statement, op.full_schema, stream.new_file())
                Cache(store.stages, stream.folder).publish(op, rows, op.ref in latest.cut)
                rows.remove()
                stored.add(str(op.ref))

    def publish_tables() -> None:
        """A board should not wait for the next report."""
        if latest.has_changed_table and pace.has_come():
            publish()

    def tell(event: Event) -> None:
        if isinstance(event, Streamed):
            for ref in stream.shown:
                if str(ref) not in stored and ref in stream.plan.ops:
                    latest.touch(stream.plan.ops[ref])
            if pace.has_come():
                publish()
            event = replace(event, stored=sorted(stored))
        report(event)

    was_started = store.folder / "reset"
    if was_started.exists():
        how = replace(how, reset=False, force=False)
    with Stream(config, replace(how, patience=_PATIENCE_SECONDS, after_batch=publish_tables), tell, latest) as stream:
        was_started.touch()
        note(stream.drawings)
        stream.execute()


def store_of(config: RunConfig, folder: Path) -> StateStore:
    return checkpoint_of(config, folder, f"{folder.parents[1].name}.{folder.name}")


def foreseen_edits(home: Path, name: str, plan: Plan, config: RunConfig, embedded: EmbeddedEngine) -> list[Problem]:
    """`name` is any text, and need not be a saved workflow's."""
    folder = next((folder for folder in home.glob("checkpoints/*") if folder.name == name), None)
    return foreseen(partial(store_of, config, folder), plan, config, embedded) if folder else []
