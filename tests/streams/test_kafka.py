"""Against librdkafka's mock cluster, which speaks the protocol on loopback."""

import json

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition


@pytest.fixture
def kafka(monkeypatch):
    producer = Producer({"test.mock.num.brokers": 1, "log_level": 0})
    (broker,) = producer.list_topics(timeout=10).brokers.values()
    monkeypatch.setenv("CHAINWF_CONNECTION_BUS", f"kafka://{broker.host}:{broker.port}")

    def send(*values, partition=0):
        for value in values:
            producer.produce(
                "events", value if isinstance(value, str) else json.dumps(value, indent=1), partition=partition
            )
        producer.flush()

    send.address = f"{broker.host}:{broker.port}"
    return send


def test_a_topic_is_followed_across_runs_and_read_in_batch(live, kafka):
    live.project.write("out: {type: read, connection: bus, topic: events, follow: true, on_bad_rows: reject}")
    kafka({"n": 1}, {"n": 2})
    assert [row["n"] for row in live.run("out", "out.rejects")] == [1, 2]
    kafka({"n": 3}, "nonsense", partition=1)
    assert [row["n"] for row in live.run("out", "out.rejects")] == [1, 2, 3]
    assert [(row["file"], row["line"]) for row in live.rows["out.rejects"]] == [("events:1", 1)]
    live.agrees_with_batch("out")


def test_a_backlog_in_several_partitions_is_not_late(live, kafka):
    live.project.write("""
        a: {type: read, connection: bus, topic: events, format: csv, names: [time, n], follow: true}
        out: {type: window, input: a, time: time, size: 1m, aggregates: {n: sum(n)}}
    """)
    for partition in range(3):
        kafka(*(f"2020-01-01 10:0{minute}:00,1" for minute in range(3)), partition=partition)
    assert live.column("n") == [3, 3]


def test_rows_are_written_as_keyed_messages(live, kafka):
    live.project.write("""
        a: {type: read, path: in.jsonl, follow: true}
        total: {type: group_by, input: a, keys: [k], aggregates: {n: count(*)}}
        out: {type: write, input: total, connection: bus, topic: totals, keys: [k]}
    """)
    for records in ([{"k": "a"}, {"k": "b"}], [{"k": "a"}]):
        live.append(records)
        live.run()
    consumer = Consumer({"bootstrap.servers": kafka.address, "group.id": "test"})
    consumer.assign([TopicPartition("totals", partition, 0) for partition in range(4)])
    found = consumer.consume(4, 2)
    consumer.close()
    assert sorted((m.key(), json.loads(m.value())["n"]) for m in found) == [(b"a", 1), (b"a", 2), (b"b", 1)]
    assert len({dict(m.headers())["chainwf-id"] for m in found}) == 3
