"""Which worker takes a test, and which tests `make quick` runs."""

import os
import zlib
from collections import Counter

import pytest

MAX_SPARKS = 4
"""Each JVM takes a gigabyte, and a minute to warm up."""
QUICK_CASES = 3
SLOW_FIXTURES = {"browser", "data", "idle_site", "server", "site", "started"}
SERVERS = ("postgresql", "mariadb", "mysql", "mongodb", "s3", "opensearch", "kafka", "broker", "hdfs", "spark")


def needs_spark(item):
    return "spark" in item.nodeid or "spark" in item.fixturenames


def spread_spark(items):
    """A file's tests on Spark stay together, since they warm up the same code."""
    sparks = min(int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1)), MAX_SPARKS)
    for item in items:
        if needs_spark(item) and not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(f"spark{zlib.crc32(item.path.name.encode()) % sparks}"))


def quick(items):
    """The first cases of each test that starts no server and is not marked as slow."""
    seen = Counter()
    for item in filter(_is_quick, items):
        seen[item.function] += 1
        if seen[item.function] <= QUICK_CASES:
            yield item


def _is_quick(item):
    if any(map(item.get_closest_marker, ("slow", "thorough", "xdist_group"))):
        return False
    cases = item.name.partition("[")[2]
    needs_server = any(name in item.fixturenames or name in cases for name in SERVERS)
    return not (needs_server or SLOW_FIXTURES.intersection(item.fixturenames))
