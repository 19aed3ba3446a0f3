"""Write a file beside its target, then put it in place in one step."""

import hashlib
import mmap
import os
import shutil
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Literal

from chainwf.connectors.files import atomic
from chainwf.connectors.files.paths import NothingThere, label, locate
from chainwf.connectors.formats.data_file import fingerprint
from chainwf.core import confinement
from chainwf.core.errors import NodeError
from chainwf.core.folders import Scratch, locked
from chainwf.core.plan.engine import FileTarget, Session
from chainwf.core.plan.relations import Statement
from chainwf.core.plan.schema import Schema, folded
from chainwf.core.plan.sink import Sink

Mode = Literal["replace", "append", "replace_partitions", "upsert"]

_SIGNED_BYTES = 4_096


def require_streamable(mode: Mode) -> None:
    if mode == "replace_partitions":
        message = "a stream's rows come bit by bit, so they replace no partition"
        raise NodeError(message, "use  mode: append", setting="mode")


def export_file(session: Session, statement: Statement, schema: Schema, target: FileTarget) -> int:
    """The engine writes every format but workbooks."""
    if target.format != "xlsx":
        return session.export(statement, target)
    from chainwf.connectors.files.workbooks import write_workbook

    return write_workbook(session, statement, schema, target.path)


class StagingSink(Sink):
    patience = 2.0

    def __init__(self, target: FileTarget, mode: Mode, base: Path) -> None:
        self._label = label(target.path, base)
        self._target = replace(target, path=target.path.resolve())
        confinement.require_allowed(self._target.path.parent)
        self._mode = mode
        self._scratch: Scratch | None = None
        self._schema = Schema()
        self._base = base
        self.on_updates = None if mode == "append" else "whole"

    def streaming(self, first: bool) -> Sink:
        require_streamable(self._mode)
        return self if first else type(self)(self._target, "append", self._base)

    def abort(self) -> None:
        if self._scratch:
            self._scratch.remove()

    def fingerprint(self) -> str | None:
        path = self._target.path
        try:
            files = locate(path, path) if path.exists() else []
        except NothingThere:
            files = []
        except NodeError:  # Another writer may be replacing its files.
            return None
        return fingerprint(files, self._target, self._mode, path.exists())

    def _stage(self, schema: Schema) -> Path:
        self.abort()
        name = hashlib.sha256(os.fsencode(self._target.path.name)).hexdigest()[:12]
        self._scratch, self._schema = Scratch(self._target.path.parent, f".chainwf-{name}-"), schema
        return self._staged

    @property
    def _staged(self) -> Path:
        assert self._scratch
        return self._scratch.path / "staged"

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise NodeError(f"cannot write {self._label}: {error.strerror or error}", setting="path") from None


class _OneFile(StagingSink):
    def revision(self) -> str:
        return self._revision_at(None)

    def takes(self, names: Sequence[str], before: Sequence[str] | None) -> bool:
        from chainwf.connectors.files.concatenation import columns_in

        if self._target.format == "jsonl" or not self.revision():
            return True
        with self._reporting():
            there = columns_in(self._target)
        if there is None:
            return before is None or len(before) == len(names) == 1
        return [folded(name.strip()) for name in there] == [folded(name.strip()) for name in names]

    def _revision_at(self, size: int | None) -> str:
        with self._reporting():
            return _revision_of(self._target.path, size)


def _revision_of(path: Path, size: int | None = None) -> str:
    """Of a file's first bytes, or of all: their number, and a checksum of both ends."""
    if not path.exists():
        return ""
    with path.open("rb", 0) as file:
        size = file.seek(0, os.SEEK_END) if size is None else size
        length = min(size, _SIGNED_BYTES)
        ends = os.pread(file.fileno(), length, 0) + os.pread(file.fileno(), length, size - length)
    return f"{size} {zlib.crc32(ends)}" if size else ""


class FileSink(_OneFile):
    """One file. Appending copies it, so that the old rows are never at risk."""

    def __init__(self, target: FileTarget, mode: Mode, base: Path) -> None:
        super().__init__(target, mode, base)
        with self._reporting():
            if self._target.path.is_dir():
                raise NodeError(f"{self._label} is a folder, and a file would replace it", setting="path")
            if self._target.path.exists() and not self._target.path.is_file():
                raise NodeError(f"{self._label} is a pipe or a device", "to print rows, use --show", setting="path")

    def streaming(self, first: bool) -> Sink:
        if self._target.format in ("json", "xlsx"):
            message = f"a stream's rows cannot be added to a {self._target.format} file"
            raise NodeError(message, "write jsonl, csv or Parquet", setting="path")
        if first or self._target.format == "parquet":
            return super().streaming(first)
        return GrowingFile(self._target, "append", self._base)

    def prepare(self, session: Session, statement: Statement, schema: Schema) -> int:
        with self._reporting():
            return export_file(session, statement, schema, replace(self._target, path=self._stage(schema)))

    def stands_at(self, revision: str, token: str) -> bool:
        made, now = passage_of(self._target.path, token) / "revision", self.revision()
        with self._reporting():
            return now == revision or (made.exists() and now == made.read_text())

    def commit(self, token: str) -> None:
        """The file passes through a folder named after the token. If that is there without it, it has arrived."""
        path, passage = self._target.path, passage_of(self._target.path, token)
        with self._reporting(), locked(path.parent):
            if not passage.exists() or (passage / "staged").exists():
                staged = self._staged
                if self._mode == "append" and path.exists() and path.stat().st_size:
                    from chainwf.connectors.files.concatenation import concatenate

                    staged = concatenate(self._target, staged, self._label)
                draft = passage if passage.exists() else staged.with_name("passage")
                draft.mkdir(exist_ok=True)
                staged.replace(draft / "staged")
                (draft / "revision").write_text(_revision_of(draft / "staged"))
                atomic.flush(draft)
                draft.rename(passage)
                atomic.replace_file(passage / "staged", path)
        self.abort()

    def forget(self, token: str) -> None:
        shutil.rmtree(passage_of(self._target.path, token), ignore_errors=True)


def passage_of(path: Path, token: str) -> Path:
    return path.with_name(f".chainwf-commit-{hashlib.sha256(token.encode()).hexdigest()[:24]}")


class GrowingFile(_OneFile):
    """Lines added in place. A token ends with the file's size, so a repeat finds its lines there and completes them."""

    patience = 0.0
    _is_repeat = True

    def mark(self) -> str:
        self._is_repeat = False
        with self._reporting():
            return str(self._target.path.stat().st_size if self._target.path.exists() else 0)

    def prepare(self, session: Session, statement: Statement, schema: Schema) -> int:
        self._rows = session, statement
        with self._reporting():
            if not self._scratch:
                self._stage(Schema())
        return 0

    def stands_at(self, revision: str, token: str) -> bool:
        if self.revision() == revision:
            return True
        offset = int(token.rpartition(" ")[2])
        if not (self._is_repeat and self.revision() and self._revision_at(offset) == revision):
            return False
        with self._reporting(), self._target.path.open("rb") as file:
            lines = self._lines(offset)
            return lines.startswith(os.pread(file.fileno(), len(lines) + 1, offset))

    def commit(self, token: str) -> None:
        path = self._target.path
        with self._reporting(), locked(path.parent), path.open("a+b") as file:
            size = file.seek(0, os.SEEK_END)
            offset = min(int(token.rpartition(" ")[2]), size) if self._is_repeat else size
            file.write(_unwritten(self._lines(offset), file, offset, size))
            file.flush()
            os.fsync(file.fileno())
        self._is_repeat = True

    def _lines(self, offset: int) -> bytes:
        session, statement = self._rows
        session.export(statement, replace(self._target, path=self._staged, header=self._target.header and not offset))
        return self._staged.read_bytes()


def _unwritten(lines: bytes, file: IO[bytes], offset: int, size: int) -> bytes:
    """What is still to be written of lines that were due at an offset. Another writer's may have come before them."""
    if offset == size:
        return lines
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if content.find(lines, offset) >= 0:
            return b""
        return lines.removeprefix(content[offset : offset + len(lines)])
