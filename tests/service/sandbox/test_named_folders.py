"""A folder of the server's machine, as a connection."""

import pyarrow as pa
import pyarrow.parquet as pq
from sites import eventually, on_sqlite

pytestmark = on_sqlite


def test_it_is_read_and_followed_but_left_only_by_leave(project, site, user):
    def define(name, url):
        site.admin.ok("PUT", f"/connections/{name}", json={"url": url}, params={"workspace": user.name})

    def outcome(settings, kind="read"):
        run = user.run(f"a: {{type: values, rows: [{{n: 3}}]}}\nout: {{type: {kind}, {settings}}}")
        return user.rows(run) if run["state"] == "succeeded" and kind == "read" else str(run["problems"])

    log, folder = project.put("logs/app/a.csv", "n\n1\n"), project / "logs"
    pq.write_table(pa.table({"n": [2]}), folder / "b.parquet")
    (folder / "link.csv").symlink_to(project.put("private.csv", "n\n9\n"))
    define("logs", f"file://{folder}")
    assert outcome("connection: logs, path: app") == [[1]] and outcome("connection: logs, path: b.parquet") == [[2]]
    for path in ("link.csv", "'*.csv'", "../private.csv"):
        assert "outside the connection" in outcome(f"connection: logs, path: {path}")
    assert "outside the workspace" in user.refused(
        422, "PUT", "/workflows/x", content=f"nodes: {{a: {{type: read, path: {log}}}}}"
    )
    assert "read-only" in outcome("input: a, connection: logs, path: c.csv", "write")
    define("out", f"file://{folder}?write=true")
    assert outcome("input: a, connection: out, path: new/parts", "write") == "[]"
    assert outcome("connection: logs, path: new/parts") == [[3]]
    user.save(
        "a: {type: read, connection: logs, path: app/a.csv, follow: true}\nb: {type: write, input: a, path: b.csv}"
    )
    id, copy = user.submit(stream=True), user.files / "b.csv"
    eventually(copy.exists)
    with log.open("a") as file:
        file.write("5\n")
    eventually(lambda: copy.read_text() == "n\n1\n5\n")
    user.ok("POST", f"/runs/{id}/cancel")
