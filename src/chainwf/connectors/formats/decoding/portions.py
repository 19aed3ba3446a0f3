"""A source's files as the portions of an incremental run.

A column's type may rest on a value in a portion that is not read again. So such values are kept, and weighed anew.
"""

import copy
import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from chainwf.connectors.formats.cells.inference import Guess
from chainwf.connectors.formats.data_file import DataFile, stamp_of
from chainwf.connectors.formats.decoding import stretches
from chainwf.connectors.formats.decoding.blocks import Files
from chainwf.connectors.formats.decoding.columns import Evidence, packed, unpacked
from chainwf.connectors.formats.decoding.decoder import Decoder
from chainwf.connectors.formats.decoding.feed import FileFeed
from chainwf.connectors.formats.decoding.stretches import Division, Stretch
from chainwf.core.errors import NodeError
from chainwf.core.plan.relations import RowCounts, Widened
from chainwf.core.plan.schema import REJECTS, Schema, folded
from chainwf.core.plan.source import Portion, Source


class FilePortions:
    """One division of the files, which holds as long as their columns stay as they are."""

    def __init__(self, files: Files, columns: frozenset[str] | None, notes: dict[str, Any], rejects: bool) -> None:
        self.files, self.rejects, self._wanted = files, rejects, columns
        self._version, options = files.columns.version, _digest(files.options)
        if notes.get("options") != options:
            notes.clear()
            notes.update(options=options, files={}, evidence={}, sampled=[])
        self._notes = notes

    def divide(self, sampled: Sequence[DataFile]) -> list[Portion]:
        """Raises `Widened` if what is known of them does not fit the columns."""
        parts = list(self._parts())
        evidence, contents = self._notes["evidence"], {part.content for part in parts}
        self._notes["evidence"] = {content: found for content, found in evidence.items() if content in contents}
        for part in parts:
            self._weigh_again(part)
        self.require_unchanged()
        readings = self._readings()
        if self._notes.get("readings") not in (None, readings):
            self._read_former_samples(parts, sampled)
        self._notes.update(readings=readings, sampled=[part.content for part in parts if part.file in sampled])
        seen, portions = Counter[str](), []
        for part in parts:
            seen[part.content] += 1
            label = part.file.label if self.rejects or self.files.options.file_column else None
            key = _digest(part.content, seen[part.content], label, readings)
            portions.append(Portion(key, part, part.is_intact, partial(self._rejoin, part)))
        return portions

    def require_unchanged(self) -> None:
        if self.files.columns.version != self._version:
            raise Widened

    def note(self, part: "_FileStretch", evidence: Sequence[Evidence]) -> None:
        if evidence and part.is_intact():
            kept = self._notes["evidence"].setdefault(part.content, [])
            for name, cells, guess, place in evidence:
                kept.append([name, packed(cells), int(guess), place.removeprefix(part.file.label)])

    def _readings(self) -> str:
        typings = self.files.columns.typings()
        used = (t for t in typings if self._wanted is None or t.declared or folded(t.name) in self._wanted)
        return _digest(sorted(typing.name for typing in typings), sorted((t.name, repr(t.reading)) for t in used))

    def _weigh_again(self, part: "_FileStretch") -> None:
        columns = self.files.columns
        for name, text, guess, place in self._notes["evidence"].get(part.content, ()):
            if not columns.fits(name, cells := unpacked(text)):
                columns.weigh(Evidence(name, cells, Guess(guess), part.file.label + place))

    def _read_former_samples(self, parts: list["_FileStretch"], sampled: Sequence[DataFile]) -> None:
        """The types have changed, perhaps only because the sample has moved away from the value that decided one."""
        for part in parts:
            if part.content in self._notes["sampled"] and part.file not in sampled:
                self._notes["sampled"].remove(part.content)
                with suppress(NodeError):  # It is met again when the portion is read.
                    part.scan(self._wanted).finish()

    def _parts(self) -> Iterator["_FileStretch"]:
        known, now = self._notes["files"], {str(file.path): file.stamp for file, _ in self.files.decoders}
        former = {path: _division(note) for path, note in known.items() if now.get(path) != note["stamp"]}
        self._notes["files"] = current = {path: note for path, note in known.items() if path not in former}
        for file, decoder in self.files.decoders:
            if (path := str(file.path)) not in current:
                own = [former[path]] if path in former else []
                current[path] = self._noted(file, decoder, [*own, *former.values()])
            note, before = current[path], Stretch(0, "", 0, True)
            for stretch in _division(note).stretches:
                content = _digest(note["layout"], file.partitions, before.end, stretch.digest, stretch.is_closed)
                yield _FileStretch(self, file, decoder, before, stretch, content)
                before = stretch

    def _noted(self, file: DataFile, decoder: Decoder, former: list[Division] | None) -> dict[str, Any]:
        """Without `former` files, it is one stretch."""
        options = self.files.options
        # A decoder that cannot go on from any line may also take the year from the file's date.
        layout = _digest(type(decoder), list(decoder.names), decoder.settings() if decoder.divisible else file.modified)
        is_plain = decoder.divisible and not (file.compression or options.skip_footer) and options.encoding == "utf-8"
        try:
            if file.system:
                found = Division("", [Stretch(file.size, _digest(str(file.path), file.stamp), 0, False)])
            elif former is not None and is_plain and not decoder.may_end_in_notes():
                found = stretches.divided(file, former)
            else:
                found = stretches.whole(file)
        except OSError as error:
            raise NodeError(f"cannot read {file.label}: {error.strerror}", setting="path") from None
        return {"stamp": file.stamp, "layout": layout, "head": found.head, "stretches": found.stretches}

    def _rejoin(self, part: "_FileStretch") -> bool:
        """A stretch may end inside a quoted value."""
        if part.bounds == (0, None):
            return False
        self._notes["files"][str(part.file.path)] = self._noted(part.file, part.decoder, None)
        return True


@dataclass(frozen=True)
class _FileStretch(Source):
    """A stretch of a file. `content` stands for all that decides its cells."""

    owner: FilePortions
    file: DataFile
    decoder: Decoder
    before: Stretch
    stretch: Stretch
    content: str
    scan_cost: float = 6.0

    @property
    def bounds(self) -> tuple[int, int | None]:
        return self.before.end, self.stretch.end if self.stretch.is_closed else None

    def schema(self) -> Schema:
        self.owner.require_unchanged()
        return REJECTS if self.owner.rejects else self.owner.files.columns.schema()

    def fingerprint(self) -> str:
        return self.content

    def scan(self, columns: frozenset[str] | None) -> FileFeed:
        return _StretchFeed(self, frozenset() if self.owner.rejects else columns)

    def is_intact(self) -> bool:
        """A log may grow while it is read, which does no harm to a closed stretch."""
        try:
            if self.file.system or stamp_of(self.file.path.stat()) == self.file.stamp:
                return True
            return self.stretch.is_closed and stretches.still_starts_with(self.file, self.stretch)
        except OSError:
            return False


class _StretchFeed(FileFeed):
    """It draws no conclusion from having reached its end, since that is not the source's."""

    def __init__(self, part: _FileStretch, columns: frozenset[str] | None) -> None:
        self._part, owner, decoder = part, part.owner, copy.copy(part.decoder)
        decoder.file = replace(part.file, start=part.bounds[0], end=part.bounds[1])
        files = Files([(decoder.file, decoder)], owner.files.columns, owner.files.options)
        super().__init__(files, part.before.lines, columns=columns, rejects=owner.rejects)
        owner.require_unchanged()

    def finish(self) -> RowCounts:
        try:
            counts = self.drain()
        finally:
            self._part.owner.note(self._part, self.evidence)
            self.evidence.clear()
        self._part.owner.require_unchanged()
        return counts


def _division(note: dict[str, Any]) -> Division:
    return Division(note["head"], [Stretch(*stretch) for stretch in note["stretches"]])


def _digest(*facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]
