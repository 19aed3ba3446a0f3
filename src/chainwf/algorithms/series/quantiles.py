"""Quantiles of few values with gaps, for which NumPy's own is slow."""

import numpy as np

from chainwf.algorithms.models.matrices import Array


def quantile(cells: Array, share: float, fewest: int) -> Array:
    """Along the last axis, of those that are not NaN."""
    counts, ordered = np.sum(~np.isnan(cells), axis=-1), np.sort(cells, axis=-1)
    place = share * (counts - 1).clip(0)[..., None]
    below, above = (
        np.take_along_axis(ordered, side(place).astype(int), axis=-1)[..., 0] for side in (np.floor, np.ceil)
    )
    return np.where(counts >= fewest, (below + above) / 2, np.nan)
