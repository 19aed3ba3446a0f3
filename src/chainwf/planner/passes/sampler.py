"""Cut a plan down to a preview: what some results need, over the start of each source, writing nothing."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

from chainwf.core.errors import NodeError
from chainwf.core.plan.relations import EmbeddedEngine, Feed, ParquetFiles, Piece, RowCounts, Widened, row_count
from chainwf.core.plan.schema import Schema
from chainwf.core.plan.source import Source
from chainwf.core.plan.steps import Deliver, Pass, Scan
from chainwf.core.workflow.graph import Ref
from chainwf.planner.ops import Plan

if TYPE_CHECKING:
    import pyarrow as pa

    from chainwf.core.plan.relations import Relation

SAMPLE_ROWS = 50_000
_MAX_BATCHES = 100
_ANY_ROWS = 10**15
"""A source that is given a limit takes the reading for a look, and notes no position."""


@dataclass
class PreviewSampler:
    """`sampled` collects the nodes of which only the start was read.

    One that `reuses` keeps its stages' rows, so that after an edit the next does only what follows from it.
    """

    reuses: bool = False
    reads_all: bool = False
    """Whether it reads whole sources. It still writes nothing, and moves no cursor."""
    cache: str = "trials"
    """It holds one result for each stage, so those that need other columns of the same stages must not share one."""
    sampled: set[str] = field(default_factory=set)
    _sources: dict[Ref, _SampledSource] = field(default_factory=dict)

    def complete_sampled(self) -> None:
        """Also look at the sources behind the reused stages."""
        for source in self._sources.values():
            if not source.was_scanned and source.fingerprint():
                source.scan(frozenset())

    def cut(self, plan: Plan, shown: Collection[Ref], embedded: EmbeddedEngine) -> Plan:
        wanted, ops = set(shown), {}
        for ref, op in reversed(plan.ops.items()):
            if ref in wanted:
                if isinstance(op.step, Deliver):
                    op = replace(op, step=Pass(), tree=None, inputs=(), schema=None, passive=True)
                elif isinstance(op.step, Scan):
                    self._sources[ref] = _SampledSource(op.step.source, op.node.name, self, embedded)
                    op = replace(op, step=Scan(self._sources[ref]))
                wanted.update(op.dependencies)
                ops[ref] = op
        nodes = {ref.node for ref in wanted}
        problems = [problem for problem in plan.problems if problem.node is None or problem.node in nodes]
        return replace(plan, ops=dict(reversed(ops.items())), problems=problems)


class _SampledSource(Source):
    def __init__(self, source: Source, node: str, sampler: PreviewSampler, embedded: EmbeddedEngine) -> None:
        self.scan_cost = source.scan_cost
        self.was_scanned = False
        self._source = source
        self._reads_all = sampler.reads_all
        self._note = partial(sampler.sampled.add, node)
        self._embedded = embedded

    def schema(self) -> Schema:
        return self._source.schema()

    def fingerprint(self) -> str | None:
        return (whole := self._source.fingerprint()) and f"{SAMPLE_ROWS} of {whole}"

    def settings(self) -> dict[str, object]:
        return self._source.settings()

    def settle(self) -> bool:
        return self._source.settle()

    def scan(self, columns: frozenset[str] | None) -> Relation:
        self.was_scanned = True
        if self._reads_all:
            return self._source.narrowed(rows=_ANY_ROWS).scan(columns)
        rows = self._source.narrowed(rows=SAMPLE_ROWS + 1).scan(columns)
        if isinstance(rows, Feed):
            return _FirstBatches(rows, self._note)
        if isinstance(rows, ParquetFiles) and row_count(self._embedded, rows) > SAMPLE_ROWS:
            self._note()
            return replace(rows, limit=SAMPLE_ROWS)
        return rows


class _FirstBatches:
    """Reads them at once, so that a fault surfaces before the engine starts."""

    def __init__(self, feed: Feed, note: Callable[[], None]) -> None:
        self.schema, self.arrow_schema = feed.schema, feed.arrow_schema
        self._batches: list[pa.RecordBatch] = []
        self._counts, self._failure = RowCounts(), None
        try:
            for batch in feed.open():
                if self._counts.read >= SAMPLE_ROWS or len(self._batches) == _MAX_BATCHES:
                    note()
                    return
                self._batches.append(batch)
                self._counts += RowCounts(len(batch))
            self._counts = feed.finish()
        except (NodeError, Widened) as failure:
            self._failure = failure

    def open(self) -> Iterator[pa.RecordBatch]:
        return iter(self._batches)

    def progress(self) -> float:
        return 1.0

    def finish(self) -> RowCounts:
        if self._failure:
            raise self._failure
        return self._counts

    def distribute(self, run: Callable[[Sequence[Piece]], list[object]]) -> list[str]:
        raise NodeError("a preview runs on the embedded engine")

    def cancel(self) -> None:
        pass
