"""The file by which chainwf knows a folder that it wrote."""

import json
import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from chainwf.connectors.files import manifest
from chainwf.connectors.files.paths import partitions_in
from chainwf.core import confinement
from chainwf.core.errors import NodeError, listing
from chainwf.core.plan.engine import FileTarget
from chainwf.core.plan.schema import UNTYPED, Column, Schema, folded
from chainwf.core.sql.syntax import parse_type

NAME = "_chainwf.json"
ADDITIONS = "_chainwf.additions.jsonl"
"""The commits that a stream has made since the manifest was written, each `after` the manifest's last token."""
_REMEMBERED_TOKENS = 50
VERSION = 1


@dataclass(frozen=True)
class Manifest:
    """`files` are relative to the folder; `tokens` are those of its latest commits."""

    format: str
    schema: Schema
    partition_by: tuple[str, ...]
    files: tuple[str, ...]
    tokens: tuple[str, ...]

    def write(self, folder: Path) -> None:
        content = {
            "version": VERSION,
            "format": self.format,
            "columns": [{"name": column.name, "type": column.type} for column in self.schema],
            "partition_by": self.partition_by,
            "files": self.files,
            "tokens": self.tokens,
        }
        (folder / NAME).write_text(json.dumps(content, indent=1) + "\n")


def read(folder: Path) -> Manifest | None:
    path = folder / NAME
    if not (confinement.is_allowed(path) and confinement.is_allowed(folder / ADDITIONS)):
        return None
    try:
        additions = _additions(folder)  # First, since they are removed once a new manifest has them.
        found = parsed(path.read_bytes(), str(path))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise NodeError(f"cannot read {path}: {error.strerror}") from None
    if not (own := [one for one in additions if (one["after"],) == found.tokens[-1:]]):
        return found
    files = (*found.files, *(name for one in own for name in one["files"]))
    return replace(found, files=files, tokens=(*found.tokens, *(one["token"] for one in own))[-_REMEMBERED_TOKENS:])


def add(folder: Path, after: str, token: str, files: Sequence[str]) -> None:
    """It starts a line of its own, in case a crash has cut the last one short."""
    with (folder / ADDITIONS).open("a") as file:
        file.write("\n" + json.dumps({"version": VERSION, "after": after, "token": token, "files": files}))
        file.flush()
        os.fsync(file.fileno())


def _additions(folder: Path) -> list[dict[str, Any]]:
    found = []
    with suppress(FileNotFoundError), (folder / ADDITIONS).open("rb") as file:
        for line in file:
            with suppress(ValueError, KeyError, TypeError):
                one = json.loads(line)
                found.append({"after": one["after"], "token": str(one["token"]), "files": list(map(str, one["files"]))})
    return found


def parsed(text: bytes, path: str) -> Manifest:
    try:
        content = json.loads(text)
        if content["version"] != VERSION:
            raise NodeError(f"{path} has version {content['version']}, which needs a newer chainwf")
        schema = Schema.of(Column(column["name"], column["type"]) for column in content["columns"])
        for column in schema:  # The types go into SQL.
            parse_type(column.type)
        lists = (tuple(content[key]) for key in ("partition_by", "files", "tokens"))
        return Manifest(content["format"], schema, *lists)
    except (ValueError, KeyError, TypeError) as error:
        raise NodeError(f"{path} is damaged: {error}") from None


def above(file: Path, levels: int) -> Manifest | None:
    """The manifest of the folder that holds a file under this many partition folders."""
    return read(file.parents[levels]) if levels else None


def files_of(folder: Manifest | None, partitions: Collection[Sequence[str | None]]) -> set[str]:
    """The files of partitions, which are given by their values. Empty unless it has them all."""
    found: dict[tuple[str | None, ...], list[str]] = {tuple(values): [] for values in partitions}
    for name in folder.files if folder else ():
        found.get(tuple(value for _, value in partitions_in(Path(name).parts[:-1])), []).append(name)
    return {name for names in found.values() for name in names} if all(found.values()) else set()


def kept_files(
    before: Manifest | None, mode: str, written: Sequence[str], unchanged: Collection[str] = ()
) -> list[str]:
    """The old files that a write leaves in the folder."""
    if before is None or mode == "replace":
        return [name for name in before.files if name in unchanged] if before else []
    replaced = {Path(name).parent for name in written} if mode == "replace_partitions" else set()
    return [name for name in before.files if Path(name).parent not in replaced]


def require_kept(unchanged: Collection[str], kept: Collection[str], label: str) -> None:
    if not set(unchanged) <= set(kept):
        raise NodeError(f"another writer has just changed {label}", "run it again", setting="path")


def tokens_after(before: Manifest | None, token: str) -> tuple[str, ...]:
    return (*(before.tokens if before else ()), token)[-_REMEMBERED_TOKENS:]


def combined(before: manifest.Manifest, target: FileTarget, schema: Schema, label: str) -> Schema:
    """The schema of the old rows and the new together, if they belong in one folder."""
    layout = (target.extension, tuple(map(folded, target.partition_by)))
    if (before.format, tuple(map(folded, before.partition_by))) != layout:
        how = f"partitioned by {listing(before.partition_by)}" if before.partition_by else "not partitioned"
        raise NodeError(f"cannot add to {label}: it is {before.format}, {how}", setting="mode")
    columns = {folded(column.name): column for column in before.schema}
    for new in schema:
        old = columns.setdefault(folded(new.name), new)
        is_key = folded(new.name) in layout[1]
        is_retyped = (
            old.type != new.type and UNTYPED not in (old.type, new.type) and not (old.is_whole and new.is_whole)
        )
        if not old.mixes_with(new) or (is_key and is_retyped):
            message = f"cannot add to {label}: its column '{old.name}' is {old.type}, not {new.type}"
            raise NodeError(message, "cast the column first", setting="mode")
        if old.type == UNTYPED or (is_key and new.type == "BIGINT"):
            columns[folded(new.name)] = new
    return Schema.of(columns.values())
