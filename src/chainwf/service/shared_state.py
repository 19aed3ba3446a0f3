"""What a server shares with workers on other machines: each workspace's files and small state, and runs' results."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from chainwf.connectors.files.remote import Location, staging_area
from chainwf.core.errors import NodeError, invalid
from chainwf.core.remote_path import RemotePath, discard, remove
from chainwf.service.mirrors import Mirror
from chainwf.service.refusals import StoreAway

_SHARED = ("files", "cursors", "throttles", "commits", "batch-writes")


@dataclass(frozen=True)
class SharedState:
    """`is_home` on the machine whose state folder is the server's."""

    area: Location
    is_home: bool

    @classmethod
    def at(cls, url: str, is_home: bool) -> "SharedState":
        def refuse(name: str) -> str:
            raise NodeError("it takes a URL here, since connections belong to workspaces")

        try:
            with (area := staging_area(url, refuse)).reporting():
                (area.remote / "workspaces").listed()
        except NodeError as error:
            raise invalid(f"--staging: {error.message}", error.hint) from None
        return cls(area, is_home)

    def workspace(self, home: Path) -> Mirror:
        return Mirror(home, self._folder(home) / "state", home / "cache/mirrors/state.json", self.is_home, _SHARED)

    def run(self, home: Path, id: str) -> Mirror:
        return Mirror(home / "runs" / id, self._folder(home) / "runs" / id, home / f"cache/mirrors/{id}.json", True)

    def sync(self, home: Path) -> None:
        with self.reporting():
            self.workspace(home).sync()

    def forget_run(self, home: Path, id: str) -> None:
        for path in ((mirror := self.run(home, id)).record, mirror.remote):
            discard(path)

    def forget_workspace(self, home: Path) -> None:
        with self.reporting():
            remove(self._folder(home))

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            with self.area.reporting():
                yield
        except NodeError as error:
            raise StoreAway(f"the staging area does not answer: {error.message}") from None

    def _folder(self, home: Path) -> RemotePath:
        return self.area.remote / "workspaces" / home.name
