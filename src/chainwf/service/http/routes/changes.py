"""Change a workflow with confidence: tests, dry runs, differences and lineage."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from chainwf.analysis.verifier.findings import Property
from chainwf.core.workflow.reader import MAX_BYTES
from chainwf.service import files
from chainwf.service.change_records import ChangedOutput, ColumnPath, DryRun, SavedTest, TestVerdict, UsedDataset
from chainwf.service.http.dependencies import Children, Here, Limit, Text
from chainwf.service.http.routes.authoring import Draft, ToPreview, drafter
from chainwf.service.sandbox.tasks import changes
from chainwf.service.sandbox.tasks.previews import DraftResult
from chainwf.service.workflows import datasets, repository

router = APIRouter(tags=["authoring"])

_LONG_SECONDS = 600


class ToCompare(Draft):
    before: str = Field(max_length=MAX_BYTES, description="The workflow file before the edit.")


class ToTrace(ToPreview):
    column: Text


class ToRecord(ToPreview):
    witness_of: Property | None = Field(None, description="Use the verifier's witness, and not the preview's rows.")


@router.post("/diff")
def compare_workflows(access: Here, sandbox: Children, given: ToCompare) -> list[ChangedOutput]:
    """For each output, what `chainwf diff` says."""
    return sandbox.ask(drafter(access), changes.differences, given.name, given.before, given.text, given.params)


@router.post("/lineage")
def trace_column(access: Here, sandbox: Children, given: ToTrace) -> ColumnPath:
    """The columns that lead to one, and those that follow from it."""
    return sandbox.ask(drafter(access), changes.column_path, _result(given), given.column)


@router.post("/dry-run")
def run_dry(access: Here, sandbox: Children, given: Draft) -> DryRun:
    """Compute everything, for up to ten minutes, and say what would be written and sent."""
    return sandbox.ask(drafter(access), changes.dry_run, given.name, given.text, given.params, seconds=_LONG_SECONDS)


@router.post("/tests/run")
def run_tests(access: Here, sandbox: Children, given: Draft) -> list[TestVerdict]:
    """Those in the workspace's file `NAME.test.yaml`."""
    repository.require_name(given.name)
    return sandbox.ask(drafter(access), changes.test_verdicts, given.name, given.text, seconds=_LONG_SECONDS)


@router.post("/tests")
def add_test(access: Here, sandbox: Children, given: ToRecord) -> SavedTest:
    """Add a test that expects what a node now gives, for the first rows of its inputs."""
    repository.require_name(given.name)
    path, text, name = sandbox.ask(drafter(access), changes.with_test, _result(given), given.witness_of)
    with files.receiving(access, path, replace=True) as take:
        take(text.encode())
    return SavedTest(name=name, file=path)


@router.get("/datasets")
def list_datasets(
    access: Here,
    sandbox: Children,
    containing: Annotated[str, Query(description="Part of its name, or of a workflow's.")] = "",
    limit: Limit = 200,
) -> list[UsedDataset]:
    """Each file, table, topic and log, with the workflows that write it and those that read it."""
    return datasets.listed(access, sandbox, containing, limit)


def _result(given: ToPreview) -> DraftResult:
    return DraftResult(given.name, given.text, given.params, given.result)
