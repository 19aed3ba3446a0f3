"""What a ranking is worth. It has falling probabilities, and for each its positive and its other rows."""

from collections.abc import Iterator

import numpy as np

from chainwf.algorithms.models.matrices import Array

_PARTS = 10


def lift(ranking: Array) -> Iterator[tuple[object, ...]]:
    """For each tenth more of the rows from the top. Rows of equal score count in proportion."""
    scores, own, others = ranking
    rows, found = np.append(0, np.cumsum(own + others)), np.append(0, own.cumsum())
    for part in range(1, _PARTS + 1) if own.any() else ():
        taken = rows[-1] * part / _PARTS
        hits, least = np.interp(taken, rows, found), scores[min(rows.searchsorted(taken), len(scores)) - 1]
        yield part / _PARTS, least, taken, hits, hits / found[-1], hits / found[-1] * _PARTS / part


def calibration(ranking: Array) -> Iterator[tuple[object, ...]]:
    """For each tenth of the probabilities that has rows: their mean, and the share that was positive."""
    scores, own, others = ranking
    parts = (scores * _PARTS).astype(int).clip(max=_PARTS - 1)
    rows, predicted, actual = (np.bincount(parts, cells) for cells in (own + others, scores * (own + others), own))
    for part in np.flatnonzero(rows):
        yield (
            part / _PARTS,
            (part + 1) / _PARTS,
            int(rows[part]),
            predicted[part] / rows[part],
            actual[part] / rows[part],
        )


def cheapest(ranking: Array, false_positive: float, false_negative: float) -> dict[str, float]:
    """The threshold lies halfway between two scores. Of equally cheap ones, it is the highest."""
    scores, own, others = ranking
    costs = false_positive * np.append(0, others.cumsum()) + false_negative * (own.sum() - np.append(0, own.cumsum()))
    bounds = np.concatenate([[1.0], (scores[:-1] + scores[1:]) / 2, [0.0]])
    best = int(costs[(first := int(scores[0] >= 1)) :].argmin()) + first
    return {"best_threshold": bounds[best], "best_cost": costs[best]}
