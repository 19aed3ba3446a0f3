"""Counts, import and export, and how files are read."""

import gzip
import io
import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from sites import document, on_sqlite

pytestmark = on_sqlite

FORMATS = Path(__file__).parents[4] / "shared/formats"
ORDERS = "id,who,amount\n1,a,5\n2,a,50\n3,b,70\n4,,9\n5,x,80\n6,b,1,extra\n"
JOINED = """
params: {least: 0}
nodes:
  orders: {type: read, path: orders.csv, on_bad_rows: reject}
  people: {type: values, rows: [{name: a, most: 10}, {name: b, most: 99}, {name: c, most: 1}]}
  sorted: {type: sort, input: orders, by: amount desc}
  joined:
    type: join
    left: sorted
    right: people
    keys: {who: name}
    condition: l.amount <= r.most AND l.amount > $least
  sizes: {type: route, input: joined, cases: [{port: big, when: amount > 10}]}
  saved: {type: write, input: sizes.big, path: big.csv}
  broken: {type: where, input: people, condition: nothing > 1}
  failing: {type: derive, input: people, columns: {n: name::INT}}
"""


def counts(user, text, **body):
    return user.ok("POST", "/counts", json={"text": document(text), **body})


def test_counts_tell_what_passes_and_what_is_left_out(user):
    user.upload("orders.csv", ORDERS)
    found = counts(user, JOINED, whole=True)
    assert {node: one["rows"] for node, one in found.items()} == {
        "orders": {"": 5, "rejects": 1},
        "people": {"": 3},
        "sorted": {"": 5},
        "joined": {"": 2},
        "sizes": {"big": 1},
        "saved": {"": 1},
    }
    assert "6,b,1,extra" in found["orders"]["rejected"]["rows"][0]
    assert sorted(found["joined"]["unmatched_left"]["rows"]) == [["2", "a", "50"], ["4", None, "9"], ["5", "x", "80"]]
    assert found["joined"]["unmatched_right"]["rows"] == [["c", "1"]]
    assert not (user.files / "big.csv").exists()
    part = counts(user, JOINED, node="joined", params={"least": 5})
    assert (sorted(part), part["joined"]["unmatched_right"]["total"]) == (["joined", "orders", "people", "sorted"], 2)
    assert counts(user, "nodes: [") == {}


def test_counting_leaves_what_a_preview_has_kept_for_the_next_edit(user):
    steps = "".join(f"n{n}: {{type: derive, input: n{n - 1}, columns: {{x: x + 1}}}}\n" for n in range(1, 30))
    text = f"n0: {{type: read, path: a.csv}}\n{steps}out: {{type: sql, query: SELECT min(x) FROM n29}}"
    user.upload("a.csv", "x,y\n1,2\n")
    user.ok("POST", "/preview", json={"text": document(text), "result": "out"})
    kept = set(user.files.parent.glob("cache/trials/*/*.parquet"))
    assert counts(user, text, node="out")["n29"]["rows"] == {"": 1}
    assert kept and all(file.exists() for file in kept)


def test_counts_of_a_sample_say_so(user):
    user.upload("big.csv", "n\n" + "1234567\n" * 1_000_000)
    text = (
        "big: {type: read, path: big.csv}\nfew: {type: limit, input: big, rows: 3}\none: {type: sql, query: SELECT 1}"
    )
    for _ in ("computed", "reused"):
        assert {node: one["sampled"] for node, one in counts(user, text).items()} == {
            "big": True,
            "few": True,
            "one": False,
        }
    whole = counts(user, text, whole=True)["big"]
    assert (whole["rows"], whole["sampled"]) == ({"": 1_000_000}, False)


def test_a_cursor_is_not_moved_by_counts_nor_lost_in_a_rename(site, user, tmp_path):
    def insert(n):
        with closing(sqlite3.connect(tmp_path / "a.db")) as database:
            database.executescript(f"CREATE TABLE IF NOT EXISTS t (n INTEGER); INSERT INTO t VALUES ({n})")

    insert(1)
    site.admin.ok("PUT", "/connections/db", params={"workspace": user.name}, json={"url": f"sqlite:///{tmp_path}/a.db"})
    text = "out: {type: read, connection: db, table: t, cursor: n}"
    assert counts(user, text, name="flow", whole=True)["out"]["rows"] == {"": 1}
    assert user.rows(user.run(text)) == [[1]]
    insert(2)
    user.ok("POST", "/workflows/flow/rename", json={"name": "new"})
    assert user.rows(user.wait(user.submit("new"), "succeeded")) == [[2]]


@pytest.mark.parametrize("to", ["bpmn", "jpdl"])
def test_an_export_comes_back_as_it_was(user, to):
    text = "# Kept.\n" + document("a: {type: values, rows: [{n: 1}]}\nb: {type: limit, input: a, rows: 1}")
    exported = user.post("/export", json={"text": text, "name": "flow", "to": to}).content
    assert exported.startswith(b"<?xml")
    user.ok("PUT", "/workflows/back", content=exported.decode().replace("UTF-8", "UTF-16").encode("utf-16"))
    assert user.get("/workflows/back").text == text


def test_event_b_comes_as_a_project(user):
    reply = user.post("/export", json={"text": document("a: {type: values, rows: [{n: 1}]}"), "to": "eventb"})
    project = zipfile.ZipFile(io.BytesIO(reply.content))
    count = len(json.loads(project.read("trace.json"))["obligations"])
    assert (".project" in project.namelist(), reply.headers["x-chainwf-proved"]) == (True, f"{count}/{count}")
    assert "nonsense" in user.refused(
        422, "POST", "/export", json={"text": "nodes: {a: {type: nonsense}}", "to": "bpmn"}
    )


@pytest.mark.skipif(not FORMATS.exists(), reason="it needs the public BPMN and jPDL files")
def test_real_processes_become_workflows_or_are_refused_with_the_cause(user):
    def put(file):
        return user.put("/workflows/flow", params={"draft": True}, content=(FORMATS / file).read_bytes())

    for file, tasks in (("bpmn/miwg-reference-A.1.0.bpmn", 3), ("jpdl/concurrency-graphbased.jpdl.xml", 4)):
        assert put(file).is_success
        assert user.get("/workflows/flow").text.count("type: placeholder") == tasks
    assert "jPDL 3.2" in put("jpdl/v3-websale.jpdl.xml").json()["error"]
    assert "not valid XML" in user.refused(422, "PUT", "/workflows/flow?draft=true", content="<definitions>")


def test_encodings_show_the_words_that_tell_them_apart(user):
    def words(content, name="a.csv"):
        user.upload(name, content)
        return {one["encoding"]: one["words"] for one in user.ok("GET", "/encodings", params={"path": name})}

    late = words(gzip.compress(("town\n" + "Bonn\n" * 100_000 + "Köln;5€\n").encode("cp1252")), "a.csv.gz")
    assert (late["utf-8"], late["utf-16"], late["windows-1252"]) == (None, None, ["Köln", "€"])
    assert late["windows-1251"] == ["Kцln", "Ђ"]
    wide = words("town\tn\nKöln\t1\n".encode("utf-16"))
    assert (wide["utf-8"], wide["utf-16"]) == (None, ["town", "n", "Köln", "1"])
    assert "outside" in user.refused(422, "GET", "/encodings", params={"path": "../a.csv"})


def test_corrections_last_as_long_as_their_file(user):
    where = {"path": "in/a.csv"}
    user.refused(404, "PUT", "/read-settings", params=where, json={"decimal": ","})
    user.upload("in/a.csv", "n\n1\n")
    user.ok("PUT", "/read-settings", params=where, json={"decimal": ","})
    user.upload("in/a.csv", "n\n2\n")
    assert user.ok("GET", "/read-settings?path=./in/a.csv") == {"decimal": ","}
    user.ok("DELETE", "/files/in")
    assert user.ok("GET", "/read-settings", params=where) == {}
