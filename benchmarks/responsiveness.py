"""How long people wait: for the least run, for `check` on a large workflow, and after Ctrl-C."""

import signal
import subprocess
import sys
import time
from pathlib import Path

from measuring import CHAINWF, WORK, Targets, compare, environment, generate

STEPS = [
    "{{type: derive, input: {before}, columns: {{c{n}: 'a * 2 + length(s)', t: 'upper(s) || b'}}}}",
    "{{type: where, input: {before}, condition: a > {n} OR s LIKE 'x%'}}",
    "{{type: join, left: {before}, right: n0, keys: [a], how: semi}}",
    "{{type: sort, input: {before}, by: [b desc, a]}}",
    "{{type: fill_missing, input: {before}, columns: {{b: avg(b)}}}}",
    "{{type: group_by, input: {before}, keys: [a, s], aggregates: {{b: sum(b)}}}}",
]
COPY = "nodes:\n  a: {type: read, path: one.csv}\n  b: {type: write, input: a, path: copy.csv}\n"
LIBRARIES = "duckdb, pyarrow.compute, pyarrow.csv, pydantic.main, ruamel.yaml, sqlglot.dialects.duckdb, typer"
ENDLESS = {
    "a query": "{type: sql, query: SELECT sum(hash(n)) FROM range(99999999999999) t(n)}",
    "a Python node": "{type: python, input: a, function: 'stuck.py:stuck'}",
}


def write_chain(file: Path, nodes: int) -> None:
    steps = [f"  n{n}: " + STEPS[n % len(STEPS)].format(n=n, before=f"n{n - 1}") for n in range(1, nodes)]
    file.write_text("\n".join(["nodes:", "  n0: {type: read, path: data.csv}", *steps, ""]))


def seconds_to_stop(folder: Path, node: str) -> float:
    (folder / "stuck.py").write_text("import time\n\ndef stuck(batch):\n    time.sleep(600)\n")
    (folder / "endless.yaml").write_text(f"nodes:\n  a: {{type: read, path: data.csv}}\n  b: {node}\n")
    command = [*CHAINWF, "run", "endless.yaml"]
    with subprocess.Popen(command, cwd=folder, env=environment(), stderr=subprocess.DEVNULL) as process:
        time.sleep(3)
        process.send_signal(signal.SIGINT)
        started = time.perf_counter()
        assert process.wait() == 130
    return time.perf_counter() - started


def main() -> None:
    folder, targets = WORK / "responsiveness", Targets()
    generate(folder / "data.csv", "SELECT n AS a, n / 7 AS b, md5(n::text) AS s FROM range(1000000) t(n)")
    for nodes in (1, 200):
        write_chain(folder / f"{nodes}.yaml", nodes)
    print("check")
    commands = {f"{nodes} nodes": [*CHAINWF, "check", f"{nodes}.yaml"] for nodes in (1, 200)}
    one, many = compare(commands, folder, 5).values()
    targets.at_most("seconds beyond start-up", many.seconds - one.seconds, 1)
    print("Copying a CSV file of one row")
    (folder / "one.csv").write_text("a,b\n1,x\n")
    (folder / "copy.yaml").write_text(COPY)
    commands = {
        "import duckdb": [sys.executable, "-c", "import duckdb"],
        "and the other libraries": [sys.executable, "-c", f"import {LIBRARIES}"],
        "chainwf": [*CHAINWF, "run", "copy.yaml"],
    }
    bare, _, ours = compare(commands, folder, 9).values()
    targets.at_most("time against importing DuckDB", ours.seconds / bare.seconds, 2.5)
    print("Ctrl-C")
    for name, node in ENDLESS.items():
        targets.at_most(f"seconds to stop {name}", seconds_to_stop(folder, node), 2)
    targets.finish()


if __name__ == "__main__":
    main()
