"""Rename a saved workflow. It is one transaction, and its runs and its stream may go on meanwhile."""

import sqlalchemy as sa

from chainwf.core.errors import listing
from chainwf.service import files
from chainwf.service.accounts.access import WorkspaceAccess
from chainwf.service.metadata import dashboard_references
from chainwf.service.metadata.store import Reading, Writing
from chainwf.service.metadata.tables import dashboards, triggers, versions, workflows
from chainwf.service.refusals import Conflict
from chainwf.service.sandbox.pool import Sandbox
from chainwf.service.sandbox.tasks import authoring
from chainwf.service.versions import found
from chainwf.service.workflows import names, repository, schedules


def rename(access: WorkspaceAccess, sandbox: Sandbox, old: str, new: str) -> None:
    access.require_writable()
    repository.require_name(new)
    repository.fetch(access, old)
    if new == old:
        return
    workspace = access.workspace
    callers = sandbox.ask(access, authoring.callers_among, _texts_that_may_call(access, old), old)
    with access.store.writing() as writing:
        found(writing, workspace, old)
        if writing.find(workflows, workspace=workspace, name=new):
            raise Conflict(f"there is a workflow named '{new}' already")
        _require_unnamed(old, new, callers, _followers(writing, workspace, old))
        names.vacate(writing, workspace, new)
        names.move_history(writing, workspace, old, new)
        writing.update(workflows, {"workspace": workspace, "name": old}, name=new)
        writing.update(triggers, {"workspace": workspace, "workflow": old}, workflow=new)
        schedules.refuse_cycles(writing, workspace)
        _rename_in_dashboards(writing, workspace, old, new)
        dashboard_references.follow_rename(writing, workspace, old, new)
        access.note(writing, "rename workflow", f"{old} to {new}")
    with access.in_step():
        before, after = (files.resolved(access, f"{name}.test.yaml") for name in (old, new))
        if before.is_file() and not after.exists():
            before.rename(after)


def _texts_that_may_call(access: WorkspaceAccess, name: str) -> dict[str, str]:
    is_latest = sa.and_(*(versions.c[key] == workflows.c[key] for key in ("workspace", "name", "version")))
    text = versions.c.text
    query = sa.select(versions.c.name, text).join(workflows, is_latest).where(workflows.c.workspace == access.workspace)
    query = query.where(text.contains(name, autoescape=True), text.regexp_match("workflow[\"']? *:"))
    return {row["name"]: row["text"] for row in access.store.rows(query)}


def _followers(reading: Reading, workspace: str, name: str) -> list[str]:
    rows = reading.rows(sa.select(triggers).filter_by(workspace=workspace, kind="after"))
    return sorted({row["workflow"] for row in rows if name in row["settings"]["after"]["workflows"]})


def _require_unnamed(old: str, new: str, callers: list[str], followers: list[str]) -> None:
    """Their files hold the name, and only their authors change those."""
    uses = [f"'{name}' calls it" for name in callers] + [f"'{name}' runs after it" for name in followers]
    if uses:
        raise Conflict(f"'{old}' cannot be renamed while {listing(uses)}", f"first write '{new}' there in its place")


def _rename_in_dashboards(writing: Writing, workspace: str, old: str, new: str) -> None:
    for row in writing.rows(sa.select(dashboards).filter_by(workspace=workspace)):
        charts = [chart | {"workflow": new} if chart["workflow"] == old else chart for chart in row["charts"]]
        if charts != row["charts"]:
            writing.update(dashboards, {"workspace": workspace, "name": row["name"]}, charts=charts)
