"""Web APIs that give their rows in pages."""

import json
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlsplit

import pytest
from web_stubs import web_server

import chainwf

ROWS = [{"n": n} for n in range(7)]


@contextmanager
def api(monkeypatch, meddle=lambda start, reply: None):
    asked = []

    def answer(request):
        query = dict(parse_qsl(urlsplit(request.path).query))
        asked.append((query.get("key"), request.headers["authorization"], request.headers["x-key"]))
        start = int(query.get("from", 3 * (int(query.get("page", 1)) - 1)))
        after = start + 3 if start + 3 < len(ROWS) else None
        reply = {"data": ROWS[start : start + 3], "meta": {"cursor": after}, "@next.url": after and f"?from={after}"}
        headers = {"link": f'</v1/rows?from={after}>; rel="next"'} if after else {}
        return meddle(start, reply) or (200, headers, json.dumps(reply).encode())

    with web_server(answer) as address:
        monkeypatch.setenv("CHAINWF_CONNECTION_API", f"http://:token@{address}/v1?key=k&header.X-Key=secret")
        yield asked, address


def read(project, paging):
    return project.component("read", connection="api", path="rows", records="data", paging=paging)


@pytest.mark.parametrize(
    "paging",
    [
        {"next": "link"},
        {"next": "@next.url"},
        {"param": "from", "cursor": "meta.cursor"},
        {"param": "page", "page": 1, "max_pages": 3},
        {"param": "from", "offset": 3},
    ],
)
def test_each_way_reads_all_rows_with_the_connection_s_credentials(project, monkeypatch, paging):
    busy = [(429, {"retry-after": "0"}, b"")]
    with api(monkeypatch, lambda start, reply: start == 3 and busy and busy.pop()) as (asked, _):
        assert read(project, paging) == ROWS
    assert set(asked) == {("k", "Bearer token", "secret")} and not busy


@pytest.mark.parametrize(
    ("paging", "meddle", "cause"),
    [
        ({"next": "link"}, lambda start, reply: start and (500, {}, b""), "page 2 answered 500"),
        ({"next": "link"}, lambda start, reply: start and (200, {}, b'{"error": 1}'), "page 2: it has no 'data'"),
        ({"next": "link"}, lambda start, reply: (429, {"retry-after": "9000"}, b""), "a wait of 9000 seconds"),
        ({"next": "link", "max_pages": 2}, None, "more pages than the limit of 2"),
        ({"param": "p", "page": 1}, None, "page 2 is the same as page 1"),
        ({"param": "from", "offset": 4}, None, "has 3 rows, but 'offset' is 4"),
        ({"next": "to"}, lambda start, reply: reply.update(to="http://127.0.0.1:1/"), "leads to another server"),
    ],
)
def test_no_page_is_lost_in_silence(project, monkeypatch, paging, meddle, cause):
    with api(monkeypatch, meddle or (lambda start, reply: None)), pytest.raises(chainwf.ChainwfError, match=cause):
        read(project, paging)


def test_credentials_do_not_follow_a_link_to_another_host(project, monkeypatch):
    with (
        api(monkeypatch) as (there, other),
        api(monkeypatch, lambda start, reply: reply.update({"@next.url": f"http://{other}/?from=3"})) as (_, own),
    ):
        path = f"http://me:pw@{own}/rows?header.X-Key=secret"
        assert project.component("read", path=path, records="data", paging={"next": "@next.url"}) == ROWS
    assert set(there) == {(None, None, None)}
