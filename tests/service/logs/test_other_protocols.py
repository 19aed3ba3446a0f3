"""OTLP, Elasticsearch's bulk protocol and Loki's push, from their own clients where those run here."""

import json
import socket
import sys
from pathlib import Path

import elasticsearch.helpers
import httpx
import pyarrow as pa
import pytest
import servers
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http._log_exporter import OTLPLogExporter
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import SimpleLogRecordProcessor
from opentelemetry.sdk.resources import Resource
from sites import eventually, free_port, on_sqlite

pytestmark = on_sqlite

HUGE = "x" * 2**20
NANOS = 1_767_225_600_123_456_789


def stored(user, log, columns):
    return user.rows(
        user.run(
            f"a: {{type: read, log: {log}}}\nout: {{type: sql, query: {json.dumps(f'SELECT {columns} FROM a ORDER BY 1')}}}"
        )
    )


def otlp(*bodies):
    records = [{"timeUnixNano": str(NANOS), "body": {"stringValue": body}, "traceId": "ab" * 16} for body in bodies]
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}


def test_open_telemetry_s_sdk(site, user):
    headers = {"authorization": f"Bearer {user.token}", "x-chainwf-log": "shop"}
    exporter = OTLPLogExporter(f"{site.url}/api/v1/otlp/v1/logs", headers=headers, compression=Compression.Gzip)
    provider = LoggerProvider(Resource({"service.name": "till"}))
    provider.add_log_record_processor(SimpleLogRecordProcessor(exporter))
    attributes = {"n": 0, "ok": False, "tags": ["a"], "message": "own"}
    provider.get_logger("sales").emit(body="paid", severity_text="WARN", attributes=attributes)
    provider.shutdown()
    columns = 'message, severity, n, ok, tags, "attributes.message", "service.name", scope'
    assert stored(user, "shop", columns) == [["paid", "WARN", 0, False, '["a"]', "own", "till", "sales"]]


def test_otlp_in_json_tells_of_partial_success(user):
    reply = user.ok("POST", "/otlp/v1/logs", json=otlp("fine", HUGE))["partialSuccess"]
    assert reply["rejectedLogRecords"] == "1" and "record 2: the record is larger" in reply["errorMessage"]
    assert stored(user, "otlp", "message, epoch_us(time), trace_id") == [["fine", NANOS // 1_000, "ab" * 16]]
    refusal = user.post("/otlp/v1/logs", content=b"\xff\xff", headers={"content-type": "application/x-protobuf"})
    assert refusal.status_code == 400 and b"not OTLP" in refusal.content


@pytest.mark.thorough
def test_open_telemetry_s_collector(project, site, user):
    port, page = free_port(), (Path(__file__).parents[3] / "docs/shippers.md").read_text()
    config = page.partition("## The OpenTelemetry collector")[2].split("```")[1].removeprefix("yaml")
    for old, new in {"https://chainwf.example.com": site.url, "TOKEN": user.token, "4318": str(port)}.items():
        config = config.replace(old, new)
    command = [
        servers.program("collector", Path(sys.prefix, "servers/collector")),
        "--config",
        project.put("c.yaml", config),
    ]
    with servers.running(command, project / "log", lambda: socket.create_connection(("127.0.0.1", port)).close()):
        httpx.post(f"http://127.0.0.1:{port}/v1/logs", json=otlp("relayed")).raise_for_status()
        eventually(lambda: user.look("/logs"))
    assert stored(user, "apps", "message") == [["relayed"]]


def test_elasticsearch_s_client(site, user):
    token = user.ok("POST", "/tokens", json={"logs": ["a", "b"]})["token"]
    client = elasticsearch.Elasticsearch(f"{site.url}/api/v1/elastic", basic_auth=("any", token), http_compress=True)
    assert client.ping() and client.info()["version"]["number"] and client.indices.exists_index_template(name="x")
    assert client.license.get()["license"]["status"] == "active"
    actions = [
        {"_index": "a", "n": 1},
        {"_op_type": "delete", "_index": "a", "_id": "1"},
        {"_op_type": "create", "_index": "b", "n": 2},
        {"_index": "other", "n": 3},
        {"_index": "a", "text": HUGE},
    ]
    replies = elasticsearch.helpers.streaming_bulk(client, actions, raise_on_error=False)
    assert [one["status"] for _, item in replies for one in item.values()] == [201, 400, 201, 403, 400]
    assert not client.bulk(index="a", operations=[{"index": {}}, {"n": 4}])["errors"]
    assert (stored(user, "a", "n"), stored(user, "b", "n")) == ([[1], [4]], [[2]])
    with pytest.raises(elasticsearch.AuthenticationException):
        client.options(basic_auth=("any", "wrong")).info()
    assert user.post("/elastic/_bulk", content='{"n": 1}\n').status_code == 400


def field(number, content):
    """Protobuf, by hand."""
    return bytes([number << 3 | 2, len(content)]) + content


def test_loki_with_a_password(site, user):
    user.ok("PUT", f"/users/{user.name}/password", json={"password": "long enough"})
    url, auth = f"{site.url}/api/v1/loki/api/v1/push", (user.name, "long enough")
    entry = field(1, b"\x08\x3c") + field(2, b"packed") + field(3, field(1, b"id") + field(2, b"x"))
    packed = pa.compress(field(1, field(1, rb'{app="a\"b", time="own"}') + field(2, entry)), "snappy", asbytes=True)
    assert httpx.post(url, content=packed, auth=auth).status_code == 204
    reply = httpx.post(
        url, json={"streams": [{"stream": {"app": "c"}, "values": [["1000000000", "plain"], ["1", HUGE]]}]}, auth=auth
    )
    assert (reply.status_code, reply.text[:35]) == (400, "1 records were kept, and 1 rejected")
    assert stored(user, "loki", 'message, epoch(time), app, id, "labels.time"') == [
        ["packed", 60, 'a"b', "x", "own"],
        ["plain", 1, "c", None, None],
    ]
    assert httpx.post(url, json={}, auth=(user.name, "wrong")).status_code == 401
    assert httpx.post(url, json={}, auth=auth, headers={"sec-fetch-site": "cross-site"}).status_code == 403
    assert httpx.get(f"{site.url}/api/v1/workflows", auth=auth).status_code == 401
