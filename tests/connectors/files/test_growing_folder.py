"""A stream adds files to a folder in place. A crash at any step must neither lose nor double a batch."""

import pyarrow.dataset
import pytest

from chainwf.connectors.files import atomic, folder_sinks, manifest
from chainwf.connectors.files.folder_sinks import FolderSink, GrowingFolder
from chainwf.core.plan.engine import FileTarget
from chainwf.core.plan.relations import Statement
from chainwf.core.sql import trees
from chainwf.engines.duckdb import DuckDBEngine


class Batches:
    def __init__(self, folder):
        self.folder, self.revision, self.engine = folder, "", DuckDBEngine()
        self.first = FolderSink(FileTarget(folder, "parquet", partition_by=("part",)), "replace", folder.parent)
        self.write(0, self.first)
        self.restart()

    def restart(self):
        self.sink = self.first.streaming(False)

    def write(self, number, sink=None):
        sink, token = sink or self.sink, f"batch {number}"
        rows = Statement(trees.select("SELECT $n AS n, range AS part FROM range(2)", n=trees.literal(number)), {})
        with self.engine.session() as session:
            sink.prepare(session, rows, session.describe(rows))
        assert sink.stands_at(self.revision, token)
        sink.commit(token)
        self.revision = sink.revision()

    def numbers(self):
        on_disk = sorted(str(path.relative_to(self.folder)) for path in self.folder.rglob("*.parquet"))
        assert sorted(manifest.read(self.folder).files) == on_disk
        return sorted(pyarrow.dataset.dataset(self.folder).to_table()["n"].to_pylist())


@pytest.fixture
def batches(tmp_path, monkeypatch):
    monkeypatch.setattr(folder_sinks, "_FILES_LOOKED_AT_A_COMMIT", 2)
    batches = Batches(tmp_path / "out")
    for number in range(1, 6):
        batches.write(number)
    return batches


@pytest.mark.parametrize("step", [(atomic, "replace_folder"), (manifest, "add"), (GrowingFolder, "_move_in")])
def test_a_batch_that_is_repeated_after_a_crash_arrives_once(batches, step):
    usual = getattr(*step)

    def fatal(*arguments):
        usual(*arguments)
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(*step, fatal)
        batches.write(6)
    batches.restart()
    batches.write(6)
    batches.write(7)
    assert batches.numbers() == sorted([*range(8)] * 2)
    assert not list(batches.folder.parent.glob(".chainwf-commit-*"))


def test_a_note_that_was_cut_short_is_passed_over(batches):
    with (batches.folder / manifest.ADDITIONS).open("a") as file:
        file.write('\n{"version": 1, "after": "ba')
    batches.write(6)
    assert batches.numbers() == sorted([*range(7)] * 2)


def test_a_removed_file_is_noticed_within_a_few_batches(batches):
    next(batches.folder.rglob("*.parquet")).unlink()
    with pytest.raises(AssertionError):
        for number in range(6, 16):
            batches.write(number)


def test_a_batch_run_appends_to_all_that_a_stream_has_added(batches):
    batches.write(
        6, FolderSink(FileTarget(batches.folder, "parquet", partition_by=("part",)), "append", batches.folder)
    )
    assert batches.numbers() == sorted([*range(7)] * 2)
