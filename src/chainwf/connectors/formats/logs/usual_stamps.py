"""Read the times of many lines by arithmetic. Only the start of each hour goes through SQL, and only once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from chainwf.connectors.formats.line_bytes import LineBytes, Mask, Places, mask_of

_ZERO, _COLON = ord("0"), ord(":")
_MAX_KNOWN = 2_000
_INSTANTS = pa.timestamp("us", "UTC")

Query = Callable[[pa.Array], pa.Array]


class StampShape(NamedTuple):
    """Its width, where its minutes start, and how many digits of a fraction follow its seconds."""

    width: int
    minutes: int
    fraction: int = 0


class Memo:
    """What a query gives for each text. Most blocks bring no new text, and so need no query."""

    def __init__(self, query: Query) -> None:
        self._query = query
        self._known: tuple[pa.Array, pa.Array | None] = pa.array([], pa.string()), None

    def __call__(self, texts: pa.Array) -> pa.Array:
        known, values = self._known
        places = pc.index_in(texts, known)
        if values is None or places.null_count:
            new = texts.filter(places.is_null()).unique()
            if values is None or len(known) > _MAX_KNOWN:
                known = texts.unique()
                values = self._query(known)
            else:
                known, values = pa.concat_arrays([known, new]), pa.concat_arrays([values, self._query(new)])
            self._known, places = (known, values), pc.index_in(texts, known)
        return values.take(places)


class UsualStamps:
    """Stamps of one shape. A run is the lines from one of `heads` to the next, and has one hour."""

    def __init__(self, lines: LineBytes, places: Places, shape: StampShape, apart: Mask | None = None) -> None:
        """The lines that are `apart` make runs of their own."""
        width, minutes, fraction = self._shape = shape
        rows = lines.windows(places, width)
        self.fits: Mask = (places + width <= lines.whole.end) & (rows[:, minutes + 2] == _COLON)
        self.micros = np.zeros(len(places), np.int64)
        digits = [(0, 6, 600), (1, 10, 60), (3, 6, 10), (4, 10, 1)]
        for offset, limit, seconds in [*digits, *((6 + n, 10, 0.1 ** (n + 1)) for n in range(fraction))]:
            digit = rows[:, minutes + offset] - np.uint8(_ZERO)
            self.fits &= digit < limit
            self.micros += digit * np.int64(round(seconds * 1_000_000))
            rows[:, minutes + offset] = _ZERO
        self._hours = rows.view(f"S{width}")[:, 0]
        alone = ~self.fits if apart is None else apart | ~self.fits
        differs = (self._hours[1:] != self._hours[:-1]) | alone[1:] | alone[:-1]
        self.heads: Places = np.flatnonzero(np.concatenate(([True], differs)))

    def spread(self, of_runs: pa.Array) -> pa.Array:
        """For each line, the value of its run."""
        return of_runs.take(np.repeat(np.arange(len(self.heads)), np.diff(self.heads, append=len(self.fits))))

    def times(self, lines: LineBytes, moments: Query, years: pa.Array | None = None) -> pa.Array:
        """`moments` reads stamps, each after its year if there are `years`. Clocks go evenly in a usual line's hour."""
        hours, minutes = self._hours[self.heads], self._shape.minutes
        rows = hours.view(np.uint8).reshape(len(hours), -1)
        rows[~self.fits[self.heads] | (rows > 127).any(axis=1)] = _ZERO
        firsts = pa.array(hours.tolist(), pa.string())
        rows[:, minutes : minutes + 5] = np.frombuffer(b"59:59", np.uint8)
        stamps = pa.concat_arrays([firsts, pa.array(hours.tolist(), pa.string())])
        if years is not None:
            of_runs = years.take(self.heads).cast(pa.string())
            stamps = pc.binary_join_element_wise(pa.concat_arrays([of_runs, of_runs]), stamps, "|")
        found = moments(stamps).cast(_INSTANTS).cast(pa.int64())
        first, last = found[: len(hours)], found[len(hours) :]
        counts = np.diff(self.heads, append=len(self.fits))
        lines.require(self.fits & np.repeat(mask_of(pc.equal(pc.subtract(last, first), 3_599_000_000)), counts))
        return pa.array(np.repeat(first.fill_null(0).to_numpy(), counts) + self.micros, _INSTANTS)
