"""Whether `--memory` bounds the whole process, on synthetic data that is many times the limit."""

import argparse

from measuring import CHAINWF, WORK, Targets, generate, once

LIMIT, LIMIT_OF_A_SORT = 500, 1000
"""In MB. DuckDB merges a sort's runs in one pass, which 500 MB does not hold for 200 million rows."""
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000_000)
    rows, targets = parser.parse_args().rows, Targets()
    folder = WORK / f"memory-{rows}"
    generate(folder / "rows.parquet", ROWS.format(rows))
    generate(folder / "wide.csv", f"{WIDE} FROM range({rows // 40}) t(n)")
    for name, job in JOBS.items():
        (folder / "flow.yaml").write_text(WORKFLOW.format(*job))
        limit = LIMIT_OF_A_SORT if name == "a sort" else LIMIT
        figure = once([*CHAINWF, "run", "flow.yaml", "--memory", f"{limit}MB"], folder)
        targets.at_most(f"MB for {name}, in {figure.seconds:.0f} s", figure.megabytes, 1.2 * limit)
    (folder / "out.parquet").unlink()
    targets.finish()


if __name__ == "__main__":
    main()
