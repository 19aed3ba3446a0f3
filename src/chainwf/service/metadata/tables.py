"""The tables. Instants that people read are ISO 8601 text in UTC; deadlines are seconds since 1970."""

import datetime
import time
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
)

REVISION = "0007"
"""The migration that leads to these tables."""

metadata = MetaData()


def stamp(seconds: float | None = None) -> str:
    """An instant, by default now, as text that sorts by time."""
    instant = datetime.datetime.fromtimestamp(time.time() if seconds is None else seconds, datetime.UTC)
    return instant.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _key(name: str, type: Any = Text, within: str | None = None) -> Column[Any]:
    parents = [ForeignKey(within, ondelete="CASCADE")] if within else []
    return Column(name, type, *parents, primary_key=True, autoincrement=False)


def _required(name: str, type: Any = Text, default: object = None) -> Column[Any]:
    return Column(name, type, nullable=False, default=default)


users = Table(
    "users",
    metadata,
    _key("name"),
    _required("role"),
    Column("password", Text),
    _required("python", Boolean, False),
    _required("spark", Boolean, False),
    _required("disabled", Boolean, False),
    _required("most_running", Integer, 4),
    _required("most_queued", Integer, 1000),
    Column("memory", BigInteger),
    _required("created", Text, stamp),
    Column("identity", Text, index=True, unique=True),
)
tokens = Table(
    "tokens",
    metadata,
    _key("digest"),
    _required("id"),
    _required("kind"),
    Column("user", Text, index=True),
    _required("label", Text, ""),
    _required("created", Text, stamp),
    Column("expires", Text),
    Column("workspace", Text),
    Column("logs", JSON(none_as_null=True)),
)
attempts = Table("attempts", metadata, _key("subject"), _required("count", Integer), _required("until", Double))
workspaces = Table("workspaces", metadata, _key("name"), Column("quota", BigInteger))
shares = Table(
    "shares",
    metadata,
    _key("workspace", within="workspaces.name"),
    _key("user", within="users.name"),
    _required("role"),
)
connections = Table(
    "connections",
    metadata,
    _key("workspace", within="workspaces.name"),
    _key("name"),
    _required("kind"),
    _required("sealed_url"),
    _required("created", Text, stamp),
)
workflows = Table(
    "workflows",
    metadata,
    _key("workspace", within="workspaces.name"),
    _key("name"),
    _required("version", Integer),
    _required("description"),
    Column("charts", JSON(none_as_null=True)),
    _required("updated"),
    _required("author"),
)
versions = Table(
    "versions",
    metadata,
    _key("workspace", within="workspaces.name"),
    _key("name"),
    _key("version", Integer),
    _required("text"),
    _required("outline", JSON),
    _required("author"),
    _required("created"),
)
state_keys = Table(
    "state_keys", metadata, _key("workspace", within="workspaces.name"), _key("workflow"), _required("key")
)
read_settings = Table(
    "read_settings", metadata, _key("workspace", within="workspaces.name"), _key("path"), _required("settings", JSON)
)
parameters = Table(
    "parameters", metadata, _key("workspace", within="workspaces.name"), _key("name"), _required("value")
)
pushes = Table("pushes", metadata, _key("workspace", within="workspaces.name"), _key("path"), _required("digest"))
dashboards = Table(
    "dashboards", metadata, _key("workspace", within="workspaces.name"), _key("name"), _required("charts", JSON)
)
dashboard_layouts = Table(
    "dashboard_layouts",
    metadata,
    _key("workspace", within="workspaces.name"),
    _key("dashboard"),
    _key("of_workflow", Boolean),
    _required("boxes", JSON),
)
dashboard_shares = Table(
    "dashboard_shares",
    metadata,
    _key("id"),
    Column("workspace", Text, ForeignKey("workspaces.name", ondelete="CASCADE"), nullable=False),
    _required("dashboard"),
    _required("of_workflow", Boolean),
    Column("user", Text, ForeignKey("users.name", ondelete="CASCADE"), index=True),
    Column("digest", Text, index=True),
    _required("author"),
    _required("created"),
)
queries = Table(
    "queries",
    metadata,
    _key("workspace", within="workspaces.name"),
    _key("user", within="users.name"),
    _key("id"),
    _required("text"),
    _required("dialect"),
    _required("time"),
    _required("seconds", Double),
    Column("rows", BigInteger),
    Column("error", Text),
)
runs = Table(
    "runs",
    metadata,
    _key("id"),
    _required("workspace"),
    _required("workflow"),
    Column("version", Integer),
    _required("origin"),
    _required("user"),
    _required("state"),
    Column("wanted", Text),
    _required("priority", Integer, 0),
    _required("params", JSON, {}),
    _required("options", JSON, {}),
    _required("exclusive", Boolean, False),
    _required("scheduled_time"),
    _required("created"),
    Column("started", Text),
    Column("ended", Text),
    Column("text", Text),
    _required("revision", Integer, 0),
    Column("earlier", Text),
    _required("fence", Integer, 0),
    Column("lease", Double),
    _required("interruptions", Integer, 0),
    _required("problems", JSON, []),
    _required("charts", JSON, []),
    _required("stream", Boolean, False),
    Column("rates", JSON(none_as_null=True)),
    _required("has_results", Boolean, True),
    Column("trigger", Text),
    Column("defaults", JSON(none_as_null=True)),
    Index("runs_of_workspace", "workspace", "id"),
    Index("runs_of_workflow", "workspace", "workflow", "id"),
    Index("runs_in_state", "state", "workspace", "workflow", "id"),
    Index("runs_by_age", "has_results", "ended"),
    Index("runs_by_state", "workspace", "state", "id"),
    Index("runs_by_time", "workspace", "workflow", "scheduled_time", "id"),
    Index("runs_by_outcome", "workspace", "state", "workflow", "trigger", "scheduled_time"),
    Index("runs_of_trigger", "trigger", "scheduled_time", "id"),
)
stages = Table(
    "stages",
    metadata,
    _key("run", within="runs.id"),
    _key("name"),
    _required("changed"),
    _required("nodes", JSON),
    _required("state"),
    Column("progress", Double),
    Column("rows", BigInteger),
    _required("seconds", Double, 0.0),
    _required("counts", JSON, {}),
    _required("stored", Boolean, False),
)
logs = Table(
    "logs",
    metadata,
    _key("run", within="runs.id"),
    _key("line", Integer),
    _required("time"),
    _required("level"),
    _required("message"),
)
notices = Table(
    "notices",
    metadata,
    _key("run", within="runs.id"),
    _required("connection"),
    _required("tries", Integer, 0),
    _required("due", Double),
)
triggers = Table(
    "triggers",
    metadata,
    _key("id"),
    _required("workspace"),
    _required("workflow"),
    _required("kind"),
    _required("settings", JSON),
    _required("timezone"),
    _required("paused", Boolean, False),
    Column("next_time", Double),
    Column("due", Double, index=True),
    _required("succeeded", JSON, []),
    Column("error", Text),
    Index("triggers_of_workflow", "workspace", "workflow"),
)
arrivals = Table("arrivals", metadata, _key("trigger", within="triggers.id"), _key("file"))
alerts = Table(
    "alerts",
    metadata,
    _key("workspace", within="workspaces.name"),
    _key("name"),
    _required("log"),
    _required("rule", JSON),
    _required("revision", Integer, 0),
    _required("position", JSON),
    Column("muted_until", Double),
    Column("problem", Text),
)
firings = Table(
    "firings",
    metadata,
    _key("id"),
    _required("workspace"),
    _required("alert"),
    _required("key"),
    _required("state"),
    _required("due", Double),
    _required("tries", Integer, 0),
    Column("error", Text),
    _required("notice", JSON),
    Index("firings_of_alert", "workspace", "alert", "id"),
    Index("firings_in_state", "state", "due"),
)
audit = Table(
    "audit",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    _required("time", Text, stamp),
    _required("user"),
    _required("action"),
    Column("workspace", Text),
    _required("subject"),
)
