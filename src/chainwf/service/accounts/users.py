"""Users, and what they are allowed."""

from collections.abc import Mapping
from typing import cast

import sqlalchemy as sa

from chainwf.core.errors import excerpt
from chainwf.service.accounts import workspaces
from chainwf.service.accounts.access import Caller, require_name
from chainwf.service.metadata.store import Reading, Row
from chainwf.service.metadata.tables import users
from chainwf.service.records import Role, User
from chainwf.service.refusals import Conflict, NotFound

MIN_MEMORY = 300_000_000
ADMINS = sa.select(users).filter_by(role="admin", disabled=False).order_by(users.c.created)


def add(caller: Caller, name: str, role: Role) -> User:
    caller.require_admin()
    with caller.store.writing() as writing:
        workspaces.reserve(writing, name)
        writing.insert(users, name=name, role=role)
        caller.note(writing, f"add {role}", name)
        return _public(found(writing, name))


def change(caller: Caller, name: str, changes: Mapping[str, object]) -> User:
    caller.require_admin()
    with caller.store.writing() as writing:
        before = found(writing, name)
        if changes:
            writing.update(users, {"name": name}, **changes)
            said = ", ".join(f"{setting}={value}" for setting, value in changes.items())
            caller.note(writing, "change user", f"{name}: {said}")
        if before["role"] == "admin" and not before["disabled"] and not writing.row(ADMINS):
            raise Conflict(f"'{name}' is the last admin", "make another user an admin first")
        return _public(found(writing, name))


def everyone(caller: Caller) -> list[User]:
    caller.require_admin()
    return [_public(row) for row in caller.store.rows(sa.select(users).order_by(users.c.name))]


def own(caller: Caller) -> User:
    with caller.store.reading() as reading:
        return _public(found(reading, caller.name))


def found(reading: Reading, name: str) -> Row:
    require_name(name)
    if row := reading.find(users, name=name):
        return row
    raise NotFound(f"no user {excerpt(name)}")


def _public(row: Row) -> User:
    row = row | {"has_password": bool(row["password"]), "is_outsider": bool(row["identity"])}
    return cast(User, {name: row[name] for name in User.__annotations__})
