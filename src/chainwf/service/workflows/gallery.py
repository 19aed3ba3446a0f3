"""Templates, copied into a workspace."""

import itertools
import re

from chainwf.core.errors import excerpt
from chainwf.service import files, versions
from chainwf.service.accounts import quotas
from chainwf.service.accounts.access import WorkspaceAccess
from chainwf.service.records import Saved, Template
from chainwf.service.refusals import Conflict, NotFound
from chainwf.service.sandbox.pool import Sandbox
from chainwf.service.workflows import schedules, submission
from chainwf.templates import TEMPLATES, tests_of, text_of

_OUTPUTS = re.compile(r"(?m)^ +(path|default): out(?=/|$)")
_BROUGHT = re.compile(r"(?m)^ +(sample|default|path|workflow|key_file): (?=(data|parts)/)")
_MAX_TRIGGERS = 100


def listed() -> list[Template]:
    return [
        Template(
            name=name,
            summary=one.summary,
            result=one.result,
            live=one.live,
            types=list(dict.fromkeys(re.findall(r"(?m)^    type: (\w+)", text_of(name).partition("\nnodes:")[2]))),
        )
        for name, one in TEMPLATES.items()
    ]


def use(access: WorkspaceAccess, sandbox: Sandbox, template: str) -> Saved:
    """The copy gets a free name and a folder for its outputs, and its schedules are paused.

    Copies share their samples and parts, unless one of those has been edited, or is from another release.
    """
    access.require_writable()
    quotas.require_room(access.store, access.workspace)
    if template not in TEMPLATES:
        raise NotFound(f"no template {excerpt(template)}")
    name, made = _reserved_name(access, template), {path: make() for path, make in TEMPLATES[template].data.items()}
    home = f"templates/{name}/" if any(_is_other(access, path, text) for path, text in made.items()) else ""
    for path, text in made.items():
        if not files.resolved(access, home + path).exists():
            with files.receiving(access, home + path, replace=True) as take:
                take(text.encode())
    saved = submission.save(access, sandbox, name, text_of_copy(template, name, home).encode(), 0, draft=False)
    if not files.resolved(access, tests := f"{name}.test.yaml").exists():
        with files.receiving(access, tests, replace=False) as take:
            take(tests_of(template).encode())
    for schedule in schedules.listed(access, name, _MAX_TRIGGERS):
        schedules.pause(access, schedule["id"], True)
    return saved


def _is_other(access: WorkspaceAccess, path: str, text: str) -> bool:
    file = files.resolved(access, path)
    return file.is_file() and file.suffix != ".key" and file.read_bytes() != text.encode()


def _reserved_name(access: WorkspaceAccess, template: str) -> str:
    names = itertools.chain([template], (f"{template}-{number}" for number in itertools.count(2)))
    free = (name for name in names if versions.latest_text(access.store, access.workspace, name) is None)
    has_outputs = _OUTPUTS.search(text_of(template))
    return next(name for name in free if not has_outputs or _made_folder(access, f"out/{name}"))


def _made_folder(access: WorkspaceAccess, name: str) -> bool:
    """False if it is there already: a copy that was deleted or renamed may have left its outputs."""
    folder = files.resolved(access, name)
    try:
        folder.mkdir(parents=True)
    except OSError as error:
        if folder.exists():
            return False
        raise Conflict(f"cannot make the folder {name}: {error.strerror}") from None
    return True


def text_of_copy(template: str, name: str, home: str = "") -> str:
    text = text_of(template).replace(f"\nname: {template}\n", f"\nname: {name}\n")
    return _BROUGHT.sub(rf"\g<0>{home}", _OUTPUTS.sub(rf"\g<0>/{name}", text))
