"""Tell apart the columns to which a file gives one name."""

import threading
from collections.abc import Iterable

from chainwf.connectors.formats.options import MAX_COLUMNS
from chainwf.core.errors import NodeError
from chainwf.core.plan.schema import folded


class Names:
    """As `unused_name`, in a time that does not grow with the number of names."""

    def __init__(self) -> None:
        self._counts: dict[str, int] = {}

    def unused(self, wanted: str) -> str:
        name, key = wanted, folded(wanted)
        while folded(name) in self._counts:
            self._counts[key] += 1
            name = f"{wanted}_{self._counts[key]}"
        self._counts[folded(name)] = 1
        return name


class KeyNames:
    """The columns of a file's keys. Of two that differ in letter case alone, the later gets a number."""

    def __init__(self, label: str, taken: Iterable[str] = ()) -> None:
        self.keys: dict[str, str] = {}
        """By their columns."""
        self._label, self._names, self._taken, self._lock = label, dict[str, str](), Names(), threading.Lock()
        for name in taken:
            self._taken.unused(name)

    def of(self, key: str) -> str:
        with self._lock:
            if key not in self._names:
                if len(self.keys) == MAX_COLUMNS:
                    raise NodeError(f"{self._label} has more keys than the limit of {MAX_COLUMNS:,}")
                name = self._taken.unused(key.replace("\0", "") or "column")
                self.keys[name], self._names[key] = key, name
            return self._names[key]
