"""What a workflow gets by name from the place where it runs."""

import os
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from chainwf.core import confinement
from chainwf.core.errors import NodeError
from chainwf.core.folders import data_home
from chainwf.core.plan.streams import Notes
from chainwf.core.workflow.document import Workflow, load

SECRET = "secret:"
"""Starts the URL of a connection that only holds a secret."""


@dataclass(frozen=True)
class Host:
    """`stored` gives a stored connection's URL, and `saved` the text of a workflow that is not a file."""

    stored: Callable[[str], str | None] = lambda name: None
    saved: Callable[[str], str | None] = lambda name: None
    logs: Path = field(default_factory=lambda: data_home() / "workspaces" / "default" / "logs")
    cursor_notes: Callable[[str], AbstractContextManager[Notes]] = lambda name: nullcontext({})
    """How far a cursor has read. Changes are committed when the block ends. The runtime supplies this."""
    drafts: Mapping[Path, str] = field(default_factory=dict)
    """The texts that workflow files are about to get."""

    def connection(self, name: str, setting: str = "connection") -> str:
        if "://" in name:  # It may hold a password, so it is not repeated.
            hint = "give the URL a name with 'chainwf connection add', which keeps it out of the workflow"
            raise NodeError("a connection is named here, and this is a URL", hint, setting=setting)
        variable = f"CHAINWF_CONNECTION_{name.upper().replace('-', '_')}"
        if url := _from_environment(variable) or self.stored(name):
            return url
        hint = "an admin can add it" if confinement.current() else f"set {variable}, or use 'chainwf connection add'"
        raise NodeError(f"no connection '{name}'", hint, setting=setting)

    def secret(self, name: str, setting: str) -> str:
        if value := _from_environment(name):
            return value
        if (url := self.stored(name) or "").startswith(SECRET):
            return url.removeprefix(SECRET)
        if confinement.current():
            raise NodeError(f"no secret '{name}'", "an admin can add it as a connection", setting=setting)
        hint = "set it to a long random text; the same key gives the same pseudonyms"
        raise NodeError(f"the environment variable {name} is not set", hint, setting=setting)

    def workflow(self, path: Path) -> Workflow:
        """In a workspace, `NAME` and `NAME.yaml` mean the saved workflow of that name, if there is one."""
        confinement.require_allowed(path, "workflow")
        limits = confinement.current()
        if limits and Path(os.path.normpath(path)).parent == limits.files:
            name = path.name.removesuffix(".yaml")
            if (text := self.saved(name)) is not None:
                return Workflow(text, limits.files, f"{name}.yaml")
        if (text := self.drafts.get(file := Path(os.path.normpath(path)))) is not None:
            return Workflow(text, file.parent, str(file))
        return load(path)


def _from_environment(name: str) -> str | None:
    return None if confinement.current() else os.environ.get(name)
