"""Write a file or a folder to S3 or HDFS. It is made here or in the staging area, and then sent."""

import hashlib
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath

from chainwf.connectors.files import manifest
from chainwf.connectors.files.leases import LEASE, leased
from chainwf.connectors.files.remote import Location
from chainwf.connectors.files.sinks import Mode, export_file, require_streamable
from chainwf.connectors.files.spool import Spool, new_file
from chainwf.core.errors import NodeError, listing
from chainwf.core.folders import temporary_folder
from chainwf.core.plan.engine import FileTarget, Local, Session
from chainwf.core.plan.relations import Statement
from chainwf.core.plan.schema import Schema
from chainwf.core.plan.sink import Sink
from chainwf.core.remote_path import AnyPath, RemotePath, copy, files_under

_PART = "part-chainwf-"
_DRAFTS = (f".{_PART}", f".{manifest.NAME}")


@dataclass
class Upload(Sink):
    """A folder changes for chainwf's readers when its manifest does. Others may see old and new files together."""

    location: Location
    target: FileTarget
    mode: Mode
    _staged: Spool | None = None
    _unchanged: Collection[str] = ()

    patience = 10.0
    is_remote = True

    def __post_init__(self) -> None:
        self.on_updates = None if self.mode == "append" else "whole"
        if self.location.is_web:
            raise NodeError("files cannot be written over HTTP", setting="path")
        if self.mode == "append" and not self.target.is_folder:
            raise NodeError(
                "rows cannot be added to a remote file", "write a folder: leave the extension out", setting="path"
            )

    def streaming(self, first: bool) -> Sink:
        require_streamable(self.mode)
        return self if first else replace(self, mode="append")

    def prepare(self, session: Session, statement: Statement, schema: Schema) -> int:
        self._staged, self._schema, self._session = Spool(), schema, session
        if self.target.format != "xlsx" and (exported := session.export_to_staging(statement, self.target)):
            self._files: AnyPath = exported[0]
            return exported[1]
        with new_file(self._staged, "staged") as self._files:
            return export_file(session, statement, schema, replace(self.target, path=self._files))

    def commit(self, token: str) -> None:
        with self.location.reporting():
            if self.target.is_folder:
                self._commit_folder(self._files, token)
            else:
                self._send({self.location.remote: self._files})

    def abort(self) -> None:
        self._staged = None

    def fingerprint(self) -> str | None:
        """The files of a folder get new names at each write. A single file's size and time would not tell enough."""
        if not self.partition_by:
            return None
        with suppress(OSError):
            files = sorted((info.path, info.size, info.mtime_ns) for info in self.location.listed())
            return hashlib.sha256(repr((self.location.label, self.target, self.mode, files)).encode()).hexdigest()
        return None

    @property
    def partition_by(self) -> Sequence[str]:
        return () if self.mode == "append" else self.target.partition_by

    def keep(self, partitions: Collection[Sequence[str | None]]) -> bool:
        with self.location.reporting():
            self._unchanged = manifest.files_of(self.location.manifest(), partitions) if partitions else set()
        return bool(self._unchanged)

    def revision(self) -> str | None:
        if not self.target.is_folder:
            return None
        with self.location.reporting():
            found = self.location.manifest()
        return found.tokens[-1] if found and found.tokens else ""

    def _commit_folder(self, staged: AnyPath, token: str) -> None:
        """The files are sent first, so that writers hold the folder's lease only for a moment."""
        (system, root), before = self.location.store, self.location.manifest()
        if foreign := [name for name in self._present() if not PurePosixPath(name).name.startswith(_PART)]:
            raise NodeError(
                f"{self.location.label} holds files that chainwf did not write: {listing(foreign, 3)}", setting="path"
            )
        staged.mkdir(exist_ok=True)
        digest = hashlib.sha256(token.encode()).hexdigest()[:16]
        sources = {
            str(Path(name).with_name(f"{_PART}{digest}-{n}.{self.target.extension}")): staged / name
            for n, name in enumerate(sorted(files_under(staged)))
        }
        self._following(before, tuple(sources), token)  # What does not fit is refused before anything is sent.
        unsent = [] if before and token in before.tokens else list(sources)
        while True:
            self._send({self.location.remote / name: sources[name] for name in unsent})
            with leased(system, root, digest) as lease:
                current, there = self.location.manifest(), self._present()
                if not (current and token in current.tokens):
                    # Another writer takes files that no manifest lists for the remains of a crash.
                    if unsent := [name for name in sources if name not in there]:
                        continue
                    current = self._following(current, tuple(sources), token)
                    with temporary_folder() as folder:
                        current.write(folder)
                        lease.renew()
                        copy(folder / manifest.NAME, self.location.remote / manifest.NAME)
                for name in there.difference(current.files):
                    lease.renew()
                    system.delete_file(f"{root}/{name}")
                return

    def _present(self) -> set[str]:
        names = (PurePosixPath(info.path).relative_to(self.location.store[1]) for info in self.location.listed())
        return {str(name) for name in names if not name.name.startswith((manifest.NAME, LEASE, *_DRAFTS))}

    def _following(self, before: manifest.Manifest | None, written: tuple[str, ...], token: str) -> manifest.Manifest:
        kept, schema = manifest.kept_files(before, self.mode, written, self._unchanged), self._schema
        manifest.require_kept(self._unchanged, kept, self.location.label)
        if before and kept:
            schema = manifest.combined(before, self.target, schema, self.location.label)
        tokens = manifest.tokens_after(before, token)
        return manifest.Manifest(self.target.extension, schema, self.target.partition_by, (*kept, *written), tokens)

    def _send(self, sources: dict[RemotePath, AnyPath]) -> None:
        """What is in the staging area is sent by the executors."""
        if isinstance(self._files, RemotePath):
            self._session.perform([partial(_copy, source, target) for target, source in sources.items()])
        else:
            for target, source in sources.items():
                copy(source, target)


def _copy(source: AnyPath, target: RemotePath, _: Local) -> None:
    copy(source, target)
