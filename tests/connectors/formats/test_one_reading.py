"""A file's rows and its rejects come from one reading, unless the rejects are many."""

import pytest

from chainwf.connectors.formats.decoding import feed

WORKFLOW = """
rows: {type: read, path: t.csv, types: {n: integer}, on_bad_rows: reject}
lost: {type: sql, query: SELECT list(line ORDER BY line) AS lines FROM rows.rejects}
kept: {type: sql, query: SELECT sum(n) AS total FROM rows}
"""


@pytest.mark.parametrize(("room", "readings"), [(2**20, 1), (0, 2)])
def test_rejects_are_remembered_while_there_is_room(project, monkeypatch, room, readings):
    opened, read = [], feed.FileFeed._read
    monkeypatch.setattr(feed, "_MAX_KEPT_REJECT_BYTES", room)
    monkeypatch.setattr(feed.FileFeed, "_read", lambda self: opened.append(self) or read(self))
    project.put("t.csv", "n\n1\nx\n2\ny\n")
    result = project.run(WORKFLOW, show=["lost", "kept"])
    assert result["lost"].to_pylist() == [{"lines": [3, 5]}]
    assert result["kept"].to_pylist() == [{"total": 3}]
    assert len(opened) == readings
