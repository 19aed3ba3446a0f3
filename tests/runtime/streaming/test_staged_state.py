"""A checkpoint in the staging area."""

import json
import random

import pytest
from harness import thorough
from random_streams import events

import chainwf
from chainwf.connectors.files import leases
from chainwf.connectors.files.remote import Location
from chainwf.runtime.state.staged_checkpoint import StagedCheckpoint
from chainwf.runtime.streaming import evaluator

TOTAL = "a: {type: read, path: in.jsonl, follow: true}\nout: {type: group_by, input: a, aggregates: {n: sum(n)}}"
SOURCES = """
a: {type: read, path: in.jsonl, follow: true, types: {time: timestamptz, key: text, n: bigint}}
b: {type: read, path: other.jsonl, follow: true, types: {time: timestamptz, key: text, n: bigint}}
"""
NEAR = (
    "keys: [key], condition: r.time BETWEEN l.time - INTERVAL 10 SECOND AND l.time + INTERVAL 1 MINUTE, lateness: 90s"
)
OPERATORS = {
    "group": "type: group_by, input: a, keys: [key], aggregates: {n: avg(n), kinds: count(DISTINCT n), v: var_pop(n)}",
    "inner": f"type: join, left: a, right: b, {NEAR}",
    "left": f"type: join, left: a, right: b, how: left, {NEAR}",
    "sliding": "type: window, input: a, time: time, size: 5m, slide: 2m, lateness: 90s, aggregates: {n: median(n)}",
    "sessions": "type: window, input: a, time: time, gap: 40s, lateness: 90s, keys: [key], aggregates: {n: sum(n)}",
    "distinct": "type: distinct, input: a, columns: [key], time: time, size: 2m, lateness: 90s",
    "python": "type: window, input: c, time: time, size: 1m, lateness: 90s, aggregates: {n: sum(m)}}\n"
    "c: {type: python, input: a, function: 'f.py:f', types: {m: bigint}",
}


def test_a_stream_takes_its_checkpoint_along_and_goes_on_from_any_machine(live, s3, crash, tmp_path_factory):
    live.project.write(TOTAL)
    live.append([{"n": 1}])
    live.run()
    live.project.staging = s3()
    live.append([{"n": 2}])
    assert live.run() == [{"n": 3}]
    live.checkpoint = tmp_path_factory.mktemp("elsewhere")
    live.append([{"n": 4}])
    with crash(StagedCheckpoint, "_write", after=True):
        live.run()
    assert live.run() == [{"n": 7}] and live.totals.tallies["a"].read == 1
    assert live.run(reset=True) == [{"n": 7}] and live.totals.tallies["a"].read == 3


def test_a_second_run_is_refused_and_so_is_a_newer_checkpoint(live, s3, monkeypatch):
    monkeypatch.setattr(leases, "LEASE_SECONDS", 3)
    live.project.write(TOTAL)
    live.append([{"n": 1}])
    live.project.staging = s3()
    with live._store().held(), pytest.raises(chainwf.WorkflowError, match="another run of this stream"):
        live.run()
    index = Location.of_url(live.project.staging).remote / "streams/flow/checkpoint.json"
    index.write_bytes(json.dumps(json.loads(index.read_bytes()) | {"version": 2}).encode())
    with pytest.raises(chainwf.WorkflowError, match="needs a newer chainwf"):
        live.run()


@pytest.mark.parametrize("engine", ["spark"])
@pytest.mark.parametrize("kind", map(thorough, OPERATORS))
def test_state_that_is_never_in_memory_gives_the_batch_answer(live, s3, monkeypatch, kind):
    monkeypatch.setattr(evaluator, "SMALL_ROWS", 0)
    live.project.staging, chance = s3(), random.Random(0)
    live.project.put("f.py", "def f(rows): return rows.append_column('m', rows['n'])")
    live.project.write(f"{SOURCES}out: {{{OPERATORS[kind]}}}")
    records = {name: events(chance) for name in ("in.jsonl", "other.jsonl")}
    for half in (0, 1):
        for name, own in records.items():
            live.append(own[len(own) // 2 :] if half else own[: len(own) // 2], name)
        live.run(final=bool(half))
    assert live.rows["out"] and live.totals.late == {}
    live.agrees_with_batch("out")
