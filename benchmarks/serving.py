"""The server on loopback: many signed-in connections, a full store, and the wait for a run. Needs wrk and Linux."""

import os
import re
import resource
import shutil
import socket
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path

import httpx
from fastapi import FastAPI
from measuring import CHAINWF, WORK, Targets, environment

from chainwf.service.accounts import access, credentials, users
from chainwf.service.http.server import listen
from chainwf.service.metadata import tables
from chainwf.service.metadata.store import Store

FOLDER = WORK / "serving"
USERS = 5_000
SECONDS = 10
FLOW = "nodes: {out: {type: values, rows: [{n: 1}]}}"
SCRIPT = """
local requests, turn = {}, 0
function init()
  for token in io.lines("tokens.txt") do
    requests[#requests + 1] = wrk.format(nil, nil, {Host = "localhost", Authorization = "Bearer " .. token})
  end
end
function request() turn = turn % #requests + 1; return requests[turn] end
function done(summary, latency)
  local e = summary.errors
  local errors = e.connect + e.read + e.write + e.status + e.timeout
  print("result", summary.requests / summary.duration * 1e6, latency.mean / 1e6, errors)
end
"""


def serve_bare(port: int) -> None:
    app = FastAPI()

    @app.get("/api/v1/workflows")
    async def bare() -> dict[str, str]:
        return {"status": "ok"}

    listen(app, "127.0.0.1", port, None, threading.Event(), lambda: None)


@contextmanager
def started(*command: str) -> Iterator[tuple[int, str]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        [*command, str(port)], env=environment() | {"CHAINWF_HOME": str(FOLDER)}, stdout=quiet, stderr=quiet
    ) as process:
        try:
            time.sleep(6)
            yield process.pid, f"http://127.0.0.1:{port}/api/v1"
        finally:
            process.terminate()


def fill(store: Store, workspaces: list[str], workflows: range, runs: range) -> None:
    """Synthetic rows, written straight into the tables."""
    now, outline = tables.stamp(), {"params": {}, "nodes": ["out"], "on_failure": None}
    saved = [{"workspace": w, "name": f"flow-{n:05}", "version": 1, "author": w} for w in workspaces for n in workflows]
    ran = [
        {
            "id": f"{n:020x}",
            "workspace": workspaces[0],
            "workflow": f"flow-{n % 1000:05}",
            "version": 1,
            "user": workspaces[0],
        }
        | {"origin": "api", "state": "succeeded", "scheduled_time": now, "created": now, "ended": now}
        for n in runs
    ]
    with store.writing() as writing:
        execute = writing.connection.execute
        execute(tables.workflows.insert(), [row | {"description": "", "updated": now} for row in saved])
        execute(tables.versions.insert(), [row | {"text": FLOW, "outline": outline, "created": now} for row in saved])
        execute(tables.runs.insert(), ran) if ran else None


def sockets_of(pid: int) -> int:
    count = 0
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(OSError):
            count += os.readlink(descriptor).startswith("socket:")
    return count


def load(pid: int, url: str, connections: int) -> tuple[float, float, float, int]:
    """Requests a second, mean seconds, errors, and accepted connections, since wrk is silent about starved ones."""
    idle = sockets_of(pid)
    command = f"wrk -t1 -c{connections} -d{SECONDS}s --timeout {SECONDS}s -s script.lua {url}/workflows"
    with subprocess.Popen(command.split(), cwd=FOLDER, stdout=subprocess.PIPE, text=True) as wrk:
        time.sleep(SECONDS / 2)
        accepted = sockets_of(pid) - idle
        rate, mean, errors = map(float, wrk.communicate()[0].rpartition("result")[2].split())
    time.sleep(3)
    return rate, mean, errors, accepted


def listing(pid: int, client: httpx.Client) -> tuple[float, float]:
    """The median milliseconds for a page each of workflows, runs and one workflow's runs; and the server's MB."""
    taken = []
    for _ in range(300):
        begun = time.perf_counter()
        for path in ("/workflows?limit=50", "/runs?limit=50", "/runs?workflow=flow-00007&limit=1"):
            client.get(path).raise_for_status()
        taken.append(time.perf_counter() - begun)
    resident = re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]
    return statistics.median(taken) * 1000, int(resident) / 1000


def seconds_to_start(client: httpx.Client) -> tuple[float, float]:
    """From sending the request until the first stage starts, and until the run has ended."""
    sent = time.time()
    id = client.post("/workflows/flow-00000/runs").json()["id"]
    time.sleep(1)
    log = {
        line["message"]: datetime.fromisoformat(line["time"]).timestamp()
        for line in client.get(f"/runs/{id}/log").json()
    }
    return log["out: started"] - sent, log["run succeeded"] - sent


def many_connections(store: Store, pid: int, url: str, targets: Targets) -> None:
    operator, names = access.operator(store), [f"user{n}" for n in range(USERS)]
    tokens = [
        credentials.create_token(operator, users.add(operator, name, "editor")["name"], "", None) for name in names
    ]
    fill(store, names, range(3), range(0))
    (FOLDER / "tokens.txt").write_text("\n".join(tokens))
    (FOLDER / "script.lua").write_text(SCRIPT)
    with started(sys.executable, __file__) as bare:
        for connections in (100, 500, 1_000, 5_000):
            bare_rate, (rate, mean, errors, accepted) = load(*bare, connections)[0], load(pid, url, connections)
            print(f"{connections:,} connections: {rate:,.0f} requests a second; a bare route, {bare_rate:,.0f}")
            targets.at_least("connections accepted", accepted, connections)
            targets.at_most("errors", errors, 0)
            targets.at_most("mean seconds", mean, 2)
            targets.at_least("rate against a bare route", rate / bare_rate, 0.5)


def main() -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (2 * USERS, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    shutil.rmtree(FOLDER, ignore_errors=True)
    os.environ["CHAINWF_HOME"] = str(FOLDER)
    store, targets = Store(), Targets()
    users.add(access.operator(store), "busy", "editor")
    headers = {"authorization": f"Bearer {credentials.create_token(access.operator(store), 'busy', '', None)}"}
    with (
        started(*CHAINWF, "serve", "--port") as (pid, url),
        closing(httpx.Client(base_url=url, headers=headers)) as client,
    ):
        fill(store, ["busy"], range(100), range(1_000))
        few = listing(pid, client)
        fill(store, ["busy"], range(100, 10_000), range(1_000, 100_000))
        many = listing(pid, client)
        print(f"10,000 workflows and 100,000 runs: three lists in {many[0]:.1f} ms, {many[1]:.0f} MB")
        targets.at_most("time against a hundredth of them", many[0] / few[0], 1.25)
        targets.at_most("memory against a hundredth of them", many[1] / few[1], 1.25)
        starts, ends = zip(*(seconds_to_start(client) for _ in range(9)), strict=True)
        print(f"a small run ends {statistics.median(ends):.2f} s after it is submitted")
        targets.at_most("seconds until its first stage starts", statistics.median(starts), 0.5)
        client.close()
        many_connections(store, pid, url, targets)
    targets.finish()


if __name__ == "__main__":
    serve_bare(int(sys.argv[1])) if sys.argv[1:] else main()
