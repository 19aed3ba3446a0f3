"""Score any model with NumPy."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from chainwf.algorithms.models.formulas import TIE
from chainwf.algorithms.models.matrices import Array, design, matrix_of, slices
from chainwf.algorithms.models.model import MAX_LEAVES, Booster, Ensemble, Feature, Model
from chainwf.algorithms.models.tree_routes import Routes

_ALL_LEAVES = 2**MAX_LEAVES - 1
_MAX_ENTRIES = 2_000_000


class Scorer:
    """`width` is about how many values it holds for each row that it scores."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.width = sum(feature.width for feature in model.features) + len(model.classes)
        self._scores: Callable[[Array], Array]
        if model.linear:
            weights, intercepts = np.array(model.linear.weights), np.array(model.linear.intercepts)[:, None]
            self._scores = lambda matrix: weights @ design(matrix, model.features) + intercepts
            self.width += len(weights)
        elif model.ensemble:
            self._scores = _Forest(model.ensemble, model.features).scores
            self.width = len(model.features) + len(model.ensemble.trees)
        else:
            self._scores = _Tree(model).probabilities
            self.width = len(model.features) + len(model.classes)

    def predict(self, matrix: Array) -> tuple[Array, Array]:
        """Each row's value, or the place of its class or cluster; and the scores, for classes probabilities."""
        scores = self._scores(matrix)
        if self.model.target and not self.model.classes:
            return scores[0], scores
        best = (scores >= scores.max(axis=0) - (TIE if self.model.tree else 0)).argmax(axis=0)
        if self.model.classes and not self.model.tree:
            scores = np.exp(scores - scores.max(axis=0))
            scores /= scores.sum(axis=0)
        return best, scores

    def columns(self, batch: pa.RecordBatch) -> tuple[pa.Array, pa.Array]:
        """The prediction, as text for a class, and its probability."""
        found, chances = [np.empty(0, int)], [np.empty(0)]
        positive = self.model.target.positive if self.model.target else None
        for part in slices([batch], self.width):
            best, scores = self.predict(matrix_of(part, self.model.features))
            found.append(best)
            chances.append(scores.max(axis=0) if positive is None else scores[positive])
        prediction = pa.array(np.concatenate(found))
        if self.model.classes:
            prediction = pa.array(self.model.classes, pa.string()).take(prediction)
        return prediction, pa.array(np.concatenate(chances).clip(0, 1))


class _Tree:
    def __init__(self, model: Model) -> None:
        weights = np.array([branch.weights for branch in model.tree])
        totals, parents = weights.sum(axis=1), np.zeros(len(weights), int)
        for place, branch in enumerate(model.tree):
            parents[model.children(branch)] = place
        own = np.where(totals > 0, np.arange(len(totals)), parents)
        siblings = np.bincount(parents[1:], totals[1:], len(totals))[parents]
        self._chances = weights[own] / np.maximum(totals[own, None], 1e-300)
        self._routes = Routes(
            np.array([-1 if branch.feature is None else branch.feature for branch in model.tree]),
            np.array([model.bound(branch) for branch in model.tree], float),
            np.array([branch.first for branch in model.tree]),
            np.array([len(model.children(branch)) for branch in model.tree]),
            totals / np.maximum(siblings, 1e-300),
        )

    def probabilities(self, matrix: Array) -> Array:
        count = matrix.shape[1]
        found = np.zeros((self._chances.shape[1], count))
        waiting = [(np.arange(count), np.zeros(count, int), np.ones(count))]
        while waiting:
            rows, nodes, weights = entries = waiting.pop()
            if self._routes.branches[nodes].sum() > _MAX_ENTRIES and len(rows) > 1:
                waiting += zip(*(np.array_split(part, 2) for part in entries), strict=True)
                continue
            ended = self._routes.feature[nodes] < 0
            for sums, chances in zip(found, (self._chances[nodes[ended]] * weights[ended, None]).T, strict=True):
                np.add.at(sums, rows[ended], chances)
            if not ended.all():
                rows, nodes, weights = rows[~ended], nodes[~ended], weights[~ended]
                waiting.append(self._routes.descend(matrix[self._routes.feature[nodes], rows], rows, nodes, weights))
        return found


@dataclass(frozen=True)
class _Test:
    tree: int
    threshold: float
    missing_left: bool
    without_left: int


class _Forest:
    """No tree is walked. A tree's leaves are bits, from left to right, and each test that a row fails clears
    those on its left: the row's leaf is the first that remains. So each feature costs one look-up for all trees."""

    def __init__(self, ensemble: Ensemble, features: list[Feature]) -> None:
        count = len(ensemble.trees)
        self._intercepts = np.array(ensemble.intercepts)[:, None]
        self._outputs = (np.arange(len(self._intercepts))[:, None] == [t.output for t in ensemble.trees]).astype(float)
        self._values = np.zeros((count, MAX_LEAVES))
        tests: list[list[_Test]] = [[] for _ in features]
        for number, tree in enumerate(ensemble.trees):
            self._number(tree, number, 0, 0, tests)
        self._tables = [(place, *_table(features[place], own, count)) for place, own in enumerate(tests) if own]

    def scores(self, matrix: Array) -> Array:
        left = np.full((matrix.shape[1], len(self._values)), _ALL_LEAVES, np.uint64)
        for feature, thresholds, masks in self._tables:
            left &= masks[thresholds.searchsorted(matrix[feature]) + np.isnan(matrix[feature])]
        leaves = np.bitwise_count((left - np.uint64(1)) & ~left) + np.arange(len(self._values)) * MAX_LEAVES
        scores: Array = self._outputs @ self._values.take(leaves).T + self._intercepts
        return scores

    def _number(self, tree: Booster, number: int, node: int, start: int, tests: list[list[_Test]]) -> int:
        """Give the leaves below a node their bits, from `start` on, and tell where they end."""
        if not tree.left[node]:
            self._values[number, start] = tree.number[node]
            return start + 1
        middle = self._number(tree, number, tree.left[node], start, tests)
        mask = _ALL_LEAVES ^ (2**middle - 2**start)
        tests[tree.feature[node]].append(_Test(number, tree.number[node], tree.missing_left[node], mask))
        return self._number(tree, number, tree.right[node], middle, tests)


def _table(feature: Feature, tests: list[_Test], trees: int) -> tuple[Array, Array]:
    """A feature's thresholds, and the leaves that remain for a value above each number of them, then for NaN."""
    thresholds, ranks = np.unique([feature.bound(test.threshold) for test in tests], return_inverse=True)
    masks = np.full((len(thresholds) + 2, trees), _ALL_LEAVES, np.uint64)
    for test, rank in zip(tests, ranks, strict=True):
        masks[rank + 1, test.tree] &= np.uint64(test.without_left)
        if not test.missing_left:
            masks[-1, test.tree] &= np.uint64(test.without_left)
    masks[:-1] = np.bitwise_and.accumulate(masks[:-1])
    return thresholds, masks
