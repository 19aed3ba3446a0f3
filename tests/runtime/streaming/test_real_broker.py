"""Against a real Kafka broker."""

import json
from contextlib import closing

import pytest
from clusters import Kafka
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import NewPartitions
from harness import thorough, tuples
from sites import eventually

import chainwf
from chainwf.connectors.files.remote import Location
from chainwf.connectors.kafka import partitions, source
from chainwf.connectors.kafka.sink import TopicSink
from chainwf.core.remote_path import files_under
from chainwf.runtime.streaming import evaluator

pytestmark = pytest.mark.xdist_group("broker")
READ = "a: {{type: read, connection: bus, topic: {}, follow: true, types: {{n: bigint}}}}\n"
NUMBERS = READ + "out: {{type: select, input: a, columns: [n]}}"


@pytest.fixture
def bus(broker, monkeypatch):
    monkeypatch.setenv("CHAINWF_CONNECTION_BUS", broker.url)
    return broker


def send(broker, topic, records, partition=0, producer=None):
    producer = producer or Producer(broker.settings)
    for record in records:
        record = record if isinstance(record, dict) else {"n": record}
        producer.produce(topic, json.dumps(record), str(record.get("key", "")), partition)
    assert producer.flush(60) == 0


def messages(broker, topic, isolation="read_committed"):
    settings = {"group.id": "test", "enable.partition.eof": True, "isolation.level": isolation}
    with closing(Consumer(broker.settings | settings)) as consumer:
        consumer.assign([TopicPartition(topic, 0, 0)])
        found = []
        while not (message := consumer.poll(60)).error():
            found.append(json.loads(message.value())["n"])
        return found


def test_aborted_and_open_transactions_are_not_read(live, bus):
    live.project.write(NUMBERS.format(topic := bus.topic()))
    producer = Producer(bus.settings | {"transactional.id": topic})
    producer.init_transactions(60)
    for numbers, end in (([1], "commit"), ([2, 3], "abort"), ([4], "commit"), ([5], None)):
        producer.begin_transaction()
        send(bus, topic, numbers, producer=producer)
        end and getattr(producer, f"{end}_transaction")(60)
    assert eventually(lambda: len(found := live.column("n")) > 1 and found) == [1, 4]
    producer.commit_transaction(60)
    assert eventually(lambda: len(found := live.column("n")) > 2 and found) == [1, 4, 5]
    live.agrees_with_batch("out")
    assert not live.warnings


def test_partitions_that_are_added_are_read_from_their_start(live, bus, monkeypatch):
    monkeypatch.setattr(partitions, "_LISTING_SECONDS", 0.2)
    live.project.write(NUMBERS.format(topic := bus.topic()))

    def grow(count):
        bus.admin.create_partitions([NewPartitions(topic, count)])[topic].result()
        bus.wait_until(lambda: len(bus.admin.list_topics(topic, 5).topics[topic].partitions) == count)
        send(bus, topic, [count], count - 1)

    send(bus, topic, [1])
    live.run()
    grow(2)
    with live.running():
        eventually(lambda: len(live.rows["out"]) == 2)
        grow(3)
        eventually(lambda: len(live.rows["out"]) == 3)
    assert tuples(live.rows["out"]) == [(1,), (2,), (3,)]


def test_the_holes_of_a_compacted_topic_are_no_gap(live, bus):
    topic = bus.topic(cleanup_policy="compact", segment_ms=50, min_cleanable_dirty_ratio=0.01)
    live.project.write(NUMBERS.format(topic))
    send(bus, topic, [{"key": "a", "n": 1}])
    live.run()
    send(bus, topic, [{"key": "a", "n": 2}, {"key": "b", "n": 3}, {"key": "a", "n": 4}])
    eventually(lambda: send(bus, topic, [{"key": "filler", "n": 0}]) or messages(bus, topic)[0] == 3)
    assert [n for n in live.column("n") if n] == [1, 3, 4]
    assert not [warning for warning in live.warnings if "left out" not in warning]


def test_a_password_is_sent_and_a_wrong_one_named(project, bus, monkeypatch):
    monkeypatch.setenv("CHAINWF_CONNECTION_BUS", bus.signed_url)
    topic = bus.topic()
    project.run(
        f"a: {{type: values, rows: [{{n: 1}}]}}\nout: {{type: write, input: a, connection: bus, topic: {topic}}}"
    )
    assert eventually(lambda: project.rows(NUMBERS.format(topic))) == [{"n": 1}]
    monkeypatch.setenv("CHAINWF_CONNECTION_BUS", bus.signed_url.replace("s3cr3t", "wr0ng-one"))
    with pytest.raises(chainwf.WorkflowError, match="Invalid username or password") as caught:
        project.run()
    assert "wr0ng" not in str(caught.value)


@pytest.mark.parametrize("moment", ["_send", "_commit_once"])
def test_a_crash_before_or_after_the_commit_doubles_no_message(live, bus, crash, moment):
    topic = bus.topic()
    live.project.write(f"""
        a: {{type: read, path: in.jsonl, follow: true}}
        out: {{type: write, input: a, connection: bus, topic: {topic}}}
    """)
    live.append([{"n": 1}])
    live.run()
    live.append([{"n": 2}, {"n": 3}])
    with crash(TopicSink, moment, after=True):
        live.run()
    live.append([{"n": 4}])
    live.run()
    assert eventually(lambda: 4 in (found := messages(bus, topic)) and found) == [1, 2, 3, 4]
    assert len(messages(bus, topic, "read_uncommitted")) == (6 if moment == "_send" else 4)


def test_without_transactions_it_writes_and_warns(project, bus, monkeypatch):
    monkeypatch.setenv("CHAINWF_CONNECTION_BUS", f"{bus.url}?enable.idempotence=false")
    topic = bus.topic()
    result = project.run(
        f"a: {{type: values, rows: [{{n: 1}}]}}\nb: {{type: write, input: a, connection: bus, topic: {topic}}}"
    )
    assert messages(bus, topic) == [1] and "may come twice" in result.warnings[0].message


def test_a_stream_from_topic_to_topic_outlasts_a_restart_of_the_broker(live, started, monkeypatch):
    broker = started(Kafka.started)
    monkeypatch.setenv("CHAINWF_CONNECTION_BUS", broker.url)
    first, second = broker.topic(), broker.topic()
    live.project.write(READ.format(first) + f"out: {{type: write, input: a, connection: bus, topic: {second}}}")
    with live.running() as running:
        for n in range(20):
            send(broker, first, [n])
            if n == 10:
                eventually(lambda: messages(broker, second))
                broker.kill("broker")
                broker.start_broker()
        eventually(lambda: running.done() or 19 in messages(broker, second), 120)
    running.result()
    assert messages(broker, second) == list(range(20))


@pytest.mark.parametrize("engine", ["spark"])
@pytest.mark.parametrize("small_rows", [0, thorough(100_000)])
def test_executors_decode_and_another_machine_goes_on(live, bus, s3, monkeypatch, tmp_path_factory, small_rows):
    monkeypatch.setattr(evaluator, "SMALL_ROWS", small_rows)
    monkeypatch.setattr(source, "TopicFollower", None)
    monkeypatch.setattr(source, "FETCH_BYTES", 20_000)
    live.project.staging, topic = s3(), bus.topic(2)
    live.project.write(f"""
        a: {{type: read, connection: bus, topic: {topic}, follow: true, types: {{time: timestamptz, key: text, n: bigint}}}}
        out: {{type: window, input: a, time: time, size: 1h, keys: [key], aggregates: {{n: sum(n)}}}}
    """)

    def events(minutes):
        return [{"time": f"2026-01-01 {m // 60:02}:{m % 60:02}:00Z", "key": "ab"[m % 2], "n": 1} for m in minutes]

    send(bus, topic, events(range(150)), 0)
    send(bus, topic, [*events(range(0, 150, 5)), {"n": "many"}], 1)
    assert len(live.run("out", "out.late", "a.rejects")) == 4
    assert [(row["file"], row["line"]) for row in live.rows["a.rejects"]] == [(f"{topic}:1", 30)]
    kept = files_under(Location.of_url(live.project.staging).remote)
    assert small_rows or [name for name in kept if name.startswith("streams/flow/rows")]
    monkeypatch.setenv("CHAINWF_HOME", str(home := tmp_path_factory.mktemp("elsewhere")))
    live.checkpoint = home / "checkpoint"
    send(bus, topic, events([170, 3]), 1)
    rows = live.run("out", "out.late", final=True)
    expected = [
        (hour, key, n)
        for hour, counts in enumerate([(36, 36), (36, 36), (19, 18)])
        for key, n in zip("ab", counts, strict=True)
    ]
    assert sorted((row["window_start"].hour, row["key"], row["n"]) for row in rows) == expected
    assert [row["time"].minute for row in live.rows["out.late"]] == [3]
    assert list(files_under(Location.of_url(live.project.staging).remote)) == ["streams/flow/checkpoint.json"]
