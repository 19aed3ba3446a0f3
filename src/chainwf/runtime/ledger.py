"""What makes a run durable: it keeps each finished stage, and commits each output once however often it starts."""

import hashlib
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from chainwf.connectors.files import atomic
from chainwf.folders import locked
from chainwf.plan.protocols import Sink
from chainwf.planner.chain import Chained
from chainwf.planner.ops import Op, Site
from chainwf.runtime.cache import link
from chainwf.workflow.graph import Ref
from chainwf.workflow.tree import plain


@dataclass(frozen=True)
class Ledger:
    """`permit` raises unless this process still holds the run. `redone` gives some nodes a new key."""

    folder: Path
    token: str
    permit: Callable[[], None]
    redone: Mapping[str, str] = field(default_factory=dict)

    @property
    def stages(self) -> Path:
        return stages_in(self.folder)

    def open(self, earlier: Path | None = None) -> None:
        """Make the folder. A new one starts with the stages that an `earlier` run finished."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with locked(self.folder):
            (self.folder / "commits").mkdir(exist_ok=True)
            if earlier and stages_in(earlier).is_dir() and not self.stages.exists():
                shutil.rmtree(draft := self.folder / "draft", ignore_errors=True)
                link(stages_in(earlier), draft)
                draft.rename(self.stages)

    @contextmanager
    def held(self) -> Iterator[None]:
        """The lock orders changes with those of a process that has lost the run and does not know it yet."""
        with locked(self.folder):
            self.permit()
            yield

    def commit(self, sink: Sink, token: str) -> None:
        mark = self.folder / "commits" / hashlib.sha256(token.encode()).hexdigest()
        with self.held():
            if not mark.exists():
                sink.commit(token)
                mark.touch()
                atomic.flush(mark.parent)
            sink.forget(token)

    def keys(self, chained: Chained) -> dict[Ref, str | None]:
        """Only definitions count: within a run, a stage stays finished although files and the clock move on."""
        keys: dict[Ref, str | None] = {}
        definitions: dict[Site, str] = {}
        for ref, op in chained.plan.ops.items():
            parts = [keys[other] for other in op.dependencies]
            if op.step is None or op.provisional or not all(parts):
                keys[ref] = None
            else:
                own = definitions[op.site] = definitions.get(op.site) or self._definition(op)
                keys[ref] = hashlib.sha256(ascii((own, parts)).encode()).hexdigest()
        return keys

    def _definition(self, op: Op) -> str:
        facts = []
        for site, _ in op.site.with_callers():
            tree = site.contents.tree
            parts = (tree["nodes"][site.local], tree.get("params"), tree.get("timezone"))
            facts.append(([plain(part) for part in parts], self.redone.get(site.name)))
        return ascii(facts)


def stages_in(run: Path) -> Path:
    return run / "stages"
