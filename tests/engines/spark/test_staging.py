"""A local Spark with a staging area, which takes the same ways as a cluster that has none of our files."""

import datetime
import gzip
import json
import os
import signal
from decimal import Decimal

import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pymongo
import pytest
from harness import thorough, tuples, unordered
from sites import eventually

import chainwf
from chainwf.connectors.databases import database, mongodb, ranges
from chainwf.connectors.files import spool
from chainwf.connectors.files.remote import Location
from chainwf.connectors.formats.decoding import pieces
from chainwf.core.remote_path import files_under
from chainwf.runtime.state import staged_folders as staging


@pytest.fixture
def project(project, s3):
    project.staging = s3()
    yield project
    assert left_in(project.staging) == {}


def left_in(url):
    return files_under(Location.of_url(url).remote)


def test_values_of_every_type_pass_through_the_staging_area(project):
    query = """SELECT 1::TINYINT AS tiny, 2.5::FLOAT AS float, 'é' AS text, 1.25::DECIMAL(30, 2) AS decimal,
        DATE '0001-01-01' AS date, TIME '01:02:03.456789' AS time, TIMESTAMP '9999-12-31 23:59:59.999999' AS clock,
        TIMESTAMPTZ '2026-03-29 01:30:00Z' AS instant, INTERVAL '1 month 2 days 3 seconds' AS span, 'ab'::BLOB AS bytes,
        [[1, NULL], NULL] AS lists, {'a': [DATE '2026-01-01'], 'b': NULL::TEXT} AS record, NULL AS nothing"""
    flow = f"""timezone: Asia/Kolkata
nodes:
  a: {{type: sql, query: {json.dumps(query)}, persist: true}}
  none: {{type: where, input: a, condition: tiny > 1, persist: true}}
  out: {{type: union, inputs: [a, none]}}"""
    found = project.run(flow)["out"]
    assert found == chainwf.run(project.file)["out"]
    assert found["decimal"].to_pylist() == [Decimal("1.25")] and found["date"].to_pylist() == [datetime.date.min]


def test_local_inputs_are_sent_and_local_outputs_fetched(project, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 200)
    project.put("in/a.csv", "k,n\n" + "".join(f"{n % 3},{n}\n" for n in range(100)) + "one,field,too many\n")
    project.put("in/b.csv.gz", gzip.compress(b"k,n\n0,1000\n"))
    pq.write_table(pa.table({"k": [0, 1, 2], "name": ["a", "b", "c"]}), project / "names.parquet")
    project.put(
        "double.py", "from parts import twice\ndef f(rows): return {'name': rows['name'], 'n': twice(rows['n'])}"
    )
    project.put("parts/__init__.py", "def twice(cells): return [2 * n for n in cells.to_pylist()]")
    rejects = project.rows(
        """
        a: {type: read, path: in, on_bad_rows: reject}
        names: {type: read, path: names.parquet}
        named: {type: join, left: a, right: names, keys: [k]}
        doubled: {type: python, input: named, function: 'double.py:f'}
        sums: {type: sql, query: "SELECT name, sum(n) AS n FROM doubled GROUP BY name ORDER BY name"}
        file: {type: write, input: sums, path: sums.csv}
        folder: {type: write, input: sums, path: sums, partition_by: [name]}
        """,
        "a.rejects",
    )
    sums = [2 * sum(range(k, 100, 3)) + 2_000 * (not k) for k in range(3)]
    assert (project / "sums.csv").read_text().split() == [
        "name,n",
        *(f"{c},{n}" for c, n in zip("abc", sums, strict=True)),
    ]
    assert pq.read_table(project / "sums").sort_by("n")["n"].to_pylist() == sorted(sums)
    assert [(row["file"], row["line"]) for row in rejects] == [("in/a.csv", 102)]


def test_executors_write_files_and_tables_in_the_store(project, s3, monkeypatch):
    monkeypatch.setenv("CHAINWF_CONNECTION_LAKE", s3())
    targets = {"file": "path: a.csv", "folder": "path: b, partition_by: [odd]", "table": "path: c, format: delta"}
    writes = "".join(f"{n}: {{type: write, input: a, connection: lake, {t}}}\n" for n, t in targets.items())
    project.run(f"a: {{type: sql, query: 'SELECT range AS n, range % 2 AS odd FROM range(5)'}}\n{writes}")
    reads = "".join(f"{n}: {{type: read, connection: lake, {t.partition(', part')[0]}}}\n" for n, t in targets.items())
    for rows in project.run(reads).values():
        assert sorted(tuples(rows.to_pylist())) == [(n, n % 2) for n in range(5)]


@pytest.fixture
def fetched(monkeypatch):
    """The number of ranges in each reading. No rows may be put aside on this machine."""
    counts, usual = [], ranges.RangeFeed.distribute
    monkeypatch.setattr(database, "RANGE_BYTES", 2**14)
    monkeypatch.setattr(mongodb, "RANGE_DOCUMENTS", 1_000)
    monkeypatch.setattr(spool, "Scratch", None)
    monkeypatch.setattr(ranges.RangeFeed, "distribute", lambda *all: counts.append(len(names := usual(*all))) or names)
    return counts


@pytest.mark.parametrize("kind", ["postgresql", thorough("mariadb"), thorough("mysql"), thorough("mongodb")])
def test_executors_write_a_table_and_read_it_in_ranges(project, request, monkeypatch, fetched, kind):
    monkeypatch.setenv("CHAINWF_CONNECTION_DB", url := request.getfixturevalue(kind)())
    if url.startswith("mysql"):
        with (db := chainwf.connectors.stores.ExternalStore("db", url).database("write")).connected(True) as connection:
            db.run(connection, "CREATE TABLE t (id BIGINT PRIMARY KEY, text TEXT)")
    project.run("""
        a: {type: sql, query: "SELECT range * 7 AS id, 'x' || range AS text FROM range(3000)"}
        out: {type: write, input: a, connection: db, table: t}
    """)
    if url.startswith("mysql"):
        with db.connected(True) as connection:
            db.run(connection, "ANALYZE TABLE t")
    rows = project.rows("a: {type: read, connection: db, table: t}\nout: {type: select, input: a, columns: [id, text]}")
    assert sorted(tuples(rows)) == [(n * 7, f"x{n}") for n in range(3_000)]
    assert fetched[0] > 2


def test_ranges_of_postgresql_show_one_moment(project, postgresql, monkeypatch, fetched):
    monkeypatch.setenv("CHAINWF_CONNECTION_DB", url := postgresql())
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("CREATE TABLE t AS SELECT generate_series(1, 2000) AS n")
        usual = ranges.RangeFeed.moved
        monkeypatch.setattr(
            ranges.RangeFeed, "moved", lambda *all: connection.execute("UPDATE t SET n = n + 1") and usual(*all)
        )
        rows = project.rows("out: {type: read, connection: db, table: t}")
    assert sorted(row["n"] for row in rows) == list(range(1, 2_001)) and fetched[0] > 2


def test_a_late_document_widens_a_column_that_executors_read(project, mongodb, monkeypatch, fetched):
    monkeypatch.setenv("CHAINWF_CONNECTION_DB", url := mongodb())
    with pymongo.MongoClient(url) as client:
        client.get_database().t.insert_many([*({"_id": n, "x": 1} for n in range(2_100)), {"_id": "z", "x": 0.5}])
    rows = project.rows("a: {type: read, connection: db, table: t}\nout: {type: sql, query: 'SELECT sum(x) FROM a'}")
    assert tuples(rows) == [(2_100.5,)] and fetched[-1] > 1


@pytest.mark.parametrize("in_memory", [True, thorough(False)])
def test_a_graph_is_worked_on_in_the_staging_area(run, in_memory):
    edges = [{"source": a, "target": b} for a, b in ("ab", "bc", "de")]
    found = run("connected_components", edges, in_memory=in_memory)
    assert unordered(tuples(found)) == [("a", "a"), ("b", "a"), ("c", "a"), ("d", "d"), ("e", "d")]


def test_nothing_is_left_of_a_run_that_fails(project):
    flow = "a: {type: sql, query: FROM range(3), persist: true}\nb: {type: sql, query: \"SELECT ('no' || range)::INT FROM a\"}"
    assert project.failure(flow).node == "b"


def test_nothing_is_left_of_a_run_that_is_killed(project):
    project.write("a: {type: sql, query: FROM range(3)}")
    with project.start("run", "flow.yaml", "--engine", "spark", "--staging", project.staging) as run:
        (mark,) = eventually(lambda: left_in(project.staging))
        (Location.of_url(project.staging).remote / mark.removesuffix(".alive") / "part").write_bytes(b"rows")
        eventually(lambda: len(open(f"/proc/{run.pid}/task/{run.pid}/children").read().split()) > 0)  # noqa: SIM115
        os.kill(run.pid, signal.SIGKILL)
    eventually(lambda: not left_in(project.staging))


def test_a_later_run_removes_what_a_lost_machine_left_but_not_what_is_in_use(s3, monkeypatch):
    area = Location.of_url(s3()).remote
    (area / "runs/lost/part").write_bytes(b"rows")
    with staging.staged_folder(area) as first:
        (first / "part").write_bytes(b"rows")
        with staging.staged_folder(area):
            assert [name for name in files_under(area) if name.endswith("part")] == [f"runs/{first.name}/part"]
        monkeypatch.setattr(staging, "ABANDONED_SECONDS", -60)
        with staging.staged_folder(area):
            assert not (first / "part").exists()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("https://127.0.0.1/x", "must be in S3 or HDFS"),
        ("lake", "no connection 'lake'"),
        (None, "cannot use the staging"),
    ],
)
def test_an_unfit_staging_area_gets_one_line(project, given, message):
    with pytest.raises(chainwf.WorkflowError, match=message) as caught:
        url = given or project.staging.replace("s3cr3t", "wr0ng-secret")
        chainwf.run(project.write("a: {type: sql, query: SELECT 1}"), engine="spark", staging=url)
    assert "wr0ng" not in str(caught.value)
