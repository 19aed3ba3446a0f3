"""The memory, the disk and the threads that a kernel works with."""

import os
import shutil
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import IO, Any, TypeVar

import numpy as np

from chainwf.algorithms.models.matrices import Array
from chainwf.core.errors import NodeError
from chainwf.core.folders import process_folder
from chainwf.core.plan.engine import Result

BLOCK_EDGES = 1_500_000
_BYTES_A_BLOCKS_EDGE = 100
"""With all that a thread computes from it."""
_MOST_KEPT_BYTES = 300 * 10**6
_MAX_THREADS = 8

Item = TypeVar("Item")


@dataclass(frozen=True)
class GraphSpace:
    memory: int

    @property
    def block_edges(self) -> int:
        return min(BLOCK_EDGES, max(self.memory // (8 * _BYTES_A_BLOCKS_EDGE), 10_000))

    def in_parallel(self, task: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """In order, and only a little ahead of the caller."""
        threads = max(
            1, min(os.cpu_count() or 1, _MAX_THREADS, self.memory // (4 * _BYTES_A_BLOCKS_EDGE * self.block_edges))
        )
        waiting: deque[Future[Result]] = deque()
        with ThreadPoolExecutor(threads) as pool:
            for item in items:
                waiting.append(pool.submit(task, item))
                if len(waiting) > threads:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()

    def spill(self) -> "Spill":
        return Spill(min(self.memory // 16, _MOST_KEPT_BYTES))


def require_disk(needed: float, what: str) -> None:
    if needed > (free := shutil.disk_usage(process_folder()).free):
        message = f"{what} needs about {needed / 1e9:.2g} GB of disk, and {free / 1e9:.2g} GB are free"
        raise NodeError(message, "make room, or set CHAINWF_HOME to a folder on a larger disk")


@dataclass(frozen=True)
class Spilled:
    """An array in a file, which is read by slicing. Mapping it would count against the process's memory."""

    file: IO[bytes]
    offset: int
    dtype: np.dtype[Any]
    length: int

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, places: slice) -> Array:
        start, stop, _ = places.indices(self.length)
        values = np.empty(max(stop - start, 0), self.dtype)
        left, offset = values.data.cast("B"), self.offset + start * self.dtype.itemsize
        while left:
            count = os.preadv(self.file.fileno(), [left], offset)
            left, offset = left[count:], offset + count
        return values


class Spill:
    """Keeps arrays in memory up to a budget, and the others in a file that goes with the last of them."""

    def __init__(self, budget: int) -> None:
        self._budget, self._lock = budget, threading.Lock()
        self._file: IO[bytes] | None = None

    def keep(self, values: Array) -> Array | Spilled:
        with self._lock:
            if values.nbytes <= self._budget:
                self._budget -= values.nbytes
                return values
            self._file = self._file or tempfile.TemporaryFile(dir=process_folder())  # noqa: SIM115
            offset = self._file.tell()
            try:
                self._file.write(np.ascontiguousarray(values).data)
                self._file.flush()
            except OSError as error:
                raise NodeError(f"cannot put edges aside in {process_folder().parent}: {error.strerror}") from None
            return Spilled(self._file, offset, values.dtype, len(values))
