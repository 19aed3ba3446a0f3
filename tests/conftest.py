import os
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from json import loads
from pathlib import Path

import clusters
import pytest
import selection
import servers
from harness import Project

from chainwf import NodeError
from chainwf.engines.spark import connection

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(autouse=True)
def _own_home(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("CHAINWF_HOME", str(tmp_path_factory.mktemp("home")))


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """Starts the local Spark that the tests of this process share."""
    hive = {
        "spark.sql.catalogImplementation": "hive",
        "spark.hadoop.javax.jdo.option.ConnectionURL": "jdbc:derby:memory:m;create=true",
    }
    small = {
        "spark.master": "local[2]",
        "spark.sql.shuffle.partitions": "2",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=256m -Xms1g",
        # Sessions then share the code that Spark generates.
        "spark.sql.artifact.isolation.enabled": "false",
    }
    resources = connection.Resources(conf=hive | small)
    try:
        connection.require_spark(resources)
    except NodeError as error:
        pytest.skip(error.message)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CHAINWF_HOME", str(tmp_path_factory.mktemp("spark")))
        return connection.connect(resources)


def _served(name, start=None):
    @pytest.fixture(scope="session", name=name)
    def fixture():
        try:
            with (start or getattr(servers, name))() as given:
                yield given
        except servers.Missing as missing:
            pytest.skip(str(missing))

    return fixture


postgresql, mariadb, mysql, mongodb, s3 = map(_served, ("postgresql", "mariadb", "mysql", "mongodb", "s3"))
hdfs, broker = _served("hdfs", clusters.Hadoop.started), _served("broker", clusters.Kafka.started)


@pytest.fixture
def started():
    """Starts a server for this test alone."""
    with ExitStack() as stack:

        def start(server):
            try:
                return stack.enter_context(server())
            except servers.Missing as missing:
                pytest.skip(str(missing))

        yield start


@pytest.fixture
def engine():
    """A folder of tests that should run on every engine overrides this."""
    return "duckdb"


@pytest.fixture
def project(tmp_path, engine, request):
    if engine == "spark":
        request.getfixturevalue("spark")
    return Project(tmp_path, engine)


@pytest.fixture
def run(project):
    """Runs one component over rows, and gives the rows of one of its ports."""
    return project.component


@pytest.fixture
def data():
    if not (SHARED / "data").is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return SHARED / "data"


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="run only the quick tests, which need no server")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    selection.spread_spark(items)
    if config.option.quick:
        items[:] = selection.quick(items)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"a skip fails in CI: {report.longrepr[2]}"
    return report


@pytest.fixture
def webhook():
    """Keeps what is posted to its `url`, and answers with its `status`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.posts.append(loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(server.status)
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts, server.status, server.url = [], 200, f"http://127.0.0.1:{server.server_port}/hook/s3cr3t"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()
