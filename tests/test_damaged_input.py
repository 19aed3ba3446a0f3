"""The parsers that we wrote answer damaged input with an error of ours, within caps on time and memory."""

import itertools
import os
import random
import resource
import struct
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import flow_exports
import pytest

SEEDS = int(os.environ.get("SEEDS", 20))
MARKS = [
    *(bytes([byte]) for byte in b'"\\\n\r\0\xff =|[]{}()<>-*/,:%$#'),
    b"9" * 30,
    b"(" * 500,
    "é".encode(),
    b"\xff" * 4,
]
LINES = {
    "apache": '10.0.0.1 - al [17/May/2015:10:05:03 +0000] "GET /a HTTP/1.1" 200 12 "-" "x y"\n',
    "syslog": '<13>Mar  1 10:00:00 web app[7]: hi\n<13>1 2026-03-01T10:00:00Z h a 1 - [x a="b"] hi\n',
    "bind": "01-Mar-2026 10:00:00.123 client @0x7f 10.0.0.1#53 (a.test): query: a.test IN A +E(0) (10.0.0.2)\n",
    "logfmt": 'a=1 b="x \\"y\\"" c d=\n',
    "cef": "x CEF:0|a|b\\|c|1|2|n|3|rt=1767225600000 msg=a b\\=c u=x=y\n",
    "w3c": '#Fields: date time a b\n2026-03-01 10:00:00 1 "x y"\n',
    "container": '{"log":"a","stream":"stdout","time":"2026-03-01T10:00:00Z"}\n2026-03-01T10:00:00Z stdout F b\n',
    "json": '{"a": {"x": 1, "b": [{"n": 1.5}, {"n": "s"}]}}',
    "xml": '<r><a n="1"><b>x</b><b/></a></r>',
}
TEMPLATE = struct.pack("!12H", 256, 5, 8, 4, 12, 4, 1, 4, 22, 4, 4, 1)
RECORDS = struct.pack("!HH", 256, 21) + bytes(range(17))
NETFLOW_5 = struct.pack("!HHIIIII", 5, 1, 9_000, 1_800_000_000, 0, 1, 0) + bytes(range(48))
NETFLOW_9 = struct.pack("!HHIIIIHH", 9, 2, 9_000, 1_800_000_000, 1, 0, 0, 28) + TEMPLATE + RECORDS
IPFIX = struct.pack("!HHIIIHH", 10, 65, 1_800_000_000, 1, 0, 2, 28) + TEMPLATE + RECORDS
LAYOUT = '$remote_addr - $remote_user [$time_local] "$request" $status $upstream_response_time "$http_referer" "$a"'


def damaged(chance, data):
    for _ in range(chance.randint(1, 4)):
        place = chance.randrange(len(data) + 1)
        data = (
            data[:place]
            + chance.choice([b"", chance.randbytes(1), *MARKS])
            + data[place + chance.choice([0, 1, 1, 9]) :]
        )
    return data


def parsers():
    """Each with a good input."""

    from chainwf.connectors.files.followers.records import piece
    from chainwf.connectors.formats.cells.forms import Cellwork
    from chainwf.connectors.formats.decoding.openers import opener_of
    from chainwf.connectors.formats.options import ReadOptions
    from chainwf.connectors.logstore.search.grammar import parse_search
    from chainwf.core.workflow import cron
    from chainwf.engines.duckdb import DuckDBEngine

    work = Cellwork(DuckDBEngine(threads=1), "UTC")

    def reader(format, **options):
        def read(data):
            settings = ReadOptions(format, **options)
            decoder = opener_of(settings)(replace(piece("x", data, 1.8e9), end=None), settings, work)
            for block in decoder.blocks():
                for column in decoder.decode(block, lambda name: True).columns.values():
                    column.validate(full=True)

        return read

    for format, lines in LINES.items():
        yield reader(format, records="a.b" if format == "json" else None), lines.encode()
    yield reader("apache", log_format=LAYOUT), LINES["apache"].encode()
    yield reader("logfmt", multiline="^a"), LINES["logfmt"].encode() * 2
    yield (
        lambda data: reader("apache", log_format=data.decode(errors="replace"))(LINES["apache"].encode()),
        LAYOUT.encode(),
    )
    yield lambda data: parse_search(data.decode(errors="replace")), b'a:"x y" AND (n:[1 TO 5] OR NOT b*) -c:>=2'
    for expression in (b"*/5 1-3,7 L * MON#2", b"0 0 12 ? * 2-6"):
        yield lambda data: cron.checked(data.decode(errors="replace")), expression
    for export in (NETFLOW_5, NETFLOW_9, IPFIX):
        yield lambda data: reader("netflow")(flow_exports.capture([flow_exports.udp(data)])), export


def try_all():
    from chainwf.connectors.formats.decoding.decoder import LineError
    from chainwf.core.errors import NodeError
    from chainwf.core.workflow.settings import Invalid

    resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
    for (parse, good), seed in itertools.product(list(parsers()), range(SEEDS)):
        data, started = damaged(random.Random(seed), good), time.process_time()
        print(data, flush=True)
        with suppress(NodeError, LineError, Invalid):
            parse(data)
        assert time.process_time() - started < 10


@pytest.mark.slow
def test_no_damage_brings_another_error_or_takes_long():
    command = [sys.executable, "-c", "import test_damaged_input; test_damaged_input.try_all()"]
    done = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True, timeout=60 + SEEDS)
    assert done.returncode == 0, done.stdout.splitlines()[-1] + done.stderr[-3000:]
