"""Write an index of OpenSearch or Elasticsearch. Each document has an id, so a repeat only writes it again."""

import hashlib
import json
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import quote

import httpx

from chainwf.connectors.databases.loading import TableSink
from chainwf.dialect import trees
from chainwf.errors import NodeError, counted, excerpt
from chainwf.plan.protocols import Session, Statement
from chainwf.plan.schema import INSTANT, TEXT, Schema

_REQUEST_BYTES = 5 * 2**20
_TRIES = 8
_PASSING = (429, 502, 503, 504)
_DOCUMENT = "__chainwf_document"


@dataclass
class IndexSink(TableSink):
    """The URL's scheme is opensearch or elasticsearch, which mean HTTPS unless +http follows."""

    connection: str
    url: str = field(repr=False)

    def prepare(self, session: Session, statement: Statement, schema: Schema) -> int:
        if (
            self.table != self.table.lower()
            or self.table.startswith(("_", "-", "+", "."))
            or set(self.table) & set('\\/*?"<>| ,#:')
        ):
            raise NodeError(
                f"{excerpt(self.table)} is no name for an index",
                "use lower-case letters, digits and '-'",
                setting="table",
            )
        cells = {column.name: trees.column(column.name) for column in schema if column.name != "_id"}
        formats = {INSTANT: "%Y-%m-%dT%H:%M:%S.%fZ", "TIMESTAMP": "%Y-%m-%dT%H:%M:%S.%f"}
        times = {
            c.name: trees.call("strftime", cells[c.name], trees.literal(formats[c.type]))
            for c in schema
            if c.type in formats
        }
        self._identity = self.keys or (("_id",) if schema.find("_id") else ())
        values = {key: trees.cast(trees.column(key), TEXT) for key in self._identity}
        values[_DOCUMENT] = trees.cast(trees.call("to_json", trees.struct(cells | times)), TEXT)
        count = self.put_aside(self.outgoing(session, statement, values, {}))
        if self.keys:
            self.key_patterns()
        return count

    def commit(self, token: str) -> None:
        scheme, _, rest = self.url.partition("://")
        index = f"{'http' if scheme.endswith('http') else 'https'}://{rest.rstrip('/')}/{quote(self.table, safe='')}"
        with httpx.Client(timeout=120, headers={"content-type": "application/x-ndjson"}) as client:
            if self.mode == "replace":
                self._post(client, f"{index}/_refresh?ignore_unavailable=true", None)
                emptying = f"{index}/_delete_by_query?ignore_unavailable=true&refresh=true&q=*"
                if (done := self._post(client, emptying, None).json()).get("failures") or done.get("timed_out"):
                    raise NodeError(f"'{self.connection}' could not delete all of the old documents", setting="table")
            for actions in self._requests(hashlib.sha256(token.encode()).hexdigest()[:20]):
                self._bulk(client, f"{index}/_bulk", actions)
            self._post(client, f"{index}/_refresh?ignore_unavailable=true", None)

    def _requests(self, prefix: str) -> Iterator[list[str]]:
        actions, size = list[str](), 0
        rows = (
            row for batch in self.batches() for row in zip(*(cells.to_pylist() for cells in batch.columns), strict=True)
        )
        for number, (*keys, document) in enumerate(rows):
            id = hashlib.sha256(json.dumps(keys).encode()).hexdigest()[:40] if keys else f"{prefix}-{number}"
            id = keys[0] if self._identity == ("_id",) and keys[0] else id
            actions.append(f'{{"index":{{"_id":{json.dumps(id)}}}}}\n{document}\n')
            if (size := size + len(document)) > _REQUEST_BYTES:
                yield actions
                actions, size = [], 0
        yield from [actions] * bool(actions)

    def _bulk(self, client: httpx.Client, url: str, actions: list[str]) -> None:
        """A request can succeed although some of its documents have not."""
        for attempt in range(_TRIES):
            items = [item["index"] for item in self._post(client, url, "".join(actions)).json()["items"]]
            if refused := [item for item in items if "error" in item and item["status"] not in _PASSING]:
                message = (
                    f"'{self.connection}' refused {counted(len(refused), 'document')}: "
                    f"{refused[0]['error'].get('reason', '')[:300]}"
                )
                raise NodeError(message, "the others were written", setting="table")
            if not (actions := [action for action, item in zip(actions, items, strict=True) if "error" in item]):
                return
            time.sleep(2**attempt / 10)
        raise NodeError(f"'{self.connection}' is overloaded", setting="connection")

    def _post(self, client: httpx.Client, url: str, body: str | None) -> httpx.Response:
        for attempt in range(_TRIES):
            try:
                reply = client.post(url, content=body)
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                raise NodeError(
                    f"cannot reach '{self.connection}': {type(error).__name__}", setting="connection"
                ) from None
            if reply.status_code not in _PASSING:
                break
            time.sleep(2**attempt / 10)
        if not reply.is_success or "json" not in reply.headers.get("content-type", ""):
            raise NodeError(
                f"'{self.connection}' answered {reply.status_code}: {reply.text[:300]}", setting="connection"
            )
        return reply
