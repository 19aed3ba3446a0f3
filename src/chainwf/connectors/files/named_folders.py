"""A `file://` connection: a folder of this machine that an admin has opened to workflows."""

from pathlib import Path
from urllib.parse import unquote

from chainwf.connectors.urls import BadUrl, Url
from chainwf.core import confinement
from chainwf.core.confinement import Fence
from chainwf.core.errors import NodeError

_OPTIONS = {"": False, "write=false": False, "write=true": True}


def parts_of(url: Url, connection: str) -> tuple[Path, bool]:
    """The folder, and whether it may be written."""
    path, _, options = url.path.partition("?")
    if not path.startswith("/") or options.lower() not in _OPTIONS or "\0" in unquote(path):
        raise BadUrl(
            f"the URL of '{connection}' is not file:///FOLDER, with ?write=true if need be", setting="connection"
        )
    return Path(unquote(path)), _OPTIONS[options.lower()]


def folder_of(url: Url, connection: str) -> Fence:
    confinement.require_home()
    if not (folder := parts_of(url, connection)[0]).is_dir():
        raise NodeError(f"the folder of the connection '{connection}' is not there", setting="connection")
    return Fence(folder.resolve())


def require_writable(url: Url, connection: str) -> None:
    if not parts_of(url, connection)[1]:
        hint = "an admin can add  ?write=true  to its URL"
        raise NodeError(f"the connection '{connection}' is read-only", hint, setting="connection")
