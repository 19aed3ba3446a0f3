"""Training against scikit-learn, on ten times the rows in little memory, DBSCAN's scale, and the time to score."""

import json
import statistics
import sys
import time
from pathlib import Path

from measuring import CHAINWF, WORK, Figure, Targets, generate, once

FOLDER = WORK / "learning"
ROWS, DEPTH, CLUSTERS = 5_000_000, 6, 8
FEATURES = [f"x{n}" for n in range(18)]
NOISE = "(hash(n, {0}, 1) / 2 ** 64 + hash(n, {0}, 2) / 2 ** 64 + hash(n, {0}, 3) / 2 ** 64 - 1.5)"
COLUMNS = ", ".join(
    f"hash(n % {CLUSTERS}, {f}) / 2 ** 63 + 2 * {NOISE.format(f)} AS x{f}" for f in range(len(FEATURES))
)
LABEL = "(x0 > 1 AND x1 < 1.5 OR x2 > 2 OR x3 < 0 AND x4 > 0.5) <> (hash(n) % 20 = 0)"
FLOWS = {
    "c45": f"{{type: c45, input: rows, target: y, max_depth: {DEPTH}}}",
    "kmeans": f"{{type: kmeans, input: rows, k: {CLUSTERS}, scale: false, features: {FEATURES}}}",
    "dbscan": "{type: dbscan, input: rows, features: [x0, x1, x2], eps: 0.05, min_points: 10}",
}


def data(name: str, start: int, rows: int) -> str:
    query = f"SELECT * EXCLUDE (n), {LABEL} AS y FROM (SELECT n, {COLUMNS} FROM range({start}, {start + rows}) t(n))"
    generate(FOLDER / f"{name}.parquet", query)
    return f"{name}.parquet"


def ours(kind: str, file: str, test: str | None, *options: str) -> tuple[Figure, dict[str, float]]:
    nodes = [f"rows: {{type: read, path: {file}}}", f"model: {FLOWS[kind]}"]
    if test:
        nodes += [f"test: {{type: read, path: {test}}}", "scores: {type: evaluate, input: test, model: model}"]
        nodes += ["out: {type: write, input: scores, path: scores.jsonl}"]
    (FOLDER / "flow.yaml").write_text("nodes:\n" + "".join(f"  {node}\n" for node in nodes))
    return timed(f"chainwf, {kind}, {file}", [*CHAINWF, "run", "flow.yaml", *options])


def timed(name: str, command: list[str]) -> tuple[Figure, dict[str, float]]:
    (FOLDER / "scores.jsonl").write_text("{}")
    figure, scores = once(command, FOLDER), json.loads((FOLDER / "scores.jsonl").read_text())
    print(f"  {name:40} {figure.seconds:7.1f} s {figure.megabytes:6.0f} MB  {scores}", flush=True)
    return figure, scores


def with_scikit_learn(kind: str, file: str, test: str) -> None:
    """k-means has its default of one start, against chainwf's ten."""
    import numpy as np
    import pyarrow.parquet as pq
    from sklearn.cluster import KMeans
    from sklearn.tree import DecisionTreeClassifier

    def arrays(path: str) -> tuple[object, object]:
        table = pq.read_table(path)
        return np.column_stack([table[name] for name in FEATURES]), table["y"].to_numpy()

    if kind == "kmeans":
        scores = {"inertia": KMeans(CLUSTERS, random_state=0).fit(arrays(file)[0]).inertia_}
    else:
        tree = DecisionTreeClassifier(criterion="entropy", max_depth=DEPTH, random_state=0).fit(*arrays(file))
        scores = {"accuracy": tree.score(*arrays(test))}
    Path("scores.jsonl").write_text(json.dumps(scores))


def seconds_to_score(node: str, file: str) -> float:
    """One batch of 1,000 rows, from Arrow to Arrow, by the statements and the kernel that `predict` plans.

    The statements are bound once, as in a stream. It also prints the time with them planned for each batch.
    """
    import pyarrow as pa
    import pyarrow.parquet as pq

    import chainwf
    from chainwf.core.plan.relations import Batch, Statement
    from chainwf.core.plan.schema import Schema
    from chainwf.core.plan.steps import BatchMap, Scan
    from chainwf.core.sql.syntax import finished
    from chainwf.engines.duckdb import DuckDBEngine
    from chainwf.planner.statements import query_of
    from chainwf.runtime.check import chained
    from chainwf.runtime.config import RunConfig

    rows = f"nodes:\n  rows: {{type: read, path: {file}}}\n"
    chainwf.run(chainwf.Workflow(rows + f"  m: {node}\n  s: {{type: save_model, model: m, path: m.json}}", FOLDER))
    text = rows + "  m: {type: load_model, path: m.json}\n"
    text += "  p: {type: predict, input: rows, model: m, check_drift: false}"
    stages = [s for s in chained(RunConfig(chainwf.Workflow(text, FOLDER))).stages.values() if s.root.ref.node == "p"]
    kernels = [s.root.step.load() if isinstance(s.root.step, BatchMap) else None for s in stages]
    plans = [
        (query_of(s.ops), str(next((o.ref for o in s.ops if isinstance(o.step, Scan)), None) or s.reads[0]))
        for s in stages
    ]
    engine, batch = DuckDBEngine(), pq.read_table(FOLDER / file)[:1000]
    schemas: dict[str, Schema] = {}

    def scored(is_bound_once: bool) -> float:
        started, table = time.perf_counter(), batch
        for (query, name), kernel in zip(plans, kernels, strict=True):
            schemas[name] = schemas.get(name) or engine.describe(Statement.of(table))
            table = engine.fetch(Statement(query, {name: Batch(table, schemas[name]) if is_bound_once else table}))
            table = pa.table(kernel(table.combine_chunks().to_batches()[0])) if kernel else table
        return time.perf_counter() - started

    anew = statistics.median(scored(False) for _ in range(21))
    for query, _ in plans:
        finished(query)
    print(f"  {'a kernel' if any(kernels) else 'SQL'}: {node[:60]}; planned for each batch, {1000 * anew:.0f} ms")
    return statistics.median(scored(True) for _ in range(21))


def main() -> None:
    targets = Targets()
    train, test, large = data("train", 0, ROWS), data("test", 10**9, 200_000), data("large", 0, 10 * ROWS)
    print(f"{ROWS:,} rows of {len(FEATURES)} features")
    for kind, check in (("c45", test), ("kmeans", train)):
        theirs, expected = timed(f"scikit-learn, {kind}", [sys.executable, __file__, kind, train, check])
        figure, found = ours(kind, train, check)
        if kind == "c45":
            targets.at_least("times as fast", theirs.seconds / figure.seconds, 5)
            targets.at_most("points of accuracy lost", 100 * (expected["accuracy"] - found["accuracy"]), 1)
        else:
            targets.at_most("times as long", ours(kind, train, None)[0].seconds / theirs.seconds, 2)
            targets.at_most("per cent more inertia", 100 * (found["inertia"] / expected["inertia"] - 1), 1)
        targets.at_most(
            "GB on ten times the rows", ours(kind, large, test, "--memory", "1GB")[0].megabytes / 1000, 1.25
        )
    ours("dbscan", data("points", 0, 2_000_000), None)
    scoring(targets)
    targets.finish()


def scoring(targets: Targets) -> None:
    print("Scoring 1,000 rows")
    for node in (
        "c45, target: y, max_depth: 5",
        "c45, target: y",
        "boosted_trees, target: y",
        "logistic_regression, target: y",
        "linear_regression, target: x0",
        "kmeans, k: 6, features: [x0, x1, x2, x3, x4, x5, x6]",
        "kmeans, k: 20",
    ):
        seconds = seconds_to_score(f"{{type: {node}, input: rows}}", data("small", 0, 30_000))
        targets.at_most("milliseconds", 1000 * seconds, 10)


if __name__ == "__main__":
    with_scikit_learn(*sys.argv[1:]) if sys.argv[1:] else main()
