"""Files over HTTP, and in a real S3 store."""

import gzip
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import pyarrow as pa
import pytest
from web_stubs import web_server

import chainwf
from chainwf.connectors.files import leases
from chainwf.connectors.files.remote import Location
from chainwf.core.remote_path import copy

pytestmark = pytest.mark.xdist_group("stores")

ROWS = [{"n": 1}, {"n": 2}]
PACKED = gzip.compress(b"n\n1\n") + gzip.compress(b"2\n")
ZSTD = pa.compress(b"n\n1\n2\n", "zstd", asbytes=True)
ENCODED = [
    ("a.csv.gz", "gzip", PACKED),
    ("a.csv.gz", "x-gzip", gzip.compress(PACKED)),
    ("a.csv.gz", "identity", PACKED),
    ("a.csv", "gzip,aws-chunked", PACKED),
    ("a.csv.zst", "zstd", ZSTD),
    ("a.csv.zst", "gzip", gzip.compress(ZSTD)),
]


def test_a_file_served_with_a_content_encoding_is_read_whole(project, run):
    served = [*ENCODED, ("a.csv", "gzip", PACKED[:-10])]

    def answer(request):
        _, encoding, body = served[int(request.path.split("/")[1])]
        return 200, {"content-encoding": encoding}, body

    with web_server(answer) as host:
        for number, (name, _, _) in enumerate(ENCODED):
            assert run("read", path=f"http://{host}/{number}/{name}") == ROWS
        assert "is damaged" in project.error(f"a: {{type: read, path: 'http://{host}/{len(ENCODED)}/a.csv'}}").message


def test_an_object_with_a_content_encoding_is_read(run, connect):
    system, root = Location.under("db", connect("s3"), "").store
    for name in ("a.csv.gz", "b.csv"):
        with system.open_output_stream(f"{root}/{name}", None, metadata={"Content-Encoding": "gzip"}) as stream:
            stream.write(PACKED)
        assert run("read", connection="db", path=name) == ROWS


def test_a_paths_query_string_joins_the_connections(project, run, monkeypatch):
    heard = []

    def answer(request):
        heard.append(request.path)
        return (302, {"location": "/elsewhere"}, b"") if "moved" in request.path else (200, {}, b"n\n1\n2\n")

    with web_server(answer) as host:
        monkeypatch.setenv("CHAINWF_CONNECTION_WEB", f"http://{host}/api?key=k")
        for path, sent in {
            "a b.csv?day=1&q=x%26y é#": "/api/a%20b.csv?key=k&day=1&q=x%26y%20%C3%A9%23",
            "items/?under=../a/&from=s3://b/": "/api/items/?key=k&under=../a/&from=s3://b/",
            "?page=2": "/api?key=k&page=2",
        }.items():
            assert run("read", connection="web", path=path, **({} if ".csv" in path else {"format": "csv"})) == ROWS
            assert heard[-1] == sent
        for path, reason in {"a.csv?key=": "sets 'key' itself", "../a?b": "leads outside", "?moved": "302"}.items():
            assert reason in project.error(f"a: {{type: read, connection: web, path: '{path}'}}").message
    assert "/elsewhere" not in heard


@pytest.mark.parametrize("account", ["k:s@lake?", "lake?access_key=k&secret_key=s&"])
def test_delta_is_given_the_session_token(project, monkeypatch, account):
    heard = set()

    def answer(request):
        heard.add((request.headers["x-amz-security-token"], "Credential=k/" in request.headers["authorization"]))
        return 403, {}, b""

    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    with web_server(answer) as host:
        monkeypatch.setenv(
            "CHAINWF_CONNECTION_DB", f"s3://{account}session_token=a+b/c==&endpoint_override=http://{host}"
        )
        project.error("a: {type: read, connection: db, path: t, format: delta}")
    assert heard == {("a+b/c==", True)}


def test_a_delta_table_is_where_its_name_says(run, connect):
    location = Location.under("db", connect("s3"), "")
    run("write", ROWS, connection="db", path="a #1 é?", format="delta")
    assert {info.path.split("/")[2] for info in location.listed()} == {"a #1 é?"}
    assert run("read", connection="db", path="a #1 é?", format="delta") == ROWS


class Watched:
    """A file system whose uploads report each write, with the bytes that are not known to be sent."""

    type_name = "s3"

    def __init__(self, system, on_write):
        self.system, self.on_write, self.unsent = system, on_write, 0

    def open_output_stream(self, path, compression):
        self.stream = self.system.open_output_stream(path, compression)
        return self

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.stream.close()

    def write(self, chunk):
        self.unsent += self.stream.write(chunk)
        self.on_write(self.unsent)

    def flush(self):
        self.stream.flush()
        self.unsent = 0


def test_an_upload_waits_for_its_parts_and_an_interrupt_publishes_no_half(connect, tmp_path, monkeypatch):
    location, unsent = Location.under("db", connect("s3"), "a.csv"), []
    system, path = location.store
    (tmp_path / "a").write_bytes(content := os.urandom(6 * 2**20))

    def on_write(size):
        unsent.append(size)
        if len(unsent) == 2:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    target = replace(location.remote, system=Watched(system, on_write))
    monkeypatch.setattr("chainwf.core.remote_path._MAX_UNSENT_BYTES", 2 * 2**20)
    with suppress(KeyboardInterrupt):
        copy(tmp_path / "a", target)
    assert (system.open_input_file(path).read() == content, max(unsent)) == (True, 2 * 2**20)


def test_appends_to_one_folder_at_the_same_time_all_count(project, run, connect):
    connect("s3")
    flows = [
        project.write(
            f"a: {{type: values, rows: [{{n: {n}}}]}}\nb: {{type: write, input: a, connection: db, path: t, mode: append}}",
            f"{n}.yaml",
        )
        for n in range(4)
    ]
    with ThreadPoolExecutor(len(flows)) as pool:
        list(pool.map(chainwf.run, flows))
    assert sorted(row["n"] for row in run("read", connection="db", path="t")) == [0, 1, 2, 3]


def test_a_dead_writers_lease_expires(connect, monkeypatch):
    system, root = Location.under("db", connect("s3"), "t").store
    assert leases.Lease(system, root, "dead").take()
    assert not leases.Lease(system, root, "next").take()
    monkeypatch.setattr(leases, "LEASE_SECONDS", 0)
    assert leases.Lease(system, root, "next").take()


def test_an_incremental_run_reads_new_objects_and_writes_changed_partitions(project, connect):
    system, root = Location.under("db", connect("s3"), "").store
    text = """
        a: {type: read, connection: db, path: in}
        w: {type: write, input: a, connection: db, path: out, partition_by: [k]}
    """

    def night(**objects):
        for name, row in objects.items():
            with system.open_output_stream(f"{root}/in/{name}.csv") as stream:
                stream.write(f"k,n\n{row}\n".encode())
        read = project.run(text, incremental=True).counts["a"]["read"]
        found = system.get_file_info(pa.fs.FileSelector(f"{root}/out", recursive=True))
        return read, {info.path.split("/")[-2]: info.base_name for info in found if info.extension == "parquet"}

    _, before = night(one="a,1", two="b,2", three="c,3")
    system.delete_file(f"{root}/in/three.csv")
    read, after = night(two="b,20")
    assert (read, sorted(after), after["k=a"]) == (1, ["k=a", "k=b"], before["k=a"])
    assert project.rows("out: {type: read, connection: db, path: out}") == [{"k": "a", "n": 1}, {"k": "b", "n": 20}]
