"""Parameters' values, and their three uses: in SQL, as a whole setting, and inside a text."""

import datetime
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from chainwf.core.errors import excerpt, suggest
from chainwf.core.sql import trees
from chainwf.core.workflow.header import ParameterType
from chainwf.core.workflow.settings import Invalid
from chainwf.core.workflow.tree import Map, Scalar, Value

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
_IN_TEXT = re.compile(rf"(\$?)\$\{{({NAME.pattern})(?::([^}}]*))?\}}")
_BEFORE_OPTION = re.compile(r"(?<!/)\?(?:[^?]*&)?[\w$\[\]-][\w.\[\]-]*=[^&?/]*\Z")
_WORD = re.compile(r"(-?[\w.]++)*+")
_NAMES = ("table", "topic", "log", "connection")
FREE_TEXT = ("description", "pattern", "nulls", "message", "log_format", "multiline")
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
    """The text of a setting that was written as `source`, with its parameters filled in."""

    source: Scalar
    argument: Argument | None = None
    fault: Invalid | None = None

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
    if moment.tzinfo:
        return moment.astimezone(time_zone(zone))
    # As in SQL: the second of two equal clock times, and past a skipped one.
    readings = [moment.replace(tzinfo=time_zone(zone), fold=fold) for fold in (0, 1)]
    return max(readings, key=datetime.datetime.timestamp)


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
        if not slot.this:
            raise Invalid("a column or a value is still to be chosen", "put it in place of the ?")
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
        text = _value_of(match, arguments)
        if not text and match.start() == 0:
            raise Invalid(f"the path starts with {match[0]}, which is empty")
        if match[0] != "$$" and _BEFORE_OPTION.search(template, 0, match.start()):
            return _as_option(text, lookup(match[1] or match[3], arguments))
        return text

    return _IN_PATH.sub(filled, template)


def _as_option(text: str, argument: Argument) -> str:
    """It stays one value of a query string. Text may be encoded already, so its `%` and `+` stand."""
    text = text.replace("&", "%26").replace("#", "%23")
    return text if argument.type == "text" else text.replace("+", "%2B")


def _value_of(match: re.Match[str], arguments: Arguments) -> str:
    if match[0] == "$$":
        return "$"
    if match[0] == "${":
        raise Invalid("'${' must be followed by a parameter's name and '}'")
    return lookup(match[1] or match[3], arguments).text(match[2])


def named_in(text: str) -> list[str]:
    """The names in a text's `${name}` and `$name`."""
    return [name for match in _IN_PATH.finditer(text) if (name := match[1] or match[3])]


def substitute(settings: Map, arguments: Arguments) -> Map:
    """A node's settings, with each whole `$name` replaced, and each `${name}` in a longer text filled in.

    An unknown name stays as it is, since the text may be data.
    """
    copy = Map()
    copy.line, copy.lines = settings.line, settings.lines
    copy.update((name, _substituted(value, arguments, name)) for name, value in settings.items())
    return copy


def _substituted(tree: Any, arguments: Arguments, setting: str) -> Any:
    if isinstance(tree, Map):
        copy = Map()
        copy.line = tree.line
        for key, value in tree.items():
            name = _filled(key, arguments, setting)
            if isinstance(name, Substituted) and (name.fault or name.argument):
                copy[key] = name  # It is reported, or waited for, as a value would be.
            else:
                copy[name] = _substituted(value, arguments, setting)
            copy.lines[key] = copy.lines[name] = tree.lines.get(key)
        return copy
    if isinstance(tree, list):
        return [_substituted(item, arguments, setting) for item in tree]
    if not (whole := whole_parameter(tree)):
        if not (tree.startswith("$$") and whole_parameter(tree[1:])):
            return _filled(tree, arguments, setting)
        replacement = Substituted(tree[1:])
    elif argument := arguments.get(whole):
        replacement = Substituted("" if argument.value is None else argument.text())
        replacement.argument = argument
    else:
        return tree
    replacement.source, replacement.line = tree, tree.line
    return replacement


def _filled(text: Any, arguments: Arguments, setting: str) -> Any:
    if "$" not in text or setting in FREE_TEXT:
        return text
    fault, unknown = None, None
    try:
        filled = _name(text, arguments) if setting in _NAMES else _text(text, arguments, setting)
    except Invalid as error:
        filled, fault = text, error
    except NotYetKnown:
        filled, unknown = text, Argument("text", known=False)
    if filled == text and not (fault or unknown):
        return text
    replacement = Substituted(filled)
    replacement.source, replacement.line = text, getattr(text, "line", None)
    replacement.argument, replacement.fault = unknown, fault
    return replacement


def _name(template: str, arguments: Arguments) -> str:
    """As a path, but `v$session` is a name like any other."""

    def filled(match: re.Match[str]) -> str:
        if match[3] and match[3] not in arguments:
            return match[0]
        return _value_of(match, arguments)

    return _IN_PATH.sub(filled, template)


def _text(template: str, arguments: Arguments, setting: str) -> str:
    def filled(match: re.Match[str]) -> str:
        if match[2] not in arguments:
            return match[0]
        if match[1]:
            return match[0][1:]
        argument = arguments[match[2]]
        text = argument.text(match[3])
        is_word = argument.type in ("date", "timestamp") or _WORD.fullmatch(text)
        if setting == "query" and (not is_word or (text.startswith("-") and template.endswith("-", 0, match.start()))):
            message = f"{match[0]} is {excerpt(text)}, which could change what the query means"
            raise Invalid(message, "only letters, digits, '_', '.' and '-' are filled in here; test it in a 'where'")
        return text

    return _IN_TEXT.sub(filled, template)


def whole_parameter(text: str) -> str | None:
    """The name, if the text is just `$name` or `${name}`."""
    match = text.startswith("$") and re.fullmatch(rf"\$(?:({NAME.pattern})|\{{({NAME.pattern})\}})", text)
    return (match[1] or match[2]) if match else None
