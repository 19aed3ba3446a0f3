"""Run a stage's statement, over all rows or over a change, and find the node at fault if it fails."""

import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from sqlglot import exp

from chainwf.core.errors import NodeError, RunError
from chainwf.core.plan.relations import EmbeddedEngine, Feed, Relation, RowCounts, Statement, Stored, Widened
from chainwf.core.plan.schema import Schema
from chainwf.core.plan.source import Source
from chainwf.core.plan.steps import Outcome, Scan
from chainwf.core.workflow.graph import Ref
from chainwf.planner.binding.binder import why_text
from chainwf.planner.ops import Op, Plan
from chainwf.planner.passes.chainer import Chained, Stage
from chainwf.planner.passes.column_pruning import Wanted
from chainwf.planner.passes.pushdown import comparisons
from chainwf.planner.statements import partitions_of, query_of

Result = TypeVar("Result")


@dataclass(frozen=True)
class StageResult:
    """What a stage gave. Of `stored`, only the columns in `needs` have their values."""

    rows: int
    stored: Stored | None = None
    needs: Wanted = None
    outcome: Outcome | None = None
    tallies: Mapping[str, RowCounts] = field(default_factory=dict)
    remarks: Sequence[str] = ()
    note: str = ""


class StageFailure(RunError):
    def __init__(self, culprit: Op, error: NodeError) -> None:
        super().__init__([culprit.node.problem(error)])

    def __reduce__(self) -> tuple[object, ...]:
        return RunError, (self.problems,)


@contextmanager
def blaming(op: Op) -> Iterator[None]:
    try:
        yield
    except NodeError as error:
        raise StageFailure(op, error) from None


class StageQuery:
    """`feeds` are the sources that its latest statement decodes, and `counts` what became of their rows."""

    def __init__(self, stage: Stage, chained: Chained, embedded: EmbeddedEngine, is_staged: bool = False) -> None:
        self.stage, self.chained, self._embedded, self._is_staged = stage, chained, embedded, is_staged
        self.feeds: dict[Op, Feed] = {}
        self.counts: dict[str, RowCounts] = {}
        self.cancelled = threading.Event()
        self._narrowed: dict[Ref, Source] = {}

    @cached_property
    def tree(self) -> exp.Query:
        return query_of(self.stage.ops)

    def run(
        self, inputs: Mapping[Ref, Relation], act: Callable[[Statement], Result], probe: Callable[[Statement], object]
    ) -> Result:
        """`act` on its statement over the `inputs`, which are the stage's `reads`.

        If that fails, `probe` runs parts of it. Raises `StageFailure`, or `Widened` if the plan is out of date.
        """
        statement = self._statement(self.stage.ops, self.tree, inputs)
        try:
            result = act(statement)
        except NodeError as error:
            self.stop_if_cancelled()
            self._finish_reading()  # A bad row or a wider type may be the real cause.
            raise self._blamed(error, lambda ops: probe(self._statement(ops, query_of(ops), inputs))) from None
        self._finish_reading()
        return result

    def stop_if_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise NodeError("cancelled")

    def _statement(self, ops: Sequence[Op], tree: exp.Query, inputs: Mapping[Ref, Relation]) -> Statement:
        read = {ref: self.chained.plan.ops[ref] for op in ops for ref in op.inputs if ref in inputs}
        tables = {str(ref): inputs[ref] for ref in read}
        self.feeds = {}
        for op in ops:
            if isinstance(op.step, Scan):
                tables[str(op.ref)] = self._scanned(op, op.step.source)
        self.stop_if_cancelled()
        return Statement(tree, tables, self.stage.root.node.timezone, partitions_of(ops, list(read.values())))

    def _scanned(self, op: Op, source: Source) -> Relation:
        if source.filters and op.ref not in self._narrowed:
            self._narrowed[op.ref] = source.narrowed(comparisons(op, self.stage.ops, self._embedded))
        with blaming(op):
            source, needs = self._narrowed.get(op.ref, source), self.chained.needs[op.ref]
            rows = source.scan_from_afar(needs) if self._is_staged else source.scan(needs)
        if isinstance(rows, Feed):
            self.feeds = self.feeds | {op: rows}  # Other threads may be going through the old one.
            if rows.schema != op.schema:
                raise Widened
        return rows

    def _finish_reading(self) -> None:
        widened = False
        for op, feed in self.feeds.items():
            try:
                with blaming(op):
                    self.counts[op.node.name] = feed.finish()
            except Widened:
                widened = True
        if widened:
            raise Widened

    def _blamed(self, error: NodeError, run: Callable[[list[Op]], object]) -> StageFailure:
        """Find the first operation of the chain that fails alike on its own, by bisection."""
        chain = Plan({op.ref: op for op in self.stage.ops})
        culprit, suspects = self.stage.root, [] if error.setting else list(self.stage.ops[:-1])
        while suspects:
            ops, fails = chain.ancestors([suspects[len(suspects) // 2].ref]), False
            try:
                run(ops)
            except NodeError as other:
                self.stop_if_cancelled()
                fails = _gist(other) == _gist(error)
            if fails:
                culprit = ops[-1]
            suspects = [op for op in suspects if (op in ops) == fails and op is not culprit]
        if culprit.tree and error.code == "bad_conversion":
            schemas = [self.chained.plan.ops[ref].schema or Schema() for ref in culprit.inputs]
            error.hint = why_text(culprit.tree, schemas) or error.hint
        return StageFailure(culprit, error)


def _gist(error: NodeError) -> list[str]:
    """How a message starts, apart from the value that happened to be met first."""
    return re.sub(r"""(?s)['"].*|-?\d+""", "", error.message).split()[:6]
