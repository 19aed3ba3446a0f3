"""`kill -9` during intake and roll-over."""

import random
import time
from contextlib import closing, suppress

import lives
import pytest
from harness import thorough
from lives import RECORDS_IN_A_POST

import chainwf
from chainwf.logstore.buffer import Buffer
from chainwf.metadata.store import Store


@pytest.mark.parametrize("kills", [20, thorough(50)])
def test_kills_at_seeded_moments_lose_and_double_no_record(kills):
    chance, acknowledged = random.Random(1), 0
    for life in range(kills):
        ours, theirs = lives.CONTEXT.Pipe(duplex=False)
        process = lives.start(lives.collect, acknowledged, theirs)
        theirs.close()
        acknowledged = ours.recv() + 1
        time.sleep(chance.random() * 0.4)
        if life % 10 == 0:
            require_each_once(acknowledged)
        process.kill()
        with suppress(EOFError):
            while True:
                acknowledged = ours.recv() + 1
    require_each_once(acknowledged)
    with closing(Buffer(Store().home / "workspaces/default/logs", "app")) as buffer:
        assert buffer.note("archive")["version"] > kills // 5


def require_each_once(posts):
    found = chainwf.sql("SELECT n FROM logs.app ORDER BY n")["n"].to_pylist()
    assert found == list(range(len(found)))
    assert len(found) >= posts * RECORDS_IN_A_POST
