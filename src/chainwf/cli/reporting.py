"""`chainwf run --report`"""

import time
from pathlib import Path

from chainwf.charts.reducing import picture_of
from chainwf.charts.report import report_of
from chainwf.cli.printing import say
from chainwf.connectors.files import atomic
from chainwf.errors import Problem, RunError, counted
from chainwf.folders import Scratch
from chainwf.runtime.batch import Run
from chainwf.workflow import ticks
from chainwf.workflow.document import Contents
from chainwf.workflow.graph import Ref


def write_report(run: Run, document: Contents, path: Path) -> None:
    assert document.header
    pictures = [
        picture_of(drawing, run.result(ref) if run.has_rows(ref := Ref(drawing.node)) else None, run.embedded)
        for drawing in run.drawings
    ]
    about = f"{document.header.description} Run at {ticks.shown(int(time.time()), document.header.timezone)}."
    try:
        staging = Scratch(path.absolute().parent, ".chainwf-report-")
        try:
            (staging.path / "report").write_bytes(report_of(document.name, about.strip(), pictures))
            atomic.replace_file(staging.path / "report", path)
        finally:
            staging.remove()
    except OSError as error:
        raise RunError([Problem(message=f"cannot write the report {path}: {error.strerror}")]) from None
    for picture in (picture for picture in pictures if picture["error"]):
        say(f"warning: the chart '{picture['node']}' is empty: {picture['error']}")
    say(f"the report {path} has {counted(len(pictures), 'chart')}" + ("" if pictures else ": add a 'chart' node"))
