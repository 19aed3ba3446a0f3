import datetime
import sqlite3
from decimal import Decimal

import psycopg
import pyarrow as pa
import pymongo
import pytest
from harness import tuples, unordered

import chainwf
from chainwf.connectors.databases.extracted import Extracted
from chainwf.connectors.stores import ExternalStore
from chainwf.core.plan.relations import Statement
from chainwf.core.sql import trees
from chainwf.engines.duckdb import DuckDBEngine

pytestmark = pytest.mark.xdist_group("stores")

KINDS = ["sqlite", "postgresql", "mariadb", "mongodb"]
MOMENT = datetime.datetime(2051, 3, 4, 5, 6, 7, 123_000, datetime.UTC)
ODD = pa.table(
    {
        "id": [1, 2**62 + 1, None],
        'a "b" `c` 5%s?': ["it's; 100% \\ 😀 ", "", None],
        "price": pa.array([Decimal("12345678901234567890.0100"), Decimal("-0.0001"), None], pa.decimal128(30, 4)),
        "ratio": [0.1, -1e300, None],
        "ok": [True, False, None],
        "at": [MOMENT, MOMENT.replace(year=1901), None],
        "raw": [b"\x00\xff", b"", None],
    }
)


@pytest.fixture(params=[*KINDS, "delta"])
def target(request, connect):
    if request.param == "delta":
        return {"path": "table", "format": "delta"}
    connect(request.param)
    return {"connection": "db", "table": "my table"}


def read(run, **settings):
    return unordered({name: v for name, v in row.items() if name != "_id"} for row in run("read", **settings))


def test_values_come_back_exactly(run, target):
    run("write", ODD, **target)
    run("write", ODD, **target, top={"timezone": "Asia/Tokyo"})
    assert sorted(read(run, **target), key=lambda row: row["id"] or 2**63) == ODD.to_pylist()


def test_an_upsert_matches_null_keys_and_tells_letter_case_apart(run, target):
    def upsert(*rows):
        run("write", [dict(zip("abn", row, strict=True)) for row in rows], **target, mode="upsert", keys=["a", "b"])

    upsert(("x", 1, 1), ("x", None, 2), (None, None, 3))
    upsert(("X", 1, 4), ("x", None, 5), (None, None, 6), (None, 1, 7))
    assert sorted(row["n"] for row in read(run, **target)) == [1, 4, 5, 6, 7]
    with pytest.raises(chainwf.RunError, match="several rows have a = 'x', b = NULL"):
        upsert(("x", None, 8), ("x", None, 9), ("y", 1, 0))


@pytest.mark.parametrize("kind", KINDS)
def test_a_repeated_commit_does_nothing(run, connect, kind):
    engine = DuckDBEngine()
    statement = Statement(trees.select("SELECT 1 AS n FROM range(3)"), {})
    sink = ExternalStore("db", connect(kind)).sink("t", "append", (), engine)
    with engine.session() as session:
        for token in ("a", "a", "b"):
            sink.prepare(session, statement, engine.describe(statement))
            sink.commit(token)
    assert len(run("read", connection="db", table="t")) == 6


def test_filters_and_columns_are_applied_at_the_source(project, run, target, monkeypatch):
    run("write", [{"n": n, "k": "aA"[n % 2], "big": "x"} for n in range(100)], **target)
    scans, scan = [], Extracted.scan
    monkeypatch.setattr(Extracted, "scan", lambda *given: scans.append(given[1]) or scan(*given))
    found = project.run(f"""
        a: {{type: read, {str(target)[1:-1]}}}
        fewer: {{type: where, input: a, condition: "n >= 90 AND 96 > n AND n > 90.5 AND k IN ('a')"}}
        out: {{type: select, input: fewer, columns: [n]}}
    """)
    assert sorted(found["out"]["n"].to_pylist()) == [92, 94]
    assert (found.counts["a"]["read"], scans) == (3, [{"n", "k"}])


@pytest.mark.parametrize("kind", KINDS)
def test_a_cursor_gives_each_row_once_even_on_a_tie_or_after_a_failure(project, run, connect, kind):
    connect(kind)
    flow = """
        a: {type: read, connection: db, table: t, cursor: at}
        out: {type: expect, input: a, checks: {fine: n < LIMIT}}
    """

    def add(*pairs):
        rows = [{"n": n, "at": MOMENT + datetime.timedelta(days=day)} for n, day in pairs]
        run("write", rows, connection="db", table="t", mode="append")

    def new(limit="9"):
        return sorted(row["n"] for row in project.rows(flow.replace("LIMIT", limit)))

    add((1, 0), (2, 1))
    assert (new(), new()) == ([1, 2], [])
    add((2, 1), (3, 1), (4, 2))
    with pytest.raises(chainwf.RunError):
        new("0")
    assert (new(), new()) == ([2, 3, 4], [])


def test_a_cursor_belongs_to_its_file_and_moves_with_the_state_folder(project, run, connect, monkeypatch):
    def new(home, name):
        monkeypatch.setenv("CHAINWF_HOME", str(project / home))
        return chainwf.run(project / home / "files" / name)["a"]["n"].to_pylist()

    connect("sqlite")
    for name in ("first.yaml", "copy.yaml"):
        project.put(f"old/files/{name}", "{name: same, nodes: {a: {type: read, connection: db, table: t, cursor: n}}}")
    run("write", [{"n": 1}], connection="db", table="t")
    assert (new("old", "first.yaml"), new("old", "copy.yaml")) == ([1], [1])
    run("write", [{"n": 2}], connection="db", table="t", mode="append")
    (project / "old").rename(project / "new")
    assert new("new", "first.yaml") == [2]


def test_a_table_streams_by_its_cursor_into_an_upsert(project, run, connect):
    connect("sqlite")
    project.write("""
        a: {type: read, connection: db, table: t, cursor: n, follow: true}
        total: {type: group_by, input: a, keys: [k], aggregates: {n: sum(n)}}
        out: {type: write, input: total, connection: db, table: totals, mode: upsert, keys: [k]}
    """)
    for numbers in ((1, 2), (3,)):
        run("write", [{"n": n, "k": n % 2} for n in numbers], connection="db", table="t", mode="append")
        assert project.cli("run", "flow.yaml", "--stream", "--until-idle").returncode == 0
    assert sorted(tuples(run("read", connection="db", table="totals"))) == [(0, 2), (1, 4)]


def test_postgresql_types_and_a_table_that_would_round(run, connect):
    with psycopg.connect(connect("postgresql"), autocommit=True) as connection:
        connection.execute("""CREATE TABLE t AS SELECT 1.50::numeric AS free, ARRAY[1, NULL] AS list, '{"a": 1}'::jsonb AS doc,
            '10.0.0.0/8'::cidr AS net, 2.5::numeric(5, 2) AS price, '2020-01-01 10:00:00.000001'::timestamp AS at""")
    moment = datetime.datetime(2020, 1, 1, 10, 0, 0, 1)
    assert tuples(run("read", connection="db", table="public.t")) == [
        (Decimal("1.50"), [1, None], '{"a": 1}', "10.0.0.0/8", Decimal("2.50"), moment)
    ]
    assert run("read", connection="db", query="SELECT net::text LIKE '10%' AS x FROM t -- a note") == [{"x": True}]
    with pytest.raises(chainwf.RunError, match="'price' has '1.005', which would not stay the same"):
        run("write", [{"price": 1.005}], connection="db", table="t", mode="append")
    with pytest.raises(chainwf.ChainwfError):
        run("read", connection="db", query="SELECT 1) AS a; COMMIT; DROP TABLE t; SELECT * FROM (SELECT 1")
    assert len(run("read", connection="db", table="t")) == 1


def test_sqlite_columns_have_the_types_of_their_values(run, connect):
    with sqlite3.connect(connect("sqlite").removeprefix("sqlite:///")) as connection:
        connection.executescript("""CREATE TABLE t (n INTEGER, x INTEGER, day DATE);
            INSERT INTO t VALUES (1, 1, '2020-01-02'), (2.5, 'seven', NULL)""")
    assert tuples(run("read", connection="db", table="t")) == [
        (1, "1", datetime.date(2020, 1, 2)),
        (2.5, "seven", None),
    ]


def test_documents_go_to_mysql_and_back_in_two_nodes(project, connect):
    documents = [{"n": n, "who": {"name": 'a"é', "since": MOMENT}, "tags": ["x", "y, z"]} for n in range(1_200)]
    documents[-1] |= {"n": 0.5, "late": "only here"}
    database = pymongo.MongoClient(connect("mongodb"), tz_aware=True).get_default_database()
    database.people.insert_many(documents)
    connect("mariadb", "sql")
    for source, target in (("db, table: people", "sql, table: people"), ("sql, table: people", "db, table: again")):
        project.run(f"a: {{type: read, connection: {source}}}\nb: {{type: write, input: a, connection: {target}}}")
    assert list(database.again.find().sort("_id")) == [{"late": None} | document for document in documents]


@pytest.mark.parametrize(
    "url", ["postgresql://u:s3cr3t@127.0.0.1:1/d", "mysql://u:s3cr3t@127.0.0.1:1/d", "ftp://u:s3cr3t@127.0.0.1"]
)
def test_a_connection_that_fails_says_so_without_its_password(project, monkeypatch, url):
    monkeypatch.setenv("CHAINWF_CONNECTION_DB", url)
    problem = project.error("a: {type: read, connection: db, table: t}")
    assert "'db'" in problem.message and "s3cr3t" not in str(problem)


@pytest.mark.parametrize("engine", ["spark"])
def test_spark_reads_and_writes_a_database(run, connect):
    connect("sqlite")
    run("write", ODD, connection="db", table="t")
    assert sorted(run("read", connection="db", table="t"), key=lambda row: row["id"] or 2**63) == ODD.to_pylist()
