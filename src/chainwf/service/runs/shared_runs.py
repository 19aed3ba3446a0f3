"""A worker's part in the state that machines share: it fetches what a run needs, and sends what the run has done."""

import shutil
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from pathlib import Path

from chainwf.service.metadata.store import Row
from chainwf.service.shared_state import SharedState

_TICK_SECONDS = 0.1


class RunSharing(ExitStack):
    """`beat` keeps the run's lease while files are on their way."""

    def __init__(self, shared: SharedState, home: Path, run: Row, beat: Callable[[], None]) -> None:
        super().__init__()
        self._shared, self._beat = shared, beat
        self._workspace, self._run = shared.workspace(home), shared.run(home, run["id"])
        self._earlier = run["earlier"] and shared.run(home, run["earlier"])
        self._holding = ExitStack()
        self.callback(self._let_go)
        if not shared.is_home:
            self.callback(self._tidy)

    def fetch(self) -> bool:
        """False if what it takes over from an earlier run is only on the server."""
        while not self._shared.is_home and not self._workspace.exists():  # The server sends it within seconds.
            self._patiently(lambda: time.sleep(0.5))
        for act in (self._workspace.sync, self._run.pull, *([self._earlier.pull] if self._earlier else [])):
            self._patiently(act)
        return self._shared.is_home or not self._earlier or self._earlier.exists()

    def hold(self) -> None:
        """Before the run changes one of the workspace's files."""
        self._patiently(lambda: self._holding.enter_context(self._workspace.held()))

    def release(self) -> None:
        self._patiently(self._holding.close)

    def share(self) -> None:
        """The outputs go first, so that no stage counts as done without its own."""
        self._patiently(self._workspace.sync)
        self._patiently(self._run.sync)

    def _patiently(self, act: Callable[[], object]) -> None:
        with ThreadPoolExecutor(1) as pool, self._shared.reporting():
            future = pool.submit(act)
            while not wait([future], _TICK_SECONDS).done:
                self._beat()
            future.result()

    def _let_go(self) -> None:
        """If the run has died within a commit, what it did to this copy is sent, or nothing if it did nothing."""
        with suppress(OSError):
            self._holding.close()

    def _tidy(self) -> None:
        for mirror in filter(None, (self._run, self._earlier)):
            mirror.record.unlink(missing_ok=True)
            shutil.rmtree(mirror.local, ignore_errors=True)
