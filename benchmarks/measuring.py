"""Time whole processes against each other, and hold their ratios to targets."""

import csv
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

WORK = Path(__file__).resolve().parent / ".work"
CHAINWF = [str(Path(sys.executable).with_name("chainwf"))]

Command = list[str]


@dataclass(frozen=True)
class Figure:
    seconds: float
    megabytes: float


def environment() -> dict[str, str]:
    """Byte code is cached, as it is for users."""
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    return inherited | {"CHAINWF_HOME": str(WORK / "home")}


def wait_for(process: subprocess.Popen[bytes], started: float, log: Path | None = None) -> Figure:
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    if status:
        sys.exit(f"{process.args} failed:\n{log.read_text()[-3000:] if log else ''}")
    return Figure(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6)


def once(command: Command, folder: Path) -> Figure:
    with (folder / "log.txt").open("w") as log:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=environment(), stdout=log, stderr=log)
        return wait_for(process, started, folder / "log.txt")


def compare(commands: dict[str, Command], folder: Path, rounds: int) -> dict[str, Figure]:
    """Median time and peak memory. The sides take turns, after one round that warms the caches."""
    taken = [{name: once(command, folder) for name, command in commands.items()} for _ in range(rounds + 1)][1:]
    figures = {
        name: Figure(statistics.median(r[name].seconds for r in taken), max(r[name].megabytes for r in taken))
        for name in commands
    }
    baseline = next(iter(figures.values())).seconds
    for name, figure in figures.items():
        print(f"  {name:24} {figure.seconds:7.2f} s {figure.seconds / baseline:6.2f}x {figure.megabytes:7.0f} MB")
    return figures


def python_with(name: str, packages: Sequence[str]) -> Path:
    """An environment of its own, for tools that chainwf does not depend on."""
    python = WORK / name / "bin/python"
    if not (WORK / name / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", WORK / name], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "uv"], check=True)
        subprocess.run([python, "-m", "uv", "pip", "install", "--quiet", *packages], check=True)
        (WORK / name / "ready").touch()
    return python


def duckdb_command(statement: str) -> Command:
    return [sys.executable, "-c", "import duckdb, sys; duckdb.execute(sys.argv[1])", statement]


def generate(path: Path, query: str, options: str = "") -> None:
    """Write synthetic data, unless it is there. In a child, since children inherit this process's peak memory."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_stem("draft")
        subprocess.run(duckdb_command(f"COPY ({query}) TO '{draft}' {options}"), check=True, stdout=subprocess.DEVNULL)
        draft.rename(path)


class Targets:
    def __init__(self) -> None:
        self._missed = False

    def at_most(self, what: str, value: float, bound: float) -> None:
        self._report(f"{what}: {value:.2f}, at most {bound}", value <= bound)

    def at_least(self, what: str, value: float, bound: float) -> None:
        self._report(f"{what}: {value:.2f}, at least {bound}", value >= bound)

    def same_rows(self, *files: Path) -> None:
        tables = {tuple(sorted(map(tuple, csv.reader(file.read_text().splitlines())))) for file in files}
        self._report(f"the {len(files)} sides give the same answer", len(tables) == 1)

    def finish(self) -> None:
        sys.exit(self._missed)

    def _report(self, text: str, met: bool) -> None:
        print(f"  {'ok    ' if met else 'MISSED'} {text}", flush=True)
        self._missed |= not met
