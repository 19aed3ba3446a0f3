"""Read a zip archive as a folder. Its files are unpacked under names of ours, so its own names lead nowhere."""

import re
import shutil
import stat
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath

from chainwf.connectors.files.paths import NothingThere, is_hidden, matches, partitions_in
from chainwf.connectors.files.spool import new_file
from chainwf.connectors.formats.data_file import DataFile
from chainwf.core.errors import NodeError, excerpt, listing

MAX_FILES = 100_000
MAX_GROWTH = 200
ALWAYS_ALLOWED_BYTES = 2**29

_OF_A_WORKBOOK = {"[Content_Types].xml", "mimetype"}
_INTO_ARCHIVE = re.compile(r"(?is)(.*?\.zip)/(.+)")


def is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".zip"


def located(path: str, locate: Callable[[str], list[DataFile]], owner: object) -> list[DataFile]:
    """With each archive's files in its place. The path may go on inside it, as in `export.zip/*.csv`."""
    try:
        files, inside = locate(path), ""
    except NothingThere:
        if not (parts := _INTO_ARCHIVE.fullmatch(path)):
            raise
        files, inside = locate(parts[1]), parts[2]
    return [one for file in files for one in (_files_in(file, inside, owner) if is_archive(file.path) else [file])]


def _files_in(file: DataFile, inside: str, owner: object) -> list[DataFile]:
    try:
        with file.open() as raw, zipfile.ZipFile(raw) as archive:
            if not inside and _OF_A_WORKBOOK.intersection(archive.namelist()):
                return [file]
            chosen = _chosen(archive, file, inside)
            with new_file(owner, "files") as folder:
                _require_room(file, sum(entry.file_size for entry in chosen.values()), folder.parent)
                return list(_unpacked(archive, chosen, file, folder))
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError) as error:
        raise NodeError(f"{file.label} is not a whole zip archive: {error}", setting="path") from None
    except NotImplementedError:
        hint = "unpack it with 7-Zip, or pack it again with the usual method, Deflate"
        raise NodeError(f"{file.label} is packed by a method that cannot be read", hint, setting="path") from None


def _chosen(archive: zipfile.ZipFile, file: DataFile, inside: str) -> dict[PurePosixPath, zipfile.ZipInfo]:
    """By name. Windows may write a name with backslashes."""
    if len(entries := archive.infolist()) > MAX_FILES:
        raise NodeError(f"{file.label} has more files than the limit of {MAX_FILES:,}", setting="path")
    chosen, names = dict[PurePosixPath, zipfile.ZipInfo](), []
    for entry in (entry for entry in entries if not entry.filename.endswith(("/", "\\"))):
        name = PurePosixPath(entry.filename.replace("\\", "/"))
        if name.is_absolute() or ".." in name.parts:
            raise NodeError(f"{file.label} has the name {excerpt(str(name))}, which leads out of it", setting="path")
        if any(is_hidden(part, inside) for part in name.parts):
            continue
        names.append(str(name))
        if str(name) == inside or matches(name.parts, inside.split("/")):
            if cause := _why_unreadable(entry, name, name in chosen):
                raise NodeError(f"{file.label}/{name} {cause}", "unpack the archive first", setting="path")
            chosen[name] = entry
    if not chosen:
        message = f"no file matches {file.label}/{inside}" if inside else f"the archive {file.label} has no files"
        raise NothingThere(message, f"it has {listing(names, 8)}" if names else None, setting="path")
    return dict(sorted(chosen.items()))


def _why_unreadable(entry: zipfile.ZipInfo, name: PurePosixPath, is_repeated: bool) -> str | None:
    causes = {
        "needs a password": entry.flag_bits & 1,
        "is a link": stat.S_ISLNK(entry.external_attr >> 16),
        "is an archive inside an archive": is_archive(Path(name)),
        "is there twice": is_repeated,
    }
    return next((cause for cause, holds in causes.items() if holds), None)


def _require_room(file: DataFile, size: int, folder: Path) -> None:
    """A file never gives more bytes than its archive states."""
    if size > max(ALWAYS_ALLOWED_BYTES, MAX_GROWTH * file.size):
        limit = f"{ALWAYS_ALLOWED_BYTES // 2**20} MiB, or {MAX_GROWTH} times its size"
        message = f"{file.label} unpacks to {size:,} bytes, which is past the limit of {limit}"
        raise NodeError(message, "if you trust it, unpack it first", setting="path")
    if size > shutil.disk_usage(folder).free:
        raise NodeError(f"{file.label} unpacks to {size:,} bytes, and the disk has less room", setting="path")


def _unpacked(
    archive: zipfile.ZipFile, chosen: dict[PurePosixPath, zipfile.ZipInfo], file: DataFile, folder: Path
) -> Iterator[DataFile]:
    folder.mkdir()
    for number, (name, entry) in enumerate(chosen.items()):
        path = folder / f"{number}{''.join(name.suffixes)[-60:]}"
        with archive.open(entry) as source, path.open("wb") as target:
            shutil.copyfileobj(source, target, 2**20)
        yield DataFile(
            path,
            f"{file.label}/{name}",
            entry.file_size,
            time.mktime((*entry.date_time, 0, 0, -1)),
            f"{file.stamp} {entry.CRC}",
            file.partitions + partitions_in(name.parts[:-1]),
        )
