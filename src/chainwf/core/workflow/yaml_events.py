"""Parse YAML into events. After an edit nearly all of a workflow's nodes are as they were, so each is parsed once."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import YAMLError

_MIN_LINES = 100
_MAX_KEPT = 5_000
_SECTION = re.compile(r"(nodes|layout): *")
_BLANK = re.compile(r" *(#.*)?")
_STAND_IN = "chainwf entries"
_BEFORE, _AFTER = 5, 4
"""The events round the entries of a document's only section."""


def events_of(lines: Sequence[str]) -> Iterator[Any]:
    if len(lines) >= _MIN_LINES:
        try:
            return iter(_by_entry(lines))
        except (YAMLError, AssertionError, ValueError, OverflowError):
            pass  # The fault is found again in the whole text, unless an entry just goes on in the next.
    return _parsed("\n".join(lines))


def _parsed(text: str) -> Iterator[Any]:
    yield from YAML(typ="safe", pure=True).parse(text)


def _by_entry(lines: Sequence[str]) -> list[Any]:
    frame, inner = list(lines), {}
    for number in (number for number, line in enumerate(lines) if _SECTION.fullmatch(line)):
        if len(bounds := _bounds(lines, number + 1)) > 1:
            texts = (("\n".join(lines[a:b]) + "\n" * (b < len(lines)), a) for a, b in pairwise(bounds))
            inner[bounds[0]] = [event for text, line in texts for event in _entry(text, line)]
            indent = " " * _indent(lines[bounds[0]])
            frame[bounds[0] : bounds[-1]] = [f"{indent}{_STAND_IN}: x", *[""] * (bounds[-1] - bounds[0] - 1)]
    found, outer = list[Any](), _parsed("\n".join(frame))
    for event in outer:
        if getattr(event, "value", None) == _STAND_IN and event.start_mark.line in inner and not found[-1].flow_style:
            found += inner.pop(event.start_mark.line)
            next(outer)
        else:
            found.append(event)
    if inner:
        raise ValueError("a section is part of a text")
    return found


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _bounds(lines: Sequence[str], start: int) -> list[int]:
    """The first line of each entry of a section, and the line after the last. Empty unless it is plainly a mapping."""
    bounds: list[int] = []
    for number in range(start, len(lines)):
        if _BLANK.fullmatch(line := lines[number]):
            continue
        if not (indent := _indent(line)):
            return [*bounds, number]
        is_key = line[indent].isalnum() or line[indent] in "_'\""
        if not bounds and not is_key:
            return []
        if is_key and (not bounds or indent == _indent(lines[bounds[0]])):
            bounds.append(number)
    return [*bounds, len(lines)]


@lru_cache(_MAX_KEPT)
def _entry(text: str, line: int) -> list[Any]:
    found = list(_parsed(f"section:\n{text}"))
    if not isinstance(found[_BEFORE - 1], events.MappingStartEvent):
        raise ValueError("the section is no mapping")
    own = found[_BEFORE:-_AFTER]
    for mark in {id(mark): mark for event in own for mark in (event.start_mark, event.end_mark)}.values():
        mark.line += line - 1
    return own
