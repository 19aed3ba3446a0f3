"""Processes for tests to kill. They are forked from one that has imported everything, so that kills fall within their work."""

import itertools
import json
import multiprocessing
import os
import random
import threading
import time

from chainwf.cli.app import dispatch
from chainwf.engines.duckdb import DuckDBEngine
from chainwf.logstore.archive import Archive
from chainwf.logstore.buffer import Buffer
from chainwf.metadata.store import Store
from chainwf.service import access, logs

CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(
    ["chainwf.service.child.warming", "chainwf.cli.streaming", "chainwf.logstore.archive", "chainwf.service.logs"]
)
RECORDS_IN_A_POST = 20


def collect(first, acknowledgements):
    """As the server does, with a client that sends the post again which was not answered."""
    place = access.enter(access.operator(Store()), "default")

    def roll():
        archive = Archive(Buffer(place.home / "logs", "app", create=True), None, DuckDBEngine())
        while True:
            archive.roll()
            if random.random() < 0.2:
                archive.tidy()

    threading.Thread(target=roll).start()
    for number in itertools.count(first):
        records = ({"n": number * RECORDS_IN_A_POST + n, f"f{number // 40}": n} for n in range(RECORDS_IN_A_POST))
        logs.take(place, None, "app", "\n".join(map(json.dumps, records)).encode(), key=str(number))
        acknowledgements.send(number)
        time.sleep(0.02)


def command(arguments):
    dispatch(arguments)


def start(function, *arguments):
    (process := CONTEXT.Process(target=_live, args=(dict(os.environ), function, arguments))).start()
    return process


def _live(environment, function, arguments):
    os.environ.update(environment)
    function(*arguments)
