"""JSON records in lines, in arrays, or one after another. Each is cut out as it was written, and judged alone."""

import re
from collections.abc import Iterator

import orjson

from chainwf.connectors.logstore.intake.body import MAX_DEPTH, PostedBody, fault_of

_SHORT_BYTES = 2 * MAX_DEPTH
"""A line of this length can be neither too large nor too deep."""

_STRING = rb'"(?:[^"\\]++|\\.)*+"'
_GAP = re.compile(rb'(?:(?<=\})[!#-/:-@^`~\x01-\x1f](?=\{"|\Z))?+[\s,;|\x00\x1e]*+')
"""Between records. Vector can put any one character there."""
_UP_TO_BRACKET = re.compile(rb'(?:[^"{}\[\]]++|%b(?=\s*+[:,}\]]))*+' % _STRING, re.DOTALL)
_ITEM = re.compile(rb"(?:%b?|[^,\]{\n])++" % _STRING)
_REST_OF_LINE = re.compile(rb"[^\n]++")
_OBJECT = re.compile(rb'\{\s*+"')
_ARRAY_OF_OBJECTS = re.compile(rb"\[\s*+[{\]]")
_LAST_BRACKET = re.compile(rb"\]\s*+\Z")
_OPENERS = {b"}": b"{", b"]": b"["}


def json_records(data: bytes) -> PostedBody:
    body, data = PostedBody(), data.rstrip()
    start = data.lstrip()
    if _ARRAY_OF_OBJECTS.match(start) or (start.startswith(b"[") and data.endswith(b"]")) or b"\n" not in data:
        for number, (first, last) in enumerate(_spans(data), 1):
            body.add(number, data[first:last].rstrip())
        return body
    lines = data.split(b"\n")
    if are_short_records(lines):
        return PostedBody(list(map(bytes.strip, lines)))
    for number, line in enumerate(lines, 1):
        if not (line := line.strip()):
            continue
        if _is_record(line):
            body.lines.append(line)
        elif line.startswith(b"{") and (_goes_on(lines, number) or (number == 1 and _is_record(data))):
            _add_all(body, b"\n".join(lines[number - 1 :]), number)
            break
        else:
            _add_all(body, line, number)
    return body


def are_short_records(lines: list[bytes]) -> bool:
    """Most bodies are, and this takes no step in Python for each line."""
    try:
        return max(map(len, lines)) <= _SHORT_BYTES and set(map(type, map(orjson.loads, lines))) == {dict}
    except orjson.JSONDecodeError:
        return False


def _is_record(line: bytes) -> bool:
    if len(line) > _SHORT_BYTES:
        return fault_of(line) is None
    try:
        return type(orjson.loads(line)) is dict
    except orjson.JSONDecodeError:
        return False


def _goes_on(lines: list[bytes], following: int) -> bool:
    """Whether an object is written over several lines, rather than cut short at the end of one."""
    while following < len(lines) and not lines[following].strip():
        following += 1
    return following < len(lines) and lines[following].lstrip().startswith((b'"', b"}", b",", b"]"))


def _add_all(body: PostedBody, data: bytes, number: int) -> None:
    counted = 0
    for first, last in _spans(data):
        number += data.count(b"\n", counted, first)
        counted = first
        body.add(number, data[first:last].rstrip())


def _spans(data: bytes) -> Iterator[tuple[int, int]]:
    """Where each value starts and ends, those of an outermost array included. Only gaps are left out."""
    place, is_in_array = 0, False
    if not _after(_GAP, data, 0) < len(data) and data.strip():
        yield 0, len(data)
    while (place := _after(_GAP, data, place)) < len(data):
        mark = data[place : place + 1]
        if is_in_array and mark == b"]":
            place, is_in_array = place + 1, False
        elif not is_in_array and _opens_array(data, place):
            place, is_in_array = place + 1, True
        elif mark == b"{" or (mark == b"[" and is_in_array):
            end, is_whole = _end_of(data, place)
            end = end if is_whole else _next_record(data, end)
            yield place, end
            place = end
        else:
            end = _after(_ITEM, data, place) if is_in_array else _end_of_stray(data, place)
            yield place, end
            place = end


def _opens_array(data: bytes, place: int) -> bool:
    """A line of text may start with a bracket too, as in `[INFO] started`."""
    if _ARRAY_OF_OBJECTS.match(data, place):
        return True
    return data.startswith(b"[", place) and data.endswith(b"]") and not data[:place].strip()


def _end_of_stray(data: bytes, place: int) -> int:
    """Text that follows a brace is what a damaged record has left. Other text is a line that is no JSON."""
    if data.endswith((b"}", b"]", b"},", b"],"), 0, place):
        return _next_record(data, place)
    return _after(_REST_OF_LINE, data, place)


def _after(pattern: re.Pattern[bytes], data: bytes, place: int) -> int:
    found = pattern.match(data, place)
    return found.end() if found else place


def _end_of(data: bytes, start: int) -> tuple[int, bool]:
    """Where the bracket at `start` has been closed, and True; or where quotes or brackets go wrong, and False."""
    opened, place = [data[start : start + 1]], start + 1
    while opened:
        before, place = place, _after(_UP_TO_BRACKET, data, place)
        mark = data[place : place + 1]
        if mark in (b"{", b"["):
            if opened[-1] == b"{" and not data[before:place].rstrip().endswith(b":"):
                return place, False
            opened.append(mark)
        elif opened.pop() != _OPENERS.get(mark):
            return place, False
        place += 1
    return place, True


def _next_record(data: bytes, place: int) -> int:
    """After a damaged record. An object inside that one is told by what follows it, and is no record of its own."""
    while found := _OBJECT.search(data, place):
        place, is_whole = found.start(), True
        while is_whole and data.startswith(b"{", place):
            end, is_whole = _end_of(data, place)
            if not is_whole and place == found.start():
                break
            place = _after(_GAP, data, end)
        if not is_whole or place == len(data) or _LAST_BRACKET.match(data, place):
            return found.start()
    return len(data)
