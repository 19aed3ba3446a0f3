"""What an editor asks while a workflow is being written."""

from functools import cache
from typing import Any, Literal

from fastapi import APIRouter
from pydantic import Field, JsonValue

from chainwf.components import reference
from chainwf.core.workflow.header import Header
from chainwf.core.workflow.reader import MAX_BYTES
from chainwf.service.accounts.access import WorkspaceAccess
from chainwf.service.http.dependencies import Body, Children, HasLeft, Here, Params, Text
from chainwf.service.records import Checked, Inspected, Preview, Saved, Template, Verified
from chainwf.service.sandbox.tasks import authoring
from chainwf.service.workflows import gallery

router = APIRouter(tags=["authoring"])


class Draft(Body):
    text: str = Field(max_length=MAX_BYTES, description="The workflow file.")
    name: Text = Field("workflow", description="What messages call it.")
    params: Params = {}


class ToCheck(Draft):
    engine: Literal["duckdb", "spark"] | None = None


class ToPreview(Draft):
    result: Text = Field(description="`node` or `node.port`.")


class ToInspect(Body):
    path: Text = Field(description="A file, a folder or a glob.")
    settings: dict[Text, JsonValue] = Field({}, description="Settings of `read`.")


@router.get("/components")
def list_components() -> list[reference.Described]:
    """Each type of node, with the JSON Schema of its settings."""
    return _components()


@router.get("/schema/header")
def get_header_schema() -> dict[str, Any]:
    """The JSON Schema of a workflow's own settings, in the form that components have theirs."""
    return Header.model_json_schema()


@router.get("/templates")
def list_templates() -> list[Template]:
    return gallery.listed()


@router.post("/templates/{name}")
def use_template(access: Here, sandbox: Children, name: str) -> Saved:
    """Save a copy under a free name, with synthetic sample files."""
    return gallery.use(access, sandbox, name)


@router.post("/check")
def check(access: Here, sandbox: Children, given: ToCheck) -> Checked:
    """Every problem, each node's columns, and the nodes that would run as one query."""
    return sandbox.ask(drafter(access), authoring.check, given.name, given.text, given.params, given.engine)


@router.post("/verify")
def verify(access: Here, sandbox: Children, has_left: HasLeft, given: ToCheck) -> Verified:
    """The errors and warnings that `chainwf verify` would give, and how many properties are proved."""
    return sandbox.ask(drafter(access), authoring.verify, given.name, given.text, given.params, has_left=has_left)


@router.post("/preview")
def preview(access: Here, sandbox: Children, given: ToPreview) -> Preview:
    """A node's first rows and column statistics, computed from the start of each file. Nothing is written."""
    return sandbox.ask(drafter(access), authoring.preview, given.name, given.text, given.params, given.result)


@router.post("/inspect")
def inspect(access: Here, sandbox: Children, given: ToInspect) -> Inspected:
    """How a file is read."""
    return sandbox.ask(drafter(access), authoring.inspect, given.path, given.settings)


_components = cache(reference.components)


def drafter(access: WorkspaceAccess) -> WorkspaceAccess:
    """A draft can use the workspace's connections, so viewers may not send one."""
    access.require_writable()
    return access
