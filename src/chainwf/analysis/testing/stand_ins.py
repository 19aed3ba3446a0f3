"""Turn a test's rows into tables."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
from sqlglot import exp

from chainwf.analysis.testing.suites import ListedRows
from chainwf.components import constants
from chainwf.components.io.origins import engine_type
from chainwf.components.io.read import Read
from chainwf.components.io.values import query_of_rows
from chainwf.connectors.fixed_rows import FixedRows
from chainwf.connectors.formats.data_file import extension_of
from chainwf.connectors.formats.options import ReadOptions
from chainwf.connectors.formats.registry import BY_EXTENSION, KINDS
from chainwf.core.errors import ChainwfError, NodeError
from chainwf.core.plan.relations import EmbeddedEngine, Statement
from chainwf.core.plan.schema import Column, Schema, folded
from chainwf.core.sql import trees
from chainwf.core.workflow.document import Contents, of_nodes, with_contents
from chainwf.core.workflow.tree import Map, Scalar
from chainwf.planner.binding.nodes import Node
from chainwf.runtime.batch.run import BatchRun
from chainwf.runtime.config import RunConfig

_OF_A_FORMAT = set(ReadOptions.__dataclass_fields__) | {"on_bad_rows"}


def stand_in(rows: ListedRows, node: Node | None, tests: Contents, zone: str, embedded: EmbeddedEngine) -> FixedRows:
    """In place of a `read`, they get the types that it declares or that its format has."""
    read = node.component if node and isinstance(node.component, Read) else None
    types = {column.name: column.type for column in KINDS[read.format].columns} if read and read.format else {}
    types = {} if read and read.pattern else types
    types |= {name: given.type for name, given in read.types.items()} if read else {}
    known = Schema.of(Column(name, engine_type(type, embedded, name)) for name, type in (types | rows.types).items())
    if rows.path is None:
        statement = Statement(_query(rows.rows or [], known, zone, embedded), {}, zone)
    else:
        is_alike = node and read and read.path and _is_alike(tests.folder / rows.path, read)
        settings = {name: value for name, value in node.settings.items() if name in _OF_A_FORMAT} if node else {}
        table = file_rows(rows.path, (settings if is_alike else {}) | _declared(rows.types), tests, zone)
        present = {folded(name) for name in table.column_names}
        values = [trees.named(_value_of(name, known), name) for name in table.column_names]
        values += [trees.named(trees.cast(exp.Null(), c.type), c.name) for c in known if folded(c.name) not in present]
        statement = Statement(trees.select("SELECT $values FROM rows", values=values), {"rows": table}, zone)
    return FixedRows(embedded.describe(statement), embedded.fetch(statement))


def file_rows(path: str, settings: Mapping[str, Any], tests: Contents, zone: str) -> pa.Table:
    nodes, read = Map(), Map()
    read.update(settings, type=Scalar("read"), path=Scalar(path.replace("$", "$$")))
    read.lines, nodes["rows"], nodes.lines["rows"] = dict.fromkeys(read), read, None
    config = RunConfig(with_contents("", of_nodes(nodes, tests.folder, tests.file, zone)), show=["rows"])
    try:
        with BatchRun(config, lambda event: None) as run:
            run.execute()
            statement = run.result(run.shown[0])
            assert statement
            return run.embedded.fetch(statement)
    except ChainwfError as error:
        problem = next(problem for problem in error.problems if problem.severity == "error")
        raise NodeError(problem.message, problem.hint) from None


def _declared(types: Mapping[str, str]) -> dict[str, Any]:
    declared = Map()
    declared.update({name: Scalar(type) for name, type in types.items()})
    declared.lines = dict.fromkeys(types)
    return {"types": declared} if types else {}


def _is_alike(path: Path, read: Read) -> bool:
    """Whether the file is meant to be read as the node reads its own."""
    named = BY_EXTENSION.get(extension_of(path), "text")
    return named in ("text", read.format or BY_EXTENSION.get(extension_of(Path(str(read.path)))))


def _value_of(name: str, known: Schema) -> exp.Expr:
    return trees.cast(trees.column(name), column.type) if (column := known.find(name)) else trees.column(name)


def _query(rows: list[dict[str, Any]], known: Schema, zone: str, embedded: EmbeddedEngine) -> exp.Select:
    if not (rows or len(known)):
        raise NodeError("without rows, the columns are not known", "write  {rows: [], types: {NAME: TYPE}}")
    named = {folded(name) for row in rows for name in row}
    absent = [trees.named(trees.cast(exp.Null(), c.type), c.name) for c in known if folded(c.name) not in named]
    if not named:
        return trees.select("SELECT $absent FROM range($count)", absent=absent, count=trees.literal(len(rows)))
    for name in {name for row in rows for name in row}:
        cells = [row[name] for row in rows if isinstance(row.get(name), Scalar)]
        if (column := known.find(name)) and column.family != "nested values":
            constants.require_fitting(replace(column, name=name), cells, embedded, zone)
    return trees.over(query_of_rows(rows, known), exp.Star(), *absent)
