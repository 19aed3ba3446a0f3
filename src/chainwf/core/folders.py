"""Where chainwf keeps its own files, and scratch folders that outlive no process for long."""

import fcntl
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from chainwf.core.errors import invalid

_RUN_SCRATCH = re.compile(r"(\.chainwf-.*|run|spool|process)-[0-9a-f]{16}")


def cache_home() -> Path:
    """The folder for what can be computed again."""
    if home := os.environ.get("CHAINWF_HOME"):
        return Path(home).expanduser().absolute() / "cache"
    import platformdirs

    return platformdirs.user_cache_path("chainwf")


def data_home() -> Path:
    """The folder for what must be kept."""
    if home := os.environ.get("CHAINWF_HOME"):
        return Path(home).expanduser().absolute()
    import platformdirs

    return platformdirs.user_data_path("chainwf")


def portable(path: Path) -> str:
    """A name for a path that stays the same when the data folder that holds it is restored elsewhere."""
    path, home = path.resolve(), data_home().resolve()
    return str(path.relative_to(home) if path.is_relative_to(home) else path)


def built(part: str) -> Path:
    """What the package's build made from `web`."""
    return Path(__file__).parents[1] / "built" / part


@contextmanager
def locked(folder: Path, *, wait: bool = True) -> Iterator[None]:
    """Exclude other processes and threads that lock the same folder."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(descriptor)


class Scratch:
    """A private folder, locked while its owner lives.

    Making one removes the unlocked ones with the same prefix, which killed processes left behind.
    """

    def __init__(self, parent: Path, prefix: str) -> None:
        parent.mkdir(parents=True, exist_ok=True)
        self.path = parent / f"{prefix}{os.urandom(8).hex()}"
        with locked(parent):
            _remove_unlocked(other for other in parent.iterdir() if other.name.startswith(prefix))
            self.path.mkdir(mode=0o700)
            self._lock: int | None = os.open(self.path, os.O_RDONLY)
            fcntl.flock(self._lock, fcntl.LOCK_EX)

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, *error: object) -> None:
        self.remove()

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
        lock, self._lock = self._lock, None
        if lock is not None:
            os.close(lock)


def _remove_unlocked(folders: Iterable[Path]) -> None:
    for folder in folders:
        with suppress(OSError), locked(folder, wait=False):
            shutil.rmtree(folder)


def remove_abandoned(root: Path) -> None:
    """Remove the drafts, spilled rows and other scratch that killed runs left anywhere under a folder."""
    for parent, folders, _ in os.walk(root):
        if found := [Path(parent, name) for name in folders if _RUN_SCRATCH.fullmatch(name)]:
            with suppress(OSError), locked(Path(parent)):
                _remove_unlocked(found)


def run_folder() -> Scratch:
    try:
        return Scratch(cache_home() / "runs", "run-")
    except OSError as error:
        message = f"cannot write in {cache_home()}: {error.strerror}"
        raise invalid(message, "set CHAINWF_HOME to a folder for chainwf's own files") from None


def process_folder() -> Path:
    """Scratch for as long as this process lives. On an executor, whose user may have no home, it is Spark's."""
    spark = os.environ.get("SPARK_LOCAL_DIRS") if "PYTHON_WORKER_FACTORY_SECRET" in os.environ else None
    return _scratch_in(Path(spark.partition(",")[0]) if spark else cache_home() / "spools", os.getpid()).path


@cache
def _scratch_in(parent: Path, process: int) -> Scratch:
    return Scratch(parent, "process-")


@contextmanager
def temporary_folder(parent: Path | None = None) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix=".", dir=parent or process_folder(), ignore_cleanup_errors=True) as folder:
        yield Path(folder)
