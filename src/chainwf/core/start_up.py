"""Savings for a process that is all ours, as the command line's is. A program that imports chainwf gets none."""

import os
import sys
import threading
from contextlib import suppress

_MMAP_THRESHOLD, _TRIM_THRESHOLD = -3, -1
_is_ours = _is_pandas_hidden = False


class _Refusal:
    """Hides pandas from the thread that made it."""

    def __init__(self) -> None:
        self._thread = threading.get_ident()

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas" and threading.get_ident() == self._thread:
            raise ModuleNotFoundError(name)


def claim_process() -> None:
    global _is_ours
    _is_ours = True
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")


def prepare_decoding() -> None:
    """Arrow imports pandas if it can, which takes 0.3 s. And glibc hands each block's memory back to the kernel."""
    global _is_ours, _is_pandas_hidden
    if not _is_ours:
        return
    _is_ours = False
    import ctypes

    import pyarrow as pa

    with suppress(AttributeError):
        for option, size in ((_MMAP_THRESHOLD, 32 * 2**20), (_TRIM_THRESHOLD, 64 * 2**20)):
            ctypes.CDLL(None).mallopt(option, size)
    if "pandas" not in sys.modules:
        sys.meta_path.insert(0, refusal := _Refusal())
        try:
            pa.scalar("")
        finally:
            sys.meta_path.remove(refusal)
        _is_pandas_hidden = True


def prepare_foreign_code() -> None:
    """Others' code may hand Arrow a data frame. Converting to one makes Arrow look for pandas again."""
    global _is_ours, _is_pandas_hidden
    _is_ours = False
    if _is_pandas_hidden:
        import pyarrow as pa

        with suppress(ImportError):
            pa.array([0]).to_pandas()
        _is_pandas_hidden = False
