"""`sessions`, `funnel` and `retention`, against plain Python on random events."""

import datetime
import itertools
import random
from collections import Counter, defaultdict

import pytest
from harness import tuples

START = datetime.datetime(2026, 1, 26, tzinfo=datetime.UTC)


def events(seed, step, users=150):
    """Few distinct times, so that there are many ties."""
    chance = random.Random(seed)
    return [
        {"user": user or None, "at": START + step * chance.randrange(8), "page": chance.choice("aabbc")}
        for user in range(users)
        for _ in range(chance.randint(1, 7))
    ]


def by_user(rows):
    found = defaultdict(list)
    for row in sorted(rows, key=lambda row: (row["at"], row["page"])):
        found[row["user"]].append(row)
    return found.values()


def test_sessions(project):
    rows, expected = events(1, datetime.timedelta(minutes=15)), [(1, None, "a", None, None)]
    for own in by_user(rows):
        session = step = 0
        for before, row in zip([None, *own], own, strict=False):
            is_new = not before or row["at"] - before["at"] > datetime.timedelta(minutes=30)
            session, step = session + is_new, 1 if is_new else step + 1
            expected.append((*row.values(), session, step))
    found = project.component("sessions", [*rows, {"user": 1, "page": "a"}], keys="user", time="at", gap="30m")
    assert Counter(tuples(found)) == Counter(expected)


@pytest.mark.parametrize(("pages", "minutes"), [("a b c", 3), ("a a b a", None), ("ab a abc bc", 1)])
def test_funnel(project, pages, minutes):
    rows, steps = events(2, datetime.timedelta(minutes=1)), pages.split()

    def fits(sequence):
        times = [row["at"] for row in sequence]
        is_in_time = times == sorted(times) and times[-1] - times[0] <= datetime.timedelta(minutes=minutes or 99)
        return is_in_time and all(row["page"] in step for row, step in zip(sequence, steps, strict=False))

    counts = [
        sum(any(map(fits, itertools.permutations(own, n + 1))) for own in by_user(rows)) for n in range(len(steps))
    ]
    named = [
        {"name": f"s{n}", "when": f"contains('{step}', page)" if step[1:] else f"page = '{step}'"}
        for n, step in enumerate(steps)
    ]
    found = project.component(
        "funnel", rows, keys="user", time="at", steps=named, **({"within": f"{minutes}m"} if minutes else {})
    )
    assert tuples(found) == [(f"s{n}", count, count / counts[0]) for n, count in enumerate(counts)] and counts[-1]


@pytest.mark.parametrize("period", ["day", "week", "month"])
def test_retention(project, period):
    rows, seen = events(3, datetime.timedelta(days=5, hours=7)), Counter()
    for own in by_user(rows):
        days = [(row["at"] + datetime.timedelta(hours=9)).date() for row in own]
        starts = sorted(
            {day - datetime.timedelta({"week": day.weekday(), "month": day.day - 1}.get(period, 0)) for day in days}
        )
        seen.update(
            (starts[0], round((start - starts[0]).days / {"week": 7, "month": 30}.get(period, 1))) for start in starts
        )
    found = project.component("retention", rows, keys="user", time="at", period=period, top={"timezone": "Asia/Tokyo"})
    assert tuples(found) == [(*key, count, count / seen[key[0], 0]) for key, count in sorted(seen.items())]
