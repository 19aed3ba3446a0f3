"""A workflow's nodes and edges, which can be told without its data."""

import datetime
from contextlib import closing

from chainwf.engines.duckdb import DuckDBEngine
from chainwf.errors import Problem
from chainwf.planner import arguments
from chainwf.planner.nodes import Node, read_nodes
from chainwf.workflow.document import Workflow, contents
from chainwf.workflow.graph import Ref


def outline(workflow: Workflow) -> tuple[list[Node], list[Problem]]:
    """The nodes, each after those that it needs, and the errors."""
    document = contents(workflow)
    problems, nodes = list(document.problems), []
    if document.header:
        with closing(DuckDBEngine()) as engine:
            now = datetime.datetime.now(datetime.UTC)
            values, faults, _ = arguments.resolve(document, {}, base=document.folder, now=now, calculator=engine)
        nodes = read_nodes(document, values)
        problems += [*faults, *(document.problem(e, "nodes", n.name, node=n.name) for n in nodes for e in n.errors)]
    return nodes, [problem for problem in problems if problem.severity == "error"]


def needs_of(node: Node) -> list[Ref]:
    return list(dict.fromkeys([*node.refs.values(), *node.after]))
