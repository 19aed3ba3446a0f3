"""Carry out one run, or what is left of it."""

import datetime
import io
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from chainwf.core.confinement import NeedsHome
from chainwf.core.plan.chart_spec import ChartSpec
from chainwf.core.plan.host import Host
from chainwf.core.workflow.document import Workflow, contents, with_contents
from chainwf.runtime.batch.run import BatchRun
from chainwf.runtime.config import RunConfig
from chainwf.runtime.events import Event, Progressed, StageEnded, Warned
from chainwf.runtime.journal import recorded
from chainwf.runtime.state.run_store import RunStore, Sharing
from chainwf.service import local
from chainwf.service.sandbox.process import TaskContext
from chainwf.service.sandbox.tasks import boards
from chainwf.service.sandbox.tasks.defaults import defaults_of

_MAX_PRINTED_LINES = 1_000


def config_for(context: TaskContext, name: str, text: str, params: Mapping[str, object], **options: Any) -> RunConfig:
    host = Host(context.connection, partial(context.ask, "workflow"), context.home / "logs")
    parsed = contents(Workflow(text, context.files, f"{name}.yaml"))
    workflow = with_contents(text, replace(parsed, state_key=context.ask("state key", name)))
    declared = parsed.header.params if parsed.header else {}
    usual = {name: value for name, value in context.ask("parameters").items() if name in declared} if declared else {}
    return RunConfig(workflow, {**usual, **params}, most_memory=context.engine_memory, host=host, **options)


def run(context: TaskContext, order: Mapping[str, Any], is_shared: bool) -> bool:
    """False if it must be left to a worker that has the server's state folder."""
    try:
        _run(context, order, _AskedSharing(context) if is_shared else None)
    except NeedsHome:
        return False
    return True


def _run(context: TaskContext, order: Mapping[str, Any], sharing: Sharing | None) -> None:
    options, runs = dict(order["options"]), context.home / "runs"
    redone = options.pop("redone", {})
    store = RunStore(runs / order["id"], order["id"], partial(context.ask, "permit"), redone, sharing)
    store.open(runs / order["earlier"] if order["earlier"] else None)
    options = {name: value for name, value in options.items() if name not in ("request_key", "needs_home")}
    force = options.pop("force", False)
    is_stream, reset = order["stream"], options.pop("reset", False)
    params = order["params"] if is_stream else {"scheduled_time": order["scheduled_time"], **order["params"]}
    sys.stdout = sys.stderr = _Printed(context)

    def report(event: Event) -> None:
        if isinstance(event, Progressed):
            context.ask("progress", event.shares)
            return
        if isinstance(event, Warned):
            event = Warned(context.problem(event.problem))
        elif isinstance(event, StageEnded) and event.note:
            event = replace(event, note=context.cleaned(event.note))
        context.ask("event", recorded(event))

    config = config_for(context, order["workflow"], order["text"], params, store=store, charts=True, **options)
    if defaults := defaults_of(context, contents(config.workflow), params, config.params):
        context.ask("defaults", defaults)

    def note(drawings: list[ChartSpec]) -> None:
        if drawings and (header := contents(config.workflow).header):
            with store.held():
                boards.note(store.folder, drawings, header.dashboard, is_stream)
            context.ask("charts", [drawing.node for drawing in drawings])

    if is_stream:
        from chainwf.runtime.streaming.stream import StreamOptions
        from chainwf.service.sandbox.tasks.streams import follow, store_of

        asked = datetime.datetime.fromisoformat(order["created"]).timestamp()
        (folder := context.home / "checkpoints" / str(contents(config.workflow).state_key)).mkdir(0o700, True, True)
        follow(config, StreamOptions(store_of(config, folder), reset=reset, force=force, asked=asked), report, note)
        return
    with BatchRun(config, report) as running:
        note(running.drawings)
        local.execute(running, order["id"])


@dataclass(frozen=True)
class _AskedSharing:
    """The worker does it, since a workflow must not get the keys of the staging area."""

    context: TaskContext

    @contextmanager
    def holding_files(self) -> Iterator[None]:
        self.context.ask("hold files")
        try:
            yield
        finally:
            self.context.ask("release files")

    def share(self) -> None:
        self.context.ask("share")


class _Printed(io.TextIOBase):
    """What a `python` node prints goes to the run's log."""

    def __init__(self, context: TaskContext) -> None:
        self._context = context
        self._begun = ""
        self._left = _MAX_PRINTED_LINES

    def write(self, text: str) -> int:
        *lines, self._begun = (self._begun + text).split("\n") if self._left else [""]
        for line in lines[: self._left]:
            self._left -= 1
            self._context.ask("printed", self._context.cleaned(line))
        return len(text)
