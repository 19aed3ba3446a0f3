"""The functions of the Python API."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from chainwf.core.errors import Problem, invalid, suggest
from chainwf.core.workflow.document import Workflow, load
from chainwf.core.workflow.settings import byte_count
from chainwf.core.workflow.tree import Value
from chainwf.runtime.batch.run import BatchRun
from chainwf.runtime.check import checked
from chainwf.runtime.config import RunConfig
from chainwf.runtime.deliveries import deliveries_in
from chainwf.runtime.events import Event, StageEnded, Warned
from chainwf.service import local

if TYPE_CHECKING:
    import pyarrow as pa

    from chainwf.analysis.verifier.findings import Finding


class Result(Mapping[str, "pa.Table"]):
    """Arrow tables, by `node` or `node.port`. A result that was skipped is absent.

    `counts` holds, for each `read`, how many rows were `read`, `rejected` and `skipped`.
    `delivered` holds, for each output, the rows that it was given: in a dry run, those that it would have been.
    """

    def __init__(self, tables: Mapping[str, pa.Table], events: Sequence[Event]) -> None:
        self._tables = tables
        self.delivered: dict[str, int] = {}
        self.warnings: tuple[Problem, ...] = tuple(e.problem for e in events if isinstance(e, Warned))
        self.counts: dict[str, dict[str, int]] = {
            node: dict(vars(counts)) for e in events if isinstance(e, StageEnded) for node, counts in e.tallies.items()
        }

    def __getitem__(self, name: str) -> pa.Table:
        if name not in self._tables:
            hint = suggest(name, self._tables, "results") or "there are none"
            raise KeyError(f"no result '{name}': {hint} (name others with show=[...])")
        return self._tables[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)

    def __repr__(self) -> str:
        return f"<Result: {', '.join(f'{name} ({len(table):,} rows)' for name, table in self.items())}>"


def check(
    workflow: Workflow | str | os.PathLike[str],
    params: Mapping[str, object] | None = None,
    *,
    engine: str | None = None,
    remote: str | None = None,
) -> list[Problem]:
    """Every error and warning that can be found without running. A `remote` cluster is asked what it lacks."""
    plan = checked(
        config := RunConfig(_opened(workflow), params or {}, engine=engine, remote=remote, host=local.host())
    )
    if not remote or plan.errors:
        return plan.problems
    from chainwf.runtime.cluster_check import cluster_problems

    return plan.problems + cluster_problems(config, plan)


def verify(workflow: Workflow | str | os.PathLike[str], params: Mapping[str, object] | None = None) -> list[Finding]:
    """What is proved, refuted or unknown of a workflow, or of a BPMN or jPDL file. Raises WorkflowError if it is
    invalid."""
    from chainwf.analysis.interchange.verification import findings_in

    return findings_in(workflow if isinstance(workflow, Workflow) else Path(workflow), params or {}, local.host())


def run(
    workflow: Workflow | str | os.PathLike[str],
    params: Mapping[str, object] | None = None,
    *,
    show: str | Sequence[str] | None = None,
    inputs: Mapping[str, object] | None = None,
    chain: bool = True,
    reuse: bool = False,
    incremental: bool | None = None,
    full_refresh: bool = False,
    memory: str | None = None,
    engine: str | None = None,
    remote: str | None = None,
    staging: str | None = None,
    dry_run: bool = False,
) -> Result:
    """Run a workflow, and give the results named in `show`: by default, all that no node reads or writes.

    `inputs` take the place of nodes: each is anything with Arrow's stream interface.
    An `incremental` run reads only what has changed since the last one; `reuse` is an older name for that.
    A `dry_run` computes everything, and writes and sends nothing.
    Raises WorkflowError, before anything runs, or RunError.
    """
    shown = [show] if isinstance(show, str) else show
    config = RunConfig(
        _opened(workflow),
        params or {},
        show=shown,
        inputs=inputs or {},
        chain=chain,
        incremental=reuse or incremental,
        full_refresh=full_refresh,
        memory=_bytes(memory),
        engine=engine,
        remote=remote,
        staging=staging,
        host=local.host(),
        dry_run=dry_run,
    )
    return _carried_out(config)


def sql(
    query: str,
    tables: Mapping[str, object] | None = None,
    *,
    params: Mapping[str, Value] | None = None,
    dialect: Literal["duckdb", "hive"] = "duckdb",
    memory: str | None = None,
    engine: str | None = None,
    remote: str | None = None,
    staging: str | None = None,
) -> pa.Table:
    """Run a script, and give the rows of its last statement. Each of `tables` is a path, or rows as `run` takes them.

    Warnings go to the module `warnings`.
    """
    import pyarrow as pa

    from chainwf.runtime.scripts.compiler import Compiled
    from chainwf.runtime.scripts.runner import prepared

    if dialect not in ("duckdb", "hive"):
        raise invalid("the dialect is duckdb or hive")
    script = Compiled(query, dialect, tables or {}, params or {}, local.catalogue(), Path.cwd())
    options = RunConfig(
        Workflow(""), memory=_bytes(memory), engine=engine, remote=remote, staging=staging, host=local.host()
    )
    with prepared(script, options, local.catalogue()) as steps:
        results = [_carried_out(config) for config in steps.requests]
    for problem in (problem for result in results for problem in result.warnings):
        warnings.warn(str(problem), stacklevel=2)
    return next((rows for result in results for rows in result.values()), pa.table({}))


def _bytes(memory: str | None) -> int | None:
    try:
        return None if memory is None else byte_count(memory)
    except ValueError as error:
        raise invalid(f"memory: {error}") from None


def _carried_out(config: RunConfig) -> Result:
    events: list[Event] = []
    with BatchRun(
        config, lambda event: events.append(event) if isinstance(event, Warned | StageEnded) else None
    ) as running:
        local.execute(running)
        statements = {str(ref): running.result(ref) for ref in running.shown if not running.was_skipped(ref)}
        result = Result({name: running.embedded.fetch(query) for name, query in statements.items() if query}, events)
        result.delivered = {one.node: one.rows for one in deliveries_in(running.plan, events)}
        return result


def _opened(workflow: Workflow | str | os.PathLike[str]) -> Workflow:
    return workflow if isinstance(workflow, Workflow) else load(workflow)
