"""`chainwf run --stream`"""

import hashlib
import sys
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing, redirect_stdout
from functools import partial
from pathlib import Path
from typing import Literal

import typer

from chainwf.cli.output import Continuing, show
from chainwf.cli.progress import Display
from chainwf.cli.report import write_report
from chainwf.cli.signals import stop_on_signal
from chainwf.core.errors import Problem, invalid
from chainwf.core.folders import data_home
from chainwf.core.plan.relations import Relation
from chainwf.core.workflow.document import contents
from chainwf.core.workflow.graph import Ref
from chainwf.engines.duckdb import DuckDBEngine
from chainwf.planner.ops import Op, Plan
from chainwf.planner.statements import in_order
from chainwf.runtime.config import RunConfig
from chainwf.runtime.events import Event, Listener, Streamed
from chainwf.runtime.state.checkpoint import StateTable
from chainwf.runtime.state.store import StateStore
from chainwf.runtime.streaming.context import Pace
from chainwf.runtime.streaming.edits import foreseen
from chainwf.runtime.streaming.latest_rows import LatestRows
from chainwf.runtime.streaming.stores import checkpoint_of
from chainwf.runtime.streaming.stream import Stream, StreamOptions

_REPORT_SECONDS = 5


def store_of(config: RunConfig, folder: Path | None) -> StateStore:
    """By default each workflow file has a checkpoint of its own."""
    workflow = config.workflow
    file = (workflow.folder / Path(workflow.file).name).resolve()
    name = f"{file.stem[:40]}-{hashlib.sha256(bytes(file)).hexdigest()[:12]}"
    shared = folder.name if folder else contents(workflow).name
    return checkpoint_of(config, folder or data_home() / "checkpoints" / name, shared)


def foreseen_edits(config: RunConfig, plan: Plan, checkpoint: Path | None) -> list[Problem]:
    with closing(DuckDBEngine()) as engine:
        return foreseen(partial(store_of, config, checkpoint), plan, config, engine)


class _Printer:
    """A run with an end prints its results then, as a batch does. An endless one prints rows as they come."""

    def __init__(self, shown: Sequence[str], format: Literal["table", "csv", "json"], is_bounded: bool) -> None:
        self._shown, self._format, self._is_bounded = list(dict.fromkeys(map(Ref.parse, shown))), format, is_bounded
        self._latest = LatestRows(defaultdict[str, StateTable](StateTable).__getitem__, None)
        self._live, self._output = Continuing(format), sys.stdout

    def add(self, stream: Stream, op: Op, rows: Relation, is_whole: bool) -> None:
        if op.ref in self._shown and (self._is_bounded or (is_whole and self._format != "table")):
            self._latest(op, rows, is_whole)
        elif op.ref in self._shown:
            with redirect_stdout(self._output), stream.embedded.session() as session:
                self._print_title(op)
                self._live.show(session, in_order(op, rows), stream.folder)

    def finish(self, stream: Stream) -> None:
        if not self._live.has_begun:
            for op in map(stream.plan.ops.get, self._shown):
                self._print_title(op)
                with stream.embedded.session() as session:
                    show(session, self._latest.statement(op) if op and op.schema else None, self._format, stream.folder)
        self._live.end()

    def _print_title(self, op: Op | None) -> None:
        if op and len(self._shown) > 1:
            print(f"{op.ref}:")


def follow(
    config: RunConfig,
    how: StreamOptions,
    format: Literal["table", "csv", "json"],
    journal: Listener,
    report: Path | None,
) -> None:
    display, printer, pace = Display(), _Printer(config.show or (), format, how.is_bounded), Pace(_REPORT_SECONDS)
    drawn = LatestRows(lambda name: stream.checkpoint.table(name))

    def watch(op: Op, rows: Relation, is_whole: bool) -> None:
        if any(drawing.node == op.ref.node for drawing in stream.drawings):
            drawn(op, rows, is_whole)
        printer.add(stream, op, rows, is_whole)

    def draw(path: Path, quietly: bool = False) -> None:
        ops = filter(None, (stream.plan.ops.get(Ref(drawing.node)) for drawing in stream.drawings))
        rows = {op.ref.node: drawn.statement(op) for op in ops if op.schema}
        cut = {ref.node for ref in drawn.cut}
        write_report(stream.drawings, rows, stream.embedded, contents(config.workflow), path, cut, quietly)

    def tell(event: Event) -> None:
        display(event)
        journal(event)
        if report and isinstance(event, Streamed) and not how.is_bounded and pace.has_come() and list(drawn.changed()):
            with pace.working():
                draw(report, quietly=True)

    with Stream(config, how, tell, watch) as stream:
        if stream.edit.loses_rows and not how.force:
            _confirm()
        # The first signal lets the batch under way be delivered. A second one interrupts, and loses nothing either.
        stop_on_signal(how.stop, once=True)
        with redirect_stdout(sys.stderr), closing(display):
            stream.execute()
        if report:
            draw(report)
        printer.finish(stream)
        display.summarise(failed=False)


def _confirm() -> None:
    """The checkpoint is as it was until the first batch."""
    is_terminal = sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()
    if is_terminal and not typer.confirm("That cannot be undone. Go on?", default=False, err=True):
        raise invalid("the stream was not started, and its checkpoint is as it was")
