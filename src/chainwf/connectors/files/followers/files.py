"""Follow a growing file through its rotations, or the files that appear in a folder."""

import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from chainwf.connectors.files.archives import is_archive
from chainwf.connectors.files.followers.partitions import Partition, head_of
from chainwf.connectors.files.followers.positions import ReadPosition, inode_of
from chainwf.connectors.files.followers.records import Records, followed, in_lines
from chainwf.connectors.files.followers.replacements import SETTLING_SECONDS, Replacements, unpacked_name
from chainwf.connectors.files.paths import NothingThere, label, locate
from chainwf.connectors.formats.data_file import DataFile
from chainwf.connectors.formats.options import ReadOptions
from chainwf.connectors.formats.registry import KINDS
from chainwf.core.errors import NodeError
from chainwf.core.plan.relations import EmbeddedEngine
from chainwf.core.plan.streams import Arrival, Followed, Following, Notes

RETIRING_SECONDS = 60.0
_MAX_OPEN = 64
_SAMPLED_FILES = 4
_ONE_OBJECT = re.compile(rb"\s*\{.*\}\s*$")
_ROTATED = r"([-._][\d._-]+|\.old)?(\.gz|\.zst|\.bz2|\.xz)?"


def follow_files(
    path: Path, base: Path, options: ReadOptions, pins: Mapping[str, Any], embedded: EmbeddedEngine
) -> Followed | None:
    def sample() -> tuple[ReadOptions, list[DataFile]]:
        files = sorted((file for file in found_at(path, base) if file.size), key=lambda file: file.modified)
        kind = options.format
        if not KINDS[kind].decoder:
            raise NodeError(f"the format {kind} cannot be followed", setting="format")
        if is_archive(path) or any(is_archive(file.path) for file in files):
            raise NodeError("a zip archive cannot be followed", "read it as a table, with 'refresh'", setting="follow")
        if (
            kind == "json"
            and not options.records
            and (not files or _ONE_OBJECT.match((head_of(files[0]).content or b"").partition(b"\n")[0]))
        ):
            kind = "jsonl"
        files = files[:_SAMPLED_FILES]
        if in_lines(kind):
            files = [head for file in files if (head := head_of(file, bool(file.compression))).content]
        return replace(options, format=kind), files

    return followed(pins, sample, options, embedded, partial(FileFollower, path, base))


def found_at(path: Path, base: Path) -> list[DataFile]:
    for _ in range(3):
        try:
            return locate(path, base)
        except NothingThere:
            return []
        except NodeError as error:  # A file may go between being listed and being looked at.
            if error.code != "vanished_file":
                raise
    return locate(path, base)


def _unrotated(path: Path) -> str:
    return re.sub(f"{_ROTATED}$", "", path.name, count=1)


def _rotated_files(path: Path, inode: int, base: Path) -> list[DataFile]:
    """Those in its folder that have its inode, or a name that rotation could give it."""
    pattern, entries = re.compile(re.escape(_unrotated(path)) + _ROTATED), []
    with suppress(OSError):
        entries = [
            e for e in os.scandir(path.parent) if e.is_file() and (e.inode() == inode or pattern.fullmatch(e.name))
        ]
    return [file for entry in entries for file in found_at(Path(entry.path), base)]


def keep_matching(notes: Notes, path: Path, base: Path) -> bool:
    """After a `read` got another path: forget the files that it does not cover. True if any are left."""
    files = found_at(path, base)
    labels, inodes = {file.label for file in files}, set(map(inode_of, files))
    for name, place in list(notes.items()):
        if place["path"] not in labels and place["inode"] not in inodes:
            del notes[name]
    return bool(notes)


class FileFollower:
    unit = "bytes"

    def __init__(self, path: Path, base: Path, records: Records, how: Following) -> None:
        self._path, self._base, self._records, self._how = path, base, records, how
        places = {name: ReadPosition(**place) for name, place in how.notes.items()}
        self._partitions = {name: Partition(name, place, records) for name, place in places.items() if not place.gone}
        self._replacements = Replacements(path, in_lines(records.options.format), how)
        self._matched: set[int] = set()
        self._copies: set[str] = set()
        self._next_scan = 0.0
        self._scan()
        if how.from_end:
            for partition in self._partitions.values():
                partition.skip_to_end()
                self._note(partition)

    def poll(self, most_bytes: int) -> Arrival | None:
        """Files take turns, so that none runs far ahead in time. One that was rotated away goes first."""
        if time.monotonic() >= self._next_scan or (self._how.bounded and not self.lagging()):
            self._scan()
        lagging = [self._partitions[name] for name in self.lagging()]
        for partition in sorted(lagging, key=self._is_retired, reverse=True):
            if not (partition.grows or self._age(partition) > SETTLING_SECONDS):
                continue
            arrival = partition.read(most_bytes, self._is_whole(partition))
            self._partitions[partition.name] = self._partitions.pop(partition.name)
            self._note(partition)
            if partition.place.done or (len(self._partitions) > _MAX_OPEN and partition.grows):
                partition.close()
            if arrival:
                return arrival
        return None

    def lagging(self) -> list[str]:
        return [name for name, partition in self._partitions.items() if self._has_records(partition)]

    def lag(self) -> int:
        return sum(partition.unread for partition in self._partitions.values())

    def close(self) -> None:
        for partition in self._partitions.values():
            if self._how.bounded and partition.file and partition.unread and partition.waiting:
                label = partition.file.label
                self._how.warn(f"the last line of {label} has no end yet, so it waits for a later run, or --final")
            partition.close()

    def _age(self, partition: Partition) -> float:
        return abs(time.time() - partition.file.modified) if partition.file else 0

    def _is_retired(self, partition: Partition) -> bool:
        return partition.place.inode not in self._matched

    def _is_whole(self, partition: Partition) -> bool:
        if self._how.final or (self._is_retired(partition) and self._age(partition) > SETTLING_SECONDS):
            return True
        has_successor = bool(partition.file and partition.file.modified < self._newest)
        return has_successor and self._age(partition) > RETIRING_SECONDS

    def _has_records(self, partition: Partition) -> bool:
        if not (partition.file and partition.unread):
            return False
        if not partition.grows or partition.file.size > partition.waiting or partition.is_overdue:
            return True
        awaits_header = not partition.place.offset and self._records.options.format in ("zeek", "zeek_dns", "w3c")
        return not awaits_header and self._is_whole(partition)

    def _note(self, partition: Partition) -> None:
        if self._how.notes.get(partition.name) != vars(partition.place):
            self._how.notes[partition.name] = dict(vars(partition.place))

    def _scan(self) -> None:
        started = time.monotonic()
        free = {inode_of(file): file for file in found_at(self._path, self._base)}
        self._matched, self._newest = set(free), max((file.modified for file in free.values()), default=0)
        lost = [partition for partition in self._partitions.values() if not self._claim(partition, free)]
        lingering = {unpacked_name(partition.place.path) for partition in lost if self._search(partition, free)}
        for file in sorted(free.values(), key=lambda file: (file.modified, file.path)):
            if self._is_copy(file) or unpacked_name(file.label) in lingering:
                continue
            if place := self._replacements.start_of(file):
                name = os.urandom(6).hex()
                self._partitions[name] = Partition(name, place, self._records)
                self._partitions[name].move_to(file)
                self._note(self._partitions[name])
        for partition in [partition for partition in self._partitions.values() if self._is_retired(partition)]:
            if not partition.unread and self._age(partition) > RETIRING_SECONDS:
                self._drop(partition)
        self._next_scan = time.monotonic() + 4 * (time.monotonic() - started)

    def _claim(self, partition: Partition, free: dict[int, DataFile]) -> bool:
        """Whether the partition's file is still where it was, or among the matches."""
        path = self._base / partition.place.path
        files = [free[partition.place.inode]] if partition.place.inode in free else found_at(path, self._base)
        for file in files:
            if inode_of(file) == partition.place.inode and partition.is_in(file):
                free.pop(partition.place.inode, None)
                self._move(partition, file)
                return True
        return False

    def _move(self, partition: Partition, file: DataFile) -> None:
        """A log's name passes to a new file when it is rotated. Any other file's passes to a corrected copy."""
        if partition.file and (partition.file.stamp, partition.file.label) == (file.stamp, file.label):
            return
        grew = in_lines(self._records.options.format) and unpacked_name(partition.place.path) == partition.place.path
        if file.label != partition.place.path and not grew:
            self._replacements.remember(partition.place)
        is_news = file.label != partition.place.path or (not grew and file.stamp != partition.place.stamp)
        partition.move_to(file)
        if is_news:
            self._note(partition)

    def _search(self, partition: Partition, free: dict[int, DataFile]) -> bool:
        """Find where rotation put a file. Any that were rotated after it, unseen, are read too.

        True if it is gone, but still open with rows to read.
        """
        path = self._base / partition.place.path
        near = [
            file
            for file in _rotated_files(path, partition.place.inode, self._base)
            if not self._is_taken(file, partition)
        ]
        for file in sorted(near, key=lambda file: (inode_of(file) != partition.place.inode, file.path != path)):
            if (partition.place.offset or inode_of(file) == partition.place.inode) and partition.is_in(file):
                self._move(partition, free.pop(inode_of(file), file))
                self._note(partition)
                later = {inode_of(other): other for other in near if other.modified > file.modified}
                free |= {inode: other for inode, other in later.items() if inode not in self._matched}
                return False
        return self._give_up(partition, near)

    def _give_up(self, partition: Partition, near: list[DataFile]) -> bool:
        """Drops a file that is gone, unless it is still open with rows to read. True if it stays."""
        path = self._base / partition.place.path
        is_lingering = partition.is_open and all(inode_of(file) != partition.place.inode for file in near)
        if is_lingering:
            partition.linger()
            if partition.unread:
                return True
        is_emptied = any(file.path == path and not file.compression for file in near) and not is_lingering
        if partition.unread or (is_emptied and in_lines(self._records.options.format)):
            self._how.warn(f"{label(path, self._base)} was emptied or removed; what had not been read by then is lost")
        self._replacements.remember(partition.place)
        self._drop(partition)
        return False

    def _is_taken(self, file: DataFile, seeker: Partition) -> bool:
        """Whether it is another partition's. Its inode is no proof, since a restored file may get any that is free."""
        others = (partition for partition in self._partitions.values() if partition is not seeker)
        return any(partition.place.inode == inode_of(file) and partition.is_in(file) for partition in others)

    def _is_copy(self, file: DataFile) -> bool:
        """Rotation may copy or pack a file before it empties or removes it."""
        if file.stamp in self._copies:
            return True
        if (stem := _unrotated(file.path)) == file.path.name:
            return False
        for partition in self._partitions.values():
            place = partition.place
            if place.offset and Path(place.path).name in (stem, file.path.stem) and place.starts_like(file):
                if partition.is_in(file):
                    self._copies.add(file.stamp)
                return file.stamp in self._copies or time.time() - file.modified < SETTLING_SECONDS
        return False

    def _drop(self, partition: Partition) -> None:
        partition.close()
        del self._partitions[partition.name], self._how.notes[partition.name]
