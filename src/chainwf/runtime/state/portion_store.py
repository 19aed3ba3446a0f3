"""What an incremental run keeps of one stage: a result for each portion, under a key that stands for all its inputs.

No entry is ever changed, so a run may be killed at any moment, and one that is missing is just computed again.
"""

import os
import shutil
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any, TypeVar

from chainwf.connectors.files import atomic
from chainwf.core.folders import data_home, locked
from chainwf.core.plan.relations import RowCounts
from chainwf.core.workflow.graph import Ref
from chainwf.planner.keys import SHORT, digest
from chainwf.runtime.stages import StageResult
from chainwf.runtime.state import seals
from chainwf.runtime.state.cache import DAMAGED, link

VERSION = 1
_INDEX = "index.json"
_SAVING_SECONDS = 5

Fact = TypeVar("Fact")


@dataclass(frozen=True)
class PortionResult:
    key: str
    rows: int
    files: tuple[Path, ...]
    tallies: Mapping[str, RowCounts]


def folder_of(ref: Ref, state: Path) -> Path:
    return state / digest(str(ref), SHORT)


def size_of(folder: Path) -> str:
    """For people. Empty if it holds nothing."""
    size = 0
    with suppress(OSError):
        size = sum(entry.stat().st_size for entry in os.scandir(folder))
    return f"{size / 1e6:,.0f} MB" if size >= 1e7 else f"{size / 1e3:,.0f} kB" if size else ""


def remove_others(state: Path, stages: Collection[Ref]) -> None:
    """The folders of stages that the workflow no longer has."""
    for folder in set(state.glob("*")) - {folder_of(ref, state) for ref in stages}:
        with suppress(OSError), locked(folder, wait=False):
            shutil.rmtree(folder)
            _marker(folder).unlink()


class PortionStore:
    """Entries that the `run` has not asked for are removed once it has gone through the stage."""

    def __init__(self, folder: Path, run: str, salt: str, warn: Callable[[str], None]) -> None:
        self.folder, self._run, self._salt, self._warn = folder, run, salt, warn
        self.notes: dict[str, Any] = {}
        self._entries: dict[str, dict[str, Any]] = {}
        self._saved, self._has_warned = time.monotonic(), False

    @contextmanager
    def held(self, refresh: bool) -> Iterator[None]:
        """With `refresh`, nothing of earlier runs is used."""
        self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        with locked(self.folder):
            self._load(refresh)
            try:
                yield
                self._entries = {key: entry for key, entry in self._entries.items() if entry["run"] == self._run}
            finally:
                self._save()
                names = {_INDEX, *(seal[0] for entry in self._entries.values() for seal in entry["files"])}
                for name in set(os.listdir(self.folder)) - names:
                    (self.folder / name).unlink()

    def find(self, key: str) -> PortionResult | None:
        if (entry := self._entries.get(key)) is None:
            return None
        if not seals.are_intact(self.folder, entry["files"]):
            self._report_damage()
            del self._entries[key]
            return None
        entry["run"], files = self._run, tuple(self.folder / seal[0] for seal in entry["files"])
        return PortionResult(
            key, entry["rows"], files, {name: RowCounts(*own) for name, own in entry["tallies"].items()}
        )

    def keep(self, key: str, result: StageResult) -> PortionResult:
        files = []
        for part in result.stored.local_parts if result.stored else ():
            link(part, file := self.folder / f"{os.urandom(12).hex()}.parquet")
            atomic.flush(file)
            files.append(file)
        tallies = {name: astuple(counts) for name, counts in result.tallies.items()}
        self._put(key, rows=result.rows, tallies=tallies, files=list(map(seals.seal_of, files)))
        return PortionResult(key, result.rows, tuple(files), result.tallies)

    def fact(self, key: str, find: Callable[[], Fact]) -> Fact:
        """A value for JSON, which is found only if it is not known."""
        if key not in self._entries:
            self._put(key, value=find(), files=[])
        self._entries[key]["run"] = self._run
        value: Fact = self._entries[key]["value"]
        return value

    def _put(self, key: str, **entry: object) -> None:
        self._entries[key] = {"run": self._run, **entry}
        if time.monotonic() - self._saved > _SAVING_SECONDS:
            self._save()

    def _load(self, refresh: bool) -> None:
        try:
            index = seals.unsealed((self.folder / _INDEX).read_bytes())
        except (FileNotFoundError, ValueError) as error:
            if not refresh and (isinstance(error, ValueError) or _marker(self.folder).exists()):
                self._report_damage()
            return
        if (index["version"], index["salt"]) == (VERSION, self._salt) and (not refresh or index["run"] == self._run):
            self._entries, self.notes = index["entries"], index["notes"]

    def _save(self) -> None:
        index = {"version": VERSION, "salt": self._salt, "run": self._run, "notes": self.notes}
        (draft := self.folder / "draft.json").write_text(seals.sealed(index | {"entries": self._entries}))
        draft.replace(self.folder / _INDEX)
        self._saved = time.monotonic()
        with suppress(OSError):
            _marker(self.folder).parent.mkdir(parents=True, exist_ok=True)
            _marker(self.folder).touch()

    def _report_damage(self) -> None:
        if not self._has_warned:
            self._has_warned = True
            self._warn(DAMAGED)


def _marker(folder: Path) -> Path:
    """An empty file outside the cache, by which state that is lost can be told from state that never was."""
    return data_home() / "incremental" / f"{folder.parent.name}-{folder.name}"
