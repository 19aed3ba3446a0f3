import gzip
import json
import os
import resource
import subprocess
from contextlib import closing, nullcontext

import pytest
import servers
from deltalake import DeltaTable
from harness import thorough, tuples
from sites import Site, eventually, free_port

import chainwf


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with closing(Site(tmp_path_factory.mktemp("logs") / "home", "")) as site:
        site.syslog = free_port()
        site.serve("--syslog", site.syslog)
        yield site
        assert "Traceback" not in site.log.read_text()


@pytest.fixture
def idle_site(tmp_path):
    with closing(Site(tmp_path / "home", "")) as site:
        yield site


def post(user, *records, log="app", **options):
    return user.ok("POST", f"/logs/{log}", content="\n".join(map(json.dumps, records)), **options)


def ask(site, user, query):
    done = site.cli("sql", query, "--workspace", user if isinstance(user, str) else user.name, "--format", "json")
    assert done.returncode == 0, done.stderr
    return tuples(json.loads(done.stdout))


def archived(user):
    eventually(lambda: not any(log["buffered"] for log in user.look("/logs")))


def total(user, text="", log="app"):
    reply = user.post(f"/logs/{log}/search", json={"text": text})
    return reply.json()["page"]["total"] if reply.is_success else None


def test_lines_arrays_and_gzip_are_taken_and_rejects_have_reasons(site, user):
    reply = user.ok("POST", "/logs/app", content=b'{"n": 1}\r\n\nnonsense\n[2]\n{"n": "\xff"}\n{"n": 2}')
    assert (reply["accepted"], reply["rejected"], [one["line"] for one in reply["reasons"]]) == (2, 3, [3, 4, 5])
    array = gzip.compress(b'[\n {"n": 3,\n "date": 1700000000.5}, 7, {"n": 4}]')
    assert user.ok("POST", "/logs/app", content=array, headers={"content-encoding": "gzip"})["accepted"] == 2
    assert ask(site, user, "SELECT sum(n), min(epoch(_time)) FROM logs.app") == [(10, 1700000000.5)]
    user.refused(413, "POST", "/logs/app", content=gzip.compress(b" " * 70_000_000, 1))
    user.refused(422, "POST", "/logs/app", content=array[:-9])
    assert site.user().look("/logs") == []


def test_rejects_are_kept_and_a_post_of_nothing_else_is_refused(site, user):
    key = {"idempotency-key": "k"}
    reply = user.post("/logs/app", content=b"\x02\x01\xff", headers=key)
    assert (reply.status_code, reply.json()["accepted"], reply.json()["rejected"]) == (422, 0, 1)
    assert total(user) == 0
    for _ in range(2):
        assert user.ok("POST", "/logs/app", content=b'[{"n": 1}, {"n": nan}]', headers=key)["accepted"] == 1
    assert "not whole snappy" in user.refused(
        422, "POST", "/logs/app", content="x", headers={"content-encoding": "snappy"}
    )
    page = user.get("/logs/app/rejects", params={"limit": 2})
    older = user.get(site.url + page.links["next"]["url"]).json()
    assert [(one["line"], one["text"]) for one in page.json() + older] == [
        (1, "x"),
        (2, '{"n": nan}'),
        (1, "\x02\x01\\xff"),
    ]
    assert (user.look("/logs")[0]["rejected"], older[0]["reason"]) == (3, "byte 3 is not valid UTF-8")
    assert ask(site, user, "SELECT text FROM logs.app.rejects WHERE line = 2") == [('{"n": nan}',)]
    assert [row[:3] for row in ask(site, user, "DESCRIBE logs.app")][:1] == [("n", "BIGINT", 1)]
    described = user.ok("POST", "/sql", json={"query": 'DESC logs."app".rejects'})["page"]["rows"]
    assert [row[0] for row in described] == ["line", "reason", "text", "_time"]


def test_field_statistics_count_more_than_the_page_and_say_how_many(user):
    post(user, *[{"level": "old", "n": 1}] * 700, *[{"level": "new"}] * 300)
    found = user.ok("POST", "/logs/app/search", json={})
    assert (found["counted"], [field["values"] for field in found["fields"]]) == (
        1_000,
        [[["old", 0.7], ["new", 0.3]], [["1", 0.7]]],
    )
    user.ok("POST", "/logs/app", content='{"level": "many"}\n' * 100_000)
    found = user.ok("POST", "/logs/app/search", json={})
    assert (found["page"]["total"], found["counted"], found["fields"][0]["values"]) == (101_000, 100_000, [["many", 1]])


def test_a_put_adds_records_as_a_post_does(user):
    for _ in range(2):
        assert user.ok("PUT", "/logs/app", json=[{"n": 1}])["accepted"] == 1
    found = user.ok("POST", "/logs/app/search", json={"text": "NOT or"})
    assert found["page"]["total"] == 2 and "'or' was searched for as text" in found["notes"][0]


def test_a_retry_with_its_key_adds_nothing(user):
    key = {"idempotency-key": "k"}
    assert post(user, {"n": 1}, headers=key) == post(user, {"n": 1}, headers=key)
    user.refused(409, "POST", "/logs/app", content='{"n": 2}', headers=key)
    assert total(user) == 1


def test_new_fields_become_columns_and_other_types_are_kept(site, user):
    user.ok("PUT", "/logs/app/settings", json={"flush": "1ms"})
    post(user, {"v": 7, "x": 1, "time": "1999-01-01T10:00:00+02:00"})
    archived(user)
    post(user, {"v": "7", "x": 1.9, "a b": {"c": [1]}, "X": True}, {"v": 123456789012345678901234567890}, {"v": False})
    query = 'SELECT v, x, "a b", X_2, hour(time) FROM logs.app ORDER BY v, x'
    expected = [
        ("123456789012345678901234567890", None, None, None, None),
        ("7", 1.0, None, None, 8),
        ("7", 1.9, '{"c":[1]}', True, None),
        ("false", None, None, None, None),
    ]
    assert ask(site, user, query) == expected
    archived(user)
    assert ask(site, user, query) == expected
    table = DeltaTable(site.home / "workspaces" / user.name / "logs/app/archive").to_pyarrow_table().sort_by("_serial")
    assert (table["v"].to_pylist()[:2], table["v__text"].to_pylist()[:2]) == ([7, None], [None, "7"])
    assert str(table["_day"][0]) == "1999-01-01"


def test_rules_route_by_content(site, user, tmp_path):
    site.user("admin").ok(
        "PUT", "/connections/db", params={"workspace": user.name}, json={"url": f"sqlite:///{tmp_path}/out.db"}
    )
    rules = [
        {"when": "state = 'open'", "to": "now", "keys": ["bank", "desk"]},
        {"when": "wait >= 60", "to": "archive", "category": "slow"},
        {"when": "who.vip", "to": "db", "table": "vips"},
    ]
    user.ok("PUT", "/logs/app/settings", json={"rules": rules})
    first = {"state": "open", "bank": "A", "desk": 1, "time": "2020-01-02 00:00:00"}
    post(user, first | {"wait": 90}, first | {"time": "2020-01-01 00:00:00"}, first | {"bank": "AB"}, {"wait": "long"})
    post(user, {"who": {"vip": True}, "n": 1})
    assert [record["wait"] for record in user.look("/logs/app/latest/now", key="A")] == [90]
    assert ask(site, user, "SELECT bank FROM logs.app.now ORDER BY 1") == [("A",), ("AB",)]
    assert ask(site, user, "SELECT wait, _category FROM logs.app ORDER BY 1") == [("90", "slow"), ("long", None)]
    post(user, {"who": {"vip": True}, "n": 2, "new": "x"})
    eventually(lambda: user.look("/logs")[0]["buffered"] == 2)
    assert ask(site, user, "SELECT n, new FROM read(connection => 'db', \"table\" => 'vips') ORDER BY 1") == [
        (1, None),
        (2, "x"),
    ]
    for rule in ({"when": "nope(x)"}, {"when": "x IN (FROM 'f.csv')"}, {"to": "nowhere"}):
        user.refused(422, "PUT", "/logs/app/settings", json={"rules": [rule]})


def test_old_days_go_and_small_files_are_joined(site, user):
    user.ok("PUT", "/logs/app/settings", json={"flush": "1ms"})
    for record in ({"time": "2001-01-01 00:00:00"}, {"n": 1}, {"n": 2}):
        post(user, record)
        archived(user)
    user.ok("PUT", "/logs/app/settings", json={"retention": "30d"})
    eventually(lambda: total(user) == 2)
    assert len(DeltaTable(site.home / "workspaces" / user.name / "logs/app/archive").file_uris()) == 1


@pytest.mark.xdist_group("stores")
@pytest.mark.parametrize("store", ["s3", thorough("hdfs")])
def test_an_archive_in_a_remote_store(site, user, store, request):
    server = request.getfixturevalue(store)
    url = server() if store == "s3" else str(server.folder())
    site.user("admin").ok("PUT", "/connections/lake", params={"workspace": user.name}, json={"url": url})
    user.ok("PUT", "/logs/app/settings", json={"flush": "1ms", "archive": "lake"})
    post(user, {"n": 1}, {"n": 2})
    archived(user)
    assert (total(user, "n>1"), ask(site, user, "SELECT sum(n) FROM logs.app")) == (1, [(3,)])
    assert not (site.home / "workspaces" / user.name / "logs/app/archive").exists()


def test_searches(user):
    post(
        user,
        {"msg": "Disk 100% full", "code": 500, "host": "web1"},
        {"msg": "fine", "code": 200, "host": "db"},
        {"code": 404, "a b": 'say "*"'},
    )
    searches = {
        "DISK": 1,
        '"0% full"': 1,
        "code>=404": 2,
        "code:200": 1,
        "-host:web*": 2,
        "host:* fine": 1,
        "it's": 0,
        "cod:1": None,
        'host:"*"': 0,
        'host:"web*"': 0,
        '"a b":"say ""*"""': 1,
    }
    assert {text: total(user, text) for text in searches} == searches


def test_a_stream_follows_a_log_through_its_archive(site, user, tmp_path):
    (flow := tmp_path / "flow.yaml").write_text("nodes: {a: {type: read, log: app, follow: true}}")
    user.ok("PUT", "/logs/app/settings", json={"flush": "1ms"})

    def new():
        done = site.cli(
            "run", flow, "--stream", "--until-idle", "--workspace", user.name, "--show", "a", "--format", "json"
        )
        return [row["n"] for row in json.loads(done.stdout)], "the field 'n' is no BIGINT" in done.stderr

    post(user, {"n": 1}, {"n": 2})
    assert new() == ([1, 2], False)
    post(user, {"n": 3, "time": "2020-01-01 00:00:00"}, {"n": "x"}, {"n": 4})
    archived(user)
    user.ok("PUT", "/logs/app/settings", json={})
    post(user, {"n": 5})
    assert new() == ([3, 4, 5], True)


def test_spark_reads_a_log(site, user, spark, monkeypatch):
    admin = site.user("admin")
    admin.params = {"workspace": "default"}
    admin.ok("PUT", "/logs/sparked/settings", json={"chunk": "1KB"})
    post(admin, *({"n": n, "time": "2020-01-01 10:00:00"} for n in range(100)), log="sparked")
    eventually(
        lambda: {log["name"]: log["buffered"] for log in admin.look("/logs", workspace="default")}["sparked"] == 0
    )
    post(admin, {"n": 0.5, "new": "x"}, log="sparked")
    monkeypatch.setenv("CHAINWF_HOME", str(site.home))
    found = chainwf.sql("SELECT sum(n), count(new), max(hour(time)) FROM logs.sparked", engine="spark")
    assert tuples(found.to_pylist()) == [(4950.5, 1, 10)]


def test_real_clients(site, user, tmp_path, started):
    def found(name):
        return started(lambda: nullcontext(servers.program(name)))

    logger = [found("logger"), "-n", "127.0.0.1", "-t", "tester", "-P"]
    for options in (["-d", "--rfc3164"], ["-T", "--rfc5424"], ["-T", "--octet-count", "--rfc5424"]):
        subprocess.run([*logger, str(site.syslog), *options, "hello"], check=True)
    (tmp_path / "rsyslog.conf").write_text(f"""module(load="imtcp")
        input(type="imtcp" address="127.0.0.1" port="{(relay := free_port())}")
        action(type="omfwd" target="127.0.0.1" port="{site.syslog}" protocol="tcp")""")
    command = [found("rsyslogd"), "-n", "-f", tmp_path / "rsyslog.conf", "-i", "NONE"]
    with servers.running(
        command,
        tmp_path / "log",
        lambda: subprocess.run([*logger, str(relay), "-T", "--rfc3164", "relayed"], check=True),
    ):
        query = "SELECT trim(message), count(*) FROM logs.syslog WHERE program = 'tester' GROUP BY 1 ORDER BY 1"
        eventually(lambda: ask(site, "default", query) == [("hello", 3), ("relayed", 1)])
    curl = [found("curl"), "-s", "-H", f"Authorization: {user.headers['authorization']}", "-d", '{"n": 1}']
    assert json.loads(subprocess.check_output([*curl, f"{site.url}/api/v1/logs/app"]))["accepted"] == 1


def test_shipping_waits_for_the_server_and_resumes(idle_site, tmp_path):
    user_server = idle_site.serve()
    user, file = idle_site.user(), tmp_path / "app.jsonl"
    ship = ["logs", "ship", file, "--url", idle_site.url, "--token", user.headers["authorization"].split()[1]]
    file.write_text('{"n": 1}\n')
    assert idle_site.cli(*ship, "--until-idle").returncode == 0
    idle_site.kill(user_server)
    file.write_text('{"n": 1}\n{"n": "two", "new": 1}\n')
    idle_site.start(*ship)
    eventually(lambda: "cannot reach" in idle_site.log.read_text())
    idle_site.serve(port=user.base_url.port)
    eventually(lambda: total(user) == 2)
    assert total(user, "new:1") == 1


def test_shipping_goes_on_after_a_batch_that_is_all_rejected(site, user, tmp_path):
    (file := tmp_path / "app.jsonl").write_text("nonsense\n")
    done = site.cli("logs", "ship", file, "--url", site.url, "--token", user.token, "--until-idle")
    assert (done.returncode, "the server rejected 'nonsense'" in done.stderr) == (0, True)
    assert [one["text"] for one in user.look("/logs/app/rejects")] == ["nonsense"]


def test_a_full_disk_loses_no_acknowledged_record(idle_site):
    """A limit on the size of files makes writes fail as a full disk does."""
    server = idle_site.serve()
    user, accepted = idle_site.user(), 0
    resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (2_000_000, -1))
    while (
        reply := user.post(
            "/logs/app", content="\n".join(json.dumps({"text": os.urandom(250).hex()}) for _ in range(200))
        )
    ).is_success:
        accepted += 200
    assert (reply.status_code, accepted > 0) == (507, True)
    resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (-1, -1))
    post(user, {"text": "y"})
    assert total(user) == accepted + 1


def test_a_backup_restores_everything(idle_site, tmp_path, postgresql):
    idle_site.serve()
    user = idle_site.user("admin")
    user.ok("PUT", "/connections/db", json={"url": f"sqlite:///{tmp_path}/out.db"})
    user.ok("PUT", "/logs/app/settings", json={"chunk": "1KB"})
    post(user, *({"n": n} for n in range(200)))
    archived(user)
    post(user, {"n": 200})
    user.save("a: {type: read, log: app}\nout: {type: write, input: a, connection: db, table: t}")
    assert idle_site.cli("backup", tmp_path / "backup.tgz").returncode == 0
    assert "is in use" in idle_site.cli("restore", tmp_path / "backup.tgz").stderr
    with closing(Site(tmp_path / "new" / "home", postgresql())) as other:
        assert other.cli("restore", tmp_path / "backup.tgz").returncode == 0
        other.serve()
        user.base_url = f"{other.url}/api/v1"
        assert user.rows(user.wait(user.submit(show=["out"]), "succeeded"), offset=200)[0][0] == 200
        assert (other.home / "secret.key").stat().st_mode & 0o777 == 0o600


def test_a_damaged_backup_restores_nothing(idle_site, tmp_path):
    (tmp_path / "flow.yaml").write_text("version: 1\nname: mine\nnodes:\n  a: {type: sql, query: SELECT 1 AS n}")
    assert idle_site.cli("run", tmp_path / "flow.yaml").returncode == 0
    assert "mine" in idle_site.cli("runs", "list").stdout
    assert idle_site.cli("backup", tmp_path / "backup.tgz").returncode == 0
    whole = (tmp_path / "backup.tgz").read_bytes()
    with closing(Site(tmp_path / "new" / "home", "")) as other:
        for damaged in (whole[: len(whole) // 2], whole[:-8] + bytes(4) + whole[-4:], b"text"):
            (tmp_path / "damaged.tgz").write_bytes(damaged)
            assert "damaged.tgz is not a whole backup" in other.cli("restore", tmp_path / "damaged.tgz").stderr
        assert "mine" not in other.cli("runs", "list").stdout
        assert other.cli("restore", tmp_path / "backup.tgz").returncode == 0
        assert "mine" in other.cli("runs", "list").stdout
