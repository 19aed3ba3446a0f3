"""Distances: from one vertex, and summed over many."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa

from chainwf.algorithms.graph.kernels.arcs import ArcBlock, Arcs, KeptBlock, places_in
from chainwf.algorithms.graph.kernels.loaded_graph import LoadedGraph
from chainwf.algorithms.graph.rounds import FAR_ENDS
from chainwf.algorithms.models.matrices import Array
from chainwf.core.plan.relations import Stored

_DEEPEST_TOGETHER = 100
_MAX_DISTANCES_AT_ONCE = 4_000_000


@dataclass
class Sums:
    """For each vertex, how many other origins reach it, and their total and greatest distance."""

    reached: Array
    total: Array
    farthest: Array


def shortest_paths(graph: LoadedGraph, start: int) -> Stored:
    distances, type = _distances(graph.arcs("least"), start), np.float64 if graph.weighted else np.int64

    def column(own: slice) -> pa.Array:
        is_far = np.isinf(distances[own])
        return pa.array(np.where(is_far, 0, distances[own]).astype(type), mask=is_far)

    return graph.result(distance=column)


def closeness(graph: LoadedGraph, origins: Sequence[int]) -> Stored:
    sums, is_origin = _sums(graph, origins, "out"), np.zeros(graph.size, bool)
    is_origin[origins] = True

    def column(own: slice) -> Array:
        total, others = sums.total[own], len(origins) - is_origin[own].astype(np.int64)
        values: Array = np.divide(sums.reached[own] ** 2.0, total * others, out=np.zeros(len(total)), where=total > 0)
        return values

    return graph.result(closeness=column, exact=np.broadcast_to(len(origins) == graph.size, graph.size))


def diameter(graph: LoadedGraph, origins: Sequence[int]) -> float:
    farthest = _sums(graph, origins, "out").farthest
    if len(origins) == graph.size:
        return float(farthest.max())
    ends, longest = (-farthest).argsort(kind="stable")[:FAR_ENDS].tolist(), farthest.max()
    del farthest
    return float(max(longest, _sums(graph, ends, "in").farthest.max()))


def _distances(arcs: Arcs, start: int) -> Array:
    """SciPy needs all arcs in memory. Otherwise they are read once for each step of the longest path."""
    if not arcs.fits_whole:
        return _by_relaxing(arcs, start)
    from scipy.sparse import csgraph

    if arcs.blocks[0].values is not None:
        return np.asarray(csgraph.dijkstra(arcs.whole(), indices=start))
    order, parents = csgraph.breadth_first_order(arcs.whole(), start)
    places = np.empty(arcs.size, np.int32)
    places[order] = np.arange(len(order), dtype=np.int32)
    above, ends = places[parents[order[1:]]], [1]
    while ends[-1] < len(order):  # A level's vertices follow each other, in the order of their parents.
        ends.append(1 + int(above.searchsorted(np.int32(ends[-1]))))
    distances = np.full(arcs.size, np.inf)
    distances[order] = np.arange(len(ends)).repeat(np.diff(ends, prepend=0))
    return distances


def _by_relaxing(arcs: Arcs, start: int) -> Array:
    distances, is_fresh = np.full(arcs.size, np.inf), np.zeros(arcs.size, bool)
    distances[start], is_fresh[start] = 0, True

    def offers(work: tuple[KeptBlock, Array]) -> tuple[Array, Array]:
        block, rows = work[0].read(), work[1]
        places, counts = places_in(block.bounds, rows)
        ends, offered = block.ends[places], distances[block.own][rows].repeat(counts)
        offered += 1 if block.values is None else block.values[places]
        return ends[is_better := offered < distances[ends]], offered[is_better]

    while is_fresh.any():
        was_fresh, is_fresh = is_fresh, np.zeros(arcs.size, bool)
        work = ((block, np.flatnonzero(was_fresh[block.own])) for block in arcs.blocks if was_fresh[block.own].any())
        for ends, offered in arcs.workspace.in_parallel(offers, work):
            np.minimum.at(distances, ends, offered)
            is_fresh[ends] = True
    return distances


def _sums(graph: LoadedGraph, origins: Sequence[int], way: Literal["out", "in"]) -> Sums:
    """Along the edges that lead `out`, or against them."""
    sums, done = Sums(np.zeros(graph.size, np.int32), np.zeros(graph.size), np.zeros(graph.size)), 0
    if not graph.weighted:
        into = graph.arcs(None, "in" if way == "out" else "out")
        while done < len(origins) and _together(into, origins[done : done + 64], sums):
            graph.context.report((done := done + 64) / len(origins))
        del into
    if done < len(origins):
        _one_by_one(graph.arcs("least", way), origins[done:], sums)
    return sums


def _one_by_one(arcs: Arcs, origins: Sequence[int], sums: Sums) -> None:
    from scipy.sparse import csgraph

    whole = arcs.whole().astype(float).copy() if arcs.fits_whole else None
    step = 1 if whole is None else max(1, _MAX_DISTANCES_AT_ONCE // arcs.size)
    for some in (origins[start : start + step] for start in range(0, len(origins), step)):
        distances = _by_relaxing(arcs, some[0])[None] if whole is None else csgraph.dijkstra(whole, indices=some)
        distances[np.arange(len(some)), some] = np.inf
        sums.reached += (known := np.isfinite(distances)).sum(axis=0, dtype=np.int32)
        sums.total += distances.sum(axis=0, where=known)
        np.maximum(sums.farthest, distances.max(axis=0, where=known, initial=0), out=sums.farthest)


def _together(into: Arcs, origins: Sequence[int], sums: Sums) -> bool:
    """Breadth first from 64 origins, each a bit. Every level costs all edges, so it gives up on a deep graph."""
    seen = np.zeros(into.size, np.uint64)
    seen[origins] = np.uint64(1) << np.arange(len(origins), dtype=np.uint64)
    before, own = seen.copy(), Sums(*(np.zeros(into.size, type) for type in (np.uint8, np.uint16, np.uint8)))

    def pull(block: ArcBlock) -> bool:
        bits = np.bitwise_or.reduceat(np.append(before[block.ends], np.uint64(0)), block.bounds[:-1])
        fresh = np.flatnonzero((bits & ~before[block.own] != 0) & (block.degrees > 0))
        vertices, bits = fresh + block.start, bits[fresh]
        counts = np.bitwise_count(bits & ~before[vertices])
        seen[vertices] |= bits
        own.reached[vertices] += counts
        own.total[vertices] += counts * np.uint16(level)
        own.farthest[vertices] = level
        return len(fresh) > 0

    for level in range(1, _DEEPEST_TOGETHER):  # noqa: B007 (pull reads it)
        if not any(list(into.map(pull))):
            sums.reached += own.reached
            sums.total += own.total
            np.maximum(sums.farthest, own.farthest, out=sums.farthest)
            return True
        before[:] = seen
    return False
