from contextlib import closing

import pyarrow as pa
import pyarrow.parquet as pq

from chainwf.core.plan.relations import Statement, Stored
from chainwf.core.plan.schema import INTEGER, Column, Schema
from chainwf.engines.duckdb import DuckDBEngine


def test_a_stored_result_is_read_from_its_file(tmp_path):
    pq.write_table(pa.table({"n": [1, 2]}), file := tmp_path / "rows.parquet")
    with closing(DuckDBEngine()) as engine:
        assert engine.values(Statement.of(Stored(file, Schema.of([Column("n", INTEGER)]), 2))) == [(1,), (2,)]
