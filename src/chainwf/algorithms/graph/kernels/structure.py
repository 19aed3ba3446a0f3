"""Degrees, PageRank, components and label propagation."""

import numpy as np

from chainwf.algorithms.graph.kernels.arcs import ArcBlock, firsts_of, heaviest
from chainwf.algorithms.graph.kernels.edge_sorter import SortedEdges
from chainwf.algorithms.graph.kernels.loaded_graph import LoadedGraph
from chainwf.algorithms.graph.rounds import RANK_TOLERANCE, VOTE_DIGITS, rounds
from chainwf.algorithms.models.matrices import Array
from chainwf.core.plan.relations import Stored


def degrees(graph: LoadedGraph, weighted: bool) -> Stored:
    leaving = np.zeros(graph.size, float if weighted else np.int64)
    arriving = np.zeros_like(leaving) if graph.directed else leaving
    for edges in graph.over_edges(lambda edges: edges, "total" if weighted else None):
        for sums, ends in ((leaving, edges.sources), (arriving, edges.targets)):
            np.add.at(sums, ends, edges.values[0] if weighted else 1)
    both = (lambda own: arriving[own] + leaving[own]) if graph.directed else leaving
    return graph.result(in_degree=arriving, out_degree=leaving, degree=both)


def pagerank(graph: LoadedGraph, damping: float, iterations: int | None) -> Stored:
    into, shares = graph.arcs("total", "in"), np.zeros(graph.size)
    for edges in graph.over_edges(lambda edges: edges if graph.directed else edges.both_ways(), "total"):
        np.add.at(shares, edges.sources, edges.values[0] if edges.values else 1.0)
    is_sink = shares == 0
    np.divide(damping, shares, out=shares, where=~is_sink)
    ranks, given = np.full(graph.size, 1 / graph.size), np.empty(graph.size)

    def pull(block: ArcBlock) -> float:
        new = block.matrix(graph.size) @ given + base
        change, ranks[block.own] = abs(new - ranks[block.own]).sum(), new
        return float(change)

    for done in rounds(iterations):
        base = (1 - damping + damping * ranks.sum(where=is_sink)) / graph.size
        np.multiply(ranks, shares, out=given)
        change = sum(into.map(pull))
        graph.context.report(
            (done + 1) / iterations if iterations else np.log(min(change, 1) + 1e-99) / np.log(RANK_TOLERANCE)
        )
        if iterations is None and change < RANK_TOLERANCE:
            break
    return graph.result(rank=ranks)


def connected_components(graph: LoadedGraph) -> Stored:
    """Each tree's root is its least vertex. A block of edges at a time, the greater of two roots joins the lesser."""
    parents = np.arange(graph.size, dtype=np.int32)

    def apart(edges: SortedEdges) -> tuple[Array, Array]:
        """Trees only ever join, so two ends that had one parent still have."""
        one, other = parents[edges.sources], parents[edges.targets]
        return one[differ := one != other], other[differ]

    for number, (one, other) in enumerate(graph.over_edges(apart)):
        while len(one):
            one, other = _roots(parents, one), _roots(parents, other)
            one, other = np.minimum(one, other)[differ := one != other], np.maximum(one, other)[differ]
            np.minimum.at(parents, other, one)
        graph.context.report(number / graph.block_count)
    for start in range(0, graph.size, step := graph.workspace.block_edges):
        _roots(parents, np.arange(start, min(start + step, graph.size), dtype=np.int32))
    return graph.result(component=graph.named(parents))


def _roots(parents: Array, vertices: Array) -> Array:
    """They become the vertices' parents. Where a long path is made of these vertices, each step halves it."""
    found = parents[vertices]
    climbing = np.flatnonzero((above := parents[found]) != found)
    above = above[climbing]
    while len(climbing):
        found[climbing] = parents[vertices[climbing]] = above
        higher = parents[above]
        climbing, above = climbing[more := higher != above], higher[more]
    return found


def label_propagation(graph: LoadedGraph, iterations: int) -> Stored:
    links, labels = graph.arcs("total", "links"), np.arange(graph.size, dtype=np.int32)

    def vote(block: ArcBlock) -> None:
        keys = block.sources().astype(np.int64) << 32 | labels[block.ends]
        if graph.weighted and block.values is not None:
            order = keys.argsort()
            starts = firsts_of(keys := keys[order])
            votes = np.add.reduceat(block.values[order], starts).round(VOTE_DIGITS)
        else:
            starts = firsts_of(keys := np.sort(keys if block.values is None else keys.repeat(block.values)))
            votes = np.diff(starts, append=len(keys))
        winners = keys[starts[heaviest(keys[starts] >> 32, votes)]]
        chosen[winners >> 32] = winners.astype(np.int32)

    for done in range(iterations):
        chosen = labels.copy()
        links.each(vote)
        graph.context.report((done + 1) / iterations)
        if (chosen == labels).all():
            break
        labels = chosen
    return graph.result(community=graph.named(labels))
