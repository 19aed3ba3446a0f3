import datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from harness import thorough
from lxml import etree

import chainwf
from chainwf import templates
from chainwf.analysis.testing import recordings
from chainwf.analysis.testing.runner import verdicts
from chainwf.analysis.testing.suites import suites_at
from chainwf.core.plan.relations import Statement
from chainwf.core.workflow.graph import Ref
from chainwf.engines.duckdb import DuckDBEngine
from chainwf.runtime.config import RunConfig

FLOW = """
    params:
      least: 0
      secret_place: {type: path}
    nodes:
      orders: {type: read, connection: shop, table: orders, types: {code: text}}
      other: {type: read, path: $secret_place}
      big: {type: where, input: orders, condition: amount >= $least}
      stored: {type: write, input: big, connection: shop, table: big}
      told: {type: notify, input: stored, connection: hook}
      copy: {type: write, input: told, path: out.csv}
      ranked: {type: sort, input: copy, by: [amount desc]}
      parts: {type: route, input: orders, cases: [{port: high, when: amount > 99}]}
      high: {type: select, input: parts.high, columns: [id]}
"""
GIVEN = "given: {orders: [{id: 1, amount: 99, code: 007}, {id: 2, amount: 100.5}]}"


def outcome(project, test, flow=FLOW):
    project.write(flow)
    project.put("flow.test.yaml", f"tests:\n  it: {{{test}}}\n")
    (suite,) = suites_at(project.file)
    (verdict,) = verdicts(suite, RunConfig(suite.workflow, engine=project.engine))
    return "\n".join(map(str, verdict.problems))


@pytest.mark.parametrize(
    "test",
    [
        f"params: {{least: 100}}, {GIVEN}, expect: {{big: [{{id: 2}}], copy: [{{ID: 2, code: null}}]}}",
        f"{GIVEN}, expect: {{big: [{{id: 2}}, {{code: 007, amount: 99}}], ranked: [{{id: 2}}, {{id: 1}}]}}",
        f"{GIVEN}, params: {{least: 999}}, expect: {{big: [], parts.otherwise: [{{id: 1}}]}}",
        "given: {parts.high: [{id: 4}]}, expect: {high: [{id: 4}]}",
        "given: {orders: {rows: [], types: {amount: double}}}, expect: {big: []}",
        "given: {orders: rows.csv}, expect: {big: rows.csv}",
    ],
)
def test_a_test_needs_no_source_and_delivers_nothing(project, test):
    project.put("rows.csv", "id,amount,code\n1,5,010\n")
    assert outcome(project, test) == ""
    assert not (project / "out.csv").exists()


@pytest.mark.parametrize("engine", [thorough("spark")])
def test_a_test_runs_on_spark(project):
    assert outcome(project, f"params: {{least: 100}}, {GIVEN}, expect: {{ranked: [{{id: 2}}]}}") == ""


@pytest.mark.parametrize(
    ("test", "said"),
    [
        (f"{GIVEN}, expect: {{big: [{{id: 1}}]}}", "expected 1 row, and got 2\n  unexpected  {id: 2}"),
        (f"{GIVEN}, expect: {{big: [{{id: 1}}, {{id: 1}}]}}", "missing     {id: 1}\n  unexpected  {id: 2}"),
        (f"{GIVEN}, expect: {{big: [{{id: 1.4}}, {{id: 2}}]}}", "missing     {id: 1.4}"),
        (f"{GIVEN}, expect: {{big: [{{code: 7}}, {{code: null}}]}}", 'unexpected  {code: "007"}'),
        (f"{GIVEN}, expect: {{ranked: [{{id: 1}}, {{id: 2}}]}}", "row 1 is out of order"),
        (f"{GIVEN}, expect: {{big: [{{idd: 1}}]}}", "flow.test.yaml:2: expect: no column 'idd' in 'big'"),
        (f"{GIVEN}, expect: {{bigg: []}}", "flow.test.yaml:2: expect: no node 'bigg'"),
        (f"{GIVEN}, params: {{lest: 1}}, expect: {{big: []}}", "flow.test.yaml:2: no parameter 'lest'"),
        ("given: {orders: gone.csv}, expect: {big: []}", "flow.test.yaml:2: given: no file gone.csv"),
        ("expect: {big: []}", "a test calls no connection"),
        ("given: {parts.otherwise: [{id: 4}]}, expect: {high: []}", "give rows for each port"),
    ],
)
def test_a_failure_says_what_differs_and_where(project, test, said):
    assert said in outcome(project, test)


def test_the_command_gives_a_status_and_junit(project):
    project.write(FLOW)
    good, bad = (f"{{{GIVEN}, expect: {{parts.high: [{{id: {id}}}]}}}}" for id in (2, '"<\\x01>"'))
    project.put("flow.test.yaml", f"version: 1\ntests:\n  good: {good}\n  bad: {bad}\n")
    done = project.cli("test", ".", "--junit", "out/junit.xml")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "1 passed, 1 failed")
    cases = etree.parse(project / "out/junit.xml").findall("testsuite/testcase")
    assert [(case.get("name"), [child.tag for child in case]) for case in cases] == [("good", []), ("bad", ["failure"])]
    project.put("flow.test.yaml", "tests:\n  it:\n    expected: {}\n")
    done = project.cli("test", "flow.yaml")
    assert done.returncode == 2 and "flow.test.yaml:3: unknown setting" in done.stderr


def test_a_recorded_test_passes_whatever_its_values(project):
    flow = chainwf.load(
        project.write("rows: {type: read, path: x.csv}\nout: {type: where, input: rows, condition: true}")
    )
    rows = {
        "a: b": ["007", "", "null", 'é\n"$x', None],
        "x": [0.1, float("nan"), float("-inf"), 1e300, None],
        "d": [Decimal("1.50")] * 5,
        "t": [datetime.datetime(2026, 1, 5, 1, 2, 3, 4, datetime.UTC)] * 5,
        "l": [[{"k": 1}], [], None, [None], [{"k": None}]],
    }
    body = recordings.recorded(
        RunConfig(flow), {Ref("rows"): Statement.of(pa.table(rows))}, [Ref("out")], DuckDBEngine()
    )
    text = ""
    for name in ("out", "out_2"):
        text, named = recordings.with_test(flow, chainwf.Workflow(text), "out", body)
        assert named == name
    project.put("flow.test.yaml", text)
    (suite,) = suites_at(project.folder)
    assert [one.problems for one in verdicts(suite, RunConfig(flow))] == [(), ()]


@pytest.mark.parametrize("name", templates.TEMPLATES)
def test_each_templates_test_passes_without_its_data(project, name):
    project.put("flow.yaml", templates.text_of(name))
    project.put("flow.test.yaml", templates.tests_of(name))
    (suite,) = suites_at(project.file)
    assert [one.problems for one in verdicts(suite, RunConfig(suite.workflow))] == [()]
