"""Triangles and the clustering coefficient."""

from chainwf.algorithms.graph.queries.structure import EITHER_WAY
from chainwf.algorithms.graph.stored_graph import Graph
from chainwf.core.plan.relations import Stored

_PAIRS = f"SELECT s, t, count(*) AS ways FROM ({EITHER_WAY}) GROUP BY s, t"
_DEGREES = """SELECT id, vertex, coalesce(degree, 0) AS degree, coalesce(degree, 0) * $size + id AS place
    FROM $vertices LEFT JOIN (SELECT s AS id, count(*) AS degree FROM pairs GROUP BY s) USING (id)"""
_UPWARD = """SELECT a.place AS s, b.place AS t, ways FROM pairs
    JOIN degrees a ON a.id = pairs.s JOIN degrees b ON b.id = pairs.t WHERE a.place < b.place"""
_CORNERS = """SELECT CASE k WHEN 0 THEN a WHEN 1 THEN b ELSE c END AS place, count(*) AS triangles,
        CAST(sum(CASE k WHEN 0 THEN bc WHEN 1 THEN ac ELSE ab END) AS BIGINT) AS among
    FROM (SELECT x.s AS a, x.t AS b, y.t AS c, x.ways AS ab, y.ways AS ac, z.ways AS bc, unnest([0, 1, 2]) AS k
        FROM upward x JOIN upward y ON y.s = x.s AND x.t < y.t JOIN upward z ON z.s = x.t AND z.t = y.t)
    GROUP BY 1"""
_COEFFICIENTS = """SELECT vertex, coalesce(triangles, 0) AS triangles,
        coalesce(among, 0) * $each / greatest(degree * (degree - 1), 1) AS coefficient
    FROM degrees LEFT JOIN corners USING (place)"""


def clustering_coefficient(graph: Graph) -> Stored:
    """Each edge points to its end of higher degree, so a hub has few out-edges and few pairs of them to test."""
    degrees = graph.store(_DEGREES, pairs=(pairs := graph.store(_PAIRS)), size=graph.size)
    corners = graph.store(_CORNERS, upward=graph.store(_UPWARD, pairs=pairs, degrees=degrees))
    return graph.store(_COEFFICIENTS, degrees=degrees, corners=corners, each=1.0 if graph.directed else 2.0)
