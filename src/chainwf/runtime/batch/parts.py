"""A stored result that is made of portions. Its files' names say which, so that later stages can go by them too."""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from chainwf.core.plan.relations import Relation, RowCounts, Stored
from chainwf.core.plan.schema import Schema
from chainwf.planner.keys import SHORT, digest
from chainwf.runtime.state.cache import link
from chainwf.runtime.state.portion_store import PortionResult

_NAME = re.compile(rf"part-(\d+)-([0-9a-f]{{{SHORT}}})-(\d+)-\d+\.parquet")


def assembled(portions: Iterable[PortionResult], schema: Schema, folder: Path) -> Stored:
    folder.mkdir()
    rows = 0
    for place, portion in enumerate(portions):
        rows += portion.rows
        for number, file in enumerate(portion.files):
            link(file, folder / f"part-{place:08}-{portion.key}-{portion.rows}-{number:06}.parquet")
    return Stored(folder, schema, rows)


def gathered(portions: Sequence[PortionResult], schema: Schema, work: Path) -> Stored:
    if len(portions) == len(portions[0].files) == 1:
        return Stored(portions[0].files[0], schema, portions[0].rows)
    return assembled(portions, schema, work / os.urandom(8).hex())


def has_portions(stored: Stored) -> bool:
    return stored.is_local and stored.path.is_dir() and any(map(_NAME.fullmatch, os.listdir(stored.path)))


def portions_in(stored: Stored) -> list[PortionResult]:
    """Any other result is one portion, which is known by its bytes."""
    if not has_portions(stored):
        files = tuple(stored.local_parts)
        return [PortionResult(digest(repr([stored.schema, *map(_hashed, files)]), SHORT), stored.rows, files, {})]
    found = []
    for (_, key, rows), names in groupby(sorted(os.listdir(stored.path)), lambda name: name.split("-")[1:4]):
        found.append(PortionResult(key, int(rows), tuple(stored.path / name for name in names), {}))
    return found


def key_of(rows: Relation) -> list[str]:
    """An input that was skipped has only its columns."""
    return [portion.key for portion in portions_in(rows)] if isinstance(rows, Stored) else [repr(rows)]


def unread(tallies: Mapping[str, RowCounts]) -> dict[str, RowCounts]:
    """For a result that was kept: none of its rows has been decoded in this run."""
    return {name: replace(counts, read=0) for name, counts in tallies.items()}


def _hashed(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
