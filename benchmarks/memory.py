"""Whether `--memory` bounds the whole process, on synthetic data that is many times the limit."""

from measuring import CHAINWF, WORK, Targets, generate, once

LIMITS = {20_000_000: 500, 200_000_000: 2_000}
"""In MB, by rows. DuckDB cannot join the larger table in 1 GB, and says so."""
ROWS = "SELECT n AS id, hash(n) >> 1 AS key, 'name ' || hash(n, 1) % 1000 AS name FROM range({}) t(n)"
WIDE = "SELECT " + ", ".join(f"n * {k} % 9973 AS a{k}, 'x' || n % {k} AS b{k}" for k in range(1, 101))
JOBS = {
    "a sort": ("rows.parquet", "SELECT * FROM rows ORDER BY key"),
    "a join": ("rows.parquet", "SELECT count(*), max(a.name || b.name) FROM rows a JOIN rows b USING (key)"),
    "a grouping with distinct keys": ("rows.parquet", "SELECT key, count(*), max(id) FROM rows GROUP BY key"),
    "a CSV file of 200 columns": ("wide.csv", "SELECT * FROM rows"),
}
WORKFLOW = """nodes:
  rows: {{type: read, path: {}}}
  result: {{type: sql, query: "{}"}}
  out: {{type: write, input: result, path: out.parquet}}
"""


def measure(rows: int, limit: int, targets: Targets) -> None:
    print(f"{rows:,} rows under --memory {limit}MB", flush=True)
    folder = WORK / f"memory-{rows}"
    generate(folder / "rows.parquet", ROWS.format(rows))
    generate(folder / "wide.csv", f"{WIDE} FROM range({rows // 40}) t(n)")
    for name, job in JOBS.items():
        (folder / "flow.yaml").write_text(WORKFLOW.format(*job))
        figure = once([*CHAINWF, "run", "flow.yaml", "--memory", f"{limit}MB"], folder)
        targets.at_most(f"MB for {name}, in {figure.seconds:.0f} s", figure.megabytes, 1.2 * limit)
    (folder / "out.parquet").unlink()


def main() -> None:
    targets = Targets()
    for rows, limit in LIMITS.items():
        measure(rows, limit, targets)
    targets.finish()


if __name__ == "__main__":
    main()
