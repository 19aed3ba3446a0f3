"""Rows in memory, where every distinct number has a code of its own."""

from collections.abc import Iterator

import numpy as np

from chainwf.algorithms.ml.c45.growth import Entries, Move, TreeNode
from chainwf.algorithms.ml.c45.splits import SMALL, Counts, Rules, Scale, SplitChooser, TreeSplit
from chainwf.algorithms.ml.datasets import Dataset
from chainwf.algorithms.models.matrices import Array, merge_noise


class Exact:
    def __init__(self, data: Dataset, class_weights: Array, min_rows: float) -> None:
        parts = [part for some in data.scatter(list) for part in some]
        self._labels = np.concatenate([labels for _, labels in parts]).astype(np.int32)
        self._codes = np.full((len(data.features), data.rows), -1, np.int32)
        self._classes = len(class_weights)
        scales = []
        for place, feature in enumerate(data.features):
            cells = np.concatenate([matrix[place] for matrix, _ in parts])
            merge_noise(cells, feature)
            known = ~np.isnan(cells)
            values, codes = np.unique(cells[known], return_inverse=True) if feature.is_number else (None, cells[known])
            self._codes[place, known] = codes
            scales.append(Scale(len(feature.categories if values is None else values), values))
        self.rules = Rules(scales, data.rows, data.declared, min_rows)
        self.start = self._entries = Entries(
            np.arange(data.rows), np.zeros(data.rows, int), class_weights[self._labels]
        )

    def splits(self, move: Move | None, totals: Array) -> list[TreeSplit | None]:
        entries = self._entries = self._entries.moved(move, self._codes) if move else self._entries
        chooser, labels = SplitChooser(self.rules, totals), self._labels[entries.rows]
        for feature, scale in enumerate(self.rules.scales):
            codes = self._codes[feature, entries.rows]
            known = codes >= 0
            keys, places = np.unique((entries.nodes.astype(np.int64) * scale.size + codes)[known], return_inverse=True)
            cells = np.bincount(
                places * self._classes + labels[known], entries.weights[known], len(keys) * self._classes
            )
            chooser.enter(feature, Counts(*np.divmod(keys, scale.size), cells.reshape(-1, self._classes)))
        return chooser.winners()

    def totals(self, rows: Array, weights: Array) -> Array:
        return np.bincount(self._labels[rows], weights, self._classes).astype(float)

    def divide(self, node: TreeNode, rows: Array, weights: Array) -> Iterator[tuple[TreeNode, Array, Array]]:
        """The rows of each child. Those without a value are shared out as these rows' known values are."""
        codes = self._codes[node.feature, rows]
        missing = codes < 0
        turns = codes if node.code is None else np.where(missing, -1, codes > node.code)
        sizes = np.bincount(turns + 1, weights, len(node.children) + 1)[1:]
        shares = sizes / sizes.sum() if sizes.sum() > SMALL else np.full(len(sizes), 1 / len(sizes))
        for turn, (child, share) in enumerate(zip(node.children, shares, strict=True)):
            taken = (turns == turn) | (missing & (share > SMALL))
            yield child, rows[taken], weights[taken] * np.where(missing[taken], share, 1)
