"""Sort more edges than fit in memory: sorted runs first, and then one stretch of vertices from all runs at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from chainwf.algorithms.graph.kernels.workspace import GraphSpace, Item, Spilled
from chainwf.algorithms.models.matrices import Array
from chainwf.core.plan.engine import Result

_STRIDE = 256


class SortedEdges(NamedTuple):
    sources: Array
    targets: Array
    values: Sequence[Array] = ()

    def where(self, mask: Array) -> "SortedEdges":
        return (
            self if mask.all() else SortedEdges(self.sources[mask], self.targets[mask], [v[mask] for v in self.values])
        )

    def reversed(self) -> "SortedEdges":
        return SortedEdges(self.targets, self.sources, self.values)

    def both_ways(self) -> "SortedEdges":
        """A loop stays one."""
        back = self.where(self.sources != self.targets).reversed()
        values = list(map(np.append, self.values, back.values))
        return SortedEdges(np.append(self.sources, back.sources), np.append(self.targets, back.targets), values)


class EdgeStretch(NamedTuple):
    """All edges that leave the vertices from `start` to before `stop`, in order. `firsts` are the distinct ones."""

    start: int
    stop: int
    keys: Array
    values: Sequence[Array]

    @property
    def firsts(self) -> Array:
        is_first = np.ones(len(self.keys), bool)
        np.not_equal(self.keys[1:], self.keys[:-1], out=is_first[1:])
        return np.flatnonzero(is_first)


@dataclass(frozen=True)
class _Run:
    keys: Array | Spilled
    values: Sequence[Array | Spilled]
    samples: Array

    def between(self, low: int, high: int) -> list[Array]:
        first, last = self.samples.searchsorted([low, high]).tolist()
        start = max(first - 1, 0) * _STRIDE
        keys = self.keys[start : last * _STRIDE]
        first, last = keys.searchsorted([low, high]).tolist()
        return [keys[first:last], *(values[start + first : start + last] for values in self.values)]


def ends_of(keys: Array) -> tuple[Array, Array]:
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)


def sort_edges(
    items: Iterable[Item],
    edges_of: Callable[[Item], SortedEdges],
    size: int,
    finish: Callable[[EdgeStretch], Result],
    workspace: GraphSpace,
) -> Iterator[Result]:
    """What `finish` makes of stretches that cover all `size` vertices. There is at least one item."""
    spill = workspace.spill()

    def run_of(item: Item) -> _Run:
        edges = edges_of(item)
        keys = edges.sources.astype(np.int64)
        keys <<= 32
        keys |= edges.targets
        keys, values = _sorted(keys, edges.values)
        return _Run(spill.keep(keys), list(map(spill.keep, values)), keys[::_STRIDE].copy())

    def stretch_of(ends: tuple[int, int]) -> Result:
        pieces = [run.between(ends[0] << 32, ends[1] << 32) for run in runs]
        keys, *values = map(np.concatenate, zip(*pieces, strict=True))
        return finish(EdgeStretch(*ends, *_sorted(keys, values)))

    runs, most = list(workspace.in_parallel(run_of, items)), workspace.block_edges
    cuts = np.sort(np.concatenate([run.samples for run in runs]))[:: max(most // _STRIDE, 1)] >> 32
    wide = [
        start + step for start, stop in pairwise([0, *cuts.tolist(), size]) for step in range(0, stop - start, most)
    ]
    return workspace.in_parallel(stretch_of, pairwise([*wide, size] if size else [0, 0]))


def _sorted(keys: Array, values: Sequence[Array]) -> tuple[Array, Sequence[Array]]:
    if (keys[1:] >= keys[:-1]).all():
        return keys, values
    if not values:
        keys.sort()
        return keys, values
    order = keys.argsort()
    return keys[order], [own[order] for own in values]
