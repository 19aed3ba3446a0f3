"""Components that take a table of edges."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator
from sqlglot import exp

from chainwf.algorithms.graph.memory_choice import choose
from chainwf.algorithms.graph.stored_graph import Graph, views
from chainwf.components.base import Component, Context
from chainwf.components.fields import Input
from chainwf.components.ml.learner import fingerprint_of, schema_of
from chainwf.core.errors import NodeError
from chainwf.core.plan import precision
from chainwf.core.plan.procedure_context import ProcedureContext
from chainwf.core.plan.relations import ALL_ROWS, Stored
from chainwf.core.plan.schema import BOOLEAN, INTEGER, NUMBER, TEXT, UNTYPED, Column, Schema
from chainwf.core.plan.steps import Procedure, Query, Steps
from chainwf.core.plan.table import Table, require_family
from chainwf.core.sql import trees
from chainwf.core.workflow.settings import ColumnName, Invalid

if TYPE_CHECKING:
    from chainwf.algorithms.graph.runner import GraphRunner

_STATISTICS = """SELECT vertices, edges, ends / nullif(vertices, 0) AS average_degree, max_degree,
        edges * $ways / nullif(vertices * (vertices - 1e0), 0) AS density
    FROM (SELECT count(*) AS vertices, CAST(coalesce(sum(degree), 0) AS BIGINT) AS ends, ends // 2 AS edges,
        max(degree) AS max_degree FROM $degrees)"""
_RELABELLED = "SELECT s AS source, t AS target, $weight FROM $edges"


class _OnGraph(Component):
    input: Input = Field(description="The edges.")
    source: ColumnName = Field("source", description="The column with each edge's start.")
    target: ColumnName = Field("target", description="The column with each edge's end.")
    weight: ColumnName | None = Field(None, description="The column with each edge's weight, which is 0 or more.")
    directed: bool = Field(True, description="If false, an edge leads both ways.")
    vertices: Input | None = Field(None, description="Its first column adds vertices that have no edge.")
    in_memory: bool | None = Field(None, description="By default a kernel if the vertices fit, and else iterated SQL.")

    def graph(self, context: Context) -> Table:
        """It is built once for all nodes that read the same edges."""
        edges = context.table(self.input)
        ends = [edges.column(self.source, "source"), edges.column(self.target, "target")]
        listed = context.table(self.vertices) if self.vertices else None
        type = _vertex_type([*ends, *(listed.schema.columns[:1] if listed else ())])
        query: exp.Query = edges.select([*_ends(ends, type, True), *self._weight(edges)])
        if listed:
            query = trees.union_all([query, listed.select(_ends(listed.schema.columns[:1] * 2, type, False))])
        weights = dict.fromkeys(("total", "least") if self.weight else (), NUMBER)
        schema = schema_of(s=INTEGER, t=INTEGER, vertex=type, **weights)
        key = f"graph {self.directed} {self.in_memory}"
        build = Procedure(query, self._build, schema, key, choose=partial(choose, self.in_memory, None))
        return context.shared("graph", build)

    def views(self, graph: Table, weighted: bool) -> dict[str, exp.Expr]:
        return views(trees.table(graph.name), weighted, self.directed)

    def work(self, context: ProcedureContext, stored: Stored) -> GraphRunner:
        from chainwf.algorithms.graph.runner import GraphRunner

        return GraphRunner(Graph(context, stored, self.directed), self.in_memory)

    def _build(self, context: ProcedureContext, stored: Stored) -> Stored:
        return self.work(context, stored).build()

    def _weight(self, edges: Table) -> list[exp.Expr]:
        if not self.weight:
            return []
        column = edges.column(self.weight, "weight")
        require_family(column, "numbers", "weights", "weight", column.why_text)
        return [trees.named(trees.cast(trees.column(column.name), NUMBER), "weight")]


def _vertex_type(columns: list[Column]) -> str:
    """Where some ids are whole numbers and others are text, all are text."""
    typed = [column for column in columns if column.type != UNTYPED]
    for column in typed:
        if column.family not in ("numbers", "text"):
            raise NodeError(f"'{column.name}' holds {column.family}, but a vertex is a number or text", setting="input")
    if not typed or any(column.family == "text" for column in typed):
        return TEXT
    if all(column.is_whole or column.type.endswith(",0)") for column in typed):
        return "DECIMAL(38,0)" if any(c.type == "UBIGINT" or not c.is_whole for c in typed) else INTEGER
    return NUMBER


def _ends(ends: Sequence[Column], type: str, is_edge: bool) -> list[exp.Expr]:
    values = [trees.cast(precision.exact(trees.column(c.name), c.type, type, f"'{c.name}'"), type) for c in ends]
    if type == NUMBER:
        values = [trees.expression("CASE WHEN NOT isnan($x) THEN $x + 0 END", x=value) for value in values]
    return list(map(trees.named, [*values, trees.literal(is_edge)], ("source", "target", "is_edge")))


class Relabel(_OnGraph):
    """Number the vertices from 0, in the order of their names.

    The result has each edge once: `source`, `target`, and any `weight`. The port `mapping` has `vertex` and `id`.
    """

    def ports(self) -> tuple[str, ...]:
        return ("", "mapping")

    def steps(self, context: Context) -> Steps:
        parts = self.views(self.graph(context), bool(self.weight))
        weight = [trees.expression("total AS weight")] if self.weight else []
        mapping = trees.select("SELECT vertex, id FROM $vertices", **parts)
        return {"": Query(trees.select(_RELABELLED, weight=weight, **parts)), "mapping": Query(mapping)}


class _Algorithm(_OnGraph):
    kernel: ClassVar[str]
    """`module.function`, which both forms have."""

    def columns(self, vertex: str) -> dict[str, str]:
        """The result's types, given the vertices'."""
        raise NotImplementedError

    def compute(self, work: GraphRunner) -> Any:
        raise NotImplementedError

    def needs_memory(self) -> bool:
        return False

    def steps(self, context: Context) -> Steps:
        return {"": self.procedure(context)}

    def procedure(self, context: Context) -> Procedure:
        graph = self.graph(context)
        schema = schema_of(**self.columns(graph.column("vertex").type))
        wanted = self.needs_memory() or self.in_memory
        run = partial(self._run, schema)
        return Procedure(
            graph.select_all(), run, schema, fingerprint_of(self), choose=partial(choose, wanted, self.kernel)
        )

    def _run(self, schema: Schema, context: ProcedureContext, stored: Stored) -> Any:
        if stored.rows or isinstance(self, ShortestPaths | Diameter):
            return self.compute(self.work(context, stored))
        return context.store(ALL_ROWS, rows=schema)


class Degree(_Algorithm):
    """Give `vertex`, `in_degree`, `out_degree` and `degree`: its edges' number, or with a `weight` their total.

    In an undirected graph the three are equal.
    """

    kernel = "structure.degrees"

    def is_weighted(self) -> bool:
        return bool(self.weight)

    def columns(self, vertex: str) -> dict[str, str]:
        type = NUMBER if self.is_weighted() else INTEGER
        return {"vertex": vertex, "in_degree": type, "out_degree": type, "degree": type}

    def compute(self, work: GraphRunner) -> Any:
        return work.run(self.kernel, self.is_weighted())


class GraphStats(Degree):
    """Give one row: `vertices`, `edges`, `average_degree`, `max_degree` and `density`. Weights do not count."""

    def is_weighted(self) -> bool:
        return False

    def steps(self, context: Context) -> Steps:
        degrees, ways = context.shared("degrees", self.procedure(context)), trees.literal(1 if self.directed else 2)
        return {"": Query(trees.select(_STATISTICS, degrees=trees.table(degrees.name), ways=ways))}


class Pagerank(_Algorithm):
    """Give `vertex` and `rank`. Ranks add up to 1; that of a vertex without out-edges is spread over all."""

    kernel = "structure.pagerank"

    damping: float = Field(0.85, ge=0, le=1, description="The chance of following an edge.")
    iterations: int | None = Field(None, ge=0, le=100_000, description="By default, until the ranks have converged.")

    @model_validator(mode="after")
    def _converges(self) -> Self:
        if self.iterations is None and self.damping > 0.999:
            raise Invalid("with a damping above 0.999 the ranks may never converge", "set 'iterations'")
        return self

    def columns(self, vertex: str) -> dict[str, str]:
        return {"vertex": vertex, "rank": NUMBER}

    def compute(self, work: GraphRunner) -> Any:
        return work.run(self.kernel, self.damping, self.iterations)


class ConnectedComponents(_Algorithm):
    """Give `vertex` and `component`: the least vertex that it is connected to, whatever the edges' directions."""

    kernel = "structure.connected_components"

    def columns(self, vertex: str) -> dict[str, str]:
        return {"vertex": vertex, "component": vertex}

    def compute(self, work: GraphRunner) -> Any:
        return work.run(self.kernel)


class ClusteringCoefficient(_Algorithm):
    """Give `vertex`, `triangles` and `coefficient`: the share of the possible edges among its neighbours that exist.

    Triangles ignore directions. Weights do not count.
    """

    kernel = "triangles.clustering_coefficient"

    def columns(self, vertex: str) -> dict[str, str]:
        return {"vertex": vertex, "triangles": INTEGER, "coefficient": NUMBER}

    def compute(self, work: GraphRunner) -> Any:
        return work.run(self.kernel)


class Communities(_Algorithm):
    """Give `vertex` and `community`, which is named after a vertex.

    In label propagation all vertices at once take their neighbours' commonest label, the least on a tie.
    Louvain's method finds better communities, ignores directions, and needs the graph in one machine's memory.
    """

    kernel = "structure.label_propagation"

    method: Literal["label_propagation", "louvain"] = Field("label_propagation", description="How to find them.")
    iterations: int = Field(10, ge=1, le=100_000, description="The most rounds; for `louvain`, at each level.")
    seed: int = Field(0, description="For `louvain`: another seed moves vertices in another order.")

    @model_validator(mode="after")
    def _has_that_form(self) -> Self:
        if self.needs_memory() and self.in_memory is False:
            raise Invalid("Louvain's method works only in memory")
        return self

    def needs_memory(self) -> bool:
        return self.method == "louvain"

    def columns(self, vertex: str) -> dict[str, str]:
        return {"vertex": vertex, "community": vertex}

    def compute(self, work: GraphRunner) -> Any:
        if self.method == "louvain":
            return work.louvain(self.iterations, self.seed)
        return work.run(self.kernel, self.iterations)


class ShortestPaths(_Algorithm):
    """Give `vertex` and its `distance` from `start`, in edges or by weight. It is NULL if no path leads there."""

    kernel = "paths.shortest_paths"

    start: str = Field(description="The vertex to start from.")

    def columns(self, vertex: str) -> dict[str, str]:
        return {"vertex": vertex, "distance": NUMBER if self.weight else INTEGER}

    def compute(self, work: GraphRunner) -> Any:
        return work.shortest_paths(self.start)


class _Sampling(_Algorithm):
    samples: int | None = Field(None, ge=1, description="Estimate it from this many random vertices, and not from all.")
    seed: int = Field(0, description="Another seed takes other vertices.")


class Closeness(_Sampling):
    """Give `vertex` and `closeness`: the share of the others that reach it, over their mean distance to it.

    With `samples`, a column `exact` tells whether they were all the vertices.
    """

    kernel = "paths.closeness"

    def columns(self, vertex: str) -> dict[str, str]:
        return {"vertex": vertex, "closeness": NUMBER} | ({"exact": BOOLEAN} if self.samples else {})

    def compute(self, work: GraphRunner) -> Any:
        return work.from_origins(self.kernel, self.samples, self.seed)[0]


class Diameter(_Sampling):
    """Give one row: `diameter`, the longest finite distance, and `exact`. An estimate is never too large."""

    kernel = "paths.diameter"

    def columns(self, vertex: str) -> dict[str, str]:
        return {"diameter": NUMBER if self.weight else INTEGER, "exact": BOOLEAN}

    def compute(self, work: GraphRunner) -> Any:
        return work.diameter(self.samples, self.seed)
