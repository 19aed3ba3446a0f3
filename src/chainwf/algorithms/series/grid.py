"""The steps of a series. They are counted on the clock, so that a season stays in place when the clocks change."""

from dataclasses import dataclass

SERIES, SLOT, PHASE, VALUE = (f"__chainwf_{name}" for name in ("series", "slot", "phase", "value"))
"""Hidden columns: a row's keys as one text, the number of its step, the microseconds into that, and its value."""

HOUR, DAY = 3_600 * 10**6, 86_400 * 10**6


@dataclass(frozen=True)
class StepLength:
    """One of the two."""

    micros: int = 0
    months: int = 0

    @property
    def seasons(self) -> list[int]:
        """In steps, the shortest first: a day and a week, or else a year."""
        if self.months or self.micros == 7 * DAY:
            return [steps for steps in [12 // self.months if self.months else 52] if steps > 1]
        return [span // self.micros for span in (DAY, 7 * DAY) if not span % self.micros and span > self.micros]

    @property
    def origin(self) -> int:
        """Weeks start on a Monday, and 1970 did not."""
        return 0 if self.months or self.micros % (7 * DAY) else 4 * DAY

    @property
    def keeps_length(self) -> bool:
        """Whether a repeated hour has steps of its own."""
        return not self.months and not HOUR % self.micros
