"""A graph as one stored table, which every algorithm over the same edges reads.

A vertex is a row with its name in `vertex`, its place among the sorted names in `s`, and NULL in `t`. An edge is a
row with `s` and `t`, and if there are weights their `total` and their `least`. An undirected edge has `s <= t`.
If a kernel built it, the vertices are in order and in files of their own.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from sqlglot import exp

from chainwf.core.plan.procedure_context import ProcedureContext
from chainwf.core.plan.relations import Statement, Stored
from chainwf.core.sql import trees

VERTICES, EDGES = "-vertices.parquet", "-edges.parquet"
"""How the names of such files end."""

_VERTICES = "SELECT s AS id, vertex FROM graph WHERE t IS NULL"
_EDGES = "SELECT s, t, {} FROM graph WHERE t IS NOT NULL"


@dataclass(frozen=True)
class Graph:
    context: ProcedureContext
    stored: Stored
    directed: bool

    @property
    def weighted(self) -> bool:
        return "total" in self.stored.schema.names

    @cached_property
    def size(self) -> int:
        """The number of vertices."""
        own = tuple(part for part in self.stored.parts if not part.name.endswith(EDGES))
        return int(replace(self, stored=replace(self.stored, location=own)).ask("SELECT count(*) FROM $vertices")[0][0])

    def store(self, template: str, **given: Any) -> Stored:
        """The engine runs it. `given` are tables and values, beside `$vertices`, `$edges` and `$arcs`."""
        statement = self._statement(template, given)
        return self.context.store(statement.tree, **statement.tables)

    def succeed(self, old: Stored, template: str, **given: Any) -> Stored:
        """The next round's table, which takes the place of `old` on disk."""
        new = self.store(template, old=old, **given)
        old.remove()
        return new

    def any(self, condition: str, rows: Stored) -> bool:
        return bool(self.ask(f"SELECT 1 FROM rows WHERE {condition} LIMIT 1", rows=rows))

    def ask(self, template: str, **given: Any) -> list[Any]:
        return self.context.values(self._statement(template, given))

    def _statement(self, template: str, given: dict[str, Any]) -> Statement:
        tables = {name: value for name, value in given.items() if isinstance(value, Stored)}
        parts = {name: trees.literal(value) for name, value in given.items() if name not in tables}
        tree = trees.expression(template, **views(trees.table("graph"), self.weighted, self.directed), **parts)
        tables |= {"graph": self.stored} if any(table.name == "graph" for table in tree.find_all(exp.Table)) else {}
        return Statement(tree.assert_is(exp.Query), tables)


def views(table: exp.Table, weighted: bool, directed: bool) -> dict[str, exp.Expr]:
    """`arcs` are the ways to go: an undirected edge is two, unless it is a loop."""
    weights = "total, least" if weighted else "CAST(1 AS BIGINT) AS total, CAST(1 AS BIGINT) AS least"
    vertices, edges = (
        trees.select(sql.replace("graph", "$rows"), rows=table) for sql in (_VERTICES, _EDGES.format(weights))
    )
    both = "SELECT * FROM $edges UNION ALL SELECT t, s, total, least FROM $edges WHERE s <> t"
    return {"vertices": vertices, "edges": edges, "arcs": edges if directed else trees.expression(both, edges=edges)}
