import os
from pathlib import Path

import pytest
from harness import Project

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(autouse=True)
def _own_home(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("CHAINWF_HOME", str(tmp_path_factory.mktemp("home")))


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def run(project):
    """Runs one component over rows, and gives the rows of one of its ports."""
    return project.component


@pytest.fixture
def data():
    if not (SHARED / "data").is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return SHARED / "data"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"a skip fails in CI: {report.longrepr[2]}"
    return report
