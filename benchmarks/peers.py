"""The job of chaining.py in other tools. It runs in their environment; for Flowfile it only saves the flow."""

import csv
import sys
from pathlib import Path

SOURCE = str(Path("requests.parquet").resolve())


def polars() -> None:
    import polars as pl

    sites = pl.scan_parquet(SOURCE).with_columns(site=pl.col("url").str.split("/").list.get(2))
    sites.group_by("site").agg(hits=pl.len(), bytes=pl.col("bytes").sum()).sink_csv("polars.csv")


def flowfile() -> None:
    import flowfile as ff

    sites = ff.read_parquet(SOURCE).with_columns(ff.col("url").str.split("/").list.get(2).alias("site"))
    totals = sites.group_by("site").agg(ff.col("url").count().alias("hits"), ff.col("bytes").sum().alias("bytes"))
    totals.write_csv(str(Path("flowfile.csv").resolve())).save_graph(str(Path("flowfile.yaml").resolve()))


def pyspark() -> None:
    from pyspark.sql import SparkSession

    spark = SparkSession.builder.master("local[*]").config("spark.ui.enabled", "false").getOrCreate()
    query = "SELECT split_part(url, '/', 3) AS site, count(*) AS hits, sum(bytes) AS bytes FROM {t} GROUP BY site"
    totals = spark.sql(query, t=spark.read.parquet(SOURCE))
    with open("pyspark.csv", "w") as file:
        csv.writer(file, lineterminator="\n").writerows([totals.columns, *totals.collect()])


if __name__ == "__main__":
    {"polars": polars, "flowfile": flowfile, "pyspark": pyspark}[sys.argv[1]]()
