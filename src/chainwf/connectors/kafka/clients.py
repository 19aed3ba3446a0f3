"""Reach a cluster. Its URL is a secret, so no message holds it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from chainwf.connectors.urls import parse_url
from chainwf.core.errors import NodeError, excerpt, required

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
        parse_url(self.url, self.connection)

    def settings(self) -> dict[str, Any]:
        url = parse_url(self.url, self.connection)
        signed = {
            "security.protocol": "SASL_SSL",
            "sasl.mechanism": "PLAIN",
            "sasl.username": url.user,
            "sasl.password": url.password,
        }
        return {
            "bootstrap.servers": url.hosts,
            "logger": _log,
            **(signed if url.account else {}),
            **url.options,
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
            raise self.failure(error.args[0]) from None

    def failure(self, error: Any) -> NodeError:
        url = parse_url(self.url, self.connection)
        return NodeError(
            f"Kafka at '{self.connection}': {url.redacted(self._refusal(error) or error.str())}",
            url.hint,
            setting="connection",
        )

    def _refusal(self, error: Any) -> str | None:
        """A wrong password or certificate shows only as silence, unless one listens for the client's own errors."""
        from confluent_kafka import Producer

        settings, heard = self.settings(), list[Any]()
        if "security.protocol" not in settings or error.name() not in ("_TRANSPORT", "_TIMED_OUT", "_MSG_TIMED_OUT"):
            return None
        client = Producer(settings | {"error_cb": heard.append})
        for _ in range(20):
            client.poll(0.1)
            for one in heard:
                if one.name() in ("_AUTHENTICATION", "_SSL"):
                    return str(one.str()).partition(" (after ")[0]
        return None
