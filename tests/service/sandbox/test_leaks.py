"""What a long-lived server must not pile up. benchmarks/soak.py looks at all of it together."""

from contextlib import suppress
from pathlib import Path

import pytest
from sites import document, eventually

from chainwf.runtime.batch.reuse import MAX_SPARE_TRIAL_STAGES


def preview(user, name):
    text = document(f"{name}: {{type: sql, query: SELECT 7 AS n}}")
    assert user.ok("POST", "/preview", json={"text": text, "result": name})["rows"] == [["7"]]


def threads_working_for(user):
    count = 0
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "cwd").readlink() == user.files:
                count += len(list((process / "task").iterdir()))
    return count


@pytest.mark.skipif(not Path("/proc/self/task").is_dir(), reason="threads are counted in Linux's /proc")
def test_previews_leave_no_threads_and_few_stages(user):
    preview(user, "first")
    before = threads_working_for(user)
    for number in range(MAX_SPARE_TRIAL_STAGES + 5):
        preview(user, f"renamed{number}")
    eventually(lambda: 0 < threads_working_for(user) < 2 * before)
    assert len(list(user.files.parent.glob("cache/trials/*/*.parquet"))) == MAX_SPARE_TRIAL_STAGES + 1


def test_a_query_leaves_no_copy_of_a_logs_buffer(user):
    user.ok("POST", "/logs/app", content='{"n": 7}')
    assert user.ok("POST", "/sql", json={"query": "SELECT n FROM logs.app"})["page"]["rows"] == [["7"]]
    eventually(lambda: not list(user.files.parent.glob("cache/spools/*/*")))
