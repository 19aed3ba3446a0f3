"""Push and pull, through the command line."""

import os
import shutil

import pytest
from sites import free_port, on_sqlite

pytestmark = on_sqlite

MAIN = """params:
  label: {type: text}
nodes:
  rows: {type: values, rows: [{n: 1}]}
  doubled: {type: call, input: rows, workflow: parts/double.yaml}
  out: {type: derive, input: doubled, columns: {label: $label}}
"""
PART = "nodes:\n  input: {type: values, rows: [{n: 0}]}\n  output: {type: derive, input: input, columns: {n: n * 2}}\n"
TESTS = "tests:\n  it: {params: {label: x}, given: {rows: rows.csv}, expect: {out: [{n: 6}]}}\n"


@pytest.fixture
def command(project, site, user):
    for name, text in {
        "flow.yaml": MAIN,
        "parts/double.yaml": PART,
        "flow.test.yaml": TESTS,
        "rows.csv": "n\n3\n",
    }.items():
        project.put(f"repo/{name}", text)
    project.put("repo/data.csv", "not,pushed\n")
    env = os.environ | {"CHAINWF_TOKEN": user.token}
    return lambda *given: project.cli(*given, *(() if "--server" in given else ("--server", site.url)), env=env)


def test_a_folder_goes_to_a_workspace_and_back(project, user, command):
    assert "4 files would be pushed" in command("push", "repo", "--dry-run").stdout and not user.look("/workflows")
    assert command("push", "repo").returncode == 0
    assert "needs a value" in user.refused(422, "POST", "/workflows/flow/runs", json={})
    user.ok("PUT", "/params/label", json={"value": "staging"})
    assert user.rows(user.wait(user.submit(), "succeeded")) == [[2, "staging"]]
    assert user.rows(user.wait(user.submit(params={"label": "own"}), "succeeded")) == [[2, "own"]]
    assert user.ok("POST", "/tests/run", json={"name": "flow", "text": MAIN}) == [{"name": "it", "problems": []}]
    assert command("pull", "copy").stdout.split()[:-3] == [
        "flow.yaml",
        "flow.test.yaml",
        "parts/double.yaml",
        "rows.csv",
    ]
    assert (project / "copy/flow.yaml").read_text() == MAIN


def test_nothing_arrives_if_anything_is_wrong_or_was_edited_there(project, user, command):
    command("push", "repo")
    project.put("repo/second.yaml", PART)
    project.put("repo/parts/double.yaml", PART.replace("n * 2", "m * 2"))
    done = command("push", "repo")
    assert done.returncode == 2 and "parts/double.yaml:3: node 'doubled/output': no column 'm'" in done.stderr
    project.put("repo/parts/double.yaml", PART.replace("n * 2", "n * 3"))
    user.save(MAIN + "# by hand\n")
    done = command("push", "repo")
    assert done.returncode == 1 and "flow.yaml changed on the server since the last pull" in done.stderr
    assert len(user.look("/workflows")) == 1 and (user.files / "parts/double.yaml").read_text() == PART
    assert command("pull", "repo").stdout.split()[0] == "flow.yaml"
    assert "n * 3" in (project / "repo/parts/double.yaml").read_text() and command("push", "repo").returncode == 0
    shutil.copytree(project / "repo", project / "checkout", ignore=shutil.ignore_patterns(".*"))
    project.put("checkout/flow.yaml", MAIN)
    assert command("push", "checkout").stdout.split()[:2] == ["changed", "flow.yaml"]
    assert "cannot reach the server" in command("pull", "repo", "--server", f"http://127.0.0.1:{free_port()}").stderr


@pytest.mark.parametrize("path", ["../x.py", "/etc/x.py", "a//b.py", "", "a b!.yaml"])
def test_a_pushed_path_stays_in_the_workspace(user, path):
    user.refused(422, "PUT", "/project", json={"files": {path: ""}})


def test_the_page_of_data_links_writers_to_readers(user):
    user.save(
        "a: {type: values, rows: [{n: 1}]}\nw: {type: write, input: a, path: 'out/day-${scheduled_time:%F}.csv'}",
        "first",
    )
    user.save("r: {type: read, path: out/*.csv}\nt: {type: read, connection: shop, table: orders}", "second")
    found = {
        one["name"]: [[use["workflow"] for use in one[k]] for k in ("writers", "readers")]
        for one in user.look("/datasets")
    }
    assert found["out/day-${scheduled_time:%F}.csv"] == [["first"], ["second"]] and found["orders"] == [[], ["second"]]
