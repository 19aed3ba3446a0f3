"""All stored state as one tar file: the data folder without its caches, and the database's tables as JSON lines.

So a backup from SQLite can be restored to PostgreSQL, and the other way round.
"""

import gzip
import json
import os
import shutil
import sqlite3
import tarfile
import zlib
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from itertools import islice
from pathlib import Path

import sqlalchemy as sa

from chainwf.connectors.files import atomic
from chainwf.connectors.files.sinks import passage_of
from chainwf.connectors.logstore import buffer
from chainwf.core.errors import Problem, RunError, invalid
from chainwf.core.folders import Scratch, data_home, locked
from chainwf.runtime.state.checkpoint import Checkpoint
from chainwf.runtime.state.local_stores import CHECKPOINT_FILE, CheckpointFolder
from chainwf.runtime.state.store import RESTORED
from chainwf.service.metadata import revisions
from chainwf.service.metadata.dumps import BEFORE_UPGRADES, MANIFEST, VERSION, add_tables
from chainwf.service.metadata.store import Store, Writing
from chainwf.service.metadata.tables import REVISION, metadata, runs, users, workflows

_OWN_FOLDERS = (("logs",), ("checkpoints",))
_WORK = ".chainwf-backup-"


def back_up(store: Store, path: Path) -> int:
    """It is safe while a server runs. Gives the number of files."""
    if path.exists() or path.resolve().is_relative_to(store.home):
        raise invalid(f"{path} exists already" if path.exists() else f"{path} is inside the data folder")
    try:
        with Scratch(path.absolute().parent, _WORK) as work:
            with tarfile.open(work / "backup", "w:gz", compresslevel=1) as archive:
                _add_tables(store, archive, work / "part")
                copies = _copy_streams(store.home, work / "streams")
                _add_folder(archive, store.home, store.home, work / "copy", copies)
                for original, copy in copies.items():
                    if copy.exists():
                        archive.add(copy, f"home/{original.relative_to(store.home)}", filter=_unless_link)
                count = len(archive.getnames())
            (work / "backup").chmod(0o600)
            atomic.replace_file(work / "backup", path)
    except (OSError, sqlite3.Error) as error:
        raise RunError([Problem(message=f"cannot write the backup {path}: {error}")]) from None
    return count


def restore(path: Path) -> None:
    """Into a home and a database that hold nothing yet."""
    home = data_home()
    with closing(Store()) as store:
        is_used = any(store.rows(sa.select(table).limit(1)) for table in (users, workflows, runs))
        if is_used or any(file.is_file() for file in home.glob("workspaces/**/*")):
            raise invalid(f"{home} is in use, and a restore would overwrite it", "set CHAINWF_HOME to a new folder")
        with Scratch(home, _WORK) as work:
            try:
                revision = _unpack(path, work)
                for folder in _checkpoints(work / "home"):
                    (folder / RESTORED).touch()
                with store.migrating() as writing:
                    _load_tables(writing, work / "tables", revision, store.is_local)
                    shutil.copytree(work / "home", home, copy_function=os.replace, dirs_exist_ok=True)
            except (EOFError, ValueError, KeyError, tarfile.TarError, zlib.error, gzip.BadGzipFile) as error:
                raise invalid(f"{path} is not a whole backup of chainwf: {error}") from None
            except OSError as error:
                raise invalid(f"cannot restore {path}: {error.strerror or error}") from None
            except sa.exc.DBAPIError as error:
                raise invalid(f"the database refuses the rows of {path}: {str(error.orig).splitlines()[0]}") from None


def _unpack(path: Path, folder: Path) -> str:
    """Gives the revision of its tables."""
    with tarfile.open(path) as archive:
        archive.extractall(folder, filter=_plain_member)
        archive.fileobj.read(-1)  # The checksum is tested only at the very end.
        if MANIFEST not in archive.getnames():
            raise ValueError(f"it has no {MANIFEST}")
    found = json.loads((folder / MANIFEST).read_bytes())
    if found["version"] != VERSION or found["revision"] not in revisions.known():
        raise invalid(f"{path} is from a newer chainwf", "upgrade chainwf")
    return str(found["revision"])


def _load_tables(writing: Writing, folder: Path, revision: str, is_sqlite: bool) -> None:
    """The rows go into the tables as they were then, and are migrated as a server's would be."""
    for table in revisions.start_anew(writing.connection, revision):
        with (folder / f"{table.name}.jsonl").open() as lines:
            while rows := list(map(json.loads, islice(lines, 1_000))):
                writing.connection.execute(table.insert(), rows)
        if not is_sqlite and (serial := table.autoincrement_column) is not None:
            sequence = sa.func.pg_get_serial_sequence(table.name, serial.name)
            writing.execute(sa.select(sa.func.setval(sequence, sa.func.coalesce(sa.func.max(serial), 1))))
    if is_sqlite and (orphan := writing.connection.exec_driver_sql("PRAGMA foreign_key_check").first()):
        raise ValueError(f"a row of '{orphan.table}' belongs to none of '{orphan.parent}'")
    revisions.upgrade(writing.connection, REVISION)


def _plain_member(member: tarfile.TarInfo, folder: str) -> tarfile.TarInfo | None:
    """The standard filter would make the secret key and the data folder readable for all."""
    safe = tarfile.data_filter(member, folder)
    return safe and safe.replace(mode=member.mode & 0o777)


def _add_tables(store: Store, archive: tarfile.TarFile, part: Path) -> None:
    with store.reading() as reading:
        reading.connection.exec_driver_sql(
            "BEGIN" if store.is_local else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
        )
        add_tables(reading.connection, REVISION, metadata.sorted_tables, archive, part)


def _checkpoints(home: Path) -> list[Path]:
    found = (
        *home.glob(f"checkpoints/*/{CHECKPOINT_FILE}"),
        *home.glob(f"workspaces/*/checkpoints/*/{CHECKPOINT_FILE}"),
    )
    return sorted(file.parent for file in found if file.resolve() == home.resolve() / file.relative_to(home))


def _copy_streams(home: Path, work: Path) -> dict[Path, Path]:
    """Each checkpoint with the files that its stream writes, as they were at one moment. Gives where each copy is.

    All streams wait together, since one may read what another writes. What they read is copied later.
    """
    copies: dict[Path, Path] = {}
    work.mkdir()
    with ExitStack() as holding:
        folders = _checkpoints(home)
        for folder in folders:
            holding.enter_context(CheckpointFolder(folder).delivery_lock())
        for folder in folders:
            (own := work / os.urandom(8).hex()).mkdir()
            copies[folder / CHECKPOINT_FILE] = own / CHECKPOINT_FILE
            _copy_database(folder / CHECKPOINT_FILE, own / CHECKPOINT_FILE)
            for path in _written(Checkpoint(CheckpointFolder(own), rows=False), folder.parent.parent):
                copies[path] = work / os.urandom(8).hex()
                _copy_output(path, copies[path])
    return copies


def _copy_output(path: Path, copy: Path) -> None:
    """Other writers wait for the lock of the folder that holds it."""
    if not path.parent.is_dir():
        return
    with locked(path.parent):
        if path.is_dir():
            shutil.copytree(path, copy, symlinks=True)
        elif path.is_file():
            shutil.copy2(path, copy)


def _written(kept: Checkpoint, home: Path) -> list[Path]:
    """A stream's files and folders, as far as they are in its own data folder."""
    paths = []
    for notes in kept.notes_named("path"):
        path = (home / notes["path"]).resolve()
        if path.is_relative_to(home.resolve()) and path != home.resolve():
            paths.append(path := home / path.relative_to(home.resolve()))
            if notes.get("sealed"):
                paths.append(passage_of(path, notes["sealed"][0]))
    return paths


def _unless_link(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    return None if member.issym() else member


def _copy_database(path: Path, copy: Path) -> None:
    copy.unlink(missing_ok=True)
    with closing(sqlite3.connect(path, 30)) as live, closing(sqlite3.connect(copy)) as still:
        live.backup(still)


def _is_left_out(name: str, folder: tuple[str, ...]) -> bool:
    """`folder` is the path inside a workspace. A checkpoint has a copy, or is too new to have one."""
    if not folder:
        return name in ("cache", BEFORE_UPGRADES) or name.startswith("chainwf.db")
    return folder[:1] in _OWN_FOLDERS and (name == CHECKPOINT_FILE or name.endswith(("-wal", "-shm")))


def _add_folder(archive: tarfile.TarFile, folder: Path, home: Path, copy: Path, copies: Mapping[Path, Path]) -> None:
    """All but what has `copies`. A log's archive cannot change while its lock is held."""
    name, parts = f"home/{folder.relative_to(home)}", folder.relative_to(home).parts
    own = parts[2:] if parts[:1] == ("workspaces",) else parts
    with ExitStack() as holding, suppress(FileNotFoundError):
        if own[:1] == ("logs",) and len(own) == 2:
            holding.enter_context(locked(folder))
        archive.add(folder, name, recursive=False)
        for entry in sorted(folder.iterdir()):
            if _is_left_out(entry.name, own) or entry in copies or entry.is_symlink():
                continue
            if entry.is_dir():
                _add_folder(archive, entry, home, copy, copies)
            elif own[:1] in _OWN_FOLDERS and entry.name == buffer.FILE:
                _copy_database(entry, copy)
                archive.add(copy, f"{name}/{entry.name}")
            elif entry.is_file():
                with suppress(FileNotFoundError):
                    archive.add(entry, f"{name}/{entry.name}")
