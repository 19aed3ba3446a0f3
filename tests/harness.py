"""A folder with a workflow in it, and the ways in which tests run that."""

import subprocess
import sys
import textwrap

import pyarrow as pa
import pytest

import chainwf

COMMAND = [sys.executable, "-m", "chainwf"]


def thorough(*values):
    """A case that only `make test-all` runs."""
    return pytest.param(*values, marks=pytest.mark.thorough)


def unordered(rows):
    return sorted(rows, key=repr)


def tuples(rows):
    return [tuple(row.values()) for row in rows]


class Project:
    def __init__(self, folder, engine):
        self.engine, self.staging = engine, None
        self.folder = folder
        self.file = folder / "flow.yaml"

    def __truediv__(self, name):
        return self.folder / name

    def put(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def write(self, text, name="flow.yaml"):
        """`text` is a whole document, or else what stands under `nodes`."""
        text = textwrap.dedent(text).lstrip("\n")
        if "\nnodes:" not in f"\n{text}":
            text = "nodes:\n" + textwrap.indent(text, "  ")
        return self.put(name, text)

    def run(self, text=None, params=None, **options):
        return chainwf.run(
            self.write(text) if text else self.file, params, engine=self.engine, staging=self.staging, **options
        )

    def rows(self, text, show="out", **options):
        return self.run(text, show=show, **options)[show].to_pylist()

    def problems(self, text, params=None):
        return chainwf.check(self.write(text), params, engine=self.engine)

    def error(self, text, params=None):
        """The one problem that `check` finds."""
        (problem,) = self.problems(text, params)
        assert problem.severity == "error"
        return problem

    def failure(self, text, **options):
        """The one problem with which a run fails."""
        with pytest.raises(chainwf.RunError) as caught:
            self.run(text, **options)
        (problem,) = caught.value.problems
        return problem

    def table(self, type, rows=None, *, port="", tables=None, top=None, **settings):
        tables = {**(tables or {}), **({} if rows is None else {"rows": rows})}
        inputs = {name: pa.Table.from_pylist(t) if isinstance(t, list) else t for name, t in tables.items()}
        builder = chainwf.Builder("test", **(top or {}))
        for name in inputs:
            builder.node(name, "values", rows=[{"replaced": True}])
        builder.node("it", type, **({} if rows is None else {"input": "rows"}), **settings)
        shown = f"it.{port}" if port else "it"
        return chainwf.run(
            builder.build(self.folder), show=shown, inputs=inputs, engine=self.engine, staging=self.staging
        )[shown]

    def component(self, type, rows=None, **settings):
        return self.table(type, rows, **settings).to_pylist()

    def read(self, content, name="data.csv", **settings):
        self.put(name, content)
        return self.component("read", path=name, **settings)

    def cli(self, *arguments, **options):
        return subprocess.run(
            [*COMMAND, *map(str, arguments)], cwd=self.folder, capture_output=True, text=True, timeout=120, **options
        )

    def start(self, *arguments):
        return subprocess.Popen([*COMMAND, *arguments], cwd=self.folder, stderr=subprocess.PIPE, text=True)
