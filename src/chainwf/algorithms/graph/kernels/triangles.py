"""Each link points to its end of higher degree, so a hub has few of its own, and few pairs of them to test."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from chainwf.algorithms.graph.kernels.arcs import ArcBlock, Arcs, KeptBlock
from chainwf.algorithms.graph.kernels.loaded_graph import LoadedGraph
from chainwf.algorithms.models.matrices import Array
from chainwf.core.plan.relations import Stored

_ODD = np.uint64(0x9E3779B97F4A7C15)


def clustering_coefficient(graph: LoadedGraph) -> Stored:
    links, degrees = graph.arcs(None, "links"), np.empty(graph.size, np.int32)
    for block in map(KeptBlock.read, links.blocks):
        degrees[block.own] = block.degrees
    blocks = _upward(links, degrees)
    del links
    upward, pairs = blocks.whole(), _PairFilter(blocks)
    triangles, among = np.zeros(graph.size, np.int64), np.zeros(graph.size)
    stretches = (ends for block in blocks.blocks for ends in _stretches(upward, block.own, graph.workspace.block_edges))
    for corners, ways in graph.workspace.in_parallel(lambda ends: _closed(upward, degrees, pairs, *ends), stretches):
        np.add.at(triangles, corners, 1)
        np.add.at(among, corners, ways * (1.0 if graph.directed else 2.0))
    return graph.result(
        triangles=triangles, coefficient=lambda own: among[own] / np.maximum(degrees[own] * (degrees[own] - 1.0), 1)
    )


def _points_up(degrees: Array, one: Array, other: Array) -> Array:
    up: Array = degrees[one] < degrees[other] + (one < other)
    return up


def _upward(links: Arcs, degrees: Array) -> Arcs:
    spill = links.workspace.spill()

    def kept(block: ArcBlock) -> KeptBlock:
        up = _points_up(degrees, sources := block.sources(), block.ends)
        values = None if block.values is None else block.values[up]
        return ArcBlock.of(block.own.start, block.own.stop, sources[up], block.ends[up], values).kept(spill)

    return replace(links, blocks=list(links.map(kept)))


class _PairFilter:
    """Most pairs are no link, and one look at this table of bits tells so faster than a search."""

    def __init__(self, upward: Arcs) -> None:
        self._shift = np.uint64(61 - upward.count.bit_length())
        self._bits = np.zeros(2 ** (61 - int(self._shift)), np.uint8)

        def places(block: ArcBlock) -> tuple[Array, Array]:
            return self._places(np.minimum(sources := block.sources(), block.ends), np.maximum(sources, block.ends))

        for cells, bits in upward.map(places):
            while len(cells):  # Of two bits for one cell, only the later is set.
                self._bits[cells] |= bits
                cells, bits = cells[lost := self._bits[cells] & bits == 0], bits[lost]

    def may_have(self, lesser: Array, greater: Array) -> Array:
        cells, bits = self._places(lesser, greater)
        return np.flatnonzero(self._bits[cells] & bits)

    def _places(self, lesser: Array, greater: Array) -> tuple[Array, Array]:
        keys = lesser.astype(np.int64)
        keys <<= 32
        keys |= greater
        hashes = keys.view(np.uint64)
        hashes *= _ODD
        hashes >>= self._shift
        bits = np.uint8(1) << (hashes.astype(np.uint8) & np.uint8(7))
        keys >>= 3
        return keys, bits


def _stretches(upward: csr_array, own: slice, most: int) -> list[tuple[int, int]]:
    """Of vertices that have about `most` pairs of links between them."""
    counts = np.diff(upward.indptr[own.start : own.stop + 1]).astype(np.int64)
    totals = (counts * (counts - 1) // 2).cumsum()
    cuts = totals.searchsorted(np.arange(most, totals[-1] if len(totals) else 0, most))
    return list(pairwise((own.start + np.unique([0, *cuts, len(counts)])).tolist()))


def _closed(upward: csr_array, degrees: Array, pairs: _PairFilter, start: int, stop: int) -> tuple[Array, Array]:
    """The corners of the triangles whose lowest is among these vertices, and the value of the link opposite each."""
    bounds, ends = upward.indptr[start : stop + 1], upward.indices
    owners, places = np.arange(start, stop).repeat(np.diff(bounds)), np.arange(bounds[0], bounds[-1], dtype=np.int32)
    later = bounds[owners - start + 1] - places - 1
    first = places.repeat(later)
    second = np.arange(len(first), dtype=np.int32) + (places + 1 - later.cumsum(dtype=np.int32) + later).repeat(later)
    likely = pairs.may_have(ends[places].repeat(later), ends[second])
    first, second = first[likely], second[likely]
    up = _points_up(degrees, one := ends[first], other := ends[second])
    third = _found(upward, np.where(up, one, other), np.where(up, other, one))
    first, second, third = first[real := third >= 0], second[real], third[real]
    corners = np.concatenate([owners[first - bounds[0]], ends[first], ends[second]])
    return corners, upward.data[np.concatenate([third, second, first])]


def _found(upward: csr_array, rows: Array, wanted: Array) -> Array:
    """The place of each wanted end in its row, by bisection of all rows at once; or -1."""
    low, limits = upward.indptr[rows], upward.indptr[rows + 1]
    high = limits.copy()
    active = np.flatnonzero(low < high)
    while len(active):
        middle = low[active] + (high[active] - low[active]) // 2
        is_less = upward.indices[middle] < wanted[active]
        low[active[is_less]], high[active[~is_less]] = middle[is_less] + 1, middle[~is_less]
        active = active[low[active] < high[active]]
    return np.where((low < limits) & (upward.indices.take(low, mode="clip") == wanted), low, -1)
