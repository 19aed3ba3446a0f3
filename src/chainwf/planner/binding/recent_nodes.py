"""What was made of the nodes that were planned lately. After an edit, nearly all of a workflow's are as they were."""

from collections.abc import Hashable
from typing import Any, Generic, TypeVar

from chainwf.components.base import Declaration
from chainwf.core import confinement
from chainwf.core.workflow.tree import Scalar

Kept = TypeVar("Kept")

_MAX_KEPT = 4_000
_SELF_CONTAINED = {f"chainwf.components.tables.{name}" for name in ("columns", "joins", "rows", "summaries")}
"""Their components look at no file, no environment and no other node than their inputs."""


class Recent(Generic[Kept]):
    def __init__(self) -> None:
        self._kept: dict[Hashable, Kept] = {}

    def get(self, key: Hashable) -> Kept | None:
        return self._kept.get(key)

    def put(self, key: Hashable, value: Kept) -> None:
        if len(self._kept) >= _MAX_KEPT:
            self._kept.clear()
        self._kept[key] = value


class _HasParameter(Exception):
    pass


def key_of(name: str, declaration: Declaration, settings: Any) -> Hashable | None:
    """All that a node's meaning and its messages follow from, apart from its inputs. None if that is more."""
    try:
        is_kept = declaration.__module__ in _SELF_CONTAINED
        return (str(name), confinement.current() is None, _written(settings)) if is_kept else None
    except _HasParameter:
        return None


def _written(tree: Any) -> Hashable:
    if isinstance(tree, dict):
        return tuple((_written(key), _written(value)) for key, value in tree.items()), None
    if isinstance(tree, list):
        return tuple(map(_written, tree))
    if type(tree) is not Scalar or "$" in tree:
        raise _HasParameter
    return str(tree), tree.style, tree.line, tree.before, tree.after
