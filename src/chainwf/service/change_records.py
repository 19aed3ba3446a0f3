"""What the service tells of tests, differences, lineage and deployments."""

from typing import Any, Literal

from typing_extensions import TypedDict

from chainwf.core.errors import Problem
from chainwf.core.plan.datasets import DatasetKind


class ChangedOutput(TypedDict):
    node: str
    change: Literal["same", "differs", "unknown", "added", "removed"]
    why: str
    columns: list[str]
    witness: dict[str, Any] | None


class TracedColumn(TypedDict):
    """`kind` is `rows` where one column only decides which rows the other has."""

    result: str
    column: str
    kind: Literal["value", "rows"]


class ColumnPath(TypedDict):
    before: list[TracedColumn]
    after: list[TracedColumn]


class ForeseenDelivery(TypedDict):
    node: str
    rows: int
    what: str


class DryRun(TypedDict):
    deliveries: list[ForeseenDelivery]
    problems: list[Problem]


class TestVerdict(TypedDict):
    """It has passed if it has no problems."""

    name: str
    problems: list[Problem]


class SavedTest(TypedDict):
    name: str
    file: str


class DatasetUse(TypedDict):
    workflow: str
    node: str


class UsedDataset(TypedDict):
    kind: DatasetKind
    name: str
    connection: str | None
    writers: list[DatasetUse]
    readers: list[DatasetUse]


class Pushed(TypedDict):
    """The paths that are new, and those that have changed."""

    added: list[str]
    changed: list[str]
    problems: list[Problem]
