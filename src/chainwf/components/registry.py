"""Find a component by its type's name: ours, or a plug-in's."""

import importlib
from functools import cache
from typing import TYPE_CHECKING

from chainwf.components.base import Component
from chainwf.components.sections import SECTIONS
from chainwf.core.errors import NodeError, suggest
from chainwf.core.start_up import prepare_foreign_code

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint


ENTRY_POINT_GROUP = "chainwf.components"
_MODULES = {
    name: module for modules in SECTIONS.values() for module, names in modules.items() for name in names.split()
}


def names() -> list[str]:
    return [*_MODULES, *sorted(_plug_ins().keys() - _MODULES.keys())]


def find(name: str) -> type[Component]:
    if name in _MODULES:
        module = importlib.import_module(f"chainwf.components.{_MODULES[name]}")
        found = getattr(module, name.title().replace("_", ""))
    elif entry := _plug_ins().get(name):
        prepare_foreign_code()
        try:
            found = entry.load()
        except Exception as error:
            message = f"the plug-in {entry.value} cannot be loaded: {type(error).__name__}: {error}"
            raise NodeError(message, setting="type") from None
    else:
        hint = {"filter": "did you mean 'where'?"}.get(name) or suggest(name, names(), "types")
        raise NodeError(f"unknown type '{name}'", hint, setting="type", code="unknown_type")
    if not (isinstance(found, type) and issubclass(found, Component)):
        raise NodeError(f"the plug-in for '{name}' is not a chainwf component", setting="type")
    return found


@cache
def _plug_ins() -> "dict[str, EntryPoint]":
    from importlib.metadata import entry_points

    return {entry.name: entry for entry in entry_points(group=ENTRY_POINT_GROUP)}
