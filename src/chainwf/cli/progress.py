"""Show a run as it goes, and sum it up at the end."""

import sys
import time
from typing import TYPE_CHECKING

from chainwf.cli.terminal import aligned, say, visible
from chainwf.core.errors import counted
from chainwf.runtime.events import Event, Progressed, StageEnded, StageStarted, Streamed, Warned

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

_MAX_STAGES = 60
_MAX_NODES = 5


def chain_of(nodes: tuple[str, ...] | list[str]) -> str:
    shown = nodes if len(nodes) <= _MAX_NODES else [*nodes[:2], f"({len(nodes) - 4} more)", *nodes[-2:]]
    return " > ".join(shown)


class Display:
    """A listener. Bars appear on a terminal once a stage has taken a moment."""

    def __init__(self) -> None:
        self._started = self._rates_shown = time.monotonic()
        self.ended: list[StageEnded] = []
        self._labels: dict[str, str] = {}
        self._bars: Progress | None = None
        self._tasks: dict[str, TaskID] = {}

    def __call__(self, event: Event) -> None:
        if isinstance(event, Warned):
            say(str(event.problem))
        elif isinstance(event, StageStarted):
            self._labels[event.name] = chain_of(event.nodes) + (f" (try {event.attempt})" if event.attempt > 1 else "")
        elif isinstance(event, StageEnded):
            self.ended.append(event)
        elif isinstance(event, Streamed):
            self._show_rates(event)
        elif sys.stderr.isatty():
            self._draw(event)

    def _show_rates(self, event: Streamed) -> None:
        """On a terminal, one line that changes. Elsewhere, a line every minute."""
        parts = [f"{event.rows_per_second:,.0f} rows/s", f"{sum(t.read for t in event.tallies.values()):,} read"]
        parts += [f"{sum(t.rejected for t in event.tallies.values()):,} rejected", f"{sum(event.late.values()):,} late"]
        parts += [f"{count:,} {unit} behind" for unit, count in event.lag.items()]
        line = ", ".join(parts + ([] if event.latency is None else [f"latency {event.latency * 1000:.0f} ms"]))
        if sys.stderr.isatty():
            self.close()
            print(f"\x1b[K{line}", end="\r", file=sys.stderr, flush=True)
        elif time.monotonic() - self._rates_shown > 60:
            self._rates_shown = time.monotonic()
            say(line)

    def close(self) -> None:
        if self._bars:
            self._bars.stop()
        if sys.stderr.isatty():
            print("\x1b[K", end="", file=sys.stderr)

    def tell_notes(self) -> None:
        for stage in self.ended:
            if stage.note and stage.note != "in memory":
                say(f"{stage.nodes[-1]}: {stage.note}")
            for node, counts in stage.tallies.items():
                if counts.rejected:
                    say(f"{node}: {counted(counts.rejected, 'row')} rejected")

    def summarise(self, failed: bool) -> None:
        ended = self.ended
        if len(ended) > _MAX_STAGES:
            notable = sorted(ended, key=lambda stage: (stage.state != "failed", -stage.seconds))[: _MAX_STAGES // 3]
            ended = [stage for stage in ended if stage in notable]
        lines = [("stage", "rows", "time", "")]
        for stage in ended:
            rows = "" if stage.rows is None else f"{stage.rows:,}"
            seconds = f"{stage.seconds:.2f}s" if stage.seconds and stage.state in ("succeeded", "failed") else ""
            remarks = [stage.state if stage.state != "succeeded" else None, stage.note]
            lines.append((chain_of(stage.nodes), rows, seconds, ", ".join(filter(None, remarks))))
        say(aligned(lines, right=(1, 2)))
        if len(ended) < len(self.ended):
            say(f"and {len(self.ended) - len(ended):,} quicker stages")
        for stage in self.ended:
            for node, counts in stage.tallies.items():
                if stage in ended or counts.rejected:
                    others = f"{counts.rejected:,} rejected, {counts.skipped:,} skipped"
                    say(f"{node}: {counted(counts.read, 'row')} read, {others}")
        say(f"{'failed after' if failed else 'finished in'} {time.monotonic() - self._started:.2f}s")

    def _draw(self, event: Progressed) -> None:
        bars = self._bars = self._bars or _bars()
        for name in self._tasks.keys() - event.shares.keys():
            bars.remove_task(self._tasks.pop(name))
        for name, share in event.shares.items():
            if name not in self._tasks:
                self._tasks[name] = bars.add_task(visible(self._labels[name]), total=None)
            if share:
                bars.update(self._tasks[name], total=1.0, completed=min(share, 0.99))
        bars.refresh()


def _bars() -> "Progress":
    from rich import console, progress

    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=console.Console(stderr=True),
        auto_refresh=False,
        transient=True,
    )
    bars.start()
    return bars
