"""Graph algorithms against igraph, and every measure of `social-network` on a graph ten times as large."""

import json
import sys

from measuring import CHAINWF, WORK, Targets, compare, generate, once, python_with

FOLDER = WORK / "graphs"
EDGES = 5_000_000
IGRAPH = """import igraph, sys
g = igraph.Graph.Read_Edgelist(sys.argv[1], directed={directed})
g.simplify(loops=False)
open("theirs.json", "w").write(str({answer}))"""
# igraph propagates labels until none changes. NetworKit can stop after ten rounds, as chainwf does.
NETWORKIT = """import networkit, sys
g = networkit.graphio.EdgeListReader(" ", 0).read(sys.argv[1])
open("theirs.json", "w").write(str(networkit.community.PLP(g, 0, 10).run().getPartition().numberOfElements()))"""
AGAINST_IGRAPH = {
    "pagerank": ("", "max(rank)", True, "max(g.pagerank())", 1),
    "connected_components": ("", "count(DISTINCT component)", True, "len(g.connected_components('weak'))", 0.7),
    "shortest_paths": (", start: 0", "sum(distance)", True, "sum(d for d in g.distances(0)[0] if d < 1e9)", 1),
    "clustering_coefficient": ("", "avg(coefficient)", False, "g.transitivity_avglocal_undirected('zero')", 1.5),
    "communities": ("", "count(*)", False, "", 1.5),
}
# With the seconds that the paper's cluster took on 50 million edges.
TABLE = {
    "relabel": ("", "max(source)", 420),
    "degree": ("", "max(in_degree + out_degree)", 88),
    "graph_stats": ("", "max(average_degree + max_degree + edges + vertices)", 76 + 77 + 125),
    "clustering_coefficient": ("", "avg(coefficient)", 300),
    "communities": ("", "count(DISTINCT community)", 1_800),
    "diameter": (", samples: 64", "max(diameter)", 1_983),
    "shortest_paths": (", start: 0", "sum(distance)", 641),
    "closeness": (", samples: 64", "max(closeness)", 34),
}


def edge_list(edges: int) -> str:
    """Five edges leave each vertex. Most stay among its hundred neighbours; the rest favour a few hubs."""
    size = edges // 5
    far = f"floor({size} * (hash(n, 1) / 2 ** 64) ** 3)::BIGINT"
    target = f"if(hash(n) % 10 < 6, n // 500 * 100 + (hash(n, 2) % 100)::BIGINT, {far})"
    generate(FOLDER / f"{edges}.txt", f"SELECT n // 5, {target} FROM range({edges}) t(n)", "(HEADER false, SEP ' ')")
    return f"{edges}.txt"


def ours(file: str, type: str, settings: str, answer: str) -> list[str]:
    (FOLDER / "flow.yaml").write_text(f"""nodes:
  edges: {{type: read, path: {file}, format: edges}}
  found: {{type: {type}, input: edges{settings}}}
  answer: {{type: sql, query: "SELECT {answer} AS answer FROM found"}}
  out: {{type: write, input: answer, path: ours.jsonl}}""")
    return [*CHAINWF, "run", "flow.yaml"]


def main() -> None:
    targets, python, file = Targets(), str(python_with("graph-peers", ["igraph==1.0.0", "networkit"])), edge_list(EDGES)
    for type in sys.argv[1:] or AGAINST_IGRAPH:
        settings, answer, directed, theirs, bound = AGAINST_IGRAPH[type]
        print(f"{type}, {EDGES:,} edges")
        peer, script = ("igraph", IGRAPH) if theirs else ("NetworKit", NETWORKIT)
        sides = {
            peer: [python, "-c", script.format(directed=directed, answer=theirs), file],
            "chainwf": ours(file, type, f"{settings}, directed: {directed}", answer),
        }
        other, chainwf = compare(sides, FOLDER, 3).values()
        expected, found = (json.loads((FOLDER / name).read_text()) for name in ("theirs.json", "ours.jsonl"))
        targets.at_most("per cent apart", 100 * abs(found["answer"] / expected - 1), 0.001)
        targets.at_most("times as long", chainwf.seconds / other.seconds, bound)
    for type, (settings, answer, paper) in TABLE.items() if not sys.argv[1:] else ():
        figure = once(ours(edge_list(10 * EDGES), type, settings, answer), FOLDER)
        print(f"  {type:24} {figure.seconds:6.0f} s {figure.megabytes:6.0f} MB   the paper: {paper} s", flush=True)
        targets.at_most("GB", figure.megabytes / 1e3, 2)
    targets.finish()


if __name__ == "__main__":
    main()
