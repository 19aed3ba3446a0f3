"""The file that holds a workflow's tests."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from chainwf.core.errors import NodeError, Problem, WorkflowError, invalid
from chainwf.core.workflow.document import Contents, Workflow, load
from chainwf.core.workflow.reader import read_tree
from chainwf.core.workflow.settings import Invalid, Settings, validate
from chainwf.core.workflow.tree import Map, Scalar

VERSION = 1
SUFFIXES = (".test.yaml", ".test.yml")


class ListedRows(Settings):
    """Rows that are written out, or in a file. `types` are for the columns that their values do not settle."""

    rows: list[dict[str, Any]] | None = None
    path: str | None = Field(None, min_length=1)
    types: dict[str, str] = {}

    @model_validator(mode="before")
    @classmethod
    def _from_shorthand(cls, given: Any) -> Any:
        if isinstance(given, Scalar) and given.is_null:
            raise Invalid("give a list of rows, or the path of a file", "for no rows, write []")
        return {"rows": given} if isinstance(given, list) else {"path": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _one_of_them(self) -> "ListedRows":
        if (self.rows is None) == (self.path is None):
            raise Invalid("give a list of rows, or the path of a file")
        return self


class WorkflowTest(Settings):
    description: str = ""
    params: dict[str, Any] = {}
    given: dict[str, ListedRows] = {}
    expect: dict[str, ListedRows] = Field(min_length=1)


def _known_version(given: object) -> int:
    if given != str(VERSION):
        raise ValueError(f"this chainwf reads version {VERSION}, not {given}; a newer one may")
    return VERSION


class _SuiteFile(Settings):
    version: Annotated[int, BeforeValidator(_known_version)] = VERSION
    tests: dict[str, WorkflowTest] = Field(min_length=1)


@dataclass(frozen=True)
class Suite:
    """`document` is the tests' own file."""

    workflow: Workflow
    document: Contents
    tests: dict[str, WorkflowTest]

    def problem(self, error: NodeError, *place: str) -> Problem:
        return self.document.problem(error, "tests", *place)


def suite_of(workflow: Workflow, file: Workflow) -> Suite:
    tree, found = read_tree(file.text)
    document = Contents(file.file, file.folder, tree, None)
    problems = [replace(problem, file=file.file) for problem in found if problem.severity == "error"]
    if tree is not None and not isinstance(tree, Map):
        problems.append(Problem(message="a file of tests is a mapping with the key 'tests'", file=file.file, line=1))
    elif tree is not None:
        if not isinstance(suite := validate(_SuiteFile, tree), list) and not problems:
            return Suite(workflow, document, suite.tests)
        problems += map(document.problem, suite if isinstance(suite, list) else [])
    raise WorkflowError(problems)


def suites_at(path: Path) -> list[Suite]:
    """Of a workflow, of a file of tests, or of all in a folder."""
    if path.is_dir():
        found = (file for suffix in SUFFIXES for file in path.rglob(f"*{suffix}"))
        files = sorted(f for f in found if not any(part.startswith(".") for part in f.relative_to(path).parts))
    elif path.name.endswith(SUFFIXES):
        files = [path]
    else:
        load(path)
        files = [file for suffix in SUFFIXES if (file := path.with_name(path.stem + suffix)).exists()]
    if not files:
        name = "NAME" if path.is_dir() else path.stem
        raise invalid(f"{path} has no tests", f"they go in {name}{SUFFIXES[0]}, beside the workflow")
    suites, problems = [], list[Problem]()
    for file in files:
        try:
            suites.append(suite_of(load(_workflow_of(file)), load(file)))
        except WorkflowError as error:
            problems += error.problems
    if problems:
        raise WorkflowError(problems)
    return suites


def _workflow_of(tests: Path) -> Path:
    stem = Path(tests.stem).stem
    names = [tests.with_name(stem + suffix) for suffix in (tests.suffix, ".yaml", ".yml")]
    return next(filter(Path.exists, names), names[0])
