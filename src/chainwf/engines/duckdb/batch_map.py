"""Run a function over a statement's batches.

Its results are spooled to disk, since a column's type is known only when every batch has been seen.
"""

import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pyarrow as pa
from sqlglot import exp

from chainwf.core.errors import NodeError, listing, suggest
from chainwf.core.folders import temporary_folder
from chainwf.core.plan.engine import BatchFunction, Local
from chainwf.core.plan.relations import EmbeddedEngine, Statement, Stored
from chainwf.core.plan.schema import ORDER, Schema
from chainwf.core.plan.table import require_distinct
from chainwf.core.remote_path import AnyPath
from chainwf.core.sql import trees


def mapped(
    session: Local,
    statement: Statement,
    load: Callable[[], BatchFunction],
    types: Schema,
    ordered: bool,
    path: AnyPath,
) -> Stored:
    function = checked(load, types, session, statement.timezone)
    with temporary_folder() as folder, _TableSpool(folder / "rows") as spool:
        with closing(session.stream(statement)) as batches:
            for batch in batches:
                table = function(batch)
                if ordered:
                    serial = pa.StructArray.from_arrays([pa.arange(spool.rows, spool.rows + len(table))], ["k0"])
                    table = table.append_column(ORDER, serial)
                spool.add(table)
        rows = Statement.of(spool.finish(), statement.timezone)
        found = session.describe(rows)
        casts = [trees.named(trees.cast(trees.column(c.name), c.type), c.name) for c in types]
        schema = Schema.of(types.find(column.name) or column for column in found)
        tree = trees.select("SELECT $star FROM rows", star=exp.Star(replace=casts or None))
        return session.store(Statement(tree, rows.tables, rows.timezone), schema, path)


def checked(
    load: Callable[[], BatchFunction], types: Schema, embedded: EmbeddedEngine, timezone: str
) -> Callable[[pa.RecordBatch], pa.Table]:
    """The function, with its faults as NodeError, and its result as a table with `types`."""
    wanted = embedded.fetch(Statement.of(types, timezone)).schema if types else pa.schema([])
    with _users_code():
        function = load()

    def apply(batch: pa.RecordBatch) -> pa.Table:
        with _users_code():
            result = function(batch)
        return _cast(_as_table(result), wanted)

    return apply


@contextmanager
def _users_code() -> Iterator[None]:
    try:
        yield
    except NodeError:
        raise
    except (Exception, SystemExit) as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if "/chainwf/" not in f.filename]
        places = [f"{Path(f.filename).name}, line {f.lineno}, in {f.name}: {f.line or ''}" for f in frames[:4]]
        raise NodeError(f"{type(error).__name__}: {error}", "\n".join(places), setting="function") from None


def _as_table(result: object) -> pa.Table:
    try:
        if result is None or isinstance(result, list | str):
            raise TypeError(type(result).__name__)
        table = pa.table(result)
    except (TypeError, ValueError, pa.ArrowException) as error:
        hint = "return an Arrow batch or table, a data frame, or a dict of columns"
        raise NodeError(f"the function's result is no table: {error}", hint, setting="function") from None
    table = table.select([i for i, name in enumerate(table.column_names) if name != "__index_level_0__"])
    if not table.column_names:
        raise NodeError("the function's result has no columns", setting="function")
    require_distinct(table.column_names, "function")
    return table.replace_schema_metadata()


def _cast(table: pa.Table, wanted: pa.Schema) -> pa.Table:
    """Arrow's cast refuses to lose anything, where the engine's would round."""
    places = {name.lower(): index for index, name in enumerate(table.column_names)}
    for field in wanted:
        if (index := places.get(field.name.lower())) is None:
            hint = suggest(field.name, table.column_names, "columns")
            raise NodeError(f"the function's result has no column '{field.name}'", hint, setting="types")
        try:
            if not (pa.types.is_timestamp(field.type) and pa.types.is_timestamp(table[index].type)):
                table = table.set_column(index, field.name, table[index].cast(field.type))
        except pa.ArrowException as error:
            raise NodeError(f"the column '{field.name}': {error}", setting=("types", field.name)) from None
    return table


class _TableSpool(ExitStack):
    """Tables on disk, in a new file whenever the schema changes; then one Arrow stream."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.rows = 0
        self._path = path
        self._parts: list[tuple[Path, pa.Schema]] = []
        self._writer = self.enter_context(ExitStack())

    def add(self, table: pa.Table) -> None:
        if not self._parts or table.schema != self._parts[-1][1]:
            if self._parts and table.column_names != (first := self._parts[0][1].names):
                names = [listing(n for n in names if n != ORDER) for names in (first, table.column_names)]
                raise NodeError(f"the function gave the columns {names[0]}, then {names[1]}", setting="function")
            self._writer.close()
            part = self._path.with_suffix(f".{len(self._parts)}.arrow")
            self.callback(part.unlink, missing_ok=True)
            self._parts.append((part, table.schema))
            self._write = self._writer.enter_context(pa.ipc.new_stream(str(part), table.schema)).write_table
        self._write(table)
        self.rows += len(table)

    def finish(self) -> "_TableSpool":
        self._writer.close()
        try:
            self.schema = pa.unify_schemas([schema for _, schema in self._parts], promote_options="permissive")
        except pa.ArrowException as error:
            hint = "give the column a type under 'types'"
            raise NodeError(f"the function's batches differ in type: {error}", hint, setting="function") from None
        return self

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        batches = (b.cast(self.schema) for part, _ in self._parts for b in pa.ipc.open_stream(str(part)))
        return pa.RecordBatchReader.from_batches(self.schema, batches).__arrow_c_stream__()
