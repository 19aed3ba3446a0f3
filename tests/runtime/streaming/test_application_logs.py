"""Following logs whose records are not simply lines."""

import json
import os

import pytest


@pytest.fixture
def stream(project):
    def stream(more, is_quiet=False):
        """All that has been written, after the log has grown."""
        with (project / "in.log").open("a") as log:
            log.write(more)
        if is_quiet:
            os.utime(project / "in.log", (0, os.path.getmtime(project / "in.log") - 5))
        done = project.cli("run", "flow.yaml", "--stream", "--until-idle")
        assert done.returncode == 0, done.stderr
        return [tuple(json.loads(line).values()) for line in (project / "out.jsonl").read_text().splitlines()]

    return stream


@pytest.mark.slow
def test_a_record_waits_for_its_further_lines_until_the_log_is_quiet(project, stream):
    project.write("""
        a: {type: read, path: in.log, multiline: '^#', follow: true}
        b: {type: parse, input: a, column: line, pattern: '#(?P<n>\\d+)', types: {n: bigint}}
        out: {type: write, input: b, path: out.jsonl}
    """)
    assert stream("#1\n#x\n#2\n at a\n") == [("#1", 1)]
    assert stream(" at b\n#3\n at c\n", is_quiet=True) == [("#1", 1), ("#2\n at a\n at b", 2), ("#3\n at c", 3)]


@pytest.mark.slow
def test_w3c_s_latest_fields_outlast_a_restart(project, stream):
    project.write(
        "a: {type: read, path: in.log, format: w3c, follow: true}\nb: {type: write, input: a, path: out.jsonl}"
    )
    assert stream("#Fields: a b\n1 2\n#Fields: b a\n4 3\n") == [(1, 2), (3, 4)]
    assert stream("6 5\n")[-1] == (5, 6)
