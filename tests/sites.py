"""A chainwf installation with real server processes, and clients for its API."""

import itertools
import os
import re
import signal
import socket
import subprocess
import textwrap
import time

import httpx
import pytest
from harness import COMMAND, thorough

ENDED = ("succeeded", "failed", "cancelled")
_numbers = itertools.count()
on_sqlite = pytest.mark.parametrize("new_database", ["sqlite", thorough("postgresql")], indirect=True, scope="session")
"""For a test that only `make test-all` repeats on PostgreSQL."""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(look, seconds=60):
    """The first true value that `look` gives."""
    started = time.monotonic()
    while not (found := look()):
        waited = time.monotonic() - started
        assert waited < seconds, "it never happened"
        time.sleep(min(0.03 + waited / 50, 0.2))
    return found


def document(text):
    text = textwrap.dedent(text).lstrip("\n")
    return text if "\nnodes:" in f"\n{text}" else "nodes:\n" + textwrap.indent(text, "  ")


class Site:
    def __init__(self, home, database):
        self.home = home
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = os.environ | {"CHAINWF_HOME": str(home), "CHAINWF_DATABASE_URL": database}
        self.log = home.with_name(f"{home.name}.log")
        self.processes = []
        self.admin = None

    def start(self, *arguments):
        with self.log.open("a") as log:
            command = [*COMMAND, *map(str, arguments)]
            self.processes.append(subprocess.Popen(command, env=self.env, stdout=log, stderr=log, process_group=0))
        return self.processes[-1]

    def serve(self, *options, port=None):
        """The first start also signs the admin in, by the link that it prints."""
        process = self.start("serve", "--port", port or self.port, *options)
        eventually(lambda: self._is_up(process, port or self.port))
        if not self.admin:
            self.link = eventually(lambda: re.search(r"https?://\S+token=\w+", self.log.read_text()))[0]
            self.admin = Client(self, "admin")
            assert self.admin.get(self.link).status_code == 303
        return process

    def _is_up(self, process, port):
        assert process.poll() is None, self.log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    def user(self, role="editor", **allowed):
        name = f"{role}{next(_numbers)}"
        self.admin.ok("POST", "/users", json={"name": name, "role": role})
        self.admin.ok("PATCH", f"/users/{name}", json=allowed)
        return Client(self, name, self.admin.ok("POST", "/tokens", json={"user": name})["token"])

    def cli(self, *arguments, **options):
        command = [*COMMAND, *map(str, arguments)]
        return subprocess.run(command, env=self.env, capture_output=True, text=True, timeout=120, **options)

    def kill(self, process):
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def close(self):
        for process in self.processes:
            if process.poll() is None:
                self.kill(process)


class Client(httpx.Client):
    def __init__(self, site, name=None, token=None):
        headers = {"authorization": f"Bearer {token}"} if token else {}
        super().__init__(base_url=f"{site.url}/api/v1", headers=headers, timeout=90, trust_env=False, verify=False)
        self.name, self.token = name, token
        self.files = site.home / "workspaces" / str(name) / "files"

    def ok(self, method, path, **options):
        reply = self.request(method, path, **options)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def look(self, path, **params):
        return self.ok("GET", path, params=params)

    def refused(self, status, method, path, **options):
        """The cause."""
        reply = self.request(method, path, **options)
        assert reply.status_code == status, reply.text
        return reply.json()["error"]

    def save(self, text, name="flow", **params):
        return self.ok("PUT", f"/workflows/{name}", content=document(text), params=params)

    def upload(self, name, content):
        return self.ok("PUT", f"/files/{name}", content=content)

    def submit(self, name="flow", **body):
        return self.ok("POST", f"/workflows/{name}/runs", json=body)["id"]

    def wait(self, id, *states):
        def arrived():
            run = self.look(f"/runs/{id}")
            return run["state"] in (*states, *ENDED) and run

        run = eventually(arrived)
        assert not states or run["state"] in states, run
        return run

    def run(self, text, **body):
        self.save(text)
        return self.wait(self.submit(**body))

    def rows(self, run, name="out", **params):
        return self.look(f"/runs/{run if isinstance(run, str) else run['id']}/results/{name}", **params)["rows"]

    def said(self, id):
        return "\n".join(line["message"] for line in self.look(f"/runs/{id}/log"))
