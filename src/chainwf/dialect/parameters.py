"""Parameters' values, and their three uses: in SQL, as a whole setting, and inside a path."""

import datetime
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from chainwf.dialect import trees
from chainwf.errors import excerpt, suggest
from chainwf.workflow.header import ParameterType
from chainwf.workflow.settings import Invalid
from chainwf.workflow.tree import Map, Scalar, Value

NAME = re.compile(r"[^\W\d]\w*")
PARAMETER = "parameter"
"""The key under which a literal remembers whose value it is."""
SQL_TYPES: Mapping[ParameterType, str] = {
    "text": "VARCHAR",
    "path": "VARCHAR",
    "integer": "INTEGER",
    "number": "DOUBLE",
    "boolean": "BOOLEAN",
    "date": "DATE",
    "timestamp": "TIMESTAMP WITH TIME ZONE",
}

_IN_PATH = re.compile(rf"\$(?:\$|\{{({NAME.pattern})(?::([^}}]*))?\}}|({NAME.pattern})|\{{)")
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_EXAMPLES = {
    "integer": "a whole number",
    "number": "a number, such as 1.5",
    "boolean": "true or false",
    "date": "a date, such as 2026-01-31",
    "timestamp": "a timestamp, such as 2026-01-31T14:30:00",
}


class NotYetKnown(Exception):
    """A setting needs the value of a parameter that has none yet, or that is itself at fault."""


@dataclass(frozen=True)
class Argument:
    """A parameter's value. While it is not `known`, SQL can still be checked against its type."""

    type: ParameterType
    value: Value = None
    known: bool = True

    @property
    def literal(self) -> exp.Expr:
        wide = self.type == "integer" and isinstance(self.value, int) and abs(self.value) >= 2**31
        type = "BIGINT" if wide else SQL_TYPES[self.type]
        if self.value is None:
            return trees.cast(exp.Null(), type)
        if type == "VARCHAR":  # As an untyped literal, it compares with a date as if written in place.
            return trees.literal(self.value)
        return trees.cast(trees.literal(self.text()), type)

    def text(self, format: str | None = None) -> str:
        if not self.known:
            raise NotYetKnown
        if self.value is None:
            raise Invalid("the parameter is NULL")
        if format is not None:
            try:
                return f"{self.value:{format}}"
            except ValueError:
                raise Invalid(f"{excerpt(format)} is no format for a parameter of type {self.type}") from None
        if isinstance(self.value, datetime.date):
            return self.value.isoformat()
        return str(self.value).lower() if isinstance(self.value, bool) else str(self.value)


Arguments = Mapping[str, Argument]


class Substituted(Scalar):
    """The text of a parameter that stands for a whole setting, which was written as `source`."""

    source: Scalar
    argument: Argument | None = None

    @property
    def value(self) -> Value:
        return self.argument.value if self.argument else str(self)

    @property
    def is_null(self) -> bool:
        return False


def convert(type: ParameterType, given: object, zone: str) -> Value:
    """A value of a parameter's type, from text or from a Python value, losing nothing."""
    if given is None:
        return None
    text = given.isoformat() if isinstance(given, datetime.date) else str(given)
    if type in ("text", "path"):
        if re.search("[\ud800-\udfff]", text):
            raise Invalid("is not valid Unicode text")
        return text
    try:
        return _parsed(type, text.strip(), zone)
    except (ValueError, KeyError, OverflowError):
        raise Invalid(f"must be {_EXAMPLES[type]}, not {excerpt(text)}") from None


def _parsed(type: ParameterType, text: str, zone: str) -> Value:
    if type == "boolean":
        return _TRUTH[text.lower()]
    if type == "integer":
        whole = int(re.sub(r"\.0*$", "", text))
        if abs(whole) >= 2**63:
            raise OverflowError
        return whole
    if type == "number":
        if math.isnan(number := float(text)):
            raise ValueError
        return number
    moment = datetime.datetime.fromisoformat(text)
    if type == "date":
        if moment.time() != datetime.time():
            raise ValueError
        return moment.date()
    return moment.astimezone(time_zone(zone)) if moment.tzinfo else moment.replace(tzinfo=time_zone(zone))


def time_zone(name: str) -> datetime.tzinfo:
    if name == "UTC":
        return datetime.UTC
    import zoneinfo

    return zoneinfo.ZoneInfo(name)


def used_in(tree: exp.Expr) -> set[str]:
    return {slot.name for slot in tree.find_all(exp.Placeholder)}


def bind(tree: exp.Expr, arguments: Arguments) -> exp.Expr:
    """The tree with a typed literal for each `$name`."""
    for slot in list(tree.find_all(exp.Placeholder)):
        if slot.arg_key == "this" and isinstance(slot.parent, exp.Table | exp.Column):
            raise Invalid(f"${slot.name} stands for a name, but in SQL a parameter is a value")
        value = lookup(slot.name, arguments).literal
        value.meta[PARAMETER] = slot.name
        if slot is tree:
            return value
        slot.replace(exp.Paren(this=value) if isinstance(slot.parent, exp.Interval) else value)
    return tree


def lookup(name: str, arguments: Arguments) -> Argument:
    if name not in arguments:
        hint = suggest(f"${name}", [f"${known}" for known in arguments], "parameters")
        raise Invalid(f"no parameter '${name}'", hint)
    return arguments[name]


def fill_path(template: str, arguments: Arguments) -> str:
    """A path with its `${name}`, `${name:FORMAT}` and `$name` filled in. `$$` is a dollar sign."""

    def filled(match: re.Match[str]) -> str:
        if match[0] == "$$":
            return "$"
        if match[0] == "${":
            raise Invalid("'${' must be followed by a parameter's name and '}'")
        argument = lookup(match[1] or match[3], arguments)
        text = argument.text(match[2])
        if not text and match.start() == 0:
            raise Invalid(f"the path starts with {match[0]}, which is empty")
        return text

    return _IN_PATH.sub(filled, template)


def substitute(tree: Any, arguments: Arguments) -> Any:
    """The settings with each whole `$name` replaced. An unknown name stays as it is."""
    if isinstance(tree, Map):
        copy = Map()
        copy.line, copy.lines = tree.line, tree.lines
        copy.update((key, substitute(value, arguments)) for key, value in tree.items())
        return copy
    if isinstance(tree, list):
        return [substitute(item, arguments) for item in tree]
    if not (name := whole_parameter(tree)):
        if not (tree.startswith("$$") and whole_parameter(tree[1:])):
            return tree
        replacement = Substituted(tree[1:])
    elif argument := arguments.get(name):
        replacement = Substituted("" if argument.value is None else argument.text())
        replacement.argument = argument
    else:
        return tree
    replacement.source, replacement.line = tree, tree.line
    return replacement


def whole_parameter(text: str) -> str | None:
    """The name, if the text is just `$name` or `${name}`."""
    match = text.startswith("$") and re.fullmatch(rf"\$(?:({NAME.pattern})|\{{({NAME.pattern})\}})", text)
    return (match[1] or match[2]) if match else None
