"""What earlier runs of a workflow left for later ones: a receipt for each stage, and some stages' rows."""

import json
import os
import shutil
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Any

from chainwf.connectors.files import atomic
from chainwf.core.folders import cache_home
from chainwf.core.plan.relations import RowCounts, Stored
from chainwf.core.plan.schema import ORDER, Column, Schema, folded
from chainwf.core.remote_path import RemotePath, copy
from chainwf.core.workflow.document import Workflow
from chainwf.core.workflow.graph import Ref
from chainwf.planner.keys import SHORT, digest
from chainwf.planner.ops import Op, Order
from chainwf.runtime.stages import StageResult
from chainwf.runtime.state import seals

VERSION = 1
KEPT_DAYS = 30
DAMAGED = "what earlier runs kept of it is lost or damaged, so it is computed again"
_READING_SECONDS = 30


@dataclass(frozen=True)
class Receipt:
    """`target` is the fingerprint of what the stage wrote; `result.stored` is there if its rows were kept."""

    result: StageResult
    schema: Schema
    target: str | None


@dataclass(frozen=True)
class Kept:
    """A stage's rows. Only the `columns` have their values."""

    stored: Stored
    columns: Schema
    order: Order
    timezone: str
    is_cut: bool
    """Whether they are only a stream's latest."""


def folder_for(workflow: Workflow, kind: str) -> Path:
    """Asking for it also removes the folders of workflows that have not run for long."""
    folder = cache_home() / kind / digest(str(workflow.folder.absolute() / Path(workflow.file).name), SHORT)
    with suppress(OSError):
        os.utime(folder)
    with suppress(OSError):
        for other in folder.parent.iterdir():
            if other.stat().st_mtime < time.time() - KEPT_DAYS * 86_400:
                shutil.rmtree(other)
    return folder


def kept_rows(folder: Path, ref: Ref) -> Kept | None:
    try:
        entry = json.loads(_receipt(folder, ref).read_bytes())
    except FileNotFoundError:
        return None
    if not entry["data"]:
        return None
    schema, needs = Schema.of(Column(*column) for column in entry["columns"]), entry["needs"]
    columns = Schema.of(c for c in schema if c.name != ORDER and (needs is None or folded(c.name) in needs))
    stored = Stored(folder / entry["data"], schema, entry["rows"])
    return Kept(stored, columns, tuple(map(tuple, entry["order"])), entry["timezone"], entry["cut"])


class Cache:
    """Holds one entry for each stage. It is only a cache: whatever cannot be read or written is ignored.

    If it is `sealed`, its entries and their rows have checksums, and it lists those that it finds `damaged`.
    """

    def __init__(self, folder: Path, scratch: Path, *, flushed: bool = False, sealed: bool = False) -> None:
        self._folder, self._scratch, self._flushed, self._sealed = folder, scratch, flushed, sealed
        self.damaged: list[Ref] = []
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True, mode=0o700)

    def find(self, ref: Ref, key: str | None) -> Receipt | None:
        try:
            entry = json.loads(text := _receipt(self._folder, ref).read_bytes())
            if entry["version"] != VERSION or key not in entry["keys"]:
                return None
            if self._sealed and not self._is_intact(seals.unsealed(text)):
                raise seals.Damaged
            schema = Schema.of(Column(*column) for column in entry["columns"])
            stored = self._borrow(entry["data"], schema, entry["rows"]) if entry["data"] else None
            needs = None if entry["needs"] is None else frozenset(entry["needs"])
            tallies = {name: RowCounts(*counts) for name, counts in entry["tallies"].items()}
            return Receipt(StageResult(entry["rows"], stored, needs, None, tallies), schema, entry["target"])
        except OSError:
            return None
        except (ValueError, KeyError, TypeError):
            self.damaged += [ref] if self._sealed else []
            return None

    def record(self, op: Op, keys: Collection[str], result: StageResult, target: str | None, keep_rows: bool) -> None:
        self._remove(_receipt(self._folder, op.ref))
        if keys:
            self._write(op, result, keep_rows, keys=sorted(keys), target=target, cut=False)

    def trim(self, in_use: Collection[Ref], spare: int) -> None:
        """Of the entries that are not in use, keep only the latest `spare`."""
        with suppress(OSError):
            others = set(self._folder.glob("*.json")) - {_receipt(self._folder, ref) for ref in in_use}
            for receipt in sorted(others, key=os.path.getmtime, reverse=True)[spare:]:
                self._remove(receipt)

    def publish(self, op: Op, stored: Stored, is_cut: bool) -> None:
        """A stream's rows for now. The earlier ones stay a while, since someone may be reading them."""
        self._write(op, StageResult(stored.rows, stored), True, keys=[], target=None, cut=is_cut)
        current = {json.loads(receipt.read_bytes())["data"] for receipt in self._folder.glob("*.json")}
        for file in self._folder.glob("*.parquet"):
            if file.name not in current and file.stat().st_mtime < time.time() - _READING_SECONDS:
                file.unlink()

    def _is_intact(self, entry: dict[str, Any]) -> bool:
        rows = self._folder / (entry["data"] or "")
        return seals.are_intact(rows if rows.is_dir() else self._folder, entry.get("seals", ()))

    def _remove(self, receipt: Path) -> None:
        with suppress(OSError, ValueError, KeyError, TypeError):
            entry = json.loads(receipt.read_bytes())
            receipt.unlink()
            if entry["data"]:
                old = self._folder / Path(entry["data"]).name
                (shutil.rmtree if old.is_dir() else os.unlink)(old)

    def _write(self, op: Op, result: StageResult, keep_rows: bool, **fields: object) -> None:
        data = f"{os.urandom(12).hex()}.parquet" if keep_rows and result.stored else None
        entry = {
            "version": VERSION,
            "rows": result.rows,
            "columns": [(column.name, column.type) for column in result.stored.schema] if result.stored else [],
            "needs": None if result.needs is None else sorted(result.needs),
            "tallies": {name: astuple(counts) for name, counts in result.tallies.items()},
            "data": data,
            "order": op.order,
            "timezone": op.node.timezone,
        }
        with suppress(OSError):
            if data and result.stored:
                parts = kept_at(result.stored, self._folder / data).local_parts
                if self._flushed:
                    for part in parts:
                        atomic.flush(part)
                if self._sealed:
                    entry["seals"] = list(map(seals.seal_of, parts))
            draft = self._scratch / "receipt.json"
            draft.write_text((seals.sealed if self._sealed else json.dumps)(entry | fields))
            draft.replace(_receipt(self._folder, op.ref))

    def _borrow(self, name: str, schema: Schema, rows: int) -> Stored | None:
        """Link the rows into this run's folder, where another run cannot remove them."""
        own = self._scratch / name
        with suppress(OSError):
            if not own.exists():
                link(self._folder / name, own)
            return Stored(own, schema, rows)
        return None


def _receipt(folder: Path, ref: Ref) -> Path:
    return folder / f"{digest(str(ref), SHORT)}.json"


def kept_at(stored: Stored, path: Path) -> Stored:
    """The same rows under another name, on this machine."""
    if isinstance(stored.location, RemotePath):
        copy(stored.location, path)
    else:
        link(stored.path, path)
    return replace(stored, location=path)


def link(source: Path, target: Path) -> None:
    if source.is_dir():
        shutil.copytree(source, target, copy_function=lambda a, b: link(Path(a), Path(b)))
        return
    try:
        os.link(source, target)
    except OSError:  # Some file systems have no hard links.
        shutil.copyfile(source, target)
