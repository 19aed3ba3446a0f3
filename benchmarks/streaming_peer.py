"""The streaming benchmark's job in Bytewax, with recovery on. It runs in an environment of its own."""

import csv
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import bytewax.operators as op
import orjson
from bytewax.connectors.files import FileSink, FileSource
from bytewax.dataflow import Dataflow
from bytewax.operators.windowing import EventClock, TumblingWindower, fold_window
from bytewax.recovery import RecoveryConfig, init_db_dir
from bytewax.testing import run_main

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
REGIONS, CATEGORIES = (dict(csv.reader(Path(name).read_text().splitlines())) for name in ("users.csv", "sites.csv"))


def joined(lines: list[str]) -> list[tuple[str, tuple[datetime, int]]]:
    return [
        (f"{REGIONS[row['user']]},{CATEGORIES[row['site']]}", (datetime.fromisoformat(row["time"]), row["bytes"]))
        for row in map(orjson.loads, lines)
        if row["bytes"] >= 500
    ]


flow = Dataflow("traffic")
rows = op.flat_map_batch("join", op.input("read", flow, FileSource(sys.argv[1], batch_size=10_000)), joined)
windows = fold_window(
    "window",
    rows,
    EventClock(lambda row: row[0], timedelta(seconds=10)),
    TumblingWindower(timedelta(minutes=1), EPOCH),
    lambda: (0, 0),
    lambda total, row: (total[0] + 1, total[1] + row[1]),
    lambda a, b: (a[0] + b[0], a[1] + b[1]),
    ordered=False,
)
lines = op.map("line", windows.down, lambda w: (w[0], f"{w[1][0] * 60},{w[0]},{w[1][1][0]},{w[1][1][1]}"))
Path("theirs.csv").write_text("")
op.output("write", lines, FileSink(Path("theirs.csv")))
with tempfile.TemporaryDirectory(dir=".") as folder:
    init_db_dir(Path(folder), 1)
    run_main(flow, epoch_interval=timedelta(seconds=1), recovery_config=RecoveryConfig(Path(folder)))
