"""How DuckDB writes each format."""

import re

from sqlglot import exp

from chainwf.core.plan.engine import FileTarget
from chainwf.core.plan.schema import Column, Schema
from chainwf.core.sql import trees
from chainwf.core.sql.syntax import to_sql

_HUGE = re.compile(r'("(?:[^"]|"")*")|\bU?HUGEINT\b')
"""The engine would write these as doubles."""
_USUAL_GROUP_ROWS, _LEAST_GROUP_ROWS = 122_880, 2_048
_BYTES_A_CELL = 200
"""Of a group of rows, several of which are held in memory while they are written."""
_WHOLE_INTERVAL = """CASE WHEN microsecond($x) % 1000 <> 0
    OR least(year($x), month($x), day($x), hour($x), minute($x), microsecond($x)) < 0
    THEN error($message) ELSE $x END"""


def copy(sql: str, target: FileTarget, columns: int, memory: int | None) -> str:
    format = {"jsonl": "json", "text": "csv"}.get(target.format, target.format)
    options = [f"FORMAT {format}", "USE_TMP_FILE false"]
    if target.format != "parquet":
        options.append(f"COMPRESSION {_text(target.compression or 'none')}")
    elif target.compression:
        options.append(f"COMPRESSION {_text(target.compression)}")
    if target.format == "parquet" and memory and (rows := memory // (columns * _BYTES_A_CELL)) < _USUAL_GROUP_ROWS:
        options.append(f"ROW_GROUP_SIZE {max(rows, _LEAST_GROUP_ROWS)}")
    if target.format == "csv":
        options += [f"DELIMITER {_text(target.delimiter)}", f"HEADER {target.header}"]
    if target.format == "text":
        options += ["QUOTE ''", "ESCAPE ''", "HEADER false"]
    if target.format == "json":
        options.append("ARRAY true")
    if target.partition_by:
        keys = ", ".join(to_sql(trees.name(name)) for name in target.partition_by)
        options[1] = f"PARTITION_BY ({keys}), FILENAME_PATTERN 'part-{{uuidv7}}', FILE_EXTENSION '{target.extension}'"
    return f"COPY ({sql}) TO {_text(str(target.path))} ({', '.join(options)})"


def exportable(tree: exp.Query, schema: Schema, target: FileTarget) -> exp.Query:
    """The query, with the columns changed that the format would lose or that others could not read."""
    if target.partition_by and tree.args.get("order"):
        # Several threads would write the partitions, in any order. Numbering the rows leaves them one.
        numbered = trees.select("SELECT *, row_number() OVER () AS __chainwf_row FROM $rows", rows=tree)
        tree = trees.select("SELECT * EXCLUDE (__chainwf_row) FROM $rows WHERE __chainwf_row > 0", rows=numbered)
    changed = [
        trees.named(value, column.name)
        for column in schema
        if column.name not in target.partition_by and (value := _exportable(column, target.format))
    ]
    return trees.select("SELECT $star FROM $rows", star=exp.Star(replace=changed), rows=tree) if changed else tree


def _exportable(column: Column, format: str) -> exp.Expr | None:
    value = trees.column(column.name)
    if format in ("json", "jsonl") and column.type in ("DOUBLE", "FLOAT"):
        return trees.expression(
            """CASE WHEN isnan($x) THEN '"NaN"'::JSON WHEN isinf($x)
            THEN to_json(if($x > 0, 'Infinity', '-Infinity')) ELSE to_json($x) END""",
            x=value,
        )
    if format in ("csv", "text") and column.family == "nested values":
        return trees.call("to_json", value)
    if format == "parquet" and column.type == "INTERVAL":
        message = (
            f"the column '{column.name}' has an interval that is negative or finer than a millisecond, "
            "which Parquet cannot hold; write its seconds, from epoch(), or its text"
        )
        return trees.expression(_WHOLE_INTERVAL, x=value, message=trees.literal(message))
    if format == "parquet" and (type := _HUGE.sub(lambda word: word[1] or "DECIMAL(38,0)", column.type)) != column.type:
        return trees.cast(value, type)
    return None


def _text(value: str) -> str:
    return to_sql(trees.literal(value))
