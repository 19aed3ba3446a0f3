"""What a run on the command line or from Python has of the service. The database is opened only if it is needed."""

import logging
import os
import re
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from chainwf.connectors.urls import without_secrets
from chainwf.core import confinement
from chainwf.core.errors import ChainwfError, NodeError, Problem, excerpt, invalid, storable
from chainwf.core.folders import data_home
from chainwf.core.plan.backoff import with_backoff
from chainwf.core.plan.host import Host
from chainwf.core.workflow.document import contents
from chainwf.runtime.config import RunConfig
from chainwf.runtime.journal import Journal
from chainwf.runtime.scripts.catalogue import FOLDER, Catalogue

if TYPE_CHECKING:
    from chainwf.runtime.batch.run import BatchRun


def host(workspace: str = "default") -> Host:
    @cache
    def stored(name: str) -> str | None:
        if not (os.environ.get("CHAINWF_DATABASE_URL") or (data_home() / "chainwf.db").exists()):
            return None
        from chainwf.service.accounts.connections import url_of
        from chainwf.service.metadata.store import Store

        with closing(Store()) as store:
            return url_of(store, workspace, name)

    return Host(stored, logs=_home(workspace) / "logs")


@contextmanager
def journalled(config: RunConfig, workspace: str = "default", scheduled_time: float | None = None) -> Iterator[Journal]:
    """Record a run for the history, and post the notice if it fails."""
    journal = Journal(
        workspace=workspace,
        workflow=storable(contents(config.workflow).name[:200]),
        file=storable(str(config.workflow.folder / Path(config.workflow.file).name)),
        user="(command line)",
        scheduled_time=scheduled_time,
        params={storable(name): storable(without_secrets(str(value))) for name, value in config.params.items()},
    )
    state, problems = "failed", list[Problem]()
    try:
        yield journal
        state = "succeeded"
    except KeyboardInterrupt:
        state = "cancelled"
        raise
    except ChainwfError as error:
        problems = list(error.problems)
        if warning := _post_failure(config, journal.id, problems):
            raise type(error)([*problems, warning]) from None
        raise
    finally:
        told = [{k: storable(v) if isinstance(v, str) else v for k, v in asdict(p).items()} for p in problems[:200]]
        journal.close(state, told)


def execute(run: "BatchRun", id: str | None = None) -> None:
    """With OpenLineage events and the e-mail of `on_success`, where those are asked for."""
    url, id = None if confinement.current() else os.environ.get("OPENLINEAGE_URL"), id or os.urandom(12).hex()
    if run.config.dry_run or not (url or run.config.defaults.lineage):
        run.execute()
    else:
        from chainwf.analysis.lineage.open_lineage import execute_reporting

        execute_reporting(run, id, url)
    if (header := contents(run.config.workflow).header) and header.on_success and not run.config.dry_run:
        from chainwf.service import mailed_results

        mailed_results.send(run, header.on_success, id)


def _post_failure(config: RunConfig, run: str, problems: list[Problem]) -> Problem | None:
    document = contents(config.workflow)
    if notice := document.header and document.header.on_failure:
        from chainwf.connectors.notices.channels import Channel

        try:
            channel = Channel(notice.connection, config.host.connection(notice.connection), notice.to)
            with_backoff(partial(channel.send_failure, document.name, run, problems, notice.subject), _wait)
        except NodeError as error:
            return Problem(message=f"the notice of the failure was not sent: {error.message}", severity="warning")
    return None


def _wait(message: str, seconds: float) -> None:
    logging.getLogger(__name__).warning("the run failed, and its notice waits: %s", message)
    time.sleep(seconds)


def catalogue(workspace: str = "default") -> Catalogue:
    return Catalogue(_home(workspace) / "files" / FOLDER)


def _home(workspace: str) -> Path:
    if not re.fullmatch(r"\w[\w.@-]*", workspace):
        raise invalid(f"{excerpt(workspace)} is no name for a workspace")
    return data_home() / "workspaces" / workspace
