"""Gradient-boosted trees, by scikit-learn, on one machine."""

import sys
from typing import Any

import numpy as np

from chainwf.algorithms.import_lock import IMPORTING
from chainwf.algorithms.ml.datasets import Dataset
from chainwf.algorithms.models.matrices import Array, merge_noise
from chainwf.algorithms.models.model import Booster, Ensemble, Feature, Model

_SMOOTHING_ROWS = 10


def train(data: Dataset, class_weights: Array | None, options: dict[str, Any]) -> Model:
    """`options` are scikit-learn's."""
    needed = data.rows * (40 * len(data.features) + 32 * len(data.counts) + 100)
    data.context.require_memory(needed, "boosting", "train it on a 'sample', or use 'c45', which has no such limit")
    return data.alone(lambda local: _trained(local, class_weights, options))


def _trained(data: Dataset, class_weights: Array | None, options: dict[str, Any]) -> Model:
    with IMPORTING:
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    matrix, labels, counts = data.sample(data.rows, 0).load()
    matrix, labels = (np.repeat(part, counts.astype(int), axis=-1) for part in (matrix, labels))
    outcome = labels == np.argmax(data.counts) if data.counts else labels
    for cells, feature in zip(matrix, data.features, strict=True):
        if feature.is_number:
            merge_noise(cells, feature)
        else:
            _reorder(feature, cells, outcome)
    learner = HistGradientBoostingClassifier if data.counts else HistGradientBoostingRegressor
    weights = None if class_weights is None or (class_weights == 1).all() else class_weights[labels.astype(int)]
    fitted = learner(early_stopping=False, **options).fit(matrix.T, labels, sample_weight=weights)
    # scikit-learn has no public way to these trees. A test compares our predictions with its own.
    first = int(len(data.counts) == 2)
    trees = [(first + n, tree.nodes) for some in fitted._predictors for n, tree in enumerate(some)]
    splits = np.concatenate([nodes[nodes["is_leaf"] == 0] for _, nodes in trees])
    importance = np.bincount(splits["feature_idx"], splits["gain"], len(data.features))
    intercepts = [0.0] * first + fitted._baseline_prediction.ravel().tolist()
    ensemble = Ensemble(intercepts=intercepts, trees=[_booster(output, nodes) for output, nodes in trees])
    return data.model("boosted_trees", importance, ensemble=ensemble)


def _reorder(feature: Feature, cells: Array, outcome: Array) -> None:
    """Put the categories in the order of their mean outcomes, so that a threshold parts them well."""
    known, size = ~np.isnan(cells), len(feature.categories)
    codes = cells[known].astype(int)
    sums = np.bincount(codes, outcome[known], size) + _SMOOTHING_ROWS * outcome.mean()
    order = np.argsort(sums / (np.bincount(codes, minlength=size) + _SMOOTHING_ROWS), kind="stable")
    cells[known] = np.argsort(order)[codes]
    feature.categories, feature.shares = [feature.categories[n] for n in order], [feature.shares[n] for n in order]


def _booster(output: int, nodes: Array) -> Booster:
    numbers = np.where(nodes["is_leaf"], nodes["value"], np.minimum(nodes["num_threshold"], sys.float_info.max))
    return Booster(
        output=output,
        feature=nodes["feature_idx"].tolist(),
        number=numbers.tolist(),
        missing_left=nodes["missing_go_to_left"].astype(bool).tolist(),
        left=nodes["left"].tolist(),
        right=nodes["right"].tolist(),
        rows=nodes["count"].tolist(),
    )
