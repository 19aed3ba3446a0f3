import json
import os
import re
from pathlib import Path

import jsonschema
import pytest
from random_workflows import Maker
from ruamel.yaml import YAML

from chainwf.components.reference import components, json_schema, reference_page
from chainwf.engines.spark.functions.reference import functions_page

ROOT = Path(__file__).parents[2]


def test_the_published_schema_and_reference_are_current():
    assert json.loads((ROOT / "docs/workflow.schema.json").read_text()) == json.loads(json.dumps(json_schema())), (
        "run: make docs"
    )
    assert (ROOT / "docs/components.md").read_text() == reference_page(), "run: make docs"
    assert (ROOT / "docs/functions.md").read_text() == functions_page(), "run: make docs"


@pytest.mark.slow
def test_the_schema_accepts_real_workflows(tmp_path):
    texts = [path.read_text() for path in ROOT.glob("src/chainwf/templates/*.yaml")]
    texts += [Maker(seed, tmp_path).workflow.text for seed in range(15)]
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        texts += re.findall(r"(?s)```yaml(?: file=\S+)?\n(version: 1\n(?!tests:).*?)```", page.read_text())
    validator = jsonschema.Draft202012Validator(json_schema())
    validator.check_schema(validator.schema)
    for text in texts:
        validator.validate(json.loads(json.dumps(YAML(typ="safe").load(text), default=str)))


@pytest.mark.parametrize(
    "node",
    [
        {"type": "nope"},
        {"type": "limit", "input": "a"},
        {"type": "limit", "input": "a", "rows": "x"},
        {"type": "and", "x": 1},
    ],
)
@pytest.mark.slow
def test_the_schema_refuses_wrong_nodes(node):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"nodes": {"b": node}}, json_schema())


@pytest.mark.slow
def test_the_documented_plug_in_works(project):
    project.put(
        "site/my_components.py",
        re.search(r"(?s)```python\n(# my_components.py.*?)```", (ROOT / "docs/python.md").read_text())[1],
    )
    project.put("site/mine-1.dist-info/METADATA", "Name: mine\nVersion: 1\n")
    project.put("site/mine-1.dist-info/entry_points.txt", "[chainwf.components]\nclip = my_components:Clip\n")
    project.write("a: {type: values, rows: [{n: 1}, {n: 9}]}\nb: {type: clip, input: a, column: N, most: 2 + 3}")
    environment = os.environ | {"PYTHONPATH": str(project / "site")}
    outcome = project.cli("run", "flow.yaml", "--show", "b", "--format", "csv", env=environment)
    assert outcome.stdout == "n\n1\n5\n"
    assert '"clip"' in project.cli("schema", env=environment).stdout


def test_the_editor_is_told_which_settings_every_node_has():
    common = {
        "after",
        "priority",
        "retries",
        "timeout",
        "persist",
        "partitions",
        "partitioning",
        "accept",
        "description",
    }
    for component in components():
        assert {name for name, field in component["settings"]["properties"].items() if field.get("common")} == common
