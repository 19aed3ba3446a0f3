import os

import pyarrow.parquet
import pytest
from harness import unordered
from random_workflows import Maker

import chainwf


def outcome(maker, folder, shown, **options):
    result = chainwf.run(maker.workflow, show=shown, **options)
    tables = dict(result) | {path.name: pyarrow.parquet.read_table(path) for path in folder.glob("out*.parquet")}
    rows = {name: t.to_pylist() if name in maker.sorted else unordered(t.to_pylist()) for name, t in tables.items()}
    return {name: (table.schema, rows[name]) for name, table in tables.items()}


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 60))))
def test_chained_equals_unchained(tmp_path, seed):
    maker = Maker(seed, tmp_path)
    names = list(maker.tables)
    everything = outcome(maker, tmp_path, names, chain=False)
    chained = outcome(maker, tmp_path, [names[-1], *maker.chance.sample(names[:-1], seed % 2)])
    assert names[-1] in chained
    assert chained == {name: everything[name] for name in chained}, maker.workflow.text


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 60)) // 8))
def test_spark_equals_duckdb(tmp_path, spark, seed):
    maker = Maker(seed, tmp_path)
    shown = list(maker.tables)[-1:]
    embedded = outcome(maker, tmp_path, shown)
    assert outcome(maker, tmp_path, shown, engine="spark", chain=bool(seed % 5)) == embedded, maker.workflow.text
