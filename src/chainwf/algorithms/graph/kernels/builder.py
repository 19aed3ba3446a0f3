"""Number a graph's vertices and merge its repeated edges, on one machine and in bounded memory."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from chainwf.algorithms.graph.builder import NUMBERED
from chainwf.algorithms.graph.kernels.edge_sorter import EdgeStretch, SortedEdges, ends_of, sort_edges
from chainwf.algorithms.graph.kernels.part_files import RowGroups, pieces_of, stored_in, write_piece
from chainwf.algorithms.graph.kernels.workspace import GraphSpace, require_disk
from chainwf.algorithms.graph.stored_graph import EDGES, VERTICES, Graph
from chainwf.algorithms.models.matrices import Array
from chainwf.core.plan.relations import Stored
from chainwf.core.plan.schema import INTEGER

_SPAN = "SELECT least(min(source), min(target)), greatest(max(source), max(target)) FROM graph"
_WITH_IDS = """SELECT a.id AS source, b.id AS target, is_edge{weight} FROM graph
    JOIN numbered a ON a.vertex = source JOIN numbered b ON b.vertex = target"""
_BYTES_AN_EDGE, _BYTES_A_WEIGHT = 16, 24


def built(given: Graph) -> Stored:
    """Whole numbers that are not sparse need no hashing. The engine numbers any other names."""
    workspace, folder = GraphSpace(given.context.memory), given.context.path()
    has_weights, vertex = "weight" in given.stored.schema.names, given.stored.schema.columns[0]
    require_disk(given.stored.rows * (_BYTES_AN_EDGE + has_weights * _BYTES_A_WEIGHT), "building the graph")
    low, high = given.ask(_SPAN)[0] if vertex.type == INTEGER else (None, None)
    if (
        low is not None
        and high is not None
        and high - low < min(8 * given.stored.rows, workspace.memory // 10, 2**31 - 1)
    ):
        pieces = list(pieces_of(given.stored.parts, workspace.block_edges))
        names, id_of = _dense(pieces, low, high, workspace)
    else:
        numbered = given.store(f"{NUMBERED} ORDER BY id")
        edges = given.store(_WITH_IDS.format(weight=", weight" * has_weights), numbered=numbered)
        names = (piece.read("vertex")[0] for piece in pieces_of(numbered.parts, workspace.block_edges))
        pieces, id_of = list(pieces_of(edges.parts, workspace.block_edges)), lambda ends: ends
    size, weights = 0, ["total", "least"] * has_weights
    for number, some in enumerate(names):
        nulls = {
            "t": pa.nulls(len(some), pa.int32()),
            "vertex": some,
            **dict.fromkeys(weights, pa.nulls(len(some), pa.float64())),
        }
        rows = pa.table({"s": np.arange(size, size + len(some), dtype=np.int32), **nulls})
        size, type = size + write_piece(rows, folder / f"part-0{number:07}{VERTICES}"), some.type

    def write(stretch: EdgeStretch) -> int:
        firsts = stretch.firsts
        merged = [how.reduceat(stretch.values[0], firsts) for how in (np.add, np.minimum) if has_weights]
        columns = [*ends_of(stretch.keys[firsts]), pa.nulls(len(firsts), type), *merged]
        given.context.report(stretch.stop / max(size, 1))
        return write_piece(
            pa.table(columns, ["s", "t", "vertex", *weights]), folder / f"part-1{stretch.start:010}{EDGES}"
        )

    edges_of = partial(_edges, id_of, given.directed, has_weights)
    return stored_in(folder, size + sum(sort_edges(pieces, edges_of, size, write, workspace)), given.context)


def _whole(piece: RowGroups, *more: str) -> list[Array]:
    rows = piece.read("source", "target", *more)
    for end in ("source", "target"):
        rows = rows.filter(rows[end].is_valid()) if rows[end].null_count else rows
    return [column.to_numpy() for column in rows.columns]


def _edges(id_of: Callable[[Array], Array], directed: bool, has_weights: bool, piece: RowGroups) -> SortedEdges:
    sources, targets, is_edge, *weights = _whole(piece, "is_edge", *["weight"] * has_weights)
    edges = SortedEdges(id_of(sources), id_of(targets), weights).where(is_edge)
    return edges if directed else SortedEdges(np.minimum(*edges[:2]), np.maximum(*edges[:2]), edges.values)


def _dense(
    pieces: Iterable[RowGroups], low: int, high: int, workspace: GraphSpace
) -> tuple[Iterator[pa.Array], Callable[[Array], Array]]:
    """The sorted names, and what gives each name's place among them."""
    present, step = np.zeros(high - low + 1, bool), workspace.block_edges

    def mark(piece: RowGroups) -> None:
        for ends in _whole(piece):
            present[ends - low] = True

    for _ in workspace.in_parallel(mark, pieces):
        pass
    names = (pa.array(np.flatnonzero(present[at : at + step]) + (low + at)) for at in range(0, len(present), step))
    if present.all():
        return names, lambda ends: ends - low
    places = present.astype(np.int32)
    np.cumsum(places, out=places)
    places -= 1
    return names, lambda ends: places[ends - low]
