"""`forecast` and `anomalies`."""

import datetime
import gzip
import random
from collections import Counter
from zoneinfo import ZoneInfo

import numpy as np
import pytest

import chainwf

HOUR, OSLO = datetime.timedelta(hours=1), ZoneInfo("Europe/Oslo")
HOURLY = {"time": "at", "value": "n", "every": "1h"}


def office(at):
    clock = at.astimezone(OSLO)
    return 20 + 100 * (9 <= clock.hour < 17 and clock.weekday() < 5)


def hours(end, days, noise=2.0):
    chance = random.Random(0)
    times = (end - HOUR * back for back in range(24 * days, 0, -1))
    return [{"at": at, "n": office(at) + chance.gauss(0, noise)} for at in times if chance.random() > 0.03]


@pytest.mark.parametrize("day", [datetime.datetime(2026, 3, 27), datetime.datetime(2026, 10, 27)])
def test_seasons_follow_the_clock_through_gaps_and_its_changes(project, day):
    rows = hours(day.replace(tzinfo=datetime.UTC), 42)
    found = project.component("forecast", rows, horizon=168, top={"timezone": "Europe/Oslo"}, **HOURLY)
    assert [row["at"].astimezone(datetime.UTC) for row in found] == [rows[-1]["at"] + HOUR * n for n in range(1, 169)]
    assert max(abs(row["forecast"] - office(row["at"])) for row in found) < 5
    assert 2.8 < np.mean([row["high"] - row["forecast"] for row in found]) < 4.5  # 1.645 times the noise, and a little.


def test_many_series_with_a_trend_and_one_that_is_too_short(project):
    months = [datetime.date(2020 + n // 12, n % 12 + 1, 1) for n in range(51)]
    rows = [{"k": k, "at": at, "n": k * n + 50 * (at.month == 2)} for k in (1, 3) for n, at in enumerate(months[:48])]
    settings = {**HOURLY, "every": "month", "horizon": 3, "keys": "k"}
    found = project.component("forecast", [*rows, {**rows[0], "k": 9}], **settings)
    assert [(row["k"], row["at"], round(row["forecast"])) for row in found] == [
        (k, months[n], k * n + 50 * (n == 49)) for k in (1, 3) for n in (48, 49, 50)
    ]
    accuracy = project.component("forecast", rows, port="accuracy", **settings)
    assert sorted(round(row["naive_mae"]) for row in accuracy) == [12, 36] and max(row["mae"] for row in accuracy) < 1
    with pytest.raises(chainwf.RunError, match="too short: it has 5 steps with a value, and this forecast needs 14"):
        project.component("forecast", rows[:5], **settings)


@pytest.mark.parametrize("engine", ["duckdb"])
def test_a_week_of_the_bank_s_calls(project, data):
    lines = (
        line.split("\t")
        for file in (data / "queue").glob("*.gz")
        for line in gzip.decompress(file.read_bytes()).decode().splitlines()[1:]
    )
    calls = Counter(datetime.datetime.strptime(f"{f[5]} {f[6].split(':')[0]}", "%y%m%d %H") for f in lines)
    end = datetime.datetime(1999, 2, 22)
    rows = [{"at": at, "n": n} for at, n in calls.items() if at < end]
    found = project.component("forecast", rows, horizon=168, gaps="zero", **HOURLY)
    error = sum(abs(calls[row["at"]] - row["forecast"]) for row in found)
    assert error < sum(abs(calls[row["at"]] - calls[row["at"] - 168 * HOUR]) for row in found)
    assert 0.85 <= sum(row["low"] <= calls[row["at"]] <= row["high"] for row in found) / 168 <= 0.95


def test_anomalies_are_judged_by_earlier_rows_alone(project):
    rows = hours(datetime.datetime(2026, 4, 10, tzinfo=datetime.UTC), 49)
    odd = {rows[place]["at"]: change for place, change in ((700, 25), (900, -18), (1_000, 100))}
    rows = [{**row, "n": row["n"] + odd.get(row["at"], 0)} for row in rows]
    settings = {**HOURLY, "top": {"timezone": "Europe/Oslo"}}
    found = sorted(
        project.component("anomalies", [*rows[::-1], {"n": 1.0}], **settings),
        key=lambda row: (not row["at"], row["at"]),
    )
    flagged = {row["at"] for row in found[600:] if row["is_anomaly"]}
    assert (
        flagged >= odd.keys()
        and len(flagged) <= len(odd) + 2
        and found[0]["is_anomaly"] is found[-1]["expected"] is None
    )
    assert sorted(project.component("anomalies", rows[:800], **settings), key=lambda row: row["at"]) == found[:800]
