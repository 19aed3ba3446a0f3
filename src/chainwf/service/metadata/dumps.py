"""The database's tables in a backup, as JSON lines."""

import json
import tarfile
from collections.abc import Iterable
from pathlib import Path

import sqlalchemy as sa

from chainwf.connectors.files import atomic
from chainwf.core.folders import Scratch
from chainwf.service.metadata import revisions
from chainwf.service.metadata.tables import metadata, stamp

VERSION = 1
MANIFEST = "backup.json"
BEFORE_UPGRADES = "before-upgrades"


def add_tables(
    connection: sa.Connection, revision: str, tables: Iterable[sa.Table], archive: tarfile.TarFile, part: Path
) -> None:
    """`part` is a file to work in."""
    part.write_text(json.dumps({"version": VERSION, "revision": revision}))
    archive.add(part, MANIFEST)
    for table in tables:
        with part.open("w") as file:
            file.writelines(json.dumps(dict(row)) + "\n" for row in connection.execute(sa.select(table)).mappings())
        archive.add(part, f"tables/{table.name}.jsonl")


def back_up_tables(connection: sa.Connection, revision: str, home: Path) -> Path:
    """Before a migration, which changes nothing else. The chainwf that wrote them can restore it."""
    names = metadata.tables.keys() & sa.inspect(connection).get_table_names()
    path = home / BEFORE_UPGRADES / f"database-{revision}-{stamp()[:19].replace(':', '')}.tgz"
    path.parent.mkdir(exist_ok=True, mode=0o700)
    with Scratch(path.parent, ".draft-") as work:
        with tarfile.open(work / "backup", "w:gz", compresslevel=1) as archive:
            add_tables(connection, revision, revisions.reflected(connection, names), archive, work / "part")
            archive.add(home, "home", recursive=False)
        (work / "backup").chmod(0o600)
        atomic.replace_file(work / "backup", path)
    return path
