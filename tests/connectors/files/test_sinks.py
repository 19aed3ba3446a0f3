import csv
import datetime
import gzip
import json
import os
import re
import resource
import subprocess
import sys
from types import SimpleNamespace

import pyarrow.parquet
import pytest
from harness import unordered

import chainwf
from chainwf import RunError, WorkflowError
from chainwf.connectors.files import paths

ROWS = [
    {"phone": "0555001", "n": 1, "x": 0.1, "day": datetime.date(2026, 1, 31), "note": 'a,"b"\nc'},
    {"phone": "555001", "n": None, "x": 1e100, "day": None, "note": "é"},
]
NUMBERS = """nodes:
  numbers: {type: sql, query: "SELECT n, n // 100000 AS part FROM range(%d) t(n)"}
  out: {type: write, input: numbers, path: o, partition_by: [part]}"""


@pytest.mark.parametrize(
    "path", ["o.csv", "o.tsv", "o.csv.gz", "o.csv.zst", "o.jsonl", "o.json", "o.parquet", "deep/er/o"]
)
def test_what_is_written_reads_back(run, path):
    assert run("write", ROWS, path=path) == ROWS
    assert run("read", path=path) == ROWS


def test_other_programs_can_read_it(project, run):
    for path in ("o.tsv.gz", "o.json", "o.parquet"):
        run("write", ROWS, path=path)
    with gzip.open(project / "o.tsv.gz", "rt", newline="") as file:
        assert [row["note"] for row in csv.DictReader(file, delimiter="\t")] == [row["note"] for row in ROWS]
    assert json.loads((project / "o.json").read_text())[0] == ROWS[0] | {"day": "2026-01-31"}
    assert pyarrow.parquet.read_table(project / "o.parquet").to_pylist() == ROWS


def test_text_is_written_line_for_line(project, run):
    run("write", [{"line": 'a, "b"'}], path="o.txt")
    assert (project / "o.txt").read_text() == 'a, "b"\n'


@pytest.mark.parametrize("path", ["o.csv", "o.csv.gz", "o.jsonl", "o.parquet", "o"])
def test_append(run, path):
    for row in ROWS:
        run("write", [row | {"n": 1, "day": ROWS[0]["day"]}], path=path, mode="append")
    assert [row["phone"] for row in run("read", path=path)] == ["0555001", "555001"]


def test_appending_other_columns_is_refused_and_loses_nothing(project, run):
    project.put("o.csv", "a,b\n1,2\n")
    with pytest.raises(RunError, match="it has the columns a, b, not b, a"):
        run("write", [{"b": 1, "a": 2}], path="o.csv", mode="append")
    assert (project / "o.csv").read_text() == "a,b\n1,2\n"


@pytest.mark.parametrize("format", ["parquet", "csv"])
def test_partition_values_stay_inside_the_folder_and_read_back(project, run, format):
    values = ["../../escaped", "/absolute", "..", ".", "a/b", "a=b", "a%2Fb", "007", "7", "NULL", "é *?", None]
    rows = [{"k": value, "n": n} for n, value in enumerate(values)]
    run("write", rows, path="a/b/out", partition_by=["k"], format=format)
    files = [path for path in project.folder.rglob("*") if path.is_file()]
    assert {path.parent.parent for path in files if path.name != "_chainwf.json"} == {project / "a/b/out"}
    assert unordered([(r["k"], r["n"]) for r in run("read", path="a/b/out")]) == unordered(
        [(r["k"], r["n"]) for r in rows]
    )


@pytest.mark.parametrize(
    ("mode", "expected"), [("replace", [3]), ("replace_partitions", [1, 3]), ("append", [1, 2, 3])]
)
def test_modes_of_a_partitioned_folder(run, mode, expected):
    run("write", [{"k": "a", "n": 1}, {"k": "b", "n": 2}], path="out", partition_by=["k"])
    run("write", [{"k": "b", "n": 3}], path="out", partition_by=["k"], mode=mode)
    assert sorted(row["n"] for row in run("read", path="out")) == expected


def test_a_partitioned_folder_without_rows_reads_back_with_its_columns(project):
    project.run("""
        a: {type: sql, query: "SELECT 1 AS k, 'x' AS v WHERE false"}
        w: {type: write, input: a, path: out, partition_by: [k]}
    """)
    table = project.table("read", path="out")
    assert (table.column_names, len(table)) == (["k", "v"], 0)


def test_a_folder_that_is_not_ours_is_never_replaced(project, run):
    project.put("mine/thesis.txt", "years of work")
    with pytest.raises(WorkflowError, match="not made by chainwf"):
        run("write", ROWS, path="mine")
    run("write", ROWS, path="out")
    project.put("out/notes.txt", "mine too")
    with pytest.raises(WorkflowError, match="did not write: notes.txt"):
        run("write", ROWS, path="out")
    assert (project / "mine/thesis.txt").read_text() == "years of work"


@pytest.mark.parametrize("target", ["path: out/o.csv", "path: out/o, partition_by: [k]"])
def test_a_failure_leaves_the_previous_output_and_no_litter(project, target):
    text = (
        "a:\n  type: sql\n  query: SELECT n %% 3 AS k, CAST(if(n = %d, 'x', '1') AS INT) AS v FROM range(400000) t(n)\n"
    )
    write = f"w: {{type: write, input: a, {target}}}"
    project.run(text % -1 + write)
    before = {path: path.is_file() and path.read_bytes() for path in (project / "out").rglob("*")}
    assert project.failure(text % 399_999 + write).node == "a"
    assert {path: path.is_file() and path.read_bytes() for path in (project / "out").rglob("*")} == before


def test_a_file_can_be_rewritten_from_itself(project):
    project.put("x.csv", "n\n1\n2\n")
    assert project.rows("""
        a: {type: read, path: x.csv}
        b: {type: derive, input: a, columns: {n: n * 10}}
        w: {type: write, input: b, path: x.csv}
        out: {type: select, input: w, columns: [n]}
    """) == [{"n": 10}, {"n": 20}]
    assert (project / "x.csv").read_text() == "n\n10\n20\n"


def test_a_write_stands_though_another_writer_replaces_the_folder_just_after_it(project, monkeypatch):
    def walk_and_lose_a_file(folder, **options):
        for place, folders, names in walk(folder, **options):
            yield place, folders, [*names, "replaced.parquet"]

    walk = os.walk
    (project / "flow.yaml").write_text(NUMBERS % 3)
    monkeypatch.setattr(paths, "os", SimpleNamespace(**vars(os) | {"walk": walk_and_lose_a_file}))
    chainwf.run(project / "flow.yaml", reuse=True)
    assert sorted(pyarrow.parquet.read_table(project / "o")["n"].to_pylist()) == [0, 1, 2]


def test_a_full_disk_is_told_in_plain_words(project):
    (project / "flow.yaml").write_text(NUMBERS % 200_000)
    done = subprocess.run(
        [sys.executable, "-m", "chainwf", "run", project / "flow.yaml"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
        capture_output=True,
        text=True,
    )
    assert re.search(r"node 'out': cannot write \S+: File too large\n", done.stderr), done.stderr
    assert not (project / "o").exists()


def test_a_value_that_tells_of_a_full_disk_is_not_taken_for_one():
    with pytest.raises(RunError, match="Could not convert string"):
        chainwf.sql("""SELECT CAST(x AS INT) FROM (VALUES ('Could not write file "a": No space left')) t(x)""")
