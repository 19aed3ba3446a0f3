"""`chainwf backup`, `chainwf restore` and `chainwf rotate-key`"""

from pathlib import Path
from typing import Annotated

import typer

from chainwf.cli.terminal import say
from chainwf.core.errors import counted

Archive = Annotated[Path, typer.Argument(metavar="PATH", help="The backup, a .tar.gz file.", show_default=False)]


def backup(path: Archive) -> None:
    """Write all stored state to one file. A server may be running."""
    from chainwf.service.backups import back_up
    from chainwf.service.metadata.store import Store

    count = back_up(Store(), path)
    say(f"{path} has {count:,} entries. It holds the key to the stored connections, so keep it safe.")


def restore(path: Archive) -> None:
    """Put a backup into a data folder, and a database, that are not in use yet."""
    from chainwf.core.folders import data_home
    from chainwf.service import backups

    backups.restore(path)
    say(f"restored {path} to {data_home()}")


def rotate_key() -> None:
    """Encrypt the stored connections with a new secret key. A server may be running."""
    from chainwf.service.accounts import access, secret_keys
    from chainwf.service.metadata.store import Store

    count = secret_keys.rotate(access.operator(Store()))
    say(f"{counted(count, 'connection')} encrypted anew. The old key is no longer needed, except by older backups.")
