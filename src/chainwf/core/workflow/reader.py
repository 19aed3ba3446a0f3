"""Turn a workflow's text into a tree, within limits, reporting every fault that it can get past."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ruamel.yaml import events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from chainwf.core.errors import Problem, excerpt
from chainwf.core.workflow import invisibles, slips
from chainwf.core.workflow.tree import Map, Scalar
from chainwf.core.workflow.yaml_events import events_of

MAX_BYTES = 1_000_000
MAX_NODES = 2_000
MAX_DEPTH = 40
MAX_ALIASED_CHARACTERS = 2_000_000
_MAX_REREAD_CHARACTERS = 400_000
_LONGEST_CORRECTED_LINE = 2_000
_LINE_END = re.compile("\r\n|[\n\r]")


@dataclass
class _Refused(Exception):
    """Reading cannot go on. A corrected line in `suspects` may let it."""

    problem: Problem
    suspects: tuple[int, ...] = ()


def lines_of(text: str) -> list[str]:
    return _LINE_END.split(text.removeprefix("\ufeff"))


def read_tree(text: str) -> tuple[Any, list[Problem]]:
    """The document's tree, or None if it has none, and its problems."""
    lines = lines_of(text)
    problems: list[Problem] = []
    attempts = max(2, _MAX_REREAD_CHARACTERS // (len(text) + 1))
    outcome = _attempt(lines)
    while isinstance(outcome, _Refused):
        refusal = outcome
        for number, slip in _candidates(lines, refusal.suspects):
            if (attempts := attempts - 1) < 0:
                return None, [*problems, refusal.problem]
            mended = [*lines[: number - 1], slip.corrected, *lines[number:]]
            outcome = _attempt(mended)
            if not isinstance(outcome, _Refused) or min(outcome.suspects, default=0) > number:
                problems.append(Problem(message=slip.cause, hint=slip.hint, line=number))
                lines = mended
                break
        else:
            return None, [*problems, refusal.problem]
    return outcome[0], problems + outcome[1]


def _candidates(lines: list[str], suspects: tuple[int, ...]) -> Iterator[tuple[int, slips.Slip]]:
    for number in suspects:
        if number <= len(lines) and len(lines[number - 1]) <= _LONGEST_CORRECTED_LINE:
            yield from ((number, slip) for slip in slips.repairs(lines[number - 1]))


def _attempt(lines: list[str]) -> tuple[Any, list[Problem]] | _Refused:
    text = "\n".join(lines)
    try:
        composer = _Composer(lines)
        return composer.document(), composer.problems
    except _Refused as refusal:
        return refusal
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        return _Refused(Problem(message=f"YAML allows no character U+{error.character:04X}", line=line))
    except MarkedYAMLError as error:
        line = min(error.problem_mark.line + 1, len(lines))
        suspects, hint = [line], None
        if error.context_mark and "block" not in (error.context or ""):
            suspects.append(error.context_mark.line + 1)
            if suspects[1] != line:
                hint = f"the fault may be on line {suspects[1]} ({error.context})"
        if re.match(r" *\t", lines[line - 1]):
            hint = "indent with spaces, not tabs"
        elif not hint and re.search("block end|mapping values", error.problem or ""):
            hint = "check the indentation, and put a value that holds ': ' in quotes"
        problem = Problem(message=f"not valid YAML: {error.problem}", hint=hint, line=line)
        return _Refused(problem, tuple(suspects))
    except (AssertionError, ValueError, OverflowError) as error:  # a %YAML version, or a huge \U escape
        return _Refused(Problem(message=f"not valid YAML: {error}"))


class _Composer:
    def __init__(self, lines: list[str]) -> None:
        self.problems: list[Problem] = []
        self._events = events_of(lines)
        self._lines = lines
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._size = self._aliased = self._deepest = 0

    def document(self) -> Any:
        tree = None
        for event in self._events:
            if isinstance(event, events.DocumentStartEvent):
                content = self._value(next(self._events), ())
                if tree is None:
                    tree = content
                elif content:
                    raise self._refusal("a second YAML document starts here; a file holds one", event)
        return Map() if tree is None else tree

    def _refusal(self, message: str, event: Any, *, mendable: bool = False) -> _Refused:
        line = event.start_mark.line + 1
        return _Refused(Problem(message=message, line=line), (line,) if mendable else ())

    def _value(self, event: Any, path: tuple[str, ...], in_flow: bool = False) -> Any:
        if isinstance(event, events.AliasEvent):
            return self._alias(event, len(path))
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise self._refusal(f"YAML tags ({event.tag}) are not supported", event, mendable=True)
        size, deepest = self._size, self._deepest
        self._deepest = 0
        self._reach(len(path), event)
        self._size += 10
        value: Any
        if isinstance(event, events.ScalarEvent):
            value = self._scalar(event, path, in_flow)
        elif isinstance(event, events.SequenceStartEvent):
            items = self._until(events.SequenceEndEvent)
            value = [self._value(item, (*path, "-"), event.flow_style) for item in items]
        else:
            value = self._mapping(event, path)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._size - size, self._deepest - len(path))
        self._deepest = max(deepest, self._deepest)
        return value

    def _reach(self, depth: int, event: Any) -> None:
        if depth > MAX_DEPTH:
            raise self._refusal(f"the document is nested deeper than the limit of {MAX_DEPTH} levels", event)
        self._deepest = max(self._deepest, depth)

    def _until(self, end: type) -> Iterator[Any]:
        while not isinstance(event := next(self._events), end):
            yield event

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            raise self._refusal(f"no YAML anchor '&{event.anchor}' ends before here", event, mendable=True)
        value, size, height = self._anchors[event.anchor]
        self._reach(depth + height, event)
        self._size += size
        self._aliased += size
        if self._aliased > MAX_ALIASED_CHARACTERS:
            message = f"YAML aliases expand past the limit of {MAX_ALIASED_CHARACTERS:,} characters"
            raise self._refusal(message, event)
        return value

    def _scalar(self, event: Any, path: tuple[str, ...], in_flow: bool) -> Scalar:
        # JSON writes a character outside the basic plane as two escapes.
        scalar = Scalar(event.value.encode("utf-16", "surrogatepass").decode("utf-16"))
        if "\0" in scalar:
            raise self._refusal("a value holds the character NUL", event)
        start, end = event.start_mark, event.end_mark
        scalar.style = event.style or ('"' if event.tag else "")
        scalar.line = start.line + 1
        self._size += len(scalar)
        if not scalar.style and path[-1:] != ("description",) and (edge := invisibles.at_edge(scalar)):
            message, hint = f"{excerpt(scalar)} {edge}", "delete it; or, if it is meant, put the text in quotes"
            self.problems.append(Problem(message=message, hint=hint, line=scalar.line, severity="warning"))
        line = self._lines[start.line] if start.line < len(self._lines) else ""
        if start.line != end.line or len(line) > _LONGEST_CORRECTED_LINE:
            return scalar
        scalar.before, scalar.after = line[: start.column], line[end.column :]
        if in_flow and not scalar.style and (slip := slips.split_at_comma(line, scalar)):
            raise _Refused(Problem(message=slip.cause, hint=slip.hint, line=scalar.line), (scalar.line,))
        if path[-1:] != ("description",) and (slip := slips.cut_at_hash(scalar)):
            problem = Problem(message=slip.cause, hint=slip.hint, line=scalar.line, severity=slip.severity)
            self.problems.append(problem)
        return scalar

    def _mapping(self, start: Any, path: tuple[str, ...]) -> Map:
        mapping = Map()
        mapping.line = start.start_mark.line + 1
        merged: list[Map] = []
        for event in self._until(events.MappingEndEvent):
            key = self._value(event, (*path, "?"))
            if not isinstance(key, Scalar):
                raise self._refusal("a key must be text, not a list or a mapping", event, mendable=True)
            if path == ("nodes",) and len(mapping) == MAX_NODES:
                raise self._refusal(f"the workflow has more nodes than the limit of {MAX_NODES:,}", event)
            value = self._value(next(self._events), (*path, key), start.flow_style)
            others = value if isinstance(value, list) else [value]
            if key == "<<" and not key.style and all(isinstance(other, Map) for other in others):
                merged += others
            elif key in mapping:
                node = path[1] if len(path) > 1 and path[0] == "nodes" else None
                message = f"the key '{key}' is repeated; it first stands on line {mapping.lines[key]}"
                self.problems.append(Problem(message=message, line=key.line, node=node))
            else:
                mapping[key], mapping.lines[key] = value, key.line
        for other in merged:
            for name in other:
                if name not in mapping:
                    mapping[name], mapping.lines[name] = other[name], other.lines[name]
        return mapping
