"""Take runs from the queue, and carry each out in a child process."""

import logging
import signal
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress

from chainwf.core.errors import ChainwfError, Problem
from chainwf.core.folders import locked, remove_abandoned
from chainwf.service import log_lines, state_keys
from chainwf.service.accounts import quotas
from chainwf.service.accounts.access import home_of
from chainwf.service.metadata.store import Row, Store
from chainwf.service.metadata.tables import runs, stages
from chainwf.service.refusals import NoRoom, StoreAway
from chainwf.service.runs import history, queue
from chainwf.service.runs.shared_runs import RunSharing
from chainwf.service.sandbox import pool
from chainwf.service.sandbox.tasks import runs as tasks

_POLL_SECONDS = 0.2
_BEAT_SECONDS = 0.4
_COMMIT_SECONDS = 20
_ESTABLISHED_AFTER_REPORTS = 10

_log = logging.getLogger(__name__)


class _Stop(Exception):
    pass


class Worker:
    """Runs up to `slots` at once, and any streams. When `stopping` is set, it hands them back to the queue."""

    def __init__(self, store: Store, stopping: threading.Event, slots: int, memory: int, lease: float) -> None:
        self.store, self.stopping, self.memory, self.lease = store, stopping, memory, lease
        self._slots = slots
        self._threads: list[threading.Thread] = []

    def step(self) -> None:
        self.store.queued.wait(_POLL_SECONDS)
        self.store.queued.clear()
        queue.expire(self.store)
        while not self.stopping.is_set():
            is_full = sum(thread.name.startswith("run") for thread in self._threads) >= self._slots
            if not (run := queue.claim(self.store, self.lease, only_streams=is_full)):
                return
            name = f"{'stream' if run['stream'] else 'run'} {run['id']}"
            thread = threading.Thread(target=self._carry_out, args=(run,), name=name, daemon=True)
            self._threads.append(thread)
            thread.start()

    def join(self) -> None:
        for thread in list(self._threads):
            thread.join(_COMMIT_SECONDS + 5)

    def _carry_out(self, run: Row) -> None:
        log_lines.RUN.set(run["id"])
        _log.info("run started", extra={"facts": {"workspace": run["workspace"], "workflow": run["workflow"]}})
        try:
            with suppress(queue.Lost):
                _Attempt(self, run).carry_out()
        except Exception:
            _log.exception("run %s was dropped, and will be taken up when its lease ends", run["id"])
        finally:
            self._threads.remove(threading.current_thread())
            self.store.queued.set()


class _Attempt:
    def __init__(self, worker: Worker, run: Row) -> None:
        self._worker, self._run = worker, run
        self._folder = home_of(worker.store, run["workspace"]) / "runs" / run["id"]
        self._shares: Mapping[str, float | None] = {}
        self._beaten = time.monotonic()
        self._unwanted_since: float | None = None
        self._locks = ExitStack()
        self._reports = 0

    def carry_out(self) -> None:
        store, run = self._worker.store, self._run
        answers = {
            **pool.answers_for(store, run["workspace"]),
            "state key": lambda name: state_keys.of_run(store, run["id"]),
            "permit": self._permit,
            "event": self._record,
            "printed": self._print,
            "charts": self._note_charts,
            "defaults": self._note_defaults,
            "progress": self._note_progress,
        }
        self._folder.mkdir(parents=True, exist_ok=True)
        child = pool.Child(pool.limits_for(store, run["workspace"], run["user"], self._worker.memory))
        try:
            is_done = self._call(child, answers)
        except NoRoom as error:
            remove_abandoned(self._folder.parents[1])
            self._settle("failed", error.problems)
        except StoreAway as error:
            self._interrupt(str(error))
        except ChainwfError as error:
            if self._is_established:
                self._interrupt(f"the stream failed, and starts again: {error}")
                return
            self._settle("failed", error.problems)
        except _Stop:
            self._settle(None)
        except pool.Died as death:
            self._handle_death(death, child.limits.memory)
        else:
            self._settle("succeeded") if is_done else self._leave_to_the_server()

    def _call(self, child: pool.Child, answers: pool.Answers) -> bool:
        shared, run, sharing = self._worker.store.shared, self._run, None
        with self._locks, ExitStack() as ending:
            if shared and not run["stream"]:
                sharing = ending.enter_context(RunSharing(shared, self._folder.parents[1], run, self._keep_lease))
                answers = {
                    **answers,
                    "hold files": sharing.hold,
                    "release files": sharing.release,
                    "share": sharing.share,
                }
            ending.callback(child.kill)
            quotas.require_room(self._worker.store, run["workspace"])
            if sharing and not sharing.fetch():
                return False
            is_done = child.call(tasks.run, (run, bool(sharing)), answers, self._tick)
            if sharing:
                sharing.share()
            return is_done

    def _leave_to_the_server(self) -> None:
        with queue.holding(self._worker.store, self._run, self._worker.lease) as (writing, now):
            history.log(writing, now["id"], "info", "it needs the server's own disk, and waits for a worker there")
            writing.update(runs, {"id": now["id"]}, options=now["options"] | {"needs_home": "yes"})
            queue.settle(writing, now, now["wanted"] or "queued")

    def _settle(self, outcome: str | None, problems: Sequence[Problem] = ()) -> None:
        with queue.holding(self._worker.store, self._run, self._worker.lease) as (writing, now):
            if outcome is None:
                queue.settle(writing, now, now["wanted"] or "interrupted")
            elif now["revision"] != self._run["revision"]:  # Nodes were added.
                queue.settle(writing, now, now["wanted"] or "queued")
            else:
                queue.settle(writing, now, outcome, problems)

    def _handle_death(self, death: pool.Died, memory: int) -> None:
        """A process that was killed from outside is tried again; one that ended itself would only do so again."""
        if death.status in (-signal.SIGKILL, -signal.SIGTERM, 255, None):  # 255: the process that forked it has gone.
            self._interrupt("its process was killed")
        elif self._is_established:
            self._interrupt(f"its process crashed with status {death.status}")
        else:
            hint = f"it may have run out of memory: the limit is {memory / 1e9:g} GB"
            problem = Problem(message=f"the run's process crashed with status {death.status}", hint=hint)
            self._settle("failed", [problem])

    def _interrupt(self, cause: str) -> None:
        with queue.holding(self._worker.store, self._run, self._worker.lease) as (writing, now):
            queue.interrupt(writing, now, cause, queue.MAX_CRASHES)

    def _keep_lease(self) -> None:
        if time.monotonic() - self._beaten > _BEAT_SECONDS or self._worker.stopping.is_set():
            self._beat()

    def _tick(self) -> None:
        self._keep_lease()
        self._stop_if_full()
        if self._unwanted_since is not None:
            # The child holds this lock while it commits an output. That is left to finish.
            with suppress(BlockingIOError):
                self._locks.enter_context(locked(self._folder, wait=False))
                raise _Stop
            if time.monotonic() - self._unwanted_since > _COMMIT_SECONDS:
                raise _Stop

    def _stop_if_full(self) -> None:
        """Between two commits, so that every output stays whole."""
        try:
            quotas.require_room(self._worker.store, self._run["workspace"])
        except NoRoom:
            with suppress(BlockingIOError):
                self._locks.enter_context(locked(self._folder, wait=False))
                raise

    def _permit(self) -> None:
        """An output is about to be committed. Its draft is on the disk already."""
        self._beat()
        quotas.require_room(self._worker.store, self._run["workspace"], exactly=not self._run["stream"])

    def _beat(self) -> None:
        with queue.holding(self._worker.store, self._run, self._worker.lease) as (writing, now):
            for name, share in self._shares.items():
                writing.update(stages, {"run": now["id"], "name": name, "state": "running"}, progress=share)
        self._beaten, self._shares = time.monotonic(), {}
        is_unwanted = now["wanted"] or self._worker.stopping.is_set()
        self._unwanted_since = (self._unwanted_since or self._beaten) if is_unwanted else None

    def _note_progress(self, shares: Mapping[str, float | None]) -> None:
        self._shares = shares

    def _record(self, event: Row) -> None:
        with queue.holding(self._worker.store, self._run, self._worker.lease) as (writing, now):
            history.record(writing, now["id"], event)
            self._reports += event["kind"] == "Streamed"
            if self._reports == _ESTABLISHED_AFTER_REPORTS:
                writing.update(runs, {"id": now["id"]}, interruptions=0)

    @property
    def _is_established(self) -> bool:
        """A stream that has worked for a while is started again whatever ends it, and its past is forgiven."""
        return self._reports >= _ESTABLISHED_AFTER_REPORTS

    def _note_charts(self, nodes: list[str]) -> None:
        with queue.holding(self._worker.store, self._run, self._worker.lease) as (writing, now):
            writing.update(runs, {"id": now["id"]}, charts=nodes)

    def _note_defaults(self, values: dict[str, str]) -> None:
        with queue.holding(self._worker.store, self._run, self._worker.lease) as (writing, now):
            writing.update(runs, {"id": now["id"]}, defaults=values)

    def _print(self, line: str) -> None:
        with queue.holding(self._worker.store, self._run, self._worker.lease) as (writing, now):
            history.log(writing, now["id"], "info", line)
