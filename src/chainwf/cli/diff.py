"""`chainwf diff`"""

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from chainwf.cli.options import Params, TableOrJson, WorkspaceName, params_of
from chainwf.cli.terminal import say, visible
from chainwf.core.errors import WorkflowError, counted, invalid, listing

if TYPE_CHECKING:
    from chainwf.analysis.diff.changes import OutputChange

_FIELDS = ("node", "change", "columns", "witness")


def diff(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="The workflow before the edit.", show_default=False)],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The workflow after it.", show_default=False)],
    data: Annotated[bool, typer.Option("--data", help="Also run both, and count the rows that differ.")] = False,
    param: Params = None,
    format: TableOrJson = "table",
    workspace: WorkspaceName = "default",
) -> None:
    """For each output, prove that an edit changes nothing, or show rows for which it does. Nothing is written."""
    from chainwf.analysis.diff.changes import changes_between
    from chainwf.core.workflow.document import contents, load
    from chainwf.runtime.config import RunConfig
    from chainwf.service import local

    workflows, params, host = [load(old), load(new)], params_of(param), local.host(workspace)
    declared = [{"scheduled_time", *(one.header.params if one.header else params)} for one in map(contents, workflows)]
    if unknown := params.keys() - declared[0] - declared[1]:
        raise invalid(f"neither workflow has a parameter '{min(unknown)}'")
    first, second = (
        RunConfig(workflow, {name: value for name, value in params.items() if name in own}, host=host)
        for workflow, own in zip(workflows, declared, strict=True)
    )
    try:
        found = changes_between(first, second, data)
    except WorkflowError as error:
        if not all(problem.code == "missing_file" and problem.file == str(old) for problem in error.problems):
            raise
        moved = replace(first, workflow=replace(first.workflow, folder=second.workflow.folder))
        found = changes_between(moved, second, data)
        say(f"{old} has no data beside it, so all its paths start at the folder of {new}")
    if format == "json":
        fields = (*_FIELDS, "only_old", "only_new") if data else _FIELDS
        print(json.dumps([{name: getattr(one, name) for name in fields} for one in found], indent=2))
    else:
        print(visible("\n".join(line for one in found for line in _lines(one))))


def _lines(one: "OutputChange") -> list[str]:
    verdict = "proved the same, for any data" if one.change == "same" else one.change
    lines = [f"{one.node}: {verdict}" + (f": {one.why}" if one.why else "")]
    lines += [f"  it was called '{one.before}'"] if one.before not in ("", one.node) else []
    lines += [f"  columns: {listing(one.columns)}"] if one.columns else []
    lines += [f"  such as for {_input(one.witness)}"] if one.witness else []
    if one.only_old is not None:
        lines.append(f"  {counted(one.only_old, 'row')} only in the old, and {one.only_new:,} only in the new")
    return lines


def _input(witness: dict[str, object]) -> str:
    rows = next(iter(witness.values()))
    if len(witness) == 1 and isinstance(rows, list) and len(rows) > 2 and rows.count(rows[0]) == len(rows):
        return f"{len(rows)} copies of the row {json.dumps(rows[0], ensure_ascii=False)}"
    return f"the input {json.dumps(witness, ensure_ascii=False)}"
