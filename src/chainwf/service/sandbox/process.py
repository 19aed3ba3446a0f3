"""A child's life: confine itself, then do tasks until its parent goes."""

import gc
import os
import resource
import signal
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from chainwf.core.confinement import Confinement, confine
from chainwf.core.errors import ChainwfError, NodeError, Problem, RunError, storable
from chainwf.service.refusals import Refusal

_INHERITED = (
    "PATH",
    "HOME",
    "LANG",
    "LC_",
    "TZ",
    "TMPDIR",
    "JAVA_",
    "SPARK_",
    "PYSPARK_",
    "HADOOP_",
    "PYTHON",
    "SSL_",
    "GRPC_",
)
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
_ENGINE_SHARE = 0.6
_NICEST = 19
_STACK_BYTES = 8 << 20
_LONGEST_TEXT = 5_000


class TaskContext:
    """A task's first argument. Any thread may ask."""

    def __init__(self, channel: Connection, confinement: Confinement, memory: int) -> None:
        self.home, self.files = confinement.home, confinement.files
        self.memory, self.spill = memory, confinement.home / "cache" / "spill"
        self.engine_memory = int(memory * _ENGINE_SHARE)
        self._channel = channel
        self._lock = threading.RLock()
        self._hidden = {f"{self.files}/": "", str(self.files): ".", f"{self.home}/": ""}

    def ask(self, kind: str, *arguments: object) -> Any:
        with self._lock:
            self._channel.send((kind, arguments))
            answer = self._channel.recv()
        if isinstance(answer, Exception):
            raise answer
        return answer

    def run_folder(self, id: str) -> Path:
        """Another machine may have carried the run out."""
        self.ask("fetch run", id)
        return self.home / "runs" / id

    def connection(self, name: str) -> str | None:
        url: str | None = self.ask("connection", name)
        if url:
            self._hidden[url.removeprefix("secret:")] = "(secret)"
        return url

    def cleaned(self, text: str) -> str:
        """Fit to be stored and shown: without secrets, the server's own paths, or what a database refuses."""
        for hidden, shown in list(self._hidden.items()):
            text = text.replace(hidden, shown)
        return storable(text[:_LONGEST_TEXT])

    def problem(self, problem: Problem) -> Problem:
        texts: dict[str, Any] = {name: getattr(problem, name) for name in ("message", "hint", "file", "node")}
        texts |= {name: self.cleaned(text) for name, text in texts.items() if text}
        return replace(problem, **texts)


def serve(
    channel: Connection, lifeline: Connection, confinement: Confinement, memory: int, is_background: bool
) -> None:
    if is_background:  # Linux may give each session an equal share of the processors, whatever its priority.
        os.setpgid(0, 0)
        os.nice(_NICEST)
    else:
        os.setsid()
    threading.Thread(target=_end_with_parent, args=(lifeline,), daemon=True).start()
    for name in [name for name in os.environ if not name.upper().startswith((*_INHERITED, *_PROXIES))]:
        del os.environ[name]
    os.environ["CHAINWF_HOME"] = str(confinement.home)
    confine(confinement)
    _limit(memory)
    context = TaskContext(channel, confinement, memory)
    with suppress(EOFError, OSError):
        while True:
            task, arguments = channel.recv()
            # For each task, since the workspace may have been deleted and made anew while this process was idle.
            confinement.files.mkdir(parents=True, exist_ok=True)
            os.chdir(confinement.files)
            channel.send(_outcome(context, task, arguments))
            # A finished task's engine, with its threads and files, hangs in cycles. Collections are rare here.
            gc.collect(1)


def _outcome(
    context: TaskContext, function: Callable[..., object], arguments: tuple[object, ...]
) -> tuple[str, object]:
    try:
        return "done", function(context, *arguments)
    except Refusal as refusal:
        return "raised", refusal
    except ChainwfError as error:
        kind = RunError if isinstance(error, RunError) else type(error)
        return "raised", kind(map(context.problem, error.problems))
    except NodeError as error:
        problem = Problem(message=error.message, hint=error.hint)
    except MemoryError:
        problem = Problem(
            message=f"out of memory: the limit is {context.memory / 1e9:g} GB", hint="an admin can raise it"
        )
    except Exception as error:
        traceback.print_exc()
        problem = Problem(message=f"chainwf failed: {type(error).__name__}: {error}")
    return "raised", RunError([context.problem(problem)])


def _end_with_parent(lifeline: Connection) -> None:
    lifeline.poll(None)
    os.killpg(0, signal.SIGKILL)


def _limit(memory: int) -> None:
    """The kernel counts each thread's whole stack, although little of it is ever touched."""
    stacks = _STACK_BYTES * (32 + 6 * (os.cpu_count() or 1))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # The server's own limit is lower.
        resource.setrlimit(resource.RLIMIT_DATA, (memory + stacks, memory + stacks))
    with suppress(OSError):  # If the machine runs out, Linux should choose this process and not the server.
        Path("/proc/self/oom_score_adj").write_text("1000")
