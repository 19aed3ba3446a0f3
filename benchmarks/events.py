"""`sessions` and `funnel` against DuckDB by hand, `forecast` against statsforecast, and reasons against shap.

All data is synthetic. Name parts to run only those.
"""

import argparse
import subprocess
from pathlib import Path

from measuring import CHAINWF, WORK, Targets, compare, duckdb_command, generate, python_with

EVENTS = """SELECT hash(n) % ({rows} // 25) AS visitor, TIMESTAMP '2026-01-01' + to_seconds(hash(n, 1) % 86400) AS time,
    ['home', 'home', 'item', 'item', 'item', 'cart', 'paid', 'help'][1 + (hash(n, 2) % 8)::INT] AS page
FROM range({rows}) t(n)"""
SERIES = """SELECT k, TIMESTAMP '2026-01-05' + to_hours(h) AS time,
    (20 + k % 50) * (2 + sin(h * pi() / 12)) * if(h // 24 % 7 > 4, 0.6, 1) + hash(k, h) % 2000 / 100 AS value
FROM range(1000) a(k), range(24 * 42) b(h)"""
SUMS = "count(*) AS n, sum(session) AS sessions, sum(step) AS steps"
SESSIONS = f"""SELECT page, {SUMS} FROM (
    SELECT page, count(opening) OVER w AS session, place - max(opening) OVER w + 1 AS step FROM (
        SELECT visitor, page, row_number() OVER v AS place,
            if(time - lag(time) OVER v <= INTERVAL 30 MINUTE, NULL, row_number() OVER v) AS opening
        FROM 'events.parquet' WINDOW v AS (PARTITION BY visitor ORDER BY time, page))
    WINDOW w AS (PARTITION BY visitor ORDER BY place ROWS UNBOUNDED PRECEDING)) GROUP BY page"""
FUNNEL = """WITH a AS (SELECT visitor, time, time AS start FROM 'events.parquet' WHERE page = 'item'),
    b AS (SELECT * FROM (SELECT e.visitor, e.time, a.start FROM (FROM 'events.parquet' WHERE page = 'cart') e
        ASOF JOIN a ON e.visitor = a.visitor AND e.time >= a.time) WHERE time - start <= INTERVAL 2 HOUR),
    c AS (SELECT * FROM (SELECT e.visitor, e.time, b.start FROM (FROM 'events.parquet' WHERE page = 'paid') e
        ASOF JOIN b ON e.visitor = b.visitor AND e.time >= b.time) WHERE time - start <= INTERVAL 2 HOUR)
SELECT 'item' AS step, count(DISTINCT visitor) AS count FROM a UNION ALL SELECT 'cart', count(DISTINCT visitor) FROM b
UNION ALL SELECT 'paid', count(DISTINCT visitor) FROM c"""
STEPS = ", ".join(f"{{name: {page}, when: page = '{page}'}}" for page in ("item", "cart", "paid"))
OF_EVENTS = {
    "sessions": ("gap: 30m", f"SELECT page, {SUMS} FROM it GROUP BY page", SESSIONS),
    "funnel": (f"within: 2h, steps: [{STEPS}]", "SELECT step, count FROM it", FUNNEL),
}
WORKFLOW = """nodes:
  rows: {{type: read, path: {file}}}
  it: {{type: {type}, input: rows, {settings}}}
  result: {{type: sql, query: {query!r}}}
  out: {{type: write, input: result, path: chainwf.csv}}
"""
STATSFORECAST = """
import pandas
from statsforecast import StatsForecast
from statsforecast.models import SeasonalExponentialSmoothingOptimized as Smoothing
from statsforecast.utils import ConformalIntervals
model = Smoothing(168, prediction_intervals=ConformalIntervals(n_windows=3, h=168))
found = StatsForecast([model], freq="h", n_jobs=-1).forecast(
    df=pandas.read_parquet("series.parquet"), h=168, level=[90], id_col="k", time_col="time", target_col="value")
found.to_csv("statsforecast.csv")
"""
TRAINING = """nodes:
  rows:
    type: sql
    query: >
      SELECT sin(n) AS a, if(n % 9 > 0, cos(n * n), NULL) AS b, n % 7 + 0.0 AS c, a * c + coalesce(b, 2) AS y
      FROM range(500) t(n)
  model: {type: boosted_trees, input: rows, target: y}
  saved: {type: save_model, model: model, path: model.json}
  scored: {type: predict, input: rows, model: model, reasons: 3}
  out: {type: write, input: scored, path: scored.json}
"""
SHAP = """
import json, numpy as np, shap
model, rows = json.load(open("model.json")), json.load(open("scored.json"))
names, trees = [feature["name"] for feature in model["features"]], []
for tree in model["ensemble"]["trees"]:
    left, right = (np.where(np.array(tree["left"]) > 0, tree[side], -1) for side in ("left", "right"))
    trees.append({
        "children_left": left, "children_right": right, "children_default": np.where(tree["missing_left"], left, right),
        "features": np.array(tree["feature"]), "thresholds": np.array(tree["number"]),
        "values": np.where(left < 0, tree["number"], 0)[:, None], "node_sample_weight": np.array(tree["rows"], float)})
theirs = shap.TreeExplainer({"trees": trees}).shap_values(np.array([[row[n] for n in names] for row in rows], float))
ours = [[{one["feature"]: one["effect"] for one in row["reasons"]}[n] for n in names] for row in rows]
print(abs(theirs - ours).max())
"""


def of_events(name: str, rows: int, rounds: int, targets: Targets) -> None:
    (settings, query, by_hand), folder = OF_EVENTS[name], WORK / f"events-{rows}"
    generate(folder / "events.parquet", EVENTS.format(rows=rows))
    settings = f"keys: visitor, time: time, {settings}"
    (folder / "flow.yaml").write_text(WORKFLOW.format(file="events.parquet", type=name, settings=settings, query=query))
    sides = {
        "DuckDB by hand": duckdb_command(f"COPY ({by_hand}) TO 'duckdb.csv'"),
        "chainwf": [*CHAINWF, "run", "flow.yaml"],
    }
    hand, ours = compare(sides, folder, rounds).values()
    targets.same_rows(folder / "duckdb.csv", folder / "chainwf.csv")
    targets.at_most(f"{name} against DuckDB by hand", ours.seconds / hand.seconds, 1.5)


def forecasts(python: Path, rounds: int, targets: Targets) -> None:
    generate((folder := WORK / "series") / "series.parquet", SERIES)
    settings = "keys: k, time: time, value: value, every: 1h, horizon: 168"
    flow = WORKFLOW.format(file="series.parquet", type="forecast", settings=settings, query="FROM it")
    (folder / "flow.yaml").write_text(flow)
    sides = {"statsforecast": [python, "-c", STATSFORECAST], "chainwf": [*CHAINWF, "run", "flow.yaml"]}
    theirs, ours = compare(sides, folder, rounds).values()
    targets.at_most("1,000 forecasts against statsforecast", ours.seconds / theirs.seconds, 1)


def reasons(python: Path, targets: Targets) -> None:
    (folder := WORK / "reasons").mkdir(exist_ok=True)
    (folder / "flow.yaml").write_text(TRAINING)
    subprocess.run([*CHAINWF, "run", "flow.yaml"], cwd=folder, check=True, capture_output=True)
    difference = float(subprocess.check_output([python, "-c", SHAP], cwd=folder))
    targets.at_most("largest difference from shap's values, in billionths", difference * 1e9, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="PART", default=[*OF_EVENTS, "forecast", "reasons"])
    parser.add_argument("--rows", type=int, default=50_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    options, targets = parser.parse_args(), Targets()
    for name in options.names:
        if name in OF_EVENTS:
            of_events(name, options.rows, options.rounds, targets)
            continue
        python = python_with("analysts", ["statsforecast", "shap", "pyarrow"])
        forecasts(python, options.rounds, targets) if name == "forecast" else reasons(python, targets)
    targets.finish()


if __name__ == "__main__":
    main()
