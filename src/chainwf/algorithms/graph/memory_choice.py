"""Whether a graph is worked on by a kernel, which has its vertices in memory, or by SQL."""

from dataclasses import dataclass

MAX_VERTICES = 2**31 - 1
_BYTES_A_VERTEX = {"triangles.clustering_coefficient": 32, "paths.closeness": 48, "paths.diameter": 48}
_USUAL_BYTES_A_VERTEX = 28
_BYTES_AN_EDGE = {"triangles.clustering_coefficient": 8}
_WORKING_SHARE = 0.25
_USUAL_DEGREE = 5
_MAX_EDGES_ON_AN_EXECUTOR = 1_000_000


@dataclass(frozen=True)
class MemoryChoice:
    in_memory: bool
    reason: str

    def __str__(self) -> str:
        return f"{'in memory' if self.in_memory else 'by SQL'}: {self.reason}"


def choose(
    wanted: bool | None, kernel: str | None, rows: float, memory: int, distributed: bool, vertices: int | None = None
) -> MemoryChoice:
    """`rows` counts edges and vertices. Building a graph takes no `kernel`, and little memory at any size."""
    if wanted is not None:
        return MemoryChoice(wanted, "as 'in_memory' says")
    if distributed and rows > _MAX_EDGES_ON_AN_EXECUTOR:
        return MemoryChoice(False, f"over {_MAX_EDGES_ON_AN_EXECUTOR:,} edges and vertices are spread over the cluster")
    if kernel is None:
        return MemoryChoice(True, "edges that do not fit are sorted on disk")
    count = rows / (1 + _USUAL_DEGREE) if vertices is None else vertices
    needed = count * _BYTES_A_VERTEX.get(kernel, _USUAL_BYTES_A_VERTEX) + rows * _BYTES_AN_EDGE.get(kernel, 0)
    needed /= 1 - _WORKING_SHARE
    reason = f"a kernel needs about {needed / 1e6:,.0f} MB of {memory / 1e6:,.0f} MB"
    guess = f", if a vertex has {_USUAL_DEGREE} edges" if vertices is None else ""
    return MemoryChoice(needed <= memory and count <= MAX_VERTICES, reason + guess)
