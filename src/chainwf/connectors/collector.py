"""Post rows to a chainwf server's log."""

import hashlib
import sys
from dataclasses import dataclass, field
from urllib.parse import quote, unquote, urlsplit

import httpx
import pyarrow as pa

from chainwf.connectors.spooling import SpoolingSink
from chainwf.dialect import trees
from chainwf.errors import NodeError
from chainwf.plan.protocols import Calculator, Session, Statement
from chainwf.plan.schema import INSTANT, TEXT, Schema

_RECORDS_AT_ONCE = 5_000
_BYTES_AT_ONCE = 4 * 2**20


@dataclass
class CollectorSink(SpoolingSink):
    """The URL is http://:TOKEN@HOST:PORT, perhaps with ?workspace=NAME. Rows that are `verbatim` are JSON already."""

    connection: str
    url: str = field(repr=False)
    log: str
    verbatim: bool
    calculator: Calculator

    on_updates = "changes"
    patience = 0.2

    def prepare(self, session: Session, statement: Statement, schema: Schema) -> int:
        cells = {c.name: trees.column(c.name) for c in schema}
        iso = trees.literal("%Y-%m-%dT%H:%M:%S.%fZ")
        times = {c.name: trees.call("strftime", cells[c.name], iso) for c in schema if c.type == INSTANT}
        line = next(iter(cells.values())) if self.verbatim else trees.call("to_json", trees.struct(cells | times))
        query = trees.select("SELECT coalesce($line, '') AS line FROM rows", line=trees.cast(line, TEXT))
        return self.put_aside(
            self.calculator.fetch(Statement(query, {"rows": pa.table(b)})) for b in session.stream(statement)
        )

    def commit(self, token: str) -> None:
        lines, size, posts = list[str](), 0, 0
        with httpx.Client(timeout=60) as client:
            for line in (line for batch in self.batches() for line in batch["line"].to_pylist()):
                lines.append(line)
                if (size := size + len(line)) > _BYTES_AT_ONCE or len(lines) == _RECORDS_AT_ONCE:
                    self._post(client, lines, f"{token} {posts}")
                    lines, size, posts = [], 0, posts + 1
            if lines:
                self._post(client, lines, f"{token} {posts}")

    def _post(self, client: httpx.Client, lines: list[str], key: str) -> None:
        parts = urlsplit(self.url)
        path = f"{parts.path.rstrip('/')}/api/v1/logs/{quote(self.log, safe='')}"
        url = parts._replace(netloc=parts.netloc.rpartition("@")[2], path=path).geturl()
        headers = {
            "authorization": f"Bearer {unquote(parts.password or parts.username or '')}",
            "content-type": "application/x-ndjson",
            "idempotency-key": hashlib.sha256(key.encode()).hexdigest()[:32],
        }
        try:
            reply = client.post(url, content="\n".join(lines), headers=headers)
            answer = reply.json()
        except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
            raise NodeError(f"cannot reach '{self.connection}': {type(error).__name__}", setting="connection") from None
        if not reply.is_success:
            self.is_remote = reply.status_code == 429 or reply.status_code >= 500
            raise NodeError(
                f"'{self.connection}' answered {reply.status_code}: {answer.get('error')}", setting="connection"
            )
        for reject in answer["reasons"][:5]:
            print(
                f"warning: the server rejected {lines[reject['line'] - 1][:80]!r}: {reject['reason']}", file=sys.stderr
            )
