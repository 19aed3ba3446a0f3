"""Read a workflow's nodes: their settings, what they refer to, and their order."""

import re
from collections.abc import Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from chainwf.components import registry
from chainwf.components.base import Component, Declaration
from chainwf.components.fields import Findings, NodeLink
from chainwf.core.errors import NodeError, SettingPath, excerpt, listing, suggest
from chainwf.core.plan.schema import folded
from chainwf.core.sql import parameters
from chainwf.core.workflow.document import Contents
from chainwf.core.workflow.graph import Ref, in_order
from chainwf.core.workflow.settings import Invalid, UnknownSetting, validate
from chainwf.core.workflow.tree import Map, Scalar, scalars
from chainwf.planner.binding.recent_nodes import Recent, key_of

_NAME = re.compile(r"[^./#\[\]\x00-\x1f]{1,200}")


@dataclass
class Node:
    """`component` is None if the settings are at fault, or need a value that is not known yet."""

    name: str
    type: str = ""
    declaration: Declaration = Component
    component: Component | None = None
    links: list[NodeLink] = field(default_factory=list)
    errors: list[NodeError] = field(default_factory=list)
    warnings: list[NodeError] = field(default_factory=list)
    refs: dict[str, Ref] = field(default_factory=dict)
    """What each link that carries data leads to, by its text."""
    after: list[Ref] = field(default_factory=list)
    ports: list[str] = field(default_factory=lambda: [""])
    settings: Mapping[str, Any] = field(default_factory=dict)
    """As they are written, with their parameters filled in. Only a source's are kept."""
    key: Hashable | None = None
    """Equal for two nodes that mean the same, given the same inputs."""

    @property
    def tolerant(self) -> bool:
        return self.declaration.tolerates_skips


_SOUND = Recent[Node]()


def read_nodes(document: Contents, arguments: parameters.Arguments, outside: Collection[str] = ()) -> list[Node]:
    """Each node after those that it depends on. They may also read the results named in `outside`."""
    given = document.tree.get("nodes")
    known = [*given, *(Ref.parse(name).node for name in outside)]
    nodes = {
        name: _read(name, settings, Findings(document.folder, arguments, known)) for name, settings in given.items()
    }
    spellings: dict[str, str] = {}
    for name, node in nodes.items():
        if (first := spellings.setdefault(folded(name), name)) != name:
            node.errors.append(NodeError(f"its name differs from '{first}' only in letter case"))
    for node in nodes.values():
        for link in node.links:
            try:
                ref = Ref.parse(link.name) if link.name in outside else _resolved(link, nodes, spellings)
            except NodeError as error:
                node.errors.append(error)
                continue
            if link.carries_data:
                node.refs[link.name] = ref
            else:
                node.after.append(ref)
    needs = {name: [ref.node for ref in (*node.refs.values(), *node.after)] for name, node in nodes.items()}
    order, cycles = in_order(needs)
    circular = []
    for cycle in cycles:
        shown = cycle if len(cycle) < 12 else [*cycle[:6], "...", *cycle[-2:]]
        nodes[cycle[0]].errors.append(NodeError(f"a cycle: {' -> '.join(shown)}"))
        circular += cycle[1:]
    for name in circular:
        nodes[name].component, nodes[name].refs, nodes[name].after = None, {}, []
    return [nodes[name] for name in (*circular, *order)]


def _read(name: str, given: Any, findings: Findings) -> Node:
    node = Node(str(name), links=findings.links, warnings=findings.warnings)
    if not _NAME.fullmatch(name):
        hint = "a name has at most 200 characters, and none of  . / # [ ]"
        node.errors.append(NodeError(f"{excerpt(name)} is no name for a node", hint))
    try:
        if not isinstance(given, Map) or not isinstance(given.get("type"), str):
            raise NodeError("a node is a mapping with a 'type'", "such as  type: read")
        node.type = str(given["type"])
        node.declaration = registry.find(node.type)
    except NodeError as error:
        node.errors.append(error)
        return node
    node.key = key_of(name, node.declaration, given)
    if known := _SOUND.get(node.key):
        return replace(known, errors=node.errors, refs={}, after=[], ports=list(known.ports))
    _configure(node, parameters.substitute(given, findings.arguments), findings)
    if not (node.key and node.component) or node.errors or node.warnings:
        node.key = None
    else:
        _SOUND.put(node.key, replace(node, ports=list(node.ports)))
    return node


def _configure(node: Node, settings: Map, findings: Findings) -> None:
    del settings["type"]
    node.settings = settings if node.type == "read" else {}
    component = validate(node.declaration, settings, findings)
    errors = component if isinstance(component, list) else []
    if errors and (mended := _mended(settings, errors)):
        findings.errors.clear()
        findings.links.clear()
        component = validate(node.declaration, mended, findings)
    unbound = {path: value for path, value in scalars(settings, parameters.FREE_TEXT) if _is_unbound(value, findings)}
    node.errors += _parameter_errors(unbound, findings.arguments)
    node.errors += [error for error in errors if not any(error.setting[: len(path)] == path for path in unbound)]
    node.errors += findings.errors
    if not isinstance(component, list):
        node.ports = list(component.ports())
        node.component = None if unbound or findings.incomplete else component


def _mended(settings: Map, errors: list[NodeError]) -> dict[str, Any] | None:
    """The settings with misspelt names corrected, so that the rest can be checked in the same go."""
    mended = dict(settings)
    for error in errors:
        if not isinstance(error, UnknownSetting) or len(error.setting) != 1:
            return None
        value = mended.pop(str(error.setting[0]))
        if error.meant:
            mended.setdefault(error.meant, value)
    return mended


def _is_unbound(scalar: Scalar, findings: Findings) -> bool:
    """Whether it has a parameter that does not exist, has no value yet, or cannot be filled in."""
    if id(scalar) in findings.bound:
        return False
    if isinstance(scalar, parameters.Substituted):
        return bool(scalar.fault or (scalar.argument and not scalar.argument.known))
    return bool(parameters.whole_parameter(scalar))


def _parameter_errors(unbound: dict[SettingPath, Scalar], arguments: parameters.Arguments) -> Iterator[NodeError]:
    for path, scalar in unbound.items():
        if not isinstance(scalar, parameters.Substituted):
            try:
                parameters.lookup(parameters.whole_parameter(scalar) or "", arguments)
            except Invalid as error:
                yield NodeError(str(error), error.hint or f"for the text itself, write ${scalar}", setting=path)
        elif scalar.fault:
            yield NodeError(f"{path[0]}: {scalar.fault}", scalar.fault.hint, setting=path)


def _resolved(link: NodeLink, nodes: dict[str, Node], spellings: dict[str, str]) -> Ref:
    ref = Ref.parse(link.name)
    if link.in_sql and ref.node not in nodes:
        ref = ref._replace(node=spellings.get(folded(ref.node), ref.node))
    if (target := nodes.get(ref.node)) is None:
        hint = suggest(ref.node, nodes, "nodes")
        if re.search(r"/|\.(csv|parquet|json|log)", link.name):
            hint = "to read a file, add a 'read' node, and use its name"
        name = link.name if "/" in link.name else ref.node
        raise NodeError(f"no node '{name}'", hint, source=link.source, code="unknown_node")
    return _port_of(target, ref, link)


def _port_of(target: Node, ref: Ref, link: NodeLink) -> Ref:
    if link.in_sql:
        ref = ref._replace(port=next((p for p in target.ports if folded(p) == folded(ref.port)), ref.port))
    if ref.port in target.ports or (not ref.port and not link.carries_data):
        return ref
    if target.component is None and not ref.internal:
        target.ports.append(ref.port)
        return ref
    named = [port for port in target.ports if port]
    if not ref.port:
        hint = f"write one of: {listing(f'{ref.node}.{port}' for port in named)}"
        raise NodeError(f"the rows of '{ref.node}' leave by its ports", hint, source=link.source, code="unknown_port")
    hint = suggest(ref.port, named, "ports") or f"it has one result: write '{ref.node}'"
    raise NodeError(f"'{ref.node}' has no port '{ref.port}'", hint, source=link.source, code="unknown_port")
