"""What a `notify` node remembers between notices and between runs, in one small file."""

import hashlib
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from chainwf.connectors.files import atomic
from chainwf.core.errors import NodeError
from chainwf.core.folders import data_home, locked

VERSION = 3
ROWS_IN_A_NOTICE = 20

_FILE = "sent.json"
_PLAIN = ("settled", "paused_until", "muted_until", "history", "error")
_MAX_TOKENS = 100
_MAX_HISTORY = 100


@dataclass
class Matches:
    """How many rows there were for one key, and the first of them."""

    count: int = 0
    rows: list[dict[str, Any]] = field(default_factory=list)

    def __add__(self, later: "Matches") -> "Matches":
        return Matches(self.count + later.count, [*self.rows, *later.rows][:ROWS_IN_A_NOTICE])


@dataclass(frozen=True)
class Sender:
    """All that it takes to post a node's notices, apart from the secret URL."""

    connection: str
    message: str
    throttle: float | None
    workflow: str
    node: str
    to: list[str] = field(default_factory=list)
    subject: str = ""


@dataclass
class Throttle:
    """Keys are known by their digests."""

    folder: Path
    sender: Sender | None = None
    sent: dict[str, float] = field(default_factory=dict)
    """When each key last had a notice."""
    held: dict[str, Matches] = field(default_factory=dict)
    """What came for a key since then."""
    settled: dict[str, list[str]] = field(default_factory=dict)
    """For a commit that may be repeated, the keys that it has sent or held already."""
    paused_until: float = 0.0
    """Held matches wait until then, because the webhook did not take them."""
    muted_until: float = 0.0
    history: list[dict[str, Any]] | None = None
    """A stream's last notices, for the page of alerts."""
    error: str | None = None
    """Why the last one was not taken."""

    def ends(self, key: str) -> float:
        """When the key may have its next notice."""
        if key not in self.sent or not (self.sender and self.sender.throttle):
            return 0.0
        return self.sent[key] + self.sender.throttle

    def next_due(self) -> float | None:
        return max(min(map(self.ends, self.held)), self.paused_until) if self.held else None

    def remember(self, text: str, count: int, is_muted: bool) -> None:
        self.error = None
        if self.history is not None:
            notice = {"time": time.time(), "text": text[:300], "count": count, "is_muted": is_muted}
            self.history = [*self.history, notice][-_MAX_HISTORY:]

    def save(self) -> None:
        now, file = time.time(), self.folder / _FILE
        self.sent = {key: when for key, when in self.sent.items() if key in self.held or self.ends(key) > now}
        settled = [(token, keys) for token, keys in self.settled.items() if keys]
        if not (self.sent or self.held or settled or self.history or self.error or self.muted_until > now):
            file.unlink(missing_ok=True)
            return
        stored = {
            "version": VERSION,
            "sender": self.sender and asdict(self.sender),
            "sent": self.sent,
            "held": {key: vars(matches) for key, matches in self.held.items()},
            "settled": dict(settled[-_MAX_TOKENS:]),
            "paused_until": self.paused_until,
            "muted_until": self.muted_until,
            "history": self.history,
            "error": self.error,
        }
        (self.folder / "draft").write_text(json.dumps(stored))
        atomic.replace_file(self.folder / "draft", file)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]


def folder_of(origin: str) -> Path:
    return data_home() / "throttles" / digest(origin)


def folders_in(home: Path) -> list[Path]:
    return [file.parent for file in home.glob(f"throttles/*/{_FILE}")]


def move(old: Path, new: Path) -> None:
    """For a node that has been renamed. What the new name has already is never overwritten."""
    if old == new or not (old / _FILE).exists():
        return
    with opened(new) as throttle, opened(old) as earlier:
        if not (throttle.sent or throttle.held):
            throttle.sender, throttle.sent, throttle.held = earlier.sender, earlier.sent, earlier.held
            throttle.settled, throttle.paused_until = earlier.settled, earlier.paused_until
            throttle.muted_until, throttle.history = earlier.muted_until, earlier.history
            throttle.save()
            earlier.muted_until, earlier.history, earlier.error = 0, None, None
            earlier.sent, earlier.held, earlier.settled = {}, {}, {}


def read(folder: Path) -> Throttle:
    """Version 1 has only `sent`."""
    try:
        stored = json.loads((folder / _FILE).read_bytes())
        if stored["version"] > VERSION:
            raise ValueError("it is from a newer chainwf")
        sender = Sender(**stored["sender"]) if stored.get("sender") else None
        held = {key: Matches(**matches) for key, matches in stored.get("held", {}).items()}
        plain = {name: stored[name] for name in _PLAIN if name in stored}
        return Throttle(folder, sender, stored["sent"], held, **plain)
    except FileNotFoundError:
        return Throttle(folder)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise NodeError(f"cannot read the record of notices {folder / _FILE}: {error}") from None


@contextmanager
def opened(folder: Path, sender: Sender | None = None) -> Iterator[Throttle]:
    """One process has it at a time. It is saved at the end, also after a failure."""
    try:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        with locked(folder):
            throttle = read(folder)
            throttle.sender = sender or throttle.sender
            try:
                yield throttle
            finally:
                throttle.save()
    except OSError as error:
        raise NodeError(f"cannot write the record of notices in {folder}: {error.strerror}") from None
