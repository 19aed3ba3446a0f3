"""Deploy a folder of workflows, and set a workspace's parameters."""

from base64 import b64encode

from fastapi import APIRouter
from pydantic import Base64Bytes, Field

from chainwf.service.accounts import parameters
from chainwf.service.change_records import Pushed
from chainwf.service.http.dependencies import Body, Children, Here, Text
from chainwf.service.workflows import projects

router = APIRouter(tags=["projects"])


class Push(Body):
    files: dict[Text, Base64Bytes] = Field(description="By path. Each `NAME.yaml` at the top is a workflow.")
    known: dict[Text, Text] = Field({}, description="The SHA-256 of each path, as it was last pulled or pushed.")
    dry_run: bool = False
    force: bool = Field(False, description="Overwrite what was edited on the server.")


class ParameterValue(Body):
    value: Text


@router.get("/project")
def pull_project(access: Here) -> dict[str, str]:
    """By path, in base64: the workflows, their tests, and the files that they call."""
    return {path: b64encode(content).decode() for path, content in projects.pull(access).items()}


@router.put("/project")
def push_project(access: Here, sandbox: Children, given: Push) -> Pushed:
    """All or nothing, after a check. Whatever it does not name is left as it is."""
    return projects.push(access, sandbox, given.files, given.known, given.dry_run, given.force)


@router.get("/params")
def list_parameters(access: Here) -> dict[str, str]:
    """The workspace's defaults, for every workflow that has a parameter of the name."""
    return parameters.stored(access.store, access.workspace)


@router.put("/params/{name}", status_code=204)
def set_parameter(access: Here, name: str, given: ParameterValue) -> None:
    parameters.define(access, name, given.value)


@router.delete("/params/{name}", status_code=204)
def remove_parameter(access: Here, name: str) -> None:
    parameters.remove(access, name)
