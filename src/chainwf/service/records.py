"""What the service tells of the things that it keeps. These are also the API's replies."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from chainwf.analysis.charts.pictures import Column, Page, Picture
from chainwf.core.errors import Problem
from chainwf.core.plan.datasets import DatasetKind

Role = Literal["admin", "editor", "viewer"]
SharedRole = Literal["editor", "viewer"]
RunState = Literal["queued", "running", "paused", "succeeded", "failed", "cancelled", "interrupted"]
StageState = Literal["running", "succeeded", "reused", "skipped", "failed", "stopped", "not run"]


class User(TypedDict):
    name: str
    role: Role
    has_password: bool
    is_outsider: bool
    """Whether they come by single sign-on."""
    python: bool
    spark: bool
    disabled: bool
    most_running: int
    most_queued: int
    memory: int | None


class Token(TypedDict):
    """One that has `logs` can only send records to those, in its `workspace`."""

    id: str
    user: str
    label: str
    created: str
    expires: str | None
    workspace: str | None
    logs: list[str] | None


class Workspace(TypedDict):
    name: str
    role: SharedRole


class Share(TypedDict):
    user: str
    role: SharedRole


class Connection(TypedDict):
    name: str
    kind: str
    created: str


class ConnectionTest(TypedDict):
    ok: bool
    message: str


class RemoteTable(TypedDict):
    """A table, a topic, a file or the like. With the connection, `read` are the settings of a node that reads it."""

    name: str
    kind: str
    read: dict[str, str] | None


class RemoteTables(TypedDict):
    """The first 10,000 of the `total`."""

    tables: list[RemoteTable]
    total: int


class AuditEntry(TypedDict):
    id: int
    time: str
    user: str
    action: str
    workspace: str | None
    subject: str


class SavedWorkflow(TypedDict):
    name: str
    version: int
    description: str
    updated: str
    author: str


class Version(TypedDict):
    version: int
    author: str
    created: str


class Saved(TypedDict):
    name: str
    version: int
    problems: list[Problem]


class RunSummary(TypedDict):
    """`params` were given to it. Once it has started, `defaults` has its other parameters' values, as text."""

    id: str
    state: RunState
    workspace: str
    workflow: str
    version: int | None
    origin: str
    user: str
    scheduled_time: str
    created: str
    started: str | None
    ended: str | None
    stream: bool
    params: dict[str, Any]
    defaults: dict[str, str] | None


class Rates(TypedDict):
    """A stream's last second, and its totals since it last started. `latency` is in seconds, and `lag` by unit."""

    time: str
    rows_per_second: float
    latency: float | None
    lag: dict[str, int]
    read: int
    rejected: int
    late: int


class Stage(TypedDict):
    """Nodes that ran as one query. If it is `stored`, its rows are the result `name`."""

    name: str
    nodes: list[str]
    state: StageState
    progress: float | None
    rows: int | None
    seconds: float
    counts: dict[str, dict[str, int]]
    stored: bool


class Run(RunSummary):
    wanted: Literal["paused", "cancelled"] | None
    priority: int
    earlier: str | None
    interruptions: int
    has_results: bool
    problems: list[Problem]
    stages: list[Stage]
    nodes: dict[str, StageState]
    charts: list[str]
    rates: Rates | None


class LogLine(TypedDict):
    line: int
    time: str
    level: Literal["info", "warning", "error"]
    message: str


class ScheduleHealth(TypedDict):
    """It is `blocked` if it cannot start a run, and `orphaned` if the user it runs as is disabled or deleted."""

    status: Literal["new", "active", "paused", "late", "failing", "blocked"]
    reason: str | None
    orphaned: bool
    runs: list[RunSummary]


class Schedule(TypedDict):
    """`earlier_files` were there before a `files` trigger, and have started no run."""

    id: str
    workflow: str
    kind: Literal["cron", "every", "after", "files"]
    settings: dict[str, Any]
    timezone: str
    paused: bool
    next_times: list[str]
    earlier_files: int
    error: str | None
    health: NotRequired[ScheduleHealth]


class File(TypedDict):
    path: str
    is_folder: bool
    size: int
    modified: str


class ColumnProfile(TypedDict):
    column: str
    type: str
    rows: int
    nulls: int
    distinct: int
    min: str | None
    max: str | None
    mean: float | None
    stddev: float | None
    median: float | None


class Preview(Page):
    """Of the nodes in `sampled`, only the first `sample_rows` or so were read."""

    profile: list[ColumnProfile]
    picture: Picture | None
    sampled: list[str]
    sample_rows: int


class CheckedNode(TypedDict):
    """By port, its columns where they are known. The main port's name is empty."""

    ports: dict[str, list[Column] | None]
    inputs: list[str]


class Checked(TypedDict):
    problems: list[Problem]
    nodes: dict[str, CheckedNode]
    stages: list[list[str]]


class Inspected(Page):
    """`settings` make a `read` node that detects nothing."""

    settings: dict[str, Any]
    counts: dict[str, int]
    sampled: bool
    rejects: list[dict[str, Any]]
    totals: list[str]
    problems: list[Problem]


class OutlinedDataset(TypedDict):
    node: str
    is_written: bool
    kind: DatasetKind
    name: str
    connection: str | None


class Outline(TypedDict):
    """What the service needs of a workflow's text. `triggers` is None if they cannot be read."""

    description: str
    timezone: str
    params: dict[str, bool]
    """Whether each must be given."""
    nodes: list[str]
    charts: list[str]
    triggers: list[dict[str, Any]] | None
    on_failure: str | None
    failure_mail: NotRequired[dict[str, Any]]
    datasets: NotRequired[list[OutlinedDataset]]


class ChartOf(TypedDict):
    workflow: str
    node: str


class Dashboard(TypedDict):
    """A workflow's own, or one that users have put together."""

    name: str
    of_workflow: bool
    charts: list[ChartOf]


class Template(TypedDict):
    """`result` is the node worth showing, and `types` are those of its nodes. A `live` one is meant as a stream."""

    name: str
    summary: str
    result: str
    types: list[str]
    live: bool


class Verified(TypedDict):
    problems: list[Problem]
    proved: int
