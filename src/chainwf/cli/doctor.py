"""`chainwf doctor`"""

import typer

from chainwf.cli.terminal import visible


def doctor() -> None:
    """Check the database, the disk, the clock, every connection and Spark. Run it as the server's user."""
    from chainwf.service.checkup import diagnoses

    has_failed = False
    for state, subject, finding in diagnoses():
        print(visible(f"{state:8} {subject}: {finding}"), flush=True)
        has_failed |= state == "error"
    raise typer.Exit(int(has_failed))
