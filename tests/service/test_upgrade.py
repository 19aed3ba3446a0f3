"""Use the released commit in earnest, and then start today's code on its state. It borrows today's libraries."""

import io
import json
import signal
import subprocess
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
from sites import Client, Site, eventually

RELEASE = "80f607d"
LEARNING = """
    rows: {type: read, path: rows.csv}
    tree: {type: c45, input: rows, target: big, min_rows: 1}
    saved: {type: save_model, model: tree, path: model.json}
    out: {type: predict, input: rows, model: tree}
"""
SCORING = "m: {type: load_model, path: model.json}\nr: {type: values, rows: [{n: 8}]}\nout: {type: predict, input: r, model: m}"
WINDOWS = """
    records: {type: read, log: app, follow: true}
    minutes: {type: window, input: records, time: _time, size: 1m, aggregates: {n: sum(n)}}
    out: {type: write, input: minutes, path: minutes.jsonl}
"""
WAITING = "triggers: [{cron: 0 0 1 1 *}]\nnodes:\n  out: {type: read, connection: db, table: t}"


def send(user, *records):
    user.ok("POST", "/logs/app", json=[{"time": f"2026-01-01T10:{at}Z", "n": n} for at, n in records])


def sums(user):
    file = user.files / "minutes.jsonl"
    return [json.loads(line)["n"] for line in file.read_text().splitlines()] if file.exists() else []


@pytest.mark.thorough
def test_all_that_the_release_stored_goes_on(tmp_path, new_database):
    source = subprocess.run(["git", "archive", RELEASE, "src"], cwd=Path(__file__).parents[2], capture_output=True)
    if source.returncode:
        pytest.skip("this needs the repository's history")
    with tarfile.open(fileobj=io.BytesIO(source.stdout)) as archive:
        archive.extractall(tmp_path, filter="data")
    released = {"PYTHONPATH": str(tmp_path / "src")}
    with closing(Site(tmp_path / "home", new_database())) as site, closing(Site(tmp_path / "restored", "")) as other:
        today, site.env = site.env, site.env | released
        assert site.cli("--version").stdout.split()[1] == "0.1.0"
        server, user, guest = site.serve(), site.user(), site.user("viewer")
        user.ok("PUT", f"/users/{user.name}/password", json={"password": "long enough"})
        user.ok("PUT", f"/shares/{guest.name}", json={"role": "viewer"})
        site.admin.ok("PUT", "/connections/db", json={"url": "sqlite:///a.db"}, params={"workspace": user.name})
        user.upload("rows.csv", "n,big\n" + "".join(f"{n},{n > 5}\n" for n in range(12)))
        user.run("a: {type: values, rows: [{n: 1}]}\nout: {type: write, input: a, connection: db, table: t}")
        learnt = user.rows(first := user.run(LEARNING))
        user.save(WAITING, "waiting")
        user.save(WINDOWS, "windows")
        send(user, ("00:10", 1), ("00:20", 2), ("01:10", 4), ("01:20", 8))
        stream = user.submit("windows", stream=True)
        eventually(lambda: sums(user) == [3])
        user.ok("POST", f"/runs/{(paused := user.submit('waiting'))}/pause")
        user.wait(paused, "paused")
        assert site.cli("backup", tmp_path / "backup.tgz").returncode == 0
        server.send_signal(signal.SIGTERM)
        server.wait(30)

        site.env = today
        site.serve()
        assert (
            Client(site).ok("POST", "/sign-in", json={"name": user.name, "password": "long enough"})["role"] == "editor"
        )
        assert guest.rows(first) == learnt and len(user.look("/workflows/flow/versions")) == 2
        assert [schedule["workflow"] for schedule in user.look("/schedules")] == ["waiting"]
        user.ok("POST", f"/runs/{paused}/resume")
        assert user.rows(user.wait(paused, "succeeded")) == [[1]]
        assert user.rows(user.run(SCORING))[0][:2] == [8, True]
        send(user, ("01:30", 16), ("02:10", 0))
        eventually(lambda: sums(user) == [3, 28])
        assert user.look(f"/runs/{stream}")["state"] == "running"
        assert other.cli("restore", tmp_path / "backup.tgz").returncode == 0
        assert "15" in other.cli("sql", "SELECT sum(n) FROM logs.app", "--workspace", user.name).stdout

        site.env |= released
        assert "and this chainwf reads 0001" in site.cli("user", "list").stderr
        (before,) = site.home.glob("before-upgrades/*.tgz")
        site.env |= {"CHAINWF_HOME": str(tmp_path / "back"), "CHAINWF_DATABASE_URL": ""}
        assert site.cli("restore", before).returncode == 0 and user.name in site.cli("user", "list").stdout
