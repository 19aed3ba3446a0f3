"""Intake by the protocols of Elasticsearch, Loki and OpenTelemetry, against our own route, on synthetic records."""

import http.client
import json
import shutil
from collections.abc import Callable
from contextlib import closing
from functools import partial

from logs import Site, post_of, rate
from measuring import WORK, Targets
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest

POSTS = 300
NANOS = 1_767_571_200 * 10**9


def bulk(post: bytes) -> bytes:
    return b"".join(b'{"create":{}}\n%b\n' % line for line in post.splitlines())


def loki(post: bytes) -> bytes:
    values = [[str(NANOS + number), line] for number, line in enumerate(post.decode().splitlines())]
    return json.dumps({"streams": [{"stream": {"app": "bank"}, "values": values}]}).encode()


def otlp(post: bytes, has_attributes: bool) -> bytes:
    records = (request := ExportLogsServiceRequest()).resource_logs.add().scope_logs.add().log_records
    for number, line in enumerate(post.decode().splitlines()):
        record = records.add(time_unix_nano=NANOS + number, body=None if has_attributes else {"string_value": line})
        for key, value in json.loads(line).items() if has_attributes else ():
            record.attributes.add(key=key, value={"int_value" if isinstance(value, int) else "string_value": value})
    return request.SerializeToString()


WAYS: dict[str, tuple[str, str, Callable[[bytes], bytes]]] = {
    "our own route": ("/logs/own", "application/x-ndjson", bytes),
    "Elasticsearch's bulk": ("/elastic/bulk/_bulk", "application/x-ndjson", bulk),
    "Loki's push": ("/loki/api/v1/push", "application/json", loki),
    "OTLP, a line as its body": ("/otlp/v1/logs", "application/x-protobuf", partial(otlp, has_attributes=False)),
    "OTLP, nine attributes": ("/otlp/v1/logs", "application/x-protobuf", partial(otlp, has_attributes=True)),
}


def send(site: Site, token: str, path: str, kind: str, bodies: list[bytes]) -> None:
    with closing(http.client.HTTPConnection("127.0.0.1", site.port)) as connection:
        for body in bodies:
            connection.request(
                "POST", f"/api/v1{path}", body, {"authorization": f"Bearer {token}", "content-type": kind}
            )
            reply = connection.getresponse()
            assert reply.read()[:30].count(b'"errors":true') == 0 and reply.status < 300


def main() -> None:
    shutil.rmtree(folder := WORK / "shippers", ignore_errors=True)
    folder.mkdir(parents=True)
    targets, posts, rates = Targets(), [post_of(number) for number in range(POSTS)], {}
    with closing(Site(folder / "home", "")) as site:
        site.serve()
        for name, (path, kind, encode) in WAYS.items():
            user, bodies = site.user(), list(map(encode, posts))
            for log in ("own", "bulk", "loki", "otlp"):  # No roll-over of one side may slow the next.
                user.ok("PUT", f"/logs/{log}/settings", json={"chunk": "1GB", "flush": "1h"})
            send(site, user.token, path, kind, bodies[:2])
            rates[name] = rate(partial(send, site, user.token, path, kind), bodies)
            print(f"{name}: {rates[name]:,.0f} records/s", flush=True)
            targets.at_least("against our own route", rates[name] / rates["our own route"], 0.5)
    targets.finish()


if __name__ == "__main__":
    main()
