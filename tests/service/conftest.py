import os
import shutil
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from sites import Site, free_port

from chainwf.metadata.store import Store


@pytest.fixture(scope="session")
def postgresql():
    """Makes an empty database in a server of our own, and gives its URL."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb:
        pytest.skip("PostgreSQL is not installed")
    owner = {"user": "postgres", "cwd": "/"} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder:
        if owner:
            shutil.chown(folder, "postgres")
        port, control = free_port(), [Path(initdb).with_name("pg_ctl"), "-D", folder, "-w", "-s"]
        subprocess.run([initdb, "-A", "trust", "-U", "test", "-E", "UTF8", "-N", folder], check=True, **owner)
        options = f"-h 127.0.0.1 -p {port} -k {folder} -F"
        subprocess.run([*control, "-o", options, "-l", f"{folder}/server.log", "start"], check=True, **owner)

        def create():
            name = f"test{os.urandom(6).hex()}"
            with psycopg.connect(f"postgresql://test@127.0.0.1:{port}/postgres", autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {name}")
            return f"postgresql://test@127.0.0.1:{port}/{name}"

        yield create
        subprocess.run([*control, "-m", "immediate", "stop"], check=True, **owner)


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def new_database(request):
    return request.getfixturevalue("postgresql") if request.param == "postgresql" else str


@pytest.fixture(scope="session")
def site(tmp_path_factory, new_database):
    """A server that tests share, each with users of its own."""
    with closing(Site(tmp_path_factory.mktemp("site") / "home", new_database())) as site:
        site.env["SERVER_ONLY"] = "the server's own secret"
        site.serve("--slots", 4, "--upload-limit", "30MB", "--run-memory", "1GB")
        yield site
        assert "Traceback" not in site.log.read_text()


@pytest.fixture
def idle_site(tmp_path, new_database):
    """One with no process yet."""
    with closing(Site(tmp_path / "home", new_database())) as site:
        yield site


@pytest.fixture
def user(site):
    with closing(site.user()) as client:
        yield client


@pytest.fixture
def store(new_database, monkeypatch):
    monkeypatch.setenv("CHAINWF_DATABASE_URL", new_database())
    with closing(Store()) as store:
        yield store
