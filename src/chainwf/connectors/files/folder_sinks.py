"""Write a folder of files that has a manifest."""

import os
import shutil
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from chainwf.connectors.files import atomic, manifest
from chainwf.connectors.files.sinks import Mode, StagingSink, passage_of, require_streamable
from chainwf.connectors.formats.data_file import stamp_of
from chainwf.core.errors import NodeError, listing
from chainwf.core.folders import locked
from chainwf.core.plan.engine import FileTarget, Session
from chainwf.core.plan.relations import Statement
from chainwf.core.plan.schema import Schema
from chainwf.core.plan.sink import Sink

_DESKTOP_LITTER = (".DS_Store", "Thumbs.db", "desktop.ini")
_FILES_LOOKED_AT_A_COMMIT = 50
"""On average. A stream looks at all files of a small folder at each commit, and at those of a large one less often."""


class FolderSink(StagingSink):
    """A folder of files, with a manifest. The files that stay are linked into the new folder."""

    def __init__(self, target: FileTarget, mode: Mode, base: Path) -> None:
        super().__init__(target, mode, base)
        self._unchanged: set[str] = set()
        with self._reporting():
            try:
                self._existing()
            except (NodeError, FileNotFoundError):  # Another run may be replacing the folder just now.
                with locked(self._target.path.parent):
                    self._existing()

    def streaming(self, first: bool) -> Sink:
        require_streamable(self._mode)
        return self if first else GrowingFolder(self._target, "append", self._base)

    @property
    def partition_by(self) -> Sequence[str]:
        return () if self._mode == "append" else self._target.partition_by

    def keep(self, partitions: Collection[Sequence[str | None]]) -> bool:
        with self._reporting():
            self._unchanged = manifest.files_of(manifest.read(self._target.path), partitions)
        return bool(self._unchanged)

    def revision(self) -> str:
        """The token of the last commit, as long as all its files are there."""
        with self._reporting():
            folder = atomic.latest_folder(self._target.path)
            if not (found := manifest.read(folder)):
                return ""
            missing = set(found.files).difference(files_in(folder))
        return "".join(found.tokens[-1:]) + (f" less {len(missing)} files" if missing else "")

    def prepare(self, session: Session, statement: Statement, schema: Schema) -> int:
        with self._reporting():
            rows = session.export(statement, replace(self._target, path=self._stage(schema), is_folder=True))
            self._staged.mkdir(exist_ok=True)
            return rows

    def commit(self, token: str) -> None:
        path, staged = self._target.path, self._staged
        with self._reporting(), locked(path.parent):
            atomic.recover_folder(path, staged.parent)
            before = self._existing()
            if not before or token not in before.tokens:
                written = files_in(staged)
                for name in written:
                    atomic.flush(staged / name)
                kept, schema = self._carry_over(before, written)
                files, tokens = tuple(sorted(written + kept)), manifest.tokens_after(before, token)
                made = manifest.Manifest(self._target.extension, schema, self._target.partition_by, files, tokens)
                made.write(staged)
                atomic.flush(staged / manifest.NAME)
                atomic.replace_folder(staged, path)
        self.abort()

    def _existing(self) -> manifest.Manifest | None:
        """The target's manifest, having made sure that replacing it would lose nobody's files."""
        path = self._target.path
        if not path.exists():
            return None
        if not path.is_dir():
            raise NodeError(f"{self._label} is a file, and a folder would replace it", setting="path")
        found = manifest.read(path)
        if found is None and any(entry.name not in _DESKTOP_LITTER for entry in path.iterdir()):
            message = f"the folder {self._label} was not made by chainwf, so it will not be replaced"
            raise NodeError(message, "write to a new folder, or remove this one yourself", setting="path")
        ours = {*found.files, manifest.NAME, manifest.ADDITIONS} if found else set()
        if foreign := [name for name in files_in(path) if name not in ours and Path(name).name not in _DESKTOP_LITTER]:
            message = f"the folder {self._label} holds files that chainwf did not write: {listing(foreign, 3)}"
            raise NodeError(message, "move them out, or write to another folder", setting="path")
        return found

    def _carry_over(self, before: manifest.Manifest | None, written: list[str]) -> tuple[list[str], Schema]:
        kept = manifest.kept_files(before, self._mode, written, self._unchanged)
        kept = kept and list(set(kept) & set(files_in(self._target.path)))
        manifest.require_kept(self._unchanged, kept, self._label)
        if not (before and kept):
            return [], self._schema
        schema = manifest.combined(before, self._target, self._schema, self._label)
        for name in kept:
            (self._staged / name).parent.mkdir(parents=True, exist_ok=True)
            try:
                os.link(self._target.path / name, self._staged / name)
            except OSError:  # Some file systems have no hard links.
                shutil.copy2(self._target.path / name, self._staged / name)
        return kept, schema


class GrowingFolder(FolderSink):
    """Files added in place, so that a commit does not cost more as the folder grows.

    They wait in a folder named after the token until the commit is noted, and a repeat moves what is left there.
    """

    _known: manifest.Manifest | None = None
    """As of the last look at all files, which found none missing. It stays good while `_stamp` is the same."""
    _stamp: object = None
    _latest, _added = "", 0

    def revision(self) -> str:
        return self._latest if self._known and self._stamp == self._stamp_now() else super().revision()

    def stands_at(self, revision: str, token: str) -> bool:
        if not self._is_known():
            self._known = None
            with self._reporting(), locked(self._target.path.parent):
                self._finish(token)
        return super().stands_at(revision, token)

    def commit(self, token: str) -> None:
        path, passage = self._target.path, passage_of(self._target.path, token)
        with self._reporting(), locked(path.parent):
            if not self._is_known() and self._finish(token):
                return self.abort()
            if known := self._known if self._is_known() else self._looked_at(token):
                schema = manifest.combined(known, self._target, self._schema, self._label)
                if schema == known.schema and token != self._latest:
                    self._add(known, token, passage)
                    return self.abort()
        self._known = None
        return super().commit(token)

    def _add(self, known: manifest.Manifest, token: str, passage: Path) -> None:
        self._known, written = None, files_in(self._staged)
        for name in written:
            atomic.flush(self._staged / name)
        shutil.rmtree(passage, ignore_errors=True)
        atomic.replace_folder(self._staged, passage)
        manifest.add(self._target.path, known.tokens[-1], token, written)
        self._move_in(passage)
        self._known, self._latest, self._stamp = known, token, self._stamp_now()
        self._added += 1

    def _finish(self, token: str) -> bool:
        """Whether a crash left this commit noted, but its files not all in place."""
        passage = passage_of(self._target.path, token)
        if not (passage.exists() and (found := manifest.read(self._target.path)) and token in found.tokens):
            return False
        self._move_in(passage)
        return True

    def _move_in(self, passage: Path) -> None:
        targets = [self._target.path / name for name in files_in(passage)]
        for target in targets:
            target.parent.mkdir(parents=True, exist_ok=True)
            (passage / target.relative_to(self._target.path)).rename(target)
        for folder in {self._target.path, *(target.parent for target in targets)}:
            atomic.flush(folder)
        shutil.rmtree(passage)

    def _looked_at(self, token: str) -> manifest.Manifest | None:
        """The manifest with its additions written into it. None unless the folder is plainly fit to grow."""
        path, found = self._target.path, self._existing()
        if not found or not found.tokens or token in found.tokens or set(found.files) - set(files_in(path)):
            return None
        if (path / manifest.ADDITIONS).exists():
            found.write(self._staged.parent)
            atomic.replace_file(self._staged.parent / manifest.NAME, path / manifest.NAME)
            (path / manifest.ADDITIONS).unlink()
        self._latest, self._added = found.tokens[-1], 0
        return found

    def _is_known(self) -> bool:
        is_recent = self._known and self._added * _FILES_LOOKED_AT_A_COMMIT < len(self._known.files)
        return bool(is_recent) and self._stamp == self._stamp_now()

    def _stamp_now(self) -> object:
        try:
            return [stamp_of((self._target.path / name).stat()) for name in (manifest.NAME, manifest.ADDITIONS)]
        except OSError:
            return None


def files_in(folder: Path) -> list[str]:
    found = []
    for parent, folders, names in os.walk(folder):
        prefix = f"{parent}/"[len(str(folder)) + 1 :]
        found += [prefix + name for name in (*names, *(n for n in folders if os.path.islink(f"{parent}/{n}")))]
    return found
