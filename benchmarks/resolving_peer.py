"""The job of resolving.py by hand in local PySpark, without its charts, clusters and counts of what is left out."""

import csv
from pathlib import Path

from pyspark.sql import SparkSession

QUERIES = r"""
    WITH parts AS (SELECT split(value, ' ') AS part, file FROM lines),
    complete AS (
        SELECT DISTINCT to_timestamp(concat(part[0], ' ', part[1]), 'dd-MMM-yyyy HH:mm:ss.SSS') AS time,
            substring_index(part[4], '#', 1) AS client, lower(part[7]) AS query, part[9] AS qtype,
            substring_index(substring_index(file, '/', -2), '/', 1) AS server
        FROM parts WHERE part[6] = 'query:' AND part[7] NOT IN ('', '.')),
    holders AS (
        SELECT address, start, `end`, sha2(concat('key', subscriber), 256) AS subscriber, region
        FROM sessions LEFT JOIN crm USING (subscriber))
    SELECT /*+ BROADCAST(h, a, b) */ to_date(time) AS day, time, server, subscriber, region, query, qtype,
        coalesce(a.domain, substring_index(query, '.', -2)) AS domain,
        coalesce(a.category, b.category, 'unlisted') AS category
    FROM complete
    LEFT JOIN holders AS h ON client = address AND time >= start AND time < `end`
    LEFT JOIN categories AS a ON a.domain = query
    LEFT JOIN categories AS b ON b.domain = substring_index(query, '.', -2)"""
USERS = """SELECT date_format(time, "yyyy-MM-dd HH':00:00+00'") AS hour, server, count(DISTINCT subscriber) AS users,
    count(*) AS queries FROM queries GROUP BY ALL"""
BY_CATEGORY = """SELECT date_trunc('hour', time) AS hour, region, category, count(DISTINCT subscriber) AS users
    FROM queries GROUP BY ALL"""
TRAFFIC = """SELECT date_trunc('hour', time) AS hour, server, region, domain, category, count(*) AS queries
    FROM queries GROUP BY ALL"""


def main() -> None:
    settings = {"ui.enabled": "false", "driver.memory": "4g", "driver.host": "127.0.0.1", "sql.session.timeZone": "UTC"}
    spark = (
        SparkSession.builder.master("local[*]").config(map={f"spark.{k}": v for k, v in settings.items()}).getOrCreate()
    )
    spark.read.text("data/synthetic-dns/*/*.log").selectExpr("value", "_metadata.file_path AS file").createTempView(
        "lines"
    )
    spark.read.csv(
        "data/synthetic-sessions.csv",
        "address string, subscriber string, start timestamp, `end` timestamp",
        header=True,
    ).createTempView("sessions")
    for name in ("crm", "categories"):
        spark.read.csv(f"data/synthetic-{name}.csv", header=True).createTempView(name)
    spark.sql(QUERIES).write.partitionBy("day").parquet("pyspark-queries", "overwrite")
    spark.read.parquet("pyspark-queries").createTempView("queries")
    spark.sql(TRAFFIC).write.parquet("pyspark-traffic", "overwrite")
    spark.sql(BY_CATEGORY).collect()
    users = spark.sql(USERS)
    with Path("pyspark.csv").open("w") as file:
        csv.writer(file).writerows([users.columns, *users.collect()])


if __name__ == "__main__":
    main()
