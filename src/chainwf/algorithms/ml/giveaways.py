"""Find a feature that all but gives the answer alone. It is often something that is known only afterwards."""

import numpy as np

from chainwf.algorithms.ml.datasets import Dataset, WeightedSample

_SAMPLE_ROWS, _FEWEST_ROWS = 10_000, 100
_LEFT_OF_CLASSES, _LEFT_OF_NUMBERS = 0.05, 0.005


def giveaways(data: Dataset) -> list[str]:
    """A note for each."""
    if not data.target or len(data.features) < 2 or data.rows < _FEWEST_ROWS:
        return []
    sample, has_classes = data.sample(_SAMPLE_ROWS, 0), bool(data.counts)
    left = data.context.alone(lambda _: _left_unexplained(sample, has_classes))
    return [
        f"'{feature.name}' alone all but gives '{data.target.name}': is it known only afterwards?"
        for feature, share in zip(data.features, left, strict=True)
        if share < (_LEFT_OF_CLASSES if has_classes else _LEFT_OF_NUMBERS)
    ]


def _left_unexplained(sample: WeightedSample, has_classes: bool) -> list[float]:
    """For each feature: how much the answers of neighbours in its order differ, against those of any two rows."""
    matrix, labels, counts = sample.load()
    copies = np.ceil(counts * min(1, _SAMPLE_ROWS / counts.sum()) - 0.25).astype(int).clip(1)
    rows = np.random.default_rng(0).permutation(np.repeat(np.arange(len(labels)), copies))

    def difference(order: np.ndarray) -> float:
        steps = np.diff(labels[order])
        return float(np.sum(steps != 0 if has_classes else steps**2))

    usual = difference(rows)
    return [difference(rows[np.argsort(cells[rows], kind="stable")]) / usual if usual else 1.0 for cells in matrix]
