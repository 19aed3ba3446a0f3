import datetime
import json
import math

import numpy as np
import pyarrow as pa
import pytest

import chainwf
from chainwf.algorithms.models import formulas

CLASSIFIERS = ["c45", "boosted_trees", "logistic_regression"]
SMALL = {"x": [float(n % 10) for n in range(60)], "y": [n % 10 > 5 for n in range(60)]}
TRAINED = """
    rows: {type: sql, query: "SELECT n % 10 AS x, n % 10 > 5 AS y FROM range(60) t(n)"}
    tree: {type: c45, input: rows, target: y}
"""


def messy(rows, seed, words):
    chance = np.random.default_rng(seed)
    x, word, flag = chance.normal(size=rows).round(1), chance.choice(words, rows), chance.random(rows) < 0.5
    day = chance.integers(0, 30, rows)
    level = x + (word == "it's") + flag + (day > 20)

    def holed(values):
        return pa.array(values, mask=chance.random(rows) < 0.15)

    x[::19], x[::23] = math.nan, math.inf
    dates = [datetime.date(2026, 1, 1) + datetime.timedelta(int(n)) for n in day]
    columns = {"x": holed(x), 'a "word"': holed(word), "flag": holed(flag), "day": holed(dates), "n": np.arange(rows)}
    return pa.table(
        columns | {"two": np.where(level > 1, "b", "a"), "three": np.digitize(level, [0.5, 2]), "level": level}
    )


@pytest.mark.parametrize("engine", ["duckdb", "spark"])
@pytest.mark.parametrize(
    ("type", "settings"),
    [
        ("c45", {"target": "two", "min_rows": 15}),
        ("c45", {"target": "three", "min_rows": 25}),
        ("logistic_regression", {"target": "two"}),
        ("logistic_regression", {"target": "three"}),
        ("linear_regression", {"target": "level"}),
        ("kmeans", {"k": 3}),
    ],
)
def test_sql_predicts_as_the_kernel_does(learn, monkeypatch, type, settings):
    train, test = messy(400, 1, ["it's", "b", "c"]), messy(200, 2, ["it's", "b", "c", "unseen"])
    found = []
    for is_small in (True, False):
        monkeypatch.setattr(formulas, "is_small", lambda model, answer=is_small: answer)
        (rows,) = learn(type, train, test, features=["x", 'a "word"', "flag", "day"], **settings)
        assert list(rows[0])[: len(test.schema)] == test.column_names
        found.append({(row["n"], name): row.get(name) for row in rows for name in ("prediction", "probability")})
    assert found[0] == pytest.approx(found[1], abs=1e-9)
    assert len({value for (_, name), value in found[0].items() if name == "prediction"} - {None}) > 1


@pytest.mark.parametrize("engine", ["duckdb", "spark"])
@pytest.mark.parametrize("type", ["c45", "boosted_trees"])
def test_a_saved_model_predicts_in_another_workflow(project, type):
    project.run(TRAINED.replace("c45", type) + "    saved: {type: save_model, model: tree, path: out/m.json}")
    assert json.loads((project / "out/m.json").read_text())["version"] == 2
    text = """
        rows: {type: values, rows: [{X: 9}, {X: 1}]}
        sorted: {type: sort, input: rows, by: [X]}
        model: {type: load_model, path: out/m.json}
        out: {type: predict, input: sorted, model: model}
    """
    assert [(row["X"], row["prediction"]) for row in project.rows(text)] == [(1, False), (9, True)]
    assert "needs the column 'x'" in project.error(text.replace("X", "z")).message
    assert "trained on numbers in 'x', but here it holds text" in project.error(text.replace("9}, {X: 1", "a")).message


@pytest.mark.slow
def test_a_small_model_chains_and_a_trained_one_is_reused(project):
    project.put("new.csv", "x\n9\n1\n")
    project.write(
        TRAINED
        + """    new: {type: read, path: new.csv}
    scored: {type: predict, input: new, model: tree}
    out: {type: write, input: scored, path: out.csv}
    """
    )
    assert "new > scored > out" in project.cli("run", "flow.yaml").stderr
    project.put("new.csv", "x\n2\n")
    stages = project.cli("run", "flow.yaml", "--reuse").stderr.splitlines()
    assert [line.split()[:3] for line in stages if "reused" in line] == [["rows", ">", "tree"]]
    assert (project / "out.csv").read_text() == "x,prediction,probability\n2,false,0.0\n"


def test_a_model_passes_through_a_call(project):
    project.write(TRAINED, "train.yaml")
    text = """
        trained: {type: call, workflow: train.yaml, output: tree}
        rows: {type: values, rows: [{x: 8}]}
        out: {type: predict, input: rows, model: trained}
    """
    assert project.rows(text) == [{"x": 8, "prediction": True, "probability": 1}]


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("{type: where, input: tree, condition: 'true'}", "'tree' gives a model, not rows"),
        ("{type: sql, query: FROM tree}", "'tree' gives a model, not rows"),
        ("{type: predict, input: rows, model: rows}", "'rows' gives rows, not a model"),
        ("{type: chart, input: rows, kind: tree}", "draws a decision tree"),
        ("{type: c45, input: rows, target: z}", "no column 'z'"),
        ("{type: c45, input: rows, target: y, features: [y]}", "cannot be a feature"),
        ("{type: linear_regression, input: rows, target: y}", "holds booleans, not numbers"),
        ("{type: load_model, path: none.json}", "none.json"),
    ],
)
def test_check_finds_mistakes_before_training(project, node, message):
    assert message in project.error(f"{TRAINED}    out: {node}").message


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 2', '"version": 3', "version 3"),
        ('"first": 1', '"first": 0', "damaged"),
        ('"threshold": 5.0, ', "", "damaged"),
        ('"rows"', '"offset": 1, "rows"', "damaged"),
        ('"feature": 0', '"feature": 5', "damaged"),
        ('"BOOLEAN"', '"INT); DROP TABLE t; --"', "damaged"),
        ("chainwf-model", "other", "not a chainwf model"),
        ("{", "\x80", "not JSON"),
    ],
)
def test_a_damaged_file_is_refused(project, old, new, message):
    text = project.rows(TRAINED, "tree")[0]["model"]
    project.put("m.json", text.replace(old, new))
    assert message in project.error("m: {type: load_model, path: m.json}").message


@pytest.mark.parametrize(
    ("values", "positive"),
    [([True, False], True), ([0, 1], 1), ([1.0, 0.0], 1.0), (["stay", "go"], "go"), (["go", "stay"], "stay")],
)
def test_the_probability_is_about_true_or_one_or_else_the_rarer_class(learn, values, positive):
    rows = {"x": SMALL["x"], "y": [values[y] for y in SMALL["y"]]}
    for row in learn("c45", rows, target="y")[0]:
        assert (row["prediction"], type(row["prediction"]), row["probability"]) == (
            row["y"],
            type(row["y"]),
            row["y"] == positive,
        )


@pytest.mark.parametrize("type", [*CLASSIFIERS, "kmeans"])
def test_ids_and_useless_columns_are_left_out_with_a_note(learn, type):
    idle = {
        "customerID": [f"c{n}" for n in range(60)],
        "row_id": list(range(60)),
        "same": [1] * 60,
        "nan": [math.nan] * 60,
    }
    idle |= {"none": pa.nulls(60, pa.string()), "untyped": pa.nulls(60), "list": [[1]] * 60}
    ((cell,),) = learn(type, SMALL | idle, show=["m"], **({"k": 2} if type == "kmeans" else {"target": "y"}))
    model = json.loads(cell["model"])
    assert {feature["name"] for feature in model["features"]} - {"y"} == {"x"}
    assert all(f"'{name}'" in " ".join(model["notes"]) for name in idle)


@pytest.mark.parametrize(
    ("type", "rows", "settings", "message"),
    [
        *((type, pa.table(SMALL)[:0], {"target": "y"}, "no rows to learn from") for type in CLASSIFIERS),
        ("c45", SMALL | {"y": pa.nulls(60, pa.string())}, {"target": "y"}, "'y' has no value in any"),
        ("c45", SMALL, {"target": "y", "positive": "maybe"}, "no class 'maybe'"),
        ("c45", {"x": [1] * 300, "y": list(range(300))}, {"target": "y"}, "300 classes"),
        ("boosted_trees", SMALL | {"y": ["a"] * 60}, {"target": "y"}, "only one class"),
        ("logistic_regression", SMALL | {"y": ["a"] * 60}, {"target": "y"}, "only one class"),
        ("kmeans", SMALL, {"k": 11}, "only 10 distinct rows"),
        ("kmeans", {"x": [1, 1]}, {"k": 1}, "no column is left"),
        ("kmeans", pa.table(SMALL)[:0], {"k": 1}, "no rows to learn from"),
    ],
)
def test_what_cannot_be_learnt_gets_a_message(learn, type, rows, settings, message):
    with pytest.raises(chainwf.RunError, match=message):
        learn(type, rows, **settings)


@pytest.mark.parametrize(
    ("type", "rows", "expected"),
    [
        ("c45", SMALL | {"y": ["a"] * 60}, "a"),
        ("c45", SMALL | {"x": [1] * 60}, False),
        ("logistic_regression", SMALL | {"x": [1] * 60}, False),
        ("linear_regression", {"x": [1, 1], "y": [1, 4]}, 2.5),
    ],
)
def test_with_nothing_to_tell_apart_the_model_is_a_constant(learn, type, rows, expected):
    assert [row["prediction"] for row in learn(type, rows, target="y")[0][:2]] == pytest.approx([expected] * 2)


@pytest.mark.parametrize("type", CLASSIFIERS)
def test_no_rows_to_score_give_no_rows_and_no_scores(learn, type):
    predicted, (scores,) = learn(type, SMALL, pa.table(SMALL)[:0], target="y", show=["p", "e"])
    assert (predicted, set(scores.values())) == ([], {None})


@pytest.mark.parametrize(
    ("type", "settings"), [("dbscan", {}), ("outliers", {}), ("association_rules", {"basket": "x", "item": "y"})]
)
def test_no_rows_have_no_structure(run, type, settings):
    assert run(type, pa.table(SMALL)[:0], **settings) == []


@pytest.mark.parametrize("node", ["boosted_trees, target: y", "dbscan", "c45, target: y, exact: true"])
def test_what_must_fit_on_one_machine_says_so(project, node):
    text = f"""
        rows: {{type: sql, query: "SELECT sin(n) AS x, n % 2 AS y FROM range(1500000) t(n)"}}
        out: {{type: {node}, input: rows}}
    """
    assert "must fit on one machine" in project.failure(text, memory="200MB").message


@pytest.mark.parametrize("engine", ["duckdb", "spark"])
def test_cross_validation_tests_each_row_once_on_a_model_that_has_not_seen_it(learn):
    chance = np.random.default_rng(0)
    family = np.arange(600) % 12
    rows = {"family": family, "x": family + chance.random(600) / 2, "y": family % 2}
    (mixed,) = learn("c45", rows, target="y", features=["x"], folds=3, show=["m.validation"])
    (apart,) = learn("c45", rows, target="y", folds=4, fold_keys=["family"], show=["m.validation"])
    assert [(fold["rows"], fold["accuracy"] > 0.9) for fold in mixed] == [(200, True)] * 3
    assert [(fold["rows"], fold["accuracy"] < 0.7) for fold in apart] == [(150, True)] * 4


@pytest.mark.parametrize(("trained", "given"), [("TIMESTAMP", "TIMESTAMPTZ"), ("TIMESTAMPTZ", "TIMESTAMP")])
def test_times_with_and_without_a_zone_meet_on_the_workflows_clock(project, trained, given):
    rows = "SELECT CAST(TIMESTAMP '2026-01-01' + to_hours(n) AS %s) AS t, n > 11 AS y FROM range(24) r(n)"
    found = project.run(
        f"""
        timezone: Europe/Istanbul
        nodes:
          old: {{type: sql, query: "{rows % trained}"}}
          new: {{type: sql, query: "{rows % given}"}}
          tree: {{type: c45, input: old, target: y, features: [t]}}
          out: {{type: predict, input: new, model: tree}}
    """,
        show=["out", "tree.rules"],
    )
    assert found["out"]["prediction"].to_pylist() == found["out"]["y"].to_pylist()
    for rule in found["tree.rules"].to_pylist():
        check = f"timezone: Europe/Istanbul\nnodes:\n  out:\n    type: sql\n    query: |\n      FROM ({rows % trained}) WHERE {rule['condition']}"
        assert [str(row["y"]).lower() for row in project.rows(check)] == [rule["prediction"]] * 12
