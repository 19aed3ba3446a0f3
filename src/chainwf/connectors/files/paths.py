"""Find the files that a path means, and what their names say about them."""

import glob
import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NoReturn
from urllib.parse import unquote

from chainwf.connectors.formats.data_file import DataFile, extension_of, stamp_of
from chainwf.connectors.formats.registry import BY_EXTENSION
from chainwf.core import confinement
from chainwf.core.errors import Code, NodeError, closest

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_WILDCARD = re.compile(r"[*?[]")


class NothingThere(NodeError):
    """No file matches a path."""

    code = "missing_file"


def locate(path: Path, base: Path) -> list[DataFile]:
    """The file itself, a folder's files at any depth, or a glob's matches, in order of name."""
    root, pattern = _split(path, base)
    confinement.require_allowed(root, base=base)
    if confinement.current() and ".." in pattern.split("/"):
        raise NodeError("in a workspace, '..' cannot follow a wildcard", setting="path")
    if pattern:
        matches = [root / match for match in glob.glob(pattern, root_dir=root, recursive=True)]
        shown = [m for m in matches if not any(is_hidden(part, pattern) for part in m.relative_to(root).parts)]
        found = {file for match in shown for file in _within(match, base)}
    else:
        found = set(_within(path, base)) if os.path.exists(path) else set()
    if not found:
        raise _nothing(path, base, bool(pattern))
    return [_described(file, root, base) for file in sorted(found)]


def may_cover(read: Path, written: Path, base: Path) -> bool:
    """Whether reading one path may meet files that are written to the other."""
    root, pattern = _split(read, base)
    root, written = root.resolve(), written.resolve()
    if root.is_relative_to(written):
        return True
    if not written.is_relative_to(root):
        return False
    parts, patterns = written.relative_to(root).parts, Path(pattern).parts
    if "**" in patterns:
        return not written.suffix or fnmatchcase(written.name, patterns[-1])
    return all(fnmatchcase(part, wanted) for part, wanted in zip(parts, patterns, strict=False))


def label(path: Path, base: Path) -> str:
    return str(path.relative_to(base) if path.is_relative_to(base) else path)


def format_of(files: Sequence[DataFile], path: Path) -> str:
    """The format that the files' extensions agree on."""
    if not files:
        return BY_EXTENSION.get(extension_of(path), "csv")
    examples = {BY_EXTENSION.get(extension_of(file.path)): file.label for file in files}
    if None in examples:
        hint = "set 'format', which 'chainwf inspect' can suggest" + (
            ", or narrow the path with a glob such as *.csv" if len(files) > 1 else ""
        )
        raise NodeError(f"cannot tell the format of {examples[None]} from its name", hint, setting="path")
    if len(examples) > 1:
        message = f"the files are of several formats: {' and '.join(examples.values())}"
        raise NodeError(message, "narrow the path with a glob such as *.csv", setting="path")
    return str(next(iter(examples)))


def _split(path: Path, base: Path) -> tuple[Path, str]:
    """The part without wildcards, and the rest. A name that exists is taken as it stands."""
    root = base if path.is_relative_to(base) else Path(path.anchor)
    parts = path.relative_to(root).parts
    for index, part in enumerate(parts):
        if _WILDCARD.search(part) and not os.path.lexists(root / part):
            return root, "/".join(parts[index:])
        root /= part
    return root, ""


def is_hidden(name: str, pattern: str = "") -> bool:
    """Markers, lock files and work in progress, unless the pattern asks for such names."""
    return name.startswith((".", "_", "~$")) and "=" not in name and f"/{name[0]}" not in f"/{pattern}"


def _within(path: Path, base: Path) -> Iterator[Path]:
    confinement.require_allowed(path, base=base)
    if not path.is_dir():
        yield path
        return
    seen = set()
    for folder, folders, names in os.walk(path, onerror=_unreadable, followlinks=True):
        confinement.require_allowed(folder, base=base)
        seen.add(os.path.realpath(folder))
        folders[:] = [f for f in folders if not is_hidden(f) and os.path.realpath(f"{folder}/{f}") not in seen]
        yield from (Path(folder, name) for name in names if not is_hidden(name))


def _unreadable(error: OSError, name: str | None = None) -> NoReturn:
    code: Code | None = "vanished_file" if isinstance(error, FileNotFoundError) else None
    raise NodeError(f"cannot read {name or error.filename}: {error.strerror}", setting="path", code=code) from None


def _described(path: Path, root: Path, base: Path) -> DataFile:
    confinement.require_allowed(path, base=base)
    try:
        status = path.stat()
    except OSError as error:
        _unreadable(error, label(path, base))
    if not stat.S_ISREG(status.st_mode):
        message = f"{label(path, base)} is a pipe or a device, not a file"
        raise NodeError(message, "save the data to a file: it is read more than once", setting="path")
    partitions = partitions_in(path.relative_to(root).parts[:-1])
    return DataFile(path, label(path, base), status.st_size, status.st_mtime, stamp_of(status), partitions)


def partitions_in(folders: Iterable[str]) -> tuple[tuple[str, str | None], ...]:
    pairs = (folder.partition("=") for folder in folders)
    return tuple((unquote(n), None if v == _NULL_PARTITION else unquote(v)) for n, equals, v in pairs if n and equals)


def _nothing(path: Path, base: Path, is_glob: bool) -> NothingThere:
    name = label(path, base)
    if is_glob or os.path.isdir(path):
        return NothingThere(f"no file matches {name}" if is_glob else f"the folder {name} has no files", setting="path")
    missing = next((part for part in reversed([path, *path.parents]) if not os.path.exists(part)), path)
    neighbours = os.listdir(missing.parent) if os.access(missing.parent, os.R_OK) and missing.parent.is_dir() else []
    rest = path.relative_to(missing)
    meant = closest(missing.name, neighbours)
    hint = f"did you mean '{label(missing.parent / meant / rest, base)}'?" if meant else f"looked for {path}"
    return NothingThere(f"no file {name}", hint, setting="path")


def matches(parts: tuple[str, ...], patterns: list[str]) -> bool:
    """Whether a glob's parts match a path, or one of its folders."""
    if patterns in ([], [""]):
        return True
    if patterns[0] == "**":
        return any(matches(parts[start:], patterns[1:]) for start in range(len(parts)))
    return bool(parts) and fnmatchcase(parts[0], patterns[0]) and matches(parts[1:], patterns[1:])
