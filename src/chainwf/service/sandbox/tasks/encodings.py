"""Show how a file's text reads in each common encoding, so that a user can pick the right one."""

import codecs
import re
from contextlib import suppress

import pyarrow as pa
from typing_extensions import TypedDict

from chainwf.connectors.files.paths import locate
from chainwf.core import confinement
from chainwf.core.errors import NodeError, invalid
from chainwf.service.sandbox.process import TaskContext

ENCODINGS = {
    "utf-8": "Unicode",
    "windows-1252": "Western European",
    "utf-16": "Unicode, as Excel saves it",
    "utf-16-le": "Unicode, without a mark",
    "utf-16-be": "Unicode, without a mark",
    "iso-8859-1": "Western European",
    "iso-8859-15": "Western European, with €",
    "windows-1250": "Central European",
    "iso-8859-2": "Central European",
    "windows-1251": "Cyrillic",
    "koi8-r": "Cyrillic",
    "windows-1253": "Greek",
    "windows-1254": "Turkish",
    "windows-1255": "Hebrew",
    "windows-1256": "Arabic",
    "windows-1257": "Baltic",
    "windows-1258": "Vietnamese",
    "cp874": "Thai",
    "cp932": "Japanese, Shift JIS",
    "euc-jp": "Japanese",
    "gb18030": "Simplified Chinese",
    "cp950": "Traditional Chinese, Big5",
    "cp949": "Korean",
    "mac-roman": "Western European, old Macs",
    "cp850": "Western European, DOS",
}
_START_BYTES = 16_000_000
_WIDE_BYTES = 2_000
_SHOWN_WORDS = 12
_WORD = re.compile(r"[^\W\d_]{0,30}[^\x00-\x7f][^\x00-\x1f,;|\" ]{0,30}")
_SEARCHED_CHARACTERS = 100_000


class EncodingSample(TypedDict):
    """`words` are some that hold more than ASCII. They are None if the file cannot be in this encoding."""

    encoding: str
    label: str
    words: list[str] | None


def samples(context: TaskContext, path: str) -> list[EncodingSample]:
    start = _start_of(context, path)
    is_wide = b"\0" in start[:_WIDE_BYTES]
    if not is_wide:
        lines = [line for line in start.splitlines(keepends=True) if not line.isascii()]
        start = b"".join(lines)
    found = []
    for encoding, label in ENCODINGS.items():
        words = None
        if is_wide == encoding.startswith("utf-16"):
            with suppress(UnicodeError):
                words = _words(codecs.getincrementaldecoder(encoding)().decode(start), is_wide)
        found.append(EncodingSample(encoding=encoding, label=label, words=words))
    return found


def _words(text: str, is_wide: bool) -> list[str]:
    start = text[:_SEARCHED_CHARACTERS].removeprefix("\ufeff")
    words = [word[:40] for word in start.split()[:_SHOWN_WORDS]] if is_wide else _WORD.findall(start)
    return list(dict.fromkeys(words))[:_SHOWN_WORDS]


def _start_of(context: TaskContext, path: str) -> bytes:
    try:
        confinement.require_allowed(path)
        file = max(locate(context.files / path, context.files), key=lambda file: file.size)
        with file.open() as raw:
            stream = file.unpacked(raw)
            return bytes(stream.read(_START_BYTES))
    except NodeError as error:
        raise invalid(error.message, error.hint) from None
    except (OSError, pa.ArrowException) as error:
        raise invalid(context.cleaned(f"{path} cannot be read: {error}")) from None
