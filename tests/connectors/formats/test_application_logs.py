"""Records of several lines, logfmt, CEF, W3C's format and containers' logs."""

import datetime
import json
import random

import pytest
from harness import tuples

from chainwf.connectors.formats.decoding import pieces, text
from chainwf.runtime.inspection import inspect

TRACE = "java.lang.IllegalStateException: no\n\tat a.B.c(B.java:1)\n\nCaused by: x"
IIS = """#Software: Microsoft Internet Information Services 10.0
#Fields: date time cs-uri-stem cs(User-Agent) sc-status time-taken
2026-03-01 10:00:00 /007 Mozilla/5.0+(X11) 200 15
#Fields: date time c-ip sc-status
2026-03-01 10:00:01 10.0.0.1 404
2026-03-01 10:00:02 404
2026-13-01 10:00:03 - 500
"""
CEF = (
    r"Jan 18 11:07:53 gate CEF:0|Acme|Wall\|2|1.0|100|worm stopped|10|src=10.0.0.1 spt=1232 rt=1767225600000"
    r" msg=two words\nand a\=b request=http://a.test/?x=1&y=2 filePath=C:\\tmp"
    "\nCEF:0|Acme|Wall|1.0|101|quiet|3|\nCEF:0|Acme|cut short\nCEF:0|a|b|c|d|e|1|prose spt=1\n"
)


def at(*parts):
    return datetime.datetime(*parts, tzinfo=datetime.UTC)


def both(project, content, **settings):
    """The rows, and the lines of the rejects."""
    rows = project.read(content, "data.log", on_bad_rows="reject", **settings)
    rejects = project.component("read", path="data.log", on_bad_rows="reject", port="rejects", **settings)
    return rows, [reject["line"] for reject in rejects]


@pytest.fixture
def small_blocks(monkeypatch):
    for name in ("FIRST_BLOCK_BYTES", "BLOCK_BYTES"):
        monkeypatch.setattr(text, name, 700)


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_stack_trace_belongs_to_its_message(project, end):
    log = f"10:00 ERROR failed\n{TRACE}\n\n10:01 INFO fine\n".replace("\n", end)
    rows = project.read(log, "a.log", multiline=r"^\d\d:", pattern=r"^\S+ (?P<level>\w+) (?P<message>.*)")
    assert tuples(rows) == [("ERROR", f"failed\n{TRACE}"), ("INFO", "fine")]


def test_syslog_and_logfmt_keep_further_lines(project):
    log = f"\tat the end of an earlier one\nMar  1 10:00:00 web app[7]: failed\n{TRACE}\nMar  1 10:00:01 web app: ok\n"
    rows, bad = both(project, log, format="syslog", multiline="^Mar", year=2026)
    assert [(row["time"].second, row["message"]) for row in rows] == [(0, f"failed\n{TRACE}"), (1, "ok")] and bad == [1]
    rows, _ = both(project, f'n=1 msg="two\nlines"\n{TRACE}\nn=2\n', format="logfmt", multiline="^n=")
    assert tuples(rows) == [(1, "two\nlines", TRACE), (2, None, None)]


def test_records_are_whole_across_blocks_and_pieces(project, small_blocks):
    chance = random.Random(1)
    records = [f"#{n} é" + "\n  at somewhere" * chance.choice([0, 1, 5, 90]) for n in range(200)]
    assert [row["line"] for row in project.read("\n".join(records), "a.log", multiline="^#")] == records


def test_a_piece_starts_with_a_record(project, monkeypatch):
    from chainwf.connectors.files.paths import locate
    from chainwf.connectors.formats.lines import Lines
    from chainwf.connectors.formats.options import ReadOptions

    monkeypatch.setattr(pieces, "PIECE_BYTES", 100)
    data = project.put("a.log", f"#1\n{TRACE}\n" * 20).read_bytes()
    (file,) = locate(project / "a.log", project.folder)
    parts = pieces._parts(file, Lines(file, ReadOptions("text", multiline="^#"), None))
    assert len(parts) > 5 and {data[part.start : part.start + 1] for part in parts} == {b"#"}


def test_logfmt_gives_back_what_was_written(project):
    chance, words = random.Random(2), ["a b", 'say "x=1"', "back\\", "é\tz", "x=y", "plain", "two\nlines", "\x1b[0m"]
    records = [{key: chance.choice(words) for key in chance.sample("abcde", 3)} for _ in range(300)]

    def spelt(value):
        return value if value in ("x=y", "plain") else json.dumps(value, ensure_ascii=False)

    log = "\n".join("  ".join(f"{key}={spelt(value)}" for key, value in one.items()) for one in records)
    rows = project.read(log, "a.logfmt")
    assert [{key: value for key, value in row.items() if value} for row in rows] == records


def test_logfmt_is_typed_and_strict(project):
    log = 'ts=2026-03-01T10:00:00Z n=1 zip=007 ok n=5 e=\npanic: it broke\nn="open\nn=2 =3\nn="a"b\n\nn=2.5 e=""\n'
    rows, bad = both(project, log, format="logfmt")
    first = {"ts": at(2026, 3, 1, 10), "n": 1.0, "n_2": 5, "zip": "007", "ok": True, "e": None}
    assert rows == [first, dict.fromkeys(first) | {"n": 2.5, "e": ""}] and bad == [2, 3, 4, 5]


def test_cef(project):
    rows, bad = both(project, CEF, format="cef")
    assert tuples(rows)[0] == (
        *("Jan 18 11:07:53 gate", 0, "Acme", "Wall|2", "1.0", "100", "worm stopped", 10, "10.0.0.1", 1232),
        *(at(2026, 1, 1), "two words\nand a=b", "http://a.test/?x=1&y=2", "C:\\tmp"),
    )
    assert (rows[1]["name"], rows[1]["src"], bad) == ("quiet", None, [3, 4])


def test_w3c_follows_its_fields(project):
    rows, bad = both(project, "\ufeff" + IIS.replace("\n", "\r\n"), format="w3c", top={"timezone": "Asia/Tokyo"})
    assert [(row["time"], row["cs-uri-stem"], row["c-ip"], row["sc-status"]) for row in rows] == [
        (at(2026, 3, 1, 10), "/007", None, 200),
        (at(2026, 3, 1, 10, 0, 1), None, "10.0.0.1", 404),
    ]
    assert bad == [6, 7]
    assert tuples(both(project, "#Fields: a b c\nx y\t1.250\t-\n", format="w3c")[0]) == [("x y", 1.25, None)]
    assert tuples(both(project, '#Fields: a b\n1 "x ""y"""\n2 z\n', format="w3c")[0]) == [(1, 'x "y"'), (2, "z")]
    assert tuples(both(project, "#Fields: a  b\n1   x\n2 z\n", format="w3c")[0]) == [(1, "x"), (2, "z")]


def docker(stream, text, is_part):
    record = {"log": text + "\n" * (not is_part), "stream": stream, "time": "2026-03-01T10:00:00.123456789Z"}
    return json.dumps(record, separators=(",", ":"))


def runtime(stream, text, is_part):
    return f"2026-03-01T11:00:00.123456789+01:00 {stream} {'FP'[is_part]} {text}"


@pytest.mark.parametrize("spelt", [docker, runtime])
def test_a_container_s_split_lines_are_joined(project, small_blocks, spelt):
    lines = [("stdout", "a b ", True), ("stderr", "oops", False), ("stdout", "c", True), ("stdout", "é", False)]
    log = "\n".join([*(spelt(*line) for line in [*lines, ("stdout", "", False)] * 40), "rubbish"])
    rows, bad = both(project, log, format="container")
    assert [row[1:] for row in tuples(rows)] == [("stdout", "a b cé"), ("stderr", "oops"), ("stdout", "")] * 40
    assert (rows[0]["time"], bad) == (at(2026, 3, 1, 10, 0, 0, 123456), [201])


@pytest.mark.parametrize(
    ("content", "format"),
    [
        (IIS, "w3c"),
        (CEF, "cef"),
        ("level=info n=1\n" * 3, "logfmt"),
        (docker("stdout", "x", False), "container"),
        (runtime("stdout", "x", False), "container"),
        ("<rows><row a='1'/></rows>", "xml"),
        ("<13>Mar  1 10:00:00 web app: a=1\n" * 3, "syslog"),
    ],
)
def test_inspect_recognises_them(project, content, format):
    assert inspect(str(project.put("data.log", content)), {}).settings["format"] == format
