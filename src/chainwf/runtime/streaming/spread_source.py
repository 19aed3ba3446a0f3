"""Have executors fetch and decode a source's partitions, each into a file of the staging area."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from chainwf.core.plan.engine import Local
from chainwf.core.plan.streams import Arrival, Fetch, numbered
from chainwf.core.remote_path import RemotePath
from chainwf.runtime.state.frames import Shelf, Written, write_part


def spread(shelf: Shelf, fetches: Sequence[Fetch]) -> tuple[Arrival, list[Any]]:
    """All that they gave as one arrival, with a lane each; and what else each gave."""
    with shelf.engine.session() as session:
        results = session.perform([partial(_fetched, fetch, lane, shelf.folder) for lane, fetch in enumerate(fetches)])
    arrivals = [arrival for arrival, _, _ in results]
    rows = shelf.gathered([written for _, written, _ in results if written])
    rejects, skipped = [reject for one in arrivals for reject in one.rejects], sum(one.skipped for one in arrivals)
    lanes = tuple(one.partition for one in arrivals)
    return Arrival("", rows, rejects, skipped, lanes), [more for _, _, more in results]


def _fetched(fetch: Fetch, lane: int, folder: RemotePath, local: Local) -> tuple[Arrival, Written | None, Any]:
    arrival, more = fetch(local)
    written = write_part(numbered(arrival.rows, lane), folder, local) if arrival.rows else None
    return replace(arrival, rows=None), written, more
