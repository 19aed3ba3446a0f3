"""A node that was planned before must still follow every change to what it stands on."""

FLOW = """
    rows: {type: read, path: data.csv}
    more: {type: derive, input: rows, columns: {b: a || 'x'}}
    out: {type: where, input: more, condition: a > 1}
"""


def test_a_known_node_follows_its_inputs_columns(project):
    project.put("data.csv", "a\n1\n2\n")
    assert project.rows(FLOW) == [{"a": 2, "b": "2x"}]
    project.put("data.csv", "c,a\nq,2.5\n")
    assert project.rows(FLOW) == [{"c": "q", "a": 2.5, "b": "2.5x"}]
    project.put("data.csv", "c\n1\n")
    assert [problem.line for problem in project.problems(FLOW)] == [3, 4]
    assert [problem.line for problem in project.problems("\n    # moved" + FLOW)] == [4, 5]
