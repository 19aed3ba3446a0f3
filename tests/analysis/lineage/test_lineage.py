import json

import pytest

import chainwf
from chainwf import templates
from chainwf.analysis.lineage.columns import Lineage
from chainwf.runtime.check import checked
from chainwf.runtime.config import RunConfig

SOURCES = """
t: {type: values, rows: [{a: 1, b: 2, c: x}]}
u: {type: values, rows: [{a: 1, d: 3, l: [1]}]}
"""


def sources(project, nodes, column="out.v"):
    lineage = Lineage(checked(RunConfig(chainwf.load(project.write(SOURCES + nodes)))))
    edges = list(lineage.edges(lineage.find(column)))
    return tuple(
        " ".join(sorted(f"{e.source_node}.{e.source_column}" for e in edges if e.kind == k)) for k in ("value", "rows")
    )


@pytest.mark.parametrize(
    ("query", "value", "rows"),
    [
        ("SELECT a + b AS v FROM t WHERE c = 'x' AND a > 0", "t.a t.b", "t.c"),
        ("SELECT b AS w, w * 2 AS V FROM t", "t.b", ""),
        ("SELECT * REPLACE (b AS v) FROM (SELECT a AS v, b FROM t)", "t.b", ""),
        ("SELECT d AS v FROM t JOIN u USING (a)", "u.d", "t.a u.a"),
        ("SELECT c, sum(b) AS v FROM t GROUP BY ALL HAVING max(a) > 0", "t.b", "t.a t.c"),
        ("WITH k AS (SELECT c, count(*) AS n FROM t GROUP BY 1) SELECT n AS v FROM k", "", "t.c"),
        ("SELECT a, b AS v FROM t UNION ALL BY NAME SELECT d AS v, a FROM u", "t.b u.d", ""),
        ("SELECT b AS v FROM t WHERE a IN (SELECT d FROM u)", "t.b", "t.a u.d"),
        ("SELECT b AS v FROM t WHERE EXISTS (SELECT * FROM u WHERE u.d = t.a)", "t.b", "t.a u.d"),
        ("SELECT (SELECT max(d) FROM u) AS v FROM t", "u.d", ""),
        ("SELECT sum(b) OVER (PARTITION BY c) AS v FROM t", "t.b t.c", ""),
        ("SELECT b AS v FROM t ORDER BY a LIMIT 1", "t.b", "t.a"),
        ("SELECT list_transform(l, lambda a: a + d) AS v FROM u", "u.d u.l", ""),
        ("SELECT v FROM u, unnest(l) AS e(v)", "u.l", ""),
        ("SELECT b AS v FROM t EXCEPT SELECT d FROM u", "t.b", "u.d"),
    ],
)
def test_a_column_is_followed_through_sql(project, query, value, rows):
    assert sources(project, f'out: {{type: sql, query: "{query}"}}') == (value, rows)


def test_a_column_is_followed_through_calls_and_models(project):
    project.write(
        "input: {type: values, rows: [{b: 0}]}\noutput: {type: derive, input: input, columns: {e: b * 2}}", "part.yaml"
    )
    nodes = """
called: {type: call, workflow: part.yaml, input: t}
model: {type: linear_regression, input: u, target: d, features: [a]}
out: {type: predict, input: called, model: model}
"""
    assert sources(project, nodes, "out.e") == ("t.b", "")
    assert sources(project, nodes, "out.prediction") == ("t.a u.a u.d", "")


def test_the_command_lists_sources_and_uses(project):
    project.write(SOURCES + "f: {type: where, input: t, condition: a > 0}\nout: {type: select, input: f, columns: [c]}")
    assert json.loads(project.cli("lineage", "flow.yaml", "--column", "out.c", "--format", "json").stdout) == [
        {"node": "out", "column": "c", "source_node": "t", "source_column": "c", "kind": "value"},
        {"node": "out", "column": "c", "source_node": "t", "source_column": "a", "kind": "rows"},
    ]
    uses = project.cli("lineage", "flow.yaml", "--column", "t.a").stdout.splitlines()[-3:]
    assert [line.split(None, 1) for line in uses] == [["f.a", "its value"], ["f", "its rows"], ["out", "its rows"]]


def test_a_templates_result_is_followed_to_its_log(project):
    workflow = chainwf.load(templates.create("dns-analytics", project.folder)[0])
    lineage = Lineage(checked(RunConfig(workflow)))
    found = {(edge.source_node, edge.source_column, edge.kind) for edge in lineage.edges(lineage.find("stored.region"))}
    assert {("crm", "region", "value"), ("lines", "client", "rows"), ("sessions", "address", "rows")} <= found


def test_a_run_sends_open_lineage_events(project, webhook, monkeypatch):
    monkeypatch.setenv("OPENLINEAGE_URL", webhook.url)
    project.put("in.csv", "a,b\n1,2\n")
    flow = "t: {type: read, path: in.csv}\nq: {type: sql, query: SELECT a AS v FROM t WHERE b > 0}\n"
    project.run(flow + "out: {type: write, input: q, path: out.csv}")
    start, end = webhook.posts
    assert (start["eventType"], end["eventType"], start["run"]) == ("START", "COMPLETE", end["run"])
    assert [(one["namespace"], one["name"]) for one in end["inputs"]] == [("file", str(project / "in.csv"))]
    fields = end["outputs"][0]["facets"]["columnLineage"]["fields"]["v"]["inputFields"]
    assert [(one["field"], one["transformations"][0]["type"]) for one in fields] == [("a", "DIRECT"), ("b", "INDIRECT")]
    webhook.status = 500
    assert [problem.message for problem in project.run().warnings] == ["no lineage is sent: its server answered 500"]
