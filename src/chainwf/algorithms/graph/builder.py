"""Check a graph's rows, and by SQL number its vertices and merge its repeated edges."""

from chainwf.algorithms.graph.stored_graph import Graph
from chainwf.core.errors import NodeError, counted
from chainwf.core.plan.relations import Stored

_WHOLE = "SELECT * FROM graph WHERE source IS NOT NULL AND target IS NOT NULL"
_ODD_WEIGHTS = """SELECT count(*), min((CAST(source AS VARCHAR), CAST(target AS VARCHAR), weight)) FROM graph
    WHERE is_edge AND source IS NOT NULL AND target IS NOT NULL
        AND NOT coalesce(weight >= 0 AND isfinite(weight), false)"""
NUMBERED = f"""SELECT vertex, row_number() OVER (ORDER BY vertex) - 1 AS id
    FROM (SELECT source AS vertex FROM ({_WHOLE}) UNION SELECT target FROM ({_WHOLE}))"""
_MERGED = """SELECT id AS s, CAST(NULL AS BIGINT) AS t, vertex FROM numbered UNION ALL BY NAME
    SELECT {ends}{weights} FROM graph JOIN numbered a ON a.vertex = source JOIN numbered b ON b.vertex = target
    WHERE is_edge GROUP BY 1, 2"""


def review(given: Graph) -> None:
    """`given` has the rows as they came: `source`, `target`, `is_edge` and perhaps `weight`.

    A listed vertex is a row from itself to itself that is no edge.
    """
    ((broken,),) = given.ask("SELECT count(*) FROM graph WHERE is_edge AND (source IS NULL OR target IS NULL)")
    if broken:
        given.context.remarks.append(f"left out {counted(broken, 'edge')} with a NULL end")
    if "weight" in given.stored.schema.names and (found := given.ask(_ODD_WEIGHTS)[0])[0]:
        source, target, weight = found[1]
        example = f"such as {'NULL' if weight is None else weight} from {source[:80]} to {target[:80]}"
        message = f"the weight is negative, NULL or not finite on {counted(found[0], 'edge')}, {example}"
        raise NodeError(message, "filter those edges out, or give them another weight", setting="weight")


def by_sql(given: Graph) -> Stored:
    ends = "a.id AS s, b.id AS t" if given.directed else "least(a.id, b.id) AS s, greatest(a.id, b.id) AS t"
    weights = ", sum(weight) AS total, min(weight) AS least" if "weight" in given.stored.schema.names else ""
    return given.store(_MERGED.format(ends=ends, weights=weights), numbered=given.store(NUMBERED))
