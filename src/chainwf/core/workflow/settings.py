"""Validate a piece of the tree against a pydantic model, and word the errors for people."""

import re
import typing
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import ErrorDetails

from chainwf.core.errors import Code, NodeError, SettingPath, closest, excerpt, suggest
from chainwf.core.workflow.tree import Scalar

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION = r"(\d+(?:\.\d+)?) ?(ms|s|m|h|d)"
_SIZE = r"(\d+(?:\.\d+)?) ?([KMGTkmgt])(i?)[Bb]?"
_EXPECTED = {
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "string": "text",
    "tuple": "a list",
    "list": "a list",
    "dict": "a mapping",
    "model": "a mapping",
}

Item = TypeVar("Item")
Model = TypeVar("Model", bound=BaseModel)


class Settings(BaseModel):
    """Frozen, strict about names, and built on first use to keep start-up short."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, validate_by_name=False)

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, given: Any) -> Any:
        """A setting left empty, or an optional one set to null, is as good as absent."""
        if not isinstance(given, dict):
            return given
        optional = {field.alias or name for name, field in cls.model_fields.items() if not field.is_required()}
        return {
            name: value
            for name, value in given.items()
            if not (name in optional and isinstance(value, Scalar) and value.is_null and value != "NULL")
        }


def seconds(text: object) -> float:
    match = re.fullmatch(_DURATION, str(text))
    if not match or not float(match[1]):
        raise ValueError(f"{excerpt(str(text))} is not a duration, such as 30s, 5m, 1h or 7d")
    return float(match[1]) * _SECONDS[match[2]]


def byte_count(text: object) -> int:
    match = re.fullmatch(_SIZE, str(text))
    if not match or not float(match[1]):
        raise ValueError(f"{excerpt(str(text))} is not a size, such as 500MB or 2GB")
    return int(float(match[1]) * (1024 if match[3] else 1000) ** ("KMGT".index(match[2].upper()) + 1))


def zone_named(name: object) -> str:
    if name == "UTC":
        return "UTC"
    import zoneinfo

    zones = {zone.lower(): zone for zone in zoneinfo.available_timezones() - {"localtime", "Factory"}}
    if str(name).lower() not in zones:
        hint = suggest(str(name), zones.values()) or "use a name such as Europe/Istanbul"
        raise Invalid(f"no time zone {excerpt(str(name))}", hint)
    return zones[str(name).lower()]


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


class Invalid(ValueError):
    """A setting's value is wrong. Validators raise it to add a hint. `missing` names a setting that is needed."""

    def __init__(self, message: str, hint: str | None = None, code: Code | None = None, missing: str = "") -> None:
        super().__init__(message)
        self.hint, self.missing = hint, missing
        self.code: Code | None = "missing_setting" if missing else code


class UnknownSetting(NodeError):
    code = "unknown_setting"
    meant: str | None = None


Duration = Annotated[float, BeforeValidator(seconds), WithJsonSchema({"type": "string", "pattern": f"^{_DURATION}$"})]
Lateness = Annotated[
    float,
    BeforeValidator(lambda text: 0.0 if re.fullmatch(r"0 ?(ms|s|m|h|d)?", str(text)) else seconds(text)),
    WithJsonSchema({"type": "string", "pattern": f"^(0|{_DURATION})$"}),
]
"""A duration that may be zero."""
Size = Annotated[int, BeforeValidator(byte_count), WithJsonSchema({"type": "string", "pattern": f"^{_SIZE}$"})]
TimeZone = Annotated[str, BeforeValidator(zone_named), WithJsonSchema({"type": "string", "format": "timezone"})]
ColumnName = Annotated[str, WithJsonSchema({"type": "string", "format": "column"})]
Many = Annotated[tuple[Item, ...], BeforeValidator(_as_list)]
"""A list, of which a single item may be written alone."""


def validate(model: type[Model], given: object, context: object = None) -> Model | list[NodeError]:
    """The settings, or everything that is wrong with them."""
    try:
        return model.model_validate(given, context=context)
    except ValidationError as failure:
        details = failure.errors(include_url=False)
    errors = [_worded(model, detail) for detail in details if not _follows_from(detail, details)]
    # A misspelt setting is also a missing one; saying so twice helps nobody.
    meant = {error.meant for error in errors if isinstance(error, UnknownSetting)}
    return [error for error in errors if error.code != "missing_setting" or error.setting[-1] not in meant]


def _follows_from(detail: ErrorDetails, details: list[ErrorDetails]) -> bool:
    """Pydantic calls a list too short when its only item is invalid."""
    return detail["type"] == "too_short" and bool(detail["input"]) and len(details) > 1


def _worded(model: type[BaseModel], detail: ErrorDetails) -> NodeError:
    path: SettingPath = tuple(step for step in detail["loc"] if step != "[key]")
    kind, given, context = detail["type"], detail["input"], detail.get("ctx", {})
    name = ".".join(str(step) for step in path if isinstance(step, str))
    if kind == "missing":
        return NodeError(f"needs the setting '{name}'", setting=path, code="missing_setting")
    if kind == "extra_forbidden":
        known = _names_at(model, path[:-1])
        error = UnknownSetting(f"unknown setting '{name}'", suggest(str(path[-1]), known, "settings"), setting=path)
        error.meant = closest(str(path[-1]), known)
        return error
    if kind == "value_error":
        cause = context["error"] if isinstance(context["error"], Invalid) else Invalid(str(context["error"]))
        path = (*path, cause.missing) if cause.missing else path
        return NodeError(f"{name}: {cause}" if name else str(cause), cause.hint, setting=path, code=cause.code)
    written = excerpt(given) if isinstance(given, str) else "a list" if isinstance(given, list) else "a mapping"
    if kind == "literal_error":
        hint = suggest(given, re.findall(r"'(.*?)'", context["expected"])) if isinstance(given, str) else None
        return NodeError(f"{name} must be {context['expected']}, not {written}", hint, setting=path)
    if kind in ("too_short", "string_too_short"):
        return NodeError(f"{name} is empty", setting=path)
    if expected := _EXPECTED.get(kind.partition("_")[0]):
        return NodeError(f"{name or 'this'} must be {expected}, not {written}", setting=path)
    return NodeError(f"{name}: {detail['msg'].replace('Input should', 'must')}", setting=path)


def _names_at(model: type[BaseModel], path: SettingPath) -> list[str]:
    for step in path:
        fields: Mapping[Any, Any] = {field.alias or name: field for name, field in model.model_fields.items()}
        if step in fields:
            model = next(_models_in(fields[step].annotation), model)
    return [field.alias or name for name, field in model.model_fields.items()]


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type(BaseModel)):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from _models_in(argument)


MAIL_ADDRESS = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.+'%-]{0,63}@[A-Za-z0-9][A-Za-z0-9.-]{0,252}")


def _mail_address(text: str) -> str:
    if not MAIL_ADDRESS.fullmatch(text):
        raise Invalid(f"{excerpt(text)} is not one e-mail address", "list several as [a@example.com, b@example.com]")
    return text


MailAddress = Annotated[str, AfterValidator(_mail_address)]
