"""Write a file or a folder to S3 or HDFS. It is made here, and then sent."""

import hashlib
import shutil
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from chainwf.connectors.files import manifest
from chainwf.connectors.files.remote import Location
from chainwf.connectors.files.sinks import REMEMBERED_TOKENS, Mode, combined, files_in, require_streamable
from chainwf.connectors.spooling import new_file
from chainwf.errors import NodeError, listing
from chainwf.plan.protocols import FileTarget, Session, Sink, Statement
from chainwf.plan.schema import Schema

_PART = "part-chainwf-"


class _Staged:
    path: Path


@dataclass
class Upload(Sink):
    """A folder changes for chainwf's readers when its manifest does. Others may see old and new files together."""

    location: Location
    target: FileTarget
    mode: Mode
    _staged: _Staged | None = None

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
        self._staged, self._schema = _Staged(), schema
        with new_file(self._staged, "staged") as self._staged.path:
            if self.target.format == "xlsx":
                from chainwf.connectors.files.workbooks import write_workbook

                return write_workbook(session, statement, schema, self._staged.path)
            return session.export(statement, replace(self.target, path=self._staged.path))

    def commit(self, token: str) -> None:
        assert self._staged
        with self.location.reporting():
            if self.target.is_folder:
                self._commit_folder(self._staged.path, token)
            else:
                self._send(self._staged.path, self.location.store[1])

    def abort(self) -> None:
        self._staged = None

    def fingerprint(self) -> None:
        return None

    def _commit_folder(self, staged: Path, token: str) -> None:
        (system, root), before = self.location.store, self.location.manifest()
        there = {str(PurePosixPath(info.path).relative_to(root)) for info in self.location.listed()} - {manifest.NAME}
        if foreign := [name for name in there if not PurePosixPath(name).name.startswith(_PART)]:
            raise NodeError(
                f"{self.location.label} holds files that chainwf did not write: {listing(foreign, 3)}", setting="path"
            )
        if before and token in before.tokens:
            return
        staged.mkdir(exist_ok=True)
        prefix = f"{_PART}{hashlib.sha256(token.encode()).hexdigest()[:16]}"
        written = {
            name: str(Path(name).with_name(f"{prefix}-{n}.{self.target.extension}"))
            for n, name in enumerate(sorted(files_in(staged)))
        }
        replaced = {Path(name).parent for name in written} if self.mode == "replace_partitions" else set()
        kept = (
            [name for name in before.files if Path(name).parent not in replaced]
            if before and self.mode != "replace"
            else []
        )
        schema = combined(before, self.target, self._schema, self.location.label) if before and kept else self._schema
        for own, name in written.items():
            self._send(staged / own, f"{root}/{name}")
        files, tokens = (*kept, *written.values()), (*(before.tokens if before else ()), token)[-REMEMBERED_TOKENS:]
        manifest.Manifest(self.target.extension, schema, self.target.partition_by, files, tokens).write(staged)
        self._send(staged / manifest.NAME, f"{root}/{manifest.NAME}")
        for name in there.difference(files):
            system.delete_file(f"{root}/{name}")

    def _send(self, file: Path, path: str) -> None:
        """S3 shows an object only when it is whole. HDFS shows a file as it grows."""
        system, final = self.location.store[0], PurePosixPath(path)
        draft = path if system.type_name == "s3" else str(final.with_name(f".{final.name}.draft"))
        if draft != path:
            system.create_dir(str(final.parent))
        with file.open("rb") as source, system.open_output_stream(draft, compression=None) as sink:
            shutil.copyfileobj(source, sink, 2**20)
        if draft != path:
            system.move(draft, path)
