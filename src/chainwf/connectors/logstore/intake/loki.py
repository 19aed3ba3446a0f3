"""The records of Loki's push protocol: JSON, or protobuf in snappy. Labels and metadata become fields."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import orjson
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from chainwf.connectors.formats.logs.escapes import unquoted
from chainwf.connectors.logstore.intake.body import PostedBody, time_of
from chainwf.core.errors import NodeError, excerpt

_MESSAGES = {
    "Pair": "name:string value:string",
    "Moment": "seconds:int64 nanos:int32",
    "Entry": "time:Moment line:bytes metadata:Pair*",
    "Stream": "labels:string entries:Entry*",
    "Push": "streams:Stream*",
}
"""Each one's fields, which are numbered from 1."""
_LABEL = re.compile(r'\s*([^\s=,{}"]+|"(?:[^"\\]|\\.)*+")\s*=\s*"((?:[^"\\]|\\.)*+)"\s*(?:,|$)')
_OWN = frozenset(("time", "message"))

Entry = tuple[int, str, Mapping[str, object], Mapping[str, object]]


def loki_records(data: bytes, is_json: bool) -> PostedBody:
    try:
        return PostedBody.of(
            [
                {
                    "time": time_of(nanos),
                    "message": line,
                    **labels,
                    **(more and _apart(more, {*_OWN, *labels}, "metadata.")),
                }
                for nanos, line, labels, more in (_of_json if is_json else _of_protobuf)(data)
            ]
        )
    except (DecodeError, ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:300]
        raise NodeError(f"the body is not Loki's streams in {'JSON' if is_json else 'protobuf'}: {cause}") from None


def _apart(fields: Mapping[str, object], taken: set[str] | frozenset[str], prefix: str) -> dict[str, object]:
    return {prefix + name if name in taken else name: value for name, value in fields.items()}


def _of_json(data: bytes) -> Iterator[Entry]:
    for stream in orjson.loads(data)["streams"]:
        labels = _apart(stream.get("stream") or {}, _OWN, "labels.")
        for entry in stream["values"]:
            if type(entry) is not list or type(entry[1]) is not str:
                raise ValueError("an entry is not [NANOSECONDS, LINE]")
            yield int(entry[0]), entry[1], labels, entry[2] or {} if len(entry) > 2 else {}


def _of_protobuf(data: bytes) -> Iterator[Entry]:
    for stream in _push().FromString(data).streams:
        labels = _apart(_labels(stream.labels), _OWN, "labels.")
        for entry in stream.entries:
            time, more = entry.time, {pair.name: pair.value for pair in entry.metadata}
            yield time.seconds * 10**9 + time.nanos, entry.line.decode(errors="backslashreplace"), labels, more


def _labels(text: str) -> dict[str, str]:
    inner, place, labels = text.strip().removeprefix("{").removesuffix("}").strip(), 0, {}
    while place < len(inner):
        if not (found := _LABEL.match(inner, place)):
            raise ValueError(f"the labels {excerpt(text)} cannot be read")
        labels[found[1].strip('"')], place = unquoted(found[2]), found.end()
    return labels


@cache
def _push() -> Any:
    file, kinds = descriptor_pb2.FileDescriptorProto(name="push", syntax="proto3"), descriptor_pb2.FieldDescriptorProto
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for number, (name, kind) in enumerate((field.split(":") for field in fields.split()), 1):
            label = kinds.LABEL_REPEATED if kind.endswith("*") else kinds.LABEL_OPTIONAL
            typed: dict[str, Any] = (
                {"type": f"TYPE_{kind.upper()}"} if kind.islower() else {"type_name": kind.strip("*")}
            )
            message.field.add(name=name, number=number, label=label, **typed)
    (pool := descriptor_pool.DescriptorPool()).Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Push"))
