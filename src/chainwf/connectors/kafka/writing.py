"""Write each row as a message of JSON."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sqlglot import exp

from chainwf.connectors.kafka.clients import PATIENCE_SECONDS, Topic
from chainwf.dialect import trees
from chainwf.errors import NodeError
from chainwf.folders import Scratch, cache_home
from chainwf.plan.protocols import Calculator, Session, Sink, Statement
from chainwf.plan.schema import TEXT, Schema

_MESSAGES = "SELECT $key AS k, CAST(to_json($row) AS VARCHAR) AS v FROM rows"


@dataclass
class TopicSink(Sink):
    """A repeated commit sends its messages again, with the same header `chainwf-id`."""

    topic: Topic
    keys: tuple[str, ...]
    calculator: Calculator
    _scratch: Scratch | None = None

    on_updates = "changes"
    is_remote = True

    def prepare(self, session: Session, statement: Statement, schema: Schema) -> int:
        import pyarrow as pa

        self.abort()
        names, count = self.calculator.describe(statement).names, 0
        texts = [trees.cast(key, TEXT) for key in trees.columns(self.keys)]
        key = trees.call("to_json", trees.array(texts)) if len(texts) > 1 else texts[0] if texts else exp.Null()
        tree = trees.select(_MESSAGES, key=trees.cast(key, TEXT), row=trees.struct({n: trees.column(n) for n in names}))
        self._scratch = Scratch(cache_home() / "spools", "spool-")
        with pa.ipc.new_stream(
            str(self._scratch.path / "messages"), pa.schema({"k": pa.string(), "v": pa.string()})
        ) as out:
            for batch in session.stream(statement):
                out.write(self.calculator.fetch(Statement(tree, {"rows": pa.table(batch)}, statement.timezone)))
                count += len(batch)
        return count

    def commit(self, token: str) -> None:
        import pyarrow as pa

        assert self._scratch
        prefix, count, failures = hashlib.sha256(token.encode()).hexdigest()[:24], 0, list[Any]()
        with self.topic.reporting():
            for batch in pa.ipc.open_stream(str(self._scratch.path / "messages")):
                for key, value in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                    headers, count = {"chainwf-id": f"{prefix}-{count}"}, count + 1
                    self._producer.produce(
                        self.topic.name,
                        value,
                        key,
                        headers=headers,
                        on_delivery=lambda error, _: failures.append(error),
                    )
                self._producer.flush()
                if failures:
                    raise NodeError(f"Kafka at '{self.topic.connection}': {failures[0].str()}", setting="connection")

    def abort(self) -> None:
        if self._scratch:
            self._scratch.remove()

    def fingerprint(self) -> None:
        return None

    @cached_property
    def _producer(self) -> Any:
        from confluent_kafka import Producer

        usual = {
            "enable.idempotence": True,
            "message.timeout.ms": 3_000 * PATIENCE_SECONDS,
            "partitioner": "murmur2_random",
        }
        return Producer(
            usual | self.topic.settings() | {"delivery.report.only.error": True, "queue.buffering.max.messages": 0}
        )
