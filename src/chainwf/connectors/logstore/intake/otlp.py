"""The records of OpenTelemetry's protocol, in protobuf or in JSON. Attributes become fields, by their own names."""

import base64
import math
from collections.abc import Iterable
from typing import Any

import orjson
from google.protobuf import json_format
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest, ExportLogsServiceResponse

from chainwf.connectors.logstore.intake.body import PostedBody, time_of
from chainwf.core.errors import NodeError

_SEVERITIES = ("TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL")
_IDS = ("traceId", "spanId", "trace_id", "span_id")


def otlp_records(data: bytes, is_json: bool) -> PostedBody:
    """A record's own fields win over its attributes, and those over its resource's. The loser's name gets a prefix."""
    records = []
    for resource in _request(data, is_json).resource_logs:
        of_resource = _mapping(resource.resource.attributes)
        for scope in resource.scope_logs:
            shared = _merged({"scope": scope.scope.name} if scope.scope.name else {}, of_resource, "resource.")
            shared = _merged(shared, _mapping(scope.scope.attributes), "scope.")
            for one in scope.log_records:
                record = _own_fields(one)
                if attributes := one.attributes:
                    _merged(record, _mapping(attributes), "attributes.")
                records.append(_merged(record, shared, "resource.") if shared else record)
    return PostedBody.of(records)


def otlp_reply(rejected: int, why: str, is_json: bool) -> bytes:
    reply = ExportLogsServiceResponse()
    if rejected:
        reply.partial_success.rejected_log_records, reply.partial_success.error_message = rejected, why
    return json_format.MessageToJson(reply, indent=None).encode() if is_json else reply.SerializeToString()


def otlp_refusal(why: str, is_json: bool) -> bytes:
    """A `google.rpc.Status`, whose message is its second field, as a partial success's is."""
    if is_json:
        return orjson.dumps({"message": why})
    return type(ExportLogsServiceResponse().partial_success)(error_message=why).SerializeToString()


def _request(data: bytes, is_json: bool) -> ExportLogsServiceRequest:
    try:
        if not is_json:
            return ExportLogsServiceRequest.FromString(data)
        if not isinstance(document := orjson.loads(data), dict):
            raise ValueError("it is no object")
        _recode_ids(document)
        return json_format.ParseDict(document, ExportLogsServiceRequest(), ignore_unknown_fields=True)
    except (DecodeError, json_format.ParseError, ValueError, TypeError, AttributeError) as error:
        raise NodeError(
            f"the body is not OTLP's logs in {'JSON' if is_json else 'protobuf'}: {str(error)[:300]}"
        ) from None


def _recode_ids(document: Any) -> None:
    """OTLP writes them in hexadecimal, where protobuf's own JSON has base64."""
    for resource in document.get("resourceLogs") or ():
        for scope in resource.get("scopeLogs") or ():
            for record in scope.get("logRecords") or ():
                for name in filter(record.get, _IDS):
                    record[name] = base64.b64encode(bytes.fromhex(record[name])).decode()


def _own_fields(one: Any) -> dict[str, object]:
    fields: dict[str, object] = {}
    if nanos := one.time_unix_nano or one.observed_time_unix_nano:
        fields["time"] = time_of(nanos)
    if number := one.severity_number:
        fields["severity"], fields["severity_number"] = _SEVERITIES[min(max(number - 1, 0) // 4, 5)], number
    if text := one.severity_text:
        fields["severity"] = text
    if (body := one.body.string_value or _value(one.body)) is not None:
        fields["message" if type(body) is str else "body"] = body
    if trace := one.trace_id:
        fields["trace_id"], fields["span_id"] = trace.hex(), one.span_id.hex() or None
    if event := one.event_name:
        fields["event_name"] = event
    return fields


def _merged(own: dict[str, object], others: dict[str, object], prefix: str) -> dict[str, object]:
    if not own.keys().isdisjoint(others):
        others = {prefix + name if name in own else name: value for name, value in others.items()}
    own.update(others)
    return own


def _mapping(pairs: Iterable[Any]) -> dict[str, object]:
    return {pair.key: (value := pair.value).string_value or value.int_value or _value(value) for pair in pairs}


def _value(holder: Any) -> object:
    if not (kind := holder.WhichOneof("value")):
        return None
    value = getattr(holder, kind)
    if kind == "array_value":
        return list(map(_value, value.values))
    if kind == "kvlist_value":
        return _mapping(value.values)
    if kind == "bytes_value":
        return base64.b64encode(value).decode()
    return str(value) if kind == "double_value" and not math.isfinite(value) else value
