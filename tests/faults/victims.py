"""Processes to strike. They are forked from one that has imported everything, so that a new one costs little."""

import multiprocessing
import os
import resource
import signal
import threading
from contextlib import contextmanager, suppress
from multiprocessing import forkserver
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from sites import Site

from faults import lives

CONTEXT = multiprocessing.get_context("forkserver")
PATIENCE_SECONDS = 180
_PRELOADED = """chainwf.service.sandbox.preload chainwf.cli.app chainwf.cli.run chainwf.cli.stream chainwf.cli.progress
    chainwf.service.http.app chainwf.service.http.server chainwf.service.background chainwf.service.sandbox.tasks.logs
    chainwf.connectors.logstore.archive chainwf.connectors.logstore.forwarder chainwf.runtime.streaming.stream alembic.command
    sqlalchemy.dialects.postgresql confluent_kafka httpx httpcore psycopg pymongo pymysql pytest unittest.mock
    faults.forking"""


class Task(NamedTuple):
    """Work that a server or a worker, the `owner`, has given to a `child` process."""

    owner: int
    child: int


class Victim:
    """Like a `Popen`. What it prints reaches the log through a pipe, which a full disk does not stop."""

    def __init__(self, site, function, *arguments):
        ours, theirs = CONTEXT.Pipe(duplex=False)
        self._process = CONTEXT.Process(target=lives.live, args=(site.env, theirs, site.marks, function, arguments))
        self._process.start()
        theirs.close()
        self.pid, self.said = self._process.pid, ""
        self._reader = threading.Thread(target=self._read, args=(ours, site.log), daemon=True)
        self._reader.start()

    def poll(self):
        return self._process.exitcode

    def wait(self):
        self._process.join(PATIENCE_SECONDS)
        assert self.poll() is not None, f"the process does not end: {self.said[-2000:]}"
        self._reader.join()
        return self.poll()

    def kill(self):
        """False if it had ended already."""
        was_alive = self.poll() is None
        self._process.kill()
        return self.wait() == -signal.SIGKILL and was_alive

    def _read(self, pipe, log):
        with pipe, log.open("ab", buffering=0) as file:
            while text := os.read(pipe.fileno(), 2**16):
                file.write(text)
                self.said += text.decode(errors="replace")


class ForkedSite(Site):
    def __init__(self, folder, database="", **connections):
        super().__init__(folder / "home", database)
        self.env |= {f"CHAINWF_CONNECTION_{name.upper()}": url for name, url in connections.items()}
        self.marks = folder / "marks"
        self.marks.mkdir(parents=True)
        self.log.touch()
        CONTEXT.set_forkserver_preload(_PRELOADED.split())
        with mock.patch.dict(os.environ, PYTHONPATH=str(Path(__file__).parents[1])):
            forkserver.ensure_running()

    def start(self, *arguments):
        return self.fork(lives.command, *arguments)

    def fork(self, function, *arguments):
        self.processes = [*self.living(), Victim(self, function, *arguments)]
        return self.processes[-1]

    def kill(self, process):
        process.kill()

    def living(self):
        return [process for process in self.processes if process.poll() is None]

    def tasks(self, name):
        """Those under way."""
        owners = {process.pid for process in self.living()}
        marked = (Task(*map(int, mark.name.split()[1:])) for mark in self.marks.glob(f"{name} *"))
        return sorted(task for task in marked if task.owner in owners)

    def kill_child(self, name, task):
        """False if the task has ended."""
        with suppress(ProcessLookupError):
            if task in self.tasks(name):
                os.kill(task.child, signal.SIGKILL)
                return True
        return False

    @contextmanager
    def full_disk(self, pid, size):
        """No file of the process may be written past this size. Gives a function that tells if it has tried."""
        (mark := self.marks / f"full {pid}").unlink(missing_ok=True)
        _limit_files(pid, size)
        try:
            yield mark.exists
        finally:
            _limit_files(pid, resource.RLIM_INFINITY)


def _limit_files(pid, size):
    with suppress(ProcessLookupError):
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
