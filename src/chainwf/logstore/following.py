"""Follow a log by its records' numbers: in the buffer, or in the archive if they have moved on."""

import json
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import pyarrow as pa

from chainwf.connectors.files.locate import NothingThere
from chainwf.dialect import trees
from chainwf.errors import NodeError, counted
from chainwf.logstore.buffer import Buffer
from chainwf.logstore.columns import SERIAL, TIME, Fields
from chainwf.logstore.reading import Connections, fetched, with_declared
from chainwf.logstore.settings import ARCHIVE
from chainwf.plan.protocols import Calculator, ParquetFiles, Statement
from chainwf.plan.schema import INSTANT, Column, Schema
from chainwf.plan.streams import Arrival, Followed, Following

_USUAL_BYTES = 128
_UNFIT = "__chainwf_unfit"


def follow_log(
    logs: Path,
    name: str,
    declared: Mapping[str, str],
    pins: Mapping[str, Any],
    connection: Connections,
    calculator: Calculator,
) -> Followed | None:
    """None while the log has no records."""
    if not pins:
        try:
            with closing(Buffer(logs, name)) as buffer, buffer.transaction():
                fields = Fields(buffer.note("fields", {}))
                fields.table(buffer.posts(ARCHIVE, 0, 2**24), buffer.settings(), calculator)
        except NothingThere:
            fields = Fields()
        if not (types := with_declared(fields.types(), declared)):
            return None
        pins = {"types": types}
    schema = Schema.of([*(Column(*pair) for pair in pins["types"].items()), Column(TIME, INSTANT)])
    return Followed(
        schema,
        dict(pins),
        lambda how: LogFollower(Buffer(logs, name, create=True), pins["types"], connection, calculator, how),
    )


class LogFollower:
    unit = "records"

    def __init__(
        self, buffer: Buffer, types: dict[str, str], connection: Connections, calculator: Calculator, how: Following
    ) -> None:
        self._buffer, self._types, self._connection, self._calculator, self._how = (
            buffer,
            types,
            connection,
            calculator,
            how,
        )
        self._end = buffer.end()
        if how.notes.setdefault("log", buffer.note("id")) != buffer.note("id"):
            raise NodeError(f"the log '{buffer.name}' is not the one that the stream began with", "start it anew")
        how.notes.setdefault("next", self._end if how.from_end else 0)

    def poll(self, most_bytes: int) -> Arrival | None:
        buffer, start = self._buffer, self._how.notes["next"]
        with buffer.transaction():
            if start >= (end := buffer.end()):
                return None
            self._end, settings, fields = end, buffer.settings(), Fields(buffer.note("fields", {}))
            archived = buffer.note("archive", {"end": 0})["end"]
            files = buffer.note("files") if start < archived else []
            posts = buffer.posts(ARCHIVE, start, most_bytes) if start >= archived else []
        if posts:
            rows = fields.table(posts, settings, self._calculator, start)
            stop = start + len(rows)
        else:
            stop = min(
                archived,
                max(start, min((low for *_, low, high in files if high >= start), default=archived))
                + most_bytes // _USUAL_BYTES,
            )
            rows = self._archived(
                [name for name, *_, low, high in files if high >= start and low < stop], start, stop, fields
            )
            if len(rows) < stop - start and start:
                self._how.warn(
                    f"the retention removed {counted(stop - start - len(rows), 'record')} before they were read"
                )
        self._how.notes["next"] = stop
        for name in fields.types().keys() - self._types.keys():
            self._how.warn(f"the field '{name}' is left out, since it was not there when the stream began")
        return self._typed(rows, fields, settings.timezone)

    def lagging(self) -> list[str]:
        return [""] * bool(self.lag())

    def lag(self) -> int:
        return int(max(0, self._end - self._how.notes["next"]))

    def close(self) -> None:
        self._buffer.close()

    def _archived(self, names: list[str], start: int, stop: int, fields: Fields) -> pa.Table:
        empty = fields.arrow_schema().empty_table()
        if not names:
            return empty
        ends = {"start": trees.literal(start), "stop": trees.literal(stop)}
        query = trees.select(
            f"SELECT * FROM rows WHERE {SERIAL} >= $start AND {SERIAL} < $stop ORDER BY {SERIAL}", **ends
        )
        rows = self._calculator.fetch(
            Statement(query, {"rows": ParquetFiles(tuple(fetched(self._buffer, self._connection, names)))})
        )
        return pa.concat_tables(
            [empty, rows.select([name for name in empty.column_names if name in rows.column_names])],
            promote_options="default",
        )

    def _typed(self, rows: pa.Table, fields: Fields, timezone: str) -> Arrival:
        values = fields.values(self._types, timezone)
        unfit = trees.case([(test, trees.literal(name)) for name, (_, test) in values.items() if test])
        items = [
            *(trees.named(value, name) for name, (value, _) in values.items()),
            trees.column(TIME),
            trees.named(trees.cast(unfit, "VARCHAR"), _UNFIT),
        ]
        typed = self._calculator.fetch(Statement(trees.select("SELECT $items FROM rows", items=items), {"rows": rows}))
        is_bad, rejects = typed[_UNFIT].is_valid(), []
        for row, name in zip(rows.filter(is_bad).to_pylist(), typed[_UNFIT].drop_null().to_pylist(), strict=True):
            text = json.dumps(
                {key: v for key, v in row.items() if v is not None and key not in (SERIAL, TIME)}, ensure_ascii=False
            )
            rejects.append(
                (f"logs.{self._buffer.name}", row[SERIAL], text, f"the field '{name}' is no {self._types[name]}")
            )
        return Arrival("", typed.filter(typed[_UNFIT].is_null()).drop_columns(_UNFIT), rejects)
