"""A generated column and a group by over synthetic mobile requests: chained, unchained, and by other tools."""

import argparse
import subprocess
from pathlib import Path

from measuring import CHAINWF, WORK, Command, Targets, compare, duckdb_command, environment, generate, python_with

REQUESTS = """
SELECT printf('07%09d', hash(n) % 1000000) AS phone,
    TIMESTAMP '2026-01-01' + to_milliseconds(n * 10) AS time,
    printf('http://site%d.example/page/%d', hash(n, 1) % 1000, hash(n, 2) % 100000) AS url,
    CAST(hash(n, 3) % 50000 AS BIGINT) AS bytes
FROM range({rows}) t(n)"""
WORKFLOW = """
params: {out: chained}
nodes:
  requests: {type: read, path: requests.parquet}
  with_site:
    type: derive
    input: requests
    columns:
      site: split_part(url, '/', 3)
  per_site:
    type: group_by
    input: with_site
    keys: [site]
    aggregates:
      hits: count(*)
      bytes: sum(bytes)
  report: {type: write, input: per_site, path: "${out}.csv"}
"""
BY_HAND = """COPY (SELECT split_part(url, '/', 3) AS site, count(*) AS hits, sum(bytes) AS bytes
    FROM 'requests.parquet' GROUP BY site) TO 'duckdb.csv'"""
PEERS = ["flowfile==0.23.3", "pyspark==4.3.0"]


def peer_commands(folder: Path) -> dict[str, Command]:
    """The peers get an environment of their own, since Flowfile pins many versions. PySpark needs Java."""
    python = python_with("peers", PEERS)
    quiet = ["FLOWFILE_TELEMETRY=0", "FEATURE_FLAG_AI=0", "FLOWFILE_KERNEL_WARMUP=0", f"HOME={WORK / 'peers'}"]
    local = ["env", *quiet, "WORKER_HOST=127.0.0.1", "CORE_HOST=127.0.0.1", "SPARK_LOCAL_IP=127.0.0.1"]
    script = [*local, str(python), str(Path(__file__).resolve().with_name("peers.py"))]
    subprocess.run([*script, "flowfile"], cwd=folder, env=environment(), check=True, capture_output=True)
    return {
        "Polars": [*script, "polars"],
        "Flowfile": [*local, str(python.with_name("flowfile")), "run", "flow", str(folder / "flowfile.yaml")],
        "PySpark, local": [*script, "pyspark"],
    }


def prepared(rows: int) -> tuple[Path, dict[str, Command]]:
    folder = WORK / f"chaining-{rows}"
    generate(folder / "requests.parquet", REQUESTS.format(rows=rows))
    (folder / "flow.yaml").write_text(WORKFLOW)
    print(f"{rows:,} rows", flush=True)
    return folder, {"DuckDB by hand": duckdb_command(BY_HAND), "chainwf": [*CHAINWF, "run", "flow.yaml"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000_000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--no-tenfold", action="store_true")
    options, targets = parser.parse_args(), Targets()

    folder, commands = prepared(options.rows)
    commands["chainwf --no-chain"] = [*commands["chainwf"], "--no-chain", "-p", "out=unchained"]
    peers = {} if options.no_peers else peer_commands(folder)
    hand, ours, unchained, *_ = compare(commands | peers, folder, options.rounds).values()
    sides = ["duckdb", "chained", "unchained", *(["polars", "flowfile", "pyspark"] if peers else [])]
    targets.same_rows(*(folder / f"{side}.csv" for side in sides))
    targets.at_most("time against DuckDB by hand", ours.seconds / hand.seconds, 1.15)
    targets.at_most("peak memory, MB", ours.megabytes, 400)
    targets.at_least("speed against --no-chain", unchained.seconds / ours.seconds, 2.5)

    if not options.no_tenfold:
        folder, commands = prepared(options.rows * 10)
        hand, larger = compare(commands, folder, min(options.rounds, 3)).values()
        targets.same_rows(folder / "duckdb.csv", folder / "chained.csv")
        targets.at_most("time against DuckDB by hand", larger.seconds / hand.seconds, 1.15)
        targets.at_most("memory against a tenth of the rows", larger.megabytes / ours.megabytes, 1.25)
    targets.finish()


if __name__ == "__main__":
    main()
