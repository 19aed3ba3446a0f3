"""Tell an OpenLineage server, such as Marquez, of a run's start and end."""

import datetime
import os
import uuid
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import httpx

from chainwf.analysis.lineage.columns import Lineage
from chainwf.connectors.urls import parse_url
from chainwf.core import confinement
from chainwf.core.errors import ChainwfError, NodeError, Problem
from chainwf.core.plan.datasets import DATASET_TYPES
from chainwf.core.workflow.document import contents
from chainwf.core.workflow.graph import Ref
from chainwf.planner.ops import Op
from chainwf.runtime.batch.run import BatchRun
from chainwf.runtime.events import Warned
from chainwf.version import VERSION

_SPEC = "https://openlineage.io/spec"
_PRODUCER = f"urn:chainwf:{VERSION}"
_PATIENCE_SECONDS = 5
_KINDS = {"value": {"type": "DIRECT"}, "rows": {"type": "INDIRECT"}}
_SCHEMES = {"postgresql": "postgres", "mariadb": "mysql"}

Json = dict[str, Any]


def execute_reporting(run: BatchRun, id: str, usual_url: str | None) -> None:
    """A server that cannot be reached is a warning, and is not asked again."""
    reporter = _Reporter(run, id, usual_url)
    reporter.send("START")
    try:
        run.execute()
    except BaseException as error:
        reporter.send("FAIL" if isinstance(error, ChainwfError) else "ABORT")
        raise
    reporter.send("COMPLETE")


def _facet(name: str, version: str, **content: object) -> Json:
    return {"_producer": _PRODUCER, "_schemaURL": f"{_SPEC}/facets/{version}/{name}.json#/$defs/{name}", **content}


class _Reporter:
    def __init__(self, run: BatchRun, id: str, usual_url: str | None) -> None:
        self._run, self._usual_url, self._has_failed = run, usual_url, False
        self._id = str(uuid.uuid5(uuid.NAMESPACE_URL, f"urn:chainwf:run:{id}"))

    def send(self, state: str) -> None:
        if self._has_failed:
            return
        try:
            self._post(self._event(state))
        except NodeError as error:
            self._has_failed = True
            self._run.emit(Warned(Problem(message=f"no lineage is sent: {error.message}", severity="warning")))

    def _post(self, event: Json) -> None:
        config, headers = self._run.config, {}
        if name := config.defaults.lineage:
            url = parse_url(config.host.connection(name), name).encoded()
        else:
            url = f"{(self._usual_url or '').rstrip('/')}/{os.environ.get('OPENLINEAGE_ENDPOINT', 'api/v1/lineage')}"
            headers = {"authorization": f"Bearer {key}"} if (key := os.environ.get("OPENLINEAGE_API_KEY")) else {}
        try:
            reply = httpx.post(url, json=event, headers=headers, timeout=_PATIENCE_SECONDS)
        except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
            raise NodeError(f"cannot reach its server: {type(error).__name__}") from None
        if not reply.is_success:
            raise NodeError(f"its server answered {reply.status_code}")

    def _event(self, state: str) -> Json:
        ops = [op for ref, op in self._run.plan.ops.items() if not ref.port and op.node.dataset]
        lineage = Lineage(self._run.plan) if state == "COMPLETE" else None
        limits = confinement.current()
        namespace = limits.home.name if limits else os.environ.get("OPENLINEAGE_NAMESPACE", "default")
        return {
            "eventType": state,
            "eventTime": datetime.datetime.now(datetime.UTC).isoformat(),
            "producer": _PRODUCER,
            "schemaURL": f"{_SPEC}/2-0-2/OpenLineage.json#/$defs/RunEvent",
            "run": {"runId": self._id},
            "job": {"namespace": namespace, "name": contents(self._run.config.workflow).name},
            "inputs": [self._dataset(op, None) for op in ops if not DATASET_TYPES[op.node.type]],
            "outputs": [self._dataset(op, lineage) for op in ops if DATASET_TYPES[op.node.type]],
        }

    def _dataset(self, op: Op, lineage: Lineage | None) -> Json:
        facets, columns = {}, op.schema or ()
        if columns:
            fields = [{"name": column.name, "type": column.type} for column in columns]
            facets["schema"] = _facet("SchemaDatasetFacet", "1-2-0", fields=fields)
        if lineage and columns:
            inputs = {c.name: {"inputFields": list(self._inputs(lineage, op.ref, c.name))} for c in columns}
            facets["columnLineage"] = _facet("ColumnLineageDatasetFacet", "1-2-0", fields=inputs)
        return {**self._identity(op), "facets": facets}

    def _inputs(self, lineage: Lineage, ref: Ref, column: str) -> Iterator[Json]:
        for edge in lineage.edges((ref, column)):
            if (source := self._run.plan.ops[Ref.parse(edge.source_node)]).node.dataset:
                yield {**self._identity(source), "field": edge.source_column, "transformations": [_KINDS[edge.kind]]}

    def _identity(self, op: Op) -> Json:
        """By OpenLineage's rules for names, so that other tools' events meet ours."""
        dataset = op.node.dataset
        assert dataset
        name, url = dataset.name, None
        if dataset.connection:
            with suppress(NodeError):
                url = urlsplit(parse_url(self._run.config.host.connection(dataset.connection), "").encoded())
        elif "://" in name:
            url, name = urlsplit(name), ""
        if url is None:
            is_shown_whole = dataset.kind == "file" and not confinement.current()
            path = contents(self._run.config.workflow).folder / name if is_shown_whole else name
            return {"namespace": "file" if dataset.kind == "file" else "chainwf", "name": str(path)}
        path = ("/" if dataset.kind == "file" else ".").join(filter(None, (url.path.strip("/"), name)))
        return {"namespace": f"{_SCHEMES.get(url.scheme, url.scheme)}://{url.netloc.rpartition('@')[2]}", "name": path}
