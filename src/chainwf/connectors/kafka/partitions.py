"""Consume a topic's partitions from the offsets in a stream's notes."""

import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicCollection, TopicPartition
from confluent_kafka.admin import AdminClient

from chainwf.connectors.kafka.clients import PATIENCE_SECONDS, Topic
from chainwf.core.errors import NodeError, counted, excerpt, listing
from chainwf.core.plan.streams import Following

_MAX_BEHIND = 5_000
_LISTING_SECONDS = 30
_NO_ID = "A" * 22


def id_of(topic: Topic) -> str | None:
    """It tells a topic from an earlier one of its name. None if the cluster has no such ids, or does not say."""
    with suppress(KafkaException):
        client = AdminClient(topic.settings())
        cluster = client.list_topics(topic.name, PATIENCE_SECONDS)
        if cluster.controller_id in cluster.brokers:
            asked = client.describe_topics(TopicCollection([topic.name]), request_timeout=PATIENCE_SECONDS)
            found = str(asked[topic.name].result().topic_id)
            return None if found == _NO_ID else found
    return None


class Partitions:
    """`behind` are those that have not been read to their end."""

    def __init__(self, topic: Topic, how: Following, only: int | None = None) -> None:
        self._topic, self._how, self._only = topic, how, only
        self.offsets: dict[int, int] = {}
        self.behind: set[int] = set()
        self._overtaken: set[int] = set()
        settings = {"group.id": "chainwf", "fetch.wait.max.ms": 10, "fetch.queue.backoff.ms": 10, **topic.settings()}
        fixed = {"enable.auto.commit": False, "enable.partition.eof": True, "auto.offset.reset": "error"}
        with topic.reporting():
            self._consumer = Consumer(settings | fixed, error_cb=self._warn)
            try:
                self._assign(how.from_end)
            except BaseException:
                self._consumer.close()
                raise
        self._heard = time.monotonic()

    def _consume(self, most: int, seconds: float) -> tuple[dict[int, list[Any]], dict[int, int]]:
        """By partition, the messages, and the offsets at which an end was met."""
        taken: dict[int, list[Any]] = {}
        ends: dict[int, int] = {}
        with self._topic.reporting():
            if time.monotonic() > self._listed + _LISTING_SECONDS and not self._how.bounded:
                self._list_again()
            while self._overtaken:  # The messages that came before the gap have been delivered by now.
                self._start_again(self._overtaken.pop())
            for message in self._consumer.consume(most, seconds):
                if not (error := message.error()):
                    taken.setdefault(message.partition() or 0, []).append(message)
                elif error.code() == KafkaError._PARTITION_EOF:
                    self.behind.discard(message.partition())
                    ends[message.partition() or 0] = message.offset() or 0
                elif error.code() == KafkaError._AUTO_OFFSET_RESET:
                    self._overtaken.add(message.partition() or 0)
                    self.behind |= self._overtaken
                else:
                    self._warn(error)
        return taken, ends

    def take(self, most: int, seconds: float = 0) -> dict[int, list[Any]]:
        taken, ends = self._consume(most, seconds)
        for partition, messages in taken.items():
            self.offsets[partition] = messages[-1].offset() + 1
            if self.lag(partition) > _MAX_BEHIND:
                self.behind.add(partition)
        for partition, end in ends.items():  # A transaction's marker takes an offset, and is no message to be missed.
            self.offsets[partition] = max(self.offsets[partition], end)
            if partition not in taken:
                self.note(partition)
        if taken or not self.behind:
            self._heard = time.monotonic()
        elif self._how.bounded and time.monotonic() - self._heard > 3 * PATIENCE_SECONDS:
            raise NodeError(f"Kafka at '{self._topic.connection}' has stopped answering", setting="connection")
        return taken

    def note(self, partition: int) -> None:
        """All that was taken from it has been handed on."""
        if self._how.notes.get(str(partition)) != self.offsets[partition]:
            self._how.notes[str(partition)] = self.offsets[partition]

    def lag(self, partition: int) -> int:
        _, high = self._consumer.get_watermark_offsets(TopicPartition(self._topic.name, partition), cached=True)
        return max(0, high - self.offsets[partition])

    def close(self) -> None:
        self._consumer.close()

    def _warn(self, error: KafkaError) -> None:
        if error.code() != KafkaError._TRANSPORT:
            self._how.warn(f"Kafka at '{self._topic.connection}': {error.name()}")

    def _list_again(self) -> None:
        try:
            self._assign(False)
        except KafkaException as error:
            self._warn(error.args[0])

    def _assign(self, from_end: bool) -> None:
        self._listed, notes = time.monotonic(), self._how.notes
        listed = self._topic.partitions(self._consumer) if self._only is None else [self._only]
        held = {p: self._held(p) for p in listed if p not in self.offsets}
        is_new = not any(name.isdigit() for name in notes)
        for partition, (low, high) in held.items():
            usual = high if from_end else low
            self.offsets[partition] = notes.get(str(partition), usual if is_new else 0)
        self._start(held)

    def _start_again(self, partition: int) -> None:
        self._consumer.incremental_unassign([TopicPartition(self._topic.name, partition)])
        self._start({partition: self._held(partition)})

    def _held(self, partition: int) -> tuple[int, int]:
        low, high = self._consumer.get_watermark_offsets(TopicPartition(self._topic.name, partition), PATIENCE_SECONDS)
        return low, high

    def _start(self, held: Mapping[int, tuple[int, int]]) -> None:
        """`held` has each partition's first offset and its end."""
        topic = f"the topic {excerpt(self._topic.name)}"
        missed = {p: low - self.offsets[p] for p, (low, _) in held.items() if self.offsets[p] < low}
        if missed:
            parts = listing((f"{count:,} in partition {partition}" for partition, count in missed.items()), 8)
            self._how.gap(f"Kafka has dropped {counted(sum(missed.values()), 'message')} of {topic} unread: {parts}")
        for partition, (low, high) in held.items():
            if self.offsets[partition] > high:
                self._how.gap(
                    f"{topic} was made anew or cut back: partition {partition} ends before the stream's place"
                )
            if not low <= self.offsets[partition] <= high:
                self.offsets[partition] = low
            self.note(partition)
            self._consumer.incremental_assign([TopicPartition(self._topic.name, partition, self.offsets[partition])])
            self.behind.add(partition)
