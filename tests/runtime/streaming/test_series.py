"""Anomalies and drift in streams."""

import datetime
import json
import random

import pytest
from harness import unordered


@pytest.mark.slow
def test_anomalies_are_the_same_as_in_a_batch_run(project):
    chance, start = random.Random(0), datetime.datetime(2026, 1, 1)
    rows = [
        {
            "k": k,
            "at": str(start + datetime.timedelta(hours=n, minutes=minute)),
            "n": n % 24 + chance.random() + 30 * (n == 500),
        }
        for n in range(600)
        for k, minute in (("a", 20), ("b", 10), ("a", 5))
        if chance.random() > 0.05
    ]
    project.write("""
        a: {type: read, path: in.jsonl, follow: true}
        b: {type: anomalies, input: a, time: at, value: n, keys: k, every: 1h, lateness: 30m}
        out: {type: write, input: b, path: out.jsonl}
    """)
    for end, flag in ((400, "--until-idle"), (1_201, "--until-idle"), (None, "--final")):
        project.put("in.jsonl", "".join(json.dumps(row) + "\n" for row in rows[:end]))
        done = project.cli("run", "flow.yaml", "--stream", flag)
        assert done.returncode == 0, done.stderr
    streamed = (project / "out.jsonl").read_text().splitlines()
    project.run()
    assert unordered(streamed) == unordered((project / "out.jsonl").read_text().splitlines())
    assert 1 <= sum('"is_anomaly":true' in line for line in streamed[1_000:]) <= 5
