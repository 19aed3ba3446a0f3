"""What a run, or a look at one, is asked to do."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

from chainwf.core.errors import NodeError, invalid
from chainwf.core.plan.streams import Notes
from chainwf.planner.options import PlanOptions

if TYPE_CHECKING:
    from chainwf.connectors.files.remote import Location
    from chainwf.runtime.state.run_store import RunStore


@dataclass(frozen=True, kw_only=True)
class RunConfig(PlanOptions):
    inputs: Mapping[str, object] = field(default_factory=dict)
    """Rows that take the place of nodes."""
    full_refresh: bool = False
    memory: int | None = None
    most_memory: int | None = None
    staging: str | None = None
    jobs: int | None = None
    store: "RunStore | None" = None

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "host", replace(self.host, cursor_notes=partial(_cursor_notes, not self.dry_run)))
        if self.full_refresh:
            object.__setattr__(self, "incremental", True)

    @property
    def is_durable(self) -> bool:
        return self.store is not None

    @property
    def memory_limit(self) -> int | None:
        wanted = self.memory or self.defaults.memory
        return min(filter(None, (wanted, self.most_memory)), default=None)

    @cached_property
    def staging_area(self) -> "Location | None":
        if not (given := self.staging or self.defaults.staging):
            return None
        from chainwf.connectors.files.remote import staging_area

        try:
            return staging_area(given, partial(self.host.connection, setting="staging"))
        except NodeError as error:
            raise invalid(error.message, error.hint) from None

    @property
    def parallel_stages(self) -> int:
        return self.jobs or max(4, min(os.cpu_count() or 1, 8))


@contextmanager
def _cursor_notes(is_kept: bool, name: str) -> Iterator[Notes]:
    from chainwf.runtime.state.checkpoint import Checkpoint  # It loads Arrow, which most runs do without.
    from chainwf.runtime.state.local_stores import CursorFile

    yield (checkpoint := Checkpoint(CursorFile(name))).notes("")
    if is_kept:
        checkpoint.commit()
