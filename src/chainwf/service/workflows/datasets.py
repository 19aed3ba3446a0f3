"""Which workflows of a workspace write and read each file, table, topic and log."""

import re
from fnmatch import fnmatchcase

from chainwf.service.accounts.access import WorkspaceAccess
from chainwf.service.change_records import DatasetUse, UsedDataset
from chainwf.service.metadata.store import Row
from chainwf.service.metadata.tables import versions
from chainwf.service.records import OutlinedDataset
from chainwf.service.sandbox.pool import Sandbox
from chainwf.service.sandbox.tasks import projects
from chainwf.service.workflows.projects import latest_versions

_OUTLINED_AT_ONCE = 200


def listed(access: WorkspaceAccess, sandbox: Sandbox, containing: str, limit: int) -> list[UsedDataset]:
    """A reader of a folder or a glob also counts for each written path that it covers."""
    rows = access.store.rows(latest_versions(access.workspace))
    _complete(access, sandbox, [row for row in rows if "datasets" not in row["outline"]])
    found: dict[tuple[str, str, str], UsedDataset] = {}
    uses: list[tuple[OutlinedDataset, DatasetUse]] = [
        (one, DatasetUse(workflow=row["name"], node=one["node"])) for row in rows for one in row["outline"]["datasets"]
    ]
    for one, use in uses:
        new = UsedDataset(kind=one["kind"], name=one["name"], connection=one["connection"], writers=[], readers=[])
        entry = found.setdefault((one["connection"] or "", one["kind"], one["name"]), new)
        entry["writers" if one["is_written"] else "readers"].append(use)
    shown = [found[key] for key in sorted(found) if _mentions(found[key], containing.lower())][:limit]
    reads = [(one, use) for one, use in uses if one["kind"] == "file" and not one["is_written"]]
    for entry in (entry for entry in shown if entry["kind"] == "file" and entry["writers"]):
        entry["readers"] += [
            use for one, use in reads if one["connection"] == entry["connection"] and _meets(one["name"], entry["name"])
        ]
    return shown


def _mentions(entry: UsedDataset, text: str) -> bool:
    names = [entry["name"], *(use["workflow"] for use in (*entry["writers"], *entry["readers"]))]
    return any(text in name.lower() for name in names)


def _meets(read: str, written: str) -> bool:
    if read == written or read[:1] not in (written[:1], "*", "$"):
        return False
    patterns = (re.sub(r"\$\{[^}]*\}|\$\w+", "*", path).split("/") for path in (read, written))
    return all(fnmatchcase(a, b) or fnmatchcase(b, a) for a, b in zip(*patterns, strict=False))


def _complete(access: WorkspaceAccess, sandbox: Sandbox, rows: list[Row]) -> None:
    """The outline of a version that an older chainwf saved lacks them."""
    for start in range(0, len(rows), _OUTLINED_AT_ONCE):
        some = rows[start : start + _OUTLINED_AT_ONCE]
        found = sandbox.ask(access, projects.datasets, [row["text"] for row in some])
        with access.store.writing() as writing:
            for row, datasets in zip(some, found, strict=True):
                row["outline"]["datasets"] = datasets
                key = {"workspace": access.workspace, "name": row["name"], "version": row["version"]}
                writing.update(versions, key, outline=row["outline"])
