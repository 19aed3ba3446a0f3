"""What makes a run durable: it keeps each finished stage, and commits each output once however often it starts."""

import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from chainwf.connectors.files import atomic
from chainwf.core.folders import locked
from chainwf.core.plan.sink import Sink
from chainwf.core.workflow.graph import Ref
from chainwf.planner.keys import definition_keys, digest
from chainwf.planner.passes.chainer import Chained
from chainwf.runtime.state.cache import link


class Sharing(Protocol):
    """For a run whose folder and whose workspace's files are also on other machines."""

    def holding_files(self) -> AbstractContextManager[None]: ...

    def share(self) -> None: ...


@dataclass(frozen=True)
class RunStore:
    """`permit` raises unless this process still holds the run. `redone` gives some nodes a new key."""

    folder: Path
    token: str
    permit: Callable[[], None]
    redone: Mapping[str, str] = field(default_factory=dict)
    sharing: Sharing | None = None
    _append_keys: dict[str, str] = field(default_factory=dict, init=False)

    @property
    def stages(self) -> Path:
        return stages_in(self.folder)

    def open(self, earlier: Path | None = None) -> None:
        """Make the folder. A new one starts with the stages and the commits of an `earlier` run."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with locked(self.folder):
            (self.folder / "commits").mkdir(exist_ok=True)
            if earlier and stages_in(earlier).is_dir() and not self.stages.exists():
                for file in (earlier / "commits").glob("*"):
                    (self.folder / "commits" / file.name).touch()
                shutil.rmtree(draft := self.folder / "draft", ignore_errors=True)
                link(stages_in(earlier), draft)
                draft.rename(self.stages)

    @contextmanager
    def held(self) -> Iterator[None]:
        """The lock orders changes with those of a process that has lost the run and does not know it yet."""
        with locked(self.folder):
            self.permit()
            yield
            self._share()

    def commit(self, sink: Sink, token: str) -> None:
        with self.held():
            token = self._first_token(token)
            mark = self.folder / "commits" / digest(token)
            if not mark.exists():
                with self.sharing.holding_files() if self.sharing and not sink.is_remote else nullcontext():
                    sink.commit(token)
                mark.touch()
                atomic.flush(mark.parent)
                self._share()
            sink.forget(token)

    def keys(self, chained: Chained) -> dict[Ref, str]:
        keys = definition_keys(chained.plan, self.redone)
        self._append_keys.update({str(ref): key for ref, key in keys.items() if chained.plan.ops[ref].appends})
        return keys

    def _share(self) -> None:
        if self.sharing:
            self.sharing.share()

    def _first_token(self, token: str) -> str:
        """An append that failed may have arrived, in part or whole. So a rerun repeats it under the same token.

        The note of who began it is all in a file's name, which needs no room on a full disk.
        """
        ref, commits = token.removeprefix(f"{self.token} "), self.folder / "commits"
        if not (key := self._append_keys.get(ref)):
            return token
        for note in commits.glob(f"{digest(ref)}.*"):
            _, noted_key, run = note.name.split(".", 2)
            if noted_key == key:
                return f"{run} {ref}"
            note.unlink()
        (commits / f"{digest(ref)}.{key}.{self.token}").touch()
        atomic.flush(commits)
        self._share()
        return token


def stages_in(run: Path) -> Path:
    return run / "stages"
