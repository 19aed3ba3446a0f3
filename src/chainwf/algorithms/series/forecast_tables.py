"""From the rows of some series to the rows of their forecasts."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from chainwf.algorithms.models.matrices import Array
from chainwf.algorithms.series.forecasts import Forecasts, forecast
from chainwf.algorithms.series.grid import PHASE, SERIES, SLOT, VALUE, StepLength
from chainwf.core.errors import NodeError, counted, excerpt, listing
from chainwf.core.plan.streams import AT

FEWEST_STEPS = 14

_SEASONS_KEPT, _STEPS_KEPT = 16, 2_000
_CELLS_AT_ONCE = 100_000


@dataclass(frozen=True)
class ForecastOrder:
    """`zone` is None if the times are clock times."""

    keys: list[str]
    every: StepLength
    horizon: int
    level: float
    fills_zeros: bool
    zone: str | None

    @property
    def least(self) -> int:
        """The steps with a value that a series needs. A year is not waited for."""
        days = [2 * season for season in self.every.seasons[:1] if not self.every.months and season != 52]
        return max(FEWEST_STEPS, self.horizon, *days)


def forecasts_of(rows: pa.Table, order: ForecastOrder, remarks: list[str]) -> pa.Table:
    """`rows` have one for each series and step, with its start. A series' first row in the result has its accuracy."""
    rows = rows.sort_by([(SERIES, "ascending"), (SLOT, "ascending"), (AT, "ascending")]).combine_chunks()
    if not rows:
        raise NodeError("there are no rows with a time and a value to forecast from", setting="input")
    ends = pc.run_end_encode(rows[SERIES].chunk(0)).run_ends.to_numpy()
    slots, values, phases = (rows[name].to_numpy() for name in (SLOT, VALUE, PHASE))
    latest, by_length, short = int(slots.argmax()), defaultdict[int, list[tuple[int, int, Array]]](list), {}
    for start, end in zip([0, *ends[:-1]], ends, strict=True):
        last = latest if order.fills_zeros else end - 1
        line = _line(slots[start:end], values[start:end], slots[last], order)
        if (known := int(np.sum(~np.isnan(line)))) < order.least:
            short[rows[SERIES][start].as_py()] = known
        else:
            by_length[len(line)].append((start, last, line))
    _tell_of_short(short, not by_length, order, remarks)
    phase = int(phases[0]) if phases.min() == phases.max() and not order.every.months else 0
    return pa.concat_tables(part for group in by_length.values() for part in _tables(rows, group, phase, order))


def _line(slots: Array, values: Array, last: int, order: ForecastOrder) -> Array:
    """The latest steps. Where the clock shows a time twice, that step has the mean of both."""
    length = min(
        last - slots[0] + 1, max(_STEPS_KEPT, _SEASONS_KEPT * max(order.every.seasons, default=1), 4 * order.horizon)
    )
    places = slots - (last - length + 1)
    places, values = places[places >= 0], values[places >= 0]
    counts = np.bincount(places, minlength=length)
    return np.where(
        counts > 0, np.bincount(places, values, length) / counts.clip(1), 0 if order.fills_zeros else np.nan
    )


def _tell_of_short(short: dict[str, int], are_all: bool, order: ForecastOrder, remarks: list[str]) -> None:
    need = f"this forecast needs {order.least:,}"
    if are_all:
        message = (
            f"the {'longest ' * bool(order.keys)}series is too short: it has {counted(max(short.values()), 'step')}"
        )
        raise NodeError(
            f"{message} with a value, and {need}", "give more history, or a shorter 'horizon'", setting="input"
        )
    if short:
        named = listing((excerpt(key[1:-1].replace('"', "")) for key in short), 5)
        remarks.append(f"{len(short):,} series are too short, and have no forecast: {named}; {need} steps with a value")


def _tables(
    rows: pa.Table, group: list[tuple[int, int, Array]], phase: int, order: ForecastOrder
) -> Iterator[pa.Table]:
    size = max(1, _CELLS_AT_ONCE // (len(group[0][2]) + 4 * order.horizon))
    for start in range(0, len(group), size):
        firsts, lasts, lines = map(np.array, zip(*group[start : start + size], strict=True))
        times, ahead = _future(rows[SLOT].take(lasts).to_numpy(), rows[AT].take(lasts).to_numpy(), phase, order)
        found = forecast(lines, order.every.seasons, int(ahead.max()) + 1, order.level)
        table = rows.select([*order.keys, SERIES]).take(np.repeat(firsts, order.horizon))
        columns = {AT: pa.array(times.ravel()), **_figures(found, ahead)}
        yield pa.table([*table.columns, *columns.values()], [*table.column_names, *columns])


def _figures(found: Forecasts, ahead: Array) -> dict[str, pa.Array]:
    middle, low, high = (np.take_along_axis(part, ahead, axis=1) for part in (found.middle, found.low, found.high))
    columns = {"forecast": middle, "low": low, "high": high}
    is_first = np.arange(ahead.shape[1]) == 0
    for name, figure in (
        ("cutoffs", 0 * middle[:, 0] + found.cutoffs),
        ("mae", found.error),
        ("naive_mae", found.naive_error),
    ):
        columns[name] = np.where(is_first, figure[:, None], np.nan)
    return {f"__chainwf_{name}": pa.array(cells.ravel(), from_pandas=True) for name, cells in columns.items()}


def _future(slots: Array, starts: Array, phase: int, order: ForecastOrder) -> tuple[Array, Array]:
    """The times to forecast, in microseconds, and how many steps each lies on the clock beyond the first."""
    every, steps = order.every, np.arange(1, order.horizon + 1)
    if order.zone and every.keeps_length:
        times = starts[:, None] + steps * every.micros + phase
        clocks = pc.local_timestamp(pa.array(times.ravel(), pa.timestamp("us", order.zone))).cast(pa.int64()).to_numpy()
        return times, (clocks.reshape(times.shape) // every.micros - slots[:, None] - 1).clip(0)
    later = slots[:, None] + steps
    if every.months:
        times = (later * every.months).astype("datetime64[M]").astype("datetime64[us]").astype(np.int64)
    else:
        times = later * every.micros + every.origin + phase
    if order.zone:
        clocks = pa.array(times.ravel(), pa.timestamp("us"))
        instants = pc.assume_timezone(clocks, order.zone, ambiguous="earliest", nonexistent="latest")
        times = instants.cast(pa.int64()).to_numpy().reshape(times.shape)
    return times, later - slots[:, None] - 1
