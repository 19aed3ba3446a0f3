"""What the service tells an admin of teams, and of what a removal would affect. These are also the API's replies."""

from typing_extensions import TypedDict

from chainwf.service.records import Share


class UserActivity(TypedDict):
    """What stops when a user is disabled or deleted. `runs` have not ended, and are no streams."""

    tokens: int
    schedules: int
    runs: int
    streams: int


class WorkspaceContents(TypedDict):
    workflows: int
    runs: int
    files: int
    logs: int
    dashboards: int
    connections: int


class Team(TypedDict):
    """A workspace that is nobody's own."""

    name: str
    members: list[Share]
    workflows: int


class DiskUse(TypedDict):
    """In bytes. `state` is checkpoints, incremental state and caches."""

    files: int
    results: int
    logs: int
    state: int
    quota: int | None
