"""Files that are packed with zip, bzip2 or xz."""

import bz2
import gzip
import io
import lzma
import zipfile

import pytest
from harness import tuples
from web_stubs import web_server

from chainwf.connectors.files import archives
from chainwf.runtime.inspection import inspect


def zipped(files):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


@pytest.mark.parametrize(("suffix", "pack"), [("bz2", bz2.compress), ("xz", lzma.compress)])
def test_packed_files(project, suffix, pack):
    data = pack(b"n\n1\n") + pack(b"2\n")
    assert project.read(data, f"a.csv.{suffix}") == [{"n": 1}, {"n": 2}]
    project.put(f"a.csv.{suffix}", data[:-9])
    assert "cannot be read" in project.error(f"a: {{type: read, path: a.csv.{suffix}}}").message
    flow = f"a: {{type: values, rows: [{{n: 1}}]}}\nb: {{type: write, input: a, path: b.csv.{suffix}}}"
    assert "packed as .gz or .zst" in project.error(flow).message


def test_an_archive_reads_like_a_folder(project):
    files = {
        "x/day=1/a.csv": "n\n1\n",
        "x\\day=2\\b.csv.gz": gzip.compress(b"n\n2\n"),
        "__MACOSX/._a.csv": "\0",
        "x/": "",
    }
    assert tuples(project.read(zipped(files), "all.zip", file_column="file")) == [
        (1, 1, "all.zip/x/day=1/a.csv"),
        (2, 2, "all.zip/x/day=2/b.csv.gz"),
    ]
    assert inspect(str(project / "all.zip"), {}).settings["format"] == "csv"
    data = project.put("all.zip", zipped({"a.csv": "n\n1\n", "README.md": "Hello"})).read_bytes()
    assert "all.zip/README.md" in project.error("a: {type: read, path: all.zip}").message
    with web_server(lambda request: (200, {}, data) if request.path == "/all.zip" else (404, {}, b"")) as address:
        for path in ("all.zip/*.csv", "*.zip/a.csv", f"http://{address}/all.zip/a.csv"):
            assert project.component("read", path=path) == [{"n": 1}]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zipped({"../a.csv": "n\n1\n"}), "leads out of it"),
        (zipped({"a.csv": "n\n" + "1\n" * 10**6}), "past the limit"),
        (zipped({"b.zip": zipped({})}), "inside an archive"),
        (zipped({"a.csv": "n\n1\n"})[:-30], "not a whole zip archive"),
    ],
    ids=range(4),
)
def test_what_cannot_be_unpacked_is_named(project, monkeypatch, content, cause):
    monkeypatch.setattr(archives, "ALWAYS_ALLOWED_BYTES", 10**6)
    project.put("a.zip", content)
    assert cause in project.error("a: {type: read, path: a.zip}").message
