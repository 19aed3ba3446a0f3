"""Run tests."""

import datetime
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace

import pyarrow as pa

from chainwf.analysis.testing.expectations import Record, differences
from chainwf.analysis.testing.stand_ins import file_rows, stand_in
from chainwf.analysis.testing.suites import ListedRows, Suite
from chainwf.core.errors import ChainwfError, NodeError, Problem, WorkflowError, suggest
from chainwf.core.plan.relations import EmbeddedEngine
from chainwf.core.plan.schema import ORDER, TEXT, Schema
from chainwf.core.plan.source import Source
from chainwf.core.plan.table import Table
from chainwf.core.sql import trees
from chainwf.core.workflow.document import contents
from chainwf.core.workflow.graph import Ref
from chainwf.core.workflow.tree import Map, Scalar
from chainwf.engines.duckdb import DuckDBEngine
from chainwf.planner.binding import arguments
from chainwf.planner.binding.nodes import Node, read_nodes
from chainwf.planner.binding.rehearsal import Rehearsal
from chainwf.runtime.batch.run import BatchRun
from chainwf.runtime.config import RunConfig

_NATIVE = ("numbers", "dates", "booleans", "nested values", "nothing")


@dataclass(frozen=True)
class CaseVerdict:
    """It has passed if it has no `problems`. It is `broken` if it could not be tried."""

    name: str
    seconds: float
    problems: tuple[Problem, ...] = ()
    broken: bool = False


def verdicts(suite: Suite, config: RunConfig) -> Iterator[CaseVerdict]:
    """`config` is for the suite's workflow."""
    with closing(DuckDBEngine()) as embedded:
        for name in suite.tests:
            started = time.monotonic()
            try:
                problems, broken = _Trial(suite, name, config, embedded).problems(), False
            except ChainwfError as error:
                problems = [problem for problem in error.problems if problem.severity == "error"]
                broken = isinstance(error, WorkflowError)
            yield CaseVerdict(name, time.monotonic() - started, tuple(problems), broken)


@contextmanager
def rehearsed(config: RunConfig, given: Mapping[Ref, Source], wanted: list[Ref]) -> Iterator[BatchRun]:
    """A run that has computed these results from those rows."""
    config = replace(config, rehearsal=Rehearsal(given, wanted), show=list(map(str, wanted)), staging=None)
    with BatchRun(config, lambda event: None) as run:
        run.execute()
        yield run


class _Trial:
    def __init__(self, suite: Suite, name: str, config: RunConfig, embedded: EmbeddedEngine) -> None:
        self._suite, self._name, self._test, self._embedded = suite, name, suite.tests[name], embedded
        self._config, self._document = replace(config, params=self._test.params), contents(config.workflow)
        if not self._document.header:
            raise WorkflowError(self._document.problems)
        self._zone = self._document.header.timezone

    def problems(self) -> list[Problem]:
        nodes, given, wanted = self._nodes(), {}, []
        for name, rows in self._test.given.items():
            with self._placing("given", name):
                node = self._node(ref := Ref.parse(name), nodes)
                given[ref] = stand_in(
                    rows, None if ref.port else node, self._suite.document, self._zone, self._embedded
                )
        for name in self._test.expect:
            with self._placing("expect", name):
                self._node(ref := Ref.parse(name), nodes)
                wanted.append(ref)
        with rehearsed(self._config, given, wanted) as run:
            if unused := [ref for ref in given if "/" in ref.node and ref not in run.plan.ops]:
                with self._placing("given", str(unused[0])):
                    raise NodeError(f"no node '{unused[0]}' leads to what is expected")
            return [problem for name in self._test.expect for problem in self._judged(name, run)]

    def _nodes(self) -> dict[str, Node]:
        now, base = datetime.datetime.now(datetime.UTC), self._suite.document.folder
        values, _, misuses = arguments.resolve(
            self._document, self._test.params, base=base, now=now, embedded=self._embedded
        )
        if misuses:
            raise WorkflowError(self._suite.problem(error, self._name) for error in misuses)
        paths = {name: values[name].value for name in self._test.params if values[name].type == "path"}
        self._config = replace(self._config, params=self._test.params | paths)
        return {node.name: node for node in read_nodes(self._document, values)}

    def _node(self, ref: Ref, nodes: Mapping[str, Node]) -> Node | None:
        """None for one inside a called workflow."""
        if not (node := nodes.get(name := ref.node.partition("/")[0])):
            raise NodeError(f"no node '{name}' in {self._document.file}", suggest(name, nodes, "nodes"))
        if name == ref.node and node.component and ref.port not in node.ports:
            ports = [str(Ref(name, port)) for port in node.ports]
            raise NodeError(f"no result '{ref}'", suggest(str(ref), ports, "node's results"))
        return node if name == ref.node else None

    def _judged(self, name: str, run: BatchRun) -> Iterator[Problem]:
        statement, op = run.result(Ref.parse(name)), run.plan.ops[Ref.parse(name)]
        schema, actual, order = op.schema or Schema(), pa.table({}), None
        if statement:
            texts = [trees.named(trees.cast(trees.column(c.name), TEXT), c.name) for c in schema if _is_text(c.family)]
            tree = statement.tree.copy()
            tree.expressions[0].set("replace", texts or None)
            actual = run.embedded.fetch(replace(statement, tree=tree.select(trees.column(ORDER)) if op.order else tree))
            order = actual[ORDER].to_pylist() if op.order else None
        with self._placing("expect", name):
            expected = self._expected(self._test.expect[name], Table(name, schema))
        if lines := differences(expected, actual.select(schema.names), order, self._zone):
            skipped = ", since it was skipped" if run.was_skipped(op.ref) else ""
            error = NodeError(f"'{name}': {lines[0]}{skipped}", "\n".join(lines[1:]))
            yield self._suite.problem(error, self._name, "expect", name)

    def _expected(self, rows: ListedRows, table: Table) -> list[Record]:
        records: list[Record] = rows.rows or []
        if rows.path:
            document, types = self._suite.document, Map()
            names = file_rows(rows.path, {}, document, self._zone).column_names
            types.update({name: Scalar("text") for name in names if _is_text(table.column(name).family)})
            types.lines = dict.fromkeys(types)
            records = file_rows(rows.path, {"types": types}, document, self._zone).to_pylist()
        return [{table.column(name).name: value for name, value in record.items()} for record in records]

    @contextmanager
    def _placing(self, *place: str) -> Iterator[None]:
        try:
            yield
        except NodeError as error:
            placed = NodeError(f"{place[0]}: {error.message}", error.hint, line=error.line)
            raise WorkflowError([self._suite.problem(placed, self._name, *place)]) from None


def _is_text(family: str) -> bool:
    return family not in _NATIVE
