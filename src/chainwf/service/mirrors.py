"""Keep a folder the same on machines that share only a staging area.

The area has each version of a file under a name of its own, and one index. Replacing the index is the commit, and
only the holder of the folder's lease does that.
"""

import json
import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from chainwf.connectors.files.leases import KeptLease
from chainwf.core.remote_path import RemotePath, copy, discard, drafted

VERSION = 1
_PATIENCE_SECONDS = 3_600
_log = logging.getLogger(__name__)

Stamp = list[int]
"""A file's size and time, which its copies have too."""


@dataclass(frozen=True)
class Mirror:
    """It covers those `parts` of `local`, or all. `record` notes what this machine had at its last exchange.

    If the index is lost, the `origin` sends all that it has again, and the others follow.
    """

    local: Path
    remote: RemotePath
    record: Path
    is_origin: bool
    parts: Sequence[str] = ("",)

    def exists(self) -> bool:
        return self._index_file.exists()

    def sync(self) -> None:
        """One request, if nothing has changed on either side."""
        index, record = self._index(), self._recorded()
        if index["revision"] != record["revision"] or not index["id"] or self._stamps() != record["files"]:
            with self.held():
                pass

    def pull(self) -> None:
        if (index := self._index())["id"] and index["revision"] != self._recorded()["revision"]:
            with self._leased():
                self._pull()

    @contextmanager
    def held(self) -> Iterator[None]:
        """Within it the folder is up to date, and no other machine's changes come between."""
        with self._leased() as lease:
            index = self._pull()
            yield
            self._push(index, lease)

    @property
    def _index_file(self) -> RemotePath:
        return self.remote / "index.json"

    @contextmanager
    def _leased(self) -> Iterator[KeptLease]:
        if not (lease := KeptLease(self.remote)).wait(_PATIENCE_SECONDS):
            raise TimeoutError(f"another machine has held {self.remote} for an hour")
        try:
            yield lease
        finally:
            lease.release()

    def _index(self) -> dict[str, Any]:
        try:
            index: dict[str, Any] = json.loads(self._index_file.read_bytes())
        except FileNotFoundError:
            return {"id": None, "revision": None, "files": {}}
        if index["version"] > VERSION:
            raise OSError(f"{self._index_file} has version {index['version']}, which needs a newer chainwf")
        return index

    def _recorded(self) -> dict[str, Any]:
        with suppress(FileNotFoundError):
            return dict(json.loads(self.record.read_bytes()))
        return {"id": None, "revision": None, "files": {}}

    def _note(self, index: dict[str, Any]) -> None:
        with drafted(self.record) as draft:
            draft.write_text(json.dumps(index | {"files": {name: file[1:] for name, file in index["files"].items()}}))

    def _stamps(self) -> dict[str, Stamp]:
        """Work in progress is left out, but not the note by which a repeated commit is known."""
        found = {}
        for part in self.parts:
            for folder, folders, names in os.walk(self.local / part):
                folders[:] = [f for f in folders if not f.startswith(".chainwf-") or f.startswith(".chainwf-commit-")]
                for path in (Path(folder, name) for name in names):
                    if stamp := _stamp_of(path):
                        found[str(path.relative_to(self.local))] = stamp
        return found

    def _pull(self) -> dict[str, Any]:
        """All is fetched before anything is replaced, so that a folder of results changes within a moment."""
        index, record = self._index(), self._recorded()
        known = {} if self.is_origin and index["id"] != record["id"] else record["files"]
        there = {name: file[1:] for name, file in index["files"].items()}
        changed = [name for name in {*known, *there} if known.get(name) != there.get(name)]
        changed = [name for name in changed if _stamp_of(self.local / name) != there.get(name)]
        drafts = {name: self._fetched(*index["files"][name]) for name in changed if name in there}
        for name in sorted(changed, key=drafts.__contains__):
            if _stamp_of(path := self.local / name) not in (None, known.get(name)):
                _log.warning("%s was changed on two machines; this one's is kept as a .conflict file", path)
                path.rename(path.with_name(f"{path.name}.conflict-{os.urandom(3).hex()}"))
            if name in drafts:
                path.parent.mkdir(parents=True, exist_ok=True)
                drafts[name].replace(path)
            else:
                _delete(path, self.local)
        self._note(index)
        return index

    def _fetched(self, blob: str, size: int, modified: int) -> Path:
        copy(self.remote / "files" / blob, draft := self.record.with_name(blob))
        os.utime(draft, ns=(modified, modified))
        return draft

    def _push(self, index: dict[str, Any], lease: KeptLease) -> None:
        files = {}
        for name, stamp in self._stamps().items():
            files[name] = index["files"].get(name, [])
            if files[name][1:] != stamp:
                files[name] = [os.urandom(12).hex(), *stamp]
                copy(self.local / name, self.remote / "files" / files[name][0])
        if files == index["files"] and index["id"]:
            return
        new = {"version": VERSION, "id": index["id"] or os.urandom(8).hex(), "revision": os.urandom(8).hex()}
        lease.renew()
        self._index_file.write_bytes(json.dumps(new | {"files": files}).encode())
        self._note(new | {"files": files})
        wanted = {file[0] for file in files.values()}
        for blob in (self.remote / "files").iterdir():
            if blob.name not in wanted:
                discard(blob)


def _stamp_of(path: Path) -> Stamp | None:
    """None unless it is a plain file."""
    with suppress(OSError):
        if path.is_file() and not path.is_symlink():
            return [(status := path.stat()).st_size, status.st_mtime_ns]
    return None


def _delete(file: Path, root: Path) -> None:
    """With the folders that it leaves empty, below the root's own."""
    file.unlink(missing_ok=True)
    with suppress(OSError):
        for folder in file.relative_to(root).parents[:-2]:
            (root / folder).rmdir()
