"""Commit messages once. Each transaction also stores its token, as the offset's note of a group that reads nothing.

The broker drops that group in time. We do not delete it: when that request fails, librdkafka may abort the process.
"""

import hashlib
import queue
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from chainwf.connectors.kafka.clients import PATIENCE_SECONDS, Topic

_REFUSALS = ("TRANSACTIONAL_ID_AUTHORIZATION_FAILED", "GROUP_AUTHORIZATION_FAILED", "_UNSUPPORTED_FEATURE")
_ROWS_A_SECOND = 2_000
_SHORTEST_SECONDS, _LONGEST_SECONDS = 300, 900


class NoTransactions(Exception):
    """The cluster has none, or does not allow this user any."""


def _writer_of(topic: Topic, token: str) -> str:
    """A token starts with its run and its node. Only a writer's latest token is ever repeated."""
    prefix = topic.settings().get("transactional.id", "chainwf")
    return f"{prefix}-{hashlib.sha256(repr([topic.name, token.split()[:2]]).encode()).hexdigest()[:24]}"


def _for_others(topic: Topic) -> dict[str, Any]:
    return {name: value for name, value in topic.settings().items() if not name.startswith("transaction")}


class Transactions:
    """Making it ends the writer's earlier process, and settles what that left open. `latest` is its last note."""

    def __init__(self, topic: Topic, settings: dict[str, Any], token: str, rows: int) -> None:
        from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition

        if str(settings["enable.idempotence"]).lower() == "false":
            raise NoTransactions("the connection turns idempotence off")
        self._topic, self._writer = topic, _writer_of(topic, token)
        seconds = min(max(rows // _ROWS_A_SECOND, _SHORTEST_SECONDS), _LONGEST_SECONDS)
        # Otherwise the first message of each transaction would wait for a tenth of a second.
        usual = {"transaction.timeout.ms": 1_000 * seconds, "retry.backoff.ms": 10}
        try:
            self._producer = Producer(usual | settings | {"transactional.id": self._writer})
            self._producer.list_topics(topic.name, PATIENCE_SECONDS)
            self._producer.init_transactions(3 * PATIENCE_SECONDS)
            with closing(Consumer(_for_others(topic) | {"group.id": self._writer})) as reader:
                self._group = reader.consumer_group_metadata()
                (noted,) = reader.committed([TopicPartition(topic.name, 0)], 3 * PATIENCE_SECONDS)
        except KafkaException as error:
            if error.args[0].name() in _REFUSALS:
                raise NoTransactions(error.args[0].name()) from None
            raise
        self.latest: str | None = noted.metadata

    def serves(self, token: str) -> bool:
        return _writer_of(self._topic, token) == self._writer

    @contextmanager
    def committing(self, note: str) -> Iterator[Any]:
        """Gives the producer."""
        from confluent_kafka import KafkaException

        producer, patience = self._producer, 3 * PATIENCE_SECONDS
        producer.begin_transaction()
        try:
            yield producer
            self._add_note(note)
            producer.commit_transaction(patience)
        except BaseException:
            with suppress(KafkaException):  # An open transaction would hold up the topic's readers.
                producer.abort_transaction(1)
            raise
        self.latest = note

    def _add_note(self, note: str) -> None:
        """If the broker goes away just then, librdkafka waits for ever, whatever the timeout."""
        from confluent_kafka import KafkaError, KafkaException, TopicPartition

        outcome = queue.SimpleQueue[Exception | None]()

        def add() -> None:
            try:
                offsets = [TopicPartition(self._topic.name, 0, 0, note)]
                self._producer.send_offsets_to_transaction(offsets, self._group, PATIENCE_SECONDS)
                outcome.put(None)
            except Exception as error:
                outcome.put(error)

        threading.Thread(target=add, daemon=True).start()
        try:
            failure = outcome.get(timeout=PATIENCE_SECONDS + 1)
        except queue.Empty:
            failure = KafkaException(KafkaError(KafkaError._TIMED_OUT))
        if failure:
            raise failure
