"""A real master, two workers and a Connect server, all on loopback.

Their Python has no chainwf, and they cannot see the client's files. nginx adds TLS, and the server asks for a token.
"""

import collections
import csv
import subprocess
import sysconfig
import venv
from contextlib import ExitStack
from pathlib import Path

import pytest
from clusters import Spark
from harness import Project
from servers import Missing, certificate, nginx
from sites import free_port

import chainwf

pytestmark = pytest.mark.xdist_group("cluster")

# Each call notes its worker, and the first ones wait until the test has killed one of those.
STALLING = """
import os, pathlib, time
HERE = pathlib.Path({folder!r})

def stall(batch):
    (HERE / f"busy-{{os.getsid(0)}}").touch()
    while not (HERE / "killed").exists():
        time.sleep(0.05)
    return batch
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    hidden, bare, port = tmp_path_factory.mktemp("client"), tmp_path_factory.mktemp("python"), free_port()
    venv.create(bare, symlinks=True)
    next(bare.glob("lib/*/site-packages")).joinpath("libraries.pth").write_text(sysconfig.get_path("purelib"))
    assert subprocess.run([bare / "bin/python", "-c", "import chainwf"], capture_output=True).returncode
    (events := tmp_path_factory.mktemp("events")).chmod(0o777)
    conf = {"connect.authenticate.token": "t0ken-t0ken", "eventLog.enabled": "true", "eventLog.dir": events}
    conf |= {"eventLog.compress": "false"}
    with ExitStack() as stack:
        try:
            spark = stack.enter_context(Spark.started(python=bare / "bin/python", blind_to=[hidden], **conf))
            spark.certificate, key = certificate(hidden)
            server = f"""listen 127.0.0.1:{port} ssl http2; ssl_certificate {spark.certificate}; ssl_certificate_key {key};
                client_max_body_size 0; location / {{ grpc_pass grpc://127.0.0.1:{spark.port}; grpc_read_timeout 1d; }}"""
            stack.enter_context(nginx(server, port))
        except Missing as missing:
            pytest.skip(str(missing))
        spark.hidden, spark.events, spark.bare = hidden, events, bare
        spark.secure_url = f"sc://localhost:{port}/;use_ssl=true;token=t0ken-t0ken"
        yield spark


@pytest.fixture
def client(cluster, request, monkeypatch):
    project = Project(cluster.hidden / request.node.name[:40], "spark")
    project.folder.mkdir(exist_ok=True)
    monkeypatch.setenv("CHAINWF_HOME", str(cluster.hidden / "home"))
    monkeypatch.setenv("GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", str(cluster.certificate))
    return project


def blocked(project):
    hits = collections.Counter(line.split()[0] for line in (project / "data/synthetic-access.log").open())
    return [["client", "hits"], *([client, str(n)] for client, n in hits.most_common() if n > 100)]


def test_check_says_what_the_executors_lack(cluster, client):
    client.put("f.py", "import os, numpy, no_such_library.part\ndef f(batch): return batch")
    client.write("a: {type: sql, query: SELECT 1}\nb: {type: python, input: a, function: 'f.py:f'}")
    (old := next(cluster.bare.glob("lib/*/site-packages")) / "duckdb-1.1.0.dist-info").mkdir()
    (old / "METADATA").write_text("Name: duckdb\nVersion: 1.1.0\n")
    outcome = client.cli("check", "flow.yaml", "--remote", cluster.secure_url)
    (old / "METADATA").unlink()
    old.rmdir()
    assert outcome.returncode == 2
    assert "no module 'no_such_library'" in outcome.stderr and "numpy" not in outcome.stderr
    assert "the executors have duckdb 1.1.0, and chainwf needs" in outcome.stderr


@pytest.mark.parametrize("fault", ["token", "certificate", "TLS"])
def test_a_refused_connection_gets_a_short_message(cluster, client, monkeypatch, fault):
    url = cluster.secure_url.replace("t0ken-", "wr0ng-") if fault == "token" else cluster.secure_url
    if fault == "certificate":
        monkeypatch.delenv("GRPC_DEFAULT_SSL_ROOTS_FILE_PATH")
    url = url.replace("use_ssl=true;", "") if fault == "TLS" else url
    outcome = client.cli("run", client.write("a: {type: sql, query: SELECT 1}"), "--remote", url)
    assert outcome.returncode and fault in outcome.stderr
    assert "t0ken" not in outcome.stderr and len(outcome.stderr) < 600


@pytest.mark.thorough
def test_a_shared_file_system_needs_no_staging_area(cluster, client, tmp_path, monkeypatch):
    monkeypatch.setenv("CHAINWF_HOME", str(tmp_path / "home"))
    (project := Project(tmp_path, "spark")).cli("new", "fireware", "sample")
    outcome = project.cli("run", "sample/workflow.yaml", "--remote", cluster.secure_url)
    assert outcome.returncode == 0, outcome.stderr
    assert list(csv.reader((project / "sample/out/blocked.csv").open())) == blocked(project / "sample")


@pytest.mark.thorough
def test_one_process_uses_a_cluster_and_then_a_local_spark(cluster, spark, tmp_path):
    (tmp_path / "a.csv").write_text("n\n1\n2\n")
    flow = chainwf.Workflow("nodes: {out: {type: read, path: a.csv}}", tmp_path)
    for remote in (f"sc://localhost:{cluster.port}/;token=t0ken-t0ken", None):
        assert sorted(chainwf.run(flow, engine="spark", remote=remote, show="out")["out"]["n"].to_pylist()) == [1, 2]


def test_a_template_runs_with_nothing_shared_and_survives_the_loss_of_a_worker(cluster, client, s3):
    client.cli("new", "fireware", ".")
    client.put("f.py", STALLING.format(folder=str(cluster.path)))
    stall = "  stalled: {type: python, input: requests, function: 'f.py:stall', partitions: 4}\n"
    client.put("flow.yaml", (client / "workflow.yaml").read_text().replace("input: requests", "input: stalled") + stall)

    def busy():
        assert run.poll() is None
        return [name for name, worker in cluster.running.items() if (cluster.path / f"busy-{worker.pid}").exists()]

    with client.start("run", "flow.yaml", "--remote", cluster.secure_url, "--staging", s3()) as run:
        try:
            cluster.wait_until(lambda: run.poll() is not None or busy())
            assert run.poll() is None, run.stderr.read()
            cluster.kill(busy()[0])
        finally:
            (cluster.path / "killed").touch()
        assert run.wait(240) == 0, run.stderr.read()
    assert list(csv.reader((client / "out/blocked.csv").open())) == blocked(client)
    logs = [path for folder in (cluster.path, cluster.events) for path in Path(folder).rglob("*") if path.is_file()]
    logs = [path for path in logs if path.suffix == ".log" or path.name.startswith(("std", "events"))]
    assert len(logs) > 6 and not [path for path in logs if b"s3cr3t" in path.read_bytes()]
