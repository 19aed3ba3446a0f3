"""Event time: which rows are late, and what may be closed. All times are in microseconds.

A row is judged by the rows before it in its own partition, so how they were batched does not matter.
"""

import copy
import time
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from chainwf.core.plan.streams import Notes

NEVER = -(2**62)
_MIN_LEAP = 86_400 * 10**6
_MAX_AHEAD = 300 * 10**6
_MAX_PARTITIONS = 64

Times = NDArray[np.int64]


class Watermark:
    """`progress` is the latest time that is believed. `span` is the length of what it closes."""

    def __init__(self, notes: Notes, lateness: float, span: float) -> None:
        self._notes, self._lateness = notes, round(lateness * 1e6)
        self._leap = max(_MIN_LEAP, 10 * (round(span * 1e6) + self._lateness))

    @property
    def value(self) -> int:
        return int(self._notes.get("watermark", NEVER))

    @property
    def progress(self) -> int:
        only = [first for first in self._notes.get("recent", ()) if first <= _horizon()]
        return int(self._notes.get("progress", only[0] if only else NEVER))

    def late(self, times: Times, dues: Times, partition: str | None) -> NDArray[np.bool_]:
        """Take in rows, in their order. One is late if the watermark had reached its due."""
        partitions = dict(self._notes.get("lanes", {}))
        marks = np.maximum.accumulate(np.maximum(self._believed(times), partitions.pop(partition, NEVER)))
        if partition is not None:
            self._notes["lanes"] = partitions | {partition: int(marks[-1])}
        if marks[-1] > self._notes.get("progress", NEVER):
            self._notes["progress"] = int(marks[-1])
        late: NDArray[np.bool_] = dues <= np.maximum(marks - self._lateness, self.value)
        return late

    def copy(self) -> "Watermark":
        """For an executor, which judges some lanes."""
        other = copy.copy(self)
        other._notes = dict(self._notes)
        return other

    def merge(self, copies: Sequence["Watermark"]) -> None:
        for other in sorted((one._notes for one in copies), key=lambda notes: notes.get("progress", NEVER)):
            lanes = dict(self._notes.get("lanes", {}))
            lanes |= {lane: max(mark, lanes.get(lane, NEVER)) for lane, mark in other.get("lanes", {}).items()}
            self._notes.update({name: other[name] for name in ("progress", "recent") if name in other}, lanes=lanes)

    def advance(self, lagging: Collection[str]) -> None:
        """A partition with unread rows holds the watermark back."""
        partitions = self._notes.get("lanes", {})
        marks = [partitions.get(partition, NEVER) for partition in lagging] or [self._notes.get("progress", NEVER)]
        self.raise_to(min(marks) - self._lateness)
        if len(partitions) > _MAX_PARTITIONS + len(lagging):
            self._notes["lanes"] = {partition: mark for partition, mark in partitions.items() if partition in lagging}

    def raise_to(self, watermark: int) -> None:
        if watermark > self.value:
            self._notes["watermark"] = watermark

    def _believed(self, times: Times) -> Times:
        """A leap far ahead, or into the future, counts only once three consecutive rows have made it."""
        recent = self._notes.get("recent", [])
        first = recent[0] if recent else times[0]
        known = np.concatenate([np.array([first, first, *recent][-2:], np.int64), times])
        before, horizon = np.minimum(known[:-2], known[1:-1]), _horizon()
        believed = np.where((times - before > self._leap) | ((times > horizon) & (before <= horizon)), before, times)
        if not recent:
            believed[0] = NEVER
        if 0 <= (second := 1 - len(recent)) < len(times) and first - times[second] <= self._leap and first <= horizon:
            believed[second] = max(believed[second], first)
        self._notes["recent"] = [*recent, *times[-2:].tolist()][-2:]
        return believed


def _horizon() -> int:
    return time.time_ns() // 1000 + _MAX_AHEAD
