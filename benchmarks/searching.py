"""A search of a log's last 15 minutes, in 1 million synthetic records and in 100 million.

Both logs get ten records a second. The older days are put straight into the archive, a file a day, as compaction
leaves them; the last hour is posted, and stays in the buffer.
"""

import datetime
import json
import shutil
import statistics
import sys
import time
from contextlib import closing
from pathlib import Path

import duckdb
from deltalake import CommitProperties, Transaction, write_deltalake
from measuring import WORK, Targets

from chainwf.connectors.logstore.archive import Archive
from chainwf.connectors.logstore.buffer import Buffer
from chainwf.engines.duckdb import DuckDBEngine

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from sites import Site, eventually

END, RATE = datetime.datetime(2026, 6, 1, 12, tzinfo=datetime.UTC), 10
LAST_HOUR = 3_600 * RATE
HISTORY = f"""SELECT n AS _serial, TIMESTAMPTZ '{END}' - to_milliseconds(({{records}} - n) * 1000 // {RATE}) AS _time,
    epoch(_time)::BIGINT AS time, 'web' || n % 20 AS host, 200 + n % 7 * 50 AS status, _time::DATE AS _day
    FROM range(1, {{records}} - {LAST_HOUR}) t(n)"""


def post(user, log: str, numbers: range, records: int) -> None:
    lines = (
        {"time": int(END.timestamp() - (records - n) / RATE), "host": f"web{n % 20}", "status": 200 + n % 7 * 50}
        for n in numbers
    )
    user.ok("POST", f"/logs/{log}", content="\n".join(map(json.dumps, lines)))


def fill(user, log: str, records: int) -> None:
    user.ok("PUT", f"/logs/{log}/settings", json={"flush": "1ms"})
    post(user, log, range(1), records)
    eventually(lambda: not any(one["buffered"] for one in user.look("/logs") if one["name"] == log))
    user.ok("PUT", f"/logs/{log}/settings", json={"flush": "1d"})
    with closing(Buffer(user.files.with_name("logs"), log)) as buffer, duckdb.connect() as database:
        database.execute("SET TimeZone = 'UTC'")
        done = CommitProperties(app_transactions=[Transaction("chainwf", records - LAST_HOUR)])
        rows = database.sql(HISTORY.format(records=records)).to_arrow_reader()
        write_deltalake(buffer.folder / "archive", rows, mode="append", commit_properties=done)
        buffer.set_notes({"end archive": records - LAST_HOUR, "tidied": time.time()})
        Archive(buffer, str, DuckDBEngine()).roll()
    post(user, log, range(records - LAST_HOUR, records), records)


def seconds_to_search(user, log: str) -> float:
    query = {"text": "status:500", "from": (END - datetime.timedelta(minutes=15)).isoformat()}
    started = time.perf_counter()
    found = user.ok("POST", f"/logs/{log}/search", json=query)
    assert abs(found["page"]["total"] - 900 * RATE / 7) < 1
    return time.perf_counter() - started


def main() -> None:
    shutil.rmtree(folder := WORK / "searching", ignore_errors=True)
    folder.mkdir(parents=True)
    targets, sizes = Targets(), {"small": 1_000_000, "large": 100_000_000}
    with closing(Site(folder / "home", "")) as site:
        site.serve()
        user = site.user()
        for log, records in sizes.items():
            fill(user, log, records)
        small, large = (statistics.median(seconds_to_search(user, log) for _ in range(9)) for log in sizes)
    print(f"  {small:.3f} s in the small log, and {large:.3f} s in the large one")
    targets.at_most("times as long", large / small, 1.5)
    targets.finish()


if __name__ == "__main__":
    main()
