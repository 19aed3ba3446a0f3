"""`chainwf lineage`"""

import json
from collections import defaultdict
from typing import Annotated

import typer

from chainwf.cli.options import File, Params, TableOrJson, WorkspaceName, params_of
from chainwf.cli.terminal import aligned, say
from chainwf.core.errors import listing


def lineage(
    file: File,
    column: Annotated[
        str | None, typer.Option(metavar="NODE.COLUMN", help="Only this one: its sources, and its uses.")
    ] = None,
    param: Params = None,
    format: TableOrJson = "table",
    workspace: WorkspaceName = "default",
) -> None:
    """Trace each column back to the columns of the sources that it is made of, or that decide its rows."""
    from chainwf.analysis.lineage.columns import Lineage
    from chainwf.core.workflow.document import load
    from chainwf.runtime.check import planned
    from chainwf.runtime.config import RunConfig
    from chainwf.service import local

    with planned(RunConfig(load(file), params_of(param), engine="duckdb", host=local.host(workspace))) as (plan, _):
        found = Lineage(plan)
    place = found.find(column) if column else None
    edges = list(found.edges(place))
    if unknown := found.unknown():
        say(f"the columns of {listing(unknown)} are known only during a run, so they are left out")
    if format == "json":
        print("[" + ",".join(f"\n  {json.dumps(edge._asdict())}" for edge in edges) + "\n]")
        return
    lines: dict[str, dict[str, list[str]]] = defaultdict(lambda: {"value": [], "rows": []})
    for edge in edges:
        lines[f"{edge.node}.{edge.column}"][edge.kind].append(f"{edge.source_node}.{edge.source_column}")
    rows = [(name, listing(kinds["value"]), listing(kinds["rows"])) for name, kinds in lines.items()]
    print(aligned([("column", "made of", "rows decided by"), *rows], rule=True))
    if place and (uses := found.after(*place)):
        values = [(f"{ref}.{name}", "its value") for (ref, name), kind in uses if kind == "value"]
        nodes = dict.fromkeys((str(ref), "its rows") for (ref, _), kind in uses if kind == "rows")
        print("\n" + aligned([("used by", "for"), *values, *nodes], rule=True))
