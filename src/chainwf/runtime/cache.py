"""What earlier runs of a workflow left for `--reuse`: a receipt for each stage, and some stages' rows."""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import astuple, dataclass
from pathlib import Path

from chainwf.folders import cache_home
from chainwf.plan.protocols import Stored, Tally
from chainwf.plan.schema import Column, Schema
from chainwf.runtime.job import Done
from chainwf.workflow.document import Workflow
from chainwf.workflow.graph import Ref

VERSION = 1
KEPT_DAYS = 30


@dataclass(frozen=True)
class Receipt:
    """`target` is the fingerprint of what the stage wrote; `done.stored` is there if its rows were kept."""

    done: Done
    schema: Schema
    target: str | None


class Cache:
    """Holds one entry for each stage. It is only a cache: whatever cannot be read or written is ignored."""

    def __init__(self, workflow: Workflow, scratch: Path) -> None:
        self._folder = cache_home() / "stages" / _digest(workflow.folder.absolute() / Path(workflow.file).name)
        self._scratch = scratch
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            os.utime(self._folder)
            for other in self._folder.parent.iterdir():
                if other.stat().st_mtime < time.time() - KEPT_DAYS * 86_400:
                    shutil.rmtree(other)

    def find(self, ref: Ref, key: str | None) -> Receipt | None:
        try:
            entry = json.loads(self._receipt(ref).read_bytes())
            if entry["version"] != VERSION or key not in entry["keys"]:
                return None
            schema = Schema.of(Column(*column) for column in entry["columns"])
            stored = self._borrow(entry["data"], schema, entry["rows"]) if entry["data"] else None
            needs = None if entry["needs"] is None else frozenset(entry["needs"])
            tallies = {name: Tally(*counts) for name, counts in entry["tallies"].items()}
            return Receipt(Done(entry["rows"], stored, needs, None, tallies), schema, entry["target"])
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def record(self, ref: Ref, keys: Collection[str], done: Done, target: str | None, keep_rows: bool) -> None:
        with suppress(OSError, ValueError, KeyError, TypeError):
            before = json.loads(self._receipt(ref).read_bytes())
            self._receipt(ref).unlink()
            if before["data"]:
                old = self._folder / Path(before["data"]).name
                (shutil.rmtree if old.is_dir() else os.unlink)(old)
        if not keys:
            return
        data = f"{os.urandom(12).hex()}.parquet" if keep_rows and done.stored else None
        entry = {
            "version": VERSION,
            "keys": sorted(keys),
            "rows": done.rows,
            "columns": [(column.name, column.type) for column in (done.stored.schema if done.stored else ())],
            "needs": None if done.needs is None else sorted(done.needs),
            "tallies": {name: astuple(tally) for name, tally in done.tallies.items()},
            "target": target,
            "data": data,
        }
        with suppress(OSError):
            if data and done.stored:
                _link(done.stored.path, self._folder / data)
            draft = self._scratch / "receipt.json"
            draft.write_text(json.dumps(entry))
            draft.replace(self._receipt(ref))

    def _receipt(self, ref: Ref) -> Path:
        return self._folder / f"{_digest(ref)}.json"

    def _borrow(self, name: str, schema: Schema, rows: int) -> Stored | None:
        """Link the rows into this run's folder, where another run cannot remove them."""
        own = self._scratch / name
        with suppress(OSError):
            if not own.exists():
                _link(self._folder / name, own)
            return Stored(own, schema, rows)
        return None


def _digest(name: object) -> str:
    return hashlib.sha256(os.fsencode(str(name))).hexdigest()[:24]


def _link(source: Path, target: Path) -> None:
    if source.is_dir():
        shutil.copytree(source, target, copy_function=lambda a, b: _link(Path(a), Path(b)))
        return
    try:
        os.link(source, target)
    except OSError:  # Some file systems have no hard links.
        shutil.copyfile(source, target)
