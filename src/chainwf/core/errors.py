"""What chainwf reports when something is wrong: where, what, and what to do."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

SettingPath = tuple[str | int, ...]
Severity = Literal["error", "warning"]
Code = Literal[
    "missing_setting", "unknown_setting", "missing_parameter", "unknown_type", "unknown_node", "unknown_port",
    "unknown_column", "unknown_function", "unknown_name", "invalid_sql", "too_few_columns", "unfit_column",
    "unfit_text", "bad_conversion", "missing_file", "vanished_file", "total_row",
    "completeness", "non_conflict", "satisfiable", "reachable", "disjoint", "assertion", "soundness",
]  # fmt: skip
"""What kind of problem it is, for programs: the wording may change."""

_PASSWORD = re.compile(r"""(://[^\s/:'"]{0,200}:)(?! |PASSWORD@|SECRET@|TOKEN@|\d+(?:[/:\s'"]|$)).{1,2000}@""")
_SECRET_OPTION = re.compile(r"""(?i)([?&][\w.-]{0,40}(?:password|secret|token|key|signature|sig)=)[^&'"\n]+""")


@dataclass(frozen=True, kw_only=True)
class Problem:
    """One finding about a workflow or its data. A warning does not stop a run."""

    message: str
    hint: str | None = None
    file: str | None = None
    line: int | None = None
    node: str | None = None
    severity: Severity = "error"
    code: Code | None = field(default=None, compare=False)
    setting: SettingPath = field(default=(), compare=False)
    """The path to the setting at fault: inside the node if there is one, or else from the top of the file."""

    def __post_init__(self) -> None:
        """A problem may quote any part of a workflow, so this is the one place that sees every URL in them."""
        path = tuple(step if isinstance(step, int) else storable(_redacted(step[:200])) for step in self.setting)
        vars(self).update(message=_redacted(self.message), hint=self.hint and _redacted(self.hint), setting=path)

    def __str__(self) -> str:
        parts = [
            self.file and (f"{self.file}:{self.line}" if self.line else self.file),
            "warning" if self.severity == "warning" else None,
            self.node and f"node '{self.node}'",
            self.message,
        ]
        hint = "".join(f"\n  {line}" for line in (self.hint or "").splitlines())
        return ": ".join(filter(None, parts)) + hint


class ChainwfError(Exception):
    """The base of every error that chainwf raises. `problems` lists the causes."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(problems)
        super().__init__("\n".join(map(str, self.problems)))

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.problems,)


class WorkflowError(ChainwfError):
    """The workflow, or the call, is invalid."""


class RunError(ChainwfError):
    """A node failed while the workflow ran."""


class NodeError(Exception):
    """Raised by a component or a connector. chainwf adds the file, the line and the node.

    `setting` names the setting at fault; or `source` is its value, as it was read from the file.
    """

    code: Code | None = None

    def __init__(
        self,
        message: str,
        hint: str | None = None,
        *,
        setting: str | SettingPath = (),
        line: int | None = None,
        code: Code | None = None,
        source: str | None = None,
    ) -> None:
        super().__init__(message)
        self.message, self.hint, self.code, self.source = message, hint, code or self.code, source
        self.line: int | None = line or getattr(source, "line", None)
        self.setting = (setting,) if isinstance(setting, str) else setting

    def __reduce__(self) -> tuple[object, ...]:
        """Subclasses take other arguments."""
        return type(self).__new__, (type(self), *self.args), vars(self)

    def problem(self, **place: Any) -> Problem:
        return Problem(message=self.message, hint=self.hint, code=self.code, **place)


class Absent(NodeError):
    """The workflow may be sound: what it needs from outside is not there, cannot be reached, or is not allowed."""


def invalid(message: str, hint: str | None = None) -> WorkflowError:
    """A fault of the call itself, which has no place in a file."""
    return WorkflowError([Problem(message=message, hint=hint)])


def closest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that the word may be a misspelling of."""
    spellings = {choice.lower(): choice for choice in choices}
    return next(map(spellings.get, difflib.get_close_matches(word.lower()[:200], spellings, n=1)), None)


def suggest(word: str, choices: Iterable[str], plural: str | None = None) -> str | None:
    """A "did you mean", or, if nothing is close and `plural` names the choices, a list of them."""
    names = {choice.lower(): choice for choice in choices}.values()
    if (meant := closest(word, names)) is not None:
        return f"did you mean '{meant}'?"
    return f"the {plural} are: {listing(names)}" if plural and names else None


def listing(items: Iterable[str], most: int = 20) -> str:
    names = list(items)
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def excerpt(text: str, most: int = 80) -> str:
    """Someone's text, short and free of control characters, for a message."""
    return repr(text if len(text) <= most else text[:most] + "...")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def storable(text: str) -> str:
    """With escapes for what JSON or a database refuses: NUL, and the stray bytes of a file's name."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\0")


def _redacted(text: str) -> str:
    return _SECRET_OPTION.sub(r"\1***", _PASSWORD.sub(r"\1***@", text)) if "://" in text else text


def required(module: str, extra: str) -> None:
    """For a library that comes with one of the package's extras."""
    from importlib.util import find_spec

    if not find_spec(module):
        raise NodeError(f"{module} is not installed: in chainwf's folder, run  pip install '.[{extra}]'")
