"""Run a user's own Python."""

import ast
import hashlib
import re
import sys
from pathlib import Path

from pydantic import Field

from chainwf.components.base import Context, Transform
from chainwf.components.io.origins import sql_type
from chainwf.components.tables.user_code import UserFunction, sources_beside
from chainwf.core import confinement
from chainwf.core.errors import Absent, NodeError, excerpt, suggest
from chainwf.core.plan.schema import Column, Schema
from chainwf.core.plan.steps import BatchMap, Steps
from chainwf.core.workflow.settings import ColumnName


class Python(Transform):
    """Call a Python function on each batch of rows.

    It is given a `pyarrow.RecordBatch`, and returns a batch, a table, a data frame or a dict of columns.
    Batches are of any size, so it must treat each row on its own.
    """

    function: str = Field(description="`file.py:name`.")
    types: dict[ColumnName, str] = Field(
        {},
        description="The SQL type of each column that it adds. Without them, later nodes are checked during the run.",
    )
    repeatable: bool = Field(
        True, description="False if it reads anything but its input; its result is then never kept."
    )

    def steps(self, context: Context) -> Steps:
        file, name = self._locate(context.folder)
        types = Schema.of(Column(column, sql_type(type, context, column)) for column, type in self.types.items())
        rows = context.table(self.input)
        kept = [types.find(column.name) or column for column in rows.schema]
        expected = Schema.of([*kept, *(c for c in types if c not in kept)]) if types else None
        code = hashlib.sha256(repr((name, file.name, types)).encode())
        for module in sorted(file.parent.glob("*.py")):
            code.update(module.read_bytes() if module.is_file() else b"")
        fingerprint = code.hexdigest() if self.repeatable else None
        return {"": BatchMap(rows, UserFunction(file, name), types, expected, fingerprint)}

    def imports(self, folder: Path) -> set[str]:
        """The modules that the top of its file imports, apart from its neighbours and Python's own."""
        try:
            file, _ = self._locate(folder)
        except NodeError:
            return set()
        top = ast.parse(file.read_bytes()).body
        names = [alias.name for node in top if isinstance(node, ast.Import) for alias in node.names]
        names += [node.module for node in top if isinstance(node, ast.ImportFrom) and node.module and not node.level]
        known = {"chainwf", *sys.stdlib_module_names, *(re.split("[./]", path)[0] for path in sources_beside(file))}
        return {name.partition(".")[0] for name in names} - known

    def _locate(self, folder: Path) -> tuple[Path, str]:
        """Finds the function without running any of its file."""
        if not (parts := re.fullmatch(r"(.+\.py):(\w+)", self.function)):
            raise NodeError(f"{excerpt(self.function)} is not of the form file.py:name", setting="function")
        if (limits := confinement.current()) and not limits.python:
            raise Absent("python nodes are not allowed in this workspace", "an admin can allow them", setting="type")
        file, name = folder / parts[1], parts[2]
        confinement.require_allowed(file, "function")
        try:
            module = ast.parse(file.read_bytes())
        except OSError as error:
            hint = suggest(file.name, [other.name for other in file.parent.glob("*.py")])
            raise Absent(f"cannot read {parts[1]}: {error.strerror}", hint, setting="function") from None
        except SyntaxError as error:
            raise NodeError(f"{parts[1]}, line {error.lineno}: {error.msg}", setting="function") from None
        defined = {
            getattr(node, "asname", None) or getattr(node, "name", None) or getattr(node, "id", "")
            for node in ast.walk(module)
        }
        if not defined & {name, "*"}:
            functions = [node.name for node in module.body if isinstance(node, ast.FunctionDef)]
            hint = suggest(name, functions, "functions")
            raise NodeError(f"{parts[1]} has no function '{name}'", hint, setting="function")
        return file, name
