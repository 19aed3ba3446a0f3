"""Any batching, and any order within the lateness, gives the batch answer."""

import datetime
import os
import random

import pytest

START = datetime.datetime(2026, 3, 29, 0, 40, tzinfo=datetime.UTC)
FLOW = """
timezone: Europe/Berlin
nodes:
  a: {type: read, path: in.jsonl, follow: true, types: {time: timestamptz, key: text, n: bigint}}
  b: {type: read, path: other.jsonl, follow: true, types: {time: timestamptz, key: text, n: bigint}}
  names: {type: values, rows: [{key: x, name: ex}, {key: y, name: why}, {key: y, name: wye}]}
  once: {type: distinct, input: names, columns: [key]}
  named: {type: join, left: a, right: names, keys: [key], how: left}
  looked: {type: lookup, input: a, table: once, keys: [key]}
  routed: {type: route, input: looked, cases: [{port: big, when: n > 5}]}
  checked: {type: expect, input: a, checks: {small: n < 8}, on_bad_rows: reject}
  both: {type: union, inputs: [a, b]}
  with_table: {type: union, inputs: [a, names]}
  tumbling:
    type: window
    input: named
    time: time
    size: 1m
    lateness: 90s
    keys: [name]
    aggregates:
      rows: count(*)
      mean: avg(n)
      kinds: count(DISTINCT n)
      spread: stddev(n)
      share: sum(n) FILTER (WHERE n > 3) / rows
      last: arg_max(n, time)
  sliding: {type: window, input: routed.big, time: time, size: 5m, slide: 2m, lateness: 90s, aggregates: {n: max(n)}}
  by_clock: {type: window, input: a, time: time, size: 2h, lateness: 90s, aggregates: {n: sum(n)}}
  medians: {type: window, input: a, time: time, size: 4m, slide: 1m, lateness: 90s, keys: [key], aggregates: {n: median(n)}}
  sessions: {type: window, input: a, time: time, gap: 40s, lateness: 90s, keys: [key], aggregates: {n: sum(n)}}
  twice: {type: window, input: tumbling, time: window_start, size: 10m, aggregates: {rows: sum(rows)}}
  unique: {type: distinct, input: a, columns: [key], time: time, size: 2m, lateness: 90s}
  running: {type: group_by, input: both, keys: [key], totals: rollup, aggregates: {n: sum(n), kinds: count(DISTINCT n), v: var_pop(n)}}
  ranked: {type: sort, input: running, by: [n desc, key]}
  top: {type: limit, input: ranked, rows: 2}
  nested:
    type: sql
    query: |
      WITH odd AS (SELECT n % 2 AS odd, count(*) AS rows FROM a WHERE key IS NOT NULL GROUP BY ALL HAVING count(*) > 0)
      SELECT *, rows / sum(rows) OVER () AS share FROM odd ORDER BY odd
  served: {type: merge, batch: history, live: a, time: time, cutoff: max(time)}
  history: {type: sql, query: "SELECT TIMESTAMPTZ '2026-03-29 00:50:00Z' - to_minutes(range) AS time FROM range(3)"}
"""
JOINS = ("inner", "left", "right", "semi", "anti")
FLOW += "".join(
    f"""  {how}_pairs:
    type: join
    left: a
    right: b
    how: {how}
    keys: [key]
    condition: r.time BETWEEN l.time - INTERVAL 10 SECOND AND l.time + INTERVAL 1 MINUTE
    lateness: 90s
"""
    for how in JOINS
)
SHOWN = (
    "named routed.big routed.otherwise checked checked.rejects with_table tumbling sliding by_clock medians sessions"
)
SHOWN = [*SHOWN.split(), "twice", "unique", "top", "running", "nested", "served", *(f"{how}_pairs" for how in JOINS)]


def events(chance):
    seconds = chance.sample(range(2_400), chance.randrange(20, 200))
    seconds.sort(key=lambda second: second + chance.uniform(0, 89))
    return [
        {
            "time": (START + datetime.timedelta(seconds=second)).isoformat(),
            "key": chance.choice(["x", "y", "z", None]),
            "n": chance.choice([*range(10), None]),
        }
        for second in seconds
    ]


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 2))))
def test_a_stream_gives_the_batch_answer(live, seed):
    chance = random.Random(seed)
    live.project.write(FLOW)
    left = {name: events(chance) for name in ("in.jsonl", "other.jsonl")}
    for share in (*(chance.random() / 2 for _ in range(4)), 1):
        for name, records in left.items():
            count = len(records) if share == 1 else int(len(records) * share * chance.random() * 2)
            live.append(records[:count], name)
            del records[:count]
        live.run(*SHOWN, final=share == 1)
    assert live.totals.late == {}
    live.agrees_with_batch(*SHOWN)
