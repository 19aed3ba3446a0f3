"""Read a topic, each message a line. The offsets are kept in the checkpoint, not with the cluster."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any, Literal

from confluent_kafka import Consumer, TopicPartition

from chainwf.connectors.files.followers.records import HEAD_BYTES, Records, followed, in_lines, piece
from chainwf.connectors.files.sources import Opened, open_files
from chainwf.connectors.files.spool import spooled
from chainwf.connectors.formats.data_file import DataFile
from chainwf.connectors.formats.decoding.decoder import Decoder
from chainwf.connectors.formats.options import ReadOptions
from chainwf.connectors.kafka.clients import PATIENCE_SECONDS, Topic
from chainwf.connectors.kafka.partitions import Partitions, id_of
from chainwf.core.errors import NodeError, excerpt
from chainwf.core.plan.relations import EmbeddedEngine
from chainwf.core.plan.streams import Arrival, Followed, Follower, Following

_USUAL_BYTES = 128
FETCH_BYTES = 64 * 2**20
"""The most that an executor takes of a partition for one batch."""
_LOOKING_SECONDS = 0.2


def follow_topic(
    topic: Topic, options: ReadOptions, pins: Mapping[str, Any], embedded: EmbeddedEngine
) -> Followed | None:
    options = _for_messages(options)

    def sample() -> tuple[ReadOptions, list[DataFile]]:
        lines = b"".join(_present(topic, options, HEAD_BYTES))
        return options, [replace(piece(topic.name, lines, time.time()), end=None)] if lines else []

    return followed(pins, sample, options, embedded, partial(_follower, topic))


def open_topic(topic: Topic, options: ReadOptions, whole: bool, embedded: EmbeddedEngine) -> Opened:
    """What the topic holds now, or unless it is wanted `whole`, the start of that."""
    options = _for_messages(options)
    file = spooled(topic.name, _present(topic, options, None if whole else HEAD_BYTES), embedded)
    return open_files([file] if file.size else [], options, embedded)


def _for_messages(options: ReadOptions) -> ReadOptions:
    options = replace(options, format="jsonl") if options.format == "json" else options
    if not in_lines(options.format):
        raise NodeError(f"a message is one line, which the format {options.format} has not", setting="format")
    if options.format == "csv" and (not options.names or options.header):
        raise NodeError("messages have no header", "list their columns under 'names'", setting="format")
    return replace(options, header=0, skip=0) if options.format == "csv" else options


def _lines(messages: list[Any], options: ReadOptions) -> bytes:
    """A message without a value is a blank line. In JSON, a line's end is only white space."""
    values = [message.value() or b"" for message in messages]
    lines = b"\n".join(values) + b"\n"
    if lines.count(b"\n") == len(values):
        return lines
    gap = b" " if options.format == "jsonl" else b"\n"
    return b"\n".join(value.rstrip(b"\r\n").replace(b"\n", gap) for value in values) + b"\n"


def _present(topic: Topic, options: ReadOptions, most: int | None) -> Iterator[bytes]:
    with closing(Partitions(topic, Following({}, lambda text: None, bounded=True, on_gap="warn"))) as partitions:
        size = 0
        while partitions.behind and (most is None or size < most):
            for messages in partitions.take(1_000 if most else 50_000, 0.02).values():
                yield (lines := _lines(messages, options))
                size += len(lines)


def _follower(topic: Topic, records: Records, how: Following) -> Follower:
    if (found := id_of(topic)) and how.notes.setdefault("topic", found) != found:
        how.gap(f"the topic {excerpt(topic.name)} was made anew; what the old one held unread is gone")
        how.notes.clear()
        how.notes["topic"] = found
    return (SpreadFollower if how.spread else TopicFollower)(topic, records, how)


class MessageDecoder:
    def __init__(self, topic: Topic, records: Records) -> None:
        self._topic, self._records = topic, records
        self._decoder: Decoder | None = None

    def decode(self, lane: str, messages: list[Any]) -> Arrival:
        lines = piece(self._topic.name, _lines(messages, self._records.options), time.time(), start=1)
        self._decoder = decoder = self._decoder or self._records.decoder_for(replace(lines, start=0, end=None))
        decoder.file = replace(lines, end=None)
        arrival, count = self._records.decode(lane, decoder, decoder.blocks(), 0)
        rejects = [
            (f"{name}:{messages[line - 1].partition()}", messages[line - 1].offset(), text, reason)
            if line and count == len(messages)
            else (name, None, text, reason)
            for name, line, text, reason in arrival.rejects
        ]
        return replace(arrival, rejects=rejects)


class TopicFollower:
    """While it catches up, its partitions are delivered apart. Then they are one, in the order of arrival."""

    unit = "messages"

    def __init__(self, topic: Topic, records: Records, how: Following) -> None:
        self._partitions, self._decoder = Partitions(topic, how), MessageDecoder(topic, records)
        self._taken: dict[int, list[Any]] = {}
        self._is_live = False

    def poll(self, most_bytes: int) -> Arrival | None:
        if not self._taken:
            self._is_live = not self._partitions.behind
            self._taken = self._partitions.take(min(most_bytes // _USUAL_BYTES, 1_000_000))
        if not self._taken:
            return None
        chosen = list(self._taken)[: None if self._is_live else 1]
        messages = [message for partition in chosen for message in self._taken[partition]]
        for partition in chosen:
            del self._taken[partition]
            self._partitions.note(partition)
        return self._decoder.decode("" if self._is_live else str(chosen[0]), messages)

    def lagging(self) -> list[str]:
        return [str(partition) for partition in self._partitions.behind | self._taken.keys()]

    def lag(self) -> int:
        return sum(map(self._partitions.lag, self._partitions.offsets)) + sum(map(len, self._taken.values()))

    def close(self) -> None:
        self._partitions.close()


class SpreadFollower:
    """It only looks at where the partitions end. Executors fetch and decode them."""

    unit = "messages"

    def __init__(self, topic: Topic, records: Records, how: Following) -> None:
        self._topic, self._records, self._how = topic, records, how
        with closing(Partitions(topic, how)) as partitions:  # It notes where a new stream starts.
            self._ends, self._behind = dict(partitions.offsets), set(partitions.offsets)
        self._consumer, self._looked = Consumer({"group.id": "chainwf", **topic.settings()}), 0.0

    def poll(self, most_bytes: int) -> Arrival | None:
        if not (self._behind or self._how.bounded or time.monotonic() > self._looked + _LOOKING_SECONDS):
            return None
        try:
            return self._next()
        except NodeError as error:
            if self._how.bounded or error.setting != ("connection",):
                raise
            self._how.warn(error.message)
            return None

    def lagging(self) -> list[str]:
        return list(map(str, self._behind))

    def lag(self) -> int:
        return sum(max(0, end - self._how.notes.get(str(partition), 0)) for partition, end in self._ends.items())

    def close(self) -> None:
        self._consumer.close()

    def _next(self) -> Arrival | None:
        topic, how, self._looked = self._topic, self._how, time.monotonic()
        assert how.spread
        with topic.reporting():
            places = [TopicPartition(topic.name, partition) for partition in topic.partitions(self._consumer)]
            self._ends = {p.partition: self._consumer.get_watermark_offsets(p, PATIENCE_SECONDS)[1] for p in places}
        starts = {p: start for p, end in self._ends.items() if (start := how.notes.get(str(p), 0)) != end}
        on_gap = "warn" if how.is_forced() else how.on_gap
        fetch = partial(_fetch, topic, self._records.recipe, on_gap, FETCH_BYTES)
        if not starts:
            self._behind = set()
            return None
        arrival, reports = how.spread([partial(fetch, partition, start) for partition, start in starts.items()])
        for partition, (offset, warnings) in zip(starts, reports, strict=True):
            how.notes[str(partition)] = offset
            for warning in warnings:
                how.warn(warning)
        self._behind = {partition for partition in starts if how.notes[str(partition)] < self._ends[partition]}
        return arrival if any(how.notes[str(partition)] != start for partition, start in starts.items()) else None


def _fetch(
    topic: Topic,
    recipe: Callable[..., Records],
    on_gap: Literal["fail", "warn"],
    most_bytes: int,
    partition: int,
    start: int,
    embedded: EmbeddedEngine,
) -> tuple[Arrival, tuple[int, list[str]]]:
    messages, size, warnings = list[Any](), 0, list[str]()
    how = Following({str(partition): start}, warnings.append, bounded=True, on_gap=on_gap)
    with closing(Partitions(topic, how, partition)) as reading:
        while reading.behind and size < most_bytes:
            most = (most_bytes - size) * len(messages) // size + 1 if size else 100
            messages += (taken := reading.take(min(most, 50_000), 0.02).get(partition, []))
            size += sum(len(message) + _USUAL_BYTES for message in taken)
        decoder = MessageDecoder(topic, recipe(embedded, warnings.append))
        arrival = decoder.decode(str(partition), messages) if messages else Arrival(str(partition), None)
        return arrival, (reading.offsets[partition], warnings)
