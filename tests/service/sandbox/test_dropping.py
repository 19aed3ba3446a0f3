"""An editor withdraws what it has asked about a text as soon as the text changes."""

import httpx
import pytest
from sites import document

ENDLESS = document("out: {type: sql, query: SELECT sum(hash(n)) AS total FROM range(99999999999999) t(n)}")


def test_withdrawn_counts_give_up_their_turns(user):
    for _ in range(4):
        with pytest.raises(httpx.ReadTimeout):
            user.post("/counts", json={"text": ENDLESS}, timeout=0.5)
    two = document("out: {type: values, rows: [{n: 1}, {n: 2}]}")
    assert user.ok("POST", "/counts", json={"text": two}, timeout=30)["out"]["rows"] == {"": 2}
