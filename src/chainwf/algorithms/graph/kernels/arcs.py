"""A graph's adjacency matrix, as blocks of rows that are in memory or on disk."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from chainwf.algorithms.graph.kernels.workspace import GraphSpace, Spill, Spilled
from chainwf.algorithms.models.matrices import Array
from chainwf.core.plan.engine import Result


class ArcBlock(NamedTuple):
    """The arcs of the vertices from `start` on. `bounds` say where each one's `ends` and `values` begin."""

    start: int
    bounds: Array
    ends: Array
    values: Array | None

    @classmethod
    def of(cls, start: int, stop: int, sources: Array, ends: Array, values: Array | None) -> "ArcBlock":
        bounds = np.zeros(stop - start + 1, np.int32)
        np.cumsum(np.bincount(sources - start, minlength=stop - start), out=bounds[1:])
        return cls(start, bounds, ends, values)

    @property
    def own(self) -> slice:
        return slice(self.start, self.start + len(self.bounds) - 1)

    @property
    def degrees(self) -> Array:
        return np.diff(self.bounds)

    def sources(self) -> Array:
        return np.arange(self.own.start, self.own.stop, dtype=np.int32).repeat(self.degrees)

    def matrix(self, size: int) -> csr_array:
        values = np.ones(len(self.ends)) if self.values is None else self.values.astype(float, copy=False)
        return csr_array((values, self.ends, self.bounds), shape=(len(self.bounds) - 1, size))

    def kept(self, spill: Spill) -> "KeptBlock":
        values = None if self.values is None else spill.keep(self.values)
        return KeptBlock(self.own, spill.keep(self.bounds), spill.keep(self.ends), values)


class KeptBlock(NamedTuple):
    own: slice
    bounds: Array | Spilled
    ends: Array | Spilled
    values: Array | Spilled | None

    def read(self) -> ArcBlock:
        return ArcBlock(self.own.start, self.bounds[:], self.ends[:], None if self.values is None else self.values[:])


@dataclass(frozen=True)
class Arcs:
    """Its blocks cover all vertices, in order."""

    blocks: Sequence[KeptBlock]
    size: int
    workspace: GraphSpace

    @property
    def count(self) -> int:
        return sum(len(block.ends) for block in self.blocks)

    @property
    def fits_whole(self) -> bool:
        """With what SciPy's searches need beside it."""
        each = 4 if self.blocks[0].values is None else 12
        return self.count < 2**31 and each * self.count + 40 * self.size < self.workspace.memory / 2

    def map(self, task: Callable[[ArcBlock], Result]) -> Iterator[Result]:
        return self.workspace.in_parallel(lambda block: task(block.read()), self.blocks)

    def each(self, task: Callable[[ArcBlock], object]) -> None:
        for _ in self.map(task):
            pass

    def whole(self) -> csr_array:
        """Without values, its ones take no memory."""
        bounds, ends, done = np.zeros(self.size + 1, np.int32), np.empty(self.count, np.int32), 0
        values = None if (first := self.blocks[0].values) is None else np.empty(self.count, first.dtype)
        for block in map(KeptBlock.read, self.blocks):
            places = slice(done, done := done + len(block.ends))
            bounds[1:][block.own], ends[places] = block.bounds[1:] + places.start, block.ends
            if values is not None:
                values[places] = block.values
        matrix = csr_array((self.size, self.size))  # Its constructor would copy the values.
        matrix.indptr, matrix.indices = bounds, ends
        matrix.data = np.broadcast_to(1.0, len(ends)) if values is None else values
        return matrix


def places_in(bounds: Array, rows: Array) -> tuple[Array, Array]:
    """The places of all arcs of some rows, and how many each row has."""
    counts = bounds[rows + 1] - bounds[rows]
    return np.arange(counts.sum()) + (bounds[rows] - counts.cumsum() + counts).repeat(counts), counts


def firsts_of(values: Array) -> Array:
    """Where each run of equal values starts. None is negative."""
    return np.flatnonzero(np.diff(values, prepend=-1))


def heaviest(owners: Array, weights: Array) -> Array:
    """For each run of `owners`, the first place with its greatest weight."""
    starts = firsts_of(owners)
    is_most = np.flatnonzero(
        weights == np.maximum.reduceat(weights, starts).repeat(np.diff(starts, append=len(owners)))
    )
    places: Array = is_most[is_most.searchsorted(starts)]
    return places
