"""Turn a stored result into a sink's files. The embedded engine writes them, so that they are the same bytes."""

import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from chainwf.core.folders import temporary_folder
from chainwf.core.plan.engine import FileTarget
from chainwf.core.plan.relations import Statement, Stored
from chainwf.core.remote_path import AnyPath, RemotePath, drafted, files_under, move
from chainwf.engines.duckdb import DuckDBEngine
from chainwf.engines.spark.executors import Task


def tasks_for(stored: Stored, target: FileTarget, path: AnyPath, timezone: str) -> list[Task[None]]:
    """One for a single file; for a folder, one for each part. `path` takes the place of the target's own."""
    if not target.is_folder:
        return [partial(_write_file, stored, target, path, timezone)]
    path.mkdir(exist_ok=True)
    stem = f"part-{time.time_ns():x}"
    return [
        partial(_write_part, replace(stored, location=part), target, path, timezone, f"{stem}-{number:06}")
        for number, part in enumerate(stored.parts)
    ]


def _write_file(stored: Stored, target: FileTarget, path: AnyPath, timezone: str, engine: DuckDBEngine) -> None:
    with drafted(path) as draft, engine.session() as session:
        session.export(Statement.of(stored, timezone), replace(target, path=draft))


def _write_part(
    stored: Stored, target: FileTarget, path: AnyPath, timezone: str, stem: str, engine: DuckDBEngine
) -> None:
    with temporary_folder(None if isinstance(path, RemotePath) else path.parent) as folder, engine.session() as session:
        session.export(Statement.of(stored, timezone), replace(target, path=(draft := folder / "rows")))
        for number, name in enumerate(sorted(files_under(draft))):
            home = path / str(Path(name).parent)
            if isinstance(home, Path):
                home.mkdir(parents=True, exist_ok=True)
            move(draft / name, home / f"{stem}-{number:04}.{target.extension}")
