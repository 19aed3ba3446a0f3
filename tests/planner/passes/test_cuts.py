import pytest

import chainwf
from chainwf.core.workflow.graph import Ref
from chainwf.runtime import check
from chainwf.runtime.config import RunConfig

WORKFLOW = """
a: {type: values, rows: [{n: 1}]}
b: {type: derive, input: a, columns: {m: %s}, %s}
c: {type: where, input: b, condition: n > 0, %s}
%s
"""


def chained(project, value="n + 1", of_b="", of_c="", more="", **options):
    return check.chained(RunConfig(chainwf.load(project.write(WORKFLOW % (value, of_b, of_c, more))), **options))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({}, None),
        ({"show": ["b"]}, "shown"),
        ({"of_b": "persist: true"}, "persist"),
        ({"more": "d: {type: values, rows: [{n: 2}], after: b}"}, "others wait for it"),
        ({"of_b": "timeout: 5s"}, "it has a timeout"),
        ({"of_c": "timeout: 5s"}, "the next node has a timeout"),
        ({"chain": False}, "chaining is off"),
        (
            {"value": "random()", "more": "d: {type: limit, input: b, rows: 1}"},
            "it has several readers, and might differ if computed again",
        ),
        ({"show": ["b"], "of_b": "persist: true, timeout: 5s"}, "shown"),
    ],
)
def test_a_stage_ends_for_the_first_reason_that_holds(project, change, reason):
    stages = chained(project, **change).stages
    assert (Ref("b") in stages and stages[Ref("b")].reason) == (reason or False)
    assert stages[Ref("c")].reason == "an end of the workflow"


def test_ancestors_follow_rows_unless_waits_are_asked_for(project):
    plan = chained(project, more="d: {type: values, rows: [{n: 2}], after: b}").plan
    assert [op.ref.node for op in plan.ancestors([Ref("c")])] == ["a", "b", "c"]
    assert [op.ref.node for op in plan.ancestors([Ref("d")])] == ["d"]
    assert [op.ref.node for op in plan.ancestors([Ref("d")], waits=True)] == ["a", "b", "d"]


TOTALS = """
a: {type: values, rows: [{n: 1}, {n: 1}, {n: 2}]}
totals: {type: group_by, input: a, keys: [n], aggregates: {rows: count(*)}}
doubled: {type: derive, input: totals, columns: {m: 2 * n}}
least: {type: group_by, input: doubled, aggregates: {m: min(m)}}
most: {type: group_by, input: doubled, aggregates: {m: max(m)}}
"""


@pytest.mark.parametrize(
    ("more", "stored"), [("", "doubled"), ("kinds: {type: group_by, input: totals, keys: [rows]}", "totals")]
)
def test_of_costly_work_and_a_cheap_step_after_it_only_one_is_stored(project, more, stored):
    stages = check.chained(RunConfig(chainwf.load(project.write(TOTALS + more)))).stages
    assert [ref.node for ref, stage in stages.items() if stage.stores] == [stored]
