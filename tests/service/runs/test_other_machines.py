"""Workers that have only PostgreSQL and a staging area in common with the server."""

import pytest
from cryptography.fernet import Fernet
from sites import Site, eventually, free_port

from chainwf.connectors.files.remote import Location
from chainwf.core.remote_path import remove
from chainwf.service.mirrors import Mirror

FLOW = """
    a: {type: read, path: in.csv}
    out: {type: derive, input: a, columns: {m: 2 * n}}
    drawn: {type: chart, input: out, kind: bar, x: n, y: m}
    kept: {type: write, input: out, path: all.csv, mode: append}
"""


def test_runs_use_and_change_the_servers_files_from_afar(tmp_path, postgresql, s3, request):
    database, shared = postgresql(), {"CHAINWF_STAGING": s3(), "CHAINWF_SECRET_KEY": Fernet.generate_key().decode()}
    server, *workers = sites = [Site(tmp_path / name, database) for name in ("server", "one", "two")]
    for site in sites:
        site.env |= shared
        request.addfinalizer(site.close)
    server.serve("--slots", 0)
    for worker in workers:
        worker.start("worker", "--slots", 1)
    user = server.user()
    user.upload("in.csv", "n\n1\n")
    user.save(FLOW)
    runs = [user.wait(id, "succeeded") for id in [user.submit() for _ in range(4)]]
    assert user.get("/files/all.csv").text == "n,m\n" + "1,2\n" * 4
    user.upload("in.csv", "n\n5\n")
    assert user.rows(user.wait(user.submit(show=["out"]), "succeeded")) == [[5, 10]]
    again = user.ok("POST", f"/runs/{runs[0]['id']}/rerun", json={"node": "drawn"})
    assert user.rows(user.wait(again["id"], "succeeded"), "drawn") == [[5, 10]]
    assert user.get("/files/all.csv").text.count("\n") == 6

    user.ok("POST", "/logs/app", content='{"n": 1}')
    user.save("out: {type: read, log: app}", "logged")
    id = user.submit("logged")
    eventually(lambda: "needs the server's own disk" in user.said(id))
    server.start("serve", "--port", free_port(), "--slots", 1)
    assert user.rows(user.wait(id, "succeeded"))[0][0] == 1


@pytest.fixture
def mirrors(tmp_path, s3):
    remote = Location.of_url(s3()).remote
    return [Mirror(tmp_path / name, remote, tmp_path / f"{name}.json", name == "origin") for name in ("origin", "copy")]


def put(mirror, name, text):
    (mirror.local / name).parent.mkdir(parents=True, exist_ok=True)
    (mirror.local / name).write_text(text)


def contents(mirror):
    mirror.sync()
    return {path.name.partition("-")[0]: path.read_text() for path in mirror.local.rglob("*") if path.is_file()}


def test_a_file_that_two_machines_change_is_kept_twice(mirrors):
    origin, copy = mirrors
    put(origin, "a", "first")
    put(origin, "b/c", "other")
    assert contents(origin) == contents(copy) == {"a": "first", "c": "other"}
    (copy.local / "b/c").unlink()
    put(copy, "a", "theirs")
    put(origin, "a", "ours")
    copy.sync()
    assert contents(origin) == contents(copy) == {"a": "theirs", "a.conflict": "ours"}


def test_an_emptied_staging_area_takes_no_file_from_the_server(mirrors):
    origin, copy = mirrors
    put(origin, "a", "first")
    assert contents(origin) == contents(copy)
    remove(origin.remote)
    assert contents(origin) == contents(copy) == {"a": "first"}
