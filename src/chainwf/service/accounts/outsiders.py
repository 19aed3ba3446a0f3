"""The accounts of those who come by single sign-on. Each is known by its provider's id, and never by its name."""

import re
from collections.abc import Collection, Sequence
from itertools import count
from typing import NamedTuple

import sqlalchemy as sa

from chainwf.core.errors import excerpt, invalid
from chainwf.service.accounts import credentials
from chainwf.service.accounts.access import NAME, Caller
from chainwf.service.metadata.store import Store, Writing
from chainwf.service.metadata.tables import shares, tokens, users, workspaces
from chainwf.service.refusals import Forbidden

SESSION_SECONDS = 12 * 3_600

_ROLES = ("viewer", "editor", "admin")
_RULE = re.compile(
    rf"\s*(?P<group>\S.*?)\s*=\s*(?:(?P<role>admin|editor|viewer)|(?P<place>{NAME}):(?P<share>editor|viewer))\s*"
)


class Outsider(NamedTuple):
    identity: str
    name: str
    groups: Collection[str]


class GroupRule(NamedTuple):
    """A role on the server, or else in a `workspace`. The group `*` is everyone."""

    group: str
    role: str
    workspace: str | None


def rules_of(text: str) -> tuple[GroupRule, ...]:
    rules = []
    for part in filter(str.strip, text.split(";")):
        if not (found := _RULE.fullmatch(part)):
            message = f"CHAINWF_OIDC_GROUPS: {excerpt(part)} is neither GROUP=ROLE nor GROUP=WORKSPACE:ROLE"
            raise invalid(message, "such as  ops=admin; analysts=sales:editor; *=viewer")
        rules.append(GroupRule(found["group"], found["role"] or found["share"], found["place"]))
    return tuple(rules)


def admit(store: Store, outsider: Outsider, rules: Sequence[GroupRule], address: str) -> str:
    """Gives a session. With rules, the groups decide the role and the named workspaces anew each time."""
    own = [rule for rule in rules if rule.group == "*" or rule.group in outsider.groups]
    with store.writing() as writing:
        user = writing.find(users, identity=outsider.identity)
        if user or own or not rules:
            name = user["name"] if user else _enrolled(writing, outsider)
            if rules:
                _apply(writing, name, rules, own)
            if (own or not rules) and not (user and user["disabled"]):
                Caller(store, name, "viewer").note(writing, "sign in by single sign-on", address)
                return credentials.issue(writing, "session", name, SESSION_SECONDS)
    raise Forbidden(
        "your account is disabled" if user and user["disabled"] else "none of your groups may use this server"
    )


def _enrolled(writing: Writing, outsider: Outsider) -> str:
    wanted = re.sub(r"[^\w.@-]+", "-", outsider.name, flags=re.ASCII).strip(".@-")[:56] or "user"
    taken = {name.lower() for name in writing.values(sa.select(workspaces.c.name))}
    name = next(name for number in count(1) if (name := wanted + f"-{number}" * (number > 1)).lower() not in taken)
    writing.insert(workspaces, name=name)
    writing.insert(users, name=name, role="viewer", identity=outsider.identity)
    return name


def _apply(writing: Writing, name: str, rules: Sequence[GroupRule], own: Sequence[GroupRule]) -> None:
    """An editor of any workspace is an editor. One whose groups give nothing any more loses their tokens too."""
    writing.update(users, {"name": name}, role=max((rule.role for rule in own), key=_ROLES.index, default="viewer"))
    for workspace in {
        rule.workspace for rule in rules if rule.workspace and writing.find(workspaces, name=rule.workspace)
    }:
        key, roles = {"workspace": workspace, "user": name}, [rule.role for rule in own if rule.workspace == workspace]
        writing.put(shares, key, role=max(roles, key=_ROLES.index)) if roles else writing.delete(shares, **key)
    if not own:
        writing.delete(tokens, user=name)
