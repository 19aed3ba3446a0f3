"""The examples in the docs work.

A page's fenced blocks are followed in order, in one fresh folder. A block marked `file=NAME` is written to that file,
and one marked `file=NAME append` is added to it. In a `console` block, each line that starts with `$ ` is run, and must
print the lines after it, where `...` stands for anything. Timings such as `0.05s`, and the widths of gaps, are not
compared. A block that opens with `>>>` is a doctest.

The pages about the server have their examples in `sh` blocks, each with what it last prints in a `text` block. Those
run in a real shell, beside a real server.
"""

import doctest
import io
import re
import shlex
import subprocess
import sys
from contextlib import chdir, closing, redirect_stderr, redirect_stdout
from pathlib import Path

import pytest
from sites import Site

import chainwf
from chainwf import templates
from chainwf.analysis.interchange.outline import outline
from chainwf.analysis.testing.suites import suite_of
from chainwf.cli.app import dispatch
from chainwf.connectors.logstore.settings import LogSettings
from chainwf.core.workflow.document import contents

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, kind=r"\w+"):
    return re.findall(rf"(?s)```({kind})(?: file=[^\n]+)?\n(.*?)```", (ROOT / page).read_text())


def outcome_of(command):
    """The exit status, and both streams in one, as a terminal shows them."""
    program, *arguments = shlex.split(command.replace("\\\n", ""), comments=True)
    if program == "cat":
        return 0, "".join(Path(name).read_text() for name in arguments)
    assert program == "chainwf", f"an example can run only chainwf and cat: {command}"
    screen = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True)
    with redirect_stdout(screen), redirect_stderr(screen):
        status = dispatch(arguments)
    return status, screen.buffer.getvalue().decode()


def matches(expected, printed):
    """A line that is only `...` stands for any number of lines, and `...` within a line for any part of that line."""
    pattern = "".join(
        r"(?:.*\n)*?" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + r"\n"
        for line in plain(expected).splitlines()
    )
    return re.fullmatch(pattern, plain(printed)) is not None


def plain(text):
    untimed = re.sub(r"\b\d+\.\d\ds\b", "0.00s", text)
    return "".join(" ".join(line.split()) + "\n" for line in untimed.rstrip().splitlines())


def fenced(page):
    return re.findall(r"(?ms)^```(\w*)(?: file=(\S+)( append)?)?\n(.*?)^```", page)


def follow(page, folder):
    names = {}
    with chdir(folder):
        for kind, name, appends, text in fenced(page):
            if name:
                Path(name).parent.mkdir(parents=True, exist_ok=True)
                with Path(name).open("a" if appends else "w") as file:
                    file.write(text)
            elif kind == "console":
                assert text.startswith("$ "), text
                for command, expected in re.findall(r"(?m)^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", text):
                    status, printed = outcome_of(command)
                    assert not status or "..." not in expected.splitlines(), f"'...' hides a failure:\n{printed}"
                    assert matches(expected, printed), f"$ {command}\n{printed}\nbut the page has:\n{expected}"
            elif text.startswith(">>>"):
                example, report = doctest.DocTestParser().get_doctest(text, names, "the page", None, 0), []
                runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
                assert not runner.run(example, out=report.append, clear_globs=False).failed, "".join(report)
                names = example.globs


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if re.search(r"(?m)^(```console|>>> )", page.read_text())],
    ids=lambda page: page.relative_to(ROOT).as_posix().replace("spark", "Spark"),  # Or conftest takes it for a JVM's.
)
def test_the_examples_of_a_page_print_what_it_shows(page, tmp_path):
    follow(page.read_text(), tmp_path)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("a,b\n", "a,c\n"),
        ("1,2\n", ""),
        ("1,2\n", "1,2\n3,4\n"),
        ("chainwf ...", "other ..."),
        ("\n3\n", "\n4\n"),
        ("--version\nchainwf ...", "run absent.yaml\n..."),
    ],
)
def test_a_wrong_line_fails_an_example(right, wrong, tmp_path):
    files = "```csv file=data/t.csv\na,b\n```\n```csv file=data/t.csv append\n1,2\n```\n"
    examples = (
        "```console\n$ cat data/t.csv\na,b\n1,2\n$ chainwf --version\nchainwf ...\n```\n"
        "```python\n>>> n = 1\n```\n```python\n>>> n + 2\n3\n```\n"
    )
    follow(files + examples, tmp_path)
    with pytest.raises(AssertionError):
        follow(files + examples.replace(right, wrong), tmp_path)


def last_printed(script, site, folder):
    """What a script's last line prints. Its variables stay set for the next script."""
    *first, last = script.replace("127.0.0.1:8470", f"127.0.0.1:{site.port}").splitlines()
    lines = ["set -ae", "touch vars", ". ./vars", "{ :", *first, "} >&2", last, "export -p > vars"]
    env = site.env | {"PATH": f"{Path(sys.executable).parent}:{site.env['PATH']}"}
    done = subprocess.run(["bash", "-c", "\n".join(lines)], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("page", ["server", "logs"])
def test_the_example_of_a_page_about_the_server(page, tmp_path):
    example = (ROOT / f"docs/{page}.md").read_text().split("\n## An example\n")[1].split("\n## ")[0]
    run_id, real_id, compared = r"\b[0-9a-f]{20}\b", "", 0
    with closing(Site(tmp_path / "home", "")) as site:
        site.serve()
        for kind, name, _, text in fenced(example):
            if name:
                (tmp_path / name).write_text(text)
            elif kind == "sh":
                script = re.sub(run_id, real_id, text)
            else:
                printed = last_printed(script, site, tmp_path)
                real_id = next(iter(re.findall(run_id, printed)), real_id)
                assert matches(re.sub(run_id, real_id, text), printed), printed
                compared += 1
    assert compared == 2


@pytest.mark.slow
def test_the_readme(project):
    templates.create("fireware", project / "sample")
    project.put("logs/access.log", (project / "sample/data/synthetic-access.log").read_text())
    project.put("calls.csv", "source,target\na,b\n")
    for name in ("workflow.yaml", "old.yaml"):
        project.put(name, blocks("README.md", "yaml")[0][1])
    project.put(
        "workflow.test.yaml",
        "version: 1\ntests:\n  a client at the limit is not too busy:\n"
        "    given: {per_client: [{client: a, hits: 100}]}\n    expect: {too_busy: []}\n",
    )
    for line in blocks("README.md", "sh")[1][1].splitlines():
        if not re.search("serve|--stream", line):
            assert project.cli(*shlex.split(line, comments=True)[1:]).returncode == 0, line


def test_the_architecture_names_files_that_exist():
    named = re.findall(r"`(\w+/[\w/]+(?:\.py)?)`", (ROOT / "docs/architecture.md").read_text())
    assert named
    assert [path for path in named if not (ROOT / path).exists() and not (ROOT / "src/chainwf" / path).exists()] == []


def test_each_workflow_is_valid_and_each_link_leads_somewhere():
    for page in PAGES:
        for _, text in blocks(page, "yaml"):
            if text.startswith("version: 1\ntests:"):
                assert suite_of(chainwf.Workflow("nodes: {}"), chainwf.Workflow(text)).tests
            elif text.startswith("version"):
                assert outline(chainwf.Workflow(text))[1] == [], page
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
