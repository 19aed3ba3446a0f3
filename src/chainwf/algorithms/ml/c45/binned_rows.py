"""Rows in blocks on disk, with their numbers in bins. The engine's tasks count them, a level at a time."""

import os
from collections.abc import Sequence
from functools import partial

import numpy as np

from chainwf.algorithms.ml.c45.growth import Entries, Move
from chainwf.algorithms.ml.c45.splits import Counts, Rules, Scale, SplitChooser, TreeSplit
from chainwf.algorithms.ml.datasets import Batches, Dataset, WeightedSample, loaded, saved
from chainwf.algorithms.models.matrices import Array, merge_noise
from chainwf.algorithms.models.model import Feature
from chainwf.core.plan.engine import Local
from chainwf.core.remote_path import AnyPath, drafted, remove

BINS = 256
_SAMPLE_CELLS = 2_000_000
_BLOCK_CELLS = 10_000_000
_MAX_COUNTS = 2_000_000
_MAX_TASKS = 32


class Binned:
    def __init__(self, data: Dataset, class_weights: Array, min_rows: float, seed: int) -> None:
        features, sample = data.features, data.sample(max(10_000, _SAMPLE_CELLS // len(data.features)), seed)
        scales = data.context.alone(lambda _: _scales(sample, features))
        parts = data.scatter(partial(_write_blocks, scales, features, data.context.folder))
        blocks = [block for part in parts for block in part]
        tasks = min(len(blocks), max(len(parts), os.cpu_count() or 1), _MAX_TASKS)
        self._groups = [blocks[start::tasks] for start in range(tasks)]
        self._session, self._class_weights, self._level = data.context.session, class_weights, 0
        self.rules = Rules(scales, data.rows, data.declared, min_rows)

    def splits(self, move: Move | None, totals: Array) -> list[TreeSplit | None]:
        self._level += 1
        sizes = [scale.size + 1 for scale in self.rules.scales]
        step = max(1, _MAX_COUNTS // (sum(sizes) * len(self._class_weights)))
        found = []
        for start in range(0, len(totals), step):
            nodes = range(start, min(start + step, len(totals)))
            count = partial(_count, self._level, move, nodes, sizes, self._class_weights)
            results = self._session.perform([partial(count, group) for group in self._groups])
            chooser = SplitChooser(self.rules, totals[nodes])
            for feature, tables in enumerate(zip(*results, strict=True)):
                known = np.sum(tables, axis=0)[:, 1:]
                places = np.nonzero(known.any(axis=2))
                chooser.enter(feature, Counts(places[0], places[1], known[places]))
            found += chooser.winners()
        return found


def _scales(sample: WeightedSample, features: Sequence[Feature]) -> list[Scale]:
    """The upper edges are values of the sample. A last bin takes what lies above them all."""
    matrix, _, weights = sample.load()
    scales = []
    for cells, feature in zip(matrix, features, strict=True):
        merge_noise(cells, feature)
        known = ~np.isnan(cells)
        edges = np.unique(cells[known]) if known.any() else np.array([feature.mean])
        if len(edges) >= BINS:
            shares = np.linspace(0, 1, BINS)[1:]
            edges = np.unique(np.quantile(cells[known], shares, method="inverted_cdf", weights=weights[known]))
        edges = np.append(edges, edges[-1] + feature.spread)
        scales.append(Scale(len(edges), edges) if feature.is_number else Scale(len(feature.categories)))
    return scales


def _write_blocks(scales: list[Scale], features: Sequence[Feature], folder: AnyPath, batches: Batches) -> list[AnyPath]:
    """A block has a row of codes for each feature, and last the classes."""
    blocks: list[AnyPath] = []
    waiting: list[Array] = []
    bounds = [
        None if scale.values is None else np.array([feature.bound(edge) for edge in scale.values[:-1]])
        for scale, feature in zip(scales, features, strict=True)
    ]

    def write() -> None:
        blocks.append(saved(np.concatenate(waiting, axis=1), folder))
        waiting.clear()

    for matrix, labels in batches:
        waiting.append(codes := np.empty((len(scales) + 1, len(labels)), np.int16))
        for place, (cells, edges) in enumerate(zip(matrix, bounds, strict=True)):
            found = cells if edges is None else edges.searchsorted(cells)
            codes[place] = np.where(np.isnan(cells), -1, found)
        codes[-1] = labels
        if sum(part.size for part in waiting) >= _BLOCK_CELLS:
            write()
    if waiting:
        write()
    return blocks


def _count(
    level: int, move: Move | None, nodes: range, sizes: list[int], class_weights: Array, blocks: list[AnyPath], _: Local
) -> list[Array]:
    """For each feature, weights by node, code and class. The first code is for missing values."""
    classes = len(class_weights)
    tables = [np.zeros((len(nodes), size, classes)) for size in sizes]
    for block in blocks:
        codes = loaded(block)
        entries = _entries(block, level, move, codes, class_weights)
        own = (entries.nodes >= nodes.start) & (entries.nodes < nodes.stop)
        rows, weights = entries.rows[own].astype(np.intp), entries.weights[own]
        cells = (entries.nodes[own] - nodes.start).astype(np.intp) * classes + codes[-1, rows]
        for feature, (table, size) in enumerate(zip(tables, sizes, strict=True)):
            counts = np.bincount(cells * size + (codes[feature].take(rows) + 1), weights, table.size)
            table += counts.reshape(len(nodes), classes, size).transpose(0, 2, 1)
    return tables


def _entries(block: AnyPath, level: int, move: Move | None, codes: Array, class_weights: Array) -> Entries:
    """Each level's are kept beside the block until the next has its own, since a task may be run again."""
    own, before, older = (block.with_suffix(f".{level - back}.npz") for back in range(3))
    if own.exists():
        return _loaded(own)
    if move:
        entries = _loaded(before).moved(move, codes)
    else:
        count = codes.shape[1]
        entries = Entries(np.arange(count, dtype=np.int32), np.zeros(count, np.int32), class_weights[codes[-1]])
    with drafted(own) as draft, draft.open("wb") as file:
        np.savez(file, **vars(entries))
    remove(older)
    return entries


def _loaded(file: AnyPath) -> Entries:
    with loaded(file) as arrays:
        return Entries(**arrays)
