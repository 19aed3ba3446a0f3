"""The job of chaining.py on a local Spark that is already warm: by hand in PySpark, chained, and unchained."""

import argparse
import csv
import os
import statistics
import time
from collections.abc import Callable

from chaining import prepared
from measuring import Targets, environment

import chainwf

BY_HAND = "SELECT split_part(url, '/', 3) AS site, count(*) AS hits, sum(bytes) AS bytes FROM {t} GROUP BY site"


def seconds(side: Callable[[], object]) -> float:
    started = time.perf_counter()
    side()
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000_000)
    parser.add_argument("--rounds", type=int, default=5)
    options, targets = parser.parse_args(), Targets()
    folder, _ = prepared(options.rows)
    os.environ.update(environment())

    def ours(chain: bool) -> None:
        out = "spark-chained" if chain else "spark-unchained"
        chainwf.run(folder / "flow.yaml", {"out": out}, engine="spark", chain=chain)

    ours(chain=True)  # Starts the JVM that all sides share.
    from pyspark.sql import SparkSession

    spark = SparkSession.builder.getOrCreate().newSession()

    def by_hand() -> None:
        totals = spark.sql(BY_HAND, t=spark.read.parquet(str(folder / "requests.parquet")))
        with (folder / "spark-by-hand.csv").open("w") as file:
            csv.writer(file).writerows([totals.columns, *totals.collect()])

    sides = {"PySpark by hand": by_hand, "chainwf": lambda: ours(True), "chainwf --no-chain": lambda: ours(False)}
    taken = [[seconds(side) for side in sides.values()] for _ in range(options.rounds + 2)][2:]
    hand, chained, unchained = medians = [statistics.median(times) for times in zip(*taken, strict=True)]
    for name, median in zip(sides, medians, strict=True):
        print(f"  {name:24} {median:7.2f} s {median / hand:6.2f}x")
    targets.same_rows(*(folder / f"spark-{side}.csv" for side in ("by-hand", "chained", "unchained")))
    targets.at_most("time against PySpark by hand", chained / hand, 1.15)
    targets.at_least("speed against --no-chain", unchained / chained, 2)
    targets.finish()


if __name__ == "__main__":
    main()
