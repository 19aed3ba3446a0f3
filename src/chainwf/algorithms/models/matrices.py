"""Rows as arrays. A matrix has a row for each feature. A category is its place, or NaN if missing or unseen."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from chainwf.algorithms.models.inputs import slot
from chainwf.algorithms.models.model import NOISE, Feature

Array = NDArray[Any]

_MAX_CELLS = 2_000_000


def matrix_of(batch: pa.RecordBatch, features: Sequence[Feature]) -> Array:
    matrix = np.empty((len(features), len(batch)))
    for row, feature in zip(matrix, features, strict=True):
        cells = batch[slot(feature.name)]
        row[:] = cells.to_numpy(zero_copy_only=False) if feature.is_number else places(cells, feature.categories)
    return matrix


def places(cells: pa.Array, categories: Sequence[str]) -> Array:
    found: Array = pc.index_in(cells.cast(pa.string()), pa.array(categories, pa.string())).to_numpy(
        zero_copy_only=False
    )
    return found


def design(matrix: Array, features: Sequence[Feature]) -> Array:
    """Centred columns, one for each number and each category. What is missing is 0: the average."""
    result, start = np.empty((sum(f.width for f in features), matrix.shape[1])), 0
    for row, feature in zip(matrix, features, strict=True):
        own = result[start : start + feature.width]
        if feature.is_number:
            np.subtract(row, feature.mean, out=own[0])
            own /= feature.spread
        else:
            own[:] = (np.arange(feature.width)[:, None] == row) - np.array(feature.shares)[:, None]
        own[:, np.isnan(row)] = 0
        start += feature.width
    return result


def merge_noise(cells: Array, feature: Feature) -> None:
    """Make numbers that differ only in their last digits equal to the largest of them, so that no tree parts them."""
    values = np.unique(cells)
    merged = np.flatnonzero(values[1:] <= values[:-1] + np.minimum(NOISE * abs(values[:-1]), feature.most_noise))
    if len(merged):
        kept, moved = np.delete(values, merged), np.isin(cells, values[merged])
        cells[moved] = kept[kept.searchsorted(cells[moved])]


def slices(batches: Iterable[pa.RecordBatch], width: int) -> Iterator[pa.RecordBatch]:
    """Small enough for an array of `width` values a row."""
    size = max(1, _MAX_CELLS // max(1, width))
    return (batch.slice(start, size) for batch in batches for start in range(0, len(batch), size))
