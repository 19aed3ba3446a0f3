"""Suggest a format for files whose extension does not settle it. Only `inspect` guesses; `read` never does."""

import json
import re
from contextlib import suppress
from pathlib import Path

from chainwf.connectors.files import archives
from chainwf.connectors.files.paths import locate
from chainwf.connectors.formats.cells.forms import Cellwork
from chainwf.connectors.formats.data_file import DataFile, extension_of
from chainwf.connectors.formats.decoding import text
from chainwf.connectors.formats.decoding.decoder import LineError
from chainwf.connectors.formats.decoding.openers import opener_of
from chainwf.connectors.formats.json_paths import lists_in
from chainwf.connectors.formats.options import ReadOptions
from chainwf.connectors.formats.registry import BY_EXTENSION
from chainwf.core.errors import NodeError
from chainwf.core.plan.relations import EmbeddedEngine

_SIGNATURES = {
    "parquet": rb"PAR1",
    "orc": rb"ORC\W",
    "xlsx": rb"PK\x03\x04",
    "dns_pcap": rb"\xd4\xc3\xb2\xa1|\xa1\xb2\xc3\xd4|\x4d\x3c\xb2\xa1|\n\r\r\n",
    "zeek_dns": rb'(?s)#separator.{,200}#path\sdns\s|\{(?=[^\n]*"id\.orig_h")[^\n]*"trans_id"',
    "zeek": rb'#separator|\{[^\n]*"id\.orig_h"',
    "container": rb'\{"log":.*"stream":"std|\d{4}-\S+ std(out|err) [FP]\s',
    "cef": rb"[^\n]{,200}CEF: ?\d\|",
    "w3c": rb"(#.*\n){,8}#Fields:",
    "xml": rb"\s*<[?!A-Za-z]",
    "json": rb'\s*(\[\s*)?\{\s*"',
    "arff": rb"(?i)(\s|%.*\n)*+@relation",
    "edges": rb"([#%].*\n)*+(\d+[ \t]\d+([ \t][\d.]+)?\r?\n){3}",
}
_TRIED = ("apache", "bind", "unbound", "dnsmasq", "syslog")


def local_files(path: Path, owner: object) -> list[DataFile]:
    return archives.located(str(path), lambda found: locate(Path(found), Path.cwd()), owner)


def likely_records(path: Path, embedded: EmbeddedEngine) -> list[str]:
    """The places of the lists in a small JSON document that is one object."""
    file = max(local_files(path, embedded), key=lambda file: file.size)
    with suppress(ValueError, RecursionError, OSError), file.open() as raw:
        return lists_in(json.loads(file.unpacked(raw).read(text.MAX_LINE_BYTES)))
    return []


def likely_format(path: Path, encoding: str, embedded: EmbeddedEngine) -> str:
    file = max(local_files(path, embedded), key=lambda file: file.size)
    named = BY_EXTENSION.get(extension_of(file.path))
    work = Cellwork(embedded, "UTC")
    if named in (None, "text", "csv", "dns_pcap") and _reads(file, ReadOptions("netflow", encoding=encoding), work):
        return "netflow"
    if named not in (None, "text", "json", "jsonl"):
        return str(named)
    try:
        start = text.head(file, encoding).data
    except (LineError, LookupError):
        return named or "text"
    for format, signature in _SIGNATURES.items():
        if re.match(signature, start):
            return named if format == "json" and named == "jsonl" else format
    if found := next((format for format in _TRIED if _reads(file, ReadOptions(format, encoding=encoding), work)), None):
        return found
    if _reads(file, ReadOptions("logfmt", encoding=encoding), work):
        return "logfmt"
    is_table = extension_of(file.path) != ".log" and _reads(file, ReadOptions("csv", encoding=encoding), work)
    return "csv" if is_table else named or "text"


def _reads(file: DataFile, options: ReadOptions, work: Cellwork) -> bool:
    try:
        decoder = opener_of(options)(file, options, work)
        cells = decoder.decode(next(decoder.sampled_blocks()), lambda name: False)
    except (NodeError, LineError, LookupError):
        return False
    return (
        (len(decoder.names) > 1 or options.format == "logfmt")
        and cells.rows > 2 * len(cells.bad)
        and cells.rows * 20 >= cells.span
    )
