"""Each component gives the same on both engines, on random rows with NULLs, decimals and a clock change."""

import datetime
import os
import random
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet
import pytest
from harness import thorough
from mmdb_writer import MMDBWriter
from netaddr import IPSet
from ruamel.yaml import YAML

import chainwf
from chainwf.components.sections import SECTIONS

GRAPH = "input: links, source: i, target: j, weight: price"
LEARNING = "input: rows, features: [i, x, price, word]"
GROUPS = {
    "columns": """
        picked: {type: select, input: rows, columns: [at, price, word, x, i, day]}
        dropped: {type: drop, input: picked, columns: [day]}
        renamed: {type: rename, input: dropped, columns: {word: text}}
        derived: {type: derive, input: renamed, columns: {hour: hour(at), day: 'at::date', net: price * 1.19 - i}}
        cased: {type: case_when, input: derived, column: c, cases: [{when: price > 5, then: price}], otherwise: i}
        replaced: {type: replace, input: cased, column: text, values: {a: z, é: null}}
        binned: {type: bin, input: replaced, column: price, into: band, quantiles: 3}
        filled: {type: fill_missing, input: binned, columns: {price: max(price), at: min(at)}}
        masked: {type: mask, input: filled, columns: [net, at], key_env: KEY}
        same: {type: python, input: rows, function: 'f.py:f'}""",
    "rows": """
        kept: {type: where, input: rows, condition: "price > 1.5 OR at < '2026-03-29 03:00'"}
        whole: {type: drop_missing, input: rows, columns: [at, price]}
        once: {type: distinct, input: rows, columns: [word, day]}
        sorted: {type: sort, input: rows, by: [price desc, at]}
        first: {type: limit, input: sorted, rows: 9}
        routed: {type: route, input: rows, cases: [{port: early, when: hour(at) < 3}]}
        some: {type: sample, input: rows, fraction: 0.5}
        parts: {type: split, input: rows, fraction: 0.5, keys: [price, at]}
        checked: {type: expect, input: rows, checks: {cheap: price < 8}, unique: [at], on_bad_rows: reject}
        counted: {type: tally, counts: {dear: {of: rows, when: price > 5}}, warn_above: 1}""",
    "summaries": """
        groups: {type: group_by, input: rows, keys: [word, day], totals: rollup, aggregates: {p: sum(price), m: avg(price), t: max(at)}}
        wide: {type: pivot, input: rows, keys: [day], column: word, aggregate: sum(price)}
        long: {type: unpivot, input: rows, keys: [at], columns: [price, i]}
        facts: {type: profile, input: rows, columns: [price, at, word]}
        hours: {type: window, input: rows, time: at, size: 2h, keys: [word], aggregates: {p: sum(price)}}
        visits: {type: window, input: rows, time: at, gap: 20m, aggregates: {p: min(price)}}""",
    "joins": """
        prices: {type: group_by, input: rows, keys: [price], aggregates: {n: count(*)}}
        joined: {type: join, left: rows, right: prices, keys: [price], how: full}
        looked: {type: lookup, input: rows, table: prices, keys: [price]}
        periods: {type: sql, query: 'SELECT word, at AS since, max(price) AS then_price FROM rows WHERE i > 3 GROUP BY ALL'}
        then: {type: lookup, input: rows, table: periods, keys: [word], match: as_of, time: at, start: since}
        both: {type: union, inputs: [rows, prices]}
        timed: {type: where, input: rows, condition: at IS NOT NULL}
        merged: {type: merge, batch: timed, live: timed, time: at, cutoff: max(at) - INTERVAL 1 HOUR}""",
    "control": """
        gate: {type: switch, input: rows, cases: [{port: dear, when: sum(price) > 10}]}
        either: {type: or, inputs: [gate.dear, gate.otherwise]}
        all: {type: and, after: [either]}
        called: {type: call, workflow: inner.yaml, params: {least: 2.5}, after: [all]}
        leasts: {type: values, rows: [{least: 1.5}, {least: 7.5}]}
        each: {type: foreach, input: leasts, workflow: inner.yaml}
        written: {type: write, input: rows, path: out.csv}
        again: {type: read, path: out.csv, after: [written]}
        drawn: {type: chart, input: rows, kind: bar, x: day, y: price}
        none: {type: where, input: rows, condition: price < 0}
        told: {type: notify, input: none, connection: hook}""",
    "trainers": f"""
        tree: {{type: c45, {LEARNING}, target: label}}
        trees: {{type: boosted_trees, {LEARNING}, target: label, trees: 3, min_rows: 3}}
        odds: {{type: logistic_regression, {LEARNING}, target: label}}
        line: {{type: linear_regression, input: rows, features: [i, word], target: price}}
        means: {{type: kmeans, {LEARNING}, k: 2}}
        saved: {{type: save_model, model: odds, path: model.json}}
        loaded: {{type: load_model, path: model.json, after: [saved]}}
        scores: {{type: evaluate, input: rows, model: loaded}}"""
    + "".join(
        f"\n        by_{m}: {{type: predict, input: rows, model: {m}}}" for m in ("tree", "trees", "line", "means")
    ),
    "discovery": f"""
        dense: {{type: dbscan, {LEARNING}, eps: 1.5, min_points: 3}}
        odd: {{type: outliers, {LEARNING}}}
        rules: {{type: association_rules, input: rows, basket: i, item: word, min_confidence: 0.1}}
        names: {{type: derive, input: rows, columns: {{name: "word || i || '.co.uk'"}}}}
        features: {{type: domain_features, input: names, column: name, words: true}}""",
    "events": """
        visits: {type: sessions, input: rows, keys: [word], time: at, gap: 20m}
        steps: {type: funnel, input: rows, keys: [word], time: at, steps: [{name: a, when: i > 2}, {name: b, when: price > 5}]}
        back: {type: retention, input: rows, keys: [word], time: at, period: day}
        next: {type: forecast, input: rows, time: at, value: price, every: 11m, horizon: 3}
        odd: {type: anomalies, input: rows, time: at, value: price, every: 5m}""",
    "texts": """
        lines: {type: derive, input: rows, columns: {line: "'n=' || i || ' day=' || day", address: "'192.0.2.' || i"}}
        parsed: {type: parse, input: lines, column: line, format: logfmt, prefix: p_}
        agents: {type: user_agent, input: rows, column: word}
        placed: {type: geoip, input: lines, column: address, path: places.mmdb}""",
    "graphs": "\n        links: {type: drop_missing, input: rows, columns: [price]}"
    + "".join(
        f"\n        {n}: {{type: {n}, {GRAPH}}}"
        for n in next(iter(SECTIONS["Graphs"].values())).split()
        if n != "shortest_paths"
    )
    + f"\n        paths: {{type: shortest_paths, {GRAPH}, start: 1}}",
}
IN_CI = ("columns", "summaries")
MODELS = ("saved", "tree", "trees", "line", "means", "odds")
INNER = """
params: {least: 0.5}
nodes:
  rows: {type: read, path: rows.parquet}
  output: {type: where, input: rows, condition: price > $least}
"""


def random_rows(chance):
    start = datetime.datetime(2026, 3, 28, 21, tzinfo=datetime.UTC)
    makers = {
        "i": lambda: chance.randrange(7),
        "j": lambda: chance.randrange(9),
        "x": lambda: chance.randrange(-8, 8) / 4,
        "price": lambda: Decimal(chance.randrange(1_000)) / 100,
        "word": lambda: chance.choice(["a", "b", "é", "it's"]),
        "at": lambda: start + datetime.timedelta(minutes=chance.randrange(500), microseconds=chance.randrange(2)),
        "day": lambda: start.date() + datetime.timedelta(chance.randrange(3)),
        "label": lambda: chance.random() < 0.4,
    }
    columns = {name: [None if chance.random() < 0.12 else make() for _ in range(60)] for name, make in makers.items()}
    columns["i"][0], columns["j"][0], columns["price"][0] = 1, 2, Decimal("1.25")
    return pa.table(columns | {"price": pa.array(columns["price"], pa.decimal128(9, 2))})


def comparable(table):
    rows = ([round(v, 6) + 0 if isinstance(v, float) else v for v in row.values()] for row in table.to_pylist())
    return table.schema, sorted(rows, key=repr)


def test_the_groups_have_every_component():
    used = {node["type"] for text in GROUPS.values() for node in YAML(typ="safe").load(text).values()}
    known = {name for section in SECTIONS.values() for names in section.values() for name in names.split()}
    assert known - used == {"placeholder"}


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 20)) // 20))
@pytest.mark.parametrize("group", [name if name in IN_CI else thorough(name) for name in GROUPS])
def test_spark_equals_duckdb(project, monkeypatch, webhook, group, seed):
    chance = random.Random(f"{group} {seed}")
    monkeypatch.setenv("KEY", "a key")
    monkeypatch.setenv("CHAINWF_CONNECTION_HOOK", webhook.url)
    pa.parquet.write_table(random_rows(chance), project / "rows.parquet")
    places = MMDBWriter()
    places.insert_network(IPSet(["192.0.2.0/30"]), {"country": {"iso_code": "NO"}})
    places.to_db_file(str(project / "places.mmdb"))
    project.put("f.py", "def f(rows): return rows")
    project.put("inner.yaml", INNER)
    zone = chance.choice(["Europe/Berlin", "Europe/London", "Asia/Kathmandu"])
    project.put(
        "flow.yaml", f"timezone: {zone}\nnodes:\n        rows: {{type: read, path: rows.parquet}}{GROUPS[group]}"
    )
    embedded = chainwf.run(project.file)
    shown = [name for name in embedded if name.partition(".")[0] not in MODELS]
    on_spark = project.run(show=shown)
    assert shown
    for name in shown:
        assert comparable(on_spark[name]) == comparable(embedded[name]), name
