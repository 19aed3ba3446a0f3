import sqlite3
from contextlib import closing

FLOW = """
    on_failure: {connection: hook}
    run: {incremental: true}
    nodes:
      rows: {type: read, connection: db, table: t, cursor: n}
      file: {type: write, input: rows, path: out/rows.csv}
      table: {type: write, input: rows, connection: db, table: u, mode: append}
      told: {type: notify, input: rows, connection: hook}
"""


def test_a_dry_run_counts_what_it_would_deliver_and_changes_nothing(project, webhook, monkeypatch):
    monkeypatch.setenv("CHAINWF_CONNECTION_HOOK", webhook.url)
    monkeypatch.setenv("CHAINWF_CONNECTION_DB", f"sqlite:///{project / 'db.db'}")
    with closing(sqlite3.connect(project / "db.db")) as database:
        database.executescript("CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (1), (2)")
    project.write(FLOW)
    before = {file: file.read_bytes() for file in project.folder.iterdir()}
    assert project.run(dry_run=True).delivered == {"file": 2, "table": 2, "told": 2}
    assert project.cli("run", "flow.yaml", "--dry-run").stdout.splitlines() == [
        "file: would write 2 rows to out/rows.csv (replace)",
        "table: would write 2 rows to the table 'u' at 'db' (append)",
        "told: would tell 'hook' of 2 rows",
        "dry run: nothing was written or sent",
    ]
    assert {file: file.read_bytes() for file in project.folder.iterdir()} == before and not webhook.posts
    assert project.run().delivered["file"] == 2


def test_a_dry_run_meets_the_faults_of_a_real_one(project):
    project.put("in.csv", "a\nx\n")
    flow = "in: {type: read, path: in.csv}\nb: {type: derive, input: in, columns: {b: 'a::int'}}\n"
    assert "'x'" in project.failure(flow + "out: {type: write, input: b, path: o.csv}", dry_run=True).message
