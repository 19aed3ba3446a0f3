"""A run's folder in the staging area. It goes when the run ends, however that happens."""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from chainwf.core.remote_path import RemotePath, discard, remove

BEAT_SECONDS = 30
ABANDONED_SECONDS = 900
_ALIVE = ".alive"
_JANITOR = """import pickle, sys, time
job = sys.stdin.buffer.read()
for pause in (0, 5, 30):  # Executors may write on for a moment.
    time.sleep(pause)
    pickle.loads(job)()"""


@contextmanager
def staged_folder(staging: RemotePath) -> Iterator[RemotePath]:
    """If this process is killed, another one removes the folder. If the machine is lost, a later run does."""
    folder, ended = staging / "runs" / os.urandom(8).hex(), threading.Event()
    alive = folder.with_suffix(_ALIVE)
    alive.write_bytes(b"")
    _sweep(alive)

    def beat() -> None:
        while not ended.wait(BEAT_SECONDS):
            with suppress(OSError):
                alive.write_bytes(b"")

    threading.Thread(target=beat, daemon=True).start()
    janitor = _janitor(folder)
    try:
        yield folder
    finally:
        ended.set()
        with suppress(OSError):
            _remove(folder)
            janitor.kill()
            janitor.wait()
        assert janitor.stdin
        janitor.stdin.close()


def _janitor(folder: RemotePath) -> "subprocess.Popen[bytes]":
    """It starts work when its input ends, which the death of this process brings about."""
    quiet = subprocess.DEVNULL
    janitor = subprocess.Popen(
        [sys.executable, "-c", _JANITOR], stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    )
    assert janitor.stdin
    janitor.stdin.write(pickle.dumps(partial(_remove, folder)))
    janitor.stdin.flush()
    return janitor


def _remove(folder: RemotePath) -> None:
    remove(folder)
    remove(folder.with_suffix(_ALIVE))


def _sweep(own: RemotePath) -> None:
    """Ages are by the store's clock. A run marks itself as alive before it makes its folder."""
    oldest = own.info().mtime_ns - ABANDONED_SECONDS * 10**9
    for folder in {path.with_suffix("") for path in own.parent.iterdir() if not path.name.startswith(".")}:
        mark = folder.with_suffix(_ALIVE)
        if not (info := mark.info()).is_file or info.mtime_ns < oldest:
            discard(folder)
            discard(mark)
