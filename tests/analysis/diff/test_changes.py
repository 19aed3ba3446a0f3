import json
import random
import re

import pytest
from harness import thorough
from random_workflows import Maker, write_files

import chainwf
from chainwf.analysis.diff import witnesses
from chainwf.analysis.diff.changes import changes_between
from chainwf.runtime.config import RunConfig

START = "nodes:\n  t: {type: read, path: t.parquet}\n  u: {type: read, path: t.jsonl}\n"


def flow(*steps):
    """Each step is SQL, or a node's settings. It reads the one before it, which SQL calls `_`."""
    text, last = START, "t"
    for number, step in enumerate(steps):
        name = f"n{len(steps)}{number}"
        is_sql = step.startswith(("SELECT", "WITH"))
        query = json.dumps(re.sub(r"(?<= )_(?![a-z])", last, step))
        settings = f"sql, query: {query}" if is_sql else f"{step}, input: {last}"
        text, last = f"{text}  {name}: {{type: {settings}}}\n", name
    return f"{text}  out: {{type: write, input: {last}, path: out.csv}}\n"


def changes(project, old, new, **options):
    write_files(project.folder, random.Random(0))
    configs = (RunConfig(chainwf.Workflow(text, project.folder)) for text in (old, new))
    return {one.node: one for one in changes_between(*configs, **options)}


def where(condition):
    return f'where, condition: "{condition}"'


GROUP = "group_by, keys: [s], aggregates: {n: sum(i)}"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ([where("i > 1 AND s <> 'a'"), GROUP], [where("s <> 'a'"), where("i > 1"), GROUP]),
        ([where("i > 1"), "derive, columns: {k: i * 2}"], ["derive, columns: {k: i * 2}", where("i > 1")]),
        ([where("i > 1"), "sort, by: [x]", "limit, rows: 2"], ["sort, by: [x]", where("NOT i <= 1"), "limit, rows: 2"]),
        (["SELECT lower(s || 'x') AS v, x * 2 + 1 AS w FROM _"], ["SELECT s || 'x' AS a, x * 2 AS b FROM _", "SELECT lower(a) AS v, b + 1 AS w FROM _"]),
        ([GROUP], ["rename, columns: {i: j}", "group_by, keys: [s], aggregates: {n: sum(j)}"]),
        ([where("i BETWEEN 1 AND 3"), "distinct"], [where("i IN (1, 2, 3)"), "distinct"]),
        (["SELECT i + i AS v FROM _", "SELECT * FROM _ UNION ALL SELECT 1"], ["SELECT 2 * i AS v FROM _", where("true"), "SELECT * FROM _ UNION ALL SELECT 1"]),
        (["SELECT a.id, u.s FROM _ a JOIN u ON a.i = u.i WHERE a.x > 0"], [where("x > 0"), "SELECT b.id, u.s FROM u JOIN _ b ON u.i = b.i"]),
        (["SELECT a.id, u.s FROM _ a LEFT JOIN u ON a.i = u.i", where("id > 3")], [where("id > 3"), "SELECT a.id, u.s FROM _ a LEFT JOIN u ON a.i = u.i"]),
        ([GROUP, where("n > 1")], ["SELECT s, sum(i) AS n FROM _ GROUP BY ALL", where("n >= 2")]),
    ],
)  # fmt: skip
def test_a_harmless_edit_is_proved_so(project, old, new):
    assert changes(project, flow(*old), flow(*new))["out"].change == "same"


@pytest.mark.parametrize(
    ("old", "new", "witness"),
    [
        ([where("i > 1000")], [where("i >= 1000")], {"i": 1000}),
        ([where("i <> 1")], [where("i IS DISTINCT FROM 1")], {"i": None}),
        ([where("i * 3 > 2997"), GROUP], [where("i * 3 >= 2997"), GROUP], {"i": 999}),
        (["derive, columns: {k: \"coalesce(s, '')\"}"], ["derive, columns: {k: s}"], {"s": None}),
        (["SELECT count(s) AS n FROM _"], ["SELECT count(*) AS n FROM _"], {"s": None}),
        (["SELECT s FROM _"], ["SELECT DISTINCT s FROM _"], {}),
        (["sort, by: [id]"], ["sort, by: [id desc]"], {}),
        (["sort, by: [id]", "limit, rows: 2", where("i > 0")], [where("i > 0"), "sort, by: [id]", "limit, rows: 2"], {}),
        (["SELECT i, count(*) OVER () AS n FROM _", where("i > 0")], [where("i > 0"), "SELECT i, count(*) OVER () AS n FROM _"], {}),
        (["SELECT a.id FROM _ a JOIN u ON a.i = u.i"], ["SELECT a.id FROM _ a LEFT JOIN u ON a.i = u.i"], {}),
        (["SELECT a.id FROM _ a LEFT JOIN u ON a.i = u.i AND u.x > 0"], ["SELECT a.id FROM _ a LEFT JOIN u ON a.i = u.i WHERE u.x > 0"], {}),
        (["SELECT a.id FROM _ a, _ b"], ["SELECT id FROM _"], {}),
        (["SELECT to_json(struct_pack(i))::text AS v FROM _"], ["SELECT i AS j FROM _", "SELECT to_json(struct_pack(j))::text AS v FROM _"], {}),
        (["SELECT i::int AS j FROM _", "SELECT typeof(j) AS v FROM _"], ["SELECT i::smallint AS j FROM _", "SELECT typeof(j) AS v FROM _"], {}),
    ],
)  # fmt: skip
def test_a_harmful_edit_gets_a_witness(project, old, new, witness):
    found = changes(project, flow(*old), flow(*new))["out"]
    assert found.change == "differs" and found.witness.items() >= witness.items()


@pytest.mark.parametrize(("edited", "rows"), [("n >= 150", 150), ("n > 151", 151)])
def test_a_limit_on_a_count_gets_that_many_rows_as_its_witness(project, edited, rows):
    counted = "group_by, keys: [s], aggregates: {n: count(*)}"
    found = changes(project, flow(counted, where("n > 150")), flow(counted, where(edited)))["out"]
    assert found.change == "differs" and len(found.witness["t"]) == rows


def test_what_cannot_be_proved_is_never_the_same(project):
    chance = flow(where("random() < 0.5"))
    assert changes(project, chance, chance)["out"].change == "unknown"
    assert changes(project, flow(), flow().replace("out.csv", "other.csv"))["out"].change == "differs"
    assert changes(project, flow(), "timezone: Asia/Tokyo\n" + flow())["out"].change != "same"
    checked = flow("expect, checks: {positive: i > 0}")
    assert changes(project, checked, checked.replace("i > 0", "i > 1"))["out"].change != "same"
    gated = (
        flow(where("true")).replace("input: t", "input: g.big")
        + "  g: {type: switch, input: t, cases: [{port: big, when: count(*) > 2}]}\n"
    )
    assert changes(project, gated, gated.replace("> 2", "> 3"))["out"].change != "same"


def test_the_command_counts_real_rows_and_writes_nothing(project):
    project.put("t.csv", "id,n\n1,5\n2,10\n3,15\n")
    text = "nodes:\n  t: {type: read, path: t.csv}\n  a: {type: where, input: t, condition: n > 10}\n  out: {type: write, input: a, path: o.csv}\n"
    project.put("old/flow.yaml", text + "  gone: {type: limit, input: t, rows: 1}\n")
    project.put("flow.yaml", text.replace(">", ">=").replace("out:", "saved:") + "  new: {type: distinct, input: t}\n")
    done = project.cli("diff", "old/flow.yaml", "flow.yaml", "--data", "--format", "json")
    found = {one["node"]: (one["change"], one["only_old"], one["only_new"]) for one in json.loads(done.stdout)}
    assert found == {"saved": ("differs", 0, 1), "new": ("added", 0, 3), "gone": ("removed", 1, 0)}
    assert done.returncode == 0 and not (project / "o.csv").exists()


SWAPS = [
    (r" > ", " >= "), (r" < ", " <= "), (r" <> ", " IS DISTINCT FROM "), (r" = ", " <> "), (" AND ", " OR "),
    (" OR ", " AND "), (r"\bi\b", "id"), (r"\bid\b", "i"), (r"(?<= )\d\b", "1"), (" desc", ""), ("IS NULL", "IS NOT NULL"),
    (r"how: \w+", "how: left"), (r"how: \w+", "how: inner"), (r"\bsum\b", "max"), (r"\bmin\b", "max"), (r" \+ ", " - "),
    (r"input: n\d+", "input: n1"), (r"input: n\d+", "input: n2"), ("NOT ", ""), (r"condition: ", "condition: true AND "),
]  # fmt: skip


@pytest.mark.parametrize("seed", [*range(4), *map(thorough, range(4, 60))])
def test_outputs_that_are_proved_the_same_are_the_same_when_run(project, seed, monkeypatch):
    monkeypatch.setattr(witnesses.WitnessSearch, "find", lambda *given: None)
    chance, old = random.Random(seed), Maker(seed, project.folder).workflow
    edits = [(found, new) for pattern, new in SWAPS for found in re.finditer(pattern, old.text)]
    before = chainwf.run(old)
    for found, new in chance.sample(edits, min(len(edits), 8)):
        edited = chainwf.Workflow(old.text[: found.start()] + new + old.text[found.end() :], old.folder)
        try:
            same = [one.node for one in changes_between(RunConfig(old), RunConfig(edited)) if one.change == "same"]
            results = [name for name in before if name.partition(".")[0] in same]
            after = chainwf.run(edited, show=results)
        except chainwf.ChainwfError:
            continue
        for name in results:
            assert sorted(map(repr, after[name].to_pylist())) == sorted(map(repr, before[name].to_pylist())), (
                edited.text
            )
    assert {one.change for one in changes_between(RunConfig(old), RunConfig(old))} == {"same"}
