"""Strict reading of a synthetic CSV file and access log, against DuckDB's own reader and a query by hand."""

import argparse
from pathlib import Path

from measuring import CHAINWF, WORK, Figure, Targets, compare, duckdb_command, generate

TABLE = """
SELECT n AS id, printf('07%09d', hash(n) % 1000000) AS phone, TIMESTAMP '2026-01-01' + to_seconds(n // 10) AS time,
    'city ' || hash(n, 1) % 200 AS city, (hash(n, 2) % 1000000) / 100 AS amount, hash(n, 3) % 500 AS calls
FROM range({rows}) t(n)"""
LOG = """
SELECT printf('10.%d.%d.%d - - [%s +0000] "%s /page/%d?ref=%d HTTP/1.1" %d %d "https://www.example.test/start/%d" "%s"',
    hash(n) % 4, hash(n, 1) % 256, hash(n, 2) % 256,
    strftime(TIMESTAMP '2026-01-01' + to_seconds(n // 10), '%d/%b/%Y:%H:%M:%S'),
    if(n % 20 = 0, 'POST', 'GET'), hash(n, 3) % 5000, n % 97, [200, 200, 200, 304, 404][1 + n % 5], hash(n, 4) % 90000,
    n % 50, 'Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/' || 100 + n % 30)
FROM range({rows}) t(n)"""
LINES = "(FORMAT csv, HEADER false, QUOTE '', DELIMITER '\t')"

# Both jobs use every column, so that neither side can leave one unread.
TABLE_SUMS = """city, count(*) AS n, max(id) AS id, max(phone) AS phone, max(time)::TIMESTAMP AS time,
    max(amount) AS amount, sum(calls) AS calls"""
LOG_SUMS = """status, method, protocol, count(*) AS n, sum(bytes) AS bytes, max(client) AS client,
    count("user") AS users, max(time)::TIMESTAMP AS time, max(path) AS path, max(referrer) AS referrer,
    max(agent) AS agent"""
LOG_BY_HAND = r"""(
SELECT p.client, nullif(p.user, '-') AS "user", strptime(p.time, '%d/%b/%Y:%H:%M:%S %z') AS time, p.method, p.path,
    p.protocol, p.status::BIGINT AS status, try_cast(p.bytes AS BIGINT) AS bytes, p.referrer, p.agent
FROM (SELECT regexp_extract(line, '^(\S+) \S+ (\S+) \[([^\]]+)\] "(\S+) (\S+) (\S+)" (\d+) (\S+) "([^"]*)" "([^"]*)"',
        ['client', 'user', 'time', 'method', 'path', 'protocol', 'status', 'bytes', 'referrer', 'agent']) AS p
    FROM read_csv('data.log', columns = {line: 'VARCHAR'}, header = false,
        quote = '', delim = '\t', auto_detect = false)))"""
WORKFLOW = """
nodes:
  data: {{type: read, path: {file}, format: {format}}}
  sums: {{type: sql, query: {query!r}}}
  out: {{type: write, input: sums, path: chainwf.csv}}
"""
JOBS = {
    "csv": ("data.csv", TABLE, "", TABLE_SUMS, "read_csv('data.csv')", 1.7),
    "apache": ("data.log", LOG, LINES, LOG_SUMS, LOG_BY_HAND, 1.5),
}


def measure(format: str, rows: int, rounds: int, targets: Targets) -> tuple[Figure, Path]:
    file, rows_query, options, sums, by_hand, bound = JOBS[format]
    folder = WORK / f"reading-{format}-{rows}"
    generate(folder / file, rows_query.format(rows=rows), options)
    query = " ".join(f"SELECT {sums} FROM data GROUP BY ALL".split())
    (folder / "flow.yaml").write_text(WORKFLOW.format(file=file, format=format, query=query))
    statement = f"SET TimeZone = 'UTC'; COPY (SELECT {sums} FROM {by_hand} GROUP BY ALL) TO 'duckdb.csv'"
    print(f"{format}, {rows:,} rows", flush=True)
    commands = {"DuckDB by hand": duckdb_command(statement), "chainwf": [*CHAINWF, "run", "flow.yaml"]}
    hand, ours = compare(commands, folder, rounds).values()
    targets.same_rows(folder / "duckdb.csv", folder / "chainwf.csv")
    targets.at_most("time against DuckDB by hand", ours.seconds / hand.seconds, bound)
    return ours, folder / file


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--no-tenfold", action="store_true")
    options, targets = parser.parse_args(), Targets()
    for format, rows in (("csv", 10_000_000), ("apache", 2_000_000)):
        small, _ = measure(format, rows, options.rounds, targets)
        if not options.no_tenfold:
            large, file = measure(format, rows * 10, 1, targets)
            targets.at_most("memory against a tenth of the rows", large.megabytes / small.megabytes, 1.25)
            file.unlink()
    targets.finish()


if __name__ == "__main__":
    main()
