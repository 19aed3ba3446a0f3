"""What a node's settings mean, apart from the names of its inputs."""

import hashlib
from collections.abc import Hashable
from pathlib import Path

from pydantic import BaseModel

from chainwf.components.base import Component
from chainwf.components.fields import Expression
from chainwf.connectors.files.paths import locate
from chainwf.core.errors import NodeError
from chainwf.core.sql.functions import is_volatile
from chainwf.core.sql.syntax import to_sql
from chainwf.core.workflow.tree import Scalar
from chainwf.planner.ops import PlanNode

_NAMING_INPUTS = ("input", "inputs", "model", "left", "right")
_MAX_COMPARED_BYTES = 2**28


def settings_key(node: PlanNode, folder: Path, is_shared: bool) -> Hashable:
    """Paths start at `folder`. Unless both workflows share that, the files that they read must have equal bytes."""
    if node.component is None:
        return object()
    written = node.component.path_written()

    def key_of(value: object) -> Hashable:
        if isinstance(value, Expression):
            return object() if is_volatile(value.tree) else to_sql(value.tree)
        if isinstance(value, Path):
            is_own = value.is_relative_to(folder)
            content = None if is_shared or value == written or not is_own else _content(value, folder)
            return str(value.relative_to(folder) if is_own else value), content
        if isinstance(value, BaseModel):
            return key_of(vars(value))
        if isinstance(value, dict):
            return tuple((str(name), key_of(item)) for name, item in value.items())
        if isinstance(value, list | tuple):
            return tuple(map(key_of, value))
        return (str(value), bool(value.style)) if isinstance(value, Scalar) else repr(value)

    own = {n: v for n, v in vars(node.component).items() if n not in (*Component.model_fields, *_NAMING_INPUTS)}
    return node.type, node.timezone, key_of({name: _plain(value) for name, value in own.items()})


def _plain(value: object) -> object:
    """Where a setting is just text, its quotes mean nothing."""
    return str(value) if isinstance(value, str) else value


def _content(path: Path, folder: Path) -> Hashable:
    try:
        files = locate(path, folder)
        if sum(file.size for file in files) > _MAX_COMPARED_BYTES:
            return tuple(file.path.resolve() for file in files)
        return tuple((file.label, hashlib.sha256(file.path.read_bytes()).digest()) for file in files)
    except (NodeError, OSError):
        return None
