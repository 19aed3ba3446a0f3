"""Strict reading of synthetic files, against DuckDB's own CSV reader and the quickest query that we could write."""

import argparse
from pathlib import Path
from typing import NamedTuple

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
SYSLOG = """
SELECT printf('%s web%d %s[%d]: Failed password for user%d from 10.%d.%d.%d port %d ssh2',
    strftime(TIMESTAMP '2026-01-10' + to_seconds(n // 100), '%b %d %H:%M:%S'), hash(n) % 20,
    ['sshd', 'cron', 'postfix/smtpd'][1 + n % 3], hash(n, 1) % 60000, hash(n, 2) % 1000, hash(n, 3) % 4,
    hash(n, 4) % 256, hash(n, 5) % 256, hash(n, 6) % 65536)
FROM range({rows}) t(n)"""
BIND = """
SELECT printf('%s client @0x7f3a%08x 10.%d.%d.%d#%d (%s): query: %s IN %s +E(0) (192.0.2.53)',
    strftime(TIMESTAMP '2026-01-01' + to_milliseconds(n * 7), '%d-%b-%Y %H:%M:%S.%g'), hash(n) % 100000,
    hash(n, 1) % 4, hash(n, 2) % 256, hash(n, 3) % 256, hash(n, 4) % 65536, name, name, ['A', 'A', 'AAAA'][1 + n % 3])
FROM (SELECT n, 'www.site' || hash(n, 5) % 50000 || '.example' AS name FROM range({rows}) t(n))"""
CUSTOM = LOG.replace('"%s"\',', '"%s" 0.012 web.example.test\',')
LAYOUT = (
    '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent "$http_referer" "$http_user_agent"'
    " $request_time $host"
)
STAMP = "strftime(TIMESTAMP '2026-01-01' + to_milliseconds(n * 7), '%Y-%m-%dT%H:%M:%S.%gZ')"
TEXT = "'request ' || hash(n) % 100000 || ' of user ' || hash(n, 1) % 999 || ' has been served from the cache'"
CLIENT = "'10.0.' || hash(n, 2) % 256 || '.' || hash(n, 3) % 256"
OTHER_LOGS = {
    "log_format": CUSTOM,
    "logfmt": f"""printf('time=%s level=info msg="%s" client=%s path=/page/%d status=200 took=%d', {STAMP}, {TEXT},
        {CLIENT}, n % 5000, n % 900)""",
    "cef": f"""printf('CEF:0|Acme|Wall|1.0|100|request allowed|3|rt=%d src=%s spt=%d act=allow msg=%s',
        1767225600000 + n * 7, {CLIENT}, n % 65536, {TEXT})""",
    "w3c": f"""if(n = 0, '#Fields: date time c-ip cs-method cs-uri-stem cs(User-Agent) sc-status time-taken',
        printf('%s %s GET /page/%d Mozilla/5.0+(X11;+Linux+x86_64)+AppleWebKit/537.36+Chrome/%d 200 %d',
        strftime(TIMESTAMP '2026-01-01' + to_seconds(n // 10), '%Y-%m-%d %H:%M:%S'), {CLIENT},
        n % 5000, n % 30, n % 900))""",
    "container": f"printf('%s stdout F %s', {STAMP}, {TEXT})",
    "docker": f"""printf('{{{{"log":"%s\\n","stream":"stdout","time":"%s"}}}}', {TEXT}, {STAMP})""",
}
LINES = "(FORMAT csv, HEADER false, QUOTE '', DELIMITER '\t')"

# The jobs use every column that the file has, so that neither side can leave one unread.
TABLE_SUMS = """city, count(*) AS n, max(id) AS id, max(phone) AS phone, max(time)::TIMESTAMP AS time,
    max(amount) AS amount, sum(calls) AS calls"""
LOG_SUMS = """status, method, protocol, count(*) AS n, sum(bytes) AS bytes, max(client) AS client,
    count("user") AS users, max(time)::TIMESTAMP AS time, max(path) AS path, max(referrer) AS referrer,
    max(agent) AS agent"""
SYSLOG_SUMS = "host, program, count(*) AS n, max(time)::TIMESTAMP AS time, sum(pid) AS pids, max(message) AS message"
BIND_SUMS = "qtype, count(*) AS n, max(time)::TIMESTAMP AS time, max(client) AS client, max(query) AS query"


def split(names: str, options: str = "delim = ' '") -> str:
    columns = ", ".join(f"'{name}': 'VARCHAR'" for name in names.split())
    return f"read_csv('data.log', columns = {{{columns}}}, header = false, auto_detect = false, {options})"


QUOTED = """delim = ' ', quote = '"', nullstr = '-', ignore_errors = true"""
LOG_BY_HAND = f"""(SELECT client, "user", strptime(day || zone, '[%d/%b/%Y:%H:%M:%S%z]') AS time,
    split_part(request, ' ', 1) AS method, split_part(request, ' ', 2) AS path, split_part(request, ' ', 3) AS protocol,
    status::BIGINT AS status, bytes::BIGINT AS bytes, referrer, agent
FROM {split("client ident user day zone request status bytes referrer agent", QUOTED)})"""
SYSLOG_BY_HAND = f"""(SELECT strptime('2026 ' || left(line, 15), '%Y %b %d %H:%M:%S') AS time,
    split_part(head, ' ', 1) AS host, split_part(split_part(head, '[', 1), ' ', 2) AS program,
    rtrim(split_part(head, '[', 2), ']')::BIGINT AS pid, substr(line, strlen(head) + 19) AS message
FROM (SELECT line, substr(split_part(line, ': ', 1), 17) AS head FROM {split("line", "delim = '|', quote = ''")}))"""
BIND_BY_HAND = f"""(SELECT strptime(day || clock, '%d-%b-%Y%H:%M:%S.%g') AS time, split_part(peer, '#', 1) AS client,
    lower(name) AS query, qtype
FROM {split("day clock a object peer b c name class qtype flags server")})"""
WORKFLOW = """
nodes:
  data: {{type: read, path: {file}, {settings}}}
  sums: {{type: sql, query: {query!r}}}
  out: {{type: write, input: sums, path: chainwf.csv}}
"""


class Job(NamedTuple):
    settings: str
    rows: str
    sums: str
    by_hand: str
    bound: float = 1.5
    file: str = "data.log"


JOBS = {
    "csv": Job("format: csv", TABLE, TABLE_SUMS, "read_csv('data.csv')", 1.25, "data.csv"),
    "apache": Job("format: apache", LOG, LOG_SUMS, LOG_BY_HAND),
    "syslog": Job("format: syslog, year: 2026", SYSLOG, SYSLOG_SUMS, SYSLOG_BY_HAND),
    "bind": Job("format: bind", BIND, BIND_SUMS, BIND_BY_HAND),
}


def measure(name: str, rows: int, rounds: int, targets: Targets) -> tuple[Figure, Path]:
    job, folder = JOBS[name], WORK / f"reading-{name}-{rows}"
    generate(folder / job.file, job.rows.format(rows=rows), "" if name == "csv" else LINES)
    query = " ".join(f"SELECT {job.sums} FROM data GROUP BY ALL".split())
    (folder / "flow.yaml").write_text(WORKFLOW.format(file=job.file, settings=job.settings, query=query))
    statement = f"SET TimeZone = 'UTC'; COPY (SELECT {job.sums} FROM {job.by_hand} GROUP BY ALL) TO 'duckdb.csv'"
    print(f"{name}, {rows:,} rows", flush=True)
    commands = {"DuckDB by hand": duckdb_command(statement), "chainwf": [*CHAINWF, "run", "flow.yaml"]}
    hand, ours = compare(commands, folder, rounds).values()
    targets.same_rows(folder / "duckdb.csv", folder / "chainwf.csv")
    targets.at_most("time against DuckDB by hand", ours.seconds / hand.seconds, job.bound)
    return ours, folder / job.file


def cost_of_a_byte(name: str, rows: int, rounds: int, targets: Targets) -> None:
    """Of a format that DuckDB has no reader for, against the access log's."""
    folder, lines = WORK / f"reading-others-{rows}", OTHER_LOGS[name]
    settings = {"log_format": f"log_format: {LAYOUT!r}", "docker": "format: container"}.get(name, f"format: {name}")
    sides = {
        "apache": (LOG, "format: apache"),
        name: (lines if lines == CUSTOM else f"SELECT {lines} FROM range({{rows}}) t(n)", settings),
    }
    for side, (query, given) in sides.items():
        generate(folder / f"{side}.log", query.format(rows=rows), LINES)
        flow = WORKFLOW.format(file=f"{side}.log", settings=given, query="SELECT max(COLUMNS(*)) FROM data")
        (folder / f"{side}.yaml").write_text(flow)
    print(f"{name}, {rows:,} rows", flush=True)
    figures = compare({side: [*CHAINWF, "run", f"{side}.yaml"] for side in sides}, folder, rounds)
    usual, own = (figures[side].seconds / (folder / f"{side}.log").stat().st_size for side in sides)
    targets.at_most("time for a byte, against the access log", own / usual, 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="FORMAT", help="by default, all")
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--no-tenfold", action="store_true")
    options, targets = parser.parse_args(), Targets()
    for name in options.names or (*JOBS, *OTHER_LOGS):
        if name in OTHER_LOGS:
            cost_of_a_byte(name, options.rows, options.rounds, targets)
            continue
        small, _ = measure(name, options.rows, options.rounds, targets)
        if name == "csv" and not options.no_tenfold:
            large, file = measure(name, options.rows * 10, 1, targets)
            targets.at_most("memory against a tenth of the rows", large.megabytes / small.megabytes, 1.25)
            file.unlink()
    targets.finish()


if __name__ == "__main__":
    main()
