"""Find a place in a JSON document by a path such as `data.items`. A key may itself hold dots."""

import json
import re
from typing import Any

from chainwf.connectors.formats.json_faults import TOO_DEEP, cause_of, is_cut_short
from chainwf.core.errors import excerpt, listing

_KEY = re.compile(r'("(?:[^"\\]|\\.)*+")\s*+:')
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str)
_MAX_NAMED_KEYS = 12


class NeedsMore(Exception):
    """The text at hand ends inside something."""


def value_at(document: Any, path: str) -> Any:
    """A number picks a list's item, from the end if it is negative. Raises `LookupError`."""
    if not path:
        return document
    if isinstance(document, list):
        place, _, rest = path.partition(".")
        if re.fullmatch(r"-?\d+", place):
            return value_at(document[int(place)], rest)
    for key in sorted(document if isinstance(document, dict) else (), key=len, reverse=True):
        if (after := _after(path, key)) is not None:
            return value_at(document[key], after)
    if document is None:
        return None
    raise LookupError(path)


def lists_in(document: Any, depth: int = 4) -> list[str]:
    """The paths of its lists of objects."""
    found: list[str] = []
    for key, value in document.items() if isinstance(document, dict) and depth else ():
        is_rows = isinstance(value, list) and value and all(isinstance(item, dict) for item in value)
        found += [key] if is_rows else [f"{key}.{path}" for path in lists_in(value, depth - 1)]
    return found


def _after(path: str, key: str) -> str | None:
    return "" if path == key else path[len(key) + 1 :] if path.startswith(f"{key}.") else None


class Envelope:
    """Passes what stands round a document's rows, a piece at a time. The path leads through any arrays on its way."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._open: list[tuple[str, str]] = []
        """For each object and array that has been entered, its closing mark and the rest of the path."""
        self._is_in_value = False
        self._rest: str | None = path
        self._was_found = False
        self._keys: dict[str, None] = {}

    def passed(self, text: str, place: int, is_last: bool) -> int | None:
        """Where to go on, or None if the rows start here. Raises `ValueError` with a fault."""
        mark = text[place]
        if not self._is_in_value:
            closer, rest = self._open[-1] if self._open else ("", self._path)
            if mark in (",", closer) and self._open:
                del self._open[len(self._open) - (mark == closer) :]
                return place + 1
            if closer == "}":
                return self._after_key(text, place, rest, is_last)
            self._is_in_value, self._rest = True, rest
        if self._rest == "" and mark != "n":
            self._was_found = True
            return None
        if self._rest and mark in "{[":
            self._open.append(("}" if mark == "{" else "]", self._rest))
            end = place + 1
        else:
            end = end_of_value(text, place, is_last)
        self._was_found |= self._rest == ""
        self._is_in_value = False
        return end

    def leave_rows(self) -> None:
        self._is_in_value = False

    def last_fault(self) -> tuple[str, str | None] | None:
        """With a hint, once the whole document has been passed."""
        if self._open:
            return "not valid JSON: it is cut short", None
        if self._was_found or not self._keys:
            return None
        return f"it has no {excerpt(self._path)}, which 'records' names", f"it has {listing(self._keys)}"

    def _after_key(self, text: str, place: int, rest: str, is_last: bool) -> int:
        if not (found := _KEY.match(text, place)):
            if is_last or text[place] != '"':
                raise ValueError("not valid JSON: a key is missing")
            raise NeedsMore
        key = json.loads(found[1])
        if len(self._keys) < _MAX_NAMED_KEYS:
            self._keys[excerpt(self._path.removesuffix(rest) + key)] = None
        self._is_in_value, self._rest = True, _after(rest, key)
        return found.end()


def end_of_value(text: str, place: int, is_last: bool, what: str = "value") -> int:
    try:
        end: int = _DECODER.raw_decode(text, place)[1]
    except json.JSONDecodeError as error:
        if is_last or not is_cut_short(error):
            raise ValueError(f"not valid JSON: {cause_of(error)}, in the {what} that starts here") from None
        raise NeedsMore from None
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    if not is_last and end + 3 > len(text):  # A number may go on.
        raise NeedsMore
    return end
