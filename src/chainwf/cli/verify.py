"""`chainwf verify`"""

import json
from collections import Counter
from typing import Annotated

import typer

from chainwf.cli.options import File, Params, TableOrJson, WorkspaceName, duration_of, params_of
from chainwf.cli.terminal import visible

_FIELDS = ("node", "property", "verdict", "severity", "message", "witness")


def verify(
    file: File,
    param: Params = None,
    format: TableOrJson = "table",
    timeout: Annotated[str, typer.Option(metavar="TIME", help="The solver's limit for each question.")] = "2s",
    workspace: WorkspaceName = "default",
) -> None:
    """Prove that a workflow loses and repeats no rows, or that a BPMN or jPDL process is sound; or show why not."""
    from chainwf.analysis.interchange.verification import findings_in
    from chainwf.analysis.verifier.findings import as_problem
    from chainwf.service import local

    found = findings_in(file, params_of(param), local.host(workspace), duration_of(timeout, "--timeout"))
    if format == "json":
        print(json.dumps([{name: getattr(one, name) for name in _FIELDS} for one in found], indent=2))
    else:
        for one in sorted(found, key=lambda one: ("info", "warning", "error").index(one.severity)):
            node = f"node '{one.node}': " if one.node else ""
            line = f"{one.verdict}: {node}{one.property}: {one.message}"
            print(visible(line if one.severity == "info" else str(as_problem(one))))
        verdicts = Counter[str](one.verdict for one in found)
        totals = ", ".join(f"{verdicts[verdict]} {verdict}" for verdict in ("proved", "refuted", "unknown"))
        print(visible(f"{file}: {totals}"))
    raise typer.Exit(any(one.severity == "error" for one in found))
