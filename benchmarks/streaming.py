"""A stream's throughput against Bytewax, its latency under steady load, and its memory over a long stream.

The job parses JSON, filters, joins two tables and aggregates by window, with checkpoints on.
"""

import datetime
import json
import shutil
import statistics
import subprocess
import sys
import threading
import time
from pathlib import Path

from measuring import CHAINWF, WORK, Targets, compare, environment, generate, once, python_with

from chainwf.connectors.files.folder_sinks import FolderSink
from chainwf.core.plan.engine import FileTarget
from chainwf.core.plan.relations import Statement
from chainwf.core.sql import trees
from chainwf.engines.duckdb import DuckDBEngine

FOLDER = WORK / "streaming"
RECORDS, RATE = 5_000_000, 35_000
REQUESTS = """SELECT strftime(TIMESTAMP '2026-01-05' + to_microseconds(n * 2_000), '%Y-%m-%dT%H:%M:%S.%fZ') AS time,
    'u' || hash(n) % 10_000 AS "user",
    's' || hash(n, 1) % 500 AS site, hash(n, 2) % 5_000 AS bytes FROM range({}) t(n)"""
JOINS = """nodes:
  requests: {type: read, path: INPUT, follow: true}
  users: {type: read, path: users.csv}
  sites: {type: read, path: sites.csv}
  useful: {type: where, input: requests, condition: bytes >= 500}
  with_user: {type: join, left: useful, right: users, keys: [user]}
  with_site: {type: join, left: with_user, right: sites, keys: [site]}
"""
WINDOWS = """  windows:
    type: window
    input: with_site
    time: time
    size: SIZE
    keys: [region, category]
    aggregates: {requests: count(*), bytes: sum(bytes)}
  named: {type: sql, query: "SELECT epoch(window_start)::BIGINT, region, category, requests, bytes FROM windows"}
  out: {type: write, input: named, path: ours.csv, header: false}
"""
ENDS = {
    "each joined row": "  out: {type: write, input: with_site, path: results.jsonl}",
    "each window": WINDOWS.replace("SIZE", "250ms").partition("  named:")[0]
    + """  named: {type: derive, input: windows, columns: {sent: epoch(window_end)}}
  out: {type: write, input: named, path: results.jsonl}""",
}


def ours(file: str, end: str = WINDOWS.replace("SIZE", "1m")) -> list[str]:
    (FOLDER / f"{file}.yaml").write_text(JOINS.replace("INPUT", file) + end)
    return [*CHAINWF, "run", f"{file}.yaml", "--stream", "--reset"]


def requests(count: int) -> str:
    generate(FOLDER / f"{count}.jsonl", REQUESTS.format(count), "(FORMAT json)")
    return f"{count}.jsonl"


def latencies(end: str, rate: int, seconds: float, warming: float, *options: str) -> list[float]:
    """From when a record is appended, or a window ends, to when its result can be read. Records come every 2 ms."""
    source, output, found = FOLDER / "live.jsonl", FOLDER / "results.jsonl", list[float]()
    output.unlink(missing_ok=True)

    def lines(count: int) -> bytes:
        now = time.time()
        stamp = datetime.datetime.fromtimestamp(now, datetime.UTC).isoformat(timespec="microseconds")
        line = f'{{"time":"{stamp}","user":"u%d","site":"s%d","bytes":%d,"sent":{now:.6f}}}\n'
        return "".join(line % (n * 131 % 10_000, n * 7 % 500, 450 + n * 71 % 500) for n in range(1, count + 1)).encode()

    def produce() -> None:
        with source.open("ab", buffering=0) as file:
            sent = 0
            while (elapsed := time.monotonic() - started) < warming + seconds:
                file.write(lines(due := int(elapsed * rate) - sent))
                sent += due
                time.sleep(0.002)

    source.write_bytes(lines(10))
    command = [*ours(source.name, ENDS[end]), *options]
    with subprocess.Popen(command, cwd=FOLDER, env=environment(), stderr=subprocess.DEVNULL) as process:
        while not output.exists():
            time.sleep(0.1)
        started, rest = time.monotonic(), b""
        (producer := threading.Thread(target=produce)).start()
        with output.open("rb", buffering=0) as file:
            while producer.is_alive():
                *whole, rest = (rest + file.readall()).split(b"\n")
                now = time.time()
                if time.monotonic() - started > warming:
                    found += [now - json.loads(line)["sent"] for line in whole[:: max(1, rate // 1_000)]]
                time.sleep(0.001)
        process.terminate()
    middle, high = statistics.median(found), statistics.quantiles(found, n=100)[98]
    print(f"  {end}, at {rate:,} records a second: median {middle * 1000:.1f} ms, 99th percentile {high * 1000:.1f} ms")
    return [middle, high]


def folder_commits(batches: int) -> tuple[float, float]:
    """The mean seconds of the first and of the last 500, each with the checks that a stream makes."""
    shutil.rmtree(folder := FOLDER / "growing", ignore_errors=True)
    first = FolderSink(FileTarget(folder, "parquet"), "replace", FOLDER)
    sinks, taken = [first, *[first.streaming(False)] * batches], []
    rows = Statement(trees.select("SELECT range AS n FROM range(100)"), {})
    with DuckDBEngine().session() as session:
        schema, revision = session.describe(rows), ""
        for number, sink in enumerate(sinks):
            started = time.perf_counter()
            sink.prepare(session, rows, schema)
            assert sink.stands_at(revision, f"batch {number}")
            sink.commit(f"batch {number}")
            revision = sink.revision()
            taken.append(time.perf_counter() - started)
    assert len(list(folder.glob("*.parquet"))) == len(sinks)
    return statistics.mean(taken[1:501]), statistics.mean(taken[-500:])


def main(parts: list[str]) -> None:
    targets = Targets()
    generate(FOLDER / "users.csv", "SELECT 'u' || n AS \"user\", 'r' || n % 12 AS region FROM range(10_000) t(n)")
    generate(FOLDER / "sites.csv", "SELECT 's' || n AS site, 'c' || n % 7 AS category FROM range(500) t(n)")
    if "throughput" in parts:
        python, file = python_with("bytewax", ["bytewax==0.21.1", "orjson"]), requests(RECORDS)
        script = str(Path(__file__).resolve().with_name("streaming_peer.py"))
        theirs, figure = compare(
            {"Bytewax": [str(python), script, file], "chainwf": [*ours(file), "--final"]}, FOLDER, 1
        ).values()
        targets.same_rows(FOLDER / "ours.csv", FOLDER / "theirs.csv")
        targets.at_least("times Bytewax's throughput", theirs.seconds / figure.seconds, 1.5)
        targets.at_least("thousand records a second", RECORDS / figure.seconds / 1000, 150)
        longer = once([*ours(requests(10 * RECORDS)), "--final"], FOLDER)
        targets.at_most(
            f"times the memory on ten times the records ({longer.megabytes:.0f} MB)",
            longer.megabytes / figure.megabytes,
            1.2,
        )
    for end in ENDS if "latency" in parts else ():
        middle, high = latencies(end, RATE, 30, 3)
        targets.at_most("median ms", middle * 1000, 20 if "window" in end else 10)
        targets.at_most("99th percentile ms", high * 1000, 100 if "window" in end else 50)
    if "folder" in parts:
        first, last = folder_commits(10_000)
        print(f"  a batch's write to a folder: {first * 1000:.1f} ms at first, and {last * 1000:.1f} ms at the end")
        targets.at_most("times as long after 10,000 batches", last / first, 1.2)
    if "spark" in parts and shutil.which("java"):
        print("On a local Spark")
        latencies("each joined row", RATE, 60, 30, "--engine", "spark")
    targets.finish()


if __name__ == "__main__":
    main(sys.argv[1:] or ["throughput", "latency", "folder", "spark"])
