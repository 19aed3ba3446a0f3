"""`chainwf test`"""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from chainwf.cli.options import EngineName
from chainwf.cli.terminal import visible
from chainwf.core.errors import invalid


def test(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A workflow, a file of tests, or a folder.")] = Path(),
    junit: Annotated[
        Path | None, typer.Option(metavar="OUT.xml", dir_okay=False, help="Also write the verdicts for a CI service.")
    ] = None,
    engine: EngineName = None,
) -> None:
    """Run the tests of a workflow, or of all in a folder. Nothing is written or sent, and no connection is used."""
    from chainwf.analysis.testing.runner import CaseVerdict, verdicts
    from chainwf.analysis.testing.suites import suites_at
    from chainwf.runtime.config import RunConfig

    found: dict[str, list[CaseVerdict]] = {}
    shown = sys.stdout
    with redirect_stdout(sys.stderr):  # A user's Python may print.
        for suite in suites_at(path):
            for one in verdicts(suite, RunConfig(suite.workflow, engine=engine or "duckdb")):
                found.setdefault(suite.document.file, []).append(one)
                word = "ERROR " if one.broken else "FAILED" if one.problems else "passed"
                lines = [f"{word} {suite.document.file}: {one.name}", *map(str, one.problems)]
                print(visible("\n".join(lines).replace("\n", "\n  ")), file=shown, flush=True)
    if junit:
        from chainwf.analysis.testing.junit import junit_of

        try:
            junit.parent.mkdir(parents=True, exist_ok=True)
            junit.write_bytes(junit_of(found))
        except OSError as error:
            raise invalid(f"cannot write {junit}: {error.strerror}") from None
    every = [one for own in found.values() for one in own]
    failed = [one for one in every if one.problems]
    print(f"{len(every) - len(failed):,} passed, {len(failed):,} failed")
    raise typer.Exit(2 if any(one.broken for one in failed) else bool(failed))
