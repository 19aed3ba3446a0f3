"""Save a file as a workflow. It is parsed in a child process, since it may be anything."""

import re

from chainwf.core.errors import Problem
from chainwf.core.workflow.reader import MAX_BYTES
from chainwf.service.accounts.access import WorkspaceAccess
from chainwf.service.records import Saved
from chainwf.service.refusals import Refusal, TooLarge, TooMany
from chainwf.service.sandbox.pool import Sandbox
from chainwf.service.sandbox.tasks import authoring, interchange
from chainwf.service.workflows import repository

_MAX_CHECK_SECONDS = 15
_XML = re.compile(rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*<\0?[?!A-Za-z]")


def save(
    access: WorkspaceAccess,
    sandbox: Sandbox,
    name: str,
    file: bytes,
    base: int | None,
    draft: bool,
    *,
    paused: bool = False,
    restore: bool = False,
) -> Saved:
    """A process in BPMN or jPDL is saved as the workflow that it makes."""
    access.require_writable()
    repository.require_name(name)
    if _XML.match(file):
        file = sandbox.ask(access, interchange.imported, name, file).encode()
    text = text_of(file)
    outline, problems = sandbox.ask(access, authoring.outline, name, text)
    try:
        problems = sandbox.ask(access, authoring.problems_to_save, name, text, seconds=_MAX_CHECK_SECONDS)
    except TooMany:
        raise
    except Refusal as refusal:  # A slow source must not keep work from being saved.
        message = f"it was not fully checked: {refusal.problems[0].message}"
        problems.append(Problem(message=message, file=f"{name}.yaml", severity="warning"))
    return repository.save(access, name, text, outline, problems, base, draft, paused=paused, restore=restore)


def text_of(file: bytes, path: str = "") -> str:
    """Messages start with the `path`, if there is one."""
    place = f"{path}: " if path else ""
    if len(file) > MAX_BYTES:
        raise TooLarge(f"{place}the workflow is larger than the limit of {MAX_BYTES:,} bytes")
    try:
        text = file.decode()
    except UnicodeDecodeError as error:
        line = file.count(b"\n", 0, error.start) + 1
        raise Refusal(f"{place}line {line} is not UTF-8 text", "save the file as UTF-8") from None
    if "\0" in text:
        raise Refusal(f"{place}the workflow holds a NUL character", "save the file as UTF-8")
    return text
