"""What a node reads or writes outside its workflow."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from chainwf.core.errors import excerpt

DatasetKind = Literal["file", "table", "topic", "log", "query"]

DATASET_TYPES = {"read": False, "load_model": False, "write": True, "save_model": True}
"""The types of node that have one, and whether they write it."""

_KINDS: dict[str, DatasetKind] = {"path": "file", "log": "log", "table": "table", "topic": "topic", "query": "query"}


class NamedData(NamedTuple):
    kind: DatasetKind
    name: str
    connection: str | None = None

    def __str__(self) -> str:
        what = self.name if self.kind == "file" else f"the {self.kind} {excerpt(self.name)}"
        return f"{what} at '{self.connection}'" if self.connection else what


def dataset_of(settings: Mapping[str, Any], folder: Path) -> NamedData | None:
    """For the settings of a source or an output. A URL loses its account and its query, which may hold secrets."""
    for setting, kind in _KINDS.items():
        if isinstance(name := settings.get(setting), str | Path):
            if isinstance(name, Path) and name.is_relative_to(folder):
                name = name.relative_to(folder)
            scheme, is_url, rest = str(name).partition("://")
            if is_url and kind == "file":
                name = f"{scheme}://{rest.rpartition('@')[2].partition('?')[0]}"
            connection = settings.get("connection")
            return NamedData(kind, str(name), str(connection) if isinstance(connection, str) else None)
    return None
