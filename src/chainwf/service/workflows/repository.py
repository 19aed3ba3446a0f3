"""Saved workflows. Each save is a new version, and no version is ever changed."""

import re
from collections.abc import Sequence
from typing import cast

import sqlalchemy as sa

from chainwf.core.errors import Problem, WorkflowError, excerpt
from chainwf.service.accounts.access import WorkspaceAccess
from chainwf.service.metadata import dashboard_references
from chainwf.service.metadata.dashboard_references import DashboardKey
from chainwf.service.metadata.store import Row, Writing
from chainwf.service.metadata.tables import stamp, triggers, versions, workflows
from chainwf.service.records import Outline, Saved, SavedWorkflow, Version
from chainwf.service.refusals import Conflict, Refusal
from chainwf.service.versions import NAME, found, missing
from chainwf.service.workflows import names, schedules
from chainwf.service.workflows.arrivals import Present

_LISTED = (
    sa.select(*(workflows.c[name] for name in SavedWorkflow.__annotations__))
    .where(workflows.c.workspace == sa.bindparam("workspace"), workflows.c.name > sa.bindparam("after"))
    .order_by(workflows.c.name)
    .limit(sa.bindparam("limit"))
)
_TEXT = (
    sa.select(versions.c.text, versions.c.version)
    .join(workflows, (workflows.c.workspace == versions.c.workspace) & (workflows.c.name == versions.c.name))
    .where(versions.c.workspace == sa.bindparam("workspace"), versions.c.name == sa.bindparam("name"))
    .where(versions.c.version == sa.func.coalesce(sa.bindparam("version", type_=sa.Integer), workflows.c.version))
)
_MATCHING = _LISTED.where(sa.func.lower(workflows.c.name).like(sa.func.lower(sa.bindparam("pattern")), escape="/"))


def listed(access: WorkspaceAccess, after: str, limit: int, containing: str = "") -> list[SavedWorkflow]:
    values = {"pattern": "%" + re.sub("[%_/]", r"/\g<0>", containing) + "%"} if containing else {}
    query = _MATCHING if containing else _LISTED
    return cast(
        list[SavedWorkflow], access.store.quick(query, workspace=access.workspace, after=after, limit=limit, **values)
    )


def require_name(name: str) -> None:
    if not NAME.fullmatch(name):
        raise Refusal(f"{excerpt(name)} cannot be a name", "use up to 100 letters, digits, spaces, '_', '.' and '-'")


def save(
    access: WorkspaceAccess,
    name: str,
    text: str,
    outline: Outline,
    problems: Sequence[Problem],
    base: int | None,
    draft: bool,
    *,
    paused: bool = False,
    restore: bool = False,
) -> Saved:
    """`base` is the version that was edited, or 0 for a new workflow. Only a `draft` may have errors.

    With `restore`, it takes up the history of a deleted workflow of its name.
    """
    access.require_writable()
    require_name(name)
    if not draft and any(problem.severity == "error" for problem in problems):
        raise WorkflowError(problems)
    key = {"workspace": access.workspace, "name": name}
    present = schedules.files_present(access, name, outline)
    with access.store.writing() as writing:
        current = writing.find(workflows, **key)
        if current and base != 0 and found(writing, access.workspace, name)["text"] == text:
            return Saved(name=name, version=current["version"], problems=list(problems))
        if base is not None and base != (current["version"] if current else 0):
            if not current:
                raise Conflict(f"'{name}' was deleted or renamed in the meantime")
            raise Conflict(f"{current['author']} has saved version {current['version']} of '{name}'")
        version, remarks = add_version(writing, access, name, text, outline, present, restore)
        if paused:
            writing.update(triggers, {"workspace": access.workspace, "workflow": name}, paused=True, due=None)
    return Saved(name=name, version=version, problems=[*problems, *remarks])


def add_version(
    writing: Writing,
    access: WorkspaceAccess,
    name: str,
    text: str,
    outline: Outline,
    present: Present,
    restore: bool = False,
) -> tuple[int, list[Problem]]:
    """Its number, and what there is to say of its schedules."""
    key = {"workspace": access.workspace, "name": name}
    if not (restore or writing.find(workflows, **key)):
        names.vacate(writing, access.workspace, name)
    version = (writing.value(sa.select(sa.func.max(versions.c.version)).filter_by(**key)) or 0) + 1
    facts = {"version": version, "author": access.caller.name}
    writing.insert(versions, **key, **facts, text=text, outline=outline, created=stamp())
    shown = {"description": outline["description"], "charts": outline["charts"] or None}
    writing.put(workflows, key, **facts, **shown, updated=stamp())
    access.note(writing, "save workflow", f"{name}, version {version}")
    return version, schedules.replace(writing, access.workspace, name, outline, present)


def delete(access: WorkspaceAccess, name: str) -> None:
    """Its versions stay, for its runs."""
    access.require_writable()
    with access.store.writing() as writing:
        found(writing, access.workspace, name)
        writing.delete(workflows, workspace=access.workspace, name=name)
        writing.delete(triggers, workspace=access.workspace, workflow=name)
        dashboard_references.forget(writing, DashboardKey(access.workspace, name, of_workflow=True))
        access.note(writing, "delete workflow", name)


def fetch(access: WorkspaceAccess, name: str, version: int | None = None) -> Row:
    """The `text` of a `version`, by default of the latest."""
    for row in access.store.quick(_TEXT, workspace=access.workspace, name=name, version=version):
        return row
    raise missing(name, version)


def history(access: WorkspaceAccess, name: str, limit: int) -> list[Version]:
    fetch(access, name)
    query = sa.select(versions.c.version, versions.c.author, versions.c.created).order_by(versions.c.version.desc())
    return cast(list[Version], access.store.rows(query.filter_by(workspace=access.workspace, name=name).limit(limit)))
