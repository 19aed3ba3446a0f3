"""What users stored with a release opens in every later one. `stored/1.tar.gz` must never be made anew.

It has a state folder and a project. The log `app` holds n = 1 to 4 in its archive and 5 in its buffer, of which the
stream had summed the first four. The model is a tree that says whether n is above 2.
"""

import json
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
from sites import Client, Site


@pytest.fixture
def site(tmp_path):
    with tarfile.open(Path(__file__).with_name("stored") / "1.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    with closing(Site(tmp_path / "home", "")) as site:
        site.env["CHAINWF_SECRET_KEY"] = "A" * 43 + "="
        yield site


def rows(site, *arguments):
    done = site.cli(*arguments, "--format", "json", cwd=site.home.with_name("project"))
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_the_log_the_model_the_workflow_and_its_checkpoint(site):
    assert rows(site, "sql", "SELECT list(n ORDER BY n) AS n FROM logs.app") == [{"n": [1, 2, 3, 4, 5]}]
    stream = ["run", "workflow.yaml", "--stream", "--until-idle", "--checkpoint", "checkpoint", "--show"]
    assert rows(site, *stream, "scored") == [{"n": 5, "prediction": True}]
    assert rows(site, *stream, "total") == [{"n": 15}]


def test_the_database(site):
    site.serve()
    user = Client(site, "admin", site.cli("token", "create", "admin").stdout.strip())
    user.params = {"workspace": "default"}
    (run,) = (run for run in user.ok("GET", "/runs") if run["workflow"] == "saved")
    assert run["state"] == "succeeded"
    assert user.rows(user.wait(user.submit("saved"), "succeeded"), workspace="default") == user.rows(
        run, workspace="default"
    )
