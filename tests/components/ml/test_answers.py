"""Drift, reasons, thresholds and tuning."""

import itertools
import json
import math
import random

import numpy as np
import pytest

from chainwf.algorithms.models.model import read_model
from chainwf.algorithms.models.reasons import Explainer

on_duckdb = pytest.mark.parametrize("engine", ["duckdb"])


@pytest.fixture
def run(project):
    chance, rows = random.Random(0), []
    for _ in range(600):
        a, b, plan = chance.gauss(0, 1), chance.gauss(0, 1), chance.choice(["basic", "plus", "max"])
        score = 2 * a + a * b + (plan == "plus") + chance.gauss(0, 1)
        rows.append({"a": a, "b": b if chance.random() > 0.1 else None, "plan": plan, "y": score > 1, "s": score})
    project.put("rows.jsonl", "\n".join(map(json.dumps, rows)))

    def run(trainer, nodes, features="[a, b, plan]", **options):
        flow = f"rows: {{type: read, path: rows.jsonl}}\nm: {{input: rows, features: {features}, {trainer}}}\n"
        return project.run(flow + nodes, **options)

    return run


def test_drift_is_told_of_and_its_absence_is_not(run):
    same = "p: {type: predict, input: rows, model: m}"
    assert not run("type: c45, target: y", same).warnings
    changed = """new: {type: derive, input: rows, columns: {plan: "replace(plan, 'plus', 'Plus')", b: NULL::double, a: a + 9}}\n"""
    result = run("type: c45, target: y", changed + same.replace("rows", "new"), show=["p", "p.drift"])
    mean, missing, unseen = (warning.message for warning in result.warnings)
    assert (
        "'a' has the mean" in mean and "'b' is missing in 100% of the rows, against" in missing and "'Plus'" in unseen
    )
    drift = {row["feature"]: row for row in result["p.drift"].to_pylist()}
    assert drift["plan"]["unseen"] == result["p"]["plan"].to_pylist().count("Plus") / 600
    assert drift["b"]["trained_missing"] == pytest.approx(0.1, abs=0.03)


@pytest.mark.parametrize(
    ("trainer", "score"),
    [
        ("type: linear_regression, target: s", "prediction"),
        ("type: logistic_regression, target: y", "ln(probability / (1 - probability))"),
        ("type: boosted_trees, target: y, trees: 5", "ln(probability / (1 - probability))"),
        ("type: c45, target: y", "probability"),
    ],
)
def test_effects_and_base_add_up_to_the_score(run, trainer, score):
    nodes = f"p: {{type: predict, input: rows, model: m, reasons: 9}}\nq: {{type: derive, input: p, columns: {{t: '{score}'}}}}"
    for row in run(trainer, nodes, show="q")["q"].to_pylist():
        effects = [reason["effect"] for reason in row["reasons"]]
        assert row["base"] + sum(effects) == pytest.approx(row["t"], abs=1e-8)
        assert len(effects) == 3 and abs(effects[0]) >= abs(effects[-1]) - 1e-12


@on_duckdb
def test_a_tree_s_effects_are_shapley_values_by_their_definition(project, run):
    run("type: boosted_trees, target: s, trees: 2", "s: {type: save_model, model: m, path: m.json}")
    model = read_model((project / "m.json").read_text())

    def worth(tree, node, row, known):
        if not tree.left[node]:
            return tree.number[node]
        children, value = (tree.left[node], tree.right[node]), row[tree.feature[node]]
        if tree.feature[node] not in known:
            return sum(tree.rows[child] * worth(tree, child, row, known) for child in children) / tree.rows[node]
        return worth(
            tree,
            children[not (tree.missing_left[node] if math.isnan(value) else value <= tree.number[node])],
            row,
            known,
        )

    for row in ([0.3, -1, 0], [1.5, math.nan, 2], [-2, 0.1, 1]):
        expected = np.zeros(3)
        for order, place, tree in itertools.product(itertools.permutations(range(3)), range(3), model.ensemble.trees):
            expected[order[place]] += (worth(tree, 0, row, order[: place + 1]) - worth(tree, 0, row, order[:place])) / 6
        assert Explainer(model).effects(np.array([row]).T)[0][:, 0] == pytest.approx(expected)


def test_thresholds_costs_lift_and_calibration(run):
    nodes = """p: {type: predict, input: rows, model: m, threshold: 0.2}
e: {type: evaluate, input: rows, model: m, threshold: 0.2, costs: {false_positive: 1, false_negative: 5}}"""
    result = run("type: logistic_regression, target: y", nodes)
    chance, truth, said = (np.array(result["p"][name].to_pylist()) for name in ("probability", "y", "prediction"))
    (scores,) = result["e"].to_pylist()

    def cost(bar):
        return np.sum((chance >= bar) & ~truth) + 5 * np.sum((chance < bar) & truth)

    assert (said == (chance >= 0.2)).all() and scores["recall"] == pytest.approx(said[truth].mean())
    assert scores["best_cost"] == cost(scores["best_threshold"]) == min(map(cost, chance))
    lifts = result["e.lift"]["lift"].to_pylist()
    assert (lifts[0], lifts[-1]) == pytest.approx((truth[np.argsort(-chance)[:60]].mean() / truth.mean(), 1))
    lowest = result["e.calibration"].to_pylist()[0]
    assert (lowest["predicted"], lowest["actual"]) == pytest.approx(
        (chance[chance < 0.1].mean(), truth[chance < 0.1].mean())
    )


@on_duckdb
def test_tuning_scores_as_validation_does_and_trains_the_best(run):
    tuned = run("type: c45, target: y, tune: {min_rows: [280, 15], balanced: [false]}", "")
    plain = run("type: c45, target: y, min_rows: 15, folds: 5", "")
    worst, best = tuned["m.tuning"].to_pylist()
    assert best == {
        "min_rows": 15,
        "balanced": False,
        "auc": pytest.approx(np.mean(plain["m.validation"]["auc"])),
        "is_best": True,
    }
    assert worst["auc"] < best["auc"] and tuned["m.rules"]["condition"] == plain["m.rules"]["condition"]


@on_duckdb
def test_tuning_finds_the_number_of_clusters_and_refuses_bad_values(project):
    chance = random.Random(0)
    rows = [{"x": 10 * (n % 3) + chance.random(), "y": 7 * (n % 3 == 1) + chance.random()} for n in range(90)]
    found = project.component("kmeans", rows, port="tuning", tune={"k": [2, 3, 6]})
    assert [row["k"] for row in found if row["is_best"]] == [3]
    flow = "a: {type: values, rows: [{x: 1, y: a}]}\nm: {type: c45, input: a, target: y, tune: {%s}}"
    assert "min_rows cannot be '0'" in project.error(flow % "min_rows: [0]").message
    assert "min_rows" in project.error(flow % "min_row: [1]").hint


@on_duckdb
def test_a_feature_that_gives_the_answer_is_warned_of(run):
    (warning,) = run("type: c45, target: y", "", features="[a, s, plan]").warnings
    assert warning.message.startswith("'s' alone all but gives 'y'")
