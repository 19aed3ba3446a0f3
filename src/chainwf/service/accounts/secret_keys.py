"""The key to the stored connections. While it is being changed there are several, of which the first seals."""

import os
import re

import sqlalchemy as sa
from cryptography.fernet import Fernet, InvalidToken, MultiFernet

from chainwf.connectors.files import atomic
from chainwf.core.folders import locked
from chainwf.service.accounts.access import Caller
from chainwf.service.metadata.store import Store
from chainwf.service.metadata.tables import connections
from chainwf.service.refusals import Refusal

VARIABLE = "CHAINWF_SECRET_KEY"
_FILE = "secret.key"


def cipher(store: Store) -> MultiFernet:
    if not (text := os.environ.get(VARIABLE)):
        if not (store.home / _FILE).exists():
            with locked(store.home):
                if not (store.home / _FILE).exists():
                    _write(store, Fernet.generate_key())
        text = (store.home / _FILE).read_text()
    try:
        return MultiFernet(map(Fernet, re.findall(r"[^\s,]+", text)))
    except ValueError:
        raise Refusal("the secret key is not 32 bytes in base64", "make one with: openssl rand -base64 32") from None


def rotate(caller: Caller) -> int:
    """Seal every connection with a new key, and give their number. If it is cut short, all can still be read."""
    store, new = caller.store, Fernet.generate_key()
    if given := os.environ.get(VARIABLE):
        if "," not in given:
            raise Refusal(
                f"the key is in {VARIABLE}", "set that to NEW,OLD for every server and worker, and then run this"
            )
        return _seal_anew(caller)
    cipher(store)
    with locked(store.home):
        _write(store, new + b"\n" + (store.home / _FILE).read_bytes())
        count = _seal_anew(caller)
        _write(store, new)
    return count


def _seal_anew(caller: Caller) -> int:
    keys = cipher(caller.store)
    with caller.store.writing() as writing:
        for row in (rows := writing.rows(sa.select(connections))):
            try:
                sealed = keys.rotate(row["sealed_url"]).decode()
            except InvalidToken:
                message = f"no key opens the connection '{row['name']}' of '{row['workspace']}', so nothing was changed"
                raise Refusal(message, "define it again, or remove it") from None
            writing.update(connections, {"workspace": row["workspace"], "name": row["name"]}, sealed_url=sealed)
        caller.note(writing, "rotate secret key", "")
    return len(rows)


def _write(store: Store, keys: bytes) -> None:
    (draft := store.home / "secret.draft").touch(mode=0o600)
    draft.write_bytes(keys)
    atomic.replace_file(draft, store.home / _FILE)
