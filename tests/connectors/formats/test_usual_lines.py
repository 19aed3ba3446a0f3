"""Cutting a line at its separators must give what parsing it does, however the line is damaged."""

import random
from pathlib import Path

import pytest

from chainwf.connectors.formats.cells.forms import Cellwork
from chainwf.connectors.formats.data_file import DataFile
from chainwf.connectors.formats.decoding.openers import opener_of
from chainwf.connectors.formats.line_bytes import LineBytes
from chainwf.connectors.formats.logs import stamped_decoder
from chainwf.connectors.formats.options import ReadOptions
from chainwf.engines.duckdb import DuckDBEngine

REQUEST = '10.1.2.3 - ann [25/Oct/2026:02:59:07 -0330] "GET /a?b=1 HTTP/1.1" 200 512'
SAMPLES = [
    ("apache", REQUEST),
    ("apache", REQUEST + ' "https://example.test/" "Mozilla/5.0 (X11; é)"'),
    ("apache", '::1 - - [28/Feb/2026:23:00:59 +0100] "POST / HTTP/2.0" 304 - "-" "-" "10.0.0.9"'),
    ("syslog", "Oct 25 02:30:01 web-1 sshd[812]: Accepted: key for [ann]"),
    ("syslog", "Dec 31 23:59:59 gate kernel: eth0 up"),
    ("syslog", "2026-03-29T02:10:00.123456+02:00 db1 postfix/smtpd[7]: é"),
    ("bind", "29-Mar-2026 01:59:59.250 queries: info: client @0x7f 10.0.0.1#53 (A.test): query: A.test. IN A +E (::1)"),
    ("bind", "2026-10-25T02:00:00.001 client 2001:db8::1#5300 (.): query: . IN TYPE65 - (192.0.2.1)"),
]
SLIPS = [*' \t"\\[]:#,.-+/!@0169aZé()', "", '\\"', "\\x22", " UTC", " 2025", "Jan"]


def damaged(line, chance):
    for _ in range(chance.choice((0, 1, 1, 2))):
        at = chance.randrange(len(line) + 1)
        line = line[:at] + chance.choice(SLIPS) + line[at + chance.choice((0, 1, 1, 1, 1, 3, 200)) :]
    return line


def decoded(format, data, embedded, is_cut):
    file = DataFile(Path("log"), "log", len(data), 0, "", content=data)
    options = ReadOptions(format, year=2026, timezone="Europe/Berlin")
    decoder = opener_of(options)(file, options, Cellwork(embedded, options.timezone))
    (block,) = decoder.blocks()
    if is_cut:
        lines = LineBytes(data, *decoder.marks)
        decoder.cut(lines, lambda name: True, block)
        assert lines.usual[0]
    else:
        decoder.marks = None
    cells = decoder.decode(block, lambda name: True)
    columns = [[cells.line(row) for row in range(cells.rows)], *(cells.columns[n].to_pylist() for n in decoder.names)]
    return list(zip(*columns, strict=True)), cells.bad, cells.skipped, cells.span


@pytest.mark.parametrize(("format", "line"), SAMPLES)
@pytest.mark.parametrize("share", [0.01, 1])
def test_cut_lines_equal_parsed_lines(format, line, share, monkeypatch):
    chance, embedded = random.Random(line), DuckDBEngine()
    lines = [line, *(damaged(line, chance) if chance.random() < share else line for _ in range(3_000))]
    data = "".join(f"{line}\n" for line in lines).encode()
    cut = decoded(format, data, embedded, is_cut=True)
    monkeypatch.setattr(stamped_decoder, "shape_in", lambda data: None)
    parsed = decoded(format, data, embedded, is_cut=False)
    assert [lines[row[0]] for row in set(cut[0]) ^ set(parsed[0])] == []
    assert cut == parsed
