"""Reach a cluster. Its URL is a secret, so no message holds it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from chainwf.errors import NodeError, excerpt, required

PATIENCE_SECONDS = 10

_log = logging.getLogger(__name__)
_log.addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Topic:
    """`url` is kafka://[USER:PASSWORD@]HOST:PORT[,HOST:PORT], with librdkafka's settings as its query."""

    connection: str
    url: str = field(repr=False)
    name: str

    def __post_init__(self) -> None:
        if not self.url.lower().startswith("kafka://"):
            raise NodeError(
                f"the connection '{self.connection}' has no topics: its URL is not kafka://", setting="topic"
            )
        required("confluent_kafka", "kafka")

    def settings(self) -> dict[str, Any]:
        url = urlsplit(self.url)
        account, _, servers = url.netloc.rpartition("@")
        user, _, password = map(unquote, account.partition(":"))
        signed = {
            "security.protocol": "SASL_SSL",
            "sasl.mechanism": "PLAIN",
            "sasl.username": user,
            "sasl.password": password,
        }
        return {
            "bootstrap.servers": servers,
            "logger": _log,
            **(signed if account else {}),
            **dict(parse_qsl(url.query)),
        }

    def partitions(self, client: Any) -> list[int]:
        found = client.list_topics(self.name, PATIENCE_SECONDS).topics[self.name]
        if found.error:
            raise NodeError(f"the topic {excerpt(self.name)}: {found.error.str()}", setting="topic")
        return sorted(found.partitions)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        from confluent_kafka import KafkaException

        try:
            yield
        except KafkaException as error:
            raise NodeError(f"Kafka at '{self.connection}': {error.args[0].str()}", setting="connection") from None
