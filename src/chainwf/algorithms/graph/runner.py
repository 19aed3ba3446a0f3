"""Run a graph algorithm in the form that suits the graph's size."""

import importlib
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa

from chainwf.algorithms.graph import builder
from chainwf.algorithms.graph.memory_choice import choose
from chainwf.algorithms.graph.rounds import origins
from chainwf.algorithms.graph.stored_graph import Graph
from chainwf.algorithms.import_lock import IMPORTING
from chainwf.core.errors import NodeError, excerpt
from chainwf.core.plan.procedure_context import ProcedureContext
from chainwf.core.plan.relations import Stored

_MAX_STEPS = 10**13
_WEIGHTED_COST = 100
_LOUVAINS_BYTES_AN_EDGE = 450
_MEMORY = threading.Lock()
"""Each kernel may take all the memory that there is, so they take turns."""


@dataclass(frozen=True)
class GraphRunner:
    graph: Graph
    in_memory: bool | None

    def build(self) -> Stored:
        builder.review(self.graph)
        return self._alone(_built) if self._fits(None) else builder.by_sql(self.graph)

    def run(self, name: str, *arguments: object) -> Any:
        """`name` is `module.function`, which both forms have."""
        if self._fits(name):
            return self._alone(partial(_kernel, name, arguments))
        return _function("queries", name)(self.graph, *arguments)

    def louvain(self, iterations: int, seed: int) -> Any:
        needed, hint = (
            _LOUVAINS_BYTES_AN_EDGE * self.graph.stored.rows,
            "the method label_propagation has no such limit",
        )
        self.graph.context.require_memory(needed, "a graph for Louvain's method", hint)
        return self._alone(partial(_kernel, "louvain.louvain", (iterations, seed)))

    def shortest_paths(self, start: str) -> Any:
        vertex = self.graph.stored.schema.find("vertex")
        assert vertex
        same = "vertex = $start" if vertex.family == "text" else "vertex = TRY_CAST($start AS DECIMAL(38, 12))"
        is_comparable = vertex.family == "text" or re.fullmatch(r"-?\d+(\.\d+)?", start)
        if not (found := is_comparable and self.graph.ask(f"SELECT id FROM $vertices WHERE {same}", start=start)):
            some = ", ".join(
                excerpt(str(name), 40) for (name,) in self.graph.ask("SELECT vertex FROM $vertices LIMIT 3")
            )
            hint = f"its vertices include {some}" if some else "the graph is empty"
            raise NodeError(f"the graph has no vertex {excerpt(start)}", hint, setting="start")
        return self.run("paths.shortest_paths", found[0][0])

    def from_origins(self, name: str, samples: int | None, seed: int) -> tuple[Any, bool]:
        """With whether it is exact."""
        size, chosen = self.graph.size, origins(self.graph.size, samples, seed)
        if len(chosen) * self.graph.stored.rows * (_WEIGHTED_COST if self.graph.weighted else 1) > _MAX_STEPS:
            message = (
                f"searching {self.graph.stored.rows - size:,} edges from {len(chosen):,} vertices would take hours"
            )
            raise NodeError(message, "for an estimate, set  samples: 100", setting="samples")
        if len(chosen) < size:
            self.graph.context.notes.append(f"an estimate from {len(chosen):,} of {size:,} vertices")
        return self.run(name, chosen), len(chosen) == size

    def diameter(self, samples: int | None, seed: int) -> Stored:
        longest, exact = self.from_origins("paths.diameter", samples, seed) if self.graph.size else (None, True)
        cell = pa.array([longest], pa.float64()).cast(pa.float64() if self.graph.weighted else pa.int64())
        return self.graph.context.keep(pa.table({"diameter": cell, "exact": [exact]}))

    def _fits(self, kernel: str | None) -> bool:
        context, vertices = self.graph.context, self.graph.size if kernel else None
        choice = choose(self.in_memory, kernel, self.graph.stored.rows, context.memory, context.distributed, vertices)
        context.notes.append("in memory" if choice.in_memory else str(choice))
        return choice.in_memory

    def _alone(self, work: Callable[[Graph], Any]) -> Any:
        return self.graph.context.alone(partial(_with_memory_lock, work, self.graph.stored, self.graph.directed))


def _with_memory_lock(work: Callable[[Graph], Any], stored: Stored, directed: bool, context: ProcedureContext) -> Any:
    with _MEMORY:
        return work(Graph(context, stored, directed))


def _built(given: Graph) -> Any:
    return _function("kernels", "builder.built")(given)


def _kernel(name: str, arguments: tuple[object, ...], graph: Graph) -> Any:
    return _function("kernels", name)(_function("kernels", "loaded_graph.LoadedGraph")(graph), *arguments)


def _function(form: str, name: str) -> Any:
    module, _, function = name.partition(".")
    with IMPORTING:
        return getattr(importlib.import_module(f"{__package__}.{form}.{module}"), function)
