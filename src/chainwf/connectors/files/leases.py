"""One writer at a time changes a remote folder.

Arrow has no conditional put. So a writer puts a file of its own, and goes on only if a listing then shows no other's.
"""

import os
import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from chainwf.core.remote_path import RemotePath

LEASE = "_chainwf.lease-"
LEASE_SECONDS = 20
"""After so long, a lease is taken for that of a writer who has died."""


class Lease:
    def __init__(self, system: Any, folder: str, holder: str) -> None:
        self._system, self._folder, self._path = system, folder, f"{folder}/{LEASE}{holder}"
        self._since = 0.0

    def take(self) -> bool:
        """Ages are by the store's clock."""
        from pyarrow import fs

        self._since = time.monotonic()
        self._system.open_output_stream(self._path, compression=None).close()
        listed = self._system.get_file_info(fs.FileSelector(self._folder))
        times = {info.path: info.mtime_ns / 1e9 for info in listed if info.base_name.startswith(LEASE)}
        if (now := times.pop(self._path, None)) is None or any(now - t < LEASE_SECONDS for t in times.values()):
            return False
        for path in times:
            with suppress(OSError):
                self._system.delete_file(path)
        return True

    def renew(self) -> None:
        """Before each change."""
        age = time.monotonic() - self._since
        if age > LEASE_SECONDS * 0.75 or (age > LEASE_SECONDS / 4 and not self.take()):
            raise TimeoutError("the store was so slow that another writer may have changed the folder; run again")

    def release(self) -> None:
        with suppress(OSError):  # Then it expires.
            self._system.delete_file(self._path)


class KeptLease(Lease):
    """One that a thread renews until it is released."""

    def __init__(self, folder: RemotePath) -> None:
        super().__init__(folder.system, folder.path, os.urandom(8).hex())
        self._released, self._lock = threading.Event(), threading.Lock()

    def wait(self, patience: float) -> bool:
        """Whether it was taken. It waits at least as long as the lease of one who has died lasts."""
        deadline = time.monotonic() + max(patience, 1.25 * LEASE_SECONDS)
        while not self.take():
            super().release()
            if time.monotonic() > deadline:
                return False
            time.sleep(random.uniform(0.05, 0.5))
        threading.Thread(target=self._keep, daemon=True).start()
        return True

    def renew(self) -> None:
        if time.monotonic() - self._since > LEASE_SECONDS * 0.75:
            raise TimeoutError("the store was away so long that another process may have taken over; start again")

    def release(self) -> None:
        with self._lock:
            self._released.set()
        super().release()

    def _keep(self) -> None:
        while not self._released.wait(LEASE_SECONDS / 10):
            with self._lock, suppress(OSError):
                if not self._released.is_set():
                    self.renew()
                    began = time.monotonic()
                    self._system.open_output_stream(self._path, compression=None).close()
                    self._since = began


@contextmanager
def leased(system: Any, folder: str, holder: str) -> Iterator[Lease]:
    """A `holder` that comes again after a crash need not wait for its own lease."""
    lease = Lease(system, folder, holder)
    try:
        while not lease.take():
            lease.release()
            time.sleep(random.uniform(0.05, 1))
        yield lease
    finally:
        lease.release()
