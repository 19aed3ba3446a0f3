"""Against a real name node and data node."""

import threading
from contextlib import closing
from getpass import getuser
from socketserver import TCPServer

import pytest
from clusters import Hadoop
from harness import tuples

from chainwf.connectors.files.remote import Location
from chainwf.core import remote_path

pytestmark = pytest.mark.xdist_group("hdfs")
ROWS = "a: {type: sql, query: \"SELECT range AS n, 'é ' || range % 2 AS odd FROM range(5)\"}\n"


@pytest.fixture
def lake(hdfs, monkeypatch):
    monkeypatch.setenv("CHAINWF_CONNECTION_LAKE", url := hdfs.folder())
    return Location.of_url(url).remote


@pytest.mark.parametrize(
    "target", ["a.csv", "a.jsonl.gz", "a.parquet", "a.xlsx", "a, partition_by: [odd]", "a, format: delta"]
)
def test_what_is_written_twice_is_read_once(project, lake, target):
    for _ in range(2):
        project.run(f"{ROWS}out: {{type: write, input: a, connection: lake, path: {target}}}")
    rows = project.rows(f"out: {{type: read, connection: lake, path: {target.partition(', part')[0]}}}")
    assert sorted(tuples(rows)) == [(n, f"é {n % 2}") for n in range(5)]


def test_other_clients_see_a_whole_file_and_no_draft(project, hdfs, lake):
    project.run(f"{ROWS}out: {{type: write, input: a, path: '{lake}/a.csv'}}")
    assert [status.path for status in hdfs.client.list_status(lake.path)] == [f"{lake.path}/a.csv"]
    with closing(hdfs.client.read(f"{lake.path}/a.csv")) as file:
        assert file.read().decode().splitlines()[:2] == ["n,odd", "0,é 0"]


def test_faults_get_one_line(project, hdfs, lake):
    assert "no file matches" in project.error("out: {type: read, connection: lake, path: none.csv}").message
    (lake / "a.csv").write_bytes(b"n\n1\n")
    problem = project.failure(f"{ROWS}out: {{type: write, input: a, connection: lake, path: a.csv/b.csv}}")
    assert "is not a directory" in problem.message and "\tat " not in problem.message
    project.write(f"{ROWS}out: {{type: write, input: a, path: 'hdfs://guest@{hdfs.url[7:]}{lake.path}/b.csv'}}")
    assert "Permission denied: user=guest" in project.cli("run", "flow.yaml").stderr


def test_a_file_that_cannot_be_finished_is_sent_again(hdfs, lake, monkeypatch):
    left_open, send = [], remote_path._send

    def stall(file, draft):
        if left_open:
            monkeypatch.setattr(remote_path, "_send", send)
        left_open.append(hdfs.client.create(draft.path))
        left_open[-1].write(b"part")
        raise OSError("Failed to complete file in time")

    monkeypatch.setattr(remote_path, "_send", stall)
    (lake / "a.txt").write_bytes(b"whole")
    assert [(one.path, one.length) for one in hdfs.client.list_status(lake.path)] == [(f"{lake.path}/a.txt", 5)]


@pytest.mark.thorough
def test_a_file_is_written_just_after_a_data_node_has_died(hdfs):
    """The shared cluster is asked for only to skip without the jars."""
    with Hadoop.started(data_nodes=2) as hadoop:
        lake = Location.of_url(hadoop.folder()).remote
        hadoop.kill("data0")
        (lake / "a.txt").write_bytes(b"whole")
        assert {file.name: file.read_bytes() for file in lake.iterdir()} == {"a.txt": b"whole"}


def test_each_url_signs_in_as_its_own_user(hdfs, lake):
    hdfs.client.mkdirs(lake.path, 0o777, True)
    for name, account in {"a": "ann@", "b": "", "c": "cem@", "d": "ann@"}.items():
        url = f"hdfs://{account}{hdfs.url[7:]}{lake.path}/{name}?dfs.client.socket-timeout={ord(name)}000"
        Location.of_url(url).remote.write_bytes(b"x")
    assert [status.owner for status in hdfs.client.list_status(lake.path)] == ["ann", getuser(), "cem", "ann"]


@pytest.mark.parametrize("path", ["a.csv", "a, format: delta"])
def test_a_name_node_that_hangs_up_is_not_asked_for_minutes(project, monkeypatch, path):
    calls = []
    with TCPServer(("127.0.0.1", 0), lambda *call: calls.append(call)) as node:
        threading.Thread(target=node.serve_forever, args=(0.02,), daemon=True).start()
        monkeypatch.setenv("CHAINWF_CONNECTION_LAKE", f"hdfs://127.0.0.1:{node.server_address[1]}/data")
        assert "lake:a" in project.error(f"out: {{type: read, connection: lake, path: {path}}}").message
        node.shutdown()
    assert 0 < len(calls) < 15  # By default, the library tries 15 times.
