"""The examples in the docs work."""

import re
import shlex
from pathlib import Path

import pytest

import chainwf
from chainwf import templates
from chainwf.interchange.outline import outline
from chainwf.logstore.settings import LogSettings
from chainwf.workflow.document import contents

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]


def blocks(page, kind=r"\w+"):
    return re.findall(rf"(?s)```({kind})\n(.*?)```", (ROOT / page).read_text())


def test_the_tutorial(project):
    for kind, text in blocks("docs/tutorial.md"):
        if kind == "yaml":
            with (project / "refusals.yaml").open("a") as file:
                file.write(text)
        for line in text.splitlines() if kind == "sh" else ():
            done = project.cli(*shlex.split(line, comments=True)[1:])
            assert done.returncode == line.endswith("# fails"), (line, done.stdout, done.stderr)
    assert (project / "out/worst.csv").read_text().count("\n") == 1 + 4


def test_the_readme(project):
    templates.create("fireware", project / "sample")
    project.put("logs/access.log", (project / "sample/data/synthetic-access.log").read_text())
    project.put("calls.csv", "source,target\na,b\n")
    project.put("workflow.yaml", blocks("README.md", "yaml")[0][1])
    for line in blocks("README.md", "sh")[1][1].splitlines():
        if not re.search("serve|--stream", line):
            assert project.cli(*shlex.split(line, comments=True)[1:]).returncode == 0, line


def test_each_workflow_is_valid_and_each_link_leads_somewhere():
    for page in PAGES:
        for _, text in blocks(page, "yaml"):
            assert not text.startswith("version") or outline(chainwf.Workflow(text))[1] == [], page
        for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            file = page.parent / target if target else page
            titles = re.findall(r"(?m)^#+ (.*)", file.read_text()) if heading else []
            assert file.exists() and (
                not heading or heading in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
            ), (page, target, heading)
    assert len(LogSettings.model_validate_json(blocks("docs/logs.md", "json")[0][1]).rules) == 3


@pytest.mark.parametrize("name", templates.TEMPLATES)
def test_a_template_has_the_parameters_of_its_page(name):
    named = set(re.findall(r"-p (\w+)=", (ROOT / f"docs/templates/{name}.md").read_text()))
    assert named and named <= contents(chainwf.Workflow(templates.text_of(name))).header.params.keys()
