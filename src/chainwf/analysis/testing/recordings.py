"""Write down what a node makes of some rows, as a test."""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

import pyarrow as pa
from sqlglot import exp

from chainwf.analysis.testing.runner import rehearsed
from chainwf.analysis.testing.suites import VERSION, suite_of
from chainwf.connectors.fixed_rows import FixedRows
from chainwf.core.errors import WorkflowError, invalid
from chainwf.core.plan.relations import EmbeddedEngine, Statement
from chainwf.core.plan.schema import TEXT, UNTYPED, Schema, unused_name
from chainwf.core.sql import trees
from chainwf.core.workflow.document import Workflow
from chainwf.core.workflow.graph import Ref
from chainwf.runtime.config import RunConfig

MAX_GIVEN_ROWS = 10
_MAX_EXPECTED_ROWS = 1_000
_AS_THEY_ARE = ("numbers", "booleans", "nested values", "nothing")


def recorded(config: RunConfig, given: Mapping[Ref, Statement], wanted: list[Ref], embedded: EmbeddedEngine) -> str:
    """The body of a test."""
    sources = {ref: FixedRows(embedded.describe(rows), embedded.fetch(rows)) for ref, rows in given.items()}
    lines = [f"params: {_written(dict(config.params))}"] if config.params else []
    lines += ["given:"] if given else []
    for ref, rows in given.items():
        types = {column.name: column.type for column in sources[ref].schema() if column.type != UNTYPED}
        lines += [f"  {_key(str(ref))}:", f"    types: {_written(types)}"]
        lines += _list("    rows:", _rows(rows, sources[ref].schema(), embedded))
    lines.append("expect:")
    with rehearsed(config, sources, wanted) as run:
        for ref in wanted:
            statement = run.result(ref)
            found = _rows(statement, run.embedded.describe(statement), run.embedded) if statement else []
            lines += _list(f"  {_key(str(ref))}:", found)
    return "\n".join(lines)


def with_test(workflow: Workflow, file: Workflow, wanted_name: str, body: str) -> tuple[str, str]:
    """The file's text with one more test at its end, and that test's name."""
    before = suite_of(workflow, file) if file.text.strip() else None
    name = unused_name(re.sub(r"\W+", "_", wanted_name), before.tests if before else ())
    text = file.text.rstrip("\n") if before else f"version: {VERSION}\ntests:"
    indent = found[1] if (found := re.search(r"(?m)^tests:.*\n(?:\s*(?:#.*)?\n)*( +)", file.text)) else "  "
    text += (
        "".join(f"\n{indent}{line}" for line in [f"{_key(name)}:", *(f"  {one}" for one in body.split("\n"))]) + "\n"
    )
    try:
        if name in suite_of(workflow, replace(file, text=text)).tests:
            return text, name
    except WorkflowError:
        pass
    raise invalid(f"no test can be added to {file.file}", "put 'tests' last in it, with each test on lines of its own")


def _rows(statement: Statement, schema: Schema, embedded: EmbeddedEngine) -> list[dict[str, Any]]:
    columns: dict[str, exp.Expr] = {c.name: trees.column(c.name) for c in schema}
    columns |= {c.name: trees.cast(columns[c.name], TEXT) for c in schema if c.family not in _AS_THEY_ARE}
    items = [trees.named(value, name) for name, value in columns.items()]
    query = trees.over(statement.tree.copy(), *items).limit(_MAX_EXPECTED_ROWS + 1)
    table: pa.Table = embedded.fetch(replace(statement, tree=query))
    if len(table) > _MAX_EXPECTED_ROWS:
        raise invalid(f"the test would expect more rows than the limit of {_MAX_EXPECTED_ROWS:,}")
    return list(table.to_pylist())


def _list(heading: str, rows: Sequence[object]) -> Iterator[str]:
    yield heading + ("" if rows else " []")
    indent = " " * (len(heading) - len(heading.lstrip()) + 2)
    yield from (f"{indent}- {_written(row)}" for row in rows)


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z_][\w.]*", name, re.ASCII) else json.dumps(name)


def _written(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_key(name)}: {_written(item)}" for name, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_written, value))}]"
    if isinstance(value, float) and not math.isfinite(value):
        return str(value).replace("inf", ".inf").replace("nan", ".nan")
    if isinstance(value, Decimal):
        return f"{value:f}"
    if value is None or isinstance(value, int | float):
        return json.dumps(value)
    return json.dumps(str(value), ensure_ascii=not str(value).isprintable())
