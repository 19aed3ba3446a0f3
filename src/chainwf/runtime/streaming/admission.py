"""Sort a batch's rows into timely and late ones. Rows are judged within their lane, which is a source's partition."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from chainwf.core.plan.relations import EmbeddedEngine
from chainwf.core.plan.streams import ARRIVAL, AT, LANE_ROWS
from chainwf.runtime.state.frames import Frame, StagedRows, joined, split
from chainwf.runtime.streaming.context import BatchInfo
from chainwf.runtime.streaming.watermark import NEVER, Watermark


@dataclass(frozen=True)
class Admitted:
    """`last_due` is the latest due of the rows whose times are believed."""

    timeless: Frame | None = None
    timely: Frame | None = None
    late: Frame | None = None
    last_due: int = NEVER


def lanes_in(rows: pa.Table) -> Iterator[tuple[int, pa.Table]]:
    """Each lane's number, and its rows in the order in which they arrived."""
    places, rows = rows[ARRIVAL].to_numpy(), rows.drop_columns(ARRIVAL)
    if not (places[1:] >= places[:-1]).all():
        order = places.argsort(kind="stable")
        places, rows = places[order], rows.take(order)
    start = 0
    while start < len(rows):
        lane = int(places[start]) // LANE_ROWS
        stop = int(places.searchsorted((lane + 1) * LANE_ROWS))
        yield lane, rows.slice(start, stop - start)
        start = stop


def admitted(rows: Frame | None, watermark: Watermark, batch: BatchInfo, due: str | None = None) -> Admitted:
    """Without a column for its `due`, a row is late as soon as the watermark has passed its time."""
    if not isinstance(rows, StagedRows):
        return _judged(rows, watermark, batch.lanes, due) if rows else Admitted()
    (timeless, timely, late), remarks = rows.each(partial(_of_part, watermark.copy(), batch.lanes, due))
    watermark.merge([own for own, _ in remarks])
    return Admitted(timeless, timely, late, max(last for _, last in remarks))


def _of_part(
    watermark: Watermark, lanes: Sequence[str], due: str | None, rows: pa.Table, _: EmbeddedEngine
) -> tuple[Sequence[pa.Table | None], tuple[Watermark, int]]:
    found = _judged(rows, watermark, lanes, due)
    return (found.timeless, found.timely, found.late), (watermark, found.last_due)


def _judged(rows: pa.Table, watermark: Watermark, lanes: Sequence[str], due: str | None) -> Admitted:
    """Rows that an operator gave have no order of their own, and in a batch of several lanes belong to none."""
    if ARRIVAL not in rows.column_names:
        return _in_lane(rows.sort_by(AT), watermark, lanes[0] if len(lanes) == 1 else None, due)
    found = [_in_lane(own, watermark, lanes[number], due) for number, own in lanes_in(rows)]
    kinds = ([one.timeless for one in found], [one.timely for one in found], [one.late for one in found])
    timeless, timely, late = (joined(*kind) for kind in kinds)
    return Admitted(timeless, timely, late, max(one.last_due for one in found))


def _in_lane(rows: pa.Table, watermark: Watermark, lane: str | None, due: str | None) -> Admitted:
    timeless, rows = split(rows, rows[AT].is_null())
    if not rows:
        return Admitted(timeless)
    times = rows[AT].to_numpy()
    dues = rows[due].to_numpy() if due else times + 1
    late, timely = split(rows, pa.array(watermark.late(times, dues, lane)))
    return Admitted(timeless, timely, late, int(np.max(dues, where=times <= watermark.progress, initial=NEVER)))
