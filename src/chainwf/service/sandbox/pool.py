"""Do a workspace's work in child processes, which are confined, limited in memory, and can be killed."""

import multiprocessing
import os
import signal
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from multiprocessing import forkserver
from typing import TypeVar, TypeVarTuple, cast

import sqlalchemy as sa

from chainwf.core.confinement import Confinement
from chainwf.core.errors import ChainwfError, NodeError
from chainwf.service import state_keys, versions
from chainwf.service.accounts import connections, parameters
from chainwf.service.accounts.access import WorkspaceAccess, home_of
from chainwf.service.metadata.store import Store
from chainwf.service.metadata.tables import shares, users
from chainwf.service.refusals import Refusal, TooMany
from chainwf.service.sandbox import process
from chainwf.service.sandbox.process import TaskContext

Answers = Mapping[str, Callable[..., object]]
Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")

TASK_SECONDS = 60
_TICK_SECONDS = 0.1
_MAX_IDLE = 6
_MAX_AT_ONCE = 8
_MAX_FOR_A_USER = 12
_MAX_CALLS = 500
_CONTEXT = multiprocessing.get_context("forkserver")


class Died(Exception):
    """The child ended without an answer. `status` is negative for a signal."""

    def __init__(self, status: int | None) -> None:
        self.status = status


class _GivenUp(Refusal):
    """The child is still at work."""


@dataclass(frozen=True)
class Limits:
    confinement: Confinement
    memory: int
    is_background: bool = False
    """Whether the server's other work comes first."""
    is_droppable: bool = False


def start() -> None:
    """Children are forked from one process that has imported everything, so each starts in milliseconds."""
    # Arrow's allocator would reserve a gigabyte at once, which counts against the limit.
    os.environ.setdefault("MIMALLOC_ARENA_RESERVE", "32MiB")
    _CONTEXT.set_forkserver_preload(["chainwf.service.sandbox.preload"])
    forkserver.ensure_running()


def limits_for(store: Store, workspace: str, user: str, memory: int) -> Limits:
    """Whoever may write in a workspace could plant code for another to run, so all of them must be allowed."""
    editors = sa.select(shares.c.user).filter_by(workspace=workspace, role="editor")
    may_write = (users.c.role == "editor") & ((users.c.name == workspace) | users.c.name.in_(editors))
    rows = store.rows(sa.select(users).where((users.c.name == user) | may_write))
    own = next((row for row in rows if row["name"] == user), None)
    python, spark = (own is not None and all(row[right] for row in rows) for right in ("python", "spark"))
    is_away = bool(store.shared and not store.shared.is_home)
    return Limits(Confinement(home_of(store, workspace), python, spark, is_away), (own and own["memory"]) or memory)


def answers_for(store: Store, workspace: str) -> Answers:
    def fetch_run(id: str) -> None:
        if store.shared:
            with store.shared.reporting():
                store.shared.run(home_of(store, workspace), id).pull()

    return {
        "fetch run": fetch_run,
        "connection": partial(connections.url_of, store, workspace),
        "workflow": partial(versions.latest_text, store, workspace),
        "parameters": partial(parameters.stored, store, workspace),
        "state key": partial(state_keys.of_workflow, store, workspace),
    }


class Child:
    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.calls = 0
        self._channel, theirs = _CONTEXT.Pipe()
        lifeline, self._lifeline = _CONTEXT.Pipe(duplex=False)
        self._process = _CONTEXT.Process(
            target=process.serve, args=(theirs, lifeline, limits.confinement, limits.memory, limits.is_background)
        )
        self._process.start()
        theirs.close()
        lifeline.close()

    def call(
        self,
        task: Callable[[TaskContext, *Arguments], Result],
        arguments: tuple[*Arguments],
        answers: Answers,
        tick: Callable[[], None],
    ) -> Result:
        """The task must be at the top of a module, to be pickled. To give up, `tick` or an answer raises."""
        self.calls += 1
        self._send((task, arguments))
        while True:
            tick()
            if not self._channel.poll(_TICK_SECONDS):
                continue
            try:
                kind, value = self._channel.recv()
            except (EOFError, OSError):
                raise self._death() from None
            if kind == "done":
                return cast(Result, value)
            if kind == "raised":
                raise value
            try:
                answer = answers[kind](*value)
            except (NodeError, Refusal) as error:
                answer = error
            self._send(answer)

    @property
    def is_alive(self) -> bool:
        return self._process.is_alive()

    def kill(self) -> None:
        """With whatever it started, such as Spark's JVM."""
        assert self._process.pid
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        self._process.join(5)
        self._channel.close()
        self._lifeline.close()
        with suppress(ValueError):  # It has yet to end. Its pipes then close when it is collected.
            self._process.close()

    def _send(self, message: object) -> None:
        try:
            self._channel.send(message)
        except OSError:
            raise self._death() from None

    def _death(self) -> Died:
        self._process.join(5)
        return Died(self._process.exitcode)


class Sandbox:
    """Children for short tasks, such as checks and previews. They are kept warm, each for one workspace."""

    def __init__(self, memory: int) -> None:
        self._memory = memory
        self._idle: list[Child] = []
        self._lock = threading.Lock()
        self._asking: Counter[str] = Counter()
        self._turns: dict[str, threading.Semaphore] = {}
        self._at_once = threading.Semaphore(_MAX_AT_ONCE)

    def ask(
        self,
        access: WorkspaceAccess,
        task: Callable[[TaskContext, *Arguments], Result],
        *arguments: *Arguments,
        seconds: float = TASK_SECONDS,
        has_left: Callable[[], bool] | None = None,
    ) -> Result:
        """The work is dropped if its asker `has_left`. Such work has children of its own, so the others stay warm."""
        limits = limits_for(access.store, access.workspace, access.caller.name, self._memory)
        limits = replace(limits, is_droppable=has_left is not None)

        def tick() -> None:
            if time.monotonic() > deadline:
                raise _GivenUp(f"this took longer than the limit of {seconds:.0f} seconds", "a run has no such limit")
            if has_left and has_left():
                raise _GivenUp("the request was withdrawn")

        with self._turn(access.caller.name), access.in_step():
            child, deadline, is_sound = self._take(limits), time.monotonic() + seconds, False
            try:
                result = child.call(task, arguments, answers_for(access.store, access.workspace), tick)
                is_sound = True
                return result
            except ChainwfError as error:
                is_sound = not isinstance(error, _GivenUp)
                raise
            except Died:
                raise Refusal(f"the work crashed, perhaps at its memory limit of {limits.memory / 1e9:g} GB") from None
            finally:
                self._put_back(child) if is_sound and child.calls < _MAX_CALLS else child.kill()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().kill()

    @contextmanager
    def _turn(self, user: str) -> Iterator[None]:
        with self._lock:
            if self._asking[user] >= _MAX_FOR_A_USER:
                raise TooMany(f"you have {_MAX_FOR_A_USER} checks or previews under way", "wait for them")
            self._asking[user] += 1
            own = self._turns.setdefault(user, threading.Semaphore(_MAX_AT_ONCE // 2))
        try:
            with own, self._at_once:
                yield
        finally:
            with self._lock:
                self._asking[user] -= 1

    def _take(self, limits: Limits) -> Child:
        with self._lock:
            child = next((child for child in reversed(self._idle) if child.limits == limits and child.is_alive), None)
            if child:
                self._idle.remove(child)
        return child or Child(limits)

    def _put_back(self, child: Child) -> None:
        with self._lock:
            self._idle.append(child)
            oldest = self._idle.pop(0) if len(self._idle) > _MAX_IDLE else None
        if oldest:
            oldest.kill()
