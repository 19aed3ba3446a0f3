"""Take a database's tables from one Alembic revision to another, in the caller's transaction."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from chainwf.service.metadata.tables import metadata

_VERSION = sa.Table("alembic_version", sa.MetaData(), sa.Column("version_num", sa.Text))
_MIGRATIONS = Path(__file__).with_name("migrations")


def known() -> list[str]:
    """In order. A migration's file starts with its revision."""
    return sorted(file.name.partition("_")[0] for file in _MIGRATIONS.glob("versions/[0-9]*.py"))


def current(connection: sa.Connection) -> str:
    """It is empty for a database without tables."""
    if not sa.inspect(connection).has_table(_VERSION.name):
        return ""
    return str(connection.scalar(sa.select(_VERSION)))


def upgrade(connection: sa.Connection, revision: str) -> None:
    from alembic import command, config

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(settings, revision)


def start_anew(connection: sa.Connection, revision: str) -> list[sa.Table]:
    """Replace the latest tables with the empty ones of a revision, and give those, each after its parents."""
    metadata.drop_all(connection)
    _VERSION.drop(connection, checkfirst=True)
    # A PostgreSQL database may also hold other programs' tables.
    foreign = {*sa.inspect(connection).get_table_names(), _VERSION.name}
    upgrade(connection, revision)
    tables = reflected(connection, set(sa.inspect(connection).get_table_names()) - foreign)
    for table in reversed(tables):
        connection.execute(table.delete())
    return tables


def reflected(connection: sa.Connection, names: Collection[str]) -> list[sa.Table]:
    found = sa.MetaData()

    @sa.event.listens_for(found, "column_reflect")
    def store_none_as_null(inspector: object, table: object, column: dict[str, Any]) -> None:
        if isinstance(column["type"], sa.JSON):
            column["type"] = sa.JSON(none_as_null=column["nullable"])

    found.reflect(connection, only=list(names))
    return found.sorted_tables
