"""Who is asking, in which workspace, and the trail that they leave."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import sqlalchemy as sa

from chainwf.core.errors import excerpt, listing
from chainwf.service.metadata.store import Store, Writing
from chainwf.service.metadata.tables import audit, shares, workspaces
from chainwf.service.records import AuditEntry, Role
from chainwf.service.refusals import Forbidden, NotFound, Refusal

NAME = r"[A-Za-z0-9_][A-Za-z0-9_.@-]{0,63}"
OPERATOR = "(command line)"

_SHARE = sa.select(shares.c.role).filter_by(workspace=sa.bindparam("workspace"), user=sa.bindparam("user"))
_WORKSPACE = sa.select(workspaces).filter_by(name=sa.bindparam("name"))


@dataclass(frozen=True, slots=True)
class LogScope:
    """The only logs that a token may send to. It may do nothing else."""

    workspace: str
    logs: tuple[str, ...]

    def refusal(self) -> Forbidden:
        return Forbidden(f"this token can only send records, to {listing(self.logs)} in '{self.workspace}'")


@dataclass(frozen=True, slots=True)
class Caller:
    store: Store
    name: str
    role: Role
    scope: LogScope | None = None

    def require_admin(self) -> None:
        if self.role != "admin":
            raise Forbidden("only an admin may do this")

    def note(self, writing: Writing, action: str, subject: str, workspace: str | None = None) -> None:
        writing.insert(audit, user=self.name, action=action, workspace=workspace, subject=subject)


@dataclass(frozen=True, slots=True)
class WorkspaceAccess:
    """A workspace that the caller may see."""

    caller: Caller
    workspace: str
    writable: bool

    @property
    def store(self) -> Store:
        return self.caller.store

    @property
    def home(self) -> Path:
        return home_of(self.store, self.workspace)

    @contextmanager
    def in_step(self) -> Iterator[None]:
        """Its files are as workers on other machines have left them, and changes reach those workers."""
        if shared := self.store.shared:
            shared.sync(self.home)
        yield
        if shared:
            shared.sync(self.home)

    def require_writable(self) -> None:
        if not self.writable:
            raise Forbidden(f"you may only view the workspace '{self.workspace}'")

    def require_sendable(self, log: str) -> None:
        self.require_writable()
        if self.caller.scope and log.lower() not in self.caller.scope.logs:
            raise self.caller.scope.refusal()

    def note(self, writing: Writing, action: str, subject: str) -> None:
        self.caller.note(writing, action, subject, self.workspace)


def operator(store: Store) -> Caller:
    """Whoever can run the command line can read the database, so has every right."""
    return Caller(store, OPERATOR, "admin")


def home_of(store: Store, workspace: str) -> Path:
    return store.home / "workspaces" / workspace


def enter(caller: Caller, workspace: str | None = None) -> WorkspaceAccess:
    if caller.scope:
        workspace = workspace or caller.scope.workspace
        if workspace != caller.scope.workspace:
            raise caller.scope.refusal()
    if not workspace or workspace == caller.name:
        return WorkspaceAccess(caller, caller.name, caller.role != "viewer")
    if re.fullmatch(NAME, workspace):
        if caller.role == "admin" and caller.store.quick(_WORKSPACE, name=workspace):
            return WorkspaceAccess(caller, workspace, True)
        for share in caller.store.quick(_SHARE, workspace=workspace, user=caller.name):
            return WorkspaceAccess(caller, workspace, "viewer" not in (share["role"], caller.role))
    raise NotFound(f"no workspace {excerpt(workspace)}")


def require_name(name: str) -> None:
    if not re.fullmatch(NAME, name):
        shown = "a URL" if "://" in name else excerpt(name)  # A URL may hold a password.
        raise Refusal(f"{shown} cannot be a name", "use up to 64 letters, digits, '_', '.', '@' and '-'")


def trail(caller: Caller, before: int | None, limit: int) -> list[AuditEntry]:
    caller.require_admin()
    query = sa.select(audit).order_by(audit.c.id.desc()).limit(limit)
    return cast(list[AuditEntry], caller.store.rows(query if before is None else query.where(audit.c.id < before)))
