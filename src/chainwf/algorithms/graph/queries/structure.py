"""Degrees, PageRank, components and label propagation."""

from chainwf.algorithms.graph.rounds import RANK_TOLERANCE, VOTE_DIGITS, rounds
from chainwf.algorithms.graph.stored_graph import Graph
from chainwf.core.plan.relations import Stored

_SUMMED = """SELECT vertex, in_degree, out_degree, {degree} AS degree FROM (
    SELECT id, CAST(sum(arriving) AS {type}) AS in_degree, CAST(sum(leaving) AS {type}) AS out_degree FROM (
        SELECT id, 0 AS arriving, 0 AS leaving FROM $vertices
        UNION ALL SELECT s, {each} * $back, {each} FROM $edges UNION ALL SELECT t, {each}, {each} * $back FROM $edges)
    GROUP BY id) JOIN $vertices USING (id)"""
_START_RANKS = """SELECT id, leaving, 1 / $size AS rank, CAST(1 AS DOUBLE) AS change FROM $vertices
    LEFT JOIN (SELECT s AS id, CAST(sum(total) AS DOUBLE) AS leaving FROM $arcs GROUP BY s HAVING sum(total) > 0)
    USING (id)"""
_NEXT_RANKS = """SELECT id, leaving, $base + $damping * coalesce(got, 0) AS rank,
        abs($base + $damping * coalesce(got, 0) - old.rank) AS change
    FROM old LEFT JOIN (SELECT t AS id, sum(rank * total / leaving) AS got FROM $arcs JOIN old ON id = s GROUP BY t)
    USING (id)"""
EITHER_WAY = "SELECT s, t, total FROM $edges WHERE s <> t UNION ALL SELECT t, s, total FROM $edges WHERE s <> t"
_ALONE = "SELECT id, id AS label, true AS changed FROM $vertices"
_GRANDPARENTS = "SELECT a.id, a.label, b.label AS above FROM old a JOIN old b ON b.id = a.label"
_HOOKED = """WITH offers AS (SELECT s AS id, min(above) AS offer FROM links JOIN old ON id = t GROUP BY s)
    SELECT id, least(above, best) AS label, least(above, best) <> old.label AS changed FROM old LEFT JOIN (
        SELECT id, min(offer) AS best
        FROM (SELECT * FROM offers UNION ALL SELECT label, offer FROM offers JOIN old USING (id)) GROUP BY id)
    USING (id)"""
_VOTED = f"""SELECT id, coalesce(winner, label) AS label, coalesce(winner <> label, false) AS changed
    FROM old LEFT JOIN (
        SELECT s AS id, label AS winner FROM (
            SELECT s, label, round(sum(total), {VOTE_DIGITS}) AS votes FROM links JOIN old ON id = t GROUP BY s, label)
        QUALIFY row_number() OVER (PARTITION BY s ORDER BY votes DESC, label) = 1) USING (id)"""
_NAMED = """SELECT own.vertex, other.vertex AS {} FROM labels
    JOIN $vertices AS own ON own.id = labels.id JOIN $vertices AS other ON other.id = label"""


def degrees(graph: Graph, weighted: bool) -> Stored:
    degree = "in_degree + out_degree" if graph.directed else "in_degree"
    template = _SUMMED.format(degree=degree, type="DOUBLE" if weighted else "BIGINT", each="total" if weighted else 1)
    return graph.store(template, back=int(not graph.directed))


def pagerank(graph: Graph, damping: float, iterations: int | None) -> Stored:
    ranks = graph.store(_START_RANKS, size=float(graph.size))
    for _ in rounds(iterations):
        ((lost, change),) = graph.ask(
            "SELECT sum(rank) FILTER (WHERE leaving IS NULL), sum(change) FROM old", old=ranks
        )
        if iterations is None and change < RANK_TOLERANCE:
            break
        base = (1 - damping + damping * (lost or 0)) / graph.size
        ranks = graph.succeed(ranks, _NEXT_RANKS, base=base, damping=damping)
    return graph.store("SELECT vertex, rank FROM $vertices JOIN ranks USING (id)", ranks=ranks)


def connected_components(graph: Graph) -> Stored:
    """A vertex takes its neighbours' least label and hands it up, so even a long chain takes few rounds."""
    links, labels = graph.store(EITHER_WAY), graph.store(_ALONE)
    while graph.any("changed", labels):
        labels = graph.succeed(graph.succeed(labels, _GRANDPARENTS), _HOOKED, links=links)
    return graph.store(_NAMED.format("component"), labels=labels)


def label_propagation(graph: Graph, iterations: int) -> Stored:
    links, labels = graph.store(EITHER_WAY), graph.store(_ALONE)
    for _ in range(iterations):
        if not graph.any("changed", labels := graph.succeed(labels, _VOTED, links=links)):
            break
    return graph.store(_NAMED.format("community"), labels=labels)
