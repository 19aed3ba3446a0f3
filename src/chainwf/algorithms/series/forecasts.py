"""Forecast many series at once. Each is a row of a matrix, with NaN for its gaps, and all end in its last column.

A candidate is a level for each step of a season, perhaps with a trend, fitted by least squares that forget the past at
some rate. Candidates are mixed by how well each did at earlier cut-offs, and the errors there give the band.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from chainwf.algorithms.models.matrices import Array
from chainwf.algorithms.series.quantiles import quantile

_MEMORIES = (1.0, 0.8, 0.5)
"""What a season's weight is, against the next one's."""
_PLAIN_MEMORIES = (1.0, 0.9, 0.6, 0.05)
_MEDIAN_ROUNDS = 5
_USUAL_FROM_THE_END = 8
"""The candidate for the first cut-off: the longest season, without a trend, and with its second memory."""
_MAX_CUTOFFS = 24
_SHARPNESS = 8
_SCORE_MEMORY = 0.9
_FEW_ERRORS = 60
_HALF_LIFE = 120
"""For the band, an error counts half once so many newer ones have come."""
_TINY = 1e-12


@dataclass(frozen=True)
class Forecasts:
    """`middle`, `low` and `high` have a column for each step ahead. The errors are mean absolute ones."""

    middle: Array
    low: Array
    high: Array
    cutoffs: int
    error: Array
    naive_error: Array


def forecast(values: Array, seasons: list[int], horizon: int, level: float) -> Forecasts:
    length = values.shape[1]
    seasons = [1, *(season for season in seasons if 2 * season <= length)]
    reach = min(horizon, length // 3)
    first, spacing = max(seasons[-1], length // 4, 3), max(reach, seasons[-1] // 12 + 1)
    cutoffs = np.arange(length - reach, first - 1, -spacing)[:_MAX_CUTOFFS][::-1]
    centre = np.nanmean(values, axis=1, keepdims=True)
    unit = np.maximum(np.nanstd(values, axis=1, keepdims=True), _TINY)
    past, future = _candidates((values - centre) / unit, seasons, cutoffs, reach, horizon)
    actual = values[:, cutoffs[:, None] + np.arange(reach)]
    weights = _weights(past - ((actual - centre[..., None]) / unit[..., None])[:, None])
    tried = np.einsum("sco,scoh->soh", weights[..., :-1], past) * unit[..., None] + centre[..., None]
    middle = np.einsum("sc,sch->sh", weights[..., -1], future) * unit + centre
    floor = np.where(np.nanmin(values, axis=1, keepdims=True) >= 0, 0, -np.inf)
    tried, middle = np.maximum(tried, floor[..., None]), np.maximum(middle, floor)
    kept = slice(min(len(cutoffs) // 3, 4), None)  # The mixture had little to go by at first.
    errors, naive = (actual - tried)[:, kept], abs(_naive(values, seasons[-1], cutoffs, reach) - actual)[:, kept]
    below, above = _margins(errors, tried[:, kept], middle, level)
    own, theirs = _mean(abs(errors) + 0 * naive, (1, 2)), _mean(naive + 0 * errors, (1, 2))
    return Forecasts(middle, np.maximum(middle - below, floor), middle + above, errors.shape[1], own, theirs)


def _mean(values: Array, axis: int | tuple[int, ...]) -> Array:
    """NaN where there is none."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(values, axis=axis) / np.sum(~np.isnan(values), axis=axis))


def _candidates(values: Array, seasons: list[int], cutoffs: Array, reach: int, horizon: int) -> tuple[Array, Array]:
    """From the cut-offs, and from the end. A season's step that was never seen takes a shorter season's value."""
    origins, found = np.append(cutoffs, values.shape[1]), list[Array]()
    fallback = np.zeros(1)
    for season in seasons:
        fitted = _fitted(values, season, origins, max(reach, horizon))
        found.append(np.where(np.isnan(fitted), fallback, fitted))
        fallback = found[-1][:, 1:2]
    everything = np.concatenate(found, axis=1)
    return everything[:, :, :-1, :reach], everything[:, :, -1, :horizon]


def _fitted(values: Array, season: int, origins: Array, ahead: int) -> Array:
    """By series, candidate, origin and step ahead. Those without a trend come first."""
    count, length = values.shape
    times = np.arange(-(-length // season) * season).reshape(-1, season).T
    grid = np.pad(values, ((0, 0), (0, times.size - length)), constant_values=np.nan)[:, times].transpose(1, 0, 2)
    known, grid = (~np.isnan(grid)).astype(float), np.nan_to_num(grid)
    ages = (origins - times[..., None, None]).astype(float)
    memories = np.array(_MEMORIES if season > 1 else _PLAIN_MEMORIES)[:, None]
    weights = np.where(ages > 0, memories ** np.minimum(ages.clip(0) / season, 200), 0)

    def sums(cells: Array, power: int) -> Array:
        flat = cells @ (weights * ages**power).reshape(season, times.shape[1], -1)
        return np.asarray(flat.reshape(season, count, len(memories), len(origins)).transpose(1, 2, 3, 0))

    total, age = sums(known, 0), sums(known, 1)
    with np.errstate(invalid="ignore", divide="ignore"):
        level, mean_age = sums(grid, 0) / total, age / total
        spread = np.nansum(sums(known, 2) - age * mean_age, axis=-1)
        slope = np.where(
            spread > 1e-6 * total.sum(axis=-1), -np.nansum(sums(grid, 1) - age * level, axis=-1) / spread, 0
        )
    slots = ((origins[:, None] + np.arange(-1, ahead)) % season)[None, None]
    level, mean_age = (np.take_along_axis(part, slots, axis=-1) for part in (level, mean_age))
    lines = np.concatenate([level, level + slope[..., None] * (mean_age + np.arange(-1, ahead))], axis=1)
    if season == 1:
        return np.asarray(lines[..., 1:])
    # A third kind takes the last value's distance from its season for a lasting shift.
    shift = np.nan_to_num(values[:, None, origins - 1] - lines[:, :1, :, 0])[..., None]
    fading = np.array([0.7, 0.97])[:, None, None] ** np.arange(1, ahead + 1)
    medians = np.take_along_axis(_medians(values, season, origins), np.arange(ahead)[None, None] % season, axis=-1)
    return np.concatenate([lines[..., 1:], lines[:, :1, :, 1:] + shift * fading, medians[:, None]], axis=1)


def _medians(values: Array, season: int, origins: Array) -> Array:
    """Of the last rounds of a season, which an outage or a holiday does not move."""
    places = (origins[:, None] + np.arange(season))[..., None] - season * np.arange(1, _MEDIAN_ROUNDS + 1)
    return quantile(np.where(places >= 0, values[:, places.clip(0)], np.nan), 0.5, 1)


def _weights(errors: Array) -> Array:
    """By series, candidate and origin, from the errors at the cut-offs before it."""
    scores, count = np.nan_to_num(_mean(abs(errors), -1)), errors.shape[2]
    ages = np.arange(count + 1) - np.arange(count)[:, None] - 1
    totals = scores @ np.where(ages >= 0, _SCORE_MEMORY ** ages.clip(0), 0) + _TINY
    weights = (totals.min(axis=1, keepdims=True) / totals) ** _SHARPNESS
    weights[..., 0] = np.arange(errors.shape[1]) == errors.shape[1] - _USUAL_FROM_THE_END
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _naive(values: Array, season: int, cutoffs: Array, reach: int) -> Array:
    """The last season before each cut-off, repeated."""
    return np.asarray(values[:, cutoffs[:, None] - season + np.arange(reach) % season])


def _margins(errors: Array, tried: Array, middle: Array, level: float) -> Array:
    """Below and above. Errors may grow with the forecast and with the step ahead, as fits each series best."""
    floor = 0.002 * abs(tried).mean(axis=(1, 2))[:, None] + _TINY
    best, margins = np.full(len(errors), np.inf), np.zeros((2, *middle.shape))
    counts, steps = np.sum(~np.isnan(errors), axis=(1, 2)), np.arange(1, middle.shape[1] + 1)
    recency = 0.5 ** (np.arange(errors[0].size)[::-1] // errors.shape[2] * errors.shape[2] / _HALF_LIFE)
    for by_size in (0, 0.5, 1):
        for by_step in (0, 0.25, 0.5):
            scales = (abs(tried) + floor[..., None]) ** by_size * steps[: errors.shape[2]] ** by_step
            scaled = (errors / scales).reshape(len(errors), -1)
            cost = np.log(_mean(abs(scaled), 1) + _TINY) + _mean(np.log(scales) + 0 * errors, (1, 2))
            # The errors of one cut-off go together, so growth by step needs more evidence.
            cost += bool(by_size) * 2 / np.maximum(counts, 1) + bool(by_step) * 0.2 / errors.shape[1]
            tails = np.array([_quantile(side * scaled, counts, (1 + level) / 2, recency) for side in (-1, 1)])
            own = tails[..., None] * (abs(middle) + floor) ** by_size * steps**by_step
            margins, best = np.where((cost < best)[:, None], own, margins), np.fmin(cost, best)
    return np.where(counts[:, None] > 0, margins, np.nan)


def _quantile(errors: Array, counts: Array, level: float, weights: Array) -> Array:
    """Of few errors, it is that of Student's distribution."""
    order = np.argsort(errors, axis=1)
    reached = np.where(np.isnan(ordered := np.take_along_axis(errors, order, axis=1)), 0, weights[order]).cumsum(axis=1)
    seen = ordered[np.arange(len(errors)), (reached >= level * reached[:, -1:]).argmax(axis=1)]
    smooth = np.sqrt(_mean(errors**2, 1)) * stdtrit(np.maximum(counts, 1), level)
    return np.asarray(
        np.where((counts < _FEW_ERRORS) | (counts * (1 - level) < 2), smooth, np.maximum(seen, smooth / 4))
    )
