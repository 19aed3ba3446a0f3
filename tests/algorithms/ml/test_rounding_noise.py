"""A sum of fractions differs in its last digits with the order of its terms. No tree may turn on those digits."""

import datetime
import itertools

import numpy as np
import pytest

from chainwf.algorithms.models import formulas

TREES = [("c45", {"exact": True}), ("c45", {"exact": False}), ("boosted_trees", {"trees": 20})]
SUMS = sorted({a + b + c + d for a, b, c, d in itertools.permutations([0.1, 0.2, 0.3, 0.4])})


@pytest.mark.parametrize("engine", ["duckdb", "spark"])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("as_sql", [True, False])
def test_a_sum_at_a_decision_tree_s_threshold_takes_one_branch(learn, monkeypatch, as_sql, sign):
    monkeypatch.setattr(formulas, "is_small", lambda model: as_sql)
    rows = {"x": [sign * 1.0, 5.0] * 30, "y": [False, True] * 30}
    sums = [sign * x for x in SUMS]
    (found,) = learn("c45", rows, {"x": [*sums, sign + 1e-9]}, target="y")
    assert len(set(sums)) == 3
    assert [row["prediction"] for row in sorted(found, key=lambda row: row["x"])] == [False, False, False, True]


@pytest.mark.parametrize(("type", "settings"), TREES)
def test_neither_scores_nor_reasons_turn_on_the_last_digits(learn, type, settings):
    chance = np.random.default_rng(0)
    x = chance.integers(-400, 400, 3_000) / 7
    rows = {"x": x, "y": np.sin(x / 4) + chance.normal(0, 0.2, len(x)) > 0}
    values = np.arange(-800, 800) / 14
    test = {"n": np.arange(2 * len(values)), "x": np.concatenate([values * (1 - 1e-14), values * (1 + 1e-14)])}
    (found,) = learn(type, rows, test, target="y", predict={"reasons": 1}, **settings)
    found = [(row["probability"], row["reasons"][0]["effect"]) for row in sorted(found, key=lambda row: row["n"])]
    assert np.array(found[: len(values)]) == pytest.approx(np.array(found[len(values) :]), abs=1e-12)
    assert len(set(found)) > 5


@pytest.mark.parametrize(("type", "settings"), TREES)
def test_nothing_is_learnt_from_the_last_digits(learn, type, settings):
    rows = {"x": np.array([SUMS[0], SUMS[-1], 2, 2] * 50) / 2**20, "y": [False, True, False, True] * 50}
    (found,) = learn(type, rows, target="y", features=["x"], show=["m.importance"], **settings)
    assert [row["importance"] for row in found] == [0]


@pytest.mark.parametrize(("type", "settings"), TREES)
@pytest.mark.parametrize(
    "values",
    [
        pytest.param([0, 10**15, 10**15 + 1], id="large whole numbers"),
        pytest.param([0, 100_000_000_000.01, 100_000_000_000.02], id="cents"),
        pytest.param([1e9, 1e9 + 1e-5, 1e9 + 2e-5], id="a narrow column"),
        pytest.param([datetime.datetime(year, 1, 1, 0, 0, 0, n) for year, n in [(1990, 0), (2026, 0), (2026, 100)]]),
    ],
)
def test_values_that_really_differ_are_told_apart(learn, type, settings, values):
    (found,) = learn(type, {"x": values * 50, "y": [False, False, True] * 50}, target="y", features=["x"], **settings)
    assert [row["prediction"] for row in found] == [row["y"] for row in found]
