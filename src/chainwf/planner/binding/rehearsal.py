"""Plan a workflow on rows that stand in for some of its nodes, with nothing delivered and no connection used."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from chainwf.components.io.read import Read
from chainwf.core.errors import NodeError
from chainwf.core.plan.source import Source
from chainwf.core.workflow.graph import Ref
from chainwf.planner.binding.nodes import Node


@dataclass(frozen=True)
class Rehearsal:
    """Only what the `wanted` results need is planned."""

    given: Mapping[Ref, Source]
    wanted: Collection[Ref]

    def ports_of(self, node: str) -> dict[str, Source]:
        return {ref.port: rows for ref, rows in self.given.items() if ref.node == node}

    def needed(self, nodes: list[Node]) -> list[Node]:
        """Of the outermost file. To wait for a node changes no row, unless it is a branch."""
        names, branches = {ref.node.partition("/")[0] for ref in self.wanted}, _branching(nodes)
        for node in reversed(nodes):
            if node.name in names and not self.ports_of(node.name):
                names.update(ref.node for ref in node.refs.values())
                names.update(ref.node for ref in node.after if ref.node in branches)
        return [node for node in nodes if node.name in names]


def _branching(nodes: list[Node]) -> set[str]:
    found: set[str] = set()
    for node in nodes:
        if node.declaration.takes_one_port or any(ref.node in found for ref in (*node.refs.values(), *node.after)):
            found.add(node.name)
    return found


def require_local(node: Node, name: str) -> None:
    read = node.component
    if isinstance(read, Read) and not read.path_read():
        raise NodeError("a test calls no connection and reads no log", f"list rows for '{name}' under 'given'")
