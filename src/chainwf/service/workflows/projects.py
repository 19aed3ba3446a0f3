"""A workspace's workflows and the files that they need, taken out or put in together."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from chainwf.connectors.files import atomic
from chainwf.core.errors import WorkflowError, counted, listing
from chainwf.service import files, project_files
from chainwf.service.accounts import quotas
from chainwf.service.accounts.access import WorkspaceAccess
from chainwf.service.change_records import Pushed
from chainwf.service.metadata.store import Reading
from chainwf.service.metadata.tables import pushes, versions, workflows
from chainwf.service.project_files import MAX_BYTES, MAX_FILES, digest_of, workflow_name
from chainwf.service.refusals import Conflict, Refusal, TooLarge
from chainwf.service.sandbox.pool import Sandbox
from chainwf.service.sandbox.tasks import projects
from chainwf.service.workflows import repository, schedules, submission

_CHECK_SECONDS = 300
_YAML = (".yaml", ".yml")


def latest_versions(workspace: str) -> sa.Select[str, str, int, object]:
    query = sa.select(versions.c.name, versions.c.text, versions.c.version, versions.c.outline)
    key = [workflows.c[name] == versions.c[name] for name in ("workspace", "name", "version")]
    return query.join(workflows, sa.and_(*key)).where(versions.c.workspace == workspace).order_by(versions.c.name)


def pull(access: WorkspaceAccess) -> dict[str, bytes]:
    """By path: the workflows, all code, and whatever else was pushed."""
    with access.in_step(), access.store.reading() as reading:
        found = {f"{row['name']}.yaml": row["text"].encode() for row in reading.rows(latest_versions(access.workspace))}
        names = {*project_files.code_in(access.home / "files"), *_pushed(reading, access)}
        paths = {name: files.resolved(access, name) for name in sorted(names) if not workflow_name(name)}
        paths = {name: path for name, path in paths.items() if path.is_file()}
        _require_small(len(found) + len(paths), sum(path.stat().st_size for path in paths.values()))
        return found | {name: path.read_bytes() for name, path in paths.items()}


def push(
    access: WorkspaceAccess,
    sandbox: Sandbox,
    given: Mapping[str, bytes],
    known: Mapping[str, str],
    dry_run: bool,
    force: bool,
) -> Pushed:
    """`known` has the digest of each path as the sender last pulled or pushed it."""
    access.require_writable()
    quotas.require_room(access.store, access.workspace)
    _require_small(len(given), sum(map(len, given.values())))
    _require_paths(access, given)
    texts = {path: submission.text_of(content, path) for path, content in given.items() if path.endswith(_YAML)}
    flows = {name: texts.pop(path) for path in given if (name := workflow_name(path))}
    outlines, problems = sandbox.ask(access, projects.checked, flows, texts, seconds=_CHECK_SECONDS)
    if any(problem.severity == "error" for problem in problems):
        raise WorkflowError(problems)
    present = {name: schedules.files_present(access, name, outline) for name, outline in outlines.items()}
    with access.in_step(), _undoable(access) as place, access.store.writing() as writing:
        there = _digests(writing, access, given)
        changed = [path for path, content in given.items() if there[path] != digest_of(content)]
        usual = {**_pushed(writing, access), **known}
        if not force and (edited := [path for path in changed if there[path] != usual.get(path)]):
            hint = "pull first, and merge; or overwrite with --force"
            raise Conflict(f"{listing(edited)} changed on the server since the last pull", hint)
        for path in () if dry_run else changed:
            if name := workflow_name(path):
                problems += repository.add_version(writing, access, name, flows[name], outlines[name], present[name])[1]
            else:
                place(files.resolved(access, path), given[path])
        for path, content in () if dry_run else given.items():
            writing.put(pushes, {"workspace": access.workspace, "path": path}, digest=digest_of(content))
        if changed and not dry_run:
            access.note(writing, "push", listing(changed))
    added = [path for path in changed if there[path] is None]
    return Pushed(added=added, changed=[path for path in changed if path not in added], problems=problems)


def _require_small(count: int, size: int) -> None:
    if count > MAX_FILES or size > MAX_BYTES:
        limits = f"{counted(MAX_FILES, 'file')} and {MAX_BYTES // 10**6} MB"
        raise TooLarge(f"the project is larger than the limit of {limits}", "upload data on its own")


def _require_paths(access: WorkspaceAccess, given: Mapping[str, bytes]) -> None:
    for path in given:
        if name := workflow_name(path):
            repository.require_name(name)
        if files.canonical(access, path) != path or path == "." or (name and path != f"{name}.yaml"):
            raise Refusal(f"'{path}' is no plain path of a project")


def _pushed(reading: Reading, access: WorkspaceAccess) -> dict[str, str]:
    return {row["path"]: row["digest"] for row in reading.rows(sa.select(pushes).filter_by(workspace=access.workspace))}


def _digests(reading: Reading, access: WorkspaceAccess, paths: Mapping[str, bytes]) -> dict[str, str | None]:
    texts = {row["name"]: row["text"].encode() for row in reading.rows(latest_versions(access.workspace))}

    def content(path: str) -> bytes | None:
        if name := workflow_name(path):
            return texts.get(name)
        file = files.resolved(access, path)
        return (file.read_bytes() if file.stat().st_size <= MAX_BYTES else b"large") if file.is_file() else None

    return {path: None if (found := content(path)) is None else digest_of(found) for path in paths}


@contextmanager
def _undoable(access: WorkspaceAccess) -> Iterator[Callable[[Path, bytes], None]]:
    """Gives a way to put files in place. They are as they were before if the block fails."""
    scratch = files.scratch(access)

    def place(path: Path, content: bytes) -> None:
        draft, before = (scratch.path / os.urandom(8).hex() for _ in range(2))
        try:
            draft.write_bytes(content)
            path.parent.mkdir(parents=True, exist_ok=True)
            if is_there := path.exists():
                os.link(path, before)
            atomic.replace_file(draft, path)
        except OSError as error:
            raise Conflict(f"cannot write {path.relative_to(access.home / 'files')}: {error.strerror}") from None
        undoing.callback(partial(before.replace, path) if is_there else path.unlink)

    try:
        with ExitStack() as undoing:
            yield place
            undoing.pop_all()
    finally:
        scratch.remove()
