"""Page through a search, read one record, download them all, and save the search."""

import csv
import io
import json

import pyarrow.parquet as pq
import pytest
from sites import eventually, on_sqlite

pytestmark = on_sqlite


def numbers(reply):
    place = [column["name"] for column in reply["page"]["columns"]].index("n")
    return [int(row[place]) for row in reply["page"]["rows"]]


def archived(user):
    return eventually(lambda: (found := user.look("/logs/app/storage"))["days"] and not found["queues"] and found)


@pytest.mark.parametrize("oldest_first", [False, True])
def test_pages_neither_skip_nor_repeat_while_records_come_and_move_to_the_archive(user, oldest_first):
    def records(numbers):
        return [{"n": n, "time": f"2026-03-0{1 + n % 3}T00:00:00.00000{n % 2}Z", "kind": n % 5} for n in numbers]

    user.ok("PUT", "/logs/app/settings", json={"flush": "1d"})
    user.ok("POST", "/logs/app", json=records(range(50)))
    asked = {"text": "kind>0", "limit": 7, "oldest_first": oldest_first}
    page = first = user.ok("POST", "/logs/app/search", json=asked)
    seen = []
    while page["ids"]:
        seen += numbers(page)
        user.ok("POST", "/logs/app", json=records(range(100, 106)))
        if len(seen) == 14:
            user.ok("PUT", "/logs/app/settings", json={"flush": "1ms"})
            archived(user)
        page = user.ok("POST", "/logs/app/records", json=asked | {"end": first["end"], "after": page["ids"][-1]})
    assert seen == sorted((n for n in range(50) if n % 5), key=lambda n: (n % 3, n % 2, n), reverse=not oldest_first)
    assert first["page"]["total"] == 40
    days = [(day["day"], day["records"]) for day in archived(user)["days"]]
    assert days == [("2026-03-03", 16 + 12), ("2026-03-02", 17 + 12), ("2026-03-01", 17 + 12)]


def test_one_zone_holds_for_the_rows_the_search_and_the_bars(user):
    user.ok("PUT", "/logs/app/settings", json={"timezone": "America/New_York"})
    user.ok("POST", "/logs/app", json=[{"n": 1, "time": "2026-01-01 20:00"}, {"n": 2, "time": "2026-02-20 12:00"}])
    found = user.ok("POST", "/logs/app/search", json={"timezone": "Asia/Kolkata", "oldest_first": True})
    assert found["page"]["rows"][0] == ["2026-01-02 06:30:00+05:30", "1", "2026-01-02 06:30:00+05:30"]
    assert (found["bar_seconds"], found["bars"][0]) == (86_400, [1_767_292_200_000, 1])  # 1 January, 18:30 UTC.
    on_the_second = {"text": "_time:2026-01-02"}
    assert numbers(user.ok("POST", "/logs/app/search", json=on_the_second | {"timezone": "Asia/Kolkata"})) == [1]
    assert numbers(user.ok("POST", "/logs/app/search", json=on_the_second)) == []
    assert "no time zone" in user.refused(422, "POST", "/logs/app/search", json={"timezone": "Mars"})


def test_a_record_is_given_whole_and_as_it_was_sent(user):
    sent = {"time": "1960-01-01T00:00:00Z", "long": "é" * 5_000, "id": 2**70, "code": 7, "_serial": [1, {"a": None}]}
    user.ok("POST", "/logs/app", json=[sent, {"code": "E1"}])
    id = user.ok("POST", "/logs/app/search", json={"text": "code:7"})["ids"][0]
    record = user.look(f"/logs/app/records/{id}", timezone="Europe/Berlin")
    assert json.loads(record["json"]) == sent
    assert [dict(record["values"])[name] for name in ("_time", "long")] == ["1960-01-01 01:00:00+01", sent["long"]]
    user.refused(404, "GET", "/logs/app/records/0_9")


def test_a_download_has_every_match_in_order(user):
    user.ok(
        "POST", "/logs/app", json=[{"n": n, "time": 1_772_323_200 + n * 7 % 1_501, "why": "=1+1"} for n in range(1_501)]
    )
    asked = {"text": "n>0", "columns": ["why", "n"], "timezone": "Asia/Tokyo"}
    rows = list(csv.reader(io.StringIO(user.post("/logs/app/download", json=asked).text)))
    newest_first = sorted(range(1, 1_501), key=lambda n: -(n * 7 % 1_501))
    assert rows[:2] == [["_time", "why", "n"], ["2026-03-01 09:25:00+09", "'=1+1", str(newest_first[0])]]
    assert [int(row[2]) for row in rows[1:]] == newest_first
    file = user.post("/logs/app/download", json={"format": "parquet", "end": 2}).content
    assert pq.read_table(io.BytesIO(file))["n"].to_pylist() == [1, 0]
    assert "did you mean 'why'" in user.refused(422, "POST", "/logs/app/download", json={"columns": ["whyy"]})


def test_searches_are_saved_replaced_and_deleted(user):
    user.ok("POST", "/logs/app", json=[{"n": 1}])
    for search in (
        {"title": "b/c?", "text": "old"},
        {"title": "A"},
        {"title": "b/c?", "from": "now-1h", "columns": ["n"]},
    ):
        user.ok("PUT", "/logs/app/searches", json=search)
    found = [(one["title"], one["text"], one["from"], one["columns"]) for one in user.look("/logs/app/searches")]
    assert found == [("A", "", None, []), ("b/c?", "", "now-1h", ["n"])]
    user.ok("DELETE", "/logs/app/searches", params={"title": "b/c?"})
    assert [one["title"] for one in user.look("/logs/app/searches")] == ["A"]


def test_a_search_of_some_hours_opens_no_file_of_other_days(user):
    def found(**span):
        return [row[-1] for row in user.ok("POST", "/logs/days/search", json=span)["page"]["rows"]]

    def post(*numbers):
        user.ok("POST", "/logs/days", json=[{"time": f"2026-03-0{n}T12:00:00.000500Z", "n": n} for n in numbers])

    user.ok("PUT", "/logs/days/settings", json={"flush": "1ms"})
    post(1, 2, 3)
    eventually(lambda: not user.look("/logs")[0]["buffered"])
    user.ok("PUT", "/logs/days/settings", json={"flush": "1h"})
    post(4)
    assert found() == ["4", "3", "2", "1"]
    post(5, 1)
    next(user.files.with_name("logs").glob("days/archive/_day=2026-03-01/*.parquet")).write_bytes(b"")
    assert found(**{"from": "2026-03-02T12:00:00.000500Z"}) == ["5", "4", "3", "2"]
    assert found(**{"from": "2026-03-02T12:00:00.000501Z", "to": "2026-03-05T00:00:00Z"}) == ["4", "3"]
