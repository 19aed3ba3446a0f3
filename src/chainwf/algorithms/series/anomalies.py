"""Judge each row of a series by the steps before its own. A batch and a stream do so by the same function.

Each step is represented by its earliest row. There is a guess for each season: the median of the same step in its last
rounds, with or without the latest shift. The guess that did best lately is expected, and its errors give the band.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from chainwf.algorithms.models.matrices import Array
from chainwf.algorithms.series.grid import SERIES, SLOT, VALUE, StepLength
from chainwf.algorithms.series.quantiles import quantile
from chainwf.core.plan.streams import AT

ADDED = ("expected", "low", "high", "is_anomaly")

_ROUNDS, _FEWEST_ROUNDS = 7, 3
_SHIFT_STEPS = 9
_RECENT_STEPS, _FEWEST_ERRORS = 120, 10
_STEPS_AT_ONCE = 5_000
_SERIES_APART = 2**40
_QUANTILE, _DEVIATIONS_THERE = 0.85, 1.44


@dataclass(frozen=True)
class SeriesJudge:
    """Values that are `whole` may always be off by one or two."""

    every: StepLength
    deviations: float
    whole: bool

    @property
    def _seasons(self) -> list[int]:
        return [1, *self.every.seasons]

    def __call__(self, rows: pa.Table, history: pa.Table | None) -> tuple[pa.Table, pa.Table]:
        """The rows with their verdicts, and what the history gains."""
        timed = rows.select([SERIES, SLOT, AT, VALUE]).filter(rows[SLOT].is_valid())
        names = [f"miss{number}" for number in range(2 * len(self._seasons))]
        for name in names:
            timed = timed.append_column(name, pa.repeat(np.nan, len(timed)))
        everything = pa.concat_tables([timed, history.cast(timed.schema)] if history else [timed])
        series = everything[SERIES].combine_chunks().dictionary_encode().indices.to_numpy()
        places = series.astype(np.int64) * _SERIES_APART + everything[SLOT].to_numpy()
        values = everything[VALUE].to_numpy()
        order = np.lexsort((values, everything[AT].to_numpy(), places))
        order = order[~np.isnan(values[order])]
        chosen = order[np.diff(places[order], prepend=-(2**62)) > 0]
        steps = _Steps(
            places[chosen], values[chosen], np.array([everything[name].to_numpy()[chosen] for name in names])
        )
        new = np.flatnonzero(chosen < len(timed))
        self._note_misses(steps, new)
        asked, back = np.unique(places[: len(timed)], return_inverse=True)
        bands = _in_parts(lambda some: self._bands(steps, some), asked, 3)[:, back]
        gained = timed.select([SERIES, SLOT, AT, VALUE]).take(chosen[new])
        for name, misses in zip(names, steps.misses, strict=True):
            gained = gained.append_column(name, pa.array(misses[new]))
        return _with_verdicts(rows, bands), gained

    def needed(self, history: pa.Table) -> pa.Table:
        """Without the steps that are too old to bear on any row to come."""
        reach = max(_RECENT_STEPS * 4, (_ROUNDS + 1) * self._seasons[-1])
        latest = history.group_by(SERIES).aggregate([(SLOT, "max")])
        ends = latest[f"{SLOT}_max"].take(pc.index_in(history[SERIES], latest[SERIES].combine_chunks()))
        return history.filter(pc.greater(history[SLOT], pc.subtract(ends, reach)))

    def _note_misses(self, steps: "_Steps", new: Array) -> None:
        places, count = steps.places[new], len(self._seasons)
        steps.misses[:count, new] = steps.values[new] - _in_parts(lambda some: self._plain(steps, some), places, count)
        steps.misses[count:, new] = steps.misses[:count, new] - _in_parts(steps.shifts, places, count)

    def _plain(self, steps: "_Steps", places: Array) -> Array:
        rounds = (steps.at(steps.values, places, season * np.arange(1, _ROUNDS + 1)) for season in self._seasons)
        return np.array([quantile(earlier, 0.5, _FEWEST_ROUNDS) for earlier in rounds])

    def _bands(self, steps: "_Steps", places: Array) -> Array:
        plain, own = self._plain(steps, places), np.arange(len(places))
        guesses = np.concatenate([plain, plain + steps.shifts(places)])
        lags = [np.arange(1, _RECENT_STEPS + 1)]
        lags += [
            (season * np.arange(1, _ROUNDS + 1)[:, None] + np.arange(-1, 2)).ravel() for season in self._seasons[1:]
        ]
        recent, *alike = (abs(steps.at(steps.misses, places, some)) for some in lags)
        scores = _mean(recent)
        scores = scores + sum(np.where(np.isnan(local := _mean(some)), scores, local) for some in alike)
        best = np.where(np.isnan(scores + guesses), np.inf, scores).argmin(axis=0)
        spread = quantile(recent[best, own], _QUANTILE, _FEWEST_ERRORS)
        for some in alike:
            spread = np.where((local := quantile(some[best, own], _QUANTILE, _FEWEST_ERRORS)) > spread, local, spread)
        expected = np.where(np.isnan(spread), np.nan, guesses[best, own])
        margin = self.deviations * np.maximum(spread / _DEVIATIONS_THERE, 0.5 if self.whole else 1e-9 * abs(expected))
        low, high = expected - margin, expected + margin
        # Until a season has been seen often enough to be judged by, what its last round had is no surprise.
        for number, season in enumerate(self._seasons[1:], 1):
            last = np.where(np.isnan(scores[number]), steps.at(steps.values, places, np.array([season]))[:, 0], np.nan)
            low, high = (
                np.where(last - margin < low, last - margin, low),
                np.where(last + margin > high, last + margin, high),
            )
        return np.array([expected, low, high])


@dataclass(frozen=True)
class _Steps:
    """In order of their places. `misses` has a row for each guess: by how much the value exceeded it."""

    places: Array
    values: Array
    misses: Array

    def at(self, cells: Array, places: Array, lags: Array) -> Array:
        """For each place, the cells so many steps before it, or NaN."""
        wanted = places[:, None] - lags
        if not len(self.places):
            return np.full((*cells.shape[:-1], *wanted.shape), np.nan)
        found = self.places.searchsorted(wanted).clip(max=len(self.places) - 1)
        return np.where(self.places[found] == wanted, cells[..., found], np.nan)

    def shifts(self, places: Array) -> Array:
        latest = self.at(self.misses[: len(self.misses) // 2], places, np.arange(1, _SHIFT_STEPS + 1))
        return quantile(latest, 0.5, _FEWEST_ROUNDS)


def _in_parts(work: Callable[[Array], Array], places: Array, height: int) -> Array:
    parts = [work(places[start : start + _STEPS_AT_ONCE]) for start in range(0, len(places), _STEPS_AT_ONCE)]
    return np.concatenate([np.empty((height, 0)), *parts], axis=1)


def _mean(cells: Array) -> Array:
    counts = np.sum(~np.isnan(cells), axis=-1)
    return np.where(counts >= _FEWEST_ERRORS, np.nansum(np.ascontiguousarray(cells), axis=-1) / counts.clip(1), np.nan)


def _with_verdicts(rows: pa.Table, bands: Array) -> pa.Table:
    whole = np.full((3, len(rows)), np.nan)
    whole[:, rows[SLOT].is_valid().to_numpy()] = bands
    expected, low, high = (pa.array(cells, from_pandas=True) for cells in whole)
    is_anomaly = pc.or_(pc.less(rows[VALUE], low), pc.greater(rows[VALUE], high))
    for name, cells in zip(ADDED, (expected, low, high, is_anomaly), strict=True):
        rows = rows.append_column(name, cells)
    return rows
