"""Each kind of sink, and how a program other than chainwf reads it. Only a collected log needs chainwf for that."""

import csv
import gzip
import json
import os
import sqlite3
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from unittest import mock
from urllib.parse import parse_qsl, urlsplit

import confluent_kafka
import deltalake
import httpx
import psycopg
import pyarrow.dataset
import pyarrow.parquet
import pymongo
import pymysql
from pyarrow import fs

import chainwf

ALL_MODES = ("append", "replace", "upsert")


def in_file(folder, name, suffix=""):
    if not (path := Path(folder, name + suffix)).exists():
        return []
    if suffix in ("", ".parquet"):
        return pyarrow.dataset.dataset(path).to_table().to_pylist()
    with (gzip.open if suffix.endswith(".gz") else open)(path, "rt", newline="") as lines:
        return list(csv.DictReader(lines) if suffix == ".csv" else map(json.loads, lines))


def in_delta(folder, name):
    if not list(Path(folder, name).glob("_delta_log/*.json")):
        return []
    return pyarrow.dataset.dataset(deltalake.DeltaTable(Path(folder, name)).file_uris()).to_table().to_pylist()


def _in_table(connection, schema, name):
    with closing(connection):
        cursor = connection.cursor()
        cursor.execute(f"SELECT 1 FROM {schema} = '{name}'")
        if not cursor.fetchall():
            return []
        cursor.execute(f"SELECT * FROM {name}")
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]


def in_sqlite(url, name):
    return _in_table(sqlite3.connect(url.removeprefix("sqlite:///")), "sqlite_master WHERE name", name)


def in_postgresql(url, name):
    return _in_table(psycopg.connect(url), "pg_tables WHERE tablename", name)


def in_mysql(url, name):
    parts = urlsplit(url)
    connection = pymysql.connect(
        host=parts.hostname, port=parts.port, user=parts.username, database=parts.path[1:], ssl_disabled=True
    )
    return _in_table(connection, "information_schema.tables WHERE table_schema = database() AND table_name", name)


def in_mongodb(url, name):
    with pymongo.MongoClient(url) as client:
        return list(client.get_default_database()[name].find())


def in_index(url, name):
    index = f"{url.removeprefix('opensearch+')}/{name}"
    with httpx.Client(params={"ignore_unavailable": True}, timeout=60, trust_env=False, verify=False) as client:
        client.post(f"{index}/_refresh")
        return [hit["_source"] for hit in client.post(f"{index}/_search", json={"size": 10_000}).json()["hits"]["hits"]]


def in_s3(url, name, suffix=""):
    """Of a folder, the files that its manifest lists."""
    parts = urlsplit(url)
    options = {"region": "us-east-1", **dict(parse_qsl(parts.query))}
    system = fs.S3FileSystem(access_key=parts.username, secret_key=parts.password, **options)
    root = f"{parts.hostname}{parts.path}/{name}{suffix}"
    try:
        with system.open_input_file(root if suffix else f"{root}/_chainwf.json") as file:
            paths = [root] if suffix else [f"{root}/{part}" for part in json.loads(file.read())["files"]]
    except FileNotFoundError:
        return []
    return pyarrow.dataset.dataset(paths, filesystem=system).to_table().to_pylist()


def in_topic(url, name):
    """What has been committed: by default, this reader skips aborted transactions."""
    settings = {"group.id": "faults", "enable.partition.eof": True, "fetch.wait.max.ms": 10, "log_level": 0}
    rows = []
    with closing(confluent_kafka.Consumer({"bootstrap.servers": urlsplit(url).netloc, **settings})) as consumer:
        unread = set(consumer.list_topics(name, 60).topics[name].partitions)
        consumer.assign([confluent_kafka.TopicPartition(name, partition, 0) for partition in unread])
        while unread:
            if (message := consumer.poll(60)).error():
                unread.discard(message.partition())
            else:
                rows.append(json.loads(message.value()))
    return rows


def in_log(home, name, columns="*"):
    if not Path(home, "workspaces/default/logs", name).exists():
        return []
    with mock.patch.dict(os.environ, CHAINWF_HOME=str(home), CHAINWF_DATABASE_URL=""):
        return chainwf.sql(f"SELECT {columns} FROM logs.{name}").to_pylist()


def in_notices(webhook, name):
    return [row for notice in list(webhook.notices.values()) if notice["text"] == name for row in notice["rows"]]


@dataclass(frozen=True)
class Sink:
    """`settings` have NAME for the target's. In the modes that are `atomic`, a reader sees all of a write or none."""

    settings: str
    read: Callable
    server: str | None = None
    modes: tuple[str, ...] = ALL_MODES
    atomic: tuple[str, ...] = ALL_MODES


_TABLE = "type: write, connection: db, table: NAME"
_NO_UPSERT, _APPEND = ALL_MODES[:2], ALL_MODES[:1]
SINKS = {
    "csv": Sink("type: write, path: NAME.csv", partial(in_file, suffix=".csv"), modes=_NO_UPSERT),
    "gzip": Sink("type: write, path: NAME.jsonl.gz", partial(in_file, suffix=".jsonl.gz"), modes=_NO_UPSERT),
    "parquet": Sink("type: write, path: NAME.parquet", partial(in_file, suffix=".parquet"), modes=_NO_UPSERT),
    "folder": Sink("type: write, path: NAME, partition_by: [part]", in_file, modes=_NO_UPSERT),
    "delta": Sink("type: write, path: NAME, format: delta", in_delta),
    "sqlite": Sink(_TABLE, in_sqlite, "sqlite"),
    "postgresql": Sink(_TABLE, in_postgresql, "postgresql"),
    "mariadb": Sink(_TABLE, in_mysql, "mariadb"),
    "mysql": Sink(_TABLE, in_mysql, "mysql"),
    "mongodb": Sink(_TABLE, in_mongodb, "mongodb", atomic=("replace",)),
    "opensearch": Sink(_TABLE, in_index, "opensearch", atomic=()),
    "s3_file": Sink(
        "type: write, connection: db, path: NAME.parquet", partial(in_s3, suffix=".parquet"), "s3", ("replace",)
    ),
    "s3_folder": Sink("type: write, connection: db, path: NAME", in_s3, "s3", _NO_UPSERT),
    "kafka": Sink("type: write, connection: db, topic: NAME", in_topic, "broker", _APPEND),
    "log": Sink("type: write, connection: db, log: NAME", in_log, "collector", _APPEND, ()),
    "notify": Sink("type: notify, connection: db, keys: [part], message: NAME", in_notices, "webhook", _APPEND, ()),
}
