"""The elements of an XML document as rows. No entity is ever expanded or loaded."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any

import orjson
import pyarrow as pa
from lxml import etree

from chainwf.connectors.formats.cells.inference import Guess
from chainwf.connectors.formats.decoding import text
from chainwf.connectors.formats.decoding.decoder import Block, LineError
from chainwf.connectors.formats.json_records import JsonDocument
from chainwf.core.errors import NodeError, excerpt, listing

Element = etree._Element

_SAMPLED_RECORDS = 2_000
_MAX_NAMED_PATHS = 12
_USES_ENTITY = "it uses an entity, and none is loaded"


class XmlDocument(JsonDocument):
    """An element's attributes and children are its columns. A child that is repeated in the first records is a list."""

    _absence: NodeError | None = None

    def blocks(self) -> Iterator[Block]:
        records: list[str] = []
        starts: list[int] = []
        before, size, most, lists = 0, 0, text.FIRST_BLOCK_BYTES, self._sample[0]
        try:
            for element, progress in self._elements():
                line = max((element.sourceline or 1) - 1, before)  # type: ignore[operator]
                if size >= most:
                    yield Block((records, starts, line - before), progress=progress)
                    records, starts, before, size, most = [], [], line, 0, text.BLOCK_BYTES
                records.append(_record(element, lists))
                starts.append(line - before)
                size += len(records[-1])
        except _Malformed as fault:
            yield Block((records, starts, max(fault.line - 1 - before, 0)))
            raise
        yield Block((records, starts, starts[-1] + 1 if starts else 0), last=True, progress=1.0)

    def guess(self, name: str, lines: pa.Array) -> Guess:
        return Guess.NESTED if super().guess(name, lines) == Guess.NESTED else Guess.ANYTHING

    def reason(self, line: str) -> str:
        return _USES_ENTITY if line.startswith("<") else super().reason(line)

    def doubts(self) -> list[NodeError]:
        if len(names := self._sample[1]) < 2 or self.options.records:
            return [self._absence] if self._absence else []
        message = f"the rows of {self.file.label} are elements of several kinds: {listing(names)}"
        return [NodeError(message, "name those that you want, as 'records'", setting="records")]

    @cached_property
    def _sample(self) -> tuple[set[tuple[str, ...]], list[str]]:
        """The paths of the children that are lists, and the names of the records."""
        lists, names = set[tuple[str, ...]](), dict[str, None]()
        with suppress(_Malformed):  # It is met again, in its place.
            for element, _ in islice(self._elements(), _SAMPLED_RECORDS):
                lists.update(_repeated(element, ()))
                names[_local(element.tag)] = None
        return lists, list(names)

    def _elements(self) -> Iterator[tuple[Element, float]]:
        """The outermost ones whose path ends in `records`, or else the root's children. Each is emptied afterwards."""
        wanted = [name.rpartition(":")[2] for name in re.findall(r"[^./]+", self.options.records or "")]
        path: list[str] = []
        seen: dict[str, None] = {}
        record, has_found = None, False
        for event, element, progress in self._events():
            if record is not None and element is not record:
                continue
            if event == "start":
                path += _local(element.tag).split(".")
                if path[-len(wanted) :] == wanted if wanted else _is_under_root(element):
                    record, has_found = element, True
                elif len(seen) < _MAX_NAMED_PATHS:
                    seen[".".join(path)] = None
                continue
            if element is record:
                yield element, progress
            record = None
            del path[-_local(element.tag).count(".") - 1 :]
            element.clear()
            if (parent := element.getparent()) is not None:
                del parent[: parent.index(element)]
        if wanted and not has_found and len(seen) > 1:
            self._absence = NodeError(
                f"{self.file.label} has no {excerpt('.'.join(wanted))}", f"it has {listing(seen)}", setting="records"
            )

    def _events(self) -> Iterator[tuple[str, Element, float]]:
        encoding = None if self.options.encoding == "utf-8" else self.options.encoding
        safely: dict[str, Any] = {"resolve_entities": False, "load_dtd": False, "no_network": True}
        try:
            with self.file.open() as raw:
                stream = io.BufferedReader(self.file.unpacked(raw))
                events = etree.iterparse(
                    stream, ("start", "end"), encoding=encoding, remove_comments=True, remove_pis=True, **safely
                )
                for number, (event, element) in enumerate(events if self.file.size else ()):
                    if not number:
                        _refuse_entities(element)
                    if not number % 4_096:
                        progress = raw.tell() / self.file.size
                    yield event, element, progress
        except etree.XMLSyntaxError as error:
            raise _Malformed(f"not valid XML: {error.msg}", error.lineno or 1) from None
        except (OSError, LookupError, pa.ArrowException) as error:
            raise LineError(f"cannot be read: {error}") from None


class _Malformed(LineError):
    def __init__(self, reason: str, line: int) -> None:
        super().__init__(reason)
        self.line = line


def _refuse_entities(root: Element) -> None:
    declared: Any = root.getroottree().docinfo.internalDTD
    if declared is not None and declared.entities():
        raise LineError("it declares entities, and none is loaded", "expand them first, with  xmllint --noent")


def _is_under_root(element: Element) -> bool:
    return (parent := element.getparent()) is not None and parent.getparent() is None


def _local(tag: object) -> str:
    return str(tag).rpartition("}")[2]


def _repeated(element: Element, path: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    yield from ((*path, name) for name, count in Counter(_local(child.tag) for child in element).items() if count > 1)
    for child in element:
        yield from _repeated(child, (*path, _local(child.tag)))


def _record(element: Element, lists: set[tuple[str, ...]]) -> str:
    """As JSON. One that cannot be read stays XML, and so is a bad row."""
    if next(element.iter(etree.Entity), None) is not None:
        return " ".join(etree.tostring(element, encoding="unicode", with_tail=False).split())
    value = _value(element, (), lists)
    return orjson.dumps(value if isinstance(value, dict) else {_local(element.tag): value}).decode()


def _value(element: Element, path: tuple[str, ...], lists: set[tuple[str, ...]]) -> object:
    """An element with attributes or children has its own text as `text`."""
    own = (element.text or "").strip()
    if not len(element) and not element.attrib:
        return own or None
    children: dict[str, list[object]] = {}
    for child in element:
        name = _local(child.tag)
        children.setdefault(name, []).append(_value(child, (*path, name), lists))
        own = own or (child.tail or "").strip()
    found: dict[str, object] = {}
    for key, value in element.attrib.items():
        if not str(key).endswith("XMLSchema-instance}nil"):
            found[f"@{name}" if (name := _local(key)) in children or name in found else name] = value
    found |= {name: all if len(all) > 1 or (*path, name) in lists else all[0] for name, all in children.items()}
    if own:
        found["#text" if "text" in found else "text"] = "".join(map(str, element.itertext())).strip()
    return found or None
