"""Mail a finished run's report and outputs, as its workflow's `on_success` says."""

import time
from functools import partial

from chainwf.analysis.charts.chart_set import ChartSet, StoredChart
from chainwf.analysis.charts.report import report_of
from chainwf.connectors.notices.channels import Channel
from chainwf.connectors.notices.mail import MAX_ATTACHED_BYTES, Letter, MailServer
from chainwf.core import confinement
from chainwf.core.errors import NodeError, Problem, RunError
from chainwf.core.plan.backoff import with_backoff
from chainwf.core.workflow.document import Contents, contents
from chainwf.core.workflow.graph import Ref
from chainwf.core.workflow.header import SuccessMail
from chainwf.runtime.batch.run import BatchRun
from chainwf.runtime.events import Warned


def send(run: BatchRun, wanted: SuccessMail, id: str) -> None:
    """A file that would take the letter past its limit is left out, and the letter says so."""
    document = contents(run.config.workflow)
    files = {"report.html": _report(run, document)} if wanted.report else {}
    lines = [wanted.message or f"{document.name} has finished."]

    def warn(message: str, seconds: float = 0) -> None:
        run.emit(Warned(Problem(message=message, severity="warning")))
        time.sleep(seconds)

    try:
        for node in wanted.attach:
            if cause := _attach(run, node, files):
                lines.append(f"The output of '{node}' is not attached: {cause}.")
                warn(f"the output of '{node}' is not attached: {cause}")
        channel = Channel(wanted.connection, run.config.host.connection(wanted.connection), wanted.to)
        letter = Letter(wanted.to, wanted.subject or document.name, "\n".join(lines), files=files)
        with_backoff(partial(MailServer(channel.name, channel.url).send, letter, f"{id} succeeded"), warn)
    except NodeError as error:
        message = f"the outputs were written, but the e-mail was not sent: {error.message}"
        raise RunError([document.problem(NodeError(message, error.hint), "on_success")]) from None


def _report(run: BatchRun, document: Contents) -> bytes:
    rows = {one.node: run.result(Ref(one.node)) for one in run.drawings if run.has_rows(Ref(one.node))}
    charts = [StoredChart(one.node, one, rows.get(one.node), False) for one in run.drawings]
    about = document.header.description if document.header else ""
    return report_of(document.name, about, ChartSet(charts, (), run.embedded).pictures())


def _attach(run: BatchRun, node: str, files: dict[str, bytes]) -> str | None:
    """Gives the cause if it cannot."""
    op = run.plan.ops.get(Ref(node))
    if not op or run.was_skipped(Ref(node, "#write")):
        return "it was skipped"
    path = op.node.component and op.node.component.path_written()
    if not (path and path.is_file() and confinement.is_allowed(path)):
        return "it is not one local file"
    if path.stat().st_size + sum(map(len, files.values())) > MAX_ATTACHED_BYTES:
        return f"the attachments would be larger than the limit of {MAX_ATTACHED_BYTES // 2**20} MiB"
    files[f"{node}-{path.name}" if path.name in files else path.name] = path.read_bytes()
    return None
