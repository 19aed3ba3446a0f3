"""A stored graph, as kernels go through it."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from chainwf.algorithms.graph.kernels.arcs import ArcBlock, Arcs, KeptBlock
from chainwf.algorithms.graph.kernels.edge_sorter import EdgeStretch, SortedEdges, ends_of, sort_edges
from chainwf.algorithms.graph.kernels.part_files import RowGroups, pieces_of, stored_in, write_piece
from chainwf.algorithms.graph.kernels.workspace import GraphSpace, require_disk
from chainwf.algorithms.graph.stored_graph import EDGES, VERTICES, Graph
from chainwf.algorithms.models.matrices import Array
from chainwf.core.plan.engine import Result
from chainwf.core.plan.relations import Stored


class LoadedGraph:
    def __init__(self, graph: Graph) -> None:
        self.size, self.directed, self.weighted = graph.size, graph.directed, graph.weighted
        self.workspace, self.context = GraphSpace(graph.context.memory), graph.context
        self._count, parts = graph.stored.rows - self.size, graph.stored.parts
        self._is_in_order = any(part.name.endswith(VERTICES) for part in parts)
        self._vertex_files = [part for part in parts if not part.name.endswith(EDGES)]
        self._pieces = list(pieces_of((p for p in parts if not p.name.endswith(VERTICES)), self.workspace.block_edges))

    @property
    def block_count(self) -> int:
        return len(self._pieces)

    def over_edges(self, task: Callable[[SortedEdges], Result], weight: str | None = None) -> Iterator[Result]:
        """Each stored edge is in one block."""
        return self.workspace.in_parallel(lambda piece: task(self._edges(piece, weight)), self._pieces)

    def arcs(self, weight: str | None = None, way: Literal["out", "in", "links"] = "out") -> Arcs:
        """By the vertex that they leave, or reach. Links lead both ways and are no loops.

        A pair with an edge in each direction has one link, with both weights added, or without weights the value 2.
        """
        spill, is_counted = self.workspace.spill(), way == "links" and self.directed
        require_disk(
            self._count * (12 + 16 * self.weighted) * (2 - (way != "links" and self.directed)), "sorting the edges"
        )

        def edges_of(piece: RowGroups) -> SortedEdges:
            edges = self._edges(piece, weight)
            if way == "links":
                return edges.where(edges.sources != edges.targets).both_ways()
            return edges.both_ways() if not self.directed else edges.reversed() if way == "in" else edges

        def block_of(stretch: EdgeStretch) -> KeptBlock:
            keys, values = stretch.keys, stretch.values[0] if stretch.values else None
            if is_counted:
                counts = np.diff(firsts := stretch.firsts, append=len(keys)).astype(np.int8)
                keys, values = keys[firsts], counts if values is None else np.add.reduceat(values, firsts)
            return ArcBlock.of(stretch.start, stretch.stop, *ends_of(keys), values).kept(spill)

        return Arcs(
            list(sort_edges(self._pieces, edges_of, self.size, block_of, self.workspace)), self.size, self.workspace
        )

    def named(self, vertices: Array) -> Callable[[slice], pa.Array]:
        """For `result`: a column with the names of these vertices."""
        names = self._names
        return lambda own: names.take(vertices[own])

    def result(self, **columns: Any) -> Stored:
        """Each column is an array, or a function of a slice of the vertices."""
        folder = self.context.path()

        def write(piece: tuple[int, Callable[[], tuple[int, pa.Array]]]) -> int:
            start, names = piece[1]()
            own = slice(start, start + len(names))
            values = {name: column(own) if callable(column) else column[own] for name, column in columns.items()}
            return write_piece(pa.table({"vertex": names, **values}), folder / f"part-{piece[0]:07}.parquet")

        return stored_in(folder, sum(self.workspace.in_parallel(write, enumerate(self._vertices()))), self.context)

    def _edges(self, piece: RowGroups, weight: str | None) -> SortedEdges:
        rows = piece.read("s", "t", *([weight] if weight and self.weighted else []))
        rows = rows.filter(rows["t"].is_valid()) if rows["t"].null_count else rows
        sources, targets, *values = (column.to_numpy() for column in rows.columns)
        return SortedEdges(sources.astype(np.int32, copy=False), targets.astype(np.int32, copy=False), values)

    def _vertices(self) -> list[Callable[[], tuple[int, pa.Array]]]:
        """Each gives a first vertex, and the names from there on."""
        if not self._is_in_order:
            return [lambda: (0, self._names)]

        def read(piece: RowGroups) -> tuple[int, pa.Array]:
            rows = piece.read("s", "vertex")
            return rows["s"][0].as_py() if rows else 0, rows["vertex"]

        return [partial(read, piece) for piece in pieces_of(self._vertex_files, self.workspace.block_edges)]

    @cached_property
    def _names(self) -> pa.Array:
        """One array, since taking from several joins them each time."""
        pieces = list(pieces_of(self._vertex_files, self.workspace.block_edges))
        if not self._is_in_order:
            rows = pa.concat_tables(
                (rows := piece.read("s", "t", "vertex")).filter(rows["t"].is_null()) for piece in pieces
            )
            return _in_one(rows.sort_by("s")["vertex"])
        if pieces[0].read("vertex")[0].type != pa.int64():
            return _in_one(pa.concat_tables(piece.read("vertex") for piece in pieces)[0])
        names = np.empty(self.size, np.int64)
        for start, some in self.workspace.in_parallel(lambda read: read(), self._vertices()):
            names[start : start + len(some)] = some.to_numpy()
        return pa.array(names)


def _in_one(names: pa.ChunkedArray) -> pa.Array:
    return (names.cast(pa.large_string()) if names.type == pa.string() else names).combine_chunks()
