"""A few rounds of each workload and fault. benchmarks/faults.py runs a thousand."""

import os
import sys
from functools import partial

import psycopg
import pytest
import servers
from harness import thorough
from sites import eventually

from faults.batch import Batch
from faults.databases import Servers
from faults.intake import RECORDS_IN_A_POST, Intake
from faults.report import Report
from faults.sinks import SINKS, in_postgresql
from faults.stream import Stream
from faults.workers import Workers
from faults.workload import KILL

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux can limit the files of another process"),
    pytest.mark.xdist_group("stores"),
]

SEED = os.environ.get("FAULT_SEED", "1")
SLOW_SINKS = ("gzip", "parquet", "mysql", "opensearch", "s3_file")
SHARED_SERVERS = ("mariadb", "mongodb", "s3", "broker")


@pytest.fixture(scope="module")
def own_servers():
    with Servers() as own:
        yield own


@pytest.fixture
def suffer(tmp_path, own_servers, request):
    """Strikes a workload with each of its faults, and with more `kills`. Gives the report."""
    own_servers.borrowed = {name: partial(request.getfixturevalue, name) for name in SHARED_SERVERS}

    def suffer(make, rounds=1, kills=0):
        workload = make(tmp_path, own_servers, report := Report(), SEED)
        faults = [*workload.faults * rounds, *[KILL] * kills]
        try:
            workload.suffer(faults)
        except servers.Missing as missing:
            pytest.skip(str(missing))
        assert report.struck.total() == len(faults), report.problems
        return report

    return suffer


def require_unharmed(report):
    assert (report.problems, report.lost, report.doubled) == ([], 0, 0)
    assert report.compared


@pytest.mark.parametrize("sink", [thorough(sink) if sink in SLOW_SINKS else sink for sink in SINKS])
def test_a_batch_run(suffer, sink):
    require_unharmed(suffer(partial(Batch, sink)))


@pytest.mark.parametrize("kills", [8, thorough(50)])
def test_a_stream_with_windows(suffer, kills):
    require_unharmed(suffer(Stream, kills=kills))


@pytest.mark.parametrize("kills", [4, thorough(50)])
def test_intake_with_roll_over_and_compaction(suffer, kills):
    require_unharmed(suffer(Intake, kills=kills))


@pytest.mark.parametrize("kills", [1, thorough(25)])
@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_a_server_with_two_workers(suffer, database, kills):
    require_unharmed(suffer(partial(Workers, database), kills=kills))


def spoil(file):
    """Loses its last two rows, and doubles its first."""
    lines = file.read_text().splitlines(keepends=True)
    file.write_text("".join([*lines[:-2], lines[1]]))


class SpoiltBatch(Batch):
    def read(self):
        spoil(self.folder / f"{self.target}.csv")
        return super().read()


class SpoiltWorkers(Workers):
    def finish(self):
        spoil(self.user.files / "all.csv")
        super().finish()


class SpoiltStream(Stream):
    """Its first window gets the row 1 twice and no row 2, so it has the right count."""

    def start(self):
        super().start()
        lines = (file := self.folder / "in.jsonl").read_text().splitlines(keepends=True)
        file.write_text("".join([*lines[:2], lines[1], *lines[3:]]))


class SpoiltIntake(Intake):
    """One log gets a record again, and the table loses the first post."""

    def finish(self):
        eventually(lambda: in_postgresql(self.database, "copies"))
        self.site.admin.ok("POST", "/logs/plain", content='{"n": 0}')
        with psycopg.connect(self.database) as connection:
            connection.execute("DELETE FROM copies WHERE n < %s", (RECORDS_IN_A_POST,))
        super().finish()


@pytest.mark.parametrize(
    ("make", "kills", "lost", "doubled"),
    [
        pytest.param(partial(SpoiltBatch, "csv"), 0, 2, 1, id="batch"),
        # A row in the file, the folder and the table, and two of the totals.
        pytest.param(SpoiltStream, 0, 5, 5, id="stream"),
        pytest.param(SpoiltIntake, 0, RECORDS_IN_A_POST, 1, id="intake", marks=pytest.mark.thorough),
        pytest.param(partial(SpoiltWorkers, "sqlite"), 1, 2, 1, id="workers", marks=pytest.mark.thorough),
    ],
)
def test_a_planted_loss_and_doubling_are_counted(suffer, make, kills, lost, doubled):
    report = suffer(make, rounds=0, kills=kills)
    assert (report.lost, report.doubled) == (lost, doubled)
    assert report.problems
