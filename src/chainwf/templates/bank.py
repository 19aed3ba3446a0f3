"""A simulator of bank branches: customers draw a ticket, wait, and go to the first free teller."""

import datetime
import itertools
import json
import random
from collections.abc import Iterator

_OPENING = datetime.datetime(2025, 12, 29, 9)
_TELLERS = {"AA24B": 4, "AB07C": 3, "BA15A": 5, "CC31D": 2}
_MINUTES = {"N": 5, "F": 12}
_HOURS_OPEN = 7


def _day_of(
    branch: str, opening: datetime.datetime, hours: float, chance: random.Random
) -> Iterator[dict[str, object]]:
    def clock(second: float) -> str:
        return f"{opening + datetime.timedelta(seconds=second):%Y-%m-%d %H:%M:%S}"

    free_at, now = [0] * _TELLERS[branch], 0
    for number in itertools.count(1):
        an_hour = len(free_at) * (11 if 2.5 < now / 3_600 < 4.5 else 6)
        if (now := now + round(chance.expovariate(an_hour / 3_600))) > 3_600 * hours:
            return
        job, teller = "N" if chance.random() < 0.8 else "F", free_at.index(min(free_at))
        start = max(now, free_at[teller])
        free_at[teller] = start + 30 + round(chance.gammavariate(2, 30 * _MINUTES[job]))
        yield {
            "id": f"{branch}-{opening:%y%m%d}-{number}",
            "bank_code": branch,
            "teller": teller + 1,
            "job": job,
            "number": number,
            "generator_time": clock(now),
            "generator_wait_time": start - now,
            "teller_start_time": clock(start),
            "teller_end_time": clock(free_at[teller]),
        }


def tickets() -> str:
    """Ten days round a new year. The last ends in the rush at noon."""
    chance, days = random.Random(10), [_OPENING + datetime.timedelta(days=day) for day in range(10)]
    records = [
        record
        for day, branch in itertools.product(days, _TELLERS)
        for record in _day_of(branch, day, 4 if day == days[-1] else _HOURS_OPEN, chance)
    ]
    return "".join(json.dumps(record) + "\n" for record in sorted(records, key=lambda one: str(one["generator_time"])))
