"""Every form of the catalogue, and every cast, on both engines over awkward values."""

import datetime
import decimal
import itertools
import math
import random
import re
from contextlib import closing

import pyarrow as pa
import pytest

from chainwf.core.errors import NodeError
from chainwf.core.plan.relations import Statement
from chainwf.core.plan.schema import Schema
from chainwf.core.sql.syntax import parse
from chainwf.engines.duckdb import DuckDBEngine, macros
from chainwf.engines.spark import functions
from chainwf.engines.spark.connection import Resources
from chainwf.engines.spark.engine import SparkEngine

pytestmark = pytest.mark.usefixtures("spark")

ZONE = "America/New_York"
CLOCKS = [
    "2026-03-08 02:30:00",
    "2026-11-01 01:30:00",
    "2026-11-01 05:30:00",
    "2026-11-01 06:30:00.25",
    "1969-12-31 23:59:59.999999",
]
CLOCKS += [
    "2024-02-29 12:00:00",
    "2027-01-01 00:00:00",
    "2026-01-31 23:05:09.0015",
    "1901-01-01 00:00:00",
    "2999-12-31 23:59:59",
]
STAMPS = [datetime.datetime.fromisoformat(text) for text in CLOCKS]
VALUES = {
    "s": ["", " ", "a", "b", "a,b,,c", " Ab_c% ", "straße ΟΔΟΣ İﬁ", "東京😀é", "a\\b", "a+b%20c%C3%A9%", "x\ny\n", "aXbXa1 22", "$1.", "\u00a0a\t", "%", ",", "0aFf"],
    "i": [0, 1, -1, 2, 3, -3, 7, 64, 65, 233, -1000, 1_700_000_000, 2**31, 2**63 - 1, -(2**63)],
    "p": [0, 1, 2, 3, -1, -2, 5, -20, 20, 233],
    "x": [0.0, -0.0, 0.5, 1.0, 1.5, 2.5, -2.5, -1.0, 1.005, 0.1, 1e-4, 1.5e-7, 123456789.125, 1e16, 1.7e308, 5e-300, math.inf, -math.inf, math.nan],
    "f": [0.0, 0.5, 1.0, 2.5, -2.5, 1e3],
    "n": [decimal.Decimal(text) for text in ("0.00", "2.50", "-2.50", "3.50", "0.05", "-1.01", "99999999.99")],
    "b": [True, False],
    "d": [stamp.date() for stamp in STAMPS],
    "c": STAMPS,
    "z": [stamp.replace(tzinfo=datetime.UTC) for stamp in STAMPS],
    "t": [datetime.time(), datetime.time(23, 59, 59, 500000), datetime.time(9, 5)],
    "l": [[], [1], [3, None, 1, 3], [None], [-(2**40), 2]],
    "w": [[], ["b", "é", None, "A"], [""], [None]],
    "j": ['{"a": 1, "b": {"c": [1.5, "é", null]}, "x y": null}', '{"a": "q\\"", "b": []}', '[1, {"a": 2}]', '"s"', "null", "{}", "{bad", ""],
    "u": ["1", " -2 ", "1.7", "-2.5", "1e3", "0x1F", "1_000", "+5", "007", "", "x", "1d", "nan", "-inf", "99999999999999999999", "true", "F", "yes", ".5", "１"],
    "v": [*CLOCKS, "2026-01-31", "2026/1/5", "2026-01-31T10:00:00Z", "2026-01-31 10:00:00+05:30", "2026-02-30", "2026-01-31 10:00:00 Asia/Tokyo", "2026", "31/01/2026", "5/1/26 1:02 PM", "Jan 5 2026", "10:20:30", "", "20260131"],
    "a": ["10.1.2.3", "192.0.2.1", "2001:DB8::1", "::ffff:10.0.0.1", "fe80::1%e", "1::2::3", "host", "", "A.b.Co.UK.", "x.city.kawasaki.jp", "com", "é.example",
          "HTTP://u@Host.example:80/p/é?q=a+%26&r#f", "/p?q=%ff%27", "//[::1]:x"],
}  # fmt: skip
CHOICES = {
    "text": ["s#"], "whole": ["i#"], "position": ["p#"], "double": ["x#", "i#"], "number": ["i#", "x#", "n#"], "exact": ["i#", "n#"],
    "boolean": ["b#"], "date": ["d#"], "time": ["t#"], "instant": ["z#"], "timestamp": ["c#"], "moment": ["d#", "c#", "z#"],
    "interval": ["INTERVAL 1 MONTH", "to_days(p#)", "to_hours(p#)"], "blob": ["encode(s#)"], "list": ["l#", "w#"], "numbers": ["l#"], "item": ["p#", "s#"],
    "struct": ["{'A': i#, 'b': s#}"], "printed": ["s#", "x#", "z#"], "plain": ["i#", "s#", "z#"], "any": ["i#", "s#", "l#"], "same": ["i#", "s#", "x#", "z#", "n#"],
    "pattern": ["'(a)|b$'", r"'(?P<n>\d+)\b'", r"'^(\w*)'", r"'([[:upper:]\pL&&[])'", "'(X*)'", "'[, ]+'", "'(?i)(É|.$)'"], "options": ["'i'", "'g'"],
    "replacement": [r"'<\1\0>$1\\'"], "zone": ["'Asia/Kolkata'", f"'{ZONE}'"], "fraction": ["0.3", "[0.0, 0.5, 1.0]"], "digits": ["1", "2"],
    "part": [f"'{p}'" for p in ["year", "quarter", "month", "week", "day", "hour", "minute", "second", "millisecond", "dow", "isodow", "doy", "epoch"]],
    "format": ["'%Y-%m-%d %H:%M:%S'", "'%d/%m/%Y'", "'%-d/%-m/%y %I:%M %p'", "'%b %d %Y'", "'%Y%m%d'", "'%Y-%m-%d %H:%M:%S.%f'"],
    "layout": ["'%5d%%'"], "path": ["'$.a'", "'$.b.c[1]'", "'$.b'", "'x y'", "'$[1].a'"], "field": ["'a'"],
    "span": ["INTERVAL 15 MINUTE", "INTERVAL 1 DAY", "INTERVAL 1 WEEK", "INTERVAL 3 MONTH"],
}  # fmt: skip
# Where the first argument's usual values would all be refused, or ties would leave the answer open.
FIRST = {"json": "j0", "->": "j0", "strptime": "v0", "try_strptime": "v0"}
OPEN_ENDED = {"random", "error", "mode"}
OTHERS = [
    *(f"{cast}({column}0 AS {type})" for cast in ("CAST", "TRY_CAST") for column in "ixnbu" for type in ("INT", "BIGINT", "DOUBLE", "DECIMAL(12, 1)", "BOOLEAN", "TEXT")),
    *(f"TRY_CAST({column}0 AS {type})" for column in "dczv" for type in ("DATE", "TIMESTAMP", "TIMESTAMPTZ", "TEXT")),
    *("c0::TIME", "z0::TIME", "t0::TEXT", "l0::TEXT", "l0::DOUBLE[]", "f0::FLOAT::TEXT", "round(x0, -1)", "round(n0, -1)", "(c0 - c1) > INTERVAL 1 DAY", "epoch(c0 - c1)"),
    *("i0 IN (1, 2.5, NULL)", "s0 NOT IN ('a', 'é')", "CASE p0 WHEN 1 THEN 'one' WHEN p1 THEN s0 END", "CASE WHEN b0 THEN i0 ELSE f0 END", "b0 IS NOT TRUE"),
    *(f"date_{call}" for part in ("hour", "minute", "day", "month") for call in (f"trunc('{part}', z0)", f"diff('{part}', z0, z1)")),
    *("z0 > '2026-11-01 01:30'", "z0 >= d0", "c0 < z0", "extract(hour FROM z0)", "s0.upper().length()", "position('b' IN s0)", "trim(LEADING 'a' FROM s0)"),
    *("list_transform(l0, lambda e: e * p0)", "list_filter(w0, e -> length(e) > 0)", "list_reduce([s0, 'x', s0], lambda a, b: b || a)", "{'k': s0}.k", "s0 NOT LIKE '%b_'", "s0[2:]", "z0 + INTERVAL (p0) DAY", "INTERVAL 90 MINUTE + c0"),
    *("strftime(z0, '%a %A %B %j %g ''%%')", "try_strptime(v0, '%Y-%m-%d %H:%M:%S%z')", "printf('%s:%03d', s0, p0)", "to_json({'a': s0, 'b': l0, 'c': d0})"),
    *(f"{name}(a0)" for name in macros.PUBLIC if name not in ("ip_in_subnet", "url_param")),
    *("ip_in_subnet(a0, '10.0.0.0/9')", "ip_in_subnet(a0, '2001:db8::/31')", "url_param(a0, 'q')"),
]  # fmt: skip


def awkward_rows():
    chance = random.Random(1)
    columns = {"id": list(range(400)), "g": [chance.choice([0, 0, 1, 1, 2, *range(3, 60)]) for _ in range(400)]}
    for (name, values), copy in itertools.product(VALUES.items(), range(3)):
        columns[f"{name}{copy}"] = chance.sample(([*values, None] * 400)[:400], 400)
    return pa.table(
        {name: pa.array(values, pa.int32() if name[0] == "p" else None) for name, values in columns.items()}
    )


def calls_of(form, name, collective):
    kinds = form.kinds.replace("...", "").split()
    kinds += kinds[-1:] * (form.kinds.endswith("...") and "layout" not in kinds)
    choices = [CHOICES[kind] for kind in kinds]
    for place in range(max(map(len, choices), default=1)):
        for shift in range(3 if kinds[1:] and kinds[-1] in ("moment", "number", "interval") else 1):
            arguments = [
                c[(place + shift * (n == len(kinds) - 1)) % len(c)].replace("#", str(n)) for n, c in enumerate(choices)
            ]
            if first := next((column for start, column in FIRST.items() if name.startswith(start)), None):
                arguments[0] = first
            if name == "array_to_string":
                arguments[1] = "', '"
            if name == "to_microseconds":  # The least whole number has no text as an interval.
                arguments = ["p0"]
            if collective:  # Sums of the extremes depend on the order of the rows.
                arguments = [re.sub(r"\bx(?=\d)", "f", re.sub(r"\bi(?=\d)", "p", a)) for a in arguments]
                arguments[1:] = ["id"] if name.startswith(("arg", "min_by", "max_by")) else arguments[1:]
            yield form.written(name, arguments)


def plain(column):
    """Python's dates end at the year 9999."""
    return (
        column.cast(pa.string()) if pa.types.is_date(column.type) or pa.types.is_timestamp(column.type) else column
    ).to_pylist()


def equal(a, b):
    if isinstance(a, float) and isinstance(b, float):
        return (
            math.isclose(a, b, rel_tol=1e-12, abs_tol=1e-12 * (abs(a) < 1e-9 and abs(b) > 1e-30))
            or (math.isnan(a) and math.isnan(b))
            or abs(a - b) < 1e-13
        )
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(equal, a, b))
    return a == b


@pytest.fixture
def differences(tmp_path):
    """Compares many expressions in a few statements, on the rows for which DuckDB has an answer."""
    rows = awkward_rows()

    def compare(calls, query="SELECT id, {} FROM rows", masked=True):
        found, usable, table = {}, {}, rows
        for call in dict.fromkeys(calls):
            try:
                assert spark_takes(query.format(call))
                if masked:
                    test = "true" if "ip_in_subnet" in call else f"try(hash({call})) IS NOT NULL"
                    works = local.fetch(Statement(parse(f"SELECT {test} FROM rows"), {"rows": rows}, ZONE))[0]
                    table = table.append_column(f"ok{len(usable)}", works)
                usable[call] = f"CASE WHEN ok{len(usable)} THEN {call} END" if masked else call
            except (NodeError, AssertionError):
                continue
        waiting = [list(usable)[start : start + 40] for start in range(0, len(usable), 40)]
        while waiting:
            batch = waiting.pop()
            items = ", ".join(f"{usable[call]} AS r{n}" for n, call in enumerate(batch))
            statement = Statement(parse(query.format(items)), {"rows": table}, ZONE)
            try:
                with engine.session() as session:
                    stored = session.store(statement, Schema(), tmp_path / f"{random.getrandbits(64)}")
                theirs = local.fetch(Statement(parse("FROM rows"), {"rows": stored}, ZONE)).sort_by("id")
                ours = local.fetch(statement).sort_by("id")
            except NodeError as error:
                waiting += [batch[: len(batch) // 2], batch[len(batch) // 2 :]] if batch[1:] else []
                found |= {} if batch[1:] else {batch[0]: error.message}
                continue
            for n, call in enumerate(batch):
                a, b = (plain(t[f"r{n}"]) for t in (ours, theirs))
                if wrong := [row for row in range(len(a)) if not equal(a[row], b[row])]:
                    used = {name: rows[name][wrong[0]].as_py() for name in rows.column_names[2:] if name in call}
                    found[call] = (
                        f"{len(wrong)} rows, such as {used if masked else ''}: {a[wrong[0]]!r} on DuckDB, {b[wrong[0]]!r} on Spark"
                    )
        return set(usable), found

    def spark_takes(sql):
        from chainwf.engines.spark.translation.review import faults_of

        result = local.describe(Statement(parse(sql), {"rows": schema}, ZONE))
        return not faults_of(parse(sql), {"rows": schema}, result, resolver)

    from chainwf.engines.spark.dialect.values import TypeResolver

    with closing(DuckDBEngine()) as local:
        engine, resolver = SparkEngine(Resources(), local, tmp_path), TypeResolver(local, ZONE)
        schema = local.describe(Statement(parse("FROM rows"), {"rows": rows}))
        yield compare


@pytest.mark.parametrize("section", functions.SECTIONS)
def test_each_form_agrees(differences, section):
    collective = section in ("Aggregates", "Windows")
    calls = {
        (name, form.kinds): list(calls_of(form, name, collective))
        for form in functions.SECTIONS[section]
        for name in form.names.split()
        if name not in OPEN_ENDED
    }
    query = "SELECT id, {} FROM rows"
    if section == "Aggregates":
        query = "SELECT g AS id, {} FROM rows GROUP BY g"
        for (name, _), written in calls.items():
            if name in (
                "first",
                "arbitrary",
                "last",
                "any_value",
                "list",
                "array_agg",
                "string_agg",
                "group_concat",
                "listagg",
            ):
                written[:] = [f"{call[:-1]} ORDER BY s2 DESC, id)" for call in written]
            written.append(f"{written[0]} FILTER (b2)")
    elif collective:
        calls = {
            key: [f"{call} OVER (PARTITION BY g ORDER BY b2 DESC, id)" for call in written]
            for key, written in calls.items()
        }
    compared, found = differences(
        [call for written in calls.values() for call in written], query, masked=not collective
    )
    assert not found, "\n".join(f"{call}: {difference}" for call, difference in found.items())
    assert [key for key, written in calls.items() if not compared.intersection(written)] == []


def test_casts_special_syntax_and_our_own_functions_agree(differences):
    compared, found = differences(OTHERS)
    assert not found, "\n".join(f"{call}: {difference}" for call, difference in found.items())
    assert [call for call in OTHERS if call not in compared] == []


def test_aggregates_with_distinct_and_over_frames_agree(differences):
    grouped = [
        "count(DISTINCT s0)",
        "sum(DISTINCT p0)",
        "list(DISTINCT p0 ORDER BY p0 DESC)",
        "mode(g)",
        "percentile_cont(0.25) WITHIN GROUP (ORDER BY f0)",
    ]
    frames = [
        "",
        "ORDER BY p2",
        "ORDER BY id ROWS 2 PRECEDING",
        "ORDER BY p2 RANGE BETWEEN 1 PRECEDING AND 2 FOLLOWING",
        "ORDER BY z2 RANGE INTERVAL 2 HOUR PRECEDING",
    ]
    windowed = [
        f"{call} OVER (PARTITION BY g {frame})"
        for call in ("sum(p0)", "avg(f0)", "count(*)", "max(s0)")
        for frame in frames
    ]
    windowed += ["last_value(s0 IGNORE NULLS) OVER (ORDER BY id)", "count(*) FILTER (b0) OVER ()"]
    for calls, query in ((grouped, "SELECT g AS id, {} FROM rows GROUP BY g"), (windowed, "SELECT id, {} FROM rows")):
        compared, found = differences(calls, query, masked=False)
        assert not found, "\n".join(f"{call}: {difference}" for call, difference in found.items())
        assert compared == set(calls)


def test_the_catalogue_is_large():
    assert len({form.names.split()[0] for forms in functions.SECTIONS.values() for form in forms}) >= 120
