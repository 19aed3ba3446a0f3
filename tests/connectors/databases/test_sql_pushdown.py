"""Work that is handed to a SQL database gives the rows that chainwf would."""

import json
import os
import random
import time

import pytest
from sql_clients import SERVERS

import chainwf
from chainwf.connectors.databases.extracted import Extracted

pytestmark = pytest.mark.xdist_group("stores")

KINDS = [*SERVERS, "sqlite"]
TESTS = 10 * int(os.environ.get("SEEDS", 6))

# Values for a column, in SQL that every database takes; and constants to test it against, in chainwf's.
WHOLE = ["0", "1", "-1", "20", "99"], ["0", "1", "20", "0.5", "20.0", "1e2", "'20'", "300", "-1"]
LONG = (
    ["9007199254740992", "9007199254740993", "1"],
    ["9007199254740992", "9007199254740993", "9007199254740992::double"],
)
FRACTIONS = ["0.1", "1", "1.25", "1234567"], ["0.1", "0.1::double", "1.001", "1.001::double", "1.25", "1234567", "1"]
FINE = ["0.1", "0.10000000000000000001"], ["0.1", "0.1::double", "0.10000000000000000001"]
YEARS = ["1999", "2005", "2020", "0"], ["20", "5", "99", "0", "2005", "1900"]
WORDS = ["'a'", "'A'", "'a '", "'é'", "''", "'1'", "'01'"], ["'a'", "'A'", "'a '", "'e'", "'é'", "'😀'", "''", "'1'"]
LEVELS = ["'2'", "'1'", "'a'"], ["'1'", "'2'", "'A'", "'3'"]
MOMENTS = [
    "2026-03-29 00:59:59",
    "2026-03-29 02:30:00",
    "2026-03-29 03:10:00",
    "2026-10-25 00:30:00",
    "2026-10-25 02:30:00",
]
TIMES = (
    [f"'{moment}'" for moment in MOMENTS],
    [
        f"{type} '{moment}{end}'"
        for moment in MOMENTS
        for type, end in (("", ""), ("timestamptz", "+00"), ("timestamp", ".5"))
    ]
    + ["date '2026-03-29'", "date '1900-01-01'", "timestamptz '2026-03-29 03:20:00'"],
)
DAYS = ["'2026-03-29'", "'2026-10-25'"], [*TIMES[1][1::3], "'2026-03-29'", "timestamp '2026-10-25'"]
TRUTHS = ["true", "false"], ["true", "false", "1"]
MYSQL = {
    "tinyint": WHOLE,
    "bigint": LONG,
    "year": YEARS,
    "bit(8)": (["0", "20", "49"], WHOLE[1]),
    "bit(1)": TRUTHS,
    **dict.fromkeys(("float", "double", "double(10, 2)", "decimal(10, 2)"), FRACTIONS),
    **{
        f"varchar(5) COLLATE {name}": WORDS
        for name in ("latin1_swedish_ci", "utf8mb3_general_ci", "utf8mb4_unicode_ci")
    },
    "decimal(30, 20)": FINE,
    "enum('2', '1', 'a')": LEVELS,
    "datetime": TIMES,
    "timestamp NULL": TIMES,
    "date": (["'0000-00-00'", *DAYS[0]], DAYS[1]),
}
COLUMNS = {
    "postgresql": {
        "int2": WHOLE,
        "int8": LONG,
        "numeric": FINE,
        "bool": TRUTHS,
        "timestamp": TIMES,
        "timestamptz": TIMES,
        **dict.fromkeys(("real", "numeric(10, 2)", "money"), FRACTIONS),
        **dict.fromkeys(("text", "char(3)", 'text COLLATE "und-x-icu"'), WORDS),
        "float8": (["'NaN'", "'-Infinity'", *FRACTIONS[0]], FRACTIONS[1]),
        "date": (["'infinity'", *DAYS[0]], DAYS[1]),
        "inet": (["'10.0.0.1'", "'10.0.0.1/8'"], ["'10.0.0.1'", "'none'"]),
        "pair": (["'(,)'", "'(1,)'", "'(1,2)'"], ["'(1,2)'"]),
    },
    "mariadb": MYSQL,
    "mysql": MYSQL,
    "sqlite": {
        "INTEGER": LONG,
        "NUMERIC": FRACTIONS,
        "DECIMAL_TEXT(10,2)": FRACTIONS,
        "BOOLEAN": TRUTHS,
        "TEXT COLLATE NOCASE": WORDS,
        "STRING": WORDS,
        "DATETIME": TIMES,
        "DATE": DAYS,
    },
}
SETUP = {"postgresql": "CREATE TYPE pair AS (a int, b int);", "sqlite": ""}


def random_test(chance, name, constants):
    a, b = chance.choices(constants, k=2)
    forms = [f"{name} {operator} {a}" for operator in ("=", "<", "<=", ">", ">=")]
    forms += [f"{a} <= {name}", f"{name} IN ({a}, {b})", f"{name} BETWEEN {a} AND {b}"]
    return chance.choice([*forms, f"{name} IS NULL", f"{name} IS NOT NULL"])


@pytest.mark.parametrize("kind", KINDS)
def test_pushed_equals_not_pushed(project, client, kind, monkeypatch):
    chance, columns = random.Random(kind), {f"c{n}": pair for n, pair in enumerate(COLUMNS[kind].items())}
    rows = [
        [str(n), *([*values, "NULL"][n % (len(values) + 1)] for _, (values, _) in columns.values())] for n in range(24)
    ]
    client(f"""{SETUP.get(kind, "SET sql_mode = '';")}
        CREATE TABLE t (n int, {", ".join(f"{name} {type}" for name, (type, _) in columns.items())});
        INSERT INTO t VALUES {", ".join(f"({', '.join(row)})" for row in rows)};
        {"".join(f"CREATE INDEX {name}_index ON t ({name});" for name in columns)}""")
    names = chance.sample(list(columns) * TESTS, TESTS)
    tests = [random_test(chance, name, columns[name][1][1]) for name in names]

    def kept():
        builder = chainwf.Builder("test", timezone="Europe/Berlin")
        for n, test in enumerate(tests):
            builder.node(
                f"all{n}", "read", connection="db", **({"table": "t"} if n % 3 else {"query": "SELECT * FROM t"})
            )
            builder.node(f"few{n}", "where", input=f"all{n}", condition=test)
            builder.node(f"n{n}", "select", input=f"few{n}", columns=["n"])
        found = chainwf.run(builder.build(project.folder), show=[f"n{n}" for n in range(len(tests))])
        read = sum(found.counts[f"all{n}"]["read"] for n in range(len(tests)))
        return [(test, sorted(found[f"n{n}"]["n"].to_pylist())) for n, test in enumerate(tests)], read

    pushed, read_when_pushed = kept()
    monkeypatch.setattr(Extracted, "filters", False)
    plain, read_otherwise = kept()
    assert pushed == plain
    assert read_when_pushed < read_otherwise == len(rows) * len(tests)


# Each pair is added before a run: a value that is new, and one that ties with it.
RISING = {
    "whole": ("int", ["1", "2", "10"]),
    "real": ("float4", ["0.1", "0.7", "1234567", "1234568"]),
    "decimal": ("decimal(30, 2)", ["9.5", "10.25", "1234567890123456789.01", "1234567890123456789.02"]),
    "by bytes": ("TEXT", ["'B'", "'a'", "'a '", "'b'", "'é'"]),
    "by collation": ("TEXT", ["'a'", "'B'", "'c'", "'D'"]),
    "time": ("timestamp(3)", ["'2026-03-29 02:30:00'", "'2026-03-29 02:30:00.001'", "'2026-10-25 02:30:00'"]),
}
UUIDS = ["'019b0000-ffff-7fff-8000-000000000002'", "'019c0000-0000-7000-8000-000000000001'"]
YEAR = ("year", ["1999", "2005"])
OWN_RISING = {
    "postgresql": {
        "uuid": ("uuid", UUIDS),
        "plain": ("numeric", ["9", "10.5", "10.75"]),
        "money": ("money", ["9", "10"]),
    },
    "mariadb": {"uuid": ("uuid", UUIDS), "year": YEAR},
    "mysql": {"year": YEAR, "enum": ("enum('b', 'a')", ["'a'", "'b'"]), "span": ("time", ["'09:00'", "'100:00'"])},
    "sqlite": {
        "decimal": ("DECIMAL_TEXT(9,2)", ["'9.50'", "'10.25'"]),
        "offsets": ("TIMESTAMPTZ", ["'2026-10-25 02:30:00+02:00'", "'2026-10-25 02:10:00+01:00'"]),
    },
}
TEXTS = {"postgresql": 'text COLLATE "und-x-icu"', "sqlite": "text COLLATE NOCASE"}


@pytest.mark.parametrize("kind", KINDS)
def test_a_cursor_of_any_type_gives_each_row_once(project, client, kind):
    cases = list((RISING | OWN_RISING[kind]).values())
    text = TEXTS.get(kind, "varchar(9) COLLATE latin1_swedish_ci")
    client(
        "; ".join(
            f"CREATE TABLE t{n} (c {type.replace('TEXT', text, type == 'TEXT')}, run int)"
            for n, (type, _) in enumerate(cases)
        )
    )
    project.write("\n".join(f"t{n}: {{type: read, connection: db, table: t{n}, cursor: c}}" for n in range(len(cases))))
    for run in range(7):
        added = [values[max(run - 1, 0) : run + 1] for _, values in cases]
        inserts = [f"INSERT INTO t{n} VALUES ({value}, {run})" for n, values in enumerate(added) for value in values]
        client("; ".join(inserts))
        found = project.run(show=[f"t{n}" for n in range(len(cases))])
        assert [found[f"t{n}"]["run"].to_pylist() for n in range(len(cases))] == [[run] * len(new) for new in added]


@pytest.mark.parametrize("kind", ["postgresql"])
def test_a_cursor_on_random_uuids_stops_rather_than_miss_rows(project, client):
    client("CREATE TABLE t AS SELECT uuid 'f0000000-0000-4000-8000-000000000000' AS id")
    assert len(project.rows("out: {type: read, connection: db, table: t, cursor: id}")) == 1
    client("INSERT INTO t VALUES ('10000000-0000-4000-8000-000000000000')")
    assert "holds random UUIDs" in project.failure(None).message


@pytest.mark.parametrize("kind", ["postgresql"])
def test_a_position_of_version_1_goes_on(project, client):
    """The digest is the one that version 1 had for the row, whose address it read as 10.0.0.1/32."""
    client("CREATE TABLE t AS SELECT 0.5::real AS at, inet '10.0.0.1' AS host")
    project.rows("out: {type: read, connection: db, table: t, cursor: at}")
    (file,) = (project / os.environ["CHAINWF_HOME"]).glob("cursors/*.json")
    file.write_text(json.dumps({"version": 1, "value": 0.5, "rows": ["09c47d27b30b31f0"]}))
    client("INSERT INTO t VALUES (0.75, '10.0.0.2')")
    assert [project.rows(None), project.rows(None)] == [[{"at": 0.75, "host": "10.0.0.2"}], []]


STREAM = """
    a: {type: read, connection: db, table: t, cursor: n, follow: true}
    out: {type: write, input: a, path: out.csv}
"""


def amounts(project):
    return [float(line.split(",")[1]) for line in (project / "out.csv").read_text().splitlines()[1:]]


@pytest.mark.parametrize("kind", ["postgresql"])
def test_a_stream_takes_more_decimal_places_than_it_began_with(project, client):
    client("CREATE TABLE t (n int, v numeric); INSERT INTO t VALUES (1, 10.5)")
    project.write(STREAM)
    assert project.cli("run", "flow.yaml", "--stream", "--until-idle").returncode == 0
    client("INSERT INTO t VALUES (1, 10.25), (2, 12345678901234567890)")
    assert project.cli("run", "flow.yaml", "--stream", "--until-idle").returncode == 0
    assert amounts(project) == [10.5, 10.25, 12345678901234567890.0]


@pytest.mark.parametrize("kind", ["sqlite"])
def test_a_stream_stops_at_a_value_that_its_types_cannot_hold(project, client):
    client("CREATE TABLE t (n int, v int); INSERT INTO t VALUES (1, 10)")
    project.write(STREAM)
    with project.start("run", "flow.yaml", "--stream") as stream:
        try:
            while not (project / "out.csv").exists() and stream.poll() is None:
                time.sleep(0.05)
            client("INSERT INTO t VALUES (2, 10.25)")
            assert "the column 'v' has a value that is no" in stream.communicate(timeout=60)[1]
        finally:
            stream.kill()
    assert amounts(project) == [10]


@pytest.mark.parametrize("kind", ["postgresql", "mariadb", "sqlite"])
def test_a_cursor_on_a_counter_in_text_stops_rather_than_miss_rows(project, client):
    client("CREATE TABLE t (id varchar(9)); INSERT INTO t VALUES ('INV-8')")
    assert project.rows("out: {type: read, connection: db, table: t, cursor: id}") == [{"id": "INV-8"}]
    client("INSERT INTO t VALUES ('INV-9')")
    assert project.run()["out"].to_pylist() == [{"id": "INV-9"}]
    client("INSERT INTO t VALUES ('INV-10')")
    assert "10 sorts before 9" in project.failure(None).message
