"""The command line: one module a command, each of which parses, calls and prints."""

import gc
import io
import os
import signal
import sys
import threading
from contextlib import suppress
from types import FrameType

from chainwf.core.start_up import claim_process

_INTERRUPT_SECONDS = 1.5


def main() -> None:
    # Imports make many objects and no garbage; collecting during them costs a tenth of the start-up.
    gc.set_threshold(200_000, 20, 100)
    claim_process()
    stopped: list[int] = []

    def stop(number: int, frame: FrameType | None) -> None:
        if not stopped:
            stopped.append(128 + number)
            threading.Timer(_INTERRUPT_SECONDS, os._exit, stopped).start()
            raise KeyboardInterrupt

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        from chainwf.cli.app import dispatch

        status = dispatch(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:  # As after `| head`.
        status = 128 + signal.SIGPIPE
    except BaseException:
        if not stopped:
            raise
    if stopped:
        print("chainwf: interrupted; no output was left half written", file=sys.stderr)
        status = stopped[0]
    _leave(status)


def _leave(status: int) -> None:
    """End without waiting for threads that were left behind, or for the interpreter to free everything."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    if status < 128 and any(name.startswith("chainwf_node_") for name in sys.modules) and threading.active_count() == 1:
        sys.exit(status)  # A user's Python may have files to flush.
    os._exit(status)
