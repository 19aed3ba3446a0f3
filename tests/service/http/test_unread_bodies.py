"""A reply that is ready before the request's body has arrived."""

import http.client
import socket

import pytest
from sites import on_sqlite

BODY = b"x" * 20_000_000


@on_sqlite
@pytest.mark.parametrize("chunked", [False, True])
def test_a_client_that_sends_all_before_it_reads_gets_each_reply_on_one_connection(site, user, chunked):
    site.admin.ok("PUT", "/disk/quota", json={"size": "1MB"}, params={"workspace": user.name})
    connection = http.client.HTTPConnection("127.0.0.1", site.port, timeout=60)
    for method, path, token, status in [
        ("PUT", "/api/v1/files/a.bin", user.token, 507),
        ("PUT", "/api/v1/files/a.bin", "wrong", 401),
        ("PUT", "/api/v1/files/a.bin", site.user("viewer").token, 403),
        ("PUT", "/api/v1/workflows/flow", user.token, 413),
        ("POST", "/elsewhere", user.token, 404),
        ("GET", "/api/v1/files", user.token, 200),
    ]:
        connection.request(method, path, iter([BODY]) if chunked else BODY, {"authorization": f"Bearer {token}"})
        reply = connection.getresponse()
        assert (reply.status, reply.will_close, bool(reply.read())) == (status, False, True)
    connection.close()
    assert user.look("/files") == []


@on_sqlite
@pytest.mark.parametrize("expect", ["", "Expect: 100-continue\r\n"])
def test_a_body_that_does_not_come_is_given_up_and_the_reply_says_so(site, expect):
    with socket.create_connection(("127.0.0.1", site.port), timeout=60) as client:
        client.sendall(f"PUT /api/v1/files/a HTTP/1.1\r\nHost: a\r\nContent-Length: {10**12}\r\n{expect}\r\n".encode())
        with client.makefile("rb") as replies:
            reply = replies.read()
    assert reply.startswith(b"HTTP/1.1 401") and b"connection: close\r\n" in reply
