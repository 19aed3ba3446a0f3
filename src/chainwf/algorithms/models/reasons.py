"""How much each feature moves a row's score away from the base value. The effects and the base add up to the score.

For trees they are Shapley values, with an absent feature averaged out by the training rows of each branch. A leaf's
share is an integral of a polynomial, which Gauss's rule gives exactly.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from chainwf.algorithms.models.matrices import Array, design, matrix_of, slices
from chainwf.algorithms.models.model import Booster, Model
from chainwf.algorithms.models.scorer import Scorer

_TINY = 1e-300
_CELLS_OF_A_ROW = 1_000


@dataclass(frozen=True)
class _Node:
    """Each branch has its share of the training rows, and how far each of some values takes it."""

    value: Array
    feature: int = 0
    branches: Sequence[tuple["_Node", float, Callable[[Array], Array]]] = ()

    def depth(self, above: frozenset[int] = frozenset()) -> int:
        """The most distinct features on the way to a leaf."""
        return max((child.depth(above | {self.feature}) for child, _, _ in self.branches), default=len(above))

    def mean(self) -> Array:
        return (
            np.asarray(sum(share * child.mean() for child, share, _ in self.branches)) if self.branches else self.value
        )


class Explainer:
    def __init__(self, model: Model) -> None:
        self._model, self._scorer = model, Scorer(model)
        outputs = np.eye(max(1, len(model.classes)))
        positive = model.target.positive if model.target else None
        # Each row is a sum of the model's outputs: the score that is explained if that class is predicted.
        self._scores = (
            outputs if positive is None else outputs[[positive] * 2] - (not model.tree) * outputs[1 - positive]
        )
        boosters = model.ensemble.trees if model.ensemble else []
        trees = [_boosted(model, tree, 0, outputs[tree.output]) for tree in boosters]
        self._trees = [(root, root.depth()) for root in ([_decided(model, 0, 0)] if model.tree else trees)]
        body = model.linear or model.ensemble
        self._base = sum((root.mean() for root, _ in self._trees), np.array(body.intercepts if body else 0.0))

    def columns(self, batch: pa.RecordBatch, most: int) -> tuple[pa.Array, pa.Array]:
        """Each row's largest effects, and its base value."""
        features = self._model.features
        found = [
            self.effects(matrix_of(part, features)) for part in slices([batch], _CELLS_OF_A_ROW + self._scorer.width)
        ]
        effects = np.concatenate([np.empty((0, len(features))), *(own.T for own, _ in found)])
        order = np.argsort(-abs(effects).round(12), axis=1, kind="stable")[:, :most]
        names = pa.array([feature.name for feature in features], pa.string()).take(order.ravel())
        items = pa.StructArray.from_arrays(
            [names, np.take_along_axis(effects, order, 1).ravel()], ["feature", "effect"]
        )
        offsets = np.arange(len(order) + 1, dtype=np.int32) * order.shape[1]
        return pa.ListArray.from_arrays(offsets, items), pa.array(np.concatenate([[], *(base for _, base in found)]))

    def effects(self, matrix: Array) -> tuple[Array, Array]:
        """A row for each feature, and the base values."""
        model, effects = self._model, np.zeros_like(matrix)
        scores = self._scores[
            self._scorer.predict(matrix)[0] if len(self._scores) > 2 else np.zeros(matrix.shape[1], int)
        ]
        if model.linear:
            terms = (scores @ np.array(model.linear.weights)).T * design(matrix, model.features)
            np.add.at(effects, np.repeat(np.arange(len(matrix)), [feature.width for feature in model.features]), terms)
        for root, depth in self._trees:
            points, weights = np.polynomial.legendre.leggauss(depth // 2 + 1)
            walk = _Descent(matrix, scores, effects, (points[:, None] + 1) / 2, weights / 2)
            walk.below(root, np.ones((len(points), matrix.shape[1])), {})
        return effects, scores @ self._base


@dataclass(frozen=True)
class _Descent:
    matrix: Array
    scores: Array
    effects: Array
    points: Array
    weights: Array

    def below(self, node: _Node, product: Array, seen: dict[int, tuple[Array, float, Array, Array]]) -> Array:
        """The sum of its leaves' polynomials. A feature that is tested again takes back what its earlier test gave."""
        if not node.branches:
            return np.asarray(product * (self.scores @ node.value))
        present, absent, factor, gain = seen.get(node.feature, (1.0, 1.0, 1.0, 0.0))
        total, others = np.zeros_like(product), product / factor
        for child, share, takes in node.branches:
            one, zero = present * takes(self.matrix[node.feature]), absent * share
            own = np.maximum(zero + (one - zero) * self.points, _TINY)
            own_gain = (one - zero) / own
            leaves = self.below(child, others * own, seen | {node.feature: (one, zero, own, own_gain)})
            self.effects[node.feature] += self.weights @ (leaves * (own_gain - gain))
            total += leaves
        return total


def _boosted(model: Model, tree: Booster, node: int, output: Array) -> _Node:
    assert tree.rows
    if not (left := tree.left[node]):
        return _Node(tree.number[node] * output)
    bound = model.features[tree.feature[node]].bound(tree.number[node])

    def goes_left(values: Array) -> Array:
        return np.where(np.isnan(values), tree.missing_left[node], values <= bound).astype(float)

    share = tree.rows[left] / (tree.rows[left] + tree.rows[tree.right[node]])
    branches = [
        (_boosted(model, tree, left, output), share, goes_left),
        (_boosted(model, tree, tree.right[node], output), 1 - share, lambda values: 1 - goes_left(values)),
    ]
    return _Node(output, tree.feature[node], branches)


def _decided(model: Model, node: int, parent: int) -> _Node:
    """A row without the value goes down every branch, in part."""
    branch, children = model.tree[node], model.children(model.tree[node])
    weights = np.array(branch.weights if any(branch.weights) else model.tree[parent].weights)
    sizes = np.array([sum(model.tree[child].weights) for child in children])
    bound = model.bound(branch)

    def taken(turn: int, share: float) -> Callable[[Array], Array]:
        return lambda values: np.where(np.isnan(values), share, (values if bound is None else values > bound) == turn)

    shares = sizes / max(sizes.sum(), _TINY)
    branches = [(_decided(model, child, node), shares[n], taken(n, shares[n])) for n, child in enumerate(children)]
    return _Node(weights / max(weights.sum(), _TINY), branch.feature or 0, branches)
