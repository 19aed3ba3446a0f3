"""A billion synthetic edges under `--memory 8GB`, against 50 million. It takes a quarter of an hour, so run it by hand.

Half of the graph is a de Bruijn graph, in which v leads to 5v, ..., 5v + 4. There all degrees and ranks are equal,
and a vertex is as far from 0 as it has digits in base 5. The other half is copies of a small graph, which SciPy solves.
The vertices' names are scattered, so that neighbours are never close in memory.
"""

import json
import shutil
import subprocess
import sys
import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from measuring import CHAINWF, WORK, Figure, Targets, environment, generate, wait_for
from scipy.sparse import csgraph, csr_array

FOLDER = WORK / "billion"
SMALL = 100_000
SCATTER = 1_000_000_007
BYTES_AN_EDGE = 45
WORKFLOW = """
params: {{size: {{type: integer}}}}
nodes:
  edges: {{type: read, path: {edges}.parquet}}
  small: {{type: read, path: small.parquet}}
  ids: {{type: relabel, input: edges}}
  degrees: {{type: degree, input: edges}}
  ranks: {{type: pagerank, input: edges}}
  parts: {{type: connected_components, input: edges}}
  paths: {{type: shortest_paths, input: edges, start: 1}}
{checks}"""
# Each gives the rows that it has seen, and whether they are right. `v` is a vertex's place in the construction.
CHECKS = {
    "degrees": "out_degree = 5 AND in_degree = if(v < $size // 2, 5, arriving)",
    "ranks": f"abs(rank * $size / if(v < $size // 2, 1, share * {SMALL}) - 1) < 1e-4",
    "paths": "distance IS NOT DISTINCT FROM if(v < $size // 2, if(v = 0, 0, length(to_base(v, 5))), NULL)",
}
PLACED = "(SELECT *, vertex // 2 * {back} % $size AS v FROM {rows}) JOIN small ON place = v % " + str(SMALL)


def small_graph() -> int:
    """Writes its edges and what is known of its vertices, and gives the number of its components."""
    fifth, chance = SMALL // 5, np.random.default_rng(0)
    sources, ends = np.arange(SMALL).repeat(5), np.tile(np.arange(5), SMALL)
    targets = ends * fifth + (fifth * chance.random(5 * SMALL) ** 2).astype(int)
    into, ranks = csr_array((np.full(5 * SMALL, 0.85 / 5), (targets, sources)), (SMALL, SMALL)), np.zeros(SMALL)
    for _ in range(300):
        ranks = into @ ranks + 0.15 / SMALL
    known = {"place": np.arange(SMALL), "arriving": np.bincount(targets, minlength=SMALL), "share": ranks}
    pq.write_table(pa.table(known), FOLDER / "small.parquet")
    pq.write_table(pa.table({"edge": np.arange(5 * SMALL), "end": targets}), FOLDER / "small-edges.parquet")
    return csgraph.connected_components(into, directed=False)[0]


def measured(edges: int, components: int, targets: Targets) -> Figure:
    size = edges // 5
    copied = f'n // {5 * SMALL} * {SMALL} + "end"'
    ends = f"""SELECT n // 5 AS s, if(n < {edges // 2}, n % {size // 2}, {copied}) AS t
        FROM range({edges}) r(n) JOIN '{FOLDER}/small-edges.parquet' ON edge = n % {5 * SMALL}"""
    name = f"CAST({{0}} * {SCATTER} % {size} * 2 + 1 AS INTEGER)"
    generate(FOLDER / f"{edges}.parquet", f"SELECT {name.format('s')} source, {name.format('t')} target FROM ({ends})")
    placed = {rows: PLACED.format(rows=rows, back=pow(SCATTER, -1, size)) for rows in (*CHECKS, "parts")}
    queries = {
        rows: f"SELECT count(*) = $size AND bool_and({test}) FROM {placed[rows]}" for rows, test in CHECKS.items()
    }
    queries[
        "parts"
    ] = f"""SELECT count(*) = {1 + size // 2 // SMALL * components} AND sum(n) = $size FROM (SELECT count(*) n
        FROM {placed["parts"]} GROUP BY component HAVING component = min(vertex) AND (max(v) < $size // 2
            OR min(v) // {SMALL} = max(v) // {SMALL}))"""
    queries["ids"] = """SELECT (SELECT (count(*), bit_xor(hash(2 * source + 1, 2 * target + 1))) FROM ids)
        = (SELECT (count(*), bit_xor(hash(source::BIGINT, target::BIGINT))) FROM edges)"""
    checks = "".join(
        f"  of_{name}: {{type: sql, query: {json.dumps(query)}}}\n"
        f"  {name}_out: {{type: write, input: of_{name}, path: {name}.csv}}\n"
        for name, query in queries.items()
    )
    (FOLDER / "flow.yaml").write_text(WORKFLOW.format(edges=edges, checks=checks))
    print(f"{edges:,} edges", flush=True)
    command = [*CHAINWF, "run", "flow.yaml", "-p", f"size={size}", "--memory", "8GB", "--jobs", "1"]
    figure = wait_for(subprocess.Popen(command, cwd=FOLDER, env=environment()), time.perf_counter())
    print(f"  {figure.seconds:.0f} s, {figure.megabytes:.0f} MB")
    right = [(FOLDER / f"{name}.csv").read_text().split()[-1] == "true" for name in queries]
    targets.at_least("measures that are right at every vertex", sum(right), len(right))
    return figure


def main() -> None:
    edges, targets = int(sys.argv[1]) if sys.argv[1:] else 10**9, Targets()
    FOLDER.mkdir(parents=True, exist_ok=True)
    if (free := shutil.disk_usage(FOLDER).free) < edges * BYTES_AN_EDGE:
        sys.exit(f"this needs {edges * BYTES_AN_EDGE / 1e9:.0f} GB of disk, and {free / 1e9:.0f} GB are free")
    components = small_graph()
    small, large = (measured(count, components, targets) for count in (edges // 20, edges))
    (FOLDER / f"{edges}.parquet").unlink()
    targets.at_most("GB", large.megabytes / 1e3, 10)
    targets.at_most("times as long for an edge", large.seconds / small.seconds / 20, 2)
    targets.finish()


if __name__ == "__main__":
    main()
