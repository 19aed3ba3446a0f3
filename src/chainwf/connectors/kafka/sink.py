"""Write each row as a message of JSON. A commit is one of Kafka's transactions."""

import hashlib
from dataclasses import dataclass, field
from typing import Any

from sqlglot import exp

from chainwf.connectors.files.spool import SpoolingSink
from chainwf.connectors.kafka.clients import PATIENCE_SECONDS, Topic
from chainwf.connectors.kafka.transactions import NoTransactions, Transactions
from chainwf.core.plan.engine import Session
from chainwf.core.plan.relations import EmbeddedEngine, Statement
from chainwf.core.plan.schema import TEXT, Schema
from chainwf.core.sql import trees

_MESSAGES = "SELECT $key AS k, CAST(to_json($row) AS VARCHAR) AS v FROM rows"


@dataclass
class TopicSink(SpoolingSink):
    """Where transactions are refused, a repeated commit sends its messages again, with the same header `chainwf-id`."""

    topic: Topic
    keys: tuple[str, ...]
    embedded: EmbeddedEngine
    _transactions: Transactions | None = field(default=None, init=False)
    _plain: Any = field(default=None, init=False)
    _refusal: str | None = field(default=None, init=False)

    on_updates = "changes"
    patience = 0.0

    @property
    def is_portable(self) -> bool:
        return True

    def prepare(self, session: Session, statement: Statement, schema: Schema) -> int:
        import pyarrow as pa

        names = schema.names
        texts = [trees.cast(key, TEXT) for key in trees.columns(self.keys)]
        key = trees.call("to_json", trees.array(texts)) if len(texts) > 1 else texts[0] if texts else exp.Null()
        tree = trees.select(_MESSAGES, key=trees.cast(key, TEXT), row=trees.struct({n: trees.column(n) for n in names}))
        batches = session.stream(statement)
        self._count = self.put_aside(
            self.embedded.fetch(Statement(tree, {"rows": pa.table(b)}, statement.timezone)) for b in batches
        )
        return self._count

    def commit(self, token: str) -> None:
        from confluent_kafka import Producer

        if not self._count:
            return
        digest = hashlib.sha256(token.encode()).hexdigest()[:24]
        with self.topic.reporting():
            if not self._refusal:
                try:
                    self._commit_once(token, digest)
                    return
                except NoTransactions as refusal:
                    self._refusal, self._plain = str(refusal), Producer(self._settings)
            self._send(self._plain, digest)

    def remarks(self) -> list[str]:
        if not self._refusal:
            return []
        return [f"Kafka takes no transactions here ({self._refusal}), so after a crash a message may come twice"]

    def _commit_once(self, token: str, digest: str) -> None:
        known, self._transactions = self._transactions, None  # One that has failed is of no further use.
        if not (known and known.serves(token)):
            known = Transactions(self.topic, self._settings, token, self._count)
        if known.latest != digest:
            with known.committing(digest) as producer:
                self._send(producer, digest)
        self._transactions = known

    def _send(self, producer: Any, digest: str) -> None:
        count, failures = 0, list[Any]()
        for batch in self.batches():
            for key, value in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                headers, count = {"chainwf-id": f"{digest}-{count}"}, count + 1
                producer.produce(
                    self.topic.name, value, key, headers=headers, on_delivery=lambda error, _: failures.append(error)
                )
            producer.flush()
            if failures:
                raise self.topic.failure(failures[0])

    @property
    def _settings(self) -> dict[str, Any]:
        usual = {
            "enable.idempotence": True,
            "message.timeout.ms": 3_000 * PATIENCE_SECONDS,
            "partitioner": "murmur2_random",
        }
        return usual | self.topic.settings() | {"delivery.report.only.error": True, "queue.buffering.max.messages": 0}
