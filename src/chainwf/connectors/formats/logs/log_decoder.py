"""The frame for a log format: a pattern, and SQL for each column."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import ClassVar

import pyarrow as pa
from sqlglot import exp

from chainwf.connectors.formats.cells.forms import Cellwork
from chainwf.connectors.formats.data_file import DataFile
from chainwf.connectors.formats.decoding.decoder import Block
from chainwf.connectors.formats.lines import LineDecoder, ParsedLines
from chainwf.connectors.formats.logs.usual_stamps import Memo
from chainwf.connectors.formats.options import ReadOptions
from chainwf.core.plan.schema import Column, Schema
from chainwf.core.sql import trees
from chainwf.core.sql.syntax import finished

_ENDS_IN_NUL = re.compile(rb"(?m)^.*\0(?=\r?$)")
_NULS_AT_AN_EDGE = re.compile(rb"(?m)^\0+|(?<!\0)\0++(?=\r?$)")


def groups(text: str, pattern: str) -> str:
    """SQL for a struct of a pattern's named groups, each empty if it took no part. Both arguments are ours."""
    names = ", ".join(f"'{part.partition('>')[0]}'" for part in pattern.split("(?P<")[1:])
    return f"regexp_extract({text}, '{pattern}', [{names}])"


def mapped(value: str, names: Mapping[str, str]) -> str:
    """SQL that gives a value's name, or the value itself."""
    return f"CASE {value} {' '.join(f'''WHEN '{old}' THEN '{new}' ''' for old, new in names.items())} ELSE {value} END"


def given(text: str) -> str:
    """SQL for NULL in place of a dash or of nothing."""
    return f"nullif(nullif({text}, '-'), '')"


def typed_columns(columns: Iterable[Column], values: Mapping[str, str]) -> list[exp.Expr]:
    """A column without a value is NULL."""
    return [trees.named(trees.cast(trees.expression(values.get(c.name, "NULL")), c.type), c.name) for c in columns]


class LogDecoder(LineDecoder):
    """`rows` is a query over the table `lines`; `values`, `good` and `ignored` are SQL over its columns."""

    schema: ClassVar[Schema]
    rows: str
    values: Mapping[str, str]
    good: str
    ignored: str = "false"

    def __init__(self, file: DataFile, options: ReadOptions, work: Cellwork) -> None:
        super().__init__(file, options, work)
        self.names = self.schema.names
        self._tree = cache(self._query_for)
        self.memo = cache(lambda query: Memo(lambda texts: self.query(query, texts)["x"]))
        """For a query that gives the column `x`."""

    def blocks(self) -> Iterator[Block]:
        for block in super().blocks():
            yield replace(block, data=_without_nuls(block.data)) if b"\0" in block.data else block

    def more_columns(self, lines: pa.Array, block: Block) -> Mapping[str, pa.Array]:
        """What the table `lines` has beside `line`."""
        return {}

    def parse(self, lines: pa.Array, wanted: Callable[[str], bool], block: Block) -> ParsedLines:
        tree = self._tree(tuple(filter(wanted, self.names)))
        columns = self.fetch(tree, {"line": lines, **self.more_columns(lines, block)})
        good, ignored = columns.pop("#good"), columns.pop("#ignored")
        return ParsedLines(columns, good, ignored)

    def _query_for(self, names: tuple[str, ...]) -> exp.Select:
        items = typed_columns((column for column in self.schema if column.name in names), self.values)
        for name, sql in (("#good", self.good), ("#ignored", self.ignored)):
            items.append(trees.named(trees.expression(sql), name))
        return finished(trees.select(f"SELECT $items FROM ({self.rows})", items=items))


def _without_nuls(data: bytes) -> bytes:
    """Some senders end a message with NUL, as well as a line end or in place of one. A crash leaves runs of them."""
    data = _ENDS_IN_NUL.sub(lambda line: re.sub(rb"(?<=[^\0])\0++(?=<\d)", b"\n", line[0]), data)
    return _NULS_AT_AN_EDGE.sub(b"", data)
