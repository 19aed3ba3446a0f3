"""The threads that keep the service going: a worker, and with a server also the scheduler and upkeep."""

import gc
import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from chainwf.core.plan.procedure_context import machine_memory
from chainwf.service import upkeep
from chainwf.service.alerts.watcher import AlertWatcher
from chainwf.service.logs.roller import Roller
from chainwf.service.metadata.store import Store
from chainwf.service.runs import notices
from chainwf.service.runs.journals import Journals
from chainwf.service.runs.scheduler import Scheduler
from chainwf.service.runs.worker import Worker
from chainwf.service.sandbox import pool

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Capacity:
    """How many runs at once, the bytes that each may use, and the seconds of silence after which one is taken back."""

    slots: int
    memory: int
    lease: float

    @classmethod
    def of(cls, slots: int | None, memory: int | None, lease: float) -> "Capacity":
        slots = max(2, min((os.cpu_count() or 1) // 2, 8)) if slots is None else slots
        machine = machine_memory()
        return cls(slots, memory or max(1, machine // 2 // max(slots, 2) // 10**9) * 10**9, lease)


@contextmanager
def working(store: Store, capacity: Capacity) -> Iterator[None]:
    stopping = threading.Event()
    pool.start()
    worker = Worker(store, stopping, capacity.slots, capacity.memory, capacity.lease)
    thread = _repeat("worker", worker.step, 0, stopping)
    # The command line makes collections rare, for a quick start. A service would hoard its garbage for hours.
    gc.freeze()
    _repeat("garbage", gc.collect, 30, stopping)
    try:
        yield
    finally:
        stopping.set()
        thread.join()
        worker.join()


@contextmanager
def scheduling(store: Store, keep_runs: float, keep_results: float, memory: int) -> Iterator[None]:
    stopping, scheduler = threading.Event(), Scheduler(store)
    _repeat("scheduler", scheduler.fire_times, 0.2, stopping)
    _repeat("file watcher", scheduler.watch_files, 0.5, stopping)
    _repeat("journal reader", Journals(store).read, 0.5, stopping)
    _repeat("notices", partial(notices.send_failures, store), 0.5, stopping)
    _repeat("held notices", partial(notices.send_held, store), 2, stopping)
    _repeat("log roller", Roller(store, memory, stopping).step, 0.5, stopping)
    if store.shared:
        _repeat("sharing", partial(upkeep.share, store), 2, stopping)
    children = pool.Sandbox(memory)
    _repeat("alerts", AlertWatcher(store, children).step, 0.5, stopping)
    pause = min(max(min(keep_runs, keep_results) / 10, 1), 3_600)
    _repeat("retention", partial(upkeep.forget, store, keep_runs, keep_results), pause, stopping)
    try:
        yield
    finally:
        stopping.set()
        children.close()


def _repeat(name: str, step: Callable[[], object], pause: float, stopping: threading.Event) -> threading.Thread:
    def loop() -> None:
        while not stopping.is_set():
            try:
                step()
            except Exception as error:  # The database may be restarting.
                _log.error("%s: %s", name, str(error).partition("\n")[0] or type(error).__name__)
                stopping.wait(2)
            stopping.wait(pause)

    thread = threading.Thread(target=loop, name=name, daemon=True)
    thread.start()
    return thread
