"""What the editor asks beyond checks and previews: counts, exports, renames, and how files are read."""

from typing import Any

from fastapi import APIRouter, Response
from pydantic import Field, JsonValue

from chainwf.core.workflow.reader import MAX_BYTES
from chainwf.service import read_settings
from chainwf.service.http.dependencies import Body, Children, HasLeft, Here, Text, attachment
from chainwf.service.http.routes.authoring import Draft
from chainwf.service.http.routes.files import Download
from chainwf.service.sandbox.tasks import counts, encodings, interchange
from chainwf.service.workflows import renames

router = APIRouter(tags=["authoring"])

_ENDINGS = {"bpmn": "bpmn", "jpdl": "jpdl.xml", "eventb": "zip"}


class ToCount(Draft):
    node: Text | None = Field(None, description="Only this node and those before it.")
    whole: bool = Field(False, description="Read all rows, and not just the start of each source.")


class ToExport(Body):
    text: str = Field(max_length=MAX_BYTES, description="The workflow file.")
    name: Text = Field("workflow", description="Names the file.")
    to: interchange.Notation = Field(description="`eventb` gives a Rodin project in a zip file.")


class NewName(Body):
    name: Text


@router.post("/counts")
def count_rows(access: Here, sandbox: Children, has_left: HasLeft, given: ToCount) -> dict[str, counts.NodeCounts]:
    """By node, the rows that it gives and those that it leaves out. No `python` node is run."""
    access.require_writable()
    return sandbox.ask(
        access, counts.count, given.name, given.text, given.params, given.node, given.whole, has_left=has_left
    )


@router.post("/export", response_class=Download)
def export_workflow(access: Here, sandbox: Children, given: ToExport) -> Response:
    """For Event-B, the header `X-Chainwf-Proved` tells how many obligations are proved, such as `12/14`."""
    access.require_writable()
    data, proved = sandbox.ask(access, interchange.exported, given.name, given.text, given.to)
    headers = attachment(f"{given.name}.{_ENDINGS[given.to]}") | ({"x-chainwf-proved": proved} if proved else {})
    return Response(data, media_type=Download.media_type, headers=headers)


@router.post("/workflows/{name}/rename", status_code=204)
def rename_workflow(access: Here, sandbox: Children, name: str, given: NewName) -> None:
    """Its versions, runs, schedules, dashboards and stream go with it."""
    renames.rename(access, sandbox, name, given.name)


@router.get("/encodings")
def list_encodings(access: Here, sandbox: Children, path: Text) -> list[encodings.EncodingSample]:
    """How a file's text reads in each common encoding."""
    return sandbox.ask(access, encodings.samples, path)


@router.get("/read-settings")
def get_read_settings(access: Here, path: Text) -> dict[str, Any]:
    """The settings of `read` that were saved for a file."""
    return read_settings.fetch(access, path)


@router.put("/read-settings", status_code=204)
def save_read_settings(access: Here, path: Text, settings: dict[Text, JsonValue]) -> None:
    """The editor gives them to new `read` nodes of the file. Saved workflows do not change."""
    read_settings.save(access, path, settings)
