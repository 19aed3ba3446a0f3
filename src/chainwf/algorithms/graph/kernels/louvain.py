"""Louvain's method. A random part of the vertices move at once, so that neighbours seldom swap places."""

import numpy as np
from scipy.sparse import csr_array, diags_array

from chainwf.algorithms.graph.kernels.arcs import heaviest
from chainwf.algorithms.graph.kernels.loaded_graph import LoadedGraph
from chainwf.algorithms.models.matrices import Array
from chainwf.core.plan.relations import Stored

_PARTS = 8
_MIN_GAIN = 1e-5


def louvain(graph: LoadedGraph, iterations: int, seed: int) -> Stored:
    loops = np.zeros(graph.size)
    for edges in graph.over_edges(lambda edges: edges.where(edges.sources == edges.targets), "total"):
        loops[edges.sources] = 2 * (edges.values[0] if edges.values else 1)  # A loop has two ends.
    links = csr_array(graph.arcs("total", "links").whole().astype(float).copy() + diags_array(loops))
    labels, chance = np.arange(graph.size), np.random.default_rng(seed % 2**64)
    while links.sum() > 0:
        kinds, merged = np.unique(_moved(links, iterations, chance), return_inverse=True)
        if len(kinds) == len(merged):
            break
        members = _membership(merged, len(kinds))
        links, labels = csr_array(members.T @ links @ members), merged[labels]
    return graph.result(community=graph.named(_least_members(labels)))


def _least_members(labels: Array) -> Array:
    """For each vertex, the first vertex with its label."""
    firsts = np.full(len(labels), len(labels))
    np.minimum.at(firsts, labels, np.arange(len(labels)))
    members: Array = firsts[labels]
    return members


def _membership(labels: Array, count: int) -> csr_array:
    return csr_array((np.ones(len(labels)), labels, np.arange(len(labels) + 1)), shape=(len(labels), count))


def _moved(links: csr_array, iterations: int, chance: np.random.Generator) -> Array:
    """The best communities that some rounds of moves reach."""
    size, shares = links.shape[0], links.sum(axis=1) / links.sum()
    others = csr_array(links - diags_array(links.diagonal())) / links.sum()
    labels, owners = np.arange(size), np.arange(size).repeat(np.diff(others.indptr))
    best, quality = labels.copy(), -(shares**2).sum()
    for _ in range(iterations):
        for some in np.array_split(chance.permutation(size), min(size, max(_PARTS, 10_000 // size))):
            totals, ties = np.bincount(labels, shares, size), others[some] @ _membership(labels, size)
            rows = np.arange(len(some)).repeat(np.diff(ties.indptr))
            vertices, is_own = some[rows], labels[some[rows]] == ties.indices
            staying = np.bincount(rows[is_own], ties.data[is_own], len(some))
            staying = staying - shares[some] * (totals[labels[some]] - shares[some])
            gains = np.where(is_own, -1, ties.data - shares[vertices] * totals[ties.indices] - staying[rows])
            moves = heaviest(rows, gains)
            moves = moves[gains[moves] > 1e-15]
            labels[vertices[moves]] = ties.indices[moves]
        reached = others.data[labels[owners] == labels[others.indices]].sum() - (np.bincount(labels, shares) ** 2).sum()
        if reached > quality:
            best = labels.copy()
        if reached < quality + _MIN_GAIN:
            break
        quality = reached
    return best
